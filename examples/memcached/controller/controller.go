// Package controller reconciles a Memcached in three styles that end in the same state: one long
// function (long.go), a list of steps (steps.go) and a typed pipeline (pipeline.go).
package controller

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/chandler-olm/chandler/examples/memcached/api/v1alpha1"
)

//go:generate go tool controller-gen rbac:roleName=memcached-operator paths=. output:rbac:dir=../config

// +kubebuilder:rbac:groups=cache.example.com,resources=memcacheds,verbs=get;list;watch;update;patch
// +kubebuilder:rbac:groups=cache.example.com,resources=memcacheds/status;memcacheds/finalizers,verbs=update
// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;list;watch;create;update;delete

// Finalizer holds a Memcached until its Deployment has been deleted.
const Finalizer = "cache.example.com/finalizer"

// Styles makes the reconciler of each style.
var Styles = map[string]func(client.Client) reconcile.Reconciler{
	"long":     func(c client.Client) reconcile.Reconciler { return &Long{c} },
	"steps":    func(c client.Client) reconcile.Reconciler { return &Steps{c} },
	"pipeline": NewPipeline,
}

// Setup has mgr call r whenever a Memcached or its Deployment changes.
func Setup(mgr ctrl.Manager, r reconcile.Reconciler) error {
	return ctrl.NewControllerManagedBy(mgr).For(&v1alpha1.Memcached{}).Owns(&appsv1.Deployment{}).Complete(r)
}

// setUnknown, setAvailable and setFailed report whether they changed the status.
func setUnknown(m *v1alpha1.Memcached) bool {
	return len(m.Status.Conditions) == 0 && setCondition(m, metav1.ConditionUnknown, "Reconciling", "The Deployment has not been looked at yet.")
}

func setAvailable(m *v1alpha1.Memcached) bool {
	return setCondition(m, metav1.ConditionTrue, "Reconciled", "The Deployment matches the spec.")
}

func setFailed(m *v1alpha1.Memcached, err error) bool {
	return setCondition(m, metav1.ConditionFalse, "Failed", err.Error())
}

func setCondition(m *v1alpha1.Memcached, status metav1.ConditionStatus, reason, message string) bool {
	return meta.SetStatusCondition(&m.Status.Conditions, metav1.Condition{
		Type: v1alpha1.Available, Status: status, Reason: reason, Message: message, ObservedGeneration: m.Generation,
	})
}
