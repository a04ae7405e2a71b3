package crdsafety_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/chandler-olm/chandler/internal/kube/crdsafety"
)

type definition = apiextensionsv1.CustomResourceDefinition

// pots makes a CRD from pairs of a version and the schema of its spec. The first version is stored.
func pots(t *testing.T, versionsAndSchemas ...string) *definition {
	t.Helper()
	var versions []string
	for i := 0; i < len(versionsAndSchemas); i += 2 {
		versions = append(versions, fmt.Sprintf("{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, %s}}}}}",
			versionsAndSchemas[i], i == 0, versionsAndSchemas[i+1]))
	}
	crd := &definition{}
	require.NoError(t, yaml.UnmarshalStrict(fmt.Appendf(nil, `{metadata: {name: pots.kiln.test}, status: {storedVersions: [%s]},
spec: {group: kiln.test, scope: Namespaced, names: {kind: Pot, plural: pots}, versions: [%s]}}`, versionsAndSchemas[0], strings.Join(versions, ",")), crd))
	return crd
}

func pot(t *testing.T, version, name, spec string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: kiln.test/%s, kind: Pot, metadata: {namespace: default, name: %s}, spec: %s}", version, name, spec), object))
	return object
}

func holding(t *testing.T, specs ...string) crdsafety.Lister {
	return func(_ context.Context, version string, each func(*unstructured.Unstructured) error) error {
		for i, spec := range specs {
			if err := each(pot(t, version, fmt.Sprint("pot", i), spec)); err != nil {
				return err
			}
		}
		return nil
	}
}

func assertVerdict(t *testing.T, want string, err error) {
	t.Helper()
	if want == "" {
		assert.NoError(t, err)
		return
	}
	assert.ErrorAs(t, err, new(*crdsafety.Refusal))
	assert.ErrorContains(t, err, want)
}

const sized = "properties: {size: {type: integer}}"

func TestSchemaChanges(t *testing.T) {
	size := func(keywords string) string { return "properties: {size: {type: integer, " + keywords + "}}" }
	rule := func(rule string) string { return sized + ", x-kubernetes-validations: [" + rule + "]" }
	const list = "properties: {tags: {type: array, items: {type: string}%s}}"
	for _, test := range []struct{ name, before, after, object, strict, stored string }{
		{"a description", sized, size("description: big"), "{size: 5}", "", ""},
		{"a new field", sized, "properties: {size: {type: integer}, hue: {type: string}}", "{size: 5}", "", ""},
		{"a new enum value", size("enum: [5]"), size("enum: [5, 6]"), "{size: 5}", "", ""},
		{"a narrower enum", size("enum: [5, 6]"), size("enum: [6]"), "{size: 5}", "v1 spec.size: allowed enum values removed", "spec.size: unsupported value"},
		{"a bound that holds", sized, size("maximum: 9"), "{size: 5}", "0 of 1 stored objects are affected", ""},
		{"a bound that does not", sized, size("maximum: 4"), "{size: 5}", "1 of 1 stored objects are affected", "default/pot0 would be invalid in v1 (spec.size: invalid value)"},
		{"an object that was invalid", size("maximum: 4"), size("maximum: 3"), "{size: 5}", "maximum", ""},
		{"a type", sized, "properties: {size: {type: string}}", "{size: 5}", "type changed", "spec.size: invalid value"},
		{"a removed field, unset", sized, "properties: {}", "{}", "v1 spec.size: the field is removed", ""},
		{"a removed field, set", sized, "properties: {}", "{size: 5}", "the field is removed", "would lose spec.size"},
		{"a removed field that is preserved", sized, "x-kubernetes-preserve-unknown-fields: true", "{size: 5}", "the field is removed", ""},
		{"no longer preserving", "x-kubernetes-preserve-unknown-fields: true", sized, "{hue: red}", "x-kubernetes-preserve-unknown-fields changes", "would lose spec.hue"},
		{"a required field", sized, sized + ", required: [size]", "{}", `"size" becomes required`, "spec.size: required value"},
		{"a required field with a default", sized, size("default: 1") + ", required: [size]", "{}", "default added", ""},
		{"a rule that holds", sized, rule("{rule: self.size < 9}"), "{size: 5}", "x-kubernetes-validations changes", ""},
		{"a rule that does not", sized, rule("{rule: self.size < 4, message: too big}"), "{size: 5}", "1 of 1", "spec: too big"},
		{"a rule that already failed", rule("{rule: self.size < 4}"), rule("{rule: self.size < 4}, {rule: self.size > 0}"), "{size: 5}", "0 of 1", ""},
		{"a rule about change", sized, rule("{rule: self.size > oldSelf.size}"), "{size: 5}", "0 of 1", ""},
		{"a rule for new objects", sized, rule("{rule: oldSelf.hasValue() || self.size < 4, optionalOldSelf: true}"), "{size: 5}", "0 of 1", ""},
		{"a list that becomes a set", fmt.Sprintf(list, ""), fmt.Sprintf(list, ", x-kubernetes-list-type: set"), "{tags: [a, a]}", "list-type", "duplicate value"},
	} {
		t.Run(test.name, func(t *testing.T) {
			live, next, stored := pots(t, "v1", test.before), pots(t, "v1", test.after), holding(t, test.object)
			assertVerdict(t, test.strict, crdsafety.Check(t.Context(), crdsafety.Strict, live, next, stored))
			assertVerdict(t, test.stored, crdsafety.Check(t.Context(), crdsafety.StoredObjects, live, next, stored))
			assert.NoError(t, crdsafety.Check(t.Context(), crdsafety.None, live, next, stored))
			assert.Equal(t, pots(t, "v1", test.after), next)
		})
	}
}

