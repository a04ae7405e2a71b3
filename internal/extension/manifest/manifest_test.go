package manifest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"
)

var owner = Owner{Name: "kiln", Namespace: "pottery"}

const labels = `"labels":{"olm.operatorframework.io/owner-kind":"ClusterExtension","olm.operatorframework.io/owner-name":"kiln"}`

func parseOne(t *testing.T, text string) Object {
	t.Helper()
	objects, err := Parse(text, owner)
	require.NoError(t, err)
	require.Len(t, objects, 1)
	return objects[0]
}

func TestObjectsHoldOnlyWhatTheInstallerSets(t *testing.T) {
	for name, test := range map[string]struct{ source, want string }{
		"what the server sets goes, and the namespace is settled": {
			"apiVersion: v1\nkind: Service\nmetadata: {name: a, uid: u, ownerReferences: [{name: o}]}\nstatus: {}",
			`{"apiVersion":"v1","kind":"Service","metadata":{` + labels + `,"name":"a","namespace":"pottery"}}`,
		},
		"an aggregated role has no rules and no namespace": {
			"apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: a, namespace: stray}\naggregationRule: {}\nrules: []",
			`{"aggregationRule":{},"apiVersion":"rbac.authorization.k8s.io/v1","kind":"ClusterRole","metadata":{` + labels + `,"name":"a"}}`,
		},
		"a placeholder for a CA goes": {
			"apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: a}\nspec: {conversion: {webhook: {clientConfig: {caBundle: Cg==}}}}",
			`{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition","metadata":{` + labels + `,"name":"a"},"spec":{"conversion":{"webhook":{"clientConfig":{}}}}}`,
		},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, test.want, string(parseOne(t, test.source).JSON)) })
	}
}

func TestAManifestIsReadBackWithTheSameDigests(t *testing.T) {
	objects, err := Parse("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {text: \"{{ two\\nlines <&> }}\"}\n"+
		"---\n# empty\n---\napiVersion: x.test/v1\nkind: Pot\nmetadata: {name: b}\nspec: {big: 9007199254740993, half: 0.5}\n", owner)
	require.NoError(t, err)
	text := Format(objects)
	assert.Equal(t, 2, strings.Count(text, "\n"))
	assert.Contains(t, text, "9007199254740993")

	again, err := Parse(text, owner)
	require.NoError(t, err)
	assert.Equal(t, Entries(objects), Entries(again))
}

func TestABadManifestNamesTheCause(t *testing.T) {
	_, err := Parse(`{"apiVersion":"v1","kind":"Secret"}`, owner)
	assert.ErrorContains(t, err, "lacks a kind or a name")
	_, err = Parse(`{"kind":"Secret","metadata":{"name":"a"}}`+"\n"+`{"kind":`, owner)
	assert.ErrorContains(t, err, "object 2")
}

func TestLongNamesStayValidAndDistinct(t *testing.T) {
	stem := strings.Repeat("a", 49) + "." + strings.Repeat("b", 30)
	one, two := Owner{Name: stem + "1"}.Label(), Owner{Name: stem + "2"}.Label()
	assert.NotEqual(t, one, two)
	assert.Empty(t, validation.IsValidLabelValue(one))
	assert.Empty(t, validation.IsDNS1123Subdomain(one))
}

func TestAnObjectIsTheSameInEveryVersionOfItsAPI(t *testing.T) {
	budget := Ref{APIVersion: "policy/v1", Kind: "PodDisruptionBudget", Namespace: "a", Name: "b"}
	older, elsewhere := budget, budget
	older.APIVersion, elsewhere.Namespace = "policy/v1beta1", "c"
	assert.Equal(t, []Ref{elsewhere}, Subtract([]Ref{older, elsewhere, elsewhere}, budget))
}

func TestAManifestThatOnlyStartsAsJSONIsReadAsYAML(t *testing.T) {
	const first = `{"apiVersion":"v1","kind":"Service","metadata":{"name":"a"}}`
	objects, err := Parse(first+"\n---\napiVersion: v1\nkind: Service\nmetadata: {name: b}\n", owner)
	require.NoError(t, err)
	assert.Len(t, objects, 2)
}
