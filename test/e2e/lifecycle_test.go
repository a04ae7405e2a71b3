package e2e

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/chandler-olm/chandler/api/v1"
	tb "github.com/chandler-olm/chandler/internal/testbed"
)

func inline(config string) tb.Edit {
	return func(spec *v1.ClusterExtensionSpec) {
		spec.Config = nil
		if config != "" {
			spec.Config = &v1.ClusterExtensionConfig{ConfigType: v1.ClusterExtensionConfigTypeInline, Inline: &apiextensionsv1.JSON{Raw: []byte(config)}}
		}
	}
}

// writesSince returns the controller's writes after its first from calls, except those to Chandler's own resources.
func writesSince(bed *tb.Bed, from int) []string {
	var writes []string
	for _, call := range bed.API.Calls()[from:] {
		if call.Writes() && !call.On("/olm.operatorframework.io/") {
			writes = append(writes, call.String())
		}
	}
	return writes
}

func TestAnOperatorIsInstalledUpgradedAndUninstalled(t *testing.T) {
	bed := tb.New(t).Start()
	bed.Offer(tb.Versions("life", "1.0.0", "1.1.0")...)

	bed.Install("life", "1.0.0")
	bed.AwaitOnly("life", "1.0.0")
	extension := bed.Await("life",
		tb.Condition(v1.TypeAvailable, "False/Unavailable", "Deployment life/life"),
		tb.Condition(v1.TypeReady, "False/Unavailable"),
		tb.Condition(v1.TypeDeprecated, "False/NotDeprecated"),
		tb.Condition(v1.TypeBundleDeprecated, "False/NotDeprecated"))
	assert.Equal(t, &v1.ResolvedBundle{Bundle: v1.BundleMetadata{Name: "life.v1.0.0", Version: "1.0.0"}, Catalog: "main"}, extension.Status.Resolved)
	deployment := tb.Read(bed, tb.Deployment("life"))
	assert.Empty(t, deployment.OwnerReferences)
	assert.Subset(t, deployment.Annotations, map[string]string{"meta.helm.sh/release-name": "life", "meta.helm.sh/release-namespace": "life"})
	assert.True(t, metav1.IsControlledBy(tb.Read(bed, tb.Record("life", 1)), extension))

	bed.SetAvailable("life", true)
	bed.Await("life", tb.Condition(v1.TypeAvailable, "True/Available"), tb.Condition(v1.TypeReady, "True/Succeeded"))
	assert.Contains(t, bed.Metrics(), `chandler_extension_info{catalog="main",installed_version="1.0.0",name="life",package="life",target_version="1.0.0"} 1`)
	bed.Eventually(func(c *assert.CollectT) {
		assert.Contains(c, bed.Metrics(), `chandler_extension_condition{name="life",reason="Succeeded",status="True",type="Ready"} 1`)
	})

	bed.Change("life", tb.Version("1.1.0"))
	bed.Await("life", tb.Settled("1.1.0"), tb.Condition(v1.TypeReady, "False/Unavailable"))
	bed.AwaitOnly("life", "1.1.0")
	bed.AwaitRecords("life", map[int]string{1: "superseded", 2: "deployed"})
	for _, reason := range []string{"RollingOut", "Installed", "Available", "Upgraded", "Unavailable"} {
		bed.AwaitEvent("life", reason)
	}

	bed.Uninstall("life")
	assert.Empty(t, bed.Managed(t, "life"))
	assert.Empty(t, bed.Records(t, "life"))
	bed.Eventually(func(c *assert.CollectT) { assert.NotContains(c, bed.Metrics(), `name="life"`) })
}

func TestAnOpenRangeFollowsTheCatalogEdgeByEdge(t *testing.T) {
	bed := tb.New(t).Start()
	var versions []string
	for minor := range 13 {
		versions = append(versions, fmt.Sprintf("1.%d.0", minor))
	}
	operators := tb.Versions("follow", versions...)
	bed.Offer(operators[0])
	bed.Ask("follow")
	bed.Await("follow", tb.Settled("1.0.0"))

	bed.Offer(operators...)
	bed.Await("follow", tb.Settled("1.12.0"))
	bed.AwaitOnly("follow", "1.12.0")
	want := map[int]string{13: "deployed"}
	for revision := 4; revision < 13; revision++ {
		want[revision] = "superseded"
	}
	bed.AwaitRecords("follow", want)
}

func TestAnIdleReconcileAndAnUnrelatedCatalogUpdateCostNothing(t *testing.T) {
	bed := tb.New(t).Start()
	operators := tb.Versions("idle", "1.0.0")
	bed.Offer(operators...)
	bed.Install("idle", "1.0.0")
	before := len(bed.AwaitQuiet())

	bed.Poke("idle")
	assert.Empty(t, bed.AwaitQuiet()[before:])

	bed.Offer(append(operators, tb.Versions("unrelated", "1.0.0")...)...)
	bed.Eventually(func(c *assert.CollectT) { assert.Greater(c, len(bed.API.Calls()), before) })
	for _, call := range bed.AwaitQuiet()[before:] {
		assert.True(t, call.On("/clustercatalogs/") || call.On("/events"), call.String())
	}
}

