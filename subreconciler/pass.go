package subreconciler

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Pass is one reconcile of one object by a [Pipeline]. It is not safe for concurrent use.
// To test a step alone, give it a Pass literal, on which WriteStatus does nothing.
type Pass[T client.Object, S any] struct {
	// Object is this pass's own copy, of which the pipeline stores only the status. A step may patch
	// the rest through a client. The reply then overwrites any status not yet stored, which is a
	// reason to keep findings in State and leave the status to Summarize.
	Object T
	// State carries what the steps learn to later steps and to Summarize. It starts as the zero value.
	State S

	pipeline *Pipeline[T, S]
	key      client.ObjectKey
	outcome  outcome
	// stored is the object as last read or written, and is never changed in place.
	stored T
	// unwritable is set once the object is known to be gone or out of date.
	unwritable bool
}

// RequeueAfter asks for another reconcile after d at the latest, without halting this one.
// A delay that has already run out means "in a moment".
func (p *Pass[T, S]) RequeueAfter(d time.Duration) {
	p.outcome.comeBack(orSoon(d))
}

// WriteStatus runs Summarize with the errors so far, and stores the status if it changed. The
// pipeline does so after the last step; a step calls it to show progress before long work.
func (p *Pass[T, S]) WriteStatus(ctx context.Context) error {
	if p.pipeline == nil {
		return nil
	}
	if err := p.summarize(ctx); err != nil {
		return fmt.Errorf("summarizing status: %w", err)
	}
	if p.unwritable {
		return nil
	}
	if same, err := sameStatus(p.stored, p.Object); same || err != nil {
		return err
	}

	before, after := p.stored, deepCopy(p.Object)
	if err := p.pipeline.Client.Status().Update(ctx, after); err != nil {
		return fmt.Errorf("writing status: %w", err)
	}
	// The server keeps the version if, after its defaulting and pruning, nothing is new.
	changed := after.GetResourceVersion() != p.Object.GetResourceVersion()
	p.wrote(after, false)
	if changed && p.pipeline.OnStatusChange != nil {
		p.pipeline.OnStatusChange(ctx, before, after)
	}
	return nil
}

func (p *Pass[T, S]) summarize(ctx context.Context) error {
	if p.pipeline.Summarize == nil {
		return nil
	}
	return catchPanic(ctx, func() error {
		p.pipeline.Summarize(ctx, p, p.outcome.causes())
		return nil
	})
}

// setFinalizers reports whether the list was stored. A merge patch replaces the whole list, so
// without the lock it could drop, or bring back, the finalizer of another controller.
func (p *Pass[T, S]) setFinalizers(ctx context.Context, action string, finalizers []string) bool {
	after := deepCopy(p.Object)
	after.SetFinalizers(finalizers)
	patch := client.MergeFromWithOptions(p.Object, client.MergeFromWithOptimisticLock{})
	if err := p.pipeline.Client.Patch(ctx, after, patch); err != nil {
		p.unwritable = overtaken(err)
		p.outcome.failWrite(fmt.Errorf("%s: %w", action, err))
		return false
	}
	p.Object.SetFinalizers(finalizers)
	p.unwritable = len(finalizers) == 0 && ptr.Deref(after.GetDeletionGracePeriodSeconds(), 0) == 0
	p.wrote(after, p.unwritable)
	return true
}

// wrote takes in the reply to a write. Object stays the same value, as steps may point into it.
func (p *Pass[T, S]) wrote(reply T, gone bool) {
	p.stored = reply
	p.Object.SetResourceVersion(reply.GetResourceVersion())
	p.Object.SetManagedFields(deepCopy(reply).GetManagedFields())
	p.pipeline.writes.remember(p.key, reply, gone)
}

// sameStatus compares statuses as the server would see them, so that a time's fraction of a second,
// or an empty list in place of none, is no change.
func sameStatus(a, b client.Object) (bool, error) {
	var statuses [2]any
	for i, obj := range []client.Object{a, b} {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
		if err != nil {
			return false, fmt.Errorf("comparing status: %w", err)
		}
		statuses[i] = fields["status"]
	}
	return equality.Semantic.DeepEqual(statuses[0], statuses[1]), nil
}
