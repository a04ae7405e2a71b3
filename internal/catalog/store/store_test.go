package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/chandler-olm/chandler/internal/catalog/fbc"
	"github.com/chandler-olm/chandler/test/support/seeded"
)

const demo = `{"schema":"olm.package","name":"demo","defaultChannel":"stable"}
{"schema":"olm.channel","package":"demo","name":"stable","entries":[{"name":"demo.v1"},{"name":"demo.v2","replaces":"demo.v1"}]}
{"schema":"olm.bundle","package":"demo","name":"demo.v1","image":"i:1","properties":[{"type":"olm.package","value":{"version":"1.0.0"}},{"type":"olm.gvk","value":{"group":"g","version":"v1","kind":"K"}}]}
{"schema":"olm.bundle","package":"demo","name":"demo.v2","image":"i:2","properties":[{"type":"olm.package","value":{"version":"2.0.0","release":"3"}},{"type":"olm.gvk","value":{"group":"g","version":"v1","kind":"K"}},{"type":"olm.constraint","value":{"cel":{}}}]}
{"schema":"olm.deprecations","package":"demo","entries":[{"reference":{"schema":"olm.bundle","name":"demo.v1"},"message":"old"},{"reference":{"schema":"olm.channel","name":"stable"}}]}
`

func filesOf(text string) fs.FS { return fstest.MapFS{"c.json": {Data: []byte(text)}} }

// fixture is a store that counts its fetches.
type fixture struct {
	*Store
	t       *testing.T
	fetches int
}

func open(t *testing.T, dir string, options Options) *fixture {
	s, err := Open(dir, options)
	require.NoError(t, err)
	return &fixture{Store: s, t: t}
}

func (f *fixture) prepare(source, text string) (*Snapshot, error) {
	return f.Prepare(f.t.Context(), "c", source, func(context.Context, string) (fs.FS, error) {
		f.fetches++
		return filesOf(text), nil
	})
}

func (f *fixture) publish(source, text string) *Snapshot {
	snapshot, err := f.prepare(source, text)
	require.NoError(f.t, err)
	f.Publish("c", snapshot)
	return snapshot
}

func (f *fixture) files() []string {
	paths, err := filepath.Glob(filepath.Join(f.dir, "s*", "*", "*"))
	require.NoError(f.t, err)
	return paths
}

func linesOf(t require.TestingT, snapshot *Snapshot) string {
	text, err := io.ReadAll(snapshot.Lines())
	require.NoError(t, err)
	return string(text)
}

// memoryFile is a disk with only so much room.
type memoryFile struct {
	data []byte
	room int
}

func (m *memoryFile) WriteAt(p []byte, offset int64) (int, error) {
	end := int(offset) + len(p)
	if end > m.room {
		return 0, syscall.ENOSPC
	}
	m.data = append(m.data, make([]byte, max(end-len(m.data), 0))...)
	return copy(m.data[offset:], p), nil
}

func (m *memoryFile) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(m.data).ReadAt(p, offset)
}

func encode(t require.TestingT, text string) (header, []byte) {
	file := &memoryFile{room: 1 << 30}
	h, err := writeSnapshot(context.Background(), file, filesOf(text), fbc.Limits{})
	require.NoError(t, err)
	copy(file.data, h.encode())
	return h, file.data
}

func decode(data []byte) (*Snapshot, error) {
	return openVerified(bytes.NewReader(data), int64(len(data)))
}

func inMemory(t require.TestingT, text string) *Snapshot {
	_, data := encode(t, text)
	snapshot, err := decode(data)
	require.NoError(t, err)
	return snapshot
}

