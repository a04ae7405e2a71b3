package diff_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/chandler-olm/chandler/internal/extension/diff"
)

// parse reads one object a line.
func parse(t *testing.T, lines ...string) []*unstructured.Unstructured {
	t.Helper()
	var objects []*unstructured.Unstructured
	for line := range strings.Lines(strings.Join(lines, "\n")) {
		object := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte(line), object))
		objects = append(objects, object)
	}
	return objects
}

func deployment(containers string) string {
	return "{apiVersion: apps/v1, kind: Deployment, metadata: {name: kiln, namespace: ops}, spec: {template: {spec: {containers: [" + containers + "]}}}}"
}

func crd(versions string) string {
	return "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: pots.kiln.test}, spec: {versions: [" + versions + "]}}"
}

func TestObjectsImagesAndCRDsAreCompared(t *testing.T) {
	changes := diff.Compare(
		parse(t, deployment("{name: manager, image: 'kiln:1', args: [a]}, {name: proxy, image: proxy}"), crd("{name: v1}"),
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: old, namespace: ops}}"),
		parse(t, deployment("{name: proxy, image: proxy}, {name: manager, image: 'kiln:2', args: [a, <b>]}"), crd("{name: v2}"),
			"{apiVersion: v1, kind: Service, metadata: {name: new, namespace: ops}}"))

	assert.Equal(t, "[Service ops/new] [CustomResourceDefinition pots.kiln.test Deployment ops/kiln] [ConfigMap ops/old]",
		fmt.Sprint(changes.Added, changes.Changed, changes.Removed))
	assert.Equal(t, []diff.Field{
		{Path: "spec.template.spec.containers[manager].args", Before: `["a"]`, After: `["a","<b>"]`},
		{Path: "spec.template.spec.containers[manager].image", Before: `"kiln:1"`, After: `"kiln:2"`},
		{Path: "spec.template.spec.containers (order)", Before: `["manager","proxy"]`, After: `["proxy","manager"]`},
	}, changes.Changed[1].Fields)
	assert.Equal(t, "[kiln:1 proxy] [kiln:2 proxy] [kiln:2] [kiln:1]", fmt.Sprint(changes.ImagesBefore, changes.ImagesAfter, changes.ImagesAdded, changes.ImagesRemoved))
	assert.Equal(t, []diff.CRDChange{{Name: "pots.kiln.test", VersionsAdded: []string{"v2"}, VersionsRemoved: []string{"v1"}}}, changes.CRDs)
}

func TestWhatApplyingAddsIsNoChange(t *testing.T) {
	const start = "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, webhooks: [{name: a, timeoutSeconds: 5}], "
	const recorded = start + "status: {}, unset: null, metadata: {name: hook, namespace: ops, creationTimestamp: null, ownerReferences: [{name: x}], " +
		"labels: {olm.operatorframework.io/owner-name: x}, annotations: {meta.helm.sh/release-name: x}}}"
	installed := parse(t, recorded)
	assert.Zero(t, diff.Compare(installed, parse(t, start+"metadata: {name: hook}}")))
	assert.Equal(t, parse(t, recorded), installed)
}

func TestASecretsValuesAreHidden(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {kubectl.kubernetes.io/last-applied-configuration: %s}}, %s}"
	changes := diff.Compare(
		parse(t, fmt.Sprintf(secret, "swordfish1", "data: {same: swordfish, tls.key: swordfish2}")),
		parse(t, fmt.Sprintf(secret, "swordfish3", "data: {same: swordfish, tls.key: swordfish4}, stringData: {new: swordfish5}")))
	require.Len(t, changes.Changed, 1)
	assert.Equal(t, []diff.Field{{Path: `data["tls.key"]`, Before: diff.Hidden, After: diff.Hidden}, {Path: "stringData.new", After: diff.Hidden}}, changes.Changed[0].Fields)
	encoded, err := json.Marshal(changes)
	require.NoError(t, err)
	assert.NotContains(t, string(encoded), "swordfish")
}

