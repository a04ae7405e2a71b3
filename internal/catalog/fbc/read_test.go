package fbc_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/chandler-olm/chandler/internal/catalog/fbc"
	"github.com/chandler-olm/chandler/test/support/seeded"
)

type files map[string]string

func (f files) fs() fs.FS {
	fsys := fstest.MapFS{}
	for name, text := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

type result struct {
	objects  []*fbc.Object
	lines    []string
	places   []string
	warnings string
}

func read(fsys fs.FS, limits fbc.Limits) (r result, err error) {
	report, err := fbc.Read(context.Background(), fsys, limits, func(o *fbc.Object) error {
		r.objects, r.lines, r.places = append(r.objects, o), append(r.lines, string(o.JSON)), append(r.places, o.Position.String())
		return nil
	})
	if err == nil {
		for _, warning := range report.Warnings.List() {
			r.warnings += warning.Error() + "\n"
		}
	}
	return r, err
}

func mustRead(t require.TestingT, f files) result {
	r, err := read(f.fs(), fbc.Limits{})
	require.NoError(t, err)
	return r
}

const (
	objectA = `{"schema":"a","note":"café €"}`
	objectB = `{"schema":"b"}`
	asYAML  = "schema: a\nnote: café €\n---\nschema: b\n"
	asJSON  = "{\n  \"schema\": \"a\",\n  \"note\": \"café €\"\n}\n{\"schema\": \"b\"}\n"
)

func TestEveryEncodingAndLineEndGivesTheSameObjectsAndLines(t *testing.T) {
	encodings := map[string]encoding.Encoding{
		"UTF-8": unicode.UTF8, "UTF-8 with BOM": unicode.UTF8BOM,
		"UTF-16LE with BOM": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE with BOM": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	}
	for name, coding := range encodings {
		for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
			for file, want := range map[string]struct{ text, second string }{"c.YAML": {asYAML, "c.YAML:4"}, "c.json": {asJSON, "c.json:5"}, "c": {asJSON, "c:5"}} {
				text, err := coding.NewEncoder().String(strings.ReplaceAll(want.text, "\n", lineEnd))
				require.NoError(t, err)
				r := mustRead(t, files{file: text})
				require.Equal(t, []string{objectA, objectB}, r.lines, "%s in %s with %q", file, name, lineEnd)
				assert.Equal(t, want.second, r.places[1])
				assert.NotContains(t, r.warnings, "UTF-8")
			}
		}
	}
}

func TestAByteThatIsNotUTF8IsMarkedAndTheCatalogLoads(t *testing.T) {
	r := mustRead(t, files{"c.yaml": "schema: a\nnote: caf\xe9\n"})
	assert.Equal(t, []string{"{\"schema\":\"a\",\"note\":\"caf\uFFFD\"}"}, r.lines)
	assert.Contains(t, r.warnings, "save the file as UTF-8")
}

func TestCharactersAndLineEndsSurviveBufferBoundaries(t *testing.T) {
	for shift := range 5 {
		note := strings.Repeat("x", shift) + strings.Repeat("€\r\n  ", 30_000) + "."
		r := mustRead(t, files{"c.yaml": "schema: a\r\nnote: |-\r\n  " + note + "\r\n---\r\nschema: b"})
		require.Equal(t, strings.ReplaceAll(note, "\r\n  ", "\n"), r.objects[0].Value().Get("note").Text())
		assert.Equal(t, "c.yaml:30005", r.places[1])
		assert.Empty(t, r.warnings)
	}
}

func TestLayoutsThatHoldTheSameTwoObjects(t *testing.T) {
	for name, f := range map[string]files{
		"JSON without separators":       {"c.json": objectA + objectB},
		"JSON lists":                    {"c.json": "[" + objectA + "]\n[]\n[ " + objectB + " ]"},
		"JSON with escapes":             {"c.jsonl": `{"schema":"\u0061","note":"caf\u00e9 \u20ac"}` + "\n\n" + objectB},
		"joined JSON files with BOMs":   {"c.json": "\uFEFF" + objectA + "\n\uFEFF" + objectB},
		"joined YAML files with BOMs":   {"c.yaml": "\uFEFF---\nschema: a\nnote: café €\n\uFEFF---\nschema: b"},
		"a JSON stream named YAML":      {"c.yaml": asJSON},
		"YAML named JSON":               {"c.json": asYAML},
		"JSON between YAML markers":     {"c.yml": objectA + "\n---\n" + objectB},
		"flow YAML":                     {"c.yaml": "{schema: a, note: café €}\n--- {schema: b}"},
		"a YAML list":                   {"c.yaml": "- schema: a\n  note: café €\n- schema: b"},
		"directives and end markers":    {"c.yaml": "%YAML 1.2\n---\nschema: a\nnote: café €\n...\n%YAML 1.1\n--- # next\nschema: b\n...\n"},
		"empty documents and files":     {"c.yaml": "# c\n---\n---\n" + asYAML + "---\n# c\n", "d.yaml": "", "e.json": " \n", "f.json": "\uFEFF"},
		"path order, folders in place":  {"a/z.json": objectA, "a.json": objectB},
		"a file of another name":        {"catalog.txt": asYAML},
		"the inside of a ConfigMap":     {"c.yaml": asYAML, "..2026_01_01/c.yaml": asYAML},
		"other programs' files":         {"c.yaml": asYAML, "._c.yaml": "\x00\x05\x16\x07", ".git/x.json": "{", "logo.png": "\x89PNG\r\n\x1a\n\x00\x00"},
		"files with no catalog objects": {"c.yaml": asYAML, "README.md": "[a](b)\n---\n: :", "kustomization.yaml": "resources: [c.yaml]", "n.json": `7 "x" null`},
	} {
		assert.Equal(t, []string{objectA, objectB}, mustRead(t, f).lines, name)
	}
}

func TestWhatIsSkippedOrReinterpretedGivesAWarning(t *testing.T) {
	for _, c := range []struct{ file, text, object, warning string }{
		{"OWNERS", "approvers: [a]", "", "OWNERS: skipped"},
		{"c.yaml", "---\nkind: Pod", "", `c.yaml:2: skipped: an object without a "schema"`},
		{"c.json", `{"schema": 5}`, "", "c.json:1: skipped"},
		{"c.bak", objectB + "\n{\"schema\":", "", "c.bak:2: the whole file is skipped"},
		{"c.yaml", "schema: a\nx: 1\nx: 2", `{"schema":"a","x":2}`, `c.yaml:3: the key "x" is repeated`},
		{"c.json", "{\"schema\":\"a\",\"x\":[{\"y\":1,\n\"y\":2}]}", `{"schema":"a","x":[{"y":2}]}`, `c.json:2: the key "y" is repeated`},
		{"c.json", `{"schema":"a","x":"\ud800"}`, "{\"schema\":\"a\",\"x\":\"\uFFFD\"}", "c.json:1: half of a surrogate pair"},
		{"c.yaml", "schema: a\nx: 0644", `{"schema":"a","x":"0644"}`, "c.yaml:2: 0644 has no certain value"},
		{"c.yaml", "schema: a\nx: .inf", `{"schema":"a","x":".inf"}`, ".inf has no certain value"},
		{"c.json", `{"schema":"OLM.Bundle"}`, `{"schema":"OLM.Bundle"}`, `did you mean "olm.bundle"`},
		{"c.json", `{"SCHEMA":"a","Name":4.10,"Other":1}`, `{"schema":"a","name":"4.10","Other":1}`, `the key "SCHEMA" is read as "schema"`},
		{"c.yaml", "schema: olm.channel\nEntries: [{Name: 0x1F, skips: [True, 1e3, 1_0], skiprange: 1.0}]",
			`{"schema":"olm.channel","entries":[{"name":"0x1F","skips":["True","1e3","1_0"],"skipRange":"1.0"}]}`, "entries[0].name is written as a number"},
		{"c.yaml", "schema: olm.bundle\nproperties: [{Value: {Version: 1.10, release: 2}, Type: olm.package}]",
			`{"schema":"olm.bundle","properties":[{"value":{"version":"1.10","release":"2"},"type":"olm.package"}]}`, "properties[0].value.version"},
	} {
		r := mustRead(t, files{c.file: c.text})
		assert.Equal(t, c.object, strings.Join(r.lines, "\n"), c.text)
		assert.Contains(t, r.warnings, c.warning)
	}
}

func TestYAMLValuesKeepTheirMeaning(t *testing.T) {
	for text, want := range map[string]string{
		"4.10": "4.10", "123456789012345678901234567890": "123456789012345678901234567890", "0x1F": "31", "0o17": "15", "+1": "1", ".5": "0.5",
		"2024-01-02": `"2024-01-02"`, "2024-01-02 10:00:00": `"2024-01-02 10:00:00"`, "12:30": `"12:30"`, "no": `"no"`, "on": `"on"`,
		"TRUE": "true", "~": "null", "'7'": `"7"`, "!!str 7": `"7"`, `"<a>&\u2028"`: "\"<a>&\u2028\"", "{1: a, true: b}": `{"1":"a","true":"b"}`,
		"[&a {p: 1, q: 1}, {<<: *a, q: 2}, *a]": `[{"p":1,"q":1},{"q":2,"p":1},{"p":1,"q":1}]`,
		"|\n  ---\n  ...":                       `"---\n..."`,
	} {
		r := mustRead(t, files{"c.yaml": "schema: a\nx: " + text})
		assert.Equal(t, []string{`{"schema":"a","x":` + want + `}`}, r.lines, text)
		assert.Empty(t, r.warnings, text)
	}
}

func TestAKeyInTheRightCaseWinsOverOthers(t *testing.T) {
	r := mustRead(t, files{"c.json": `{"Name":"x","schema":"a","name":"y"}`})
	assert.Equal(t, []string{`{"Name":"x","schema":"a","name":"y"}`}, r.lines)
	assert.Equal(t, "y", r.objects[0].Name)
}

func TestAFileThatDoesNotParseIsRefusedWithItsLine(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"c.json", objectB + "\n{\"schema\": \"b\n", "c.json:2: invalid JSON"},
		{"c.json", objectB + "\n{\n\"schema\": \"b\",\n\n", "c.json:3: invalid JSON: the file ends too early"},
		{"c.jsonl", objectB + "\n{\"schema\": \"b\"\n" + objectB, "c.jsonl:3: invalid JSON"},
		{"c.json", "{\n\"schema\": \"b\",\n}", "in the value that starts at line 1"},
		{"c.json", objectB + "\n// comment", "c.json:2: invalid JSON"},
		{"c.json", objectB + ",\n" + objectB, "c.json:1: invalid JSON"},
		{"c.json", objectB + "\n}", "c.json:2: invalid JSON"},
		{"c.json", "[\n" + objectB + "\n" + objectB + "]", "c.json:3: invalid JSON: want ',' or ']'"},
		{"c.json", "[\n" + objectB + ",\n", "c.json:2: invalid JSON: the file ends inside the list"},
		{"c.json", "[" + objectB + ",\n]", "c.json:2: invalid JSON"},
		{"c.JSON", "404 page not found", "c.JSON:1: invalid JSON"},
		{"c.json", "\x00\x00\x00\x00\x00\x00\x00\x00", "c.json:1: invalid JSON"},
		{"c.yaml", objectB + "\n" + objectB + "\n{\"schema\":", "c.yaml:3: invalid JSON"},
		{"d/c.yaml", asYAML + "x:\n\ty: 1", "d/c.yaml:6: invalid YAML"},
		{"c.yaml", asYAML + "x:\n  - a: 1\n    b: 1\n   c: 1\n", "c.yaml:8: invalid YAML"},
		{"c.yaml", asYAML + "x: 1\ny: a: b\n", "c.yaml:6: invalid YAML"},
		{"c.yml", asYAML + "x: 1\ny: *nowhere", "c.yml:6: invalid YAML: unknown anchor"},
		{"c.yaml", asYAML + "x: 1\ny: \x01", "c.yaml:6: invalid YAML: control characters"},
		{"c.yaml", asYAML + "name: {{ .Name }}", "c.yaml:5: invalid YAML"},
		{"c.yaml", asYAML + "name: x\nschema: c", `c.yaml:6: invalid YAML: a second "schema" key`},
		{"c.yaml", asYAML + "<<<<<<< HEAD\nx: 1\n=======\nx: 2\n>>>>>>> main\n", "c.yaml:5: invalid YAML"},
	} {
		_, err := read(files{c.file: c.text}.fs(), fbc.Limits{})
		assert.ErrorContains(t, err, c.want, c.text)
	}
}

