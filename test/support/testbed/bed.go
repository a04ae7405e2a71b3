// Package testbed runs the whole controller against a real API server and a real registry, with
// faults injected around them. Beds share one API server, so their tests must not run in parallel.
package testbed

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/budget"
	"github.com/chandler-olm/chandler/internal/deploy/apidefs"
	"github.com/chandler-olm/chandler/internal/dev/sandbox"
	"github.com/chandler-olm/chandler/internal/image"
	"github.com/chandler-olm/chandler/test/support/sandboxtest"
)

// SystemNamespace holds the release records.
const SystemNamespace = "olmv1-system"

var controlPlane *sandbox.ControlPlane

// Main is a package's TestMain: it runs the tests beside a control plane that has Chandler's CRDs.
func Main(m *testing.M, options sandbox.Options) {
	defer removeBinary()
	sandboxtest.Main(m, options, func(started *sandbox.ControlPlane) error {
		controlPlane = started
		return started.InstallCRDs(context.Background(), apidefs.Objects()...)
	})
}

// Bed is one test's registry, catalogs and controller.
type Bed struct {
	// Client and Config are an administrator's, and meet no injected fault.
	client.Client
	Config       *rest.Config
	ControlPlane *sandbox.ControlPlane
	Images       *image.Client
	RegistryHost string
	// API and Registry stand between the controller and those servers.
	API      *APIFaults
	Registry *RegistryFaults
	// Clock is the controller's.
	Clock *Clock
	// CacheDir is that of the next controller to start, and URL that of the last one.
	CacheDir string
	URL      string
	// NewBudget, if set, makes that of each controller that starts in this process.
	NewBudget func() *budget.Budget
	// PollInterval is how often a wait checks its condition.
	PollInterval time.Duration

	t testing.TB
	// test names the test that made the bed, also while t is a subtest.
	test   string
	logs   logBuffer
	stop   func()
	pushed map[string]string
}

// New returns a bed whose controller has not been started. When the test ends, it removes all
// extensions, catalogs and records.
func New(t testing.TB) *Bed {
	t.Helper()
	scheme := runtime.NewScheme()
	for _, add := range []func(*runtime.Scheme) error{clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, v1.AddToScheme} {
		require.NoError(t, add(scheme))
	}
	b := &Bed{
		t: t, test: t.Name(), Config: controlPlane.Config, ControlPlane: controlPlane, CacheDir: t.TempDir(), PollInterval: 25 * time.Millisecond,
		API: &APIFaults{}, Registry: &RegistryFaults{}, Clock: &Clock{}, pushed: map[string]string{},
	}
	var err error
	b.Client, err = client.New(b.Config, client.Options{Scheme: scheme})
	require.NoError(t, err)
	b.Images, err = image.NewClient(image.Options{})
	require.NoError(t, err)
	registry, err := sandbox.StartRegistry(func(next http.Handler) http.Handler {
		b.Registry.next = next
		return b.Registry
	})
	require.NoError(t, err)
	b.RegistryHost = registry.Host
	b.Namespace(SystemNamespace)

	t.Cleanup(func() {
		b.Stop()
		registry.Close()
		b.Images.Close()
		if t.Failed() {
			t.Log("The controller's log ends:\n" + b.logs.tail())
		}
		b.wipe()
	})
	return b
}

// Sub returns the bed for use in a subtest.
func (b *Bed) Sub(t testing.TB) *Bed {
	outer := b.t
	b.t = t
	t.Cleanup(func() { b.t = outer })
	return b
}

// wipe leaves managed objects behind. No two tests share a name, and deleting CRDs is slow.
func (b *Bed) wipe() {
	ctx := context.Background()
	var extensions v1.ClusterExtensionList
	var catalogs v1.ClusterCatalogList
	require.NoError(b.t, errors.Join(b.List(ctx, &extensions), b.List(ctx, &catalogs)))
	for _, list := range []client.ObjectList{&extensions, &catalogs} {
		require.NoError(b.t, meta.EachListItem(list, func(item runtime.Object) error {
			object := item.(client.Object)
			err := b.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))
			return errors.Join(client.IgnoreNotFound(err), client.IgnoreNotFound(b.Delete(ctx, object)))
		}))
	}
	require.NoError(b.t, b.DeleteAllOf(ctx, &corev1.Secret{}, client.InNamespace(SystemNamespace), client.HasLabels{"owner"}))
}
