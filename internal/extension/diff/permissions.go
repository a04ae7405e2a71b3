package diff

import (
	"cmp"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/chandler-olm/chandler/internal/kube/policyrule"
)

// holder is who has some permissions, and in which namespace; in none means everywhere.
type holder struct{ who, namespace string }

// grants is what a release allows. Role names play no part, since generated ones change with
// every version.
type grants struct {
	rules map[holder][]rbacv1.PolicyRule
	// opaque holds the roles that are bound, but whose rules only the cluster knows.
	opaque map[holder]sets.Set[string]
}

func comparePermissions(installed, next policyrule.Set) (gained, lost []string) {
	_, installedErr := installed.Footprint()
	_, nextErr := next.Footprint()
	if err := cmp.Or(installedErr, nextErr); err != nil {
		return []string{fmt.Sprintf("Unknown, so read the roles themselves: %v", err)}, nil
	}
	before, after := grantsOf(installed), grantsOf(next)
	return after.beyond(before), before.beyond(after)
}

func grantsOf(set policyrule.Set) grants {
	g := grants{rules: map[holder][]rbacv1.PolicyRule{}, opaque: map[holder]sets.Set[string]{}}
	for _, binding := range set.Bindings {
		role := set.RoleOf(binding)
		for _, subject := range binding.Subjects {
			who := Object{Kind: subject.Kind, Name: subject.Name}
			if subject.Kind == rbacv1.ServiceAccountKind {
				who.Namespace = cmp.Or(subject.Namespace, binding.Namespace)
			}
			key := holder{who.String(), binding.Namespace}
			if role != nil && role.AggregationRule == nil {
				g.rules[key] = append(g.rules[key], role.Rules...)
			} else {
				g.opaque[key] = g.opaque[key].Union(sets.New(binding.RoleRef.Kind + " " + binding.RoleRef.Name))
			}
		}
	}
	// These reach the cluster's users without any binding in the release.
	for _, role := range set.Roles {
		for _, builtin := range []string{"admin", "edit", "view"} {
			if role.Kind == "ClusterRole" && role.Labels["rbac.authorization.k8s.io/aggregate-to-"+builtin] == "true" {
				key := holder{who: "Holders of ClusterRole " + builtin}
				g.rules[key] = append(g.rules[key], role.Rules...)
			}
		}
	}
	return g
}

// beyond describes what g allows and other does not.
func (g grants) beyond(other grants) []string {
	var lines []string
	add := func(key holder, what string) {
		lines = append(lines, fmt.Sprintf("%s: %s %s", key.who, what, policyrule.Scope(key.namespace)))
	}
	for key, rules := range g.rules {
		held := other.rules[key]
		if everywhere := (holder{who: key.who}); key != everywhere {
			held = slices.Concat(held, other.rules[everywhere], g.rules[everywhere])
		}
		for _, line := range policyrule.Describe(policyrule.Uncovered(held, rules)) {
			add(key, line)
		}
	}
	for key, roles := range g.opaque {
		for role := range roles.Difference(other.opaque[key]).Difference(other.opaque[holder{who: key.who}]) {
			add(key, "all that "+role+" allows")
		}
	}
	slices.Sort(lines)
	return lines
}
