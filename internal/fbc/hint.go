package fbc

import (
	"bytes"
	"regexp"
)

// commonMistakes explain what a parser's own message does not. The first that matches the line at fault counts.
var commonMistakes = []struct {
	line *regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`^(<{7}|={7}|>{7})`), "the line is left from a merge conflict"},
	{regexp.MustCompile("^```"), "the line is a Markdown code fence"},
	{regexp.MustCompile(`^\s*(//|/\*)`), "JSON has no comments, and those of YAML start with #"},
	{regexp.MustCompile(`^[\s-]*(\w+:)?\x{00A0}`), "the line has a no-break space, as text copied from a web page does"},
	{regexp.MustCompile(`^ *\t\s*[\w-]`), "YAML is indented with spaces, not tabs"},
	{regexp.MustCompile(`^[\s-]*\w+: +(>[= ]*\d|[@*])`), "put the value in quotes"},
}

// hintFor returns what to add to the message of a syntax error at a position in a document, or "".
func hintFor(doc document, at Position) string {
	number := doc.at.Line
	for line := range bytes.Lines(doc.text) {
		for _, mistake := range commonMistakes {
			if number == at.Line && mistake.line.Match(line) {
				return " (" + mistake.hint + ")"
			}
		}
		number++
	}
	return ""
}
