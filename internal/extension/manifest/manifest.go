// Package manifest is the form in which an extension's objects are recorded, compared and applied.
package manifest

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/text/density"
)

// Entry is an object without its content: enough to find it, and to tell whether it has changed.
type Entry struct {
	Ref
	Digest string
	// Variant is set for an object that is adapted to another release's webhook or certificate. Its digest stays that of its record.
	Variant string
}

// Object is one object of a release. Nobody may change its content.
type Object struct {
	Entry
	Content *unstructured.Unstructured
	// JSON is the content on one line, with sorted keys.
	JSON []byte
}

// Owner is the extension that objects belong to.
type Owner struct {
	Name      string
	Namespace string
}

// Label is the value of the owner-name label.
func (o Owner) Label() string { return Shorten(o.Name, validation.LabelValueMaxLength) }

// Shorten cuts a name that is longer than limit, and ends it in a hash so that it stays unique.
func Shorten(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	hash := Digest([]byte(name))[:12]
	return strings.TrimRight(name[:limit-len(hash)-1], ".-") + "-" + hash
}

// Digest is a short hash of data.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

// New makes a release's object from a rendered or recorded one, which it does not change. It adds the
// owner labels, settles the namespace, and drops what is not the installer's to set.
func New(source *unstructured.Unstructured, owner Owner) (Object, error) {
	content := ShallowCopy(source)
	if content.GetKind() == "" || content.GetName() == "" {
		return Object{}, fmt.Errorf("an object lacks a kind or a name: kind %q, name %q", content.GetKind(), content.GetName())
	}
	if _, err := schema.ParseGroupVersion(content.GetAPIVersion()); err != nil {
		return Object{}, fmt.Errorf("%s %s: %w", content.GetKind(), content.GetName(), err)
	}
	dropForeignFields(content)
	switch {
	case clusterScoped(content.GroupVersionKind().GroupKind()):
		content.SetNamespace("")
	case content.GetNamespace() == "":
		content.SetNamespace(owner.Namespace)
	}
	SetMeta(content, "labels", v1.OwnerKindLabel, v1.ClusterExtensionKind)
	SetMeta(content, "labels", v1.OwnerNameLabel, owner.Label())

	ref := RefTo(content)
	data, err := json.Marshal(content.Object, json.Deterministic(true))
	if err != nil {
		return Object{}, fmt.Errorf("encoding %s: %w", ref, err)
	}
	return Object{Entry: Entry{Ref: ref, Digest: Digest(data)}, Content: content, JSON: data}, nil
}

// NewAll calls New for each object.
func NewAll(sources []*unstructured.Unstructured, owner Owner) ([]Object, error) {
	objects := make([]Object, len(sources))
	for i, source := range sources {
		var err error
		if objects[i], err = New(source, owner); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// ShallowCopy copies an object far enough that its top-level and metadata keys can be set. A CRD's
// schema is too large to copy for the sake of a label.
func ShallowCopy(source *unstructured.Unstructured) *unstructured.Unstructured {
	content := maps.Clone(source.Object)
	if metadata, ok := content["metadata"].(map[string]any); ok {
		content["metadata"] = maps.Clone(metadata)
	}
	return &unstructured.Unstructured{Object: content}
}

// SetMeta sets one of the "labels" or "annotations" of a shallow copy.
func SetMeta(object *unstructured.Unstructured, field, key, value string) {
	metadata := object.Object["metadata"].(map[string]any)
	values := map[string]any{}
	if old, ok := metadata[field].(map[string]any); ok {
		maps.Copy(values, old)
	}
	values[key] = value
	metadata[field] = values
}

// Size is that of the objects' JSON.
func Size(objects []Object) (size int) {
	for _, object := range objects {
		size += len(object.JSON)
	}
	return size
}

// Footprint estimates the memory that objects take while they are recorded and applied.
func Footprint(objects []Object) (total int64) {
	// The text is in the content, in the JSON, and in a record or a request.
	const copies = 3
	for _, object := range objects {
		total += copies*int64(len(object.JSON)) + density.Footprint(bytes.Count(object.JSON, []byte(",")), bytes.Count(object.JSON, []byte("{")))
	}
	return total
}

// Entries drops the content of objects.
func Entries(objects []Object) []Entry {
	entries := make([]Entry, len(objects))
	for i, object := range objects {
		entries[i] = object.Entry
	}
	return entries
}

// Contents returns the content of objects.
func Contents(objects []Object) []*unstructured.Unstructured {
	contents := make([]*unstructured.Unstructured, len(objects))
	for i, object := range objects {
		contents[i] = object.Content
	}
	return contents
}

// Find returns the entry of the same object as ref.
func Find(entries []Entry, ref Ref) (Entry, bool) {
	for _, entry := range entries {
		if entry.Same(ref) {
			return entry, true
		}
	}
	return Entry{}, false
}

// Index returns the position of the same object as ref, or -1.
func Index(objects []Object, ref Ref) int {
	return slices.IndexFunc(objects, func(object Object) bool { return object.Same(ref) })
}

// Refs returns the names of entries.
func Refs(entries []Entry) []Ref {
	refs := make([]Ref, len(entries))
	for i, entry := range entries {
		refs[i] = entry.Ref
	}
	return refs
}

// RefsOf returns the names of objects.
func RefsOf(objects []Object) []Ref { return Refs(Entries(objects)) }

// Subtract returns each object of refs, once, unless it is among others.
func Subtract(refs []Ref, others ...Ref) []Ref {
	seen := make(map[ID]bool, len(others))
	for _, other := range others {
		seen[other.ID()] = true
	}
	var rest []Ref
	for _, ref := range refs {
		if id := ref.ID(); !seen[id] {
			seen[id], rest = true, append(rest, ref)
		}
	}
	return rest
}

// Contains reports whether the same object as ref is among refs.
func Contains(refs []Ref, ref Ref) bool { return slices.ContainsFunc(refs, ref.Same) }

// OfKind returns the refs of one kind.
func OfKind(refs []Ref, kind schema.GroupKind) []Ref {
	return slices.DeleteFunc(slices.Clone(refs), func(ref Ref) bool { return !ref.Is(kind) })
}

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

// Maps returns the objects in a list of some content. They are the content's own, not copies.
func Maps(content map[string]any, path ...string) []map[string]any {
	field, _, _ := unstructured.NestedFieldNoCopy(content, path...)
	list, _ := field.([]any)
	var items []map[string]any
	for _, item := range list {
		if fields, ok := item.(map[string]any); ok {
			items = append(items, fields)
		}
	}
	return items
}
