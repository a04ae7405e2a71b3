package image

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// These only read text, and send nothing.

func FuzzRulesKeepTheDigestAndEndWithTheRegistryItself(f *testing.F) {
	f.Add("[[registry]]\nprefix = '*.test'\nmirror = [{location = 'm.test/a/', pull-from-mirror = 'digest-only'}]", "a.test/op:v1")
	f.Add("[registries.block]\nregistries = ['a.test']\n[[registry]]\nprefix = 'A.test:5000/op'\nlocation = 'b.test'", "a.test:5000/op")
	f.Add("", "/")
	f.Fuzz(func(t *testing.T, conf, image string) {
		all, _, _ := parseRules([]byte(conf))
		digest := "@sha256:" + strings.Repeat("a", 64)
		ref, err := parseReference(image + digest)
		if err != nil {
			return
		}
		again, err := parseReference(ref.canonical())
		require.NoError(t, err)
		require.Equal(t, ref.canonical(), again.canonical())
		sources := all.sources(ref)
		for _, source := range sources {
			require.True(t, strings.HasSuffix(source.ref, digest), source.ref)
		}
		governing, _ := all.governing(ref.canonical())
		require.True(t, sources[len(sources)-1].blocked || !governing.Blocked)
	})
}

func FuzzAnErrorQuotesNoPassword(f *testing.F) {
	f.Add(`{"auths": {"https://a.test/v1/": {"username": "u", "password": `, `}, "b.test": {"auth": 1}}}`)
	f.Add(`{"a.test": {"auth": `, `}}`)
	f.Fuzz(func(t *testing.T, before, after string) {
		const password = "hunter2"
		if strings.Contains(strings.ToLower(before+after), "hunter") || strings.HasPrefix(strings.TrimSpace(after), ":") {
			t.Skip("it is a key")
		}
		if _, err := parseLogins(PullSecret{Origin: "a file", Config: []byte(before + `"` + password + `"` + after)}); err != nil {
			require.NotContains(t, err.Error(), password)
		}
	})
}