func TestTheFirstErrorInFileOrderIsTheOneReported(t *testing.T) {
	f := files{"a.yaml": strings.Repeat("---\nschema: a\n", 500) + "x: [", "b.json": "{"}
	for range 10 {
		_, err := read(f.fs(), fbc.Limits{})
		require.ErrorContains(t, err, "a.yaml:1001")
	}
}

func TestLimitsRefuseQuicklyAndNameThemselves(t *testing.T) {
	bomb := "schema: a\nl0: &l0 [x, x]\n"
	mergeBomb := "schema: a\nl0: &l0 {x: 1}\n"
	repeatedMerges := mergeBomb
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("l%d: &l%[1]d [*l%d, *l%[2]d]\n", i, i-1)
		mergeBomb += fmt.Sprintf("l%d: &l%[1]d {a: {<<: *l%d}, b: {<<: *l%[2]d}}\n", i, i-1)
		repeatedMerges += fmt.Sprintf("l%d: &l%[1]d {<<: [*l%d, *l%[2]d]}\n", i, i-1)
	}
	assert.Contains(t, mustRead(t, files{"c.yaml": repeatedMerges}).lines[0], `"l39":{"x":1}}`, "a key that is merged twice is kept once")
	long, deep := strings.Repeat("x", 200_000), strings.Repeat("[", 5000)+strings.Repeat("]", 5000)
	for _, c := range []struct {
		file, text string
		limits     fbc.Limits
		want       string
	}{
		{"c.yaml", bomb, fbc.Limits{}, "aliases expand to more than the limit of 100000"},
		{"c.yaml", mergeBomb, fbc.Limits{}, "aliases expand"},
		{"c.yaml", "schema: a\nx: &x " + long + "\ny: [" + strings.Repeat("*x,", 100) + "]", fbc.Limits{}, "aliases expand"},
		{"c.yaml", "schema: a\nx: &x [*x]", fbc.Limits{}, "nested deeper than the limit of 200"},
		{"c.yaml", "schema: a\nx: &x {<<: *x}", fbc.Limits{}, "nested deeper"},
		{"c.yaml", "schema: a\nx: " + deep, fbc.Limits{}, "nested deeper"},
		{"c.json", `{"schema":"a","x":` + deep + `}`, fbc.Limits{}, "c.json:1: objects and lists are nested deeper"},
		{"c.json", objectB + "\n" + `{"schema":"a","x":"` + long + `"}`, fbc.Limits{ObjectBytes: 1000}, "c.json:2: the object is larger than the limit of 1000"},
		{"c.yaml", "schema: a\nx: " + long, fbc.Limits{ObjectBytes: 1000}, "the object is larger"},
		{"c.json", "{\"schema\":\"a\"\n" + strings.Repeat(objectB+"\n", 10_000), fbc.Limits{ObjectBytes: 1000}, "c.json:2: invalid JSON"},
		{"c.yaml", "schema: b\n---\nschema: a\nx: [" + strings.Repeat("1,", 1<<20) + "1]", fbc.Limits{}, "c.yaml:2: the object is refused, since it is too dense"},
		{"c.json", `{"schema":"a","x":[` + strings.Repeat("1,", 1<<20) + "1]}", fbc.Limits{}, "it has up to 1048580 values, and the limit is 250000"},
		{"c.yaml", strings.Repeat("---\u0085[&x [1, 1], *x]\u0085", 10), fbc.Limits{AliasValues: 20}, "aliases expand"},
		{".indexignore", strings.Repeat("a\n", 9_000) + strings.Repeat("a", 600_000), fbc.Limits{}, "20345 path elements, and the limit is 20000"},
		{".indexignore", strings.Repeat("a\n", 20_000), fbc.Limits{}, "40000 path elements, and the limit is 20000"},
		{"c.json", strings.Repeat(objectB, 100), fbc.Limits{Bytes: 1000}, "the catalog is larger than the limit of 1000"},
		{"c.yaml", "schema: a\nx: &x " + long[:300] + "\ny: [*x, *x, *x, *x]", fbc.Limits{Bytes: 1000}, "the catalog is larger"},
	} {
		_, err := read(files{c.file: c.text}.fs(), c.limits)
		assert.ErrorContains(t, err, c.want, "%.60s", c.text)
	}
	for _, file := range []string{"c.json", "c.yaml"} {
		_, err := read(files{file: "\n" + `{"schema":"a","x":[[1]]}`}.fs(), fbc.Limits{Nesting: 3, ObjectValues: 7})
		assert.NoError(t, err, "exactly at the limit")
	}
}

