package image

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	podman "go.podman.io/image/v5/docker/reference"
	"go.podman.io/image/v5/pkg/sysregistriesv2"
	"go.podman.io/image/v5/types"
	"pgregory.net/rapid"

	"github.com/chandler-olm/chandler/test/support/seeded"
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
	rules, _, err := loadRules(dir)
	require.NoError(t, err)

	digest := "@sha256:" + strings.Repeat("a", 64)
	for ref, want := range map[string]string{
		"a.test/op:v1":       "all.test/a/op:v1 tags.test/op:v1 a.test/op:v1",
		"a.test/op@D":        "all.test/a/op@D digests.test/op@D a.test/op@D",
		"a.test/op:v1@D":     "all.test/a/op@D digests.test/op@D tags.test/op@D a.test/op@D",
		"a.test/team/op:v1":  "moved.test/x/op:v1",
		"a.test/team:v1":     "moved.test/x:v1",
		"a.test/teams/op:v1": "all.test/a/teams/op:v1 tags.test/teams/op:v1 a.test/teams/op:v1",
		"a.test:5000/op:v1":  "all.test/a:5000/op:v1 tags.test:5000/op:v1 a.test:5000/op:v1",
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

func TestWithoutAPathTheFilesAreThoseThatPodmanReads(t *testing.T) {
	home := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", home)
	t.Setenv("CONTAINERS_REGISTRIES_CONF", "")
	for _, dir := range []string{"registries.conf.d", "registries.d"} {
		require.NoError(t, os.MkdirAll(filepath.Join(home, "containers", dir), 0o700))
	}
	write(t, home, "containers/registries.conf", "[registries.block]\nregistries = ['old.test']")
	write(t, home, "containers/registries.conf.d/a.conf", "[[registry]]\nprefix = '[::1]:5000'\nmirror = [{location = '[::1]:5001', namespace-proxy = 'a.test'}]")
	write(t, home, "containers/registries.d/a.yaml", "docker: {a.test: {lookaside: 'https://signatures.test'}}")
	sourcesOf := func(ref string) []source {
		rules, _, err := loadRules("")
		require.NoError(t, err)
		parsed, err := parseReference(ref)
		require.NoError(t, err)
		return rules.sources(parsed)
	}
	assert.Equal(t, []source{{ref: "old.test/op:v1", blocked: true}}, sourcesOf("old.test/op:v1"))
	assert.Equal(t, []source{{ref: "[::1]:5001/op:v1"}, {ref: "[::1]:5000/op:v1"}}, sourcesOf("[::1]:5000/op:v1"))
	assert.ErrorContains(t, newClient(t, Options{}).Faults(), "registry.mirror.namespace-proxy is ignored")

	loaded, err := loadTrust(write(t, t.TempDir(), PolicyFile, `{"default": [{"type": "reject"}]}`))
	require.NoError(t, err)
	assert.Contains(t, loaded.storage, "a.test")

	t.Setenv("CONTAINERS_REGISTRIES_CONF", write(t, t.TempDir(), "only.conf", ""))
	assert.Len(t, sourcesOf("[::1]:5000/op:v1"), 1)
}

func TestABadRegistriesConfIsRefusedByName(t *testing.T) {
	for content, want := range map[string]string{
		"[[registry]\n":                                       "line ",
		"[[registry]]\nlocaton = 'a.test'":                    "number 1: it needs a prefix or a location",
		"[[registry]]\ninsecure = true":                       "needs a prefix or a location",
		"[[registry]]\nlocation = 'https://a.test'":           "no scheme",
		"[registries.block]\nregistries = ['https://a.test']": "no scheme",
		"[[registry]]\nprefix = 'a.*.test'":                   "wildcard",
		"[[registry]]\nprefix = 'a.test'\nmirror = [{}]":      "a mirror has no location",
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

// This only reads rules, and sends nothing.
func TestRulesMeanWhatTheyMeanToCRIO(t *testing.T) {
	places := []string{"a.test", "a.test:5000", "a.test/team", "a.test/team/op", "a.test/tea", "m.test", "m.test/copy", "x.wild.test", "docker.io/library"}
	place, dir := rapid.SampledFrom(places), t.TempDir()
	table := rapid.Custom(func(t *rapid.T) string {
		prefix := rapid.SampledFrom(append(places, "*.wild.test", "*.test")).Draw(t, "prefix")
		text := fmt.Sprintf("[[registry]]\nprefix = %q\nlater-addition = 1\ninsecure = %t\n", prefix, rapid.Bool().Draw(t, "insecure"))
		if rapid.Bool().Draw(t, "moved") {
			text += fmt.Sprintf("location = %q\n", place.Draw(t, "location"))
		} else if text += fmt.Sprintf("blocked = %t\n", rapid.Bool().Draw(t, "blocked")); prefix[0] != '*' {
			text += fmt.Sprintf("location = %q\n", prefix)
		}
		for range rapid.IntRange(0, 2).Draw(t, "mirrors") {
			text += fmt.Sprintf("[[registry.mirror]]\nlocation = %q\ninsecure = %t\npull-from-mirror = %q\n", place.Draw(t, "mirror"),
				rapid.Bool().Draw(t, "insecure"), rapid.SampledFrom([]string{"", "all", "digest-only", "tag-only"}).Draw(t, "from"))
		}
		return text
	})
	system := &types.SystemContext{SystemRegistriesConfPath: write(t, t.TempDir(), "registries.conf", ""), SystemRegistriesConfDirPath: dir}

	seeded.Check(t, func(rt *rapid.T) {
		for _, file := range []string{"1.conf", "2.conf"} {
			write(t, dir, file, strings.Join(rapid.SliceOfN(table, 0, 4).Draw(rt, file), ""))
		}
		if _, err := sysregistriesv2.TryUpdatingCache(system); err != nil {
			rt.Skip("the rules contradict each other")
		}
		rules, _, err := loadRules(dir)
		require.NoError(rt, err)
		for _, place := range append(places, "x.wild.test:5000") {
			for _, image := range []string{"/op:v1", "/op@sha256:" + strings.Repeat("a", 64)} {
				named, err := podman.ParseNamed(place + image)
				require.NoError(rt, err)
				want := []source{{ref: named.String()}}
				if rule, _ := sysregistriesv2.FindRegistry(system, named.Name()); rule != nil {
					theirs, err := rule.PullSourcesFromReference(named)
					if err != nil {
						continue // A port has been put after a path.
					}
					want = nil
					for _, s := range theirs {
						there, _ := sysregistriesv2.FindRegistry(system, s.Reference.Name())
						want = append(want, source{ref: s.Reference.String(), insecure: s.Endpoint.Insecure, blocked: there != nil && there.Blocked})
					}
				}
				parsed, err := parseReference(named.String())
				require.NoError(rt, err)
				require.Equal(rt, want, rules.sources(parsed))
			}
		}
	})
}
