package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/operator-framework/api/pkg/operators/v1alpha1"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/chandler-olm/chandler/internal/catalog/fbc"
)

// Bundle is one version of an operator. Render does not change it, so it can be shared.
type Bundle struct {
	Package string
	// Channels and DefaultChannel may be empty: only building a catalog needs them.
	Channels       []string
	DefaultChannel string
	CSV            v1alpha1.ClusterServiceVersion
	// Manifests holds every object but the CSV, in the order of the files.
	Manifests []Manifest
	// Properties holds the CSV's olm.properties annotation, and then metadata/properties.yaml.
	Properties []fbc.Property
	// Dependencies holds metadata/dependencies.yaml in the form that catalogs use.
	Dependencies []fbc.Property
	// Warnings names what was left out, and why.
	Warnings []string

	csvSource string
	// read counts the files.
	read usage
	// ignored holds those of the Warnings that an admin should see too.
	ignored []string
	// lostDependencies holds those about dependencies.
	lostDependencies []string
	// csvNode and each manifest's node are kept only if linting is set.
	linting bool
	csvNode *yaml.Node
}

// Manifest is an object that a bundle ships.
type Manifest struct {
	Object *unstructured.Unstructured
	// Source is the file and line, for messages.
	Source string
	// Defect says why the object is not applied, and is empty if it is.
	Defect string

	node *yaml.Node
}

// Load reads the bundle whose manifests/ and metadata/ folders are at the root of files.
func Load(files fs.FS) (*Bundle, error) {
	b := &Bundle{}
	if err := b.load(files); err != nil {
		return nil, err
	}
	return b, nil
}

func (b *Bundle) load(files fs.FS) error {
	for _, step := range []func(fs.FS) error{b.loadAnnotations, b.loadManifests, b.loadProperties} {
		if err := step(files); err != nil {
			return err
		}
	}
	before := len(b.Warnings)
	if err := b.loadDependencies(files); err != nil {
		return err
	}
	b.lostDependencies = b.Warnings[before:]
	b.markDefects()
	return nil
}

// ignore warns of something that the bundle says to no effect.
func (b *Bundle) ignore(source, problem string) {
	if len(b.ignored) == maxProblems {
		return
	}
	b.warn("%s: %s, and is ignored", source, problem)
	b.ignored = append(b.ignored, b.Warnings[len(b.Warnings)-1])
}

func (b *Bundle) warn(format string, args ...any) {
	b.Warnings = append(b.Warnings, fmt.Sprintf(format, args...))
}

func (b *Bundle) loadManifests(files fs.FS) error {
	if _, err := fs.Stat(files, "manifests"); errors.Is(err, fs.ErrNotExist) {
		return errors.New("the bundle has no manifests folder")
	}
	var errs []error
	err := fs.WalkDir(files, "manifests", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && IsLeftover(entry.Name()):
			return fs.SkipDir
		case entry.IsDir() || IsLeftover(entry.Name()):
			return nil
		}
		documents, err := b.readDocuments(files, name)
		if pastLimit(err) {
			return err
		}
		if !hasDataExtension(name) && !slices.ContainsFunc(documents, hasKind) {
			b.warn("%s is not a manifest, and is left out", name)
			return nil
		}
		if err != nil {
			errs = append(errs, err)
			return nil
		}
		for _, err := range eachProblem(b.addDocuments(name, documents)) {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
		return nil
	})
	if err = cmp.Or(err, joinProblems(errs)); err == nil && b.csvSource == "" {
		return errors.New("the manifests folder has no ClusterServiceVersion")
	}
	return err
}

// IsLeftover recognises what editors, file managers and build tools leave beside manifests.
func IsLeftover(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~") || name == "__macosx" ||
		strings.TrimSuffix(name, path.Ext(name)) == "kustomization" ||
		slices.Contains([]string{".bak", ".old", ".orig", ".rej", ".swp", ".tmp"}, path.Ext(name))
}

var dataExtensions = []string{".yaml", ".yml", ".json"}

func hasDataExtension(name string) bool {
	return slices.Contains(dataExtensions, strings.ToLower(path.Ext(name)))
}

func hasKind(document *yaml.Node) bool { return lookup(document, "kind") != nil }

func (b *Bundle) readDocuments(files fs.FS, name string) ([]*yaml.Node, error) {
	info, err := fs.Stat(files, name)
	if err != nil {
		return nil, err
	}
	if err := b.read.add(0, info.Size()); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	content, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, err
	}
	documents, err := parseDocuments(content, &b.read)
	for _, document := range documents {
		b.read.addParsed(document, 0)
	}
	if err = cmp.Or(err, b.read.add(0, 0)); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return documents, nil
}

