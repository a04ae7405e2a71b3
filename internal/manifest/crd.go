package manifest

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// DefinedKinds maps each kind that a CRD among objects defines to that CRD.
func DefinedKinds(objects []Object) map[schema.GroupKind]Entry {
	kinds := map[schema.GroupKind]Entry{}
	for _, object := range objects {
		if object.Is(CRDKind) {
			group, _, _ := unstructured.NestedString(object.Content.Object, "spec", "group")
			kind, _, _ := unstructured.NestedString(object.Content.Object, "spec", "names", "kind")
			kinds[schema.GroupKind{Group: group, Kind: kind}] = object.Entry
		}
	}
	return kinds
}

// LosesConversion reports whether a CRD converts through one of the objects that are going.
func LosesConversion(crd *unstructured.Unstructured, going []Ref) bool {
	service, found, _ := unstructured.NestedMap(crd.Object, "spec", "conversion", "webhook", "clientConfig", "service")
	return found && slices.ContainsFunc(going, func(ref Ref) bool {
		return ref.Is(ServiceKind) && ref.Namespace == service["namespace"] && ref.Name == service["name"]
	})
}

// WithoutConversion returns a copy of a CRD that serves only its storage version, and so needs no
// webhook. Without this, nobody could read or delete its objects once the webhook has gone.
func WithoutConversion(source *unstructured.Unstructured) *unstructured.Unstructured {
	crd := ShallowCopy(source)
	spec := ownPath(crd.Object, []string{"spec"})
	spec["conversion"] = map[string]any{"strategy": "None"}
	old, _ := spec["versions"].([]any)
	versions := make([]any, 0, len(old))
	for _, item := range old {
		if version, ok := item.(map[string]any); ok {
			version = maps.Clone(version)
			version["served"] = version["storage"] == true
			item = version
		}
		versions = append(versions, item)
	}
	spec["versions"] = versions

	annotations := crd.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.Contains(key, "/inject-ca") })
	crd.SetAnnotations(annotations)
	return crd
}