func TestIndexignoreFollowsGitignore(t *testing.T) {
	f := files{
		".indexignore":   "\uFEFF# comment\r\n*.tmpl.yaml  \r\n!keep.tmpl.yaml\r\n/top.yaml\r\ndrafts/\r\n!drafts/back.yaml\r\na/**/deep.yaml\r\nin/**\r\n!in/back.yaml\r\nv[!0-4].yaml\r\n\\#x.yaml\r\n",
		"s/.indexignore": "*\n!own.tmpl.yaml",
	}
	kept := []string{"a/drafts", "b/top.yaml", "in/back.yaml", "keep.tmpl.yaml", "s/own.tmpl.yaml", "v1.yaml"}
	for _, name := range append([]string{"x.tmpl.yaml", "b/x.tmpl.yaml", "top.yaml", "drafts/back.yaml", "b/drafts/x.yaml",
		"a/deep.yaml", "a/b/c/deep.yaml", "in/x.yaml", "v7.yaml", "#x.yaml", "s/x.yaml"}, kept...) {
		f[name] = objectB
	}
	r := mustRead(t, f)
	assert.Equal(t, strings.Join(kept, ":1 ")+":1", strings.Join(r.places, " "))
	assert.Empty(t, r.warnings)
}

func TestLinksToFilesAreReadAndOtherLinksAreSkipped(t *testing.T) {
	dir, outside := t.TempDir(), filepath.Join(t.TempDir(), "target")
	require.NoError(t, os.WriteFile(outside, []byte(objectB), 0o644))
	for link, target := range map[string]string{"c.json": outside, "loop": ".", ".#c.yaml": "nowhere"} {
		require.NoError(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	r, err := read(os.DirFS(dir), fbc.Limits{})
	require.NoError(t, err)
	assert.Equal(t, []string{objectB}, r.lines)
	assert.Equal(t, ".#c.yaml: skipped: it is a link that leads nowhere\nloop: skipped: links to folders are not followed\n", r.warnings)
}

// cutShort is a folder whose catalog file fails where it should end.
type cutShort struct{ fs.FS }

type cutFile struct{ fs.File }

func (c cutShort) Open(name string) (fs.File, error) {
	file, err := c.FS.Open(name)
	if name != "." {
		file = cutFile{file}
	}
	return file, err
}

func (c cutFile) Read(p []byte) (int, error) {
	n, err := c.File.Read(p)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func TestAFailedReadIsNotTakenForTheEndOfAFile(t *testing.T) {
	_, err := read(cutShort{files{"c.yaml": strings.Repeat(asYAML+"---\n", 5000)}.fs()}, fbc.Limits{})
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestReadingStopsWithTheContextOrTheVisitor(t *testing.T) {
	fsys := files{"c.json": strings.Repeat(objectB, 10_000)}.fs()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	visits := 0
	_, err := fbc.Read(ctx, fsys, fbc.Limits{}, func(*fbc.Object) error { visits++; cancel(); return nil })
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 1, visits)

	_, err = fbc.Read(t.Context(), fsys, fbc.Limits{}, func(*fbc.Object) error { return io.ErrShortWrite })
	require.ErrorIs(t, err, io.ErrShortWrite)
}

func TestMalformedPartsAreFaultsThatBlockOnlyIfResolutionNeedsThem(t *testing.T) {
	for text, want := range map[string]fbc.Fault{
		"schema: olm.channel\nentries: [{name: a, skips: b}]": {Message: "entries[0].skips must be a list, but is text", Blocking: true},
		"schema: olm.package\nicon: x":                        {Message: "icon must be an object, but is text"},
		"schema: olm.bundle\nproperties: [{type: olm.package, value: {version: 1.0.0}}, {type: olm.package, value: {version: 2.0.0}}]": {
			Message: "it has olm.package properties that disagree", Blocking: true},
	} {
		assert.Equal(t, []fbc.Fault{want}, mustRead(t, files{"c.yaml": text}).objects[0].Faults)
	}
}

func TestJSONAndYAMLOfTheSameValuesReadAlike(t *testing.T) {
	text := rapid.StringMatching(`(a|-|---|\.\.\.|\n[a#]|: |"|\\|\{|\]|é|4\.10|null|true){0,6}`)
	value := rapid.OneOf(text.AsAny(), rapid.Int().AsAny(), rapid.Bool().AsAny(), rapid.SliceOf(text).AsAny(), rapid.MapOf(text, text).AsAny())
	seeded.Check(t, func(t *rapid.T) {
		var jsonText, yamlText strings.Builder
		documents := yaml.NewEncoder(&yamlText)
		documents.SetIndent(2) // With its default of 4, the library writes block scalars that it cannot read.
		values := rapid.SliceOfN(value, 1, 5).Draw(t, "values")
		for _, v := range values {
			object := map[string]any{"schema": "a", "x": v}
			indented, err := json.MarshalIndent(object, "", "\t")
			require.NoError(t, err)
			jsonText.Write(indented)
			require.NoError(t, documents.Encode(object))
		}
		lines := mustRead(t, files{"c.json": jsonText.String(), "c.yaml": yamlText.String()}).lines
		require.Len(t, lines, 2*len(values))
		for i := range values {
			require.JSONEq(t, lines[i], lines[len(values)+i])
		}
	})
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{asJSON, asYAML, "[" + objectA + "]", "\xff\xfes\x00", "schema: olm.bundle\nProperties: [&a {type: olm.package, value: {version: 1}}, {<<: *a}]",
		`{"schema":"olm.bundle","properties":[{"type":"olm.bundle.object","value":{"data":"eyJraW5kIjoiQ2x1c3RlclNlcnZpY2VWZXJzaW9uIn0="}}]}`} {
		f.Add(seed, "*.x")
	}
	f.Fuzz(func(t *testing.T, text, ignore string) {
		for _, name := range []string{"c.json", "c.yaml", "c"} {
			r, err := read(files{name: text, ".indexignore": ignore}.fs(), fbc.Limits{AliasValues: 1000})
			if err != nil {
				_, located := errors.AsType[*fbc.Finding](err)
				require.True(t, located, err)
				require.NotEqual(t, "c", name, "only the four extensions refuse a load")
				continue
			}
			// What was read is valid, and reads the same again.
			require.Equal(t, r.lines, mustRead(t, files{"c.json": strings.Join(r.lines, "\n")}).lines)
		}
	})
}
