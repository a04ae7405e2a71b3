// Package density tells from a text, without parsing it, how many values it can hold. A parsed value takes
// hundreds of bytes, so a limit on the size of a text is no limit on memory.
package density

import (
	"bytes"
	"fmt"
)

// Error refuses a text that may hold too many values.
type Error struct{ Values, Limit int }

func (e *Error) Error() string {
	return fmt.Sprintf("it is too dense: by its punctuation it has up to %d values, and the limit is %d", e.Values, e.Limit)
}

// Check returns an [*Error] if values is above the limit.
func Check(values, limit int) error {
	if values > limit {
		return &Error{values, limit}
	}
	return nil
}

// YAML counts the marks that can start an item, an entry, a document or a comment. The parser makes at most two
// nodes for each. Only a parser could tell which are inside text, so those count too.
func YAML(text []byte) int {
	values := 1 + tagValues(text)
	for _, mark := range []byte(",:?[{#") {
		values += bytes.Count(text, []byte{mark})
	}
	for at := bytes.IndexByte(text, '-'); at >= 0; at = bytes.IndexByte(text, '-') {
		if text = text[at+1:]; len(text) == 0 || text[0] <= ' ' || text[0] > '~' {
			values++
		}
	}
	return values
}

// tagValues counts the prefixes of %TAG directives, of which each tag gets a copy.
func tagValues(text []byte) int {
	const bytesPerValue = 128
	prefixes := 0
	for rest, found := text, true; found; {
		var directive []byte
		_, rest, found = bytes.Cut(rest, []byte("%TAG"))
		directive, rest, _ = bytes.Cut(rest, []byte("\n"))
		prefixes += len(directive)
	}
	if prefixes == 0 {
		return 0
	}
	return prefixes * bytes.Count(text, []byte("!")) / bytesPerValue
}

// JSON counts the values of a stream, and one more for each empty object or list.
func JSON(text []byte) int {
	values, depth := 0, 0
	quoted, escaped := false, false
	for _, c := range text {
		switch {
		case quoted:
			quoted, escaped = escaped || c != '"', !escaped && c == '\\'
			continue
		case depth == 0 && c > ' ', c == ',':
			values++
		}
		switch c {
		case '"':
			quoted = true
		case '[', '{':
			values, depth = values+1, depth+1
		case ']', '}':
			depth--
		}
	}
	return values
}

// Footprint estimates the memory that parsed values take beyond their text. Some of them are maps, which take the most.
func Footprint(values, maps int) int64 { return 48*int64(values) + 336*int64(maps) }
