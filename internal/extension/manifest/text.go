package manifest

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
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
	next := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true)).ReadValue
	if !strings.HasPrefix(text, `{"`) {
		documents := yaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096)
		next = func() (document jsontext.Value, err error) {
			err = documents.Decode(&document)
			return document, err
		}
	}
	var objects []Object
	for {
		source := &unstructured.Unstructured{}
		document, err := next()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err == nil && len(document) > 0 {
			err = utiljson.Unmarshal(document, &source.Object)
		}
		if err != nil {
			return nil, fmt.Errorf("object %d of the manifest: %w", len(objects)+1, err)
		}
		if source.Object == nil {
			continue
		}
		object, err := New(source, owner)
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
}
