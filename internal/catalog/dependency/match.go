package dependency

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/google/cel-go/common/types"

	"github.com/chandler-olm/chandler/internal/catalog/fbc"
)

// matches is false for a bundle on which the rule fails, as when a value lacks a key.
func (c *checker) matches(r *rule, bundle fbc.Description) bool {
	if c.cost > maxCheckCost {
		return false
	}
	properties := []map[string]any{}
	for property := range bundle.Properties {
		var value any
		_ = json.Unmarshal(property.Value, &value) // One that is missing is null.
		properties = append(properties, map[string]any{"type": property.Type, "value": value})
	}
	result, details, _ := r.program.Eval(map[string]any{"properties": properties})
	if cost := details.ActualCost(); cost == nil || *cost > maxRuleCost {
		c.cost += maxCheckCost + 1
	} else {
		c.cost += *cost
	}
	return result == types.True
}

func (c *checker) describe(name string) []fbc.Description {
	if c.env.Describe == nil {
		return nil
	}
	return c.env.Describe(name)
}

func (c *checker) checkRule(r *rule, want bool) (*Unmet, error) {
	matching, unlisted := c.matchInstalled(r)
	var unmet *Unmet
	switch {
	case want && len(matching) == 0:
		unmet = c.seekMatch(r, unlisted)
	case !want && len(matching) > 0:
		unmet = &Unmet{Message: fmt.Sprintf("conflicts with the installed package %s, which matches the cel rule %s", quoteAll(matching, " and "), quote(r.Text))}
	}
	if c.cost > maxCheckCost {
		return nil, fmt.Errorf("%w: the cel rule %s takes too much work to evaluate", ErrUnsupported, quote(r.Text))
	}
	return unmet, nil
}

// matchInstalled names the installed packages that match, and those whose version no catalog describes.
func (c *checker) matchInstalled(r *rule) (matching, unlisted []string) {
	for _, name := range slices.Sorted(maps.Keys(c.env.Installed)) {
		for _, version := range c.env.Installed[name] {
			bundles := slices.DeleteFunc(slices.Clone(c.describe(name)), func(b fbc.Description) bool { return b.Version != version })
			if len(bundles) == 0 {
				identity, _ := json.Marshal(map[string]string{"packageName": name, "version": version}) // Strings always encode.
				bundles, unlisted = []fbc.Description{{Properties: slices.Values([]fbc.Property{{Type: fbc.PropertyPackage, Value: identity}})}}, append(unlisted, name)
			}
			if slices.ContainsFunc(bundles, func(b fbc.Description) bool { return c.matches(r, b) }) {
				matching = append(matching, name)
			}
		}
	}
	return slices.Compact(matching), slices.Compact(unlisted)
}

// seekMatch looks through the catalogs. It returns nil if the bundle itself matches.
func (c *checker) seekMatch(r *rule, unlisted []string) *Unmet {
	self, listed := c.env.Self, c.env.Self.Properties != nil
	if listed && c.matches(r, self) {
		return nil
	}
	var names []string
	if c.env.PackageNames != nil {
		names = c.env.PackageNames()
	}
	versions := map[string][]string{}
	for _, name := range names {
		bundles := c.describe(name)
		if own := slices.IndexFunc(bundles, func(b fbc.Description) bool { return b.Name == self.Name }); own >= 0 {
			if self.Properties == nil && c.matches(r, bundles[own]) {
				return nil
			}
			// Its other versions cannot be installed beside it.
			listed = true
			continue
		}
		for _, bundle := range bundles {
			if c.matches(r, bundle) {
				versions[name] = append(versions[name], bundle.Version)
			}
		}
	}

	unmet := &Unmet{Message: "requires an operator that matches the cel rule " + quote(r.Text) + ", and none is installed", Unsure: !listed || len(unlisted) > 0}
	providers := slices.Sorted(maps.Keys(versions))
	if len(providers) == 0 {
		unmet.Message += " or in a catalog"
	} else {
		unmet.Message += " (a catalog has one in package " + quoteAll(providers, " or ") + ")"
	}
	if len(unlisted) > 0 {
		unmet.Message += fmt.Sprintf(" (no catalog has the installed version of %s, so only its olm.package property is known)", quoteAll(unlisted, " and "))
	}
	if absent := c.notInstalled(providers); len(absent) > 0 {
		unmet.Needs = []Need{{Packages: absent, rule: r.Text, versions: versions}}
	}
	return unmet
}
