package subreconciler_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/chandler-olm/chandler/subreconciler"
)

// Steps run in order until one of them halts.
func ExampleRun() {
	prepare := func(_ context.Context, req ctrl.Request) (*ctrl.Result, error) {
		fmt.Println("preparing", req.Name)
		return subreconciler.ContinueReconciling()
	}
	wait := func(context.Context, ctrl.Request) (*ctrl.Result, error) {
		fmt.Println("the database is not up yet")
		return subreconciler.RequeueWithDelay(time.Minute)
	}
	migrate := func(context.Context, ctrl.Request) (*ctrl.Result, error) {
		fmt.Println("migrating")
		return subreconciler.ContinueReconciling()
	}

	req := ctrl.Request{NamespacedName: client.ObjectKey{Name: "shop"}}
	result, err := subreconciler.Evaluate(subreconciler.Run(context.Background(), req, prepare, wait, migrate))
	fmt.Println(result.RequeueAfter, err)
	// Output:
	// preparing shop
	// the database is not up yet
	// 1m0s <nil>
}

// controller-runtime would ignore a delay beside an error, so the error goes to the log.
func ExampleEvaluate() {
	result, err := subreconciler.Evaluate(subreconciler.RequeueWithDelayAndError(time.Minute, errors.New("rate limited")))
	fmt.Println(result.RequeueAfter, err)
	// Output: 1m0s <nil>
}

// Steps record what they learn, and one function turns that into the status. A failed upgrade does
// not keep the health check from running, and a second reconcile that learns the same writes nothing.
func ExamplePipeline() {
	type state struct{ healthy bool }
	type pass = subreconciler.Pass[*corev1.Pod, state]

	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}
	pipeline := &subreconciler.Pipeline[*corev1.Pod, state]{
		Name:   "shop",
		Client: fake.NewFakeClient(pod),
		Steps: []subreconciler.Step[*corev1.Pod, state]{
			{Name: "upgrade", ContinueOnError: true, Run: func(context.Context, *pass) (*ctrl.Result, error) {
				return subreconciler.RequeueWithError(errors.New("the registry is down"))
			}},
			{Name: "check", Run: func(_ context.Context, p *pass) (*ctrl.Result, error) {
				p.State.healthy = true
				return subreconciler.ContinueReconciling()
			}},
		},
		Summarize: func(_ context.Context, p *pass, err error) {
			p.Object.Status.Message = fmt.Sprintf("healthy: %t, trouble: %v", p.State.healthy, err)
		},
		OnStatusChange: func(_ context.Context, _, after *corev1.Pod) {
			fmt.Println("stored:", after.Status.Message)
		},
	}

	for range 2 {
		_, err := pipeline.Reconcile(context.Background(), ctrl.Request{NamespacedName: client.ObjectKeyFromObject(pod)})
		fmt.Println("returned:", err)
	}
	// Output:
	// stored: healthy: true, trouble: the registry is down
	// returned: step upgrade: the registry is down
	// returned: step upgrade: the registry is down
}

// haltIfPaused fits any pipeline, since it asks nothing of the kind or the state.
func haltIfPaused[T client.Object, S any]() subreconciler.Step[T, S] {
	return subreconciler.Step[T, S]{Name: "paused", Run: func(_ context.Context, p *subreconciler.Pass[T, S]) (*ctrl.Result, error) {
		if p.Object.GetAnnotations()["example.com/paused"] == "true" {
			fmt.Printf("%T is paused\n", p.Object)
			return subreconciler.DoNotRequeue()
		}
		fmt.Printf("%T goes on\n", p.Object)
		return subreconciler.ContinueReconciling()
	}}
}

// A generic function gives the same step to controllers of different kinds.
func ExampleStep_shared() {
	c := fake.NewFakeClient(
		&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "shop", Annotations: map[string]string{"example.com/paused": "true"}}},
		&corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "shop"}},
	)
	type rollout struct{}
	deployments := &subreconciler.Pipeline[*appsv1.Deployment, rollout]{
		Client: c,
		Steps:  []subreconciler.Step[*appsv1.Deployment, rollout]{haltIfPaused[*appsv1.Deployment, rollout]()},
	}
	type routes struct{}
	services := &subreconciler.Pipeline[*corev1.Service, routes]{
		Client: c,
		Steps:  []subreconciler.Step[*corev1.Service, routes]{haltIfPaused[*corev1.Service, routes]()},
	}

	req := ctrl.Request{NamespacedName: client.ObjectKey{Name: "shop"}}
	_, _ = deployments.Reconcile(context.Background(), req)
	_, _ = services.Reconcile(context.Background(), req)
	// Output:
	// *v1.Deployment is paused
	// *v1.Service goes on
}
