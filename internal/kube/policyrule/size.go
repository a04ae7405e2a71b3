package policyrule

import (
	"errors"

	rbacv1 "k8s.io/api/rbac/v1"
)

// ErrTooMany is for rules that take too much memory once they are spelled out, with one verb on one thing in each.
var ErrTooMany = errors.New("the roles allow too many combinations of subject, verb, resource and name")

const (
	// maxSpelledBytes fits about 170,000 combinations. The most in 633 real bundles is 34,000.
	maxSpelledBytes = 96 << 20
	// atomBytes is the memory of one combination, without its words.
	atomBytes = 384
)

// Footprint estimates the memory of comparing and describing the rules of each role, or of each subject. Past a limit it
// returns [ErrTooMany].
func (s Set) Footprint() (int64, error) {
	// A product of lengths could overflow an integer.
	var byRole, bySubject float64
	for _, role := range s.Roles {
		byRole += spelledBytes(role.Rules, 0)
	}
	for _, binding := range s.Bindings {
		var rules []rbacv1.PolicyRule
		if role := s.RoleOf(binding); role != nil {
			rules = role.Rules
		}
		// A binding without subjects is checked all the same.
		subjects := binding.Subjects
		if len(subjects) == 0 {
			subjects = []rbacv1.Subject{{}}
		}
		for _, subject := range subjects {
			words := len(subject.Kind) + len(subject.Name) + len(subject.Namespace) + 2*len(binding.Namespace)
			if bySubject += spelledBytes(rules, words) + float64(words+len(binding.RoleRef.Kind)+len(binding.RoleRef.Name)); bySubject > maxSpelledBytes {
				return 0, ErrTooMany
			}
		}
	}
	if byRole > maxSpelledBytes {
		return 0, ErrTooMany
	}
	return int64(max(byRole, bySubject)), nil
}

// spelledBytes estimates the memory of rules, if each combination is described with so many more bytes.
func spelledBytes(rules []rbacv1.PolicyRule, words int) (total float64) {
	for _, rule := range rules {
		things := float64(len(rule.APIGroups))*float64(len(rule.Resources))*float64(max(len(rule.ResourceNames), 1)) + float64(len(rule.NonResourceURLs))
		each := atomBytes + words
		for _, list := range [][]string{rule.Verbs, rule.APIGroups, rule.Resources, rule.ResourceNames, rule.NonResourceURLs} {
			longest := 0
			for _, word := range list {
				longest = max(longest, len(word))
			}
			each += 2 * longest
		}
		total += atomBytes + things*float64(len(rule.Verbs)*each)
	}
	return total
}
