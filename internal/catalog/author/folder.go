package author

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/chandler-olm/chandler/internal/catalog/fbc"
)

// key identifies an olm.package, olm.channel or olm.bundle. The first has no pkg.
type key struct{ schema, pkg, name string }

func keyOf(schema, pkg, name string) key {
	if schema == fbc.SchemaPackage {
		pkg = ""
	}
	return key{schema, pkg, name}
}

// holding is what the output folder already has of one package.
type holding struct {
	// files names, for each object, the files that have it.
	files map[key][]string
	// home is the file of the olm.package, to which new objects go.
	home     string
	pkg      []byte
	channels [][]byte
	bundles  []fbc.Bundle
}

// folder is a catalog that is being added to.
type folder struct {
	dir      string
	packages map[string]*holding
	// edits holds, by file, what is yet to be written.
	edits map[string]*edit
}

func readFolder(ctx context.Context, dir string) (*folder, error) {
	f := &folder{dir: dir, packages: map[string]*holding{}, edits: map[string]*edit{}}
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	_, err := fbc.Read(ctx, os.DirFS(dir), fbc.Limits{}, func(o *fbc.Object) error {
		id, held := keyOf(o.Schema, o.Package, o.Name), f.holding(o.Package)
		switch o.Schema {
		case fbc.SchemaPackage:
			held = f.holding(o.Name)
			held.home, held.pkg = o.Position.File, bytes.Clone(o.JSON)
		case fbc.SchemaChannel:
			held.channels = append(held.channels, bytes.Clone(o.JSON))
		case fbc.SchemaBundle:
			if o.Bundle != nil && held.files[id] == nil {
				held.bundles = append(held.bundles, fbc.Bundle{Name: o.Name, Version: o.Bundle.Version, Release: o.Bundle.Release})
			}
		default:
			return nil
		}
		held.files[id] = append(held.files[id], o.Position.File)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("the catalog in %s cannot be read, so nothing is added to it: %w", dir, err)
	}
	return f, nil
}

func (f *folder) holding(pkg string) *holding {
	if f.packages[pkg] == nil {
		f.packages[pkg] = &holding{files: map[key][]string{}}
	}
	return f.packages[pkg]
}

// decode returns the package and its channels. A channel that the folder has twice gets the entries of both.
func (h *holding) decode() (pkg packageObject, channels map[string]*channelObject, err error) {
	if h.pkg != nil {
		if err := json.Unmarshal(h.pkg, &pkg); err != nil {
			return pkg, nil, fmt.Errorf("%s: its olm.package is malformed: %w", h.home, err)
		}
	}
	channels = map[string]*channelObject{}
	for _, raw := range h.channels {
		var channel channelObject
		if err := json.Unmarshal(raw, &channel); err != nil {
			return pkg, nil, fmt.Errorf("one of its channels is malformed: %w", err)
		}
		first := cmp.Or(channels[channel.Name], &channel)
		for _, entry := range channel.Entries {
			if first.index(entry.Name) < 0 {
				first.Entries = append(first.Entries, entry)
			}
		}
		channels[channel.Name] = first
	}
	return pkg, channels, nil
}

func (f *folder) edit(file string) *edit {
	if f.edits[file] == nil {
		f.edits[file] = &edit{changed: map[key][]byte{}}
	}
	return f.edits[file]
}

// clear takes out a package, with its channels and bundles.
func (f *folder) clear(pkg string) {
	held := f.holding(pkg)
	for id, files := range held.files {
		for _, file := range files {
			f.edit(file).changed[id] = nil
		}
	}
	*held = holding{home: held.home}
}

// put writes an object over the one that it succeeds, or else beside its package.
func (f *folder) put(id key, content []byte) {
	pkg := cmp.Or(id.pkg, id.name)
	held := f.holding(pkg)
	for _, file := range held.files[id] {
		f.edit(file).changed[id] = content
	}
	if held.files[id] == nil {
		home := f.edit(cmp.Or(held.home, path.Join(pkg, "catalog.json")))
		home.added = append(home.added, content)
	}
}

// save writes nothing until it has worked out every file.
func (f *folder) save(ctx context.Context) error {
	contents := map[string][]byte{}
	for file, edit := range f.edits {
		name := filepath.Join(f.dir, file)
		before, err := os.ReadFile(name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		after, err := edit.apply(ctx, name, before)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if !bytes.Equal(before, after) {
			contents[name] = after
		}
	}
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		if err := replaceFile(name, contents[name]); err != nil {
			return err
		}
	}
	return nil
}

// replaceFile works in one step, since a server may be watching the folder. A file with nothing left goes.
func replaceFile(name string, content []byte) error {
	if len(bytes.TrimSpace(content)) == 0 {
		return os.Remove(name)
	}
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(name); err == nil {
		mode = info.Mode().Perm()
		if name, err = filepath.EvalSymlinks(name); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	// Readers of a catalog pass over a name that starts so.
	scratch := filepath.Join(filepath.Dir(name), "._"+filepath.Base(name))
	defer os.Remove(scratch)
	if err := os.WriteFile(scratch, content, mode); err != nil {
		return err
	}
	return os.Rename(scratch, name)
}
