package bundle_test

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/chandler-olm/chandler/internal/bundle"
)

const (
	csvFile         = "manifests/csv.yaml"
	annotationsFile = "metadata/annotations.yaml"

	annotations = `annotations:
  operators.operatorframework.io.bundle.package.v1: kiln
  operators.operatorframework.io.bundle.channels.v1: stable
`
	csv = `apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: kiln.v1.0.0
  annotations:
    support: Töpfer
spec:
  version: 1.0.0
  installModes: [{type: AllNamespaces, supported: true}]
  customresourcedefinitions:
    owned: [{name: pots.kiln.test, kind: Pot, version: v1}]
  install:
    spec:
      permissions:
        - serviceAccountName: kiln
          rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]
      deployments:
        - name: kiln
          spec:
            replicas: 1
            selector: {matchLabels: {app: kiln}}
            template:
              metadata: {labels: {app: kiln}}
              spec:
                nodeSelector: {disk: ssd}
                tolerations: [{key: hot, operator: Exists}]
                affinity:
                  nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: a, operator: Exists}]}]}}
                  podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}
                volumes: [{name: own, emptyDir: {}}]
                containers:
                  - name: manager
                    image: kiln.test/kiln:1
                    env: [{name: A, value: a}, {name: B, value: b}]
                    resources: {limits: {cpu: 1}}
                    volumeMounts: [{name: own, mountPath: /own}]
`
	crd = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pots.kiln.test
spec:
  group: kiln.test
  names: {kind: Pot, plural: pots}
`
	webhooks = `  webhookdefinitions:
    - {type: ValidatingAdmissionWebhook, generateName: check.kiln.test-, deploymentName: kiln, targetPort: 9443,
       rules: [{apiGroups: [kiln.test], resources: [pots]}]}
    - {type: ConversionWebhook, generateName: convert.kiln.test, deploymentName: kiln, targetPort: 9443,
       conversionCRDs: [pots.kiln.test], admissionReviewVersions: [v1]}
`
)

// kiln is a small bundle with these files added or replaced. Empty content removes a file.
func kiln(files map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{annotationsFile: {Data: []byte(annotations)}, csvFile: {Data: []byte(csv)}, "manifests/crd.yaml": {Data: []byte(crd)}}
	for name, content := range files {
		if fsys[name] = (&fstest.MapFile{Data: []byte(content)}); content == "" {
			delete(fsys, name)
		}
	}
	return fsys
}

func withCSV(text string, oldNew ...string) map[string]string {
	return map[string]string{csvFile: strings.NewReplacer(oldNew...).Replace(text)}
}

func render(files map[string]string, options bundle.Options) ([]*unstructured.Unstructured, error) {
	b, err := bundle.Load(kiln(files))
	if err != nil {
		return nil, err
	}
	options.Namespace = "ops"
	return bundle.Render(b, options)
}

func mustRender(t *testing.T, files map[string]string, options bundle.Options) []*unstructured.Unstructured {
	t.Helper()
	objects, err := render(files, options)
	require.NoError(t, err)
	return objects
}

func toJSON(t *testing.T, text string) []byte {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	return encoded
}

func only(t *testing.T, objects []*unstructured.Unstructured, kind string) *unstructured.Unstructured {
	t.Helper()
	var found []*unstructured.Unstructured
	for _, object := range objects {
		if object.GetKind() == kind {
			found = append(found, object)
		}
	}
	require.Len(t, found, 1, kind)
	return found[0]
}

// requireField compares the value at a dotted path, in which 0 is a list's first item, with YAML.
func requireField(t *testing.T, object *unstructured.Unstructured, path, want string) {
	t.Helper()
	var value any = object.Object
	for step := range strings.SplitSeq(path, ".") {
		if step == "0" {
			value = value.([]any)[0]
		} else {
			value = value.(map[string]any)[step]
		}
	}
	got, err := json.Marshal(value)
	require.NoError(t, err)
	require.JSONEq(t, string(toJSON(t, want)), string(got), path)
}
