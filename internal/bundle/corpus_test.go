package bundle_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/chandler-olm/chandler/internal/bundle"
	"github.com/chandler-olm/chandler/internal/kube/policyrule"
	"github.com/chandler-olm/chandler/test/support/realdata"
)

func TestEveryRealBundleRendersAsRecorded(t *testing.T) {
	t.Parallel()
	root := realdata.Corpus(t, "bundles")
	file, err := os.Open(realdata.Path(t, "corpus", "rendered.jsonl.zst"))
	require.NoError(t, err)
	defer file.Close()
	stream, err := zstd.NewReader(file)
	require.NoError(t, err)
	defer stream.Close()

	bundles := 0
	for records := json.NewDecoder(stream); records.More(); bundles++ {
		var record struct {
			Bundle, Namespace, WatchNamespace string
			Objects                           []map[string]any
		}
		require.NoError(t, records.Decode(&record))
		t.Run(record.Bundle, func(t *testing.T) {
			b, err := bundle.Load(os.DirFS(filepath.Join(root, record.Bundle)))
			require.NoError(t, err)
			options := bundle.Options{Namespace: record.Namespace, CertProvider: bundle.CertManager, Verbatim: true}
			if record.WatchNamespace != "" {
				options.Config = fmt.Appendf(nil, `{"watchNamespace": %q}`, record.WatchNamespace)
			}
			objects, err := bundle.Render(b, options)
			require.NoError(t, err)
			require.Len(t, objects, len(record.Objects))
			for i, want := range record.Objects {
				assert.Equal(t, normalized(t, want), normalized(t, asRecorded(objects[i])))
			}

			objects, err = bundle.Render(b, bundle.Options{Namespace: record.Namespace})
			require.NoError(t, err, "with the default settings")
			_, err = policyrule.Read(objects).Footprint()
			assert.NoError(t, err)
			seen := map[string]bool{}
			for _, object := range objects {
				id := fmt.Sprint(object.GroupVersionKind(), object.GetNamespace(), object.GetName())
				assert.False(t, seen[id], "%s comes twice", id)
				assert.NotEmpty(t, object.GetAPIVersion(), id)
				assert.Contains(t, bundle.KindNames(), object.GetKind())
				seen[id] = true
			}
		})
	}
	assert.Equal(t, 333, bundles)
}

// asRecorded cuts a CRD down to what the recording holds.
func asRecorded(object *unstructured.Unstructured) map[string]any {
	if object.GetKind() != "CustomResourceDefinition" {
		return object.Object
	}
	annotations := map[string]any{}
	for key, value := range object.GetAnnotations() {
		if strings.HasPrefix(key, "cert-manager.io/") {
			annotations[key] = value
		}
	}
	conversion, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "conversion")
	return map[string]any{
		"apiVersion": object.GetAPIVersion(),
		"kind":       object.GetKind(),
		"metadata":   map[string]any{"name": object.GetName(), "annotations": annotations},
		"spec":       map[string]any{"conversion": conversion},
	}
}

// normalized follows the corpus's rule: no status, nulls or empty collections, and no namespace on
// cluster-scoped objects.
func normalized(t *testing.T, object map[string]any) string {
	delete(object, "status")
	if strings.HasSuffix(object["kind"].(string), "WebhookConfiguration") {
		unstructured.RemoveNestedField(object, "metadata", "namespace")
	}
	encoded, err := json.MarshalIndent(withoutEmpty(object), "", " ")
	require.NoError(t, err)
	return string(encoded)
}

func withoutEmpty(value any) any {
	switch value := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for key, child := range value {
			if child = withoutEmpty(child); child != nil {
				kept[key] = child
			}
		}
		if len(kept) == 0 {
			return nil
		}
		return kept
	case []any:
		if len(value) == 0 {
			return nil
		}
		kept := make([]any, len(value))
		for i, child := range value {
			kept[i] = withoutEmpty(child)
		}
		return kept
	}
	return value
}

func TestEveryPreviousBundleWithManifestsRenders(t *testing.T) {
	t.Parallel()
	dirs, err := filepath.Glob(filepath.Join(realdata.Corpus(t, "previous"), "*", "*"))
	require.NoError(t, err)
	require.Len(t, dirs, 300)
	for _, dir := range dirs {
		b, err := bundle.Load(os.DirFS(dir))
		if _, missing := os.Stat(filepath.Join(dir, "manifests")); missing != nil {
			assert.ErrorContains(t, err, "no manifests folder", dir)
			continue
		}
		if assert.NoError(t, err, dir) {
			_, err = bundle.Render(b, bundle.Options{Namespace: "ext"})
			assert.NoError(t, err, dir)
		}
	}
}

func BenchmarkLoadAndRender(b *testing.B) {
	for _, operator := range []string{"ack-s3-controller", "sn-operator"} {
		b.Run(operator, func(b *testing.B) {
			dirs, err := filepath.Glob(filepath.Join(realdata.Corpus(b, "bundles"), operator, "*"))
			require.NoError(b, err)
			b.ReportAllocs()
			for b.Loop() {
				loaded, err := bundle.Load(os.DirFS(dirs[0]))
				require.NoError(b, err)
				_, err = bundle.Render(loaded, bundle.Options{Namespace: "ext"})
				require.NoError(b, err)
			}
		})
	}
}
