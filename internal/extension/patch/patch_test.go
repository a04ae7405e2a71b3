package patch

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
)

var owner = manifest.Owner{Name: "kiln", Namespace: "shop"}

func objects(t *testing.T) (list []*unstructured.Unstructured) {
	for _, text := range []string{
		`{apiVersion: apps/v1, kind: Deployment, metadata: {name: kiln-manager}, spec: {misspelt: 1, template: {spec: {containers: [{name: a, image: a, args: [x]}, {name: b, image: b}]}}}}`,
		`{apiVersion: example.com/v1, kind: Glaze, metadata: {name: blue}, spec: {coats: [1, 2], shine: 9007199254740993}}`,
	} {
		object := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte(text), object))
		list = append(list, object)
	}
	return list
}

func on(kind, name, text string) []v1.Patch {
	return []v1.Patch{{Target: v1.PatchTarget{Kind: kind, Name: name}, Patch: text}}
}

func TestAPatchChangesWhatItNames(t *testing.T) {
	for want, patches := range map[string][]v1.Patch{
		`[{"args":["x"],"image":"a","name":"a"},{"image":"c","name":"b"}]`: on("Deployment", "", "spec: {template: {spec: {containers: [{name: a}, {name: b, image: c}]}}}"),
		`"containers":[{"image":"b","name":"b"}]`:                          on("Deployment", "kiln-.*", "spec: {template: {spec: {containers: [{name: a, $patch: delete}]}}}"),
		`"args":["x","y"]`: on("Deployment", "kiln-manager", "- {op: add, path: /spec/template/spec/containers/0/args/-, value: 'y'}"),
		`"labels":{"team":"a"},"name":"kiln-manager"`: on("Deployment", "", `[{"op": "add", "path": "/metadata/labels/team", "value": "a"}]`),
		`"labels":{"team":"b"},"name":"kiln-manager"`: on("Deployment", "", "---\r\napiVersion: apps/v1\r\nkind: Deployment\r\nmetadata: {name: not-used, labels: {team: b}}\r\n---\r\n# end\r\n"),
		`{"coats":[3],"shine":9007199254740993}`:      on("Glaze", "blue", "spec: {coats: [3]}"),
	} {
		before := objects(t)
		patched, unmatched, err := Apply(before, patches, owner)
		require.NoError(t, err, want)
		assert.Empty(t, unmatched)
		assert.Equal(t, objects(t), before, "the arguments")
		made, err := manifest.NewAll(patched, owner)
		require.NoError(t, err)
		text := strings.ReplaceAll(manifest.Format(made), `"`+v1.OwnerKindLabel+`":"ClusterExtension","`+v1.OwnerNameLabel+`":"kiln",`, "")
		assert.Contains(t, text, want)
	}
}

func TestASmallPatchCannotMakeAHugeObject(t *testing.T) {
	dense := on("Glaze", "", "- {op: add, path: /spec/coats/-, value: ["+strings.Repeat("1,", 30_000)+"1]}")
	for want, patches := range map[string][]v1.Patch{
		"it is too dense":         on("Glaze", "", "spec: {coats: ["+strings.Repeat("1,", 1<<20)+"1]}"),
		"aliases expand too far":  on("Glaze", "", "spec: {a: &a "+strings.Repeat("x", 30_000)+", b: ["+strings.Repeat("*a,", 10_000)+"]}"),
		"the paths of the values": on("Glaze", "", "spec: {? "+strings.Repeat("k", 10_000)+": ["+strings.Repeat("1,", 4000)+"1]}"),
		"doc is missing path":     on("Glaze", "", "- {op: add, path: /spec/new/2000000000/x, value: 1}"),
		"spec.patches[3] on Glaze blue: the patches add more than the limit": slices.Repeat(dense, 100),
	} {
		_, _, err := Apply(objects(t), patches, owner)
		assert.ErrorContains(t, err, want)
	}
}

func TestAPatchThatMatchesNothingIsNamed(t *testing.T) {
	patched, unmatched, err := Apply(objects(t), append(on("Glaze", "", "$patch: delete"), append(on("Glaze", "", "spec: {}"), on("Deployment", "kiln", "spec: {}")...)...), owner)
	require.NoError(t, err)
	assert.Equal(t, objects(t)[:1], patched)
	assert.Equal(t, []string{
		"spec.patches[1] matches nothing: the bundle has no Glaze",
		"spec.patches[2] matches nothing: the bundle has no Deployment kiln, but has kiln-manager",
	}, unmatched)
}

func TestABadPatchIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"metadata: {name: other}":                               "cannot change an object's",
		"metadata: {namespace: other}":                          "cannot change an object's",
		"kind: DaemonSet":                                       "cannot change an object's",
		"apiVersion: apps/v2":                                   "cannot change an object's",
		"[{op: remove, path: /metadata}]":                       "cannot change an object's",
		"metadata: {labels: {" + v1.OwnerNameLabel + ": x}}":    "cannot change the label",
		"metadata: {labels: {" + v1.OwnerKindLabel + ": null}}": "cannot change the label",
		"metadata: {labels: {tier: 1}}":                         "cannot unmarshal number",
		"spec: {replcas: 2}":                                    `unknown field "spec.replcas"`,
		"spec: {replicas: two}":                                 "spec.replicas",
		"spec: {template: {spec: {containers: [{image: c}]}}}":  "merge key: name",
		"[{op: replace, path: /spec/paused/x, value: 1}]":       "/spec/paused/x",
		"[{op: paint}]":                                         "paint",
		"replicas":                                              "neither a mapping nor",
		"# nothing":                                             "it is empty",
		"spec: {}\n---\nspec: {}":                               "several documents",
		"spec: [":                                               "cannot be read",
		"[" + strings.Repeat("{op: copy, from: /spec, path: /spec/a}, {op: copy, from: /spec, path: /spec/b},", 40) + "]": "limit",
	} {
		_, _, err := Apply(objects(t), on("Deployment", "kiln-manager", text), owner)
		require.ErrorContains(t, err, want, text)
		assert.ErrorContains(t, err, "spec.patches[0]")
	}
	_, _, err := Apply(objects(t), on("Deployment", "(", "spec: {}"), owner)
	assert.ErrorContains(t, err, "target.name")
}

func TestAFileOfPatchesIsAListOrHasOne(t *testing.T) {
	const list = "- target: {kind: Glaze}\n  patch: |\n    spec: {}\n"
	for _, text := range []string{list, "patches:\n" + list, "\ufeff---\r\n" + strings.ReplaceAll(list, "\n", "\r\n")} {
		patches, err := Read([]byte(text))
		require.NoError(t, err)
		assert.Equal(t, on("Glaze", "", "spec: {}\n"), patches)
	}
	for _, text := range []string{"- {target: {kind: Glaze, group: x}, patch: a}", "- {target: {kind: Glaze}, patch: {spec: {}}}", "spec: {replicas: 2}"} {
		_, err := Read([]byte(text))
		assert.ErrorContains(t, err, "it must be a list of", text)
	}
}