func TestBadInputIsNamedWritesNothingAndRecovers(t *testing.T) {
	bed := tb.New(t).Start()
	plain := func(name string) tb.Operator { return tb.Operator{Name: name, Version: "1.0.0"} }
	for _, test := range []struct {
		name     string
		operator func(*tb.Operator)
		edit     tb.Edit
		want     tb.Expectation
		mend     func(name string)
	}{
		{
			name: "no-namespace",
			edit: func(spec *v1.ClusterExtensionSpec) { spec.Namespace = "made-later" },
			want: tb.Progressing("True/Retrying", `namespace "made-later" not found`),
			mend: func(string) { bed.Namespace("made-later") },
		},
		{
			name: "no-version", edit: tb.Version(">=7"),
			want: tb.Progressing("True/Retrying", ">=7", "1.0.0"),
			mend: func(name string) { bed.Change(name, tb.Version("")) },
		},
		{
			name: "bad-range", edit: tb.Version("1.0.0-01"),
			want: tb.Progressing("False/InvalidConfiguration", "1.0.0-01"),
			mend: func(name string) { bed.Change(name, tb.Version("")) },
		},
		{
			name: "bad-selector",
			edit: func(spec *v1.ClusterExtensionSpec) {
				spec.Source.Catalog.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "a", Operator: "Near"}}}
			},
			want: tb.Progressing("False/InvalidConfiguration", "selector", "Near"),
			mend: func(name string) {
				bed.Change(name, func(spec *v1.ClusterExtensionSpec) { spec.Source.Catalog.Selector = nil })
			},
		},
		{
			name: "bad-config", edit: inline(`{"deploymentConfig":{"colour":"red"}}`),
			want: tb.Progressing("False/InvalidConfiguration", "colour"),
			mend: func(name string) { bed.Change(name, inline("")) },
		},
		{
			name:     "bad-yaml",
			operator: func(o *tb.Operator) { o.Extra = []string{"kind: [ConfigMap"} },
			want:     tb.Progressing("False/Blocked", "bad-yaml.v1.0.0", "06.yaml"),
			mend:     func(name string) { bed.Offer(plain(name)) },
		},
		{
			name:     "bad-kind",
			operator: func(o *tb.Operator) { o.Extra = []string{"{apiVersion: batch/v1, kind: Job, metadata: {name: once}}"} },
			want:     tb.Progressing("False/Blocked", "Job"),
			mend:     func(name string) { bed.Offer(plain(name)) },
		},
		{
			name: "bad-object",
			operator: func(o *tb.Operator) {
				o.Extra = []string{`{apiVersion: v1, kind: ConfigMap, metadata: {name: odd}, data: {"a b": c}}`}
			},
			want: tb.Progressing("True/Retrying", "ConfigMap bad-object/odd would be rejected", "a b"),
			mend: func(name string) { bed.Offer(plain(name)) },
		},
		{
			name: "no-api",
			operator: func(o *tb.Operator) {
				o.Extra = []string{"{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: scrape}}"}
			},
			want: tb.Progressing("True/Retrying", "ServiceMonitor no-api/scrape", "monitoring.coreos.com/v1"),
			mend: func(string) {
				bed.StandIn("monitoring.coreos.com", "v1", "ServiceMonitor", apiextensionsv1.NamespaceScoped)
			},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			bed.Sub(t)
			operator := plain(test.name)
			if test.operator != nil {
				test.operator(&operator)
			}
			bed.Offer(operator)
			bed.Namespace(test.name)
			extension := tb.NewExtension(test.name)
			if test.edit != nil {
				test.edit(&extension.Spec)
			}
			from := len(bed.API.Calls())
			require.NoError(t, bed.Create(t.Context(), extension))
			first := bed.Await(test.name, test.want, tb.Condition(v1.TypeInstalled, "False/Failed"))
			assert.Nil(t, first.Status.Install)

			// A controller that remembers nothing must come to the same end.
			require.NoError(t, func() error {
				bed.Stop()
				return bed.Status().Patch(t.Context(), extension, client.RawPatch("application/merge-patch+json", []byte(`{"status":null}`)))
			}())
			bed.Start()
			bed.Await(test.name, tb.Progressing(progress(first)), func(t assert.TestingT, again *v1.ClusterExtension) {
				assert.Equal(t, message(first), message(again))
			})
			assert.Empty(t, slices.DeleteFunc(writesSince(bed, from), func(write string) bool { return !strings.Contains(write, test.name) }))
			assert.Empty(t, bed.Records(t, test.name))

			test.mend(test.name)
			bed.Await(test.name, tb.Settled("1.0.0"))
			bed.Uninstall(test.name)
		})
	}
}

