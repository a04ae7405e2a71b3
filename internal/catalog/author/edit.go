package author

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/chandler-olm/chandler/internal/catalog/fbc"
	"github.com/chandler-olm/chandler/internal/text/decode"
)

// edit is what becomes of one file. Objects are compact JSON. All others in the file stay as they are written.
type edit struct {
	// changed holds nil for an object that goes.
	changed map[key][]byte
	added   [][]byte
	found   map[key]bool
}

// lookup says what becomes of the object whose top-level fields are given.
func (e *edit) lookup(field func(name string) string) (content []byte, changes bool) {
	id := keyOf(field("schema"), field("package"), field("name"))
	content, changes = e.changed[id]
	e.found[id] = true
	return content, changes
}

// apply keeps to the file's syntax. It fails unless the result holds just the objects that it should.
func (e *edit) apply(ctx context.Context, name string, content []byte) (result []byte, err error) {
	text, _ := decode.Bytes(content)
	crlf := bytes.Contains(content, []byte("\r\n"))
	e.found = map[key]bool{}
	if values, isJSON := splitJSON(text); isJSON {
		result, err = e.applyToJSON(values, strings.EqualFold(filepath.Ext(name), ".jsonl"))
	} else {
		result, err = e.applyToYAML(string(text))
	}
	for id := range e.changed {
		if err == nil && !e.found[id] {
			err = fmt.Errorf("the %s %q is written in a way that cannot be edited; save the file as plain JSON or YAML", id.schema, id.name)
		}
	}
	if crlf {
		result = bytes.ReplaceAll(result, []byte("\n"), []byte("\r\n"))
	}
	if err != nil {
		return nil, err
	}
	return result, e.check(ctx, name, content, result)
}

// check reads a file as a catalog, before and after the edit. YAML can be written in more ways than an editor keeps.
func (e *edit) check(ctx context.Context, name string, before, after []byte) error {
	read := func(content []byte, changed map[key][]byte) (objects [][]byte, _ error) {
		_, err := fbc.Read(ctx, fstest.MapFS{filepath.Base(name): {Data: content}}, fbc.Limits{}, func(o *fbc.Object) error {
			if next, changes := changed[keyOf(o.Schema, o.Package, o.Name)]; !changes {
				objects = append(objects, o.JSON)
			} else if next != nil {
				objects = append(objects, next)
			}
			return nil
		})
		return objects, err
	}
	want, err := read(before, e.changed)
	if err != nil {
		return err
	}
	if got, err := read(after, nil); err != nil || !slices.EqualFunc(append(want, e.added...), got, sameJSON) {
		return cmp.Or(ctx.Err(), errors.New("it is written in a way that an edit would not keep; save it as plain JSON or YAML"))
	}
	return nil
}

func sameJSON(a, b []byte) bool {
	if bytes.Equal(a, b) {
		return true
	}
	x, y := jsontext.Value(a).Clone(), jsontext.Value(b).Clone()
	return x.Canonicalize() == nil && y.Canonicalize() == nil && bytes.Equal(x, y)
}

// splitJSON returns the objects of a stream, with those of a list among them.
func splitJSON(text []byte) (values []json.RawMessage, ok bool) {
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return values, errors.Is(err, io.EOF)
		}
		items := []json.RawMessage{value}
		if value[0] == '[' && json.Unmarshal(value, &items) != nil {
			return nil, false
		}
		values = append(values, items...)
	}
}

func (e *edit) applyToJSON(values []json.RawMessage, oneALine bool) ([]byte, error) {
	var out bytes.Buffer
	var err error
	write := func(content []byte, asItIs bool) {
		if asItIs {
			out.Write(content)
		} else {
			err = errors.Join(err, json.Indent(&out, content, "", "  "))
		}
		out.WriteByte('\n')
	}
	for _, value := range values {
		var fields map[string]json.RawMessage
		_ = json.Unmarshal(value, &fields) // What is no object stays.
		content, changes := e.lookup(func(name string) (text string) {
			for key, raw := range fields {
				if strings.EqualFold(key, name) && json.Unmarshal(raw, &text) != nil {
					text = string(raw)
				}
			}
			return text
		})
		if !changes {
			write(value, true)
		} else if content != nil {
			write(content, oneALine)
		}
	}
	for _, content := range e.added {
		write(content, oneALine)
	}
	return out.Bytes(), err
}
