package crdsafety_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/chandler-olm/chandler/internal/dev/sandbox"
	"github.com/chandler-olm/chandler/internal/kube/crdsafety"
	"github.com/chandler-olm/chandler/test/support/sandboxtest"
)

func TestOnARealAPIServer(t *testing.T) {
	t.Parallel()
	plane, err := sandboxtest.Start(sandbox.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, plane.Stop()) })
	client, raw := dynamic.NewForConfigOrDie(plane.Config), kubernetes.NewForConfigOrDie(plane.Config).CoreV1().RESTClient()
	crds := clientset.NewForConfigOrDie(plane.Config).ApiextensionsV1().CustomResourceDefinitions()

	inGroup := func(group string, crd *definition) *definition {
		crd.Name, crd.Spec.Group = "pots."+group, group
		return crd
	}
	read := func(t *testing.T, crd *definition) *definition {
		live, err := crds.Get(t.Context(), crd.Name, metav1.GetOptions{})
		require.NoError(t, err)
		return live
	}
	install := func(t *testing.T, crd *definition, specs ...string) *definition {
		require.NoError(t, plane.InstallCRDs(t.Context(), crd))
		resource := schema.GroupVersionResource{Group: crd.Spec.Group, Version: "v1", Resource: "pots"}
		for i, spec := range specs {
			object := pot(t, "v1", fmt.Sprint("pot", i), spec)
			object.SetAPIVersion(resource.GroupVersion().String())
			require.EventuallyWithT(t, func(c *assert.CollectT) {
				_, err := client.Resource(resource).Namespace("default").Create(t.Context(), object, metav1.CreateOptions{})
				assert.NoError(c, err)
			}, time.Minute, time.Millisecond)
		}
		return read(t, crd)
	}

	t.Run("objects are counted across pages", func(t *testing.T) {
		specs := make([]string, 260)
		for i := range specs {
			specs[i] = fmt.Sprintf("{size: %d}", i)
		}
		live := install(t, inGroup("pages.test", pots(t, "v1", sized)), specs...)
		next := inGroup("pages.test", pots(t, "v1", "properties: {size: {type: integer, maximum: 9}}"))
		assertVerdict(t, "250 of 260 stored objects", crdsafety.Check(t.Context(), crdsafety.StoredObjects, live, next, crdsafety.NewLister(raw, live)))
	})

	t.Run("a list that breaks off is not taken for a webhook that is down", func(t *testing.T) {
		live := install(t, inGroup("cut.test", pots(t, "v1", sized, "v2", sized)), "{size: 5}")
		next := inGroup("cut.test", pots(t, "v1", sized, "v2", "properties: {size: {type: integer, maximum: 3}}"))
		convertByWebhook(live)
		convertByWebhook(next)
		config := rest.CopyConfig(plane.Config)
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return cutsV2{next} })
		err := crdsafety.Check(t.Context(), crdsafety.StoredObjects, live, next, crdsafety.NewLister(kubernetes.NewForConfigOrDie(config).CoreV1().RESTClient(), live))
		assert.ErrorContains(t, err, "listing them as v2: the list broke off")
	})

	t.Run("a conversion webhook that is down does not hold up its cure", func(t *testing.T) {
		const small = "properties: {size: {type: integer, maximum: 3}}"
		converted := func(versionsAndSchemas ...string) *definition {
			crd := inGroup("down.test", pots(t, versionsAndSchemas...))
			convertByWebhook(crd)
			return crd
		}
		live := install(t, converted("v1", sized, "v2", sized), "{size: 5}")
		check := func(next *definition) error {
			return crdsafety.Check(t.Context(), crdsafety.StoredObjects, live, next, crdsafety.NewLister(raw, live))
		}
		assert.NoError(t, check(converted("v1", sized, "v2", small)))
		assertVerdict(t, "would be invalid in v1", check(converted("v1", small, "v2", sized)))
		assert.ErrorContains(t, check(converted("v2", small, "v1", sized)), "listing them as v2")
	})
}

type cutsV2 struct{ next http.RoundTripper }

func (c cutsV2) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.next.RoundTrip(request)
	if err == nil && strings.Contains(request.URL.Path, "/v2/") {
		response.Body = http.MaxBytesReader(nil, response.Body, 50)
	}
	return response, err
}
