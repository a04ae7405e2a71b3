package bundle

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/chandler-olm/chandler/internal/catalog/fbc"
)

type packageProperty struct {
	PackageName string `json:"packageName"`
	Version     string `json:"version"`
	Release     string `json:"release,omitempty"`
}

type csvMetadata struct {
	Annotations           map[string]string                  `json:"annotations,omitempty"`
	APIServiceDefinitions v1alpha1.APIServiceDefinitions     `json:"apiServiceDefinitions"`
	CRDDescriptions       v1alpha1.CustomResourceDefinitions `json:"crdDescriptions"`
	Description           string                             `json:"description,omitempty"`
	DisplayName           string                             `json:"displayName,omitempty"`
	InstallModes          []v1alpha1.InstallMode             `json:"installModes,omitempty"`
	Keywords              []string                           `json:"keywords,omitempty"`
	Labels                map[string]string                  `json:"labels,omitempty"`
	Links                 []v1alpha1.AppLink                 `json:"links,omitempty"`
	Maintainers           []v1alpha1.Maintainer              `json:"maintainers,omitempty"`
	Maturity              string                             `json:"maturity,omitempty"`
	MinKubeVersion        string                             `json:"minKubeVersion,omitempty"`
	NativeAPIs            []metav1.GroupVersionKind          `json:"nativeAPIs,omitempty"`
	Provider              v1alpha1.AppLink                   `json:"provider"`
}

// propertyList writes each value with sorted keys, so that one that is stated twice comes once.
type propertyList struct {
	properties []fbc.Property
	// used counts them, since one group may be repeated for many versions.
	used usage
	err  error
}

func (l *propertyList) add(kind string, value any) {
	if l.err != nil {
		return
	}
	encoded, err := json.Marshal(value)
	if err == nil {
		encoded, err = jsontext.AppendFormat(nil, encoded, jsontext.ReorderRawObjects(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	}
	if err = cmp.Or(err, l.used.add(0, int64(len(encoded)))); err != nil {
		l.err = fmt.Errorf("the property %s: %w", kind, err)
	}
	l.properties = append(l.properties, fbc.Property{Type: kind, Value: encoded})
}

// catalogProperties is the bundle's own properties, and those that follow from its manifests.
func (b *Bundle) catalogProperties() ([]fbc.Property, error) {
	var list propertyList
	spec, id := &b.CSV.Spec, b.Identity()
	list.add(fbc.PropertyPackage, packageProperty{b.Package, id.Version, id.Release})
	for _, manifest := range b.Manifests {
		for _, api := range definedAPIs(manifest.Object) {
			list.add(fbc.PropertyGVK, api)
		}
	}
	for _, api := range spec.APIServiceDefinitions.Owned {
		list.add(fbc.PropertyGVK, fbc.GVK{Group: api.Group, Version: api.Version, Kind: api.Kind})
	}
	for _, crd := range spec.CustomResourceDefinitions.Required {
		_, group, _ := strings.Cut(crd.Name, ".")
		list.add(fbc.PropertyGVKRequired, fbc.GVK{Group: group, Version: crd.Version, Kind: crd.Kind})
	}
	for _, api := range spec.APIServiceDefinitions.Required {
		list.add(fbc.PropertyGVKRequired, fbc.GVK{Group: api.Group, Version: api.Version, Kind: api.Kind})
	}
	for _, property := range slices.Concat(b.Dependencies, b.Properties) {
		// A bundle has one of each of these, and they come from the CSV.
		if property.Type != fbc.PropertyPackage && property.Type != fbc.PropertyCSVMetadata && incomplete(property) == "" {
			list.add(property.Type, property.Value)
		}
	}
	slices.SortFunc(list.properties, compareProperties)
	list.properties = slices.CompactFunc(list.properties, func(a, b fbc.Property) bool { return compareProperties(a, b) == 0 })

	// The long one goes last, for people who read the file.
	list.add(fbc.PropertyCSVMetadata, csvMetadata{
		Annotations: b.CSV.Annotations, Labels: b.CSV.Labels,
		APIServiceDefinitions: spec.APIServiceDefinitions, CRDDescriptions: spec.CustomResourceDefinitions,
		Description: spec.Description, DisplayName: spec.DisplayName, InstallModes: spec.InstallModes,
		Keywords: spec.Keywords, Links: spec.Links, Maintainers: spec.Maintainers, Maturity: spec.Maturity,
		MinKubeVersion: spec.MinKubeVersion, NativeAPIs: spec.NativeAPIs, Provider: spec.Provider,
	})
	return list.properties, list.err
}

func compareProperties(a, b fbc.Property) int {
	return cmp.Or(cmp.Compare(a.Type, b.Type), bytes.Compare(a.Value, b.Value))
}

// definedAPIs returns the APIs that a CRD serves, and nothing for another kind of object.
func definedAPIs(object *unstructured.Unstructured) []fbc.GVK {
	spec, ok := object.Object["spec"].(map[string]any)
	if !ok || object.GetKind() != crdKind {
		return nil
	}
	group, _ := spec["group"].(string)
	kind, _, _ := unstructured.NestedString(spec, "names", "kind")
	versions, _ := spec["versions"].([]any)
	if len(versions) == 0 {
		// The v1beta1 form of a CRD may have only this.
		versions = []any{map[string]any{"name": spec["version"]}}
	}
	var apis []fbc.GVK
	for _, version := range versions {
		fields, _ := version.(map[string]any)
		if name, _ := fields["name"].(string); name != "" && fields["served"] != false {
			apis = append(apis, fbc.GVK{Group: group, Version: name, Kind: kind})
		}
	}
	return apis
}
