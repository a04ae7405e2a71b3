package fbc

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/chandler-olm/chandler/internal/catalog/rawjson"
)

// Object is one object of a catalog.
type Object struct {
	Position Position
	// Package and Name are empty where the object lacks them. An olm.package has only a name.
	Schema, Package, Name string
	// JSON is compact, with no more escapes than JSON needs.
	JSON    []byte
	Outline rawjson.Outline
	Faults  []Fault

	// The field for the object's schema is set, if there is one.
	DefaultChannel string
	Entries        []ChannelEntry
	Bundle         *BundleContent
	Deprecations   []Deprecation
}

// BundleContent is what an olm.bundle says. Its Deprecation is never set.
type BundleContent struct {
	Bundle
	// PackageName is that of the olm.package property.
	PackageName   string
	RelatedImages []string
	Display       Display
}

// Deprecation is one entry of an olm.deprecations object.
type Deprecation struct {
	Schema, Name, Message string
}

// Value returns the object's JSON for reading.
func (o *Object) Value() rawjson.Value { return rawjson.New(o.JSON, o.Outline) }

// add turns a parsed value into an object, or into a warning if it is no catalog content.
func (p *parsed) add(at Position, data []byte, outline rawjson.Outline, spelling map[int]string) {
	object := &Object{Position: at, JSON: data, Outline: outline}
	value := object.Value()
	if object.Schema = getFolded(value, "schema").Text(); object.Schema == "" {
		if value.Kind() == rawjson.Object {
			p.warn(at, `skipped: an object without a "schema" name is no catalog content`)
		} else {
			p.warn(at, "skipped: %s is no catalog content", value.Kind())
		}
		return
	}
	if lower := strings.ToLower(strings.TrimSpace(object.Schema)); lower != object.Schema && schemaForms[lower] != nil {
		p.warn(at, "%q is read as a custom schema; did you mean %q?", object.Schema, lower)
	}

	c := conformer{spelling: spelling}
	c.check(value, cmp.Or(schemaForms[object.Schema], customForm), true)
	if len(c.edits) > 0 {
		object.JSON = c.apply(data)
		object.Outline = rawjson.NewOutline(object.JSON)
	}
	for _, message := range c.mended {
		p.warn(at, "%s", message)
	}
	object.Faults = c.faults
	object.decode()
	p.objects = append(p.objects, object)
}

func (o *Object) decode() {
	value := o.Value()
	o.Package, o.Name = value.Get("package").Text(), value.Get("name").Text()
	switch o.Schema {
	case SchemaPackage:
		o.DefaultChannel = value.Get("defaultChannel").Text()
	case SchemaChannel:
		for entry := range value.Get("entries").Elements() {
			o.Entries = append(o.Entries, ChannelEntry{
				Name:      entry.Get("name").Text(),
				Replaces:  entry.Get("replaces").Text(),
				Skips:     texts(entry.Get("skips")),
				SkipRange: entry.Get("skipRange").Text(),
			})
		}
	case SchemaBundle:
		o.decodeBundle(value)
	case SchemaDeprecations:
		for entry := range value.Get("entries").Elements() {
			reference := entry.Get("reference")
			o.Deprecations = append(o.Deprecations,
				Deprecation{reference.Get("schema").Text(), reference.Get("name").Text(), entry.Get("message").Text()})
		}
	}
}

func (o *Object) decodeBundle(value rawjson.Value) {
	b := &BundleContent{Bundle: Bundle{Name: o.Name, Image: value.Get("image").Text()}}
	o.Bundle = b
	identified := false
	var found csvProperties
	for property := range value.Get("properties").Elements() {
		kind, content := splitProperty(property)
		switch found.note(kind, content); string(kind) {
		case PropertyPackage:
			name, version, release := content.Get("packageName").Text(), content.Get("version").Text(), content.Get("release").Text()
			if max(len(version), len(release)) > MaxVersionBytes {
				o.Faults = append(o.Faults, Fault{fmt.Sprintf("its version or release is longer than the limit of %d bytes", MaxVersionBytes), true})
				return
			}
			if !identified {
				b.PackageName, b.Version, b.Release, identified = name, version, release, true
			} else if name != b.PackageName || version != b.Version || release != b.Release {
				o.Faults = append(o.Faults, Fault{"it has olm.package properties that disagree", true})
				return
			}
		case PropertyGVK:
			if content.Kind() == rawjson.Object {
				b.Provides = append(b.Provides, DecodeGVK(content))
			}
		case PropertyGVKRequired, PropertyPackageRequired, PropertyConstraint:
			b.Requires = append(b.Requires, Property{Type: string(kind), Value: bytes.Clone(content.Bytes())})
		}
	}
	for related := range value.Get("relatedImages").Elements() {
		b.RelatedImages = append(b.RelatedImages, related.Get("image").Text())
	}
	b.Display = found.csv().Display()
}

// splitProperty takes one pass, where two calls of Get would take two.
func splitProperty(property rawjson.Value) (kind []byte, value rawjson.Value) {
	for key, member := range property.Members() {
		switch string(key.TextBytes()) {
		case "type":
			kind = member.TextBytes()
		case "value":
			value = member
		}
	}
	return kind, value
}

// DecodeGVK reads the value of an olm.gvk or olm.gvk.required property.
func DecodeGVK(value rawjson.Value) (api GVK) {
	for key, member := range value.Members() {
		switch string(key.TextBytes()) {
		case "group":
			api.Group = member.Text()
		case "version":
			api.Version = member.Text()
		case "kind":
			api.Kind = member.Text()
		}
	}
	return api
}

func texts(list rawjson.Value) []string {
	var items []string
	for item := range list.Elements() {
		if text := scalarText(item); text != "" {
			items = append(items, text)
		}
	}
	return items
}

// scalarText also gives a number or a boolean as it is written.
func scalarText(value rawjson.Value) string {
	if kind := value.Kind(); kind == rawjson.Number || kind == rawjson.Bool {
		return string(value.Bytes())
	}
	return value.Text()
}
