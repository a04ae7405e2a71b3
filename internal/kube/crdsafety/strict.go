package crdsafety

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/version"
	"sigs.k8s.io/crdify/pkg/config"
	"sigs.k8s.io/crdify/pkg/runner"
	"sigs.k8s.io/crdify/pkg/validations"
)

type schemaProps = apiextensionsv1.JSONSchemaProps

// rules are crdify's judgements of one field. Its runner is not used: that panics on a version
// without a schema, and words and orders its findings differently from one run to the next.
type rules []validations.Comparator[schemaProps]

func loadRules() (rules, error) {
	registry := runner.DefaultRegistry()
	all, err := validations.LoadValidationsFromRegistry(registry)
	if err != nil {
		return nil, err
	}
	all, err = validations.ConfigureValidations(all, registry, config.Config{Validations: []config.ValidationConfig{
		{Name: "description", Enforcement: config.EnforcementPolicyNone},
		{Name: "enum", Enforcement: config.EnforcementPolicyError, Configuration: map[string]any{"additionPolicy": "Allow"}},
	}})
	var sorted []validations.Validation
	for _, name := range slices.Sorted(maps.Keys(all)) {
		sorted = append(sorted, all[name])
	}
	return validations.ComparatorsForValidations[schemaProps](sorted...), err
}

// finding is one unsafe change. Its detail is not shown, but tells two changes with one text apart.
type finding struct{ text, detail string }

func unsafeChanges(live, next *definition) ([]string, error) {
	rules, err := loadRules()
	if err != nil {
		return nil, err
	}
	var findings []finding
	for _, version := range live.Spec.Versions {
		if findVersion(next, version.Name) != nil {
			findings = append(findings, rules.compare(version.Name, schemaOf(live, version.Name), schemaOf(next, version.Name))...)
		}
	}
	// Without a webhook, one object is read through every served version, so these must agree.
	// Disagreement that the cluster already lives with is not the upgrade's fault.
	if !convertsByWebhook(next) {
		between, all := rules.compareServed(next)
		if len(between) > 0 {
			known, _ := rules.compareServed(live)
			findings = append(findings, slices.DeleteFunc(between, sets.New(known...).Has)...)
		}
		if !all {
			findings = append(findings, finding{text: "the served versions differ in too many ways to compare them all"})
		}
	}
	changes := make([]string, len(findings))
	for i, finding := range findings {
		changes[i] = finding.text
	}
	return changes, nil
}

// compareServed compares every pair of served versions, unless their findings grow too many for that.
func (r rules) compareServed(crd *definition) (findings []finding, all bool) {
	const maxBytes, perFinding = 16 << 20, 128
	var served []string
	for _, version := range crd.Spec.Versions {
		if version.Served {
			served = append(served, version.Name)
		}
	}
	slices.SortFunc(served, version.CompareKubeAwareVersionStrings)
	size := 0
	for i, older := range served {
		for _, newer := range served[i+1:] {
			for _, found := range r.compare(older+" to "+newer, schemaOf(crd, older), schemaOf(crd, newer)) {
				if size += perFinding + len(found.text) + len(found.detail); size > maxBytes {
					return findings, false
				}
				findings = append(findings, found)
			}
		}
	}
	return findings, true
}

func (r rules) compare(label string, before, after *schemaProps) []finding {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	oldFields, newFields := flatten(before), flatten(after)
	var findings []finding
	for _, path := range slices.Sorted(maps.Keys(oldFields)) {
		old := oldFields[path]
		where := strings.TrimSpace(label+" "+strings.TrimPrefix(path[1:], ".")) + ": "
		current, kept := newFields[path]
		if !kept {
			if _, parentKept := newFields[old.parent]; parentKept {
				findings = append(findings, finding{text: where + "the field is removed"})
			}
			continue
		}
		if !reflect.DeepEqual(old.own, current.own) {
			for _, found := range r.compareField(old.own.DeepCopy(), current.own.DeepCopy()) {
				findings = append(findings, finding{where + found.text, found.detail})
			}
		}
	}
	return findings
}

// compareField relies on each rule clearing the keyword that it has judged.
func (r rules) compareField(before, after *schemaProps) []finding {
	var findings []finding
	for _, name := range sets.List(sets.New(after.Required...).Delete(before.Required...)) {
		findings = append(findings, finding{text: fmt.Sprintf("%q becomes required", name)})
	}
	before.Required, after.Required = nil, nil
	for _, rule := range r {
		for _, problem := range rule.Compare(before, after).Errors {
			findings = append(findings, finding{text: strings.ReplaceAll(problem, " : ", ": ")})
		}
	}
	oldValue, newValue := reflect.ValueOf(*before), reflect.ValueOf(*after)
	for keyword, value := range oldValue.Fields() {
		a, b := value.Interface(), newValue.FieldByIndex(keyword.Index).Interface()
		if !equality.Semantic.DeepEqual(a, b) {
			name, _, _ := strings.Cut(keyword.Tag.Get("json"), ",")
			detail, _ := json.Marshal([]any{a, b})
			findings = append(findings, finding{name + " changes in a way that is not known to be safe", string(detail)})
		}
	}
	return findings
}

// flatField is the schema of one field, without those of its properties and items.
type flatField struct {
	own    schemaProps
	parent string
}

func flatten(root *schemaProps) map[string]flatField {
	fields := map[string]flatField{}
	// The walk is depth first, so the paths of a field's ancestors are the last ones seen at each depth.
	var paths []string
	start := field.NewPath("^")
	validations.SchemaHas(root, start, start, nil, func(schema *schemaProps, _, path *field.Path, ancestors []*schemaProps) bool {
		flat := flatField{own: *schema}
		flat.own.Properties, flat.own.Items = nil, nil
		if depth := len(ancestors); depth > 0 {
			flat.parent = paths[depth-1]
		}
		paths = append(paths[:len(ancestors)], path.String())
		fields[paths[len(ancestors)]] = flat
		return false
	})
	return fields
}