func TestASnapshotHasThePackageModel(t *testing.T) {
	snapshot := inMemory(t, demo)
	api := fbc.GVK{Group: "g", Version: "v1", Kind: "K"}
	got, ok := snapshot.Package("demo")
	require.True(t, ok)
	assert.Equal(t, &fbc.Package{
		Name: "demo", DefaultChannel: "stable",
		Channels: []fbc.Channel{{Name: "stable", Deprecation: "deprecated", Entries: []fbc.ChannelEntry{{Name: "demo.v1"}, {Name: "demo.v2", Replaces: "demo.v1"}}}},
		Bundles: []fbc.Bundle{
			{Name: "demo.v1", Image: "i:1", Version: "1.0.0", Deprecation: "old", Provides: []fbc.GVK{api}},
			{Name: "demo.v2", Image: "i:2", Version: "2.0.0", Release: "3", Provides: []fbc.GVK{api}, Requires: []fbc.Property{{Type: "olm.constraint", Value: []byte(`{"cel":{}}`)}}},
		},
	}, got)
	assert.Equal(t, []string{"demo"}, snapshot.Providers(api))
	assert.Empty(t, snapshot.Providers(fbc.GVK{Kind: "Other"}))
	assert.Zero(t, testing.AllocsPerRun(10, func() { snapshot.Package("demo") }), "it is called on every reconcile")
}

func TestOnlyConflictingContentMarksAPackageAndHarmsNoOther(t *testing.T) {
	other := strings.ReplaceAll(demo, "demo", "other")
	for extra, problem := range map[string]string{
		`{"defaultChannel":"stable","name":"demo","schema":"olm.package"}`:                                            "",
		`{"schema":"acme.note","package":"demo","name":"n","x":1} {"schema":"acme.note","package":"demo","name":"n"}`: "",
		`{"schema":"olm.package","name":"demo","defaultChannel":"beta"}`:                                              "c.json:11: olm.package \"demo\": it is a conflicting duplicate of the one at c.json:1",
		`{"schema":"olm.bundle","package":"demo","name":"demo.v1"}`:                                                   "conflicting duplicate of the one at c.json:3",
		`{"schema":"olm.deprecations","package":"demo"}`:                                                              "conflicting duplicate",
		`{"schema":"olm.channel","package":"demo","name":"b","entries":[{"name":"x"},{"name":"x","replaces":"y"}]}`:   `conflicting duplicate entries for "x"`,
		`{"schema":"olm.channel","package":"demo","name":"b","entries":{}}`:                                           "entries must be a list",
	} {
		snapshot := inMemory(t, demo+other+extra)
		marked, _ := snapshot.Package("demo")
		if problem == "" {
			assert.Empty(t, marked.Problems, extra)
		} else {
			assert.Contains(t, strings.Join(marked.Problems, "\n"), problem)
			assert.Contains(t, strings.Join(snapshot.Warnings(), "\n"), problem)
		}
		unharmed, _ := snapshot.Package("other")
		assert.Empty(t, unharmed.Problems)
		assert.Len(t, marked.Bundles, 2)
	}
}

func TestAPackageWithTooManyDistinctSkipRangesIsMarked(t *testing.T) {
	var text []byte
	for i := range 20 {
		for name, distinct := range map[string]int{"distinct": i, "repeated": 0} {
			text = fmt.Appendf(text, `{"schema":"olm.channel","package":%q,"name":"c%d","entries":[{"name":"a","skipRange":"%s<%d.0.0"}]}`, name, i, strings.Repeat("1.x ", 4000), distinct)
		}
	}
	snapshot := inMemory(t, string(text))
	distinct, _ := snapshot.Package("distinct")
	require.Len(t, distinct.Problems, 1)
	assert.Contains(t, distinct.Problems[0], "skipRanges come to more than the limit of 256 KiB")
	repeated, _ := snapshot.Package("repeated")
	assert.Empty(t, repeated.Problems)
}

func TestASoundCachedFileSkipsTheFetchAcrossRestarts(t *testing.T) {
	dir := t.TempDir()
	first := open(t, dir, Options{}).publish("v1", demo)

	restarted := open(t, dir, Options{})
	assert.Empty(t, restarted.Names(), "nothing is served until it is published")
	second := restarted.publish("v1", "")
	assert.Zero(t, restarted.fetches)
	assert.Equal(t, demo, linesOf(t, second))
	assert.Equal(t, first.Modified(), second.Modified())
	assert.Equal(t, "v1", second.Source())

	_, err := open(t, dir, Options{Limits: fbc.Limits{Bytes: 10}}).prepare("v1", demo)
	assert.ErrorContains(t, err, "limit", "a cached file does not get round a lower limit")
}

