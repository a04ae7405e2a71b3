package extension

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/chandler-olm/chandler/internal/extension/prepare"
)

const (
	// memoryPatience is how long a step waits for its share. It then fails, since the work that it waits for may need a worker.
	memoryPatience = 2 * time.Second
	// idleTurn is how long an extension keeps the turn while its change gets no further.
	idleTurn = 10 * time.Second
)

// withinBudget holds a reconcile to the budget.
func (r *reconciler) withinBudget(next reconcile.Reconciler) reconcile.Func {
	return func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		defer r.passTurn(request)
		ctx, hold := r.Budget.Open(ctx, request.Name, memoryPatience)
		defer hold.Release()
		return next.Reconcile(ctx, request)
	}
}

// passTurn drops the draft of an extension that has the turn and makes no use of it, as during an uninstall, or while
// its records cannot be written. It carries on later as it would after a restart.
func (r *reconciler) passTurn(request reconcile.Request) {
	r.mu.Lock()
	memory := r.memories[request.Name]
	r.mu.Unlock()
	if memory == nil {
		return
	}
	idle := !memory.advancing && r.Budget.HasTurn(request.Name)
	memory.advancing = false
	switch left := idleTurn - since(&memory.idleSince, idle, time.Now()); {
	case !idle:
	case left > 0:
		r.queue.AddAfter(request, left)
	default:
		r.preparations.Forget(request.Name)
		memory.endRollout()
		memory.idleSince = time.Time{}
	}
}

func discard(result *prepare.Result) {
	if result != nil {
		result.Memory.Release()
	}
}
