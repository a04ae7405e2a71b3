package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Format writes objects as a release record holds them: one JSON object a line.
func Format(objects []Object) string {
	var text strings.Builder
	text.Grow(Size(objects) + len(objects))
	for _, object := range objects {
		text.Write(object.JSON)
		text.WriteByte('\n')
	}
	return text.String()
}

// Parse reads a record's manifest. Multi-document YAML is read too, because that is what Helm writes
// when nothing rewrites its output.
func Parse(text string, owner Owner) ([]Object, error) {
	var sources []*unstructured.Unstructured
	decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096)
	for {
		var document rawDocument
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return NewAll(sources, owner)
		} else if err != nil {
			return nil, fmt.Errorf("object %d of the manifest: %w", len(sources)+1, err)
		}
		if document.object != nil {
			sources = append(sources, document.object)
		}
	}
}

// rawDocument decodes with Kubernetes' rules for numbers, and lets an empty document pass.
type rawDocument struct{ object *unstructured.Unstructured }

func (d *rawDocument) UnmarshalJSON(data []byte) error {
	if bytes.Equal(data, []byte("null")) {
		return nil
	}
	d.object = &unstructured.Unstructured{}
	return utiljson.Unmarshal(data, &d.object.Object)
}
