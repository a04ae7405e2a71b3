package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	olmv1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/image/signature"
)

// Verify resolves ref, and checks it against the signature policy and each verification that is not nil. It unpacks
// nothing, and a digest that needs no signature costs no request. A refusal is an [*UntrustedError].
func (c *Client) Verify(ctx context.Context, ref string, verify ...*olmv1.Verification) (digest, signedBy string, err error) {
	pulled, err := c.pull(ctx, ref, bundleNames, verify, nil)
	return pulled.Digest, pulled.SignedBy, err
}

// VerifyCatalog is Verify for what [WithTagOf] returns.
func (c *Client) VerifyCatalog(ctx context.Context, ref string, verify *olmv1.Verification) (signedBy string, err error) {
	pulled, err := c.pull(ctx, ref, catalogNames, []*olmv1.Verification{verify}, nil)
	return pulled.SignedBy, err
}

// Signers names a verification's keys and identities as SignedBy would. It fails if one cannot be used.
func Signers(verify *olmv1.Verification) ([]string, error) {
	signers, err := signature.NewSigners(verify)
	if err != nil {
		return nil, err
	}
	return signers.Names(), nil
}

// PublicKeys returns the keys in a PEM file, without anything else that it holds. It fails on a private key.
func PublicKeys(file string) (string, error) { return signature.PublicKeys(file) }

// demands are all that one image must meet.
type demands struct {
	trust
	// names are those that the policy may accept it under.
	names   []string
	signers []*signature.Signers
}

func (c *Client) demandsOn(names []string, verify []*olmv1.Verification) (d demands, err error) {
	if d.trust, err = loadTrust(c.opts.SignaturePolicy); err != nil {
		return demands{}, &UntrustedError{&SettingsError{err}}
	}
	d.names = names
	for _, spec := range verify {
		if spec == nil {
			continue
		}
		signers, err := signature.NewSigners(spec)
		if err != nil {
			return demands{}, &UntrustedError{fmt.Errorf("spec.verify cannot be used: %w", err)}
		}
		d.signers = append(d.signers, signers)
	}
	return d, nil
}

func (d demands) policyIsMet() bool { return slices.ContainsFunc(d.names, d.policy.AcceptsUnsigned) }

func (d demands) none() bool { return len(d.signers) == 0 && d.policyIsMet() }

// check names the signers of img, which is the chosen platform of the manifest at top, in the place at.
// The policy wants that platform signed, as Podman does. spec.verify also takes the list's signature, which cosign makes.
func (c *Client) check(ctx context.Context, d demands, at name.Reference, top string, img v1.Image, options []remote.Option) (string, error) {
	chosen, err := img.Digest()
	if err != nil {
		return "", err
	}
	source := func(digest string, location signature.Location) signature.Source {
		return signatures{ctx, c, location, at.Context().Digest(digest), options}
	}
	var names []string
	for _, signers := range d.signers {
		signer, err := signers.Verify(slices.Compact([]string{top, chosen.String()}), func(digest string) signature.Source {
			return source(digest, signature.Location{Attachments: true})
		})
		if err != nil {
			return "", asUntrusted(err)
		}
		names = append(names, signer)
	}
	if !d.policyIsMet() {
		location, err := d.storage.Locate(at.Name(), chosen.String())
		if err != nil {
			return "", err
		}
		signers, err := d.askPolicy(chosen.String(), source(chosen.String(), location))
		if err != nil {
			return "", asUntrusted(err)
		}
		names = append(names, signers...)
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", "), nil
}

func (d demands) askPolicy(digest string, source signature.Source) (_ []string, first error) {
	for _, name := range d.names {
		signers, err := d.policy.Verify(name, digest, source)
		if _, rejected := errors.AsType[signature.Rejection](err); !rejected {
			return signers, err
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

func asUntrusted(err error) error {
	if _, rejected := errors.AsType[signature.Rejection](err); rejected {
		return &UntrustedError{err}
	}
	return err
}
