package diff

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/pmezard/go-difflib/difflib"
	"sigs.k8s.io/yaml"
)

// Lines returns the lines in which the two values differ, with two of context around each. Each starts
// with "- ", "+ " or two spaces.
func (f Field) Lines() (lines []string) {
	before, after := valueLines(f.Before), valueLines(f.After)
	// Two hidden values read alike, and so can two texts that differ only in their last line end.
	if slices.Equal(before, after) {
		return []string{"- " + f.Before, "+ " + f.After}
	}
	add := func(mark string, part []string) {
		for _, line := range part {
			lines = append(lines, mark+strings.ReplaceAll(line, "\t", "    "))
		}
	}
	for i, hunk := range difflib.NewMatcher(before, after).GetGroupedOpCodes(2) {
		if i > 0 {
			lines = append(lines, "  ...")
		}
		for _, op := range hunk {
			if op.Tag == 'e' {
				add("  ", before[op.I1:op.I2])
			} else {
				add("- ", before[op.I1:op.I2])
				add("+ ", after[op.J1:op.J2])
			}
		}
	}
	return lines
}

// valueLines shows a value as YAML, unless it is a short scalar. Long text, such as a dashboard in a
// ConfigMap, so gets its lines back.
func valueLines(value string) []string {
	var text string
	switch {
	case value == "":
		return nil
	case !isWorthLayingOut(value):
	case json.Unmarshal([]byte(value), &text) == nil && strings.Contains(strings.TrimSpace(text), "\n"):
		return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	case value[0] == '{' || value[0] == '[':
		if converted, err := yaml.JSONToYAML([]byte(value)); err == nil {
			return strings.Split(string(bytes.TrimSpace(converted)), "\n")
		}
	}
	return []string{value}
}

// isWorthLayingOut is false for JSON that is larger than a stored object, or both large and deep, since every line is indented.
func isWorthLayingOut(value string) bool {
	const maxBytes, maxIndented = 2 << 20, 64 << 20
	if len(value) > maxBytes {
		return false
	}
	for tokens := jsontext.NewDecoder(strings.NewReader(value)); len(value)*tokens.StackDepth() <= maxIndented; {
		if _, err := tokens.ReadToken(); err != nil {
			return true
		}
	}
	return false
}
