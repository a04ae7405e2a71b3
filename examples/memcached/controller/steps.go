package controller

import (
	"context"
	"errors"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/chandler-olm/chandler/examples/memcached/api/v1alpha1"
	"github.com/chandler-olm/chandler/subreconciler"
)

// Steps is a list of functions that share nothing: each fetches the object, and writes for itself.
type Steps struct{ client.Client }

// Reconcile implements reconcile.Reconciler.
func (r *Steps) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	return subreconciler.Evaluate(subreconciler.Run(ctx, req,
		r.setStatusToUnknown,
		r.addFinalizer,
		r.handleDeletion,
		r.reconcileDeployment,
		r.updateStatus,
	))
}

func (r *Steps) setStatusToUnknown(ctx context.Context, req ctrl.Request) (*ctrl.Result, error) {
	m := &v1alpha1.Memcached{}
	if result, err := subreconciler.Fetch(ctx, r, req, m); subreconciler.ShouldHaltOrRequeue(result, err) {
		return result, err
	}
	if setUnknown(m) {
		return nil, r.Status().Update(ctx, m)
	}
	return subreconciler.ContinueReconciling()
}

func (r *Steps) addFinalizer(ctx context.Context, req ctrl.Request) (*ctrl.Result, error) {
	m := &v1alpha1.Memcached{}
	if result, err := subreconciler.Fetch(ctx, r, req, m); subreconciler.ShouldHaltOrRequeue(result, err) {
		return result, err
	}
	if m.DeletionTimestamp == nil && controllerutil.AddFinalizer(m, Finalizer) {
		return nil, r.Update(ctx, m)
	}
	return subreconciler.ContinueReconciling()
}

func (r *Steps) handleDeletion(ctx context.Context, req ctrl.Request) (*ctrl.Result, error) {
	m := &v1alpha1.Memcached{}
	if result, err := subreconciler.Fetch(ctx, r, req, m); subreconciler.ShouldHaltOrRequeue(result, err) {
		return result, err
	}
	if m.DeletionTimestamp == nil {
		return subreconciler.ContinueReconciling()
	}
	if !controllerutil.RemoveFinalizer(m, Finalizer) {
		return subreconciler.DoNotRequeue()
	}
	if err := deleteDeployment(ctx, r.Client, m); err != nil {
		return subreconciler.RequeueWithError(err)
	}
	if err := r.Update(ctx, m); client.IgnoreNotFound(err) != nil {
		return subreconciler.RequeueWithError(err)
	}
	return subreconciler.DoNotRequeue()
}

func (r *Steps) reconcileDeployment(ctx context.Context, req ctrl.Request) (*ctrl.Result, error) {
	m := &v1alpha1.Memcached{}
	if result, err := subreconciler.Fetch(ctx, r, req, m); subreconciler.ShouldHaltOrRequeue(result, err) {
		return result, err
	}
	err := ensureDeployment(ctx, r.Client, m)
	if cacheIsBehind(err) {
		return subreconciler.Requeue()
	}
	if err != nil && setFailed(m, err) {
		err = errors.Join(err, r.Status().Update(ctx, m))
	}
	return nil, err
}

// updateStatus shows the price of fetching again: if the spec has changed since the step before, it
// vouches for a generation that only the next reconcile will apply.
func (r *Steps) updateStatus(ctx context.Context, req ctrl.Request) (*ctrl.Result, error) {
	m := &v1alpha1.Memcached{}
	if result, err := subreconciler.Fetch(ctx, r, req, m); subreconciler.ShouldHaltOrRequeue(result, err) {
		return result, err
	}
	if setAvailable(m) {
		return nil, r.Status().Update(ctx, m)
	}
	return subreconciler.ContinueReconciling()
}
