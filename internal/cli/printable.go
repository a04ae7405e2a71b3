package cli

import (
	"strings"
	"unicode"
)

// printable replaces what could steer a terminal: control characters other than line ends and tabs,
// and the marks that reorder text. Everything from a catalog, a bundle or a cluster passes through it.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r == '\r':
			return -1
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
