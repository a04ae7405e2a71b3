// Package gqlname gives the names that a catalog's schemas and keys have in GraphQL, so that a client
// can write a query for a custom schema without asking the server first.
//
// The rules are those of OLM v1. "Letters" and "digits" are those of ASCII, the only ones that GraphQL
// allows in a name. Every function returns a valid name for any input. Different inputs can give the
// same name; [Namespace] settles that as the server does.
package gqlname

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// RootField returns the field of Query that lists a schema's objects: the schema's letters, in lower
// case, and digits, plus "s". One that would start with a digit gets "field_" in front.
func RootField(schema string) string {
	return guardDigit(strings.ToLower(strings.Join(parts(schema), "")) + "s")
}

// Type returns the type of a schema's objects: the schema is split at anything but letters and digits,
// leading digits are dropped, and each part is lowered and capitalised. If nothing is left, it is "Schema".
func Type(schema string) string {
	start := strings.IndexFunc(schema, isLetter)
	if start < 0 {
		return "Schema"
	}
	return titled(parts(schema[start:]))
}

// NestedType returns the type of the objects in a field of the type parent. Both are GraphQL names.
func NestedType(parent, field string) string {
	return parent + titled(parts(field))
}

// Field returns the field for a key. The key is split at anything but letters and digits. The first part
// gets a small first letter, or is lowered if it is all capitals; later parts are lowered and capitalised.
// A name that would start with a digit gets "field_" in front, and one that would be empty is "field".
func Field(key string) string {
	words := parts(key)
	if len(words) == 0 {
		return "field"
	}
	first := strings.ToLower(words[0])
	if words[0] != strings.ToUpper(words[0]) {
		first = first[:1] + words[0][1:]
	}
	return guardDigit(first + titled(words[1:]))
}

// Namespace hands out names that are distinct, such as the fields of one type. The zero value is empty.
type Namespace struct {
	taken map[string]bool
	// suffixes has the last number tried for each contested name.
	suffixes map[string]int
}

// Assign returns a name for each key, by the given rule, such as [Field]. Where keys want the same
// name, it stays with whoever got it in an earlier call; or else goes to the key that is spelled exactly
// like it, or else to the first in byte order. The others, in byte order, get "_2", "_3" and so on
// added. The order of keys does not matter.
func (n *Namespace) Assign(keys []string, rule func(key string) string) map[string]string {
	if n.taken == nil {
		n.taken, n.suffixes = map[string]bool{}, map[string]int{}
	}
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	names := make(map[string]string, len(keys))
	for _, exactOnly := range []bool{true, false} {
		for _, key := range keys {
			if name := rule(key); !n.taken[name] && (name == key || !exactOnly) {
				names[key], n.taken[name] = name, true
			}
		}
	}
	for _, key := range keys {
		for wanted := rule(key); names[key] == ""; {
			n.suffixes[wanted] = cmp.Or(n.suffixes[wanted], 1) + 1
			if name := wanted + "_" + strconv.Itoa(n.suffixes[wanted]); !n.taken[name] {
				names[key], n.taken[name] = name, true
			}
		}
	}
	return names
}

func parts(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !isLetter(r) && !isDigit(r) })
}

func titled(words []string) string {
	var name strings.Builder
	for _, word := range words {
		name.WriteString(strings.ToUpper(word[:1]))
		name.WriteString(strings.ToLower(word[1:]))
	}
	return name.String()
}

func guardDigit(name string) string {
	if isDigit(rune(name[0])) {
		return "field_" + name
	}
	return name
}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }
func isDigit(r rune) bool  { return '0' <= r && r <= '9' }
