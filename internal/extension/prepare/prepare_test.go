package prepare_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v4/pkg/release/common"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/catalog/fbc"
	"github.com/chandler-olm/chandler/internal/dev/sandbox"
	"github.com/chandler-olm/chandler/internal/extension/apply"
	"github.com/chandler-olm/chandler/internal/extension/cause"
	"github.com/chandler-olm/chandler/internal/extension/decide"
	"github.com/chandler-olm/chandler/internal/extension/installation"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
	"github.com/chandler-olm/chandler/internal/extension/prepare"
	"github.com/chandler-olm/chandler/internal/extension/release"
	"github.com/chandler-olm/chandler/internal/image"
	"github.com/chandler-olm/chandler/test/support/sandboxtest"
	"github.com/chandler-olm/chandler/test/support/testbed"
)

var config *rest.Config

func TestMain(m *testing.M) {
	sandboxtest.Main(m, sandbox.Options{}, func(plane *sandbox.ControlPlane) error { config = plane.Config; return nil })
}

// fixture is an extension that is named after a namespace of its own.
type fixture struct {
	t         *testing.T
	admin     sandboxtest.Admin
	extension *v1.ClusterExtension
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	admin := sandboxtest.NewAdmin(t, config)
	extension := testbed.NewExtension(admin.Namespace)
	extension.UID, extension.Generation = "uid", 1
	extension.Spec.Source.Catalog.UpgradeConstraintPolicy = v1.UpgradeConstraintPolicySelfCertified
	return fixture{t, admin, extension}
}

func (f fixture) open(config *rest.Config) *installation.Installation {
	cluster, err := apply.NewCluster(config)
	require.NoError(f.t, err)
	opened, err := installation.Open(f.t.Context(), release.NewStore(cluster.Kube.CoreV1(), f.admin.Namespace), cluster, f.extension)
	require.NoError(f.t, err)
	return opened
}

// catalog has one bundle.
type catalog struct{ operator testbed.Operator }

func (catalog) Providers(fbc.GVK) []string        { return nil }
func (catalog) PackageNames() []string            { return nil }
func (catalog) Describe(string) []fbc.Description { return nil }

func (c catalog) Package(name string) (*fbc.Package, bool) {
	o := c.operator
	return &fbc.Package{Name: name, Bundles: []fbc.Bundle{{Name: o.Bundle(), Version: o.Version, Image: "kiln.test/" + o.Version, Requires: o.Properties}}}, true
}

func (c catalog) PullBundle(context.Context, string, ...*v1.Verification) (image.Pulled, error) {
	return image.Pulled{Files: c.operator.Files()}, nil
}

// readOnly fails the test on any request that would change the cluster.
type readOnly struct {
	t    *testing.T
	next http.RoundTripper
}

func (r readOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	assert.True(r.t, request.Method == http.MethodGet || request.URL.Query().Has("dryRun"), "%s %s", request.Method, request.URL)
	return r.next.RoundTrip(request)
}

func (f fixture) prepare(operator testbed.Operator, describe bool) *prepare.Result {
	operator.Name = f.admin.Namespace
	guarded := rest.CopyConfig(config)
	guarded.Wrap(func(next http.RoundTripper) http.RoundTripper { return readOnly{f.t, next} })
	outcome, err := prepare.Next(f.t.Context(), f.open(guarded), prepare.Environment{
		Describe: describe,
		Catalogs: func(context.Context) ([]decide.Catalog, error) {
			return []decide.Catalog{{ClusterCatalog: &v1.ClusterCatalog{ObjectMeta: metav1.ObjectMeta{Name: "main"}}, Content: catalog{operator}}}, nil
		},
		Packages:   func(context.Context) (map[string][]string, error) { return nil, nil },
		Dependents: func(context.Context) ([]v1.ClusterExtension, error) { return nil, nil },
		Puller:     &prepare.Puller{Images: catalog{operator}},
	})
	require.NoError(f.t, err)
	require.NoError(f.t, outcome.Decision.Err)
	return outcome.Result
}

// install does the controller's part, and says whether the release has been available.
func (f fixture) install(operator testbed.Operator, available bool) {
	result, opened := f.prepare(operator, false), f.open(config)
	require.NoError(f.t, result.Err)
	if available {
		result.Draft.Notes.AvailableAt = time.Now()
	}
	record, err := opened.Release.Begin(f.t.Context(), result.Draft.Content, result.Draft.Notes, time.Now())
	require.NoError(f.t, err)
	_, err = opened.Session.RollOut(f.t.Context(), result.First, apply.Options{Now: time.Now()})
	require.NoError(f.t, err)
	_, err = opened.Release.Mark(f.t.Context(), record, common.StatusDeployed, "")
	require.NoError(f.t, err)
}

