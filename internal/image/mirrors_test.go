package image

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSourcesFollowTheRules(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "10-base.conf", `
unqualified-search-registries = ["a.test"]
[aliases]
"short" = "a.test/short"

[[registry]]
location = "a.test"
mirror = [{location = "all.test/a/"}, {location = "digests.test", pull-from-mirror = "digest-only"}, {location = "tags.test", pull-from-mirror = "tag-only"}]

[[registry]]
prefix = "a.test/team"
location = "overridden.test"

[[registry]]
prefix = "*.wild.test"
mirror-by-digest-only = true
[[registry.mirror]]
location = "all.test/wild"

[[registry]]
location = "docker.io/library"
mirror = [{location = "all.test/hub"}]
`)
	write(t, dir, "20-team.conf", "[[registry]]\nprefix = 'a.test/team'\nlocation = 'moved.test/x'")
	write(t, dir, "notes.txt", "not TOML")
	rules, err := loadRules(dir)
	require.NoError(t, err)

	digest := "@sha256:" + strings.Repeat("a", 64)
	for ref, want := range map[string]string{
		"a.test/op:v1":       "all.test/a/op:v1 tags.test/op:v1 a.test/op:v1",
		"a.test/op@D":        "all.test/a/op@D digests.test/op@D a.test/op@D",
		"a.test/op:v1@D":     "all.test/a/op@D digests.test/op@D tags.test/op@D a.test/op@D",
		"a.test/team/op:v1":  "moved.test/x/op:v1",
		"a.test/team:v1":     "moved.test/x:v1",
		"a.test/teams/op:v1": "all.test/a/teams/op:v1 tags.test/teams/op:v1 a.test/teams/op:v1",
		"a.test:5000/op:v1":  "a.test:5000/op:v1",
		"x.y.wild.test/op@D": "all.test/wild/op@D x.y.wild.test/op@D",
		"x.wild.test/op:v1":  "x.wild.test/op:v1",
		"notwild.test/op@D":  "notwild.test/op@D",
		"busybox":            "all.test/hub/busybox:latest docker.io/library/busybox:latest",
	} {
		parsed, err := parseReference(strings.Replace(ref, "@D", digest, 1))
		require.NoError(t, err)
		var got []string
		for _, source := range rules.sources(parsed) {
			got = append(got, strings.Replace(source.ref, digest, "@D", 1))
		}
		assert.Equal(t, want, strings.Join(got, " "), ref)
	}
}

func TestABadRegistriesConfIsRefusedByName(t *testing.T) {
	for content, want := range map[string]string{
		"[[registry]\n":                                  "line ",
		"[[registry]]\nlocaton = 'a.test'":               "unknown key registry.locaton",
		"[[registry]]\ninsecure = true":                  "needs a prefix or a location",
		"[[registry]]\nlocation = 'https://a.test'":      "no scheme",
		"[[registry]]\nprefix = 'a.*.test'":              "wildcard",
		"[[registry]]\nprefix = 'a.test'\nmirror = [{}]": "a mirror has no location",
		"[[registry]]\nprefix = 'a.test'\nmirror = [{location = 'b.test', pull-from-mirror = 'tags'}]": "pull-from-mirror",
	} {
		file := write(t, t.TempDir(), "registries.conf", content)
		_, err := NewClient(Options{RegistriesConf: file})
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, file)
	}
}

func TestPullsGoThroughMirrors(t *testing.T) {
	origin, broken, mirror := startRegistry(t), startRegistry(t), startRegistry(t)
	broken.inject(answer(http.StatusBadGateway))
	tag := origin.host + "/op:v1"
	pushBundle(t, Options{}, tag, "from the origin")
	_, digest, _ := strings.Cut(pushBundle(t, Options{}, mirror.host+"/copy/op:v1", "from the mirror"), "@")
	dir := t.TempDir()
	client := newClient(t, Options{RegistriesConf: dir})

	got, err := pullBundle(t, client, tag)
	require.NoError(t, err)
	assert.Equal(t, "from the origin", got)

	write(t, dir, "registries.conf", fmt.Sprintf(
		"[[registry]]\nlocation = %q\nblocked = true\nmirror = [{location = %q}, {location = '%s/copy', pull-from-mirror = 'tag-only'}]",
		origin.host, broken.host, mirror.host))
	pinned, err := client.Resolve(t.Context(), tag)
	require.NoError(t, err)
	assert.Equal(t, origin.host+"/op@"+digest, pinned, "the name stays the origin's")
	for _, ref := range []string{tag, WithTagOf(pinned, tag)} {
		got, err = pullBundle(t, client, ref)
		require.NoError(t, err)
		assert.Equal(t, "from the mirror", got)
	}

	_, err = pullBundle(t, client, pinned)
	assert.ErrorContains(t, err, "as "+broken.host+"/op@"+digest+": the registry answered 502")
	assert.ErrorContains(t, err, "registries.conf blocks this registry")
}
