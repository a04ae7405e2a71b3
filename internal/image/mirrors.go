package image

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"go.podman.io/image/v5/pkg/sysregistriesv2"

	"github.com/chandler-olm/chandler/internal/text/decode"
)

// rule is a [[registry]] table of containers-registries.conf(5). Its library would refuse files that must go on
// working here: those of version 1, with a prefix and no location, or with an IPv6 address. So that supplies the
// types, and the tests use it to check how rules are matched.
type rule sysregistriesv2.Registry

type rules []rule

// source is one place to get an image from.
type source struct {
	ref               string
	insecure, blocked bool
}

// loadRules reads a file or a folder, or with an empty path what Podman reads. ignored names the keys that have no effect.
func loadRules(path string) (all rules, ignored []error, _ error) {
	files, err := ruleFiles(path)
	if err != nil {
		return nil, nil, &SettingsError{fmt.Errorf("reading registries.conf: %w", err)}
	}
	for _, file := range files {
		var found rules
		var unknown []string
		content, err := os.ReadFile(file)
		if err == nil {
			found, unknown, err = parseRules(content)
		}
		if err != nil {
			return nil, nil, &SettingsError{fmt.Errorf("reading %s: %w", file, err)}
		}
		for _, key := range unknown {
			ignored = append(ignored, fmt.Errorf("reading %s: the unknown key %s is ignored", file, key))
		}
		all = append(all, found...)
	}
	return all, ignored, nil
}

func ruleFiles(path string) ([]string, error) {
	// Podman's variable names only a file.
	if named := os.Getenv(registriesConf.EnvironmentName); path == "" && isDir(named) {
		path = named
	}
	if path == "" {
		return defaultFiles(registriesConf)
	}
	files, err := filesAt(path)
	return slices.DeleteFunc(files, func(file string) bool { return file != path && filepath.Ext(file) != ".conf" }), err
}

// MirrorRules checks the content of a registries.conf, and returns what it says of each prefix, in a form
// that is only good for comparing.
func MirrorRules(content []byte) (map[string]string, error) {
	found, _, err := parseRules(content)
	byPrefix := map[string]string{}
	for _, r := range found {
		r.Location, r.MirrorByDigestOnly = cmp.Or(r.Location, r.Prefix), false // normalize has passed the last on to the mirrors.
		byPrefix[r.Prefix] = fmt.Sprint(r)
	}
	return byPrefix, err
}

func parseRules(content []byte) (all rules, unknown []string, _ error) {
	var conf struct {
		Rules []sysregistriesv2.Registry `toml:"registry"`
		sysregistriesv2.V1RegistriesConf
	}
	text, _ := decode.Bytes(content)
	meta, err := toml.Decode(string(text), &conf)
	if err != nil {
		return nil, nil, err
	}
	// Unknown keys are passed over, as CRI-O does. Other tables are for other tools, but a slip in a rule is worth a word.
	undecoded := meta.Undecoded()
	for _, key := range meta.Keys() {
		if key[0] == "registry" && key[len(key)-1] == "namespace-proxy" {
			undecoded = append(undecoded, key)
		}
	}
	for _, key := range undecoded {
		if key[0] == "registry" {
			unknown = append(unknown, key.String())
		}
	}
	lists, err := conf.ConvertToV2()
	if err != nil {
		return nil, nil, errNotAPlace
	}
	// Within a file the first rule for a prefix holds. A later file overrides it.
	seen := map[string]bool{}
	for i, registry := range append(conf.Rules, lists.Registries...) {
		r := rule(registry)
		if err := r.normalize(); err != nil {
			return nil, nil, fmt.Errorf("[[registry]] number %d: %w", i+1, err)
		}
		if !seen[r.Prefix] {
			all, seen[r.Prefix] = append(all, r), true
		}
	}
	return all, unknown, nil
}

// errNotAPlace quotes nothing, since that may be a password.
var errNotAPlace = errors.New("a prefix or location is a host and a path, with no scheme such as https:// and no login")

func (r *rule) normalize() error {
	r.Prefix = cmp.Or(r.Prefix, r.Location)
	if r.Prefix == "" {
		return errors.New("it needs a prefix or a location")
	}
	if rest, wild := strings.CutPrefix(r.Prefix, "*."); strings.Contains(rest, "*") || (wild && strings.ContainsAny(rest, "/:@")) {
		return fmt.Errorf("a wildcard prefix has the form *.example.com, not %q", r.Prefix)
	}
	places := []*string{&r.Prefix, &r.Location}
	for i := range r.Mirrors {
		m := &r.Mirrors[i]
		if m.Location == "" {
			return errors.New("a mirror has no location")
		}
		if !slices.Contains([]string{"", sysregistriesv2.MirrorAll, sysregistriesv2.MirrorByDigestOnly, sysregistriesv2.MirrorByTagOnly}, m.PullFromMirror) {
			return fmt.Errorf("pull-from-mirror is %q, not all, digest-only or tag-only", m.PullFromMirror)
		}
		if r.MirrorByDigestOnly {
			if m.PullFromMirror != "" {
				return errors.New("mirror-by-digest-only and pull-from-mirror exclude each other")
			}
			m.PullFromMirror = sysregistriesv2.MirrorByDigestOnly
		}
		places = append(places, &m.Location)
	}
	for _, place := range places {
		host, rest, _ := strings.Cut(*place, "/")
		if strings.Contains(*place, "://") || strings.Contains(host, "@") {
			return errNotAPlace
		}
		*place = strings.TrimRight(canonicalHost(host)+"/"+rest, "/")
	}
	return nil
}

// match returns what is left of ref after the rule's prefix. As for CRI-O, a host stands for all of its ports.
func (r rule) match(ref string) (rest string, ok bool) {
	if domain, wild := strings.CutPrefix(r.Prefix, "*"); wild {
		end := strings.IndexAny(ref+"/", ":/")
		return ref[end:], strings.HasSuffix(ref[:end], domain)
	}
	rest, ok = strings.CutPrefix(ref, r.Prefix)
	return rest, ok && (rest == "" || strings.Contains("/:@", rest[:1]))
}

// governing returns the rule with the longest matching prefix. Of two as long it is the wildcard, and of equal ones the last.
func (all rules) governing(ref string) (best rule, rest string) {
	for _, r := range all {
		if tail, ok := r.match(ref); ok && cmp.Or(len(r.Prefix)-len(best.Prefix), strings.Compare(best.Prefix, r.Prefix)) >= 0 {
			best, rest = r, tail
		}
	}
	return best, rest
}

// sources lists where to pull from, in order: the mirrors, then the registry itself.
func (all rules) sources(ref reference) []source {
	r, rest := all.governing(ref.canonical())
	var sources []source
	for _, m := range r.Mirrors {
		if (m.PullFromMirror == sysregistriesv2.MirrorByDigestOnly && ref.digest == "") || (m.PullFromMirror == sysregistriesv2.MirrorByTagOnly && ref.tag == "") {
			continue
		}
		sources = append(sources, source{ref: m.Location + rest, insecure: m.Insecure})
	}
	own := source{ref: ref.canonical(), insecure: r.Insecure, blocked: r.Blocked}
	if r.Location != "" && r.Location != r.Prefix {
		own.ref = r.Location + rest
	}
	sources = append(sources, own)
	for i := range sources { // A mirror may have a rule of its own.
		there, _ := all.governing(sources[i].ref)
		sources[i].blocked = sources[i].blocked || there.Blocked
	}
	return sources
}