func (f fixture) readyPod(owner string) {
	pod := f.admin.Make(`{apiVersion: v1, kind: Pod, spec: {containers: [{name: manager, image: kiln}]}, metadata: {generateName: pod-, labels: {app: %s, pod-template-hash: h},
	  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: %s-h, uid: uid, controller: true}]}}`, f.admin.Namespace, owner)
	pod.Object["status"] = map[string]any{"conditions": []any{map[string]any{"type": "Ready", "status": "True"}}}
	require.NoError(f.t, f.admin.Status().Update(f.t.Context(), pod))
}

func TestAPlanFindsAllThatIsInTheWayAndTheControllerStopsAtWhatIsCheap(t *testing.T) {
	f := newFixture(t)
	f.install(testbed.Operator{Version: "1.0.0", Fields: "size: {type: integer}, colour: {type: string}"}, false)
	f.admin.Make(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s-only-2.0.0}}`, f.admin.Namespace)
	next := testbed.Operator{
		Version:    "2.0.0",
		Extra:      []string{`{apiVersion: v1, kind: ConfigMap, metadata: {name: odd}, data: {"a b": c}}`},
		Properties: []fbc.Property{testbed.Property("olm.package.required", `{"packageName":"oven","versionRange":">=1.0.0"}`)},
	}
	typesOf := func(result *prepare.Result) (types []v1.CauseType) {
		for _, c := range cause.Of(result.Err) {
			types = append(types, c.Type)
		}
		return types
	}

	planned := f.prepare(next, true)
	assert.ElementsMatch(t, []v1.CauseType{v1.CauseUnmetDependency, v1.CauseObjectRejected, v1.CauseObjectNotOwned, v1.CauseStrictCRDSafety}, typesOf(planned))
	plan := planned.Plan
	assert.Len(t, plan.Obstacles, 4)
	assert.False(t, plan.CRDs[0].Safe)

	checked := f.prepare(next, false)
	assert.Equal(t, []v1.CauseType{v1.CauseUnmetDependency}, typesOf(checked))
	assert.False(t, checked.Costly)
}

func TestOnlyAReleaseThatHasBeenAvailableAndHasReadyPodsIsServing(t *testing.T) {
	for name, test := range map[string]struct {
		available bool
		podOf     string
		strategy  v1.UpgradeStrategy
		serves    bool
	}{
		"serving":                   {available: true, podOf: "%s", serves: true},
		"never available":           {podOf: "%s"},
		"no pods":                   {available: true},
		"another Deployment's pods": {available: true, podOf: "other-%s"},
		"immediate":                 {available: true, podOf: "%s", strategy: v1.UpgradeStrategyImmediate},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.install(testbed.Operator{Version: "1.0.0"}, test.available)
			if f.extension.Spec.Upgrade.Strategy = test.strategy; test.podOf != "" {
				f.readyPod(fmt.Sprintf(test.podOf, f.admin.Namespace))
			}
			result := f.prepare(testbed.Operator{Version: "2.0.0", Webhook: true}, false)
			require.NoError(t, result.Err)
			serving := result.Draft.Notes.Serving
			if require.Equal(t, test.serves, serving != nil); !test.serves {
				assert.Equal(t, result.Draft.Objects, result.First)
				return
			}
			assert.Equal(t, []int{1}, serving.Revisions)
			assert.True(t, slices.ContainsFunc(serving.Waiting, manifest.Ref.IsWebhook))
		})
	}
}

func TestAThirdVersionInheritsWhatServesAndPrunesBothEarlierOnes(t *testing.T) {
	f := newFixture(t)
	f.install(testbed.Operator{Version: "1.0.0"}, true)
	f.readyPod(f.admin.Namespace)
	f.install(testbed.Operator{Version: "2.0.0", Selector: "second"}, false)

	notes := f.prepare(testbed.Operator{Version: "3.0.0"}, false).Draft.Notes
	assert.Equal(t, []int{1}, notes.Serving.Revisions)
	var pruned []string
	for _, ref := range manifest.OfKind(notes.Prune, manifest.ConfigMapKind) {
		pruned = append(pruned, ref.Name)
	}
	assert.ElementsMatch(t, []string{f.admin.Namespace + "-only-1.0.0", f.admin.Namespace + "-only-2.0.0"}, pruned)
}
