package store

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/chandler-olm/chandler/internal/catalog/fbc"
)

// indexer builds a snapshot's index from the objects as they pass.
type indexer struct {
	index    index
	schemas  map[string]int32
	packages map[string]*packageDraft
	// first has the first object of each identity that may occur only once.
	first    map[identity]ObjectID
	warnings []*fbc.Finding
	// footprint estimates the memory of all of this, and may not pass maxFootprint.
	footprint    int
	maxFootprint int64
	// same reports whether an earlier object has the same content as the one at hand.
	same func(earlier ObjectID, object *fbc.Object) (bool, error)
}

type identity struct{ schema, pkg, name string }

func (x *indexer) add(object *fbc.Object, size, checksum uint32) error {
	x.footprint += objectFootprint(object)
	if err := x.record(object, size, checksum); err != nil || int64(x.footprint) <= x.maxFootprint {
		return err
	}
	return &fbc.Finding{Position: object.Position, Message: fmt.Sprintf(
		"the catalog is too dense: its index would take more than the limit of %d bytes of memory", x.maxFootprint)}
}

func (x *indexer) record(object *fbc.Object, size, checksum uint32) error {
	id := ObjectID(len(x.index.Objects))
	if n := len(x.index.Files); n == 0 || x.index.Files[n-1] != object.Position.File {
		x.index.Files = append(x.index.Files, object.Position.File)
	}
	entry := Object{
		Package: object.Package, Name: object.Name,
		Schema: x.schema(object.Schema), File: int32(len(x.index.Files) - 1), Line: int32(object.Position.Line),
		Size: size, Checksum: checksum, Outline: object.Outline,
	}
	if object.Bundle != nil {
		entry.Image = object.Bundle.Image
	}
	x.index.Objects = append(x.index.Objects, entry)
	x.footprint += x.index.Schemas[entry.Schema].Shape.observe(object.Value(), 0)

	key, lacking := identify(object)
	var draft *packageDraft
	if key.pkg != "" {
		draft = x.draft(key.pkg)
	}
	for _, fault := range object.Faults {
		x.fault(object, draft, fault)
	}
	if lacking != "" {
		x.fault(object, draft, fbc.Fault{Message: fmt.Sprintf("it has no %s, and is left out of every package", lacking)})
	}
	if key == (identity{}) || lacking != "" {
		return nil
	}
	if earlier, repeated := x.first[key]; repeated {
		return x.duplicate(earlier, object, draft)
	}
	x.first[key] = id
	if draft != nil {
		x.footprint += draft.add(id, object)
		if !draft.addSkipRanges(object.Entries) {
			x.fault(object, draft, fbc.Fault{Message: fmt.Sprintf("the package's distinct skipRanges come to more than the limit of %d KiB", maxRangeBytes>>10), Blocking: true})
		}
		if name := conflictingEntry(object.Entries); name != "" {
			x.fault(object, draft, fbc.Fault{Message: fmt.Sprintf("it has conflicting duplicate entries for %q", name), Blocking: true})
		}
	}
	return nil
}

// identify returns the zero identity for a custom object, of which there may be any number alike.
func identify(object *fbc.Object) (key identity, lacking string) {
	key = identity{object.Schema, object.Package, object.Name}
	needsPackage, needsName := true, true
	switch object.Schema {
	case fbc.SchemaChannel, fbc.SchemaBundle:
	case fbc.SchemaPackage:
		key.pkg, needsPackage = object.Name, false
	case fbc.SchemaDeprecations:
		key.name, needsName = "", false
	case fbc.SchemaDeclaration:
		key.pkg, needsPackage = "", false
	default:
		return identity{}, ""
	}
	if needsPackage && key.pkg == "" {
		return key, "package"
	}
	if needsName && key.name == "" {
		return key, "name"
	}
	return key, ""
}

func (x *indexer) schema(name string) int32 {
	id, known := x.schemas[name]
	if !known {
		id = int32(len(x.index.Schemas))
		x.schemas[name] = id
		x.footprint += shapeBytes + len(name)
		x.index.Schemas = append(x.index.Schemas, Schema{Name: name, Shape: initialShape(name)})
	}
	return id
}