func TestAHolderKeepsReadingAfterItsFileIsGone(t *testing.T) {
	f := open(t, t.TempDir(), Options{})
	held := f.publish("v1", demo)
	f.publish("v2", `{"schema":"x"}`)
	assert.Len(t, f.files(), 1)
	require.NoError(t, f.Remove("c"))
	assert.Empty(t, f.files())
	assert.Empty(t, f.Names())
	runtime.GC()
	assert.Equal(t, demo, linesOf(t, held))
}

func TestAFailedLoadLeavesTheLastSnapshotAndNoFiles(t *testing.T) {
	f := open(t, t.TempDir(), Options{})
	good := f.publish("v1", demo)
	_, err := f.prepare("v2", demo+"{")
	require.ErrorContains(t, err, "c.json:6")
	_, err = f.Prepare(t.Context(), "c", "v3", func(_ context.Context, scratch string) (fs.FS, error) {
		require.NoError(t, os.MkdirAll(filepath.Join(scratch, "locked", "inner"), 0o700))
		require.NoError(t, os.Chmod(filepath.Join(scratch, "locked"), 0o500))
		return nil, io.ErrClosedPipe
	})
	require.ErrorIs(t, err, io.ErrClosedPipe)
	current, _ := f.Get("c")
	assert.Same(t, good, current)
	assert.Len(t, f.files(), 1)
}

func TestEveryChangedByteAndEveryCutIsNoticed(t *testing.T) {
	_, data := encode(t, demo)
	for at := range data {
		damaged := slices.Clone(data)
		damaged[at] ^= 1 << (at % 8)
		_, err := decode(damaged)
		require.Error(t, err, "a flip at %d", at)
		_, err = decode(data[:at])
		require.Error(t, err, "a cut at %d", at)
	}
}

func TestADamagedOrVanishedCacheIsRebuilt(t *testing.T) {
	for name, damage := range map[string]func(dir, file string) error{
		"cut short":      func(_, file string) error { return os.Truncate(file, 200) },
		"overwritten":    func(_, file string) error { return os.WriteFile(file, []byte("junk"), 0o600) },
		"one byte":       func(_, file string) error { return changeBody(file) },
		"now a folder":   func(_, file string) error { return errors.Join(os.Remove(file), os.Mkdir(file, 0o700)) },
		"all of it gone": func(dir, _ string) error { return os.RemoveAll(dir) },
	} {
		f := open(t, t.TempDir(), Options{})
		f.publish("v1", demo)
		require.NoError(t, damage(f.dir, f.files()[0]))
		assert.Equal(t, demo, linesOf(t, f.publish("v1", demo)), name)
		assert.Equal(t, 2, f.fetches, name)
	}
}

func changeBody(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	data[headerSize]++
	return os.WriteFile(path, data, 0o600)
}

func TestDamageThatLeavesNoTraceOnTheFileIsFoundByAReadAndThenMended(t *testing.T) {
	f := open(t, t.TempDir(), Options{})
	f.publish("v1", demo)
	require.NoError(t, errors.Join(changeBody(f.files()[0]), os.Chtimes(f.files()[0], finishedTime, finishedTime)))
	_, err := f.publish("v1", demo).Read(0, new([]byte))
	require.ErrorIs(t, err, ErrDamaged)
	assert.Equal(t, demo, linesOf(t, f.publish("v1", demo)))
}

func TestDamageWhileServingGivesAnErrorAndOneCall(t *testing.T) {
	var reported []string
	f := open(t, t.TempDir(), Options{OnDamage: func(name string) { reported = append(reported, name) }})
	snapshot := f.publish("v1", demo)
	require.NoError(t, os.Truncate(f.files()[0], headerSize+10))

	_, err := snapshot.Read(2, new([]byte))
	require.ErrorIs(t, err, ErrDamaged)
	require.ErrorIs(t, snapshot.WriteLines(io.Discard, snapshot.Select(Filter{})), ErrDamaged)
	assert.Equal(t, []string{"c"}, reported)
	assert.True(t, snapshot.Damaged())
	assert.Equal(t, []string{"demo"}, snapshot.PackageNames())
	assert.Equal(t, demo, linesOf(t, f.publish("v1", demo)))
}

