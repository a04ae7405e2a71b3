package fbc

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/chandler-olm/chandler/internal/catalog/rawjson"
	"github.com/chandler-olm/chandler/internal/text/density"
)

// Display is the short part of what a bundle says about itself to people.
type Display struct {
	DisplayName, Summary, Provider     string
	Categories, Keywords, InstallModes []string
	MinKubeVersion                     string
	HasIcon                            bool
}

// maxCategories is far above what real bundles have.
const maxCategories = 100

// CSV is what a catalog has of a bundle's ClusterServiceVersion. The zero CSV is empty.
type CSV struct {
	spec, annotations rawjson.Value
}

// FindCSV looks in an olm.bundle for olm.csv.metadata, and then for the older olm.bundle.object form.
func FindCSV(bundle rawjson.Value) CSV {
	var found csvProperties
	for property := range bundle.Get("properties").Elements() {
		found.note(splitProperty(property))
	}
	return found.csv()
}

// csvProperties gathers the properties in which a bundle may have its CSV.
type csvProperties struct {
	metadata  rawjson.Value
	manifests []rawjson.Value
}

func (p *csvProperties) note(kind []byte, value rawjson.Value) {
	switch {
	case string(kind) == PropertyCSVMetadata && p.metadata.Missing():
		p.metadata = value
	case string(kind) == PropertyBundleObject:
		p.manifests = append(p.manifests, value.Get("data"))
	}
}

func (p *csvProperties) csv() CSV {
	if !p.metadata.Missing() {
		return CSV{p.metadata, getFolded(p.metadata, "annotations")}
	}
	for _, encoded := range p.manifests {
		if manifest, ok := decodeCSV(encoded.TextBytes()); ok {
			return CSV{manifest.Get("spec"), manifest.Get("metadata").Get("annotations")}
		}
	}
	return CSV{}
}

func decodeCSV(encoded []byte) (rawjson.Value, bool) {
	const kind = "ClusterServiceVersion"
	text, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil || !bytes.Contains(text, []byte(kind)) || density.JSON(text) > (Limits{}).WithDefaults().ObjectValues {
		return rawjson.Value{}, false
	}
	data, err := jsontext.AppendFormat(nil, text, lenientJSON)
	if err != nil {
		return rawjson.Value{}, false
	}
	manifest := rawjson.New(data, rawjson.NewOutline(data))
	return manifest, manifest.Get("kind").Text() == kind
}

// Display returns everything but the description and the icon, which are large.
func (c CSV) Display() Display {
	var d Display
	// One pass, since the members in between are most of a bundle's bytes.
	for key, value := range c.spec.Members() {
		switch strings.ToLower(key.Text()) {
		case "displayname":
			d.DisplayName = scalarText(value)
		case "provider":
			d.Provider = scalarText(getFolded(value, "name"))
		case "minkubeversion":
			d.MinKubeVersion = scalarText(value)
		case "keywords":
			d.Keywords = texts(value)
		case "installmodes":
			d.InstallModes = supportedModes(value)
		}
	}
	for key, value := range c.annotations.Members() {
		switch string(key.TextBytes()) {
		case "description":
			d.Summary = scalarText(value)
		case "categories":
			for category := range strings.SplitSeq(value.Text(), ",") {
				if category = strings.TrimSpace(category); category != "" && len(d.Categories) < maxCategories && !slices.Contains(d.Categories, category) {
					d.Categories = append(d.Categories, strings.Clone(category)) // The index counts only this much of the text.
				}
			}
		}
	}
	_, d.HasIcon = c.Icon()
	return d
}

func supportedModes(modes rawjson.Value) []string {
	var supported []string
	for mode := range modes.Elements() {
		// YAML 1.1, which the tools that write catalogs follow, has more than one way to say true.
		switch strings.ToLower(scalarText(getFolded(mode, "supported"))) {
		case "true", "yes", "on":
			supported = append(supported, getFolded(mode, "type").Text())
		}
	}
	return supported
}

// Description returns the long description, which is Markdown.
func (c CSV) Description() string { return getFolded(c.spec, "description").Text() }

// Icon returns the CSV's first icon. Only the olm.bundle.object form has any.
func (c CSV) Icon() (Icon, bool) {
	return DecodeIcon(c.spec.At(rawjson.Pointer{"icon", "0"}))
}

// Icon is an image, with the media type that the catalog claims for it.
type Icon struct {
	MediaType string
	Data      []byte
}

// DecodeIcon reads {base64data, mediatype}, and reports false if that holds no data.
func DecodeIcon(icon rawjson.Value) (Icon, bool) {
	encoded := bytes.TrimRight(icon.Get("base64data").TextBytes(), "= \t\r\n")
	data, err := base64.RawStdEncoding.AppendDecode(nil, encoded)
	if err != nil { // YAML folds a long line with spaces.
		data, err = base64.RawStdEncoding.AppendDecode(nil, bytes.Map(dropSpace, encoded))
	}
	return Icon{icon.Get("mediatype").Text(), data}, err == nil && len(data) > 0
}

func dropSpace(r rune) rune {
	if unicode.IsSpace(r) {
		return -1
	}
	return r
}
