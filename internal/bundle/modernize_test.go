package bundle_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chandler-olm/chandler/internal/bundle"
)

func TestMissingAndRemovedAPIVersionsAreMended(t *testing.T) {
	files := map[string]string{"manifests/old.yaml": `{kind: PriorityClass, metadata: {name: high}}
---
{apiVersion: rbac.authorization.k8s.io/v1beta1, kind: Role, metadata: {name: reader}}
---
{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: none}, spec: {selector: {}, minAvailable: 1}}
---
{apiVersion: kiln.test/v1beta1, kind: Secret, metadata: {name: custom}}`}
	objects := mustRender(t, files, bundle.Options{})
	for kind, want := range map[string]string{"PriorityClass": "scheduling.k8s.io/v1", "Role": "rbac.authorization.k8s.io/v1", "PodDisruptionBudget": "policy/v1", "Secret": "kiln.test/v1beta1"} {
		assert.Equal(t, want, only(t, objects, kind).GetAPIVersion())
	}
	requireField(t, only(t, objects, "PodDisruptionBudget"), "spec", "{minAvailable: 1}")
	assert.Empty(t, bundle.Adjustments(objects))

	adjustments := bundle.Adjustments(mustRender(t, files, bundle.Options{Verbatim: true}))
	require.Len(t, adjustments, 3)
	assert.Equal(t, `PriorityClass high has the apiVersion "", and is applied as scheduling.k8s.io/v1`, adjustments[1])
}

func TestAnOldCRDStillPrunesNothing(t *testing.T) {
	for validation, want := range map[string]string{
		"null": "{type: object, KEEP}",
		"{openAPIV3Schema: {properties: {spec: {properties: {size: {type: integer}}}}}}": "{type: object, KEEP, properties: {spec: {KEEP, properties: {size: {type: integer}}}}}",
		"{openAPIV3Schema: {properties: {spec: {type: array}}}}":                         "{type: object, KEEP}",
	} {
		old := strings.Replace(crd, "/v1", "/v1beta1", 1) + "  version: v1\n  subresources: {status: {}}\n  validation: " + validation
		converted := only(t, mustRender(t, map[string]string{"manifests/crd.yaml": old}, bundle.Options{}), "CustomResourceDefinition")
		assert.Equal(t, "apiextensions.k8s.io/v1", converted.GetAPIVersion())
		requireField(t, converted, "spec.preserveUnknownFields", "null")
		requireField(t, converted, "spec.versions", "[{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: "+
			strings.ReplaceAll(want, "KEEP", "x-kubernetes-preserve-unknown-fields: true")+"}}]")
	}
}

func TestFieldsThatACRDDoesNotHaveAreLeftOut(t *testing.T) {
	b, err := bundle.Load(kiln(map[string]string{"manifests/crd.yaml": crd + `  version: v1
  versions:
  - subresources: {status: {}}
    schema: {openAPIV3Schema: {required: [x, y], default: {any: 1}, properties: {x: {items: {type: string, remark: stray}}, y: {additionalProperties: true}}}}`}))
	require.NoError(t, err)
	assert.Equal(t, []string{`manifests/crd.yaml: line 8: a CRD has no field "version"; unknown fields are left out, 2 in all`}, b.Warnings)
	requireField(t, b.Manifests[0].Object, "spec", `{group: kiln.test, names: {kind: Pot, plural: pots}, versions: [{subresources: {status: {}},
schema: {openAPIV3Schema: {required: [x, "y"], default: {any: 1}, properties: {x: {items: {type: string}}, "y": {additionalProperties: true}}}}}]}`)
}
