// Package patch applies spec.patches to a bundle's rendered objects. It is pure.
package patch

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
)

// Apply returns the objects as the patches leave them, and a sentence for each patch that matched none.
// It changes none of its arguments.
func Apply(objects []*unstructured.Unstructured, patches []v1.Patch, owner manifest.Owner) (patched []*unstructured.Unstructured, unmatched []string, err error) {
	patched = slices.Clone(objects)
	var added growth
	for i, spec := range patches {
		p, err := parse(spec)
		if err != nil {
			return nil, nil, fmt.Errorf("spec.patches[%d]: %w", i, err)
		}
		matched := false
		for at, object := range patched {
			if object == nil || !p.matches(object) {
				continue
			}
			matched = true
			if patched[at], err = p.apply(object, owner, &added); err != nil {
				return nil, nil, fmt.Errorf("spec.patches[%d] on %s %s: %w", i, object.GetKind(), object.GetName(), err)
			}
		}
		if !matched {
			unmatched = append(unmatched, fmt.Sprintf("spec.patches[%d] matches nothing: %s", i, describeMiss(spec.Target, patched)))
		}
	}
	return slices.DeleteFunc(patched, func(object *unstructured.Unstructured) bool { return object == nil }), unmatched, nil
}

func describeMiss(target v1.PatchTarget, objects []*unstructured.Unstructured) string {
	var names []string
	for _, object := range objects {
		if object != nil && object.GetKind() == target.Kind {
			names = append(names, object.GetName())
		}
	}
	if names == nil {
		return "the bundle has no " + target.Kind
	}
	return fmt.Sprintf("the bundle has no %s %s, but has %s", target.Kind, target.Name, strings.Join(names[:min(len(names), 5)], ", "))
}

// patch has either operations or merge.
type patch struct {
	target     v1.PatchTarget
	names      *regexp.Regexp
	operations jsonpatch.Patch
	merge      map[string]any
}

func (p *patch) matches(object *unstructured.Unstructured) bool {
	return object.GetKind() == p.target.Kind && (p.target.Name == "" || p.names.MatchString(object.GetName()))
}

// apply returns nil for an object that is to be left out.
func (p *patch) apply(object *unstructured.Unstructured, owner manifest.Owner, added *growth) (*unstructured.Unstructured, error) {
	if p.merge["$patch"] == "delete" {
		return nil, nil
	}
	// The patch sees the object as the cluster would have it, with its namespace and labels.
	before, err := manifest.New(object, owner)
	if err != nil {
		return nil, err
	}
	content, err := p.edit(object, before.JSON)
	if err != nil {
		return nil, err
	}
	if err := added.add(before.JSON, content); err != nil {
		return nil, err
	}
	patched := &unstructured.Unstructured{}
	if err := utiljson.Unmarshal(content, &patched.Object); err != nil {
		return nil, err
	}
	if err := added.addPaths(before.Content.Object, patched.Object); err != nil {
		return nil, err
	}
	if after, err := manifest.New(patched, owner); err != nil || after.Ref != before.Ref {
		return nil, errors.New("a patch cannot change an object's apiVersion, kind, name or namespace")
	}
	if err := checkFields(object, patched); err != nil {
		return nil, err
	}
	for _, label := range []string{v1.OwnerKindLabel, v1.OwnerNameLabel} {
		if value, _, _ := unstructured.NestedString(patched.Object, "metadata", "labels", label); value != before.Content.GetLabels()[label] {
			return nil, fmt.Errorf("a patch cannot change the label %s, nor replace all labels", label)
		}
	}
	return patched, nil
}

func (p *patch) edit(object *unstructured.Unstructured, content []byte) ([]byte, error) {
	if p.merge == nil {
		options := jsonpatch.NewApplyOptions()
		options.EnsurePathExistsOnAdd, options.AccumulatedCopySizeLimit = padding(p.operations) <= maxValues, maxCopied
		return p.operations.ApplyWithOptions(content, options)
	}
	merge := runtime.DeepCopyJSON(p.merge)
	// Kustomize demands a name even of a patch for many objects, and ignores it.
	if p.target.Name != object.GetName() {
		unstructured.RemoveNestedField(merge, "metadata", "name")
	}
	encoded, err := json.Marshal(merge)
	if err != nil {
		return nil, err
	}
	if typed, err := scheme.Scheme.New(object.GroupVersionKind()); err == nil {
		return strategicpatch.StrategicMergePatch(content, encoded, typed)
	}
	return jsonpatch.MergePatch(content, encoded)
}

// padding is the most nulls that making the missing parents of each path could put into lists.
func padding(operations jsonpatch.Patch) (nulls int) {
	for _, operation := range operations {
		path, _ := operation.Path() // DecodePatch has checked it.
		for step := range strings.SplitSeq(path, "/") {
			if index, err := strconv.Atoi(step); err == nil && index > 0 {
				nulls += min(index, maxValues+1)
			}
		}
	}
	return nulls
}

// checkFields refuses a misspelt field of a built-in kind. A rollout drops those, since bundles have them.
func checkFields(object, patched *unstructured.Unstructured) error {
	known := faults(object)
	for _, fault := range faults(patched) {
		if !slices.Contains(known, fault) {
			return errors.New(fault)
		}
	}
	return nil
}

func faults(object *unstructured.Unstructured) (messages []string) {
	typed, err := scheme.Scheme.New(object.GroupVersionKind())
	if err != nil {
		return nil
	}
	content, _ := json.Marshal(object.Object) // It was decoded from JSON.
	unknown, err := strictjson.UnmarshalStrict(content, typed, strictjson.DisallowUnknownFields)
	for _, fault := range append(unknown, err) {
		if fault != nil {
			messages = append(messages, fault.Error())
		}
	}
	return messages
}