// initialShape marks the values of properties as opaque: they are most of a catalog, and are served as JSON.
func initialShape(schema string) *Shape {
	with := func(key string, field *Shape) *Shape { return &Shape{Fields: map[string]*Shape{key: field}} }
	switch schema {
	case fbc.SchemaPackage, fbc.SchemaChannel, fbc.SchemaBundle:
		return with("properties", &Shape{Item: with("value", &Shape{Kinds: KindOpen})})
	case fbc.SchemaDeclaration:
		return with("definition", &Shape{Kinds: KindOpen})
	}
	return &Shape{}
}

func (x *indexer) draft(name string) *packageDraft {
	if x.packages[name] == nil {
		x.footprint += packageBytes
		x.packages[name] = &packageDraft{Package: Package{Model: fbc.Package{Name: name}, Object: NoObject, Deprecations: NoObject}, skipRanges: sets.New[string]()}
	}
	return x.packages[name]
}

// maxProblems bounds the list that ends up in an extension's status.
const maxProblems = 20

func (x *indexer) fault(object *fbc.Object, draft *packageDraft, fault fbc.Fault) {
	finding := fbc.Finding{Position: object.Position, Message: describe(object) + ": " + fault.Message}
	x.index.Faults = append(x.index.Faults, finding)
	x.footprint += itemBytes + textBytes(finding.Position.File, finding.Message)
	if fault.Blocking && draft != nil && len(draft.Model.Problems) < maxProblems {
		draft.Model.Problems = append(draft.Model.Problems, finding.Error())
	}
}

func describe(object *fbc.Object) string {
	if name := cmp.Or(object.Name, object.Package); name != "" {
		return fmt.Sprintf("%.300s %.300q", object.Schema, name)
	}
	return fmt.Sprintf("%.300s", object.Schema)
}

func (x *indexer) duplicate(earlier ObjectID, object *fbc.Object, draft *packageDraft) error {
	same, err := x.same(earlier, object)
	if err != nil {
		return err
	}
	at := x.index.Position(earlier)
	if same {
		x.footprint += objectBytes + len(at.File)
		x.warnings = append(x.warnings, &fbc.Finding{Position: object.Position,
			Message: fmt.Sprintf("%s repeats the one at %s, and counts once", describe(object), at)})
	} else {
		x.fault(object, draft, fbc.Fault{Message: fmt.Sprintf("it is a conflicting duplicate of the one at %s", at), Blocking: true})
	}
	return nil
}

// Position says where an object came from.
func (x *index) Position(id ObjectID) fbc.Position {
	return fbc.Position{File: x.Files[x.Objects[id].File], Line: int(x.Objects[id].Line)}
}

func conflictingEntry(entries []fbc.ChannelEntry) string {
	seen := map[string]*fbc.ChannelEntry{}
	for i := range entries {
		entry := &entries[i]
		if earlier := seen[entry.Name]; earlier != nil && !reflect.DeepEqual(earlier, entry) {
			return entry.Name
		}
		seen[entry.Name] = entry
	}
	return ""
}

// finish returns the index as it is stored, without what link restores.
func (x *indexer) finish(warnings *fbc.Warnings) *index {
	for _, name := range slices.Sorted(maps.Keys(x.packages)) {
		draft := x.packages[name]
		if draft.Object == NoObject && len(draft.Channels)+len(draft.Bundles) == 0 {
			if draft.Deprecations != NoObject {
				x.index.Faults = append(x.index.Faults, fbc.Finding{Position: x.index.Position(draft.Deprecations),
					Message: fmt.Sprintf("olm.deprecations names the package %q, which the catalog does not have", name)})
			}
			continue
		}
		draft.applyDeprecations()
		for i, bundle := range draft.Bundles {
			draft.Model.Bundles[i].Name, draft.Model.Bundles[i].Image, x.index.Objects[bundle.Object].Package = "", "", ""
		}
		x.index.Packages = append(x.index.Packages, draft.Package)
	}
	for _, schema := range x.index.Schemas {
		if schema.Shape.trim() {
			warnings.Add(&fbc.Finding{Position: fbc.Position{File: "."}, Message: fmt.Sprintf(
				"the schema %q has more than %d keys; the rest get no GraphQL field", schema.Name, MaxShapeFields)})
		}
	}
	warnings.Add(x.warnings...)
	x.index.Warnings = warnings.List()
	return &x.index
}
