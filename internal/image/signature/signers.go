package signature

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"

	olmv1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/text/decode"
)

// Signers is a spec.verify that is ready for use.
type Signers struct {
	keys       []publicKey
	identities []olmv1.SignerIdentity
	keyless    *verify.Verifier
}

// NewSigners fails if a key or the trusted root cannot be used.
func NewSigners(spec *olmv1.Verification) (*Signers, error) {
	s := &Signers{identities: spec.Identities}
	for i, text := range spec.PublicKeys {
		keys, err := parsePublicKeys([]byte(text))
		if err != nil {
			return nil, fmt.Errorf("publicKeys[%d]: %w", i, err)
		}
		s.keys = append(s.keys, keys...)
	}
	if len(s.identities) == 0 {
		if len(s.keys) == 0 {
			return nil, errors.New("it has neither publicKeys nor identities")
		}
		return s, nil
	}

	text, _ := decode.Bytes([]byte(spec.TrustedRoot))
	trusted, err := root.NewTrustedRootFromJSON(text)
	if err != nil { // Not wrapped: the decoder's text varies on purpose.
		return nil, errors.New("trustedRoot is not a valid trusted_root.json")
	}
	if len(trusted.FulcioCertificateAuthorities()) == 0 {
		return nil, errors.New("trustedRoot has no certificate authority")
	}
	s.keyless, err = verify.NewVerifier(trusted, evidence(trusted)...)
	return s, err
}

// evidence asks for a proof from each kind of log that the root has. If nothing in it can tell when a signature
// was made, the certificate must be valid now.
func evidence(trusted root.TrustedMaterial) []verify.VerifierOption {
	options := []verify.VerifierOption{verify.WithObserverTimestamps(1)}
	if len(trusted.RekorLogs()) > 0 {
		options = append(options, verify.WithTransparencyLog(1))
	} else if len(trusted.TimestampingAuthorities()) == 0 {
		options = []verify.VerifierOption{verify.WithCurrentTime()}
	}
	if len(trusted.CTLogs()) > 0 {
		options = append(options, verify.WithSignedCertificateTimestamps(1))
	}
	return options
}

// Names lists the keys and identities, as [Signers.Verify] names them.
func (s *Signers) Names() (names []string) {
	for _, key := range s.keys {
		names = append(names, key.String())
	}
	for _, identity := range s.identities {
		names = append(names, identityName(identity))
	}
	return names
}

func identityName(identity olmv1.SignerIdentity) string {
	return identity.Subject + " (" + identity.Issuer + ")"
}

// Verify names the signer of any one of the manifests, which are by digest in the order in which to try them.
func (s *Signers) Verify(digests []string, source func(digest string) Source) (signer string, _ error) {
	var reasons []string
	var unread error
	for _, digest := range digests {
		accepts := func(signed cosigned, err error) bool {
			if err == nil {
				signer, err = s.signerOf(signed)
			}
			if err != nil {
				reasons = append(reasons, reasonOf(err))
			}
			return err == nil
		}
		accepted, err1 := source(digest).Sigstore(func(a Attachment) bool { return accepts(a.open(digest)) })
		if accepted {
			return signer, nil
		}
		accepted, err2 := source(digest).Bundles(func(b Bundle) bool { return accepts(b.open(digest)) })
		if accepted {
			return signer, nil
		}
		unread = cmp.Or(unread, err1, err2)
	}
	if unread != nil {
		return "", unread
	}
	if len(reasons) == 0 {
		reasons = []string{"it has no signature"}
	}
	return "", rejectionf(reasons, "spec.verify refuses it")
}

func (s *Signers) signerOf(signed cosigned) (string, error) {
	for _, key := range s.keys {
		if key.signed(signed.message, signed.signature) {
			return key.String(), nil
		}
	}
	if s.keyless == nil || signed.keyless == nil {
		return "", errors.New("a signature is not by any of the trusted keys or identities")
	}
	// The identity is compared below, so that a refusal can name one that the authority vouches for.
	result, err := s.keyless.Verify(signed.keyless, verify.NewPolicy(signed.artifact, verify.WithoutIdentitiesUnsafe()))
	if err != nil {
		stage, _, _ := strings.Cut(err.Error(), ":") // The rest can hold times, and text from the registry.
		return "", fmt.Errorf("a keyless signature does not hold up against trustedRoot (%s)", stage)
	}
	certificate := result.Signature.Certificate
	identity := olmv1.SignerIdentity{Issuer: certificate.Issuer, Subject: certificate.SubjectAlternativeName}
	if !slices.Contains(s.identities, identity) {
		return "", fmt.Errorf("a signature is by %q, who is not among the identities", identityName(identity))
	}
	return identityName(identity), nil
}
