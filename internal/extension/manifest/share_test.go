package manifest

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/chandler-olm/chandler/test/support/seeded"
)

// anyValue draws from few enough values that many are equal, or nearly so.
func anyValue(t *rapid.T, depth int) any {
	child := rapid.Custom(func(t *rapid.T) any { return anyValue(t, depth-1) })
	switch rapid.IntRange(0, min(depth, 2)).Draw(t, "kind") {
	case 1:
		return rapid.MapOfN(rapid.SampledFrom([]string{"a", "b"}), child, 0, 2).Draw(t, "map")
	case 2:
		return rapid.SliceOfN(child, 0, 2).Draw(t, "list")
	}
	return rapid.SampledFrom([]any{nil, "", "1", int64(1), 1.0, true}).Draw(t, "scalar")
}

func TestSharingChangesNoSchemaAndKeepsARepeatedOneOnce(t *testing.T) {
	crdOf := func(schema any) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{"kind": CRDKind.Kind, "spec": map[string]any{
			"versions": []any{map[string]any{"schema": map[string]any{"openAPIV3Schema": schema}}},
		}}}
	}
	schemaOf := func(crd *unstructured.Unstructured) uintptr {
		return reflect.ValueOf(Maps(crd.Object, "spec", "versions")[0]["schema"]).Pointer()
	}
	seeded.Check(t, func(t *rapid.T) {
		first, other := crdOf(anyValue(t, 4)), crdOf(anyValue(t, 4))
		crds := []*unstructured.Unstructured{first.DeepCopy(), other.DeepCopy(), first.DeepCopy()}
		ShareSchemas(crds)
		assert.Equal(t, []*unstructured.Unstructured{first, other, first}, crds)
		assert.Equal(t, schemaOf(crds[0]), schemaOf(crds[2]))
	})
}
