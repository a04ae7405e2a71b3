package subreconciler

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Fn is a step that needs only a context.
type Fn = func(context.Context) (*reconcile.Result, error)

// FnWithRequest is a step that is told which object to reconcile.
type FnWithRequest = func(context.Context, reconcile.Request) (*reconcile.Result, error)

// soon stands in for a delay of zero, which controller-runtime would read as "never".
const soon = 100 * time.Millisecond

// ContinueReconciling goes on to the next step.
func ContinueReconciling() (*reconcile.Result, error) { return nil, nil }

// DoNotRequeue halts until the next event.
func DoNotRequeue() (*reconcile.Result, error) { return &reconcile.Result{}, nil }

// Requeue halts and comes back in a moment. It does not back off: for a failure, return an error.
func Requeue() (*reconcile.Result, error) { return RequeueWithDelay(soon) }

// RequeueWithError halts and retries with the controller's backoff, unless err is terminal.
// With a nil error it is [DoNotRequeue].
func RequeueWithError(err error) (*reconcile.Result, error) { return &reconcile.Result{}, err }

// RequeueWithDelay halts and comes back after d. A delay that has already run out means [Requeue].
func RequeueWithDelay(d time.Duration) (*reconcile.Result, error) {
	return RequeueWithDelayAndError(d, nil)
}

// RequeueWithDelayAndError halts, reports err, and retries after d in place of the controller's
// backoff. A terminal error is not retried.
func RequeueWithDelayAndError(d time.Duration, err error) (*reconcile.Result, error) {
	return &reconcile.Result{RequeueAfter: orSoon(d)}, err
}

// ShouldHaltOrRequeue reports whether the steps after this one must be left out.
func ShouldHaltOrRequeue(result *reconcile.Result, err error) bool {
	return result != nil || err != nil
}

// ShouldContinue reports whether the next step may run.
func ShouldContinue(result *reconcile.Result, err error) bool {
	return !ShouldHaltOrRequeue(result, err)
}

// ShouldRequeue reports whether the object will be reconciled again without a new event.
// It is false for a terminal error.
func ShouldRequeue(result *reconcile.Result, err error) bool {
	if err != nil {
		return !isTerminal(err)
	}
	return delayOf(result) > 0
}

// Evaluate turns a step's results into those of Reconcile.
//
// controller-runtime ignores a delay that comes with an error, so Evaluate never returns both: it
// logs the error and returns the delay alone. Any other error, and a terminal one always, comes
// with a zero result. Joined errors are terminal only if all of them are.
func Evaluate(result *reconcile.Result, err error) (reconcile.Result, error) {
	switch {
	case err == nil && result == nil:
		return reconcile.Result{}, nil
	case err == nil:
		return *result, nil
	case isTerminal(err):
		return reconcile.Result{}, err
	case result != nil && result.RequeueAfter > 0:
		log.Log.WithName("subreconciler").Error(err, "Reconciler error", "requeueAfter", result.RequeueAfter)
		return *result, nil
	default:
		return reconcile.Result{}, retryable(err)
	}
}

// Run calls the steps in order until one halts, and returns that step's results. If none halts it
// returns [ContinueReconciling], so a list of steps can itself be a step.
func Run(ctx context.Context, req reconcile.Request, steps ...FnWithRequest) (*reconcile.Result, error) {
	for _, step := range steps {
		if result, err := step(ctx, req); ShouldHaltOrRequeue(result, err) {
			return result, err
		}
	}
	return ContinueReconciling()
}

// Fetch reads the latest version that reader has of the requested object into obj. It halts if the
// object is gone, and retries if it cannot be read.
func Fetch(ctx context.Context, reader client.Reader, req reconcile.Request, obj client.Object) (*reconcile.Result, error) {
	switch err := reader.Get(ctx, req.NamespacedName, obj); {
	case apierrors.IsNotFound(err):
		return DoNotRequeue()
	case err != nil:
		return RequeueWithError(fmt.Errorf("fetching %s: %w", req.Name, err))
	default:
		return ContinueReconciling()
	}
}

// delayOf returns zero for a result that does not ask to come back.
func delayOf(result *reconcile.Result) time.Duration {
	switch {
	case result == nil:
		return 0
	case result.RequeueAfter > 0:
		return result.RequeueAfter
	case result.Requeue: //nolint:staticcheck // Steps written for older libraries still set it.
		return soon
	default:
		return 0
	}
}

func orSoon(d time.Duration) time.Duration {
	if d <= 0 {
		return soon
	}
	return d
}
