package controller

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/chandler-olm/chandler/examples/memcached/api/v1alpha1"
	"github.com/chandler-olm/chandler/subreconciler"
)

type (
	state struct{ deployed bool }
	pass  = subreconciler.Pass[*v1alpha1.Memcached, state]
	step  = subreconciler.Step[*v1alpha1.Memcached, state]
)

// NewPipeline leaves the fetch, the finalizer and the status write to the library. Of the five
// steps two remain, and the two about status become summarize.
func NewPipeline(c client.Client) reconcile.Reconciler {
	deploy := func(ctx context.Context, p *pass) (*ctrl.Result, error) {
		err := ensureDeployment(ctx, c, p.Object)
		if cacheIsBehind(err) {
			return subreconciler.Requeue()
		}
		p.State.deployed = err == nil
		return nil, err
	}
	undeploy := func(ctx context.Context, p *pass) (*ctrl.Result, error) {
		return nil, deleteDeployment(ctx, c, p.Object)
	}
	return &subreconciler.Pipeline[*v1alpha1.Memcached, state]{
		Name:       "memcached",
		Client:     c,
		Finalizers: []string{Finalizer},
		Steps:      []step{{Name: "deploy", Run: deploy}},
		Cleanup:    []step{{Name: "undeploy", Run: undeploy}},
		Summarize:  summarize,
	}
}

func summarize(_ context.Context, p *pass, err error) {
	switch {
	case err != nil:
		setFailed(p.Object, err)
	case p.State.deployed:
		setAvailable(p.Object)
	default:
		setUnknown(p.Object)
	}
}