func TestACatalogWhoseIndexWouldBeTooLargeIsRefused(t *testing.T) {
	const bundle = `{"schema":"olm.bundle","package":"p","name":"NUMBER","properties":[PROPERTY]}`
	long := strings.Repeat("x", 50_000)
	for kind, c := range map[string]struct {
		object string
		fit    int
	}{
		"objects":  {`{"schema":"a"}`, 1000},
		"schemas":  {`{"schema":"NUMBER"}`, 200},
		"keys":     {`{"schema":"a","NUMBER":{"a":1,"b":1,"c":1,"d":1}}`, 50},
		"names":    {`{"schema":"a","name":"` + long + `"}`, 5},
		"entries":  {`{"schema":"olm.channel","package":"p","name":"NUMBER","entries":[{}` + strings.Repeat(",{}", 500) + `]}`, 5},
		"faults":   {`{"schema":"olm.channel","entries":[1` + strings.Repeat(",1", 19) + `]}`, 50},
		"displays": {strings.Replace(bundle, "PROPERTY", `{"type":"olm.csv.metadata","value":{"displayName":"NUMBER`+long+`"}}`, 1), 5},
		"APIs":     {strings.Replace(bundle, "PROPERTY", `{"type":"olm.gvk","value":{"kind":"NUMBER`+long+`"}}`, 1), 5},
		"requires": {strings.Replace(bundle, "PROPERTY", `{"type":"olm.constraint","value":"`+long+`"}`, 1), 5},
	} {
		write := func(objects int) error {
			var text strings.Builder
			for n := range objects {
				text.WriteString(strings.ReplaceAll(c.object, "NUMBER", fmt.Sprint(n)))
			}
			_, err := writeSnapshot(t.Context(), &memoryFile{room: 1 << 30}, filesOf(text.String()), fbc.Limits{IndexBytes: 1 << 20})
			return err
		}
		assert.NoError(t, write(c.fit), kind)
		assert.ErrorContains(t, write(10*c.fit), "the catalog is too dense: its index would take more than the limit of 1048576 bytes", kind)
	}
}

func TestAFullDiskIsAnErrorWhereverItStrikes(t *testing.T) {
	text := demo + demo + strings.Repeat(`{"schema":"x","pad":"`+strings.Repeat("p", 1000)+`"}`, 600)
	_, whole := encode(t, text)
	for _, room := range []int{0, 500, 300_000, len(whole) - 1} {
		_, err := writeSnapshot(t.Context(), &memoryFile{room: room}, filesOf(text), fbc.Limits{})
		require.ErrorIs(t, err, syscall.ENOSPC, "with room for %d bytes", room)
		assert.ErrorContains(t, err, "catalog cache")
	}
}

func TestOpeningClearsOnlyScratchThatNobodyUses(t *testing.T) {
	f := open(t, t.TempDir(), Options{})
	stale := filepath.Join(f.scratchRoot(), "stale")
	require.NoError(t, os.Mkdir(stale, 0o700))
	_, err := f.Prepare(t.Context(), "c", "v1", func(_ context.Context, scratch string) (fs.FS, error) {
		open(t, f.dir, Options{})
		assert.DirExists(t, scratch)
		return filesOf(demo), nil
	})
	require.NoError(t, err)
	assert.NoDirExists(t, stale)
}

func TestANameCannotLeaveTheCache(t *testing.T) {
	f := open(t, t.TempDir(), Options{})
	for _, name := range []string{"", "..", "../x", "a/b"} {
		_, err := f.Prepare(t.Context(), name, "v1", nil)
		require.ErrorContains(t, err, "cannot name a catalog")
		require.Error(t, f.Remove(name))
	}
}

func TestModifiedComesFromTheFilesButNeverGoesBack(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	at := func(seconds int64, digest byte) *header {
		return &header{Modified: now.Unix() + seconds, Digest: [32]byte{digest}}
	}
	for name, c := range map[string]struct {
		next, previous *header
		want           int64
	}{
		"the first":                   {at(-50, 1), nil, -50},
		"a reproducible build's time": {&header{}, nil, 0},
		"a time in the future":        {at(50, 1), nil, 0},
		"the same content, touched":   {at(-10, 1), at(-50, 1), -50},
		"newer content":               {at(-10, 2), at(-50, 1), -10},
		"a return to older files":     {at(-90, 2), at(-50, 1), 0},
		"twice within a second":       {at(0, 2), at(0, 1), 1},
	} {
		assert.Equal(t, c.want, lastModified(*c.next, c.previous, now)-now.Unix(), name)
	}
}