func progress(extension *v1.ClusterExtension) string {
	found := meta.FindStatusCondition(extension.Status.Conditions, v1.TypeProgressing)
	return fmt.Sprintf("%s/%s", found.Status, found.Reason)
}

func message(extension *v1.ClusterExtension) string {
	return ptr.Deref(meta.FindStatusCondition(extension.Status.Conditions, v1.TypeProgressing), metav1.Condition{}).Message
}

func TestABrokenBundleIsPulledAgainUnderItsTag(t *testing.T) {
	bed := tb.New(t).Start()
	ref := bed.RegistryHost + "/retag:v1"
	push := func(files fstest.MapFS) {
		_, err := bed.Images.PushBundle(t.Context(), ref, files)
		require.NoError(t, err)
	}
	push(tb.Operator{Name: "retag", Version: "1.0.0", Extra: []string{"{apiVersion: batch/v1, kind: Job, metadata: {name: once}}"}}.Files())
	bed.SetCatalog("main", bed.PushCatalogText(fmt.Sprintf(`{"schema":"olm.package","name":"retag"}
{"schema":"olm.bundle","package":"retag","name":"retag.v1.0.0","image":%q,"properties":[{"type":"olm.package","value":{"packageName":"retag","version":"1.0.0"}}]}`, ref)), nil)
	bed.Ask("retag")
	bed.Await("retag", tb.Progressing("False/Blocked", "Job"))

	push(tb.Operator{Name: "retag", Version: "1.0.0"}.Files())
	bed.Await("retag", tb.Settled("1.0.0"))
}

func TestConfigurationIsAppliedAndTakenBack(t *testing.T) {
	bed := tb.New(t).Start()
	bed.Offer(tb.Versions("config", "1.0.0")...)
	bed.Install("config", "1.0.0")
	bed.Namespace("watched")

	bed.Change("config", inline(`{"watchNamespace":"watched","deploymentConfig":{"env":[{"name":"LEVEL","value":"debug"}]}}`))
	bed.Await("config", tb.Settled("1.0.0"))
	pod := tb.Read(bed, tb.Deployment("config")).Spec.Template
	assert.Equal(t, "watched", pod.Annotations["olm.targetNamespaces"])
	assert.Equal(t, []corev1.EnvVar{{Name: "LEVEL", Value: "debug"}}, pod.Spec.Containers[0].Env)
	assert.Contains(t, strings.Join(bed.Managed(t, "config"), "\n"), "\nRoleBinding config.")

	// A pinned version is configured from its own image, whatever has become of the catalog.
	bed.RemoveCatalog("main")
	bed.Change("config", inline(""))
	bed.AwaitRecords("config", map[int]string{1: "superseded", 2: "superseded", 3: "deployed"})
	bed.AwaitOnly("config", "1.0.0")
	assert.Empty(t, tb.Read(bed, tb.Deployment("config")).Spec.Template.Spec.Containers[0].Env)
}

func TestWhatAPlainCreateToleratesIsInstalled(t *testing.T) {
	bed := tb.New(t).Start()
	bed.Offer(tb.Operator{Name: "untidy", Version: "1.0.0", Extra: []string{
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: typo, uid: stale, resourceVersion: "3"}, data: {text: "{{ .Values }}"}, daat: {}}`,
		`{apiVersion: v1, kind: ServiceAccount, metadata: {name: twice}, secrets: [{name: a}, {name: a}]}`,
		`{kind: ClusterRole, metadata: {name: untidy-no-version}}`,
		`{apiVersion: untidy.example.com/v1, kind: Secret, metadata: {name: shipped}}`,
		`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: secrets.untidy.example.com}, spec: {group: untidy.example.com,
		  scope: Namespaced, names: {kind: Secret, plural: secrets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`,
	}})
	bed.Install("untidy", "1.0.0")
	assert.Equal(t, "{{ .Values }}", tb.Read(bed, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "untidy", Name: "typo"}}).Data["text"])
	bed.AwaitQuiet()

	// The shipped custom resource is not a user's, so it keeps no CRD.
	bed.Uninstall("untidy")
	bed.AwaitGone(&apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "secrets.untidy.example.com"}})
}

// bulky returns manifests that no compression brings under the size of one Secret.
func bulky() []string {
	random := rand.NewChaCha8([32]byte{1})
	manifests := make([]string, 2)
	for i := range manifests {
		noise := make([]byte, 450_000)
		_, _ = random.Read(noise)
		manifests[i] = fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"bulk-%d"},"binaryData":{"noise":%q}}`, i, base64.StdEncoding.EncodeToString(noise))
	}
	return manifests
}

