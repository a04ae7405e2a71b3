package extension

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/chandler-olm/chandler/internal/extension/prepare"
)

const (
	// sharedMemory is what the bundles and records of all extensions but one may take at once.
	sharedMemory = 192 << 20
	// memoryPatience is how long a step waits for its share. It then fails, since the work that it waits for may need a worker.
	memoryPatience = 2 * time.Second
)

// withinBudget holds a reconcile to the budget, and then frees the drafts that no later one is waiting for.
func (r *reconciler) withinBudget(next reconcile.Reconciler) reconcile.Func {
	return func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		ctx, hold := r.budget.Open(ctx, request.Name, memoryPatience)
		defer hold.Release()
		defer r.freeDrafts(request.Name)
		return next.Reconcile(ctx, request)
	}
}

// freeDrafts keeps an extension that has stopped deciding, as during an uninstall, from holding up the others.
func (r *reconciler) freeDrafts(name string) {
	r.mu.Lock()
	memory := r.memories[name]
	r.mu.Unlock()
	if memory == nil {
		return
	}
	if !memory.decided {
		r.preparations.Forget(name)
		memory.endRollout()
	}
	memory.decided = false
}

func discard(result *prepare.Result) {
	if result != nil {
		result.Memory.Release()
	}
}
