package dependency_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chandler-olm/chandler/internal/catalog/dependency"
	"github.com/chandler-olm/chandler/internal/catalog/fbc"
)

func rule(text string) string { return fmt.Sprintf(`{"cel":{"rule":%q}}`, text) }

func has(kind string) string { return "properties.exists(p, p.type == '" + kind + "')" }

func described(name, version string, kinds ...string) fbc.Description {
	properties := []fbc.Property{{Type: "olm.package", Value: fmt.Appendf(nil, `{"packageName":%q,"version":%q}`, name, version)}}
	for _, kind := range kinds {
		properties = append(properties, fbc.Property{Type: kind})
	}
	return fbc.Description{Name: name + version, Version: version, Properties: slices.Values(properties)}
}

// The bundle is app 1.0.0, and db 1.5.0 is installed.
func describedEnvironment() dependency.Environment {
	env := environment()
	env.Self.Name = "app1.0.0"
	env.PackageNames = func() []string { return []string{"app", "db", "queue"} }
	env.Describe = func(name string) []fbc.Description {
		return map[string][]fbc.Description{
			"app":   {described("app", "1.0.0", "own"), described("app", "2.0.0", "fast")},
			"db":    {described("db", "1.5.0", "certified"), described("db", "2.0.0", "certified", "stable")},
			"queue": {described("queue", "1.0.0", "fast"), described("queue", "2.0.0")},
		}[name]
	}
	return env
}

func TestARuleMustBeTrueOfOneInstalledBundleOrTheBundleItself(t *testing.T) {
	for value, want := range map[string]string{
		rule(has("certified")):            "",
		rule(has("own")):                  "",
		group("not", rule(has("own"))):    "",
		group("not", rule(has("stable"))): "",
		rule("properties.exists(p, p.value.packageName == 'db' && semver_compare(p.value.version, '1.5') >= 0)"):  "",
		rule("properties.exists(p, p.value.packageName == 'db' && semver_compare(p.value.version, '1.10') >= 0)"): `(a catalog has one in package "db")`,
		rule(has("certified") + " && " + has("own")):                                                              "none is installed or in a catalog",
		rule("properties[9].value.absent"):                                                                        "none is installed or in a catalog",
		group("not", rule(has("certified"))):                                                                      `conflicts with the installed package "db"`,
	} {
		if err := dependency.Check(constraints(value), describedEnvironment()); want == "" {
			assert.NoError(t, err, value)
		} else {
			assert.ErrorContains(t, err, want, value)
		}
	}
}

func TestRulesThatAreCostlyToCompileAreRefused(t *testing.T) {
	for value, want := range map[string]string{
		rule("[1]" + strings.Repeat(".map(x, {x: x})", 30) + " == []"):       "too complex",
		rule(strings.Repeat("[", 100) + strings.Repeat("]", 100) + " == []"): "too complex",
		rule(strings.Repeat("1 == 1 || ", 500) + "true"):                     "too complex",
		rule("[" + strings.Repeat("1,", 40_000) + "1] == []"):                "size exceeds limit",
		group("all", slices.Repeat([]string{rule("true")}, 51)...):           "the limit of 50 cel rules",
	} {
		err := dependency.Check(constraints(value), describedEnvironment())
		assert.ErrorIs(t, err, dependency.ErrUnsupported)
		assert.ErrorContains(t, err, want)
	}
	long := strings.Repeat(has("absent")+" || ", 30) + "properties.filter(p, p.type in ['a', 'own']).map(p, p.type) == ['own']"
	assert.NoError(t, dependency.Check(constraints(rule(long)), describedEnvironment()))
}

func TestARuleCannotGrowAValueForFree(t *testing.T) {
	grow := strings.Repeat(".map(x, x+x+x+x+x+x+x+x)", 7)
	for _, text := range []string{
		"[dyn('aaaaaaaa')]" + grow + ".size() > 0",
		"[dyn(b'aaaaaaaa')]" + grow + ".size() > 0",
		"[dyn([1])]" + grow + ".size() > 0",
		"[[1]]" + grow + ".size() > 0",
	} {
		assert.ErrorContains(t, dependency.Check(constraints(rule(text)), describedEnvironment()), "takes too much work", text)
	}

	env := dependency.Environment{Self: described("many", "1.0.0", slices.Repeat([]string{"a"}, 2000)...)}
	assert.NoError(t, dependency.Check(constraints(rule("properties.map(p, p.type + '!').filter(t, t == 'a!').size() == 2000")), env))
	assert.ErrorContains(t, dependency.Check(constraints(rule("semver_compare(properties, '1.0.0') != 2")), env), "none is installed")
}

func TestAnUnmetRuleNamesTheVersionsThatMatch(t *testing.T) {
	var got *dependency.UnmetError
	require.ErrorAs(t, dependency.Check(constraints(rule(has("fast"))), describedEnvironment()), &got)
	assert.False(t, got.Unsure())
	need := got.Unmet[0].Needs[0]
	assert.Equal(t, []string{"queue"}, need.Packages)
	assert.True(t, need.MetBy("queue", &fbc.Bundle{Version: "1.0.0"}))
	assert.False(t, need.MetBy("queue", &fbc.Bundle{Version: "2.0.0"}))
}

func TestABundleFromNoCatalogBringsItsOwnProperties(t *testing.T) {
	env := dependency.Environment{Self: described("loose", "1.0.0", "own")}
	assert.NoError(t, dependency.Check(constraints(rule(has("own"))), env))
	assert.Error(t, dependency.Check(constraints(rule(has("other"))), env))
}

func TestARuleOnABundleThatNoCatalogHasIsUnsure(t *testing.T) {
	env := describedEnvironment()
	env.Installed["db"] = []string{"1.0.0"}
	assert.NoError(t, dependency.Check(constraints(rule("properties.exists(p, p.value.version == '1.0.0' && p.value.packageName == 'db')")), env))
	certified := rule(has("certified"))
	for value, unsure := range map[string]bool{certified: true, group("any", certified, api("Rare")): true, group("all", api("Rare"), certified): false} {
		var got *dependency.UnmetError
		require.ErrorAs(t, dependency.Check(constraints(value), env), &got)
		assert.ErrorContains(t, got, `no catalog has the installed version of "db"`)
		assert.Equal(t, unsure, got.Unsure(), value)
	}
}