func (b *Bundle) addDocuments(file string, documents []*yaml.Node) error {
	for _, document := range documents {
		kind := textOf(lookup(document, "kind"))
		items := lookup(document, "items")
		var err error
		switch {
		case document.Kind == yaml.SequenceNode:
			err = b.addDocuments(file, document.Content)
		case strings.HasSuffix(kind, "List") && items != nil && items.Kind == yaml.SequenceNode:
			err = b.addDocuments(file, items.Content)
		case document.Kind == yaml.MappingNode && len(document.Content) == 0:
		case kind == "":
			err = fmt.Errorf("line %d: this is not a Kubernetes object: it has no kind", document.Line)
		case textOf(lookup(document, "metadata", "name")) == "":
			err = fmt.Errorf("line %d: the %s has no metadata.name", document.Line, kind)
		case kind == csvKind:
			err = b.addCSV(file, document)
		default:
			err = b.addManifest(file, kind, document)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func sourceOf(file string, document *yaml.Node) string {
	return fmt.Sprintf("%s: line %d", file, document.Line)
}

func (b *Bundle) addCSV(file string, document *yaml.Node) error {
	if status := lookup(document, "status"); status != nil {
		*status = yaml.Node{Kind: yaml.ScalarNode, Tag: nullTag}
	}
	keepAsText(lookup(document, "spec", "version"))
	keepAsText(lookup(document, "spec", "release"))
	var csv v1alpha1.ClusterServiceVersion
	if err := decodeNode(document, &csv, false); err != nil {
		return err
	}
	if b.csvSource != "" && !reflect.DeepEqual(csv, b.CSV) {
		return fmt.Errorf("line %d: a bundle has one ClusterServiceVersion, but there is another at %s", document.Line, b.csvSource)
	}
	b.CSV, b.csvSource, b.csvNode = csv, sourceOf(file, document), b.kept(document)
	for i, mode := range csv.Spec.InstallModes {
		if problem := misspeltMode(mode); problem != "" {
			b.ignore(sourceOf(file, lookup(document, "spec", "installModes").Content[i]), problem)
		}
	}
	return nil
}

func (b *Bundle) addManifest(file, kind string, document *yaml.Node) error {
	if len(b.Manifests) == maxObjects {
		return fmt.Errorf("line %d: %w", document.Line, errTooManyObjects)
	}
	apiVersion := textOf(lookup(document, "apiVersion"))
	implied := cmp.Or(apiVersion, manifestKinds[kind].apiVersion)
	if spec := lookup(document, "spec"); spec != nil && kind == crdKind && implied == crdV1 {
		if dropped := conform(spec, crdSpecType); len(dropped) > 0 {
			b.warn("%s: a CRD has no field %q; unknown fields are left out, %d in all", sourceOf(file, dropped[0].key), dropped[0].key.Value, len(dropped))
		}
	}
	keepAsText(lookup(document, "kind"))
	keepAsText(lookup(document, "metadata", "name"))
	textMaps := [][]string{{"metadata", "labels"}, {"metadata", "annotations"}}
	if implied == "v1" {
		textMaps = append(textMaps, []string{"data"}, []string{"stringData"}, []string{"spec", "selector"})
	}
	for _, keys := range textMaps {
		for key, value := range entries(lookup(document, keys...)) {
			if value.Kind != yaml.ScalarNode {
				return fmt.Errorf("line %d: %s.%s must be a string", value.Line, strings.Join(keys, "."), key.Value)
			}
			if isNull(value) {
				value.Tag, value.Value = stringTag, ""
			}
			keepAsText(value)
		}
	}

	object := &unstructured.Unstructured{Object: valueOf(document).(map[string]any)}
	if object.GroupVersionKind().Version == "" && apiVersion != "" {
		return fmt.Errorf("line %d: %q is not a valid apiVersion", document.Line, apiVersion)
	}
	// A manifest that was saved from a cluster has fields that only that cluster may write.
	delete(object.Object, "status")
	for _, field := range []string{"creationTimestamp", "managedFields", "resourceVersion", "uid"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	b.Manifests = append(b.Manifests, Manifest{Object: object, Source: sourceOf(file, document), node: b.kept(document)})
	return nil
}

// kept spares an install the nodes, which take far more memory than the objects.
func (b *Bundle) kept(document *yaml.Node) *yaml.Node {
	if b.linting {
		return document
	}
	return nil
}
