// Outside is a controller in a module of its own, as an operator's author would write it.
package main

import (
	"context"
	"log"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/chandler-olm/chandler/subreconciler"
)

// Both types are aliases, so they mix with the plain function types, also inside a slice.
var (
	_ []subreconciler.Fn            = []func(context.Context) (*ctrl.Result, error){}
	_ []subreconciler.FnWithRequest = []func(context.Context, ctrl.Request) (*ctrl.Result, error){}
)

func count(_ context.Context, pass *subreconciler.Pass[*corev1.ConfigMap, int]) (*ctrl.Result, error) {
	pass.State = len(pass.Object.Data)
	return subreconciler.ContinueReconciling()
}

func main() {
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	if err != nil {
		log.Fatal(err)
	}
	err = ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).Complete(&subreconciler.Pipeline[*corev1.ConfigMap, int]{
		Name:   "outside",
		Client: mgr.GetClient(),
		Steps:  []subreconciler.Step[*corev1.ConfigMap, int]{{Name: "count", Run: count}},
	})
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(mgr.Start(ctrl.SetupSignalHandler()))
}