func chunksOf(t require.TestingT, bed *tb.Bed, record *corev1.Secret) []corev1.Secret {
	var chunks corev1.SecretList
	require.NoError(t, bed.List(context.Background(), &chunks, client.MatchingLabels{"type": "chunk", "key": record.Name}))
	return chunks.Items
}

func TestARecordOfSeveralSecretsIsStoredAndRead(t *testing.T) {
	bed := tb.New(t).Start()
	bed.Offer(tb.Operator{Name: "bulky", Version: "1.0.0", Extra: bulky()})
	bed.Install("bulky", "1.0.0")

	index := tb.Read(bed, tb.Record("bulky", 1))
	assert.Len(t, index.Data["chunk"], 1_040_384)
	var names []string
	require.NoError(t, json.Unmarshal(index.Data["extraChunks"], &names))
	require.NotEmpty(t, names)
	chunks := chunksOf(t, bed, index)
	assert.Len(t, chunks, len(names), "the chunks of the pending record are gone")
	for _, chunk := range chunks {
		assert.Contains(t, names, chunk.Name)
		assert.EqualValues(t, "operatorframework.io/chunk.v1", chunk.Type)
		assert.True(t, *chunk.Immutable)
		assert.True(t, metav1.IsControlledBy(&chunk, index))
	}

	bed.RemoveCatalog("main")
	bed.Restart()
	bed.AwaitRepair("bulky", "1.0.0")
	bed.Uninstall("bulky")
	assert.Empty(t, chunksOf(t, bed, index))
}

func TestNamesLongerThanALabelWork(t *testing.T) {
	bed := tb.New(t).Start()
	bed.Offer(tb.Versions("long", "1.0.0", "1.1.0")...)
	for _, length := range []int{54, 253} {
		name := strings.Repeat("n", length)
		bed.Install(name, "1.0.0", func(spec *v1.ClusterExtensionSpec) { spec.Namespace, spec.Source.Catalog.PackageName = "long", "long" })
		bed.AwaitRepair("long", "1.0.0")
		bed.Change(name, tb.Version("1.1.0"))
		bed.AwaitRecords(name, map[int]string{1: "superseded", 2: "deployed"})
		bed.Uninstall(name)
		assert.Empty(t, bed.Managed(t, name))
		assert.Empty(t, bed.Records(t, name))
	}
}

func TestCatalogsAreChosenBySelectorAndPriority(t *testing.T) {
	bed := tb.New(t).Start()
	operators := tb.Versions("choice", "1.0.0", "1.1.0")
	older, newer := bed.PushCatalog(operators[0]), bed.PushCatalog(operators...)
	priority := func(p int32) func(*v1.ClusterCatalogSpec) {
		return func(spec *v1.ClusterCatalogSpec) { spec.Priority = p }
	}
	bed.SetCatalog("older", older, nil)
	bed.SetCatalog("newer", newer, nil)
	bed.SetCatalog("never", bed.RegistryHost+"/absent:v1", priority(9))
	bed.Ask("choice")
	bed.Await("choice", tb.Progressing("True/Retrying", "older", "newer", "priority"), tb.Target(""))

	bed.SetCatalog("older", older, priority(1))
	bed.Await("choice", tb.Progressing("True/Retrying", "waits for ClusterCatalog never"), tb.Target("1.0.0"))
	assert.Empty(t, bed.Managed(t, "choice"))

	bed.SetCatalog("never", bed.RegistryHost+"/absent:v1", priority(1))
	bed.Await("choice", tb.Installed("1.0.0"), tb.Progressing("True/Succeeded", "ClusterCatalog never is not loaded"))

	bed.Change("choice", func(spec *v1.ClusterExtensionSpec) {
		spec.Source.Catalog.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{v1.MetadataNameLabel: "newer"}}
	})
	assert.Equal(t, "newer", bed.Await("choice", tb.Settled("1.1.0")).Status.Resolved.Catalog)
}

func TestDeprecationsOutlastTheirCatalog(t *testing.T) {
	bed := tb.New(t).Start()
	bed.Offer(tb.Operator{Name: "old", Version: "1.0.0", Deprecation: "Leaks memory."})
	bed.Install("old", "1.0.0")
	deprecated := []tb.Expectation{
		tb.Condition(v1.TypeDeprecated, "True/Deprecated", "Leaks memory."),
		tb.Condition(v1.TypeBundleDeprecated, "True/Deprecated", "Leaks memory."),
		tb.Condition(v1.TypePackageDeprecated, "False/NotDeprecated"),
	}
	bed.Await("old", deprecated...)
	bed.AwaitEvent("old", "Deprecated", "Leaks memory.")

	bed.RemoveCatalog("main")
	bed.Await("old", append(deprecated, tb.Progressing("True/Retrying"))...)
}