func TestSelectAndRangesAgreeWithAScan(t *testing.T) {
	name := rapid.SampledFrom([]string{"a", "b", "c"})
	seeded.Check(t, func(t *rapid.T) {
		filter := Filter{rapid.Ptr(name, true).Draw(t, "schema"), rapid.Ptr(name, true).Draw(t, "package"), rapid.Ptr(name, true).Draw(t, "name")}
		matches := func(want *string, have string) bool { return want == nil || *want == have }
		var all, selected strings.Builder
		for range rapid.IntRange(1, 20).Draw(t, "objects") {
			keys, pad := rapid.SliceOfN(name, 3, 3).Draw(t, "keys"), rapid.SampledFrom([]int{0, 1, 10, 100_000, 300_000}).Draw(t, "pad")
			line := fmt.Sprintf(`{"schema":%q,"package":%q,"name":%q,"pad":"%s"}`+"\n", keys[0], keys[1], keys[2], strings.Repeat("p", pad))
			if all.WriteString(line); matches(filter.Schema, keys[0]) && matches(filter.Package, keys[1]) && matches(filter.Name, keys[2]) {
				selected.WriteString(line)
			}
		}
		snapshot := inMemory(t, all.String())
		var got strings.Builder
		require.NoError(t, snapshot.WriteLines(&got, snapshot.Select(filter)))
		require.True(t, selected.String() == got.String())

		from := rapid.IntRange(0, all.Len()-1).Draw(t, "from")
		part := make([]byte, rapid.IntRange(1, all.Len()-from).Draw(t, "size"))
		_, err := snapshot.Lines().ReadAt(part, int64(from))
		require.NoError(t, err)
		require.True(t, all.String()[from:from+len(part)] == string(part))
	})
}

func TestShapesDoNotDependOnTheOrderOfObjects(t *testing.T) {
	wide := func(prefix string) string {
		var members []string
		for i := range MaxShapeFields - 1 {
			members = append(members, fmt.Sprintf(`"%s%d":%d`, prefix, i, i))
		}
		return strings.Join(members, ",")
	}
	deep := `"x":` + strings.Repeat("[", MaxShapeDepth+1) + strings.Repeat("]", MaxShapeDepth+1)
	members := rapid.SampledFrom([]string{`"x":1`, `"x":1.5`, `"x":null`, `"x":[{"y":true}]`, `"x":[{"z":"s"}]`, `"x":{"y":9999999999}`, `"a1":"s"`,
		deep, wide("a"), wide("b"), wide("c"), `"x":{` + wide("a") + `}`, `"x":{` + wide("b") + `}`})
	shapeOf := func(t *rapid.T, objects []string) *Shape {
		return inMemory(t, `{"schema":"s",`+strings.Join(objects, `}{"schema":"s",`)+`}`).Schemas()[0].Shape
	}
	seeded.Check(t, func(t *rapid.T) {
		objects := rapid.SliceOfN(members, 1, 6).Draw(t, "objects")
		require.Equal(t, shapeOf(t, objects), shapeOf(t, rapid.Permutation(objects).Draw(t, "order")))
	})
}

// FuzzSnapshot gives each index a right checksum, so that the checks behind that one are reached.
func FuzzSnapshot(f *testing.F) {
	h, data := encode(f, demo)
	body := data[headerSize:][:h.BodySize]
	f.Add(body, data[headerSize+h.BodySize:])
	f.Fuzz(func(t *testing.T, body, index []byte) {
		h := header{BodySize: int64(len(body)), IndexSize: int64(len(index)), IndexChecksum: crc32.Checksum(index, castagnoli)}
		data := slices.Concat(h.encode(), body, index)
		snapshot, err := openSnapshot(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return
		}
		if text, err := io.ReadAll(snapshot.Lines()); err == nil {
			require.Equal(t, string(body), string(text))
		}
		snapshot.Warnings()
		snapshot.APIs()
		for _, p := range snapshot.Packages() {
			snapshot.Select(Filter{Package: &p.Model.Name})
			for _, bundle := range p.Bundles {
				value, _ := snapshot.Read(bundle.Object, new([]byte))
				fbc.FindCSV(value).Display()
				snapshot.Position(bundle.Object)
				_ = p.Displays[bundle.Display]
			}
		}
	})
}