func TestChangesOfVersionAndScope(t *testing.T) {
	with := func(crd *definition, change func(*definition)) *definition { change(crd); return crd }
	for _, test := range []struct {
		name                        string
		live, next                  *definition
		strict, stored, storedEmpty string
	}{
		{"a new version", pots(t, "v1", sized), pots(t, "v1", sized, "v2", sized), "", "", ""},
		{"a version that was never stored goes", pots(t, "v2", sized, "v1", sized), pots(t, "v2", sized), "", "", ""},
		{"a stored version goes", pots(t, "v1", sized), pots(t, "v2", sized), "the stored version v1 is removed", "may be stored as v1", ""},
		{"storage moves to a smaller version", pots(t, "v1", sized), pots(t, "v2", "properties: {}", "v1", sized), "v1 to v2 spec.size: the field is removed", "would lose spec.size in v2", ""},
		{"a webhook converts to it", pots(t, "v1", sized), with(pots(t, "v2", "properties: {}", "v1", sized), convertByWebhook), "", "", ""},
		{"the scope", pots(t, "v1", sized), with(pots(t, "v1", sized), func(crd *definition) { crd.Spec.Scope = "Cluster" }), "scope changes", "scope changes", "scope changes"},
		{"a version without a schema", with(pots(t, "v1", sized), func(crd *definition) { crd.Spec.Versions[0].Schema = nil }), pots(t, "v1", sized), "preserve-unknown-fields", "", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			assertVerdict(t, test.strict, crdsafety.Check(t.Context(), crdsafety.Strict, test.live, test.next, holding(t)))
			assertVerdict(t, test.stored, crdsafety.Check(t.Context(), crdsafety.StoredObjects, test.live, test.next, holding(t, "{size: 5}")))
			assertVerdict(t, test.storedEmpty, crdsafety.Check(t.Context(), crdsafety.StoredObjects, test.live, test.next, holding(t)))
		})
	}
}

func convertByWebhook(crd *definition) {
	crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter, Webhook: &apiextensionsv1.WebhookConversion{
		ConversionReviewVersions: []string{"v1"},
		ClientConfig:             &apiextensionsv1.WebhookClientConfig{Service: &apiextensionsv1.ServiceReference{Namespace: "default", Name: "absent"}},
	}}
}

func TestUnreadableObjectsAreNeverTakenForNone(t *testing.T) {
	down := errors.New("down")
	failing := func(context.Context, string, func(*unstructured.Unstructured) error) error { return down }
	live, next := pots(t, "v1", sized), pots(t, "v1", "properties: {}")

	err := crdsafety.Check(t.Context(), crdsafety.StoredObjects, live, next, failing)
	assert.ErrorIs(t, err, down)
	assert.NotErrorAs(t, err, new(*crdsafety.Refusal))
	assertVerdict(t, "could not be checked", crdsafety.Check(t.Context(), crdsafety.Strict, live, next, failing))

	for _, mode := range []crdsafety.Mode{crdsafety.Strict, crdsafety.StoredObjects} {
		assert.NoError(t, crdsafety.Check(t.Context(), mode, live, pots(t, "v1", sized), failing), "the same schemas need no listing")
		assert.NoError(t, crdsafety.Check(t.Context(), mode, live, pots(t, "v1", sized, "v2", sized), failing))
	}
}

func TestTheMessageIsBoundedAndCountsAllObjects(t *testing.T) {
	var fields, values []string
	for i := range 200 {
		name := fmt.Sprint(strings.Repeat("é", 200), i)
		fields, values = append(fields, name+": {type: string}"), append(values, name+": secret")
	}
	full := "{" + strings.Join(values, ", ") + "}"
	err := crdsafety.Check(t.Context(), "", pots(t, "v1", "properties: {"+strings.Join(fields, ", ")+"}"), pots(t, "v1", sized), holding(t, full, "{}", full, full, full))
	assertVerdict(t, "and 192 more. 4 of 5 stored objects are affected", err)
	assert.Less(t, len(err.Error()), 4096)
	assert.NotContains(t, err.Error(), "secret")
}

func TestServedVersionsThatDifferInTooManyWaysAreRefusedWithoutComparingAll(t *testing.T) {
	var versions []string
	for v := range 100 {
		var fields []byte
		for f := range 10 {
			fields = fmt.Appendf(fields, "%s%d-%d: {type: string},", strings.Repeat("f", 500), v, f)
		}
		versions = append(versions, fmt.Sprint("v", v+1), "properties: {"+string(fields)+"}")
	}
	live, next := pots(t, versions...), pots(t, versions...)
	next.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["status"] = apiextensionsv1.JSONSchemaProps{Type: "object"}
	var refusal *crdsafety.Refusal
	require.ErrorAs(t, crdsafety.Check(t.Context(), crdsafety.Strict, live, next, holding(t)), &refusal)
	assert.Contains(t, refusal.Changes, "the served versions differ in too many ways to compare them all")
}