func TestPermissionsAreComparedByWhatTheyAllow(t *testing.T) {
	const start = "{apiVersion: rbac.authorization.k8s.io/v1, kind: %s, metadata: {name: %s, namespace: ops%s}, "
	role := func(kind, name, labels, rule string) string {
		return fmt.Sprintf(start+"rules: [{apiGroups: [''], %s}]}", kind, name, labels, rule)
	}
	binding := func(kind, name string) string {
		return fmt.Sprintf(start+"roleRef: {kind: %s, name: %s}, subjects: [{kind: ServiceAccount, name: kiln, namespace: ops}]}", kind+"Binding", name, "", kind, name)
	}
	granted := func(kind, name, rule string) string { return role(kind, name, "", rule) + "\n" + binding(kind, name) }
	const readPods = "resources: [pods], verbs: [get, list]"
	for _, test := range []struct{ name, after, gained, lost string }{
		{"a role that is renamed", granted("Role", "v2", "resources: [pods], verbs: [list, get]"), "", ""},
		{"other verbs", granted("Role", "v2", "resources: [pods], verbs: [get, delete]"), "ServiceAccount ops/kiln: delete pods in namespace ops", "ServiceAccount ops/kiln: list pods in namespace ops"},
		{"a wildcard", granted("Role", "v2", "resources: ['*'], verbs: ['*']"), "ServiceAccount ops/kiln: * * in namespace ops", ""},
		{"a wider scope", granted("ClusterRole", "v2", readPods), "ServiceAccount ops/kiln: get, list pods cluster-wide", ""},
		{"only some names", granted("Role", "v2", readPods+", resourceNames: [a]"), "", "ServiceAccount ops/kiln: get, list pods in namespace ops"},
		{"a role that nobody holds", granted("Role", "v2", readPods) + "\n" + role("ClusterRole", "idle", "", readPods), "", ""},
		{"a role of the cluster", granted("Role", "v2", readPods) + "\n" + binding("ClusterRole", "cluster-admin"), "ServiceAccount ops/kiln: all that ClusterRole cluster-admin allows cluster-wide", ""},
		{
			"a role that joins a built-in one",
			granted("Role", "v2", readPods) + "\n" + role("ClusterRole", "more", ", labels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}", "resources: [secrets], verbs: [get]"),
			"Holders of ClusterRole view: get secrets cluster-wide", "",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			changes := diff.Compare(parse(t, granted("Role", "v1", readPods)), parse(t, test.after))
			assert.Equal(t, test.gained, strings.Join(changes.PermissionsGained, "\n"))
			assert.Equal(t, test.lost, strings.Join(changes.PermissionsLost, "\n"))
		})
	}
}

func TestOperandsCountAsImages(t *testing.T) {
	naming := func(operand string) []*unstructured.Unstructured {
		return parse(t, deployment(`{name: manager, image: kiln, env: [{name: RELATED_IMAGE_GLAZE, value: '`+operand+`'}, `+
			`{name: RELATED_IMAGE_PULL_POLICY, value: Always}, {name: RELATED_IMAGE_CLAY, value: '$(REGISTRY)/clay'}, {name: SITE, value: a.test/b}]}`))
	}
	changes := diff.Compare(naming("glaze:1"), naming("glaze:2"))
	assert.Equal(t, "[glaze:2 kiln] [glaze:2] [glaze:1]", fmt.Sprint(changes.ImagesAfter, changes.ImagesAdded, changes.ImagesRemoved))
}

func TestRolesWithTooManyCombinationsAreNotSpelledOut(t *testing.T) {
	list := func(item string, count int) string { return "[" + strings.Repeat(item+",", count) + "]" }
	granted := func(rule, subjects string) []*unstructured.Unstructured {
		return parse(t, "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a}, rules: ["+rule+"]}",
			"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: a}, roleRef: {kind: ClusterRole, name: a}, subjects: "+subjects+"}")
	}
	const user = "{kind: User, name: a}"
	for title, roles := range map[string][]*unstructured.Unstructured{
		"one rule":     granted(fmt.Sprintf("{apiGroups: %[1]s, resources: %[1]s, verbs: %[1]s, resourceNames: %[1]s}", list("a", 30)), "[]"),
		"each subject": granted(fmt.Sprintf("{nonResourceURLs: %s, verbs: [get]}", list("/a", 1000)), list(user, 1000)),
		"a long word":  granted(fmt.Sprintf("{apiGroups: [%s], resources: %s, verbs: [get]}", strings.Repeat("g", 100_000), list("a", 1000)), list(user, 1)),
	} {
		for _, changes := range []diff.Changes{diff.Compare(nil, roles), diff.Compare(roles, nil)} {
			require.Len(t, changes.PermissionsGained, 1, title)
			assert.Contains(t, changes.PermissionsGained[0], "Unknown, so read the roles themselves", title)
		}
	}
}

func TestAValueIsLaidOutUnlessThatWouldMultiplyIt(t *testing.T) {
	nested := func(depth, lines int) diff.Field {
		return diff.Field{After: strings.Repeat(`{"a":`, depth) + `"` + strings.Repeat(`x\n`, lines) + `"` + strings.Repeat("}", depth)}
	}
	assert.Len(t, nested(400, 100).Lines(), 500)
	assert.Len(t, nested(2, 100_000).Lines(), 100_002)
	assert.Len(t, nested(400, 100_000).Lines(), 1)
	assert.Len(t, nested(0, 1<<20).Lines(), 1)
}
