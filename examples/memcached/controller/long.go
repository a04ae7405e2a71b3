package controller

import (
	"context"
	"errors"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/chandler-olm/chandler/examples/memcached/api/v1alpha1"
)

// Long does everything in one function, without subreconciler. It is where the tutorial starts.
type Long struct{ client.Client }

// Reconcile implements reconcile.Reconciler.
func (r *Long) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	m := &v1alpha1.Memcached{}
	if err := r.Get(ctx, req.NamespacedName, m); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if setUnknown(m) {
		if err := r.Status().Update(ctx, m); err != nil {
			return ctrl.Result{}, err
		}
	}
	if m.DeletionTimestamp == nil && controllerutil.AddFinalizer(m, Finalizer) {
		if err := r.Update(ctx, m); err != nil {
			return ctrl.Result{}, err
		}
	}
	if m.DeletionTimestamp != nil {
		if !controllerutil.RemoveFinalizer(m, Finalizer) {
			return ctrl.Result{}, nil
		}
		if err := deleteDeployment(ctx, r.Client, m); err != nil {
			return ctrl.Result{}, err
		}
		return ctrl.Result{}, client.IgnoreNotFound(r.Update(ctx, m))
	}
	if err := ensureDeployment(ctx, r.Client, m); err != nil {
		if cacheIsBehind(err) {
			return ctrl.Result{RequeueAfter: 100 * time.Millisecond}, nil
		}
		if setFailed(m, err) {
			err = errors.Join(err, r.Status().Update(ctx, m))
		}
		return ctrl.Result{}, err
	}
	if setAvailable(m) {
		return ctrl.Result{}, r.Status().Update(ctx, m)
	}
	return ctrl.Result{}, nil
}
