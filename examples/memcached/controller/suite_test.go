package controller_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/chandler-olm/chandler/examples/memcached/api/v1alpha1"
	"github.com/chandler-olm/chandler/examples/memcached/controller"
)

// inEveryStyle runs a test against each style's operator, once that has settled on the sample.
func inEveryStyle(t *testing.T, test func(*world)) {
	for style := range controller.Styles {
		t.Run(style, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.startOperator(style)
			w.create()
			w.awaitSize(3)
			w.awaitCache()
			test(w)
		})
	}
}

func TestCreatingMakesADeployment(t *testing.T) {
	inEveryStyle(t, func(w *world) {
		w.await(func(t *assert.CollectT, _ *v1alpha1.Memcached, d *appsv1.Deployment) {
			assert.Contains(t, d.Spec.Template.Spec.Containers[0].Command, "--port=11211")
		})
	})
}

func TestScalingFollowsTheSpec(t *testing.T) {
	inEveryStyle(t, func(w *world) {
		w.patch(w.memcached(), `{"spec":{"size":5}}`)
		w.awaitSize(5)
		w.patch(w.memcached(), `{"spec":{"size":0}}`)
		w.awaitSize(0)
	})
}

func TestDriftIsRepaired(t *testing.T) {
	inEveryStyle(t, func(w *world) {
		w.patch(w.deployment(), `{"spec":{"replicas":9}}`)
		w.awaitSize(3)
		w.patch(w.deployment(), `{"spec":{"template":{"spec":{"containers":[{"name":"memcached","image":"other"}]}}}}`)
		w.awaitSize(3)
		w.delete(w.deployment())
		w.awaitSize(3)
	})
}

func TestDeletingCleansUp(t *testing.T) {
	inEveryStyle(t, func(w *world) {
		w.delete(w.memcached())
		w.awaitGone(w.memcached())
		// This cluster has no garbage collector, so only the clean-up can have done it.
		w.awaitGone(w.deployment())
	})
}

func TestAStaleMemcachedIsCaughtUpWith(t *testing.T) {
	inEveryStyle(t, func(w *world) {
		release := w.holdEvents("memcacheds")
		w.patch(w.memcached(), `{"spec":{"size":5}}`)
		w.delete(w.deployment())
		w.await(func(t *assert.CollectT, _ *v1alpha1.Memcached, d *appsv1.Deployment) {
			assert.EqualValues(t, 3, *d.Spec.Replicas, "the repair goes by the stale spec")
		})
		release()
		w.awaitSize(5)
	})
}

func TestAStaleDeploymentIsNoFailure(t *testing.T) {
	inEveryStyle(t, func(w *world) {
		release := w.holdEvents("deployments")
		w.patch(w.deployment(), `{"metadata":{"labels":{"team":"a"}}}`)
		w.patch(w.memcached(), `{"spec":{"size":5}}`)
		w.awaitRequest(request{"PUT deployments", http.StatusConflict})
		m := w.memcached()
		require.NoError(w, user.Get(w.Context(), w.key, m))
		assert.True(w, meta.IsStatusConditionTrue(m.Status.Conditions, v1alpha1.Available))

		release()
		w.awaitSize(5)
		w.await(func(t *assert.CollectT, _ *v1alpha1.Memcached, d *appsv1.Deployment) {
			assert.Equal(t, "a", d.Labels["team"])
		})
	})
}

func TestAConflictingWriteIsKeptAndRetriedAfter(t *testing.T) {
	inEveryStyle(t, func(w *world) {
		w.interfere("PUT memcacheds/status", func() {
			w.patch(w.memcached(), `{"metadata":{"labels":{"team":"a"}}}`)
		})
		w.patch(w.memcached(), `{"spec":{"size":5}}`)
		w.awaitRequest(request{"PUT memcacheds/status", http.StatusConflict})
		w.awaitSize(5)
		w.await(func(t *assert.CollectT, m *v1alpha1.Memcached, _ *appsv1.Deployment) {
			assert.Equal(t, "a", m.Labels["team"])
		})
	})
}

func TestAnotherOwnersDeploymentIsReportedAndLeftAlone(t *testing.T) {
	inEveryStyle(t, func(w *world) {
		w.patch(w.deployment(), `{"metadata":{"ownerReferences":null},"spec":{"replicas":9}}`)
		w.await(func(t *assert.CollectT, m *v1alpha1.Memcached, _ *appsv1.Deployment) {
			assert.True(t, meta.IsStatusConditionFalse(m.Status.Conditions, v1alpha1.Available))
			assert.Contains(t, m.Status.Conditions[0].Message, "does not belong to this Memcached")
		})
		w.delete(w.memcached())
		w.awaitGone(w.memcached())
		d := w.deployment()
		require.NoError(w, user.Get(w.Context(), w.key, d))
		assert.EqualValues(w, 9, *d.Spec.Replicas)
	})
}
