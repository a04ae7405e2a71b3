package store

import (
	"cmp"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/chandler-olm/chandler/internal/catalog/fbc"
	"github.com/chandler-olm/chandler/internal/text/truncate"
)

// packageDraft gathers the objects of one package for the index.
type packageDraft struct {
	Package
	deprecations []fbc.Deprecation
	lastAPIs     []fbc.GVK
	// skipRanges has the distinct ones, which come to rangeBytes.
	skipRanges sets.Set[string]
	rangeBytes int
}

// add returns the footprint of what a bundle does not share with the one before.
func (d *packageDraft) add(id ObjectID, object *fbc.Object) (footprint int) {
	switch object.Schema {
	case fbc.SchemaPackage:
		d.Object, d.Model.DefaultChannel = id, object.DefaultChannel
		_, d.HasIcon = fbc.DecodeIcon(object.Value().Get("icon"))
	case fbc.SchemaChannel:
		d.Channels = append(d.Channels, id)
		d.Model.Channels = append(d.Model.Channels, fbc.Channel{Name: object.Name, Entries: object.Entries})
	case fbc.SchemaDeprecations:
		d.Deprecations, d.deprecations = id, object.Deprecations
	case fbc.SchemaBundle:
		return d.addBundle(id, object.Bundle)
	}
	return 0
}

// maxRangeBytes bounds the skipRanges of a package, which a resolution holds parsed, at 60 times their size.
const maxRangeBytes = 256 << 10

// addSkipRanges is false for entries that take the package past the limit.
func (d *packageDraft) addSkipRanges(entries []fbc.ChannelEntry) bool {
	before := d.rangeBytes
	for _, entry := range entries {
		if d.rangeBytes <= maxRangeBytes && !d.skipRanges.Has(entry.SkipRange) {
			d.skipRanges.Insert(entry.SkipRange)
			d.rangeBytes += len(entry.SkipRange)
		}
	}
	return d.rangeBytes <= maxRangeBytes || before > maxRangeBytes
}

func (d *packageDraft) addBundle(id ObjectID, content *fbc.BundleContent) (footprint int) {
	if n := len(d.Displays); n == 0 || !reflect.DeepEqual(&d.Displays[n-1], &content.Display) {
		d.Displays = append(d.Displays, content.Display)
		footprint = displayFootprint(&content.Display)
	}
	bundle := Bundle{Object: id, Display: int32(len(d.Displays) - 1)}
	for _, image := range content.RelatedImages {
		bundle.RelatedImages = append(bundle.RelatedImages, HashImage(image))
	}
	if bundle.SameAPIs = slices.Equal(d.lastAPIs, content.Provides); bundle.SameAPIs {
		content.Provides = nil
	} else {
		d.lastAPIs = content.Provides
	}
	d.Bundles = append(d.Bundles, bundle)
	d.Model.Bundles = append(d.Model.Bundles, content.Bundle)
	return footprint + apisFootprint(content.Provides)
}

func (d *packageDraft) applyDeprecations() {
	messages := map[fbc.Deprecation]string{}
	for _, entry := range d.deprecations {
		key := fbc.Deprecation{Schema: entry.Schema, Name: entry.Name}
		if entry.Schema == fbc.SchemaPackage {
			key.Name = ""
		}
		if earlier := messages[key]; earlier != "" && earlier != entry.Message {
			if len(earlier) > truncate.MaxMessage {
				continue
			}
			entry.Message = earlier + "\n" + entry.Message
		}
		// The model has no other way to say "deprecated" than with a message.
		messages[key] = cmp.Or(entry.Message, "deprecated")
	}
	d.Model.Deprecation = messages[fbc.Deprecation{Schema: fbc.SchemaPackage}]
	for i, channel := range d.Model.Channels {
		d.Model.Channels[i].Deprecation = messages[fbc.Deprecation{Schema: fbc.SchemaChannel, Name: channel.Name}]
	}
	for i, bundle := range d.Model.Bundles {
		d.Model.Bundles[i].Deprecation = messages[fbc.Deprecation{Schema: fbc.SchemaBundle, Name: bundle.Name}]
	}
}
