// Memcached is an operator that keeps a Deployment of memcached servers for each Memcached object.
// It shows the subreconciler package at work; docs/subreconciler.md is its tutorial.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2/textlogger"
	ctrl "sigs.k8s.io/controller-runtime"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/chandler-olm/chandler/examples/memcached/api/v1alpha1"
	"github.com/chandler-olm/chandler/examples/memcached/controller"
)

func main() {
	style := flag.String("style", "pipeline", "how the reconciler is written: long, steps or pipeline")
	metrics := flag.String("metrics", "0", "address to serve metrics on, such as 127.0.0.1:8080; 0 for none")
	logging := textlogger.NewConfig()
	logging.AddFlags(flag.CommandLine)
	flag.Parse()
	ctrl.SetLogger(textlogger.NewLogger(logging))

	if err := run(*style, *metrics); err != nil {
		fmt.Fprintln(os.Stderr, "memcached:", err)
		os.Exit(1)
	}
}

func run(style, metrics string) error {
	newReconciler, ok := controller.Styles[style]
	if !ok {
		return fmt.Errorf("unknown style %q: use long, steps or pipeline", style)
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(appsv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	config, err := ctrl.GetConfig()
	if err != nil {
		return fmt.Errorf("finding a cluster: %w", err)
	}
	mgr, err := ctrl.NewManager(config, ctrl.Options{Scheme: scheme, Metrics: metricsserver.Options{BindAddress: metrics}})
	if err != nil {
		return err
	}
	if err := controller.Setup(mgr, newReconciler(mgr.GetClient())); err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}
