package bundle

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/chandler-olm/chandler/internal/text/density"
)

// These bound the memory that a bundle takes. The largest of 633 real ones has 7 MB and 107,000 values,
// their densest file has 32,000, and none has more than 30,000 maps.
const (
	maxDepth      = 500
	maxFileValues = 200_000
	// maxValues and maxBytes hold for all files together, and again for all that is rendered.
	maxValues = 400_000
	maxBytes  = 32 << 20
	// maxMaps bounds the values of all files that are maps, each of which takes as much as seven others.
	maxMaps = 120_000
	// maxPathBytes bounds the paths of all values together, which a comparison or a validation may spell out.
	maxPathBytes = 96 << 20
	maxObjects   = 5_000
	maxChannels  = 1_000
	// maxProblems bounds each list of faults or warnings.
	maxProblems = 200
	// maxListBytes bounds the lists of one typed object, where "{}" may stand for a struct of a kilobyte.
	maxListBytes = 8 << 20
)

var (
	errTooLarge       = errors.New("the bundle is too large")
	errTooManyObjects = fmt.Errorf("%w: it has more than the limit of %d objects", errTooLarge, maxObjects)
)

// usage counts what has been read or rendered of one bundle.
type usage struct {
	values, maps int
	bytes, paths int64
	// text is the size of the parsed keys and values in JSON.
	text int64
}

func (u *usage) add(values int, bytes int64) error {
	u.values, u.bytes = u.values+values, u.bytes+bytes
	switch {
	case u.values > maxValues:
		return fmt.Errorf("%w: it has more than the limit of %d values in all", errTooLarge, maxValues)
	case u.maps > maxMaps:
		return fmt.Errorf("%w: it has more than the limit of %d maps in all", errTooLarge, maxMaps)
	case max(u.bytes, u.text) > maxBytes:
		return fmt.Errorf("%w: it has more than the limit of %d MiB of text in all", errTooLarge, maxBytes>>20)
	case u.paths > maxPathBytes:
		return fmt.Errorf("%w: the paths of its values, such as spec.template.metadata, have more than the limit of %d MiB in all", errTooLarge, maxPathBytes>>20)
	}
	return nil
}

// addFile counts a text before it is parsed.
func (u *usage) addFile(values int) error {
	if err := density.Check(values, maxFileValues); err != nil {
		return err
	}
	return u.add(values, 0)
}

// Footprint estimates the memory that the bundle takes.
func (b *Bundle) Footprint() int64 {
	return max(b.read.bytes, b.read.text) + density.Footprint(b.read.values, b.read.maps)
}

// addParsed counts what only the parser can tell. path is the length of the path to the node, which names items by their name.
func (u *usage) addParsed(node *yaml.Node, path int64) {
	u.paths, u.text = u.paths+path, u.text+encodedSize(node.Value)
	switch node.Kind {
	case yaml.MappingNode:
		u.maps++
		for key, value := range entries(node) {
			u.text += encodedSize(key.Value)
			u.addParsed(value, path+int64(len(key.Value))+1)
		}
	case yaml.SequenceNode:
		for _, item := range node.Content {
			u.addParsed(item, path+int64(len(textOf(lookup(item, "name"))))+1)
		}
	}
}

// encodedSize counts the characters that JSON writes as six, such as "<".
func encodedSize(text string) int64 {
	size := int64(len(text))
	for i := range len(text) {
		if c := text[i]; c == '<' || c == '>' || c == '&' || c < ' ' && c != '\n' && c != '\t' {
			size += 5
		}
	}
	return size
}

// pastLimit tells a refusal from a file that does not parse.
func pastLimit(err error) bool {
	_, dense := errors.AsType[*density.Error](err)
	return dense || errors.Is(err, errTooLarge)
}

// sizeOf measures the content of an unstructured object. Text that is shared counts each time, as it does once encoded.
func sizeOf(value any) (values int, bytes int64) {
	include := func(key string, child any) {
		childValues, childBytes := sizeOf(child)
		values, bytes = values+childValues, bytes+childBytes+encodedSize(key)
	}
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			include(key, child)
		}
	case []any:
		for _, child := range value {
			include("", child)
		}
	case string:
		bytes = encodedSize(value)
	}
	return values + 1, bytes
}
