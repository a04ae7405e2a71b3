package fbc

import (
	"path"
	"strings"
)

const ignoreFile = ".indexignore"

// ignoreRule is one line of an .indexignore file, which follows the rules of .gitignore.
type ignoreRule struct {
	// depth is the number of path elements in the folder of the rule's file.
	depth    int
	segments []string
	negated  bool
	dirOnly  bool
}

// maxIgnoreElements bounds the rules that hold in one folder, each of which is tried on every file.
const maxIgnoreElements = 20_000

// sizeOfRules counts an element that is longer than a file's name can be as several.
func sizeOfRules(rules []ignoreRule) (elements int) {
	const maxName = 256
	for _, rule := range rules {
		for _, segment := range rule.segments {
			elements += 1 + len(segment)/maxName
		}
	}
	return elements
}

func parseIgnore(text string, depth int) []ignoreRule {
	var rules []ignoreRule
	for line := range strings.SplitSeq(text, "\n") {
		pattern := strings.TrimRight(line, " ")
		if strings.HasSuffix(pattern, `\`) && pattern != line {
			pattern += " "
		}
		if pattern == "" || pattern[0] == '#' {
			continue
		}
		rule := ignoreRule{depth: depth}
		pattern, rule.negated = strings.CutPrefix(pattern, "!")
		pattern, rule.dirOnly = strings.CutSuffix(pattern, "/")
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = strings.ReplaceAll(strings.TrimPrefix(pattern, "/"), "[!", "[^")
		if strings.HasSuffix(pattern, "/**") {
			pattern += "/*" // It matches what is inside a folder, but not the folder.
		}
		rule.segments = strings.Split(strings.Clone(pattern), "/") // The rest of the file need not stay in memory.
		rules = append(rules, rule)
	}
	return rules
}

// ignored applies the rules of a path's ancestors, outermost first. The last one that matches decides.
func ignored(rules []ignoreRule, name string, isDir bool) bool {
	elements := strings.Split(name, "/")
	result := false
	for _, rule := range rules {
		if (isDir || !rule.dirOnly) && matchSegments(rule.segments, elements[rule.depth:]) {
			result = !rule.negated
		}
	}
	return result
}

// matchSegments backtracks to the last "**" only, so no pattern takes exponential time.
func matchSegments(pattern, elements []string) bool {
	p, e, star, resume := 0, 0, -1, 0
	for e < len(elements) {
		switch {
		case p < len(pattern) && pattern[p] == "**":
			star, resume = p, e
			p++
		case p < len(pattern) && matchElement(pattern[p], elements[e]):
			p, e = p+1, e+1
		case star >= 0:
			resume++
			p, e = star+1, resume
		default:
			return false
		}
	}
	return p == len(pattern)
}

func matchElement(pattern, element string) bool {
	matched, err := path.Match(pattern, element)
	return matched && err == nil
}
