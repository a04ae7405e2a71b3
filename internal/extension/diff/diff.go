// Package diff says what an upgrade would change, from the objects of the two releases alone.
package diff

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/chandler-olm/chandler/internal/kube/policyrule"

	"github.com/chandler-olm/chandler/internal/bundle"
)

// Changes is the difference between two releases. Every list is sorted.
type Changes struct {
	Added   []Object `json:"added,omitempty"`
	Changed []Object `json:"changed,omitempty"`
	Removed []Object `json:"removed,omitempty"`
	// The permissions read like "ServiceAccount shop/web: get, list secrets in namespace shop".
	PermissionsGained []string `json:"permissionsGained,omitempty"`
	PermissionsLost   []string `json:"permissionsLost,omitempty"`
	// ImagesBefore and ImagesAfter hold the image of every container and the operands that it names; the other two, how they differ.
	ImagesBefore  []string    `json:"imagesBefore,omitempty"`
	ImagesAfter   []string    `json:"imagesAfter,omitempty"`
	ImagesAdded   []string    `json:"imagesAdded,omitempty"`
	ImagesRemoved []string    `json:"imagesRemoved,omitempty"`
	CRDs          []CRDChange `json:"crds,omitempty"`
}

// Object names an object that is added, changed or removed.
type Object struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Fields is set for a changed object.
	Fields []Field `json:"fields,omitempty"`
}

// String reads like "Deployment shop/web".
func (o Object) String() string {
	return o.Kind + " " + strings.TrimPrefix(o.Namespace+"/"+o.Name, "/")
}

// CRDChange is a CRD of both releases whose spec differs.
type CRDChange struct {
	Name            string   `json:"name"`
	VersionsAdded   []string `json:"versionsAdded,omitempty"`
	VersionsRemoved []string `json:"versionsRemoved,omitempty"`
}

// Compare does not change its arguments. It overlooks what applying adds to an object, so installed
// can be the manifest of a release record, OLM v1's included.
func Compare(installed, next []*unstructured.Unstructured) Changes {
	var changes Changes
	before, after := index(installed), index(next)
	for _, id := range sortedIdentities(before) {
		if after[id] == nil {
			changes.Removed = append(changes.Removed, id.object())
		}
	}
	for _, id := range sortedIdentities(after) {
		object := id.object()
		if before[id] == nil {
			changes.Added = append(changes.Added, object)
			continue
		}
		if object.Fields = Diff(before[id], after[id]); len(object.Fields) == 0 {
			continue
		}
		changes.Changed = append(changes.Changed, object)
		if id.kind == "CustomResourceDefinition" && slices.ContainsFunc(object.Fields, func(f Field) bool { return strings.HasPrefix(f.Path, "spec") }) {
			old, current := versionsOf(before[id]), versionsOf(after[id])
			changes.CRDs = append(changes.CRDs, CRDChange{id.name, sorted(current.Difference(old)), sorted(old.Difference(current))})
		}
	}

	changes.PermissionsGained, changes.PermissionsLost = comparePermissions(policyrule.Read(installed), policyrule.Read(next))

	oldImages, newImages := imagesOf(installed), imagesOf(next)
	changes.ImagesBefore, changes.ImagesAfter = sorted(oldImages), sorted(newImages)
	changes.ImagesAdded, changes.ImagesRemoved = sorted(newImages.Difference(oldImages)), sorted(oldImages.Difference(newImages))
	return changes
}

// sorted is nil for an empty set.
func sorted(set sets.Set[string]) []string { return slices.Sorted(maps.Keys(set)) }

type identity struct{ kind, namespace, name, group string }

func (id identity) object() Object {
	return Object{Group: id.group, Kind: id.kind, Namespace: id.namespace, Name: id.name}
}

// clusterScoped holds the kinds on which OLM v1's records may have a namespace that means nothing.
var clusterScoped = sets.New(
	"ClusterRole", "ClusterRoleBinding", "ConsoleCLIDownload", "ConsoleLink", "ConsoleQuickStart", "ConsoleYAMLSample",
	"CustomResourceDefinition", "MutatingWebhookConfiguration", "PriorityClass", "ValidatingWebhookConfiguration",
)

func index(objects []*unstructured.Unstructured) map[identity]*unstructured.Unstructured {
	indexed := map[identity]*unstructured.Unstructured{}
	for _, object := range objects {
		id := identity{object.GetKind(), object.GetNamespace(), object.GetName(), object.GroupVersionKind().Group}
		if clusterScoped.Has(id.kind) {
			id.namespace = ""
		}
		indexed[id] = object
	}
	return indexed
}

func sortedIdentities(objects map[identity]*unstructured.Unstructured) []identity {
	return slices.SortedFunc(maps.Keys(objects), func(a, b identity) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name), cmp.Compare(a.group, b.group))
	})
}

// pluck collects one text field from each item of a list.
func pluck(into sets.Set[string], object *unstructured.Unstructured, key string, list ...string) {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, list...)
	items, _ := value.([]any)
	for _, item := range items {
		if text := textField(item, key); text != "" {
			into.Insert(text)
		}
	}
}

func textField(value any, key string) string {
	fields, _ := value.(map[string]any)
	text, _ := fields[key].(string)
	return text
}

func versionsOf(crd *unstructured.Unstructured) sets.Set[string] {
	versions := sets.New[string]()
	pluck(versions, crd, "name", "spec", "versions")
	return versions
}

func imagesOf(objects []*unstructured.Unstructured) sets.Set[string] {
	images := sets.New[string]()
	for _, object := range objects {
		fields, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "template", "spec")
		var pod corev1.PodSpec
		if fields, ok := fields.(map[string]any); ok && runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &pod) == nil {
			images.Insert(bundle.PodImages(&pod)...)
		}
	}
	return images
}
