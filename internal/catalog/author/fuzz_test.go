package author

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/chandler-olm/chandler/internal/catalog/fbc"
)

// FuzzAnEditChangesOneObjectAndAddsOne reads each file before and after with the catalog's own reader.
func FuzzAnEditChangesOneObjectAndAddsOne(f *testing.F) {
	for _, seed := range []string{
		"# top\nschema: a\nname: x # why\nnote: 'old'\nlist:\n- 1\n---\nschema: b\ntext: |\n  kept\n",
		"- &a {schema: a, name: x}\n- {<<: *a, name: y}\n", `[{"schema": "a", "name": "x"}] {"schema": "b"}`,
		"%YAML 1.1\n---\nschema: a\nname: x\n...\n---\nschema: b\n", "schema: a\nname: x\n...\nschema: b\n", "schema: a\nname: x\n\uFEFF---\nschema: b\n",
		"schema: b\r\ntext: |\r\n  Windows\r", "- {schema: a, name: x}\n- {schema: b, empty: }", "\t# only a comment", "schema: a\nname: x\n...\n%TAG !e! tag:e,\n---\nschema: !e!a b\n",
		"schema: a\nname: x\n...\n%TAG bad", "schema: a\nname: x\u2028---\u2028schema: b\n", "# \x01",
	} {
		f.Add(seed, "no")
	}
	f.Fuzz(func(t *testing.T, text, note string) {
		read := func(content []byte) (objects []*fbc.Object, clean bool) {
			report, err := fbc.Read(t.Context(), fstest.MapFS{"c.yaml": {Data: content}}, fbc.Limits{}, func(o *fbc.Object) error {
				objects = append(objects, o)
				return nil
			})
			return objects, err == nil && len(report.Warnings.List()) == 0
		}
		text += "\n" // An edit ends the last line, which shows in a block scalar.
		before, clean := read([]byte(text))
		if !clean || !utf8.ValidString(note) {
			t.Skip()
		}
		changed, _ := json.Marshal(map[string]any{"schema": "a", "name": "x", "note": note, "list": []any{1, note}})
		added, _ := json.Marshal(map[string]any{"schema": "new", "k" + note: note})
		e := edit{changed: map[key][]byte{}, added: [][]byte{added}}
		var want, got []string
		for _, o := range before {
			if id := (key{o.Schema, o.Package, o.Name}); id == (key{"a", "", "x"}) {
				e.changed[id], o.JSON = changed, changed
			}
			want = append(want, string(o.JSON))
		}
		result, err := e.apply(t.Context(), "c.yaml", []byte(text))
		if err != nil {
			t.Skip("the file is left alone")
		}
		require.Equal(t, strings.Contains(text, "\r\n"), strings.HasSuffix(string(result), "\r\n"), "line ends stay")
		after, clean := read(result)
		require.True(t, clean, "%q", result)
		for _, o := range after {
			got = append(got, string(o.JSON))
		}
		require.JSONEq(t, "["+strings.Join(append(want, string(added)), ",")+"]", "["+strings.Join(got, ",")+"]", "%q", result)
	})
}
