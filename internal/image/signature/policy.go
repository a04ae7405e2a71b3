package signature

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chandler-olm/chandler/internal/text/truncate"
)

// transport is the one by which images come from registries. The scopes of the others never apply.
const transport = "docker"

// Policy is a policy.json with its keys. The nil policy accepts anything.
type Policy struct {
	fallback []requirement
	scopes   map[string][]requirement
}

// ReadFile returns the file at a path that a policy names.
type ReadFile func(path string) ([]byte, error)

// Parse refuses unknown and repeated keys, so that no requirement is ever ignored.
func Parse(text []byte, readFile ReadFile) (*Policy, error) {
	var file struct {
		Default    []jsontext.Value                       `json:"default"`
		Transports map[string]map[string][]jsontext.Value `json:"transports"`
	}
	err := json.Unmarshal(text, &file, json.RejectUnknownMembers(true))
	if err != nil {
		return nil, malformed(err)
	}
	policy := &Policy{scopes: map[string][]requirement{}}
	if policy.fallback, err = parseRequirements(file.Default, readFile); err != nil {
		return nil, fmt.Errorf("the default: %w", err)
	}
	for _, scope := range slices.Sorted(maps.Keys(file.Transports[transport])) {
		if policy.scopes[scope], err = parseRequirements(file.Transports[transport][scope], readFile); err != nil {
			return nil, fmt.Errorf("the scope %q: %w", scope, err)
		}
	}
	return policy, nil
}

// malformed words a decoder's error, whose own text varies between processes on purpose.
func malformed(err error) error {
	semantic, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return fmt.Errorf("it is not valid JSON: %w", err)
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("the key %q is unknown or not supported", semantic.JSONPointer.LastToken())
	}
	return fmt.Errorf("the value at %q is malformed", semantic.JSONPointer)
}

// Standalone returns a policy.json with the same meaning that holds its keys itself. Equal policies give equal text.
func (p *Policy) Standalone() ([]byte, error) {
	file := map[string]any{"default": p.fallback, "transports": map[string]any{transport: p.scopes}}
	return json.Marshal(file, json.Deterministic(true), jsontext.WithIndent("  "))
}

// UsesLookaside reports whether any image needs a signature from a lookaside server.
func (p *Policy) UsesLookaside() bool {
	all := slices.Concat(append(slices.Collect(maps.Values(p.scopes)), p.fallback)...)
	return slices.ContainsFunc(all, func(r requirement) bool { return r.Type == signedBy })
}

// AcceptsUnsigned reports whether an image passes by its name alone.
func (p *Policy) AcceptsUnsigned(image string) bool {
	if p == nil {
		return true
	}
	named, err := parseImage(image)
	if err != nil {
		return false
	}
	_, requirements := p.requirementsOf(named)
	return !slices.ContainsFunc(requirements, func(r requirement) bool { return r.Type != acceptAnything })
}

// Source fetches the signatures of one manifest, one at a time, until accepts is true of one.
type Source interface {
	// Simple fetches OpenPGP signed messages.
	Simple(accepts func([]byte) bool) (bool, error)
	Sigstore(accepts func(Attachment) bool) (bool, error)
	Bundles(accepts func(Bundle) bool) (bool, error)
}

// Rejection is a verdict, as opposed to a failure to fetch signatures.
type Rejection struct{ error }

// reasonOf cuts an error short, since it may quote a signature.
func reasonOf(err error) string { return truncate.Text(err.Error(), 1000) }

func rejectionf(reasons []string, format string, args ...any) error {
	slices.Sort(reasons)
	return Rejection{fmt.Errorf("%s: %s", fmt.Sprintf(format, args...), strings.Join(slices.Compact(reasons), "; "))}
}

// Verify names the signers if the policy accepts a manifest under the name image, which is the reference as the user
// wrote it, whichever mirror has answered.
func (p *Policy) Verify(image, digest string, source Source) (signers []string, _ error) {
	named, err := parseImage(image)
	if err != nil {
		return nil, Rejection{fmt.Errorf("the signature policy cannot judge that reference: %w", err)}
	}
	scope, requirements := p.requirementsOf(named)
	for _, r := range requirements {
		switch signer, reasons, err := r.meet(named, digest, source); {
		case err != nil:
			return nil, err
		case len(reasons) > 0:
			return nil, rejectionf(reasons, "the signature policy refuses it (%s, by %s)", r.Type, scope)
		case signer != "":
			signers = append(signers, signer)
		}
	}
	return signers, nil
}

// requirementsOf returns those of the most specific scope, and what to call it.
func (p *Policy) requirementsOf(image reference.Named) (string, []requirement) {
	for _, scope := range append(scopesOf(image), "") {
		if requirements, ok := p.scopes[scope]; ok {
			return fmt.Sprintf("the scope %q", scope), requirements
		}
	}
	return "the default", p.fallback
}

// parseImage leaves exactly one of a digest and a tag.
func parseImage(image string) (reference.Named, error) { return reference.ParseDockerRef(image) }

// scopesOf lists the scopes that hold an image, the most specific first.
func scopesOf(image reference.Named) []string {
	scopes := []string{image.String(), image.Name()}
	for name := image.Name(); strings.Contains(name, "/"); {
		name = name[:strings.LastIndex(name, "/")]
		scopes = append(scopes, name)
	}
	host, _, _ := strings.Cut(reference.Domain(image), ":")
	for strings.Contains(host, ".") {
		_, host, _ = strings.Cut(host, ".")
		scopes = append(scopes, "*."+host)
	}
	return scopes
}
