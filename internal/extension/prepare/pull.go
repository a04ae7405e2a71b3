package prepare

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/budget"
	"github.com/chandler-olm/chandler/internal/bundle"
	"github.com/chandler-olm/chandler/internal/catalog/fbc"
	"github.com/chandler-olm/chandler/internal/extension/cause"
	"github.com/chandler-olm/chandler/internal/extension/decide"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
	"github.com/chandler-olm/chandler/internal/extension/release"
	"github.com/chandler-olm/chandler/internal/extension/source"
	"github.com/chandler-olm/chandler/internal/image"
	"github.com/chandler-olm/chandler/internal/text/truncate"
)

// Images pulls bundle images, and checks their signatures.
type Images interface {
	PullBundle(ctx context.Context, ref string, verify ...*v1.Verification) (image.Pulled, error)
}

// Pulled is a bundle, and what is known of its image. Nobody may change it.
type Pulled struct {
	*bundle.Bundle
	Digest    string
	Signature release.Signature
}

// Puller pulls the bundles of one extension. It keeps the last if there is room, so that a change that keeps
// failing does not ask the registry each time. It is safe for concurrent use.
type Puller struct {
	Images Images
	// Failure is the format of a failed pull's first words, given the bundle's name.
	Failure string

	mu   sync.Mutex
	last struct {
		wanted release.Bundle
		trust  decide.Trust
		*Pulled
	}
	// minKubeVersions holds, by image, what the bundles that were pulled have demanded.
	minKubeVersions map[string]string
}

// Pull fetches, verifies and reads a bundle. A digest, unless it is empty, overrules the image's tag.
func (p *Puller) Pull(ctx context.Context, wanted release.Bundle, digest string, trust decide.Trust) (*Pulled, error) {
	p.mu.Lock()
	last := p.last
	p.mu.Unlock()
	if last.Pulled != nil && last.wanted.Image == wanted.Image && (digest == "" || digest == last.Digest) && reflect.DeepEqual(last.trust, trust) {
		return last.Pulled, budget.Take(ctx, last.Footprint())
	}

	name := cmp.Or(wanted.Name, wanted.Image)
	files, err := p.Images.PullBundle(ctx, wanted.At(digest), trust.Verify...)
	if err != nil {
		return nil, ImageError(err, name, p.Failure)
	}
	pulled := &Pulled{Digest: files.Digest, Signature: trust.Signature}
	pulled.Signature.By = cmp.Or(files.SignedBy, trust.Signature.By)
	if err := allocate(ctx, func() (_ int64, err error) {
		if pulled.Bundle, err = bundle.Load(files.Files); err != nil {
			return 0, unusable(name, err)
		}
		var objects []*unstructured.Unstructured
		for _, shipped := range pulled.Manifests {
			objects = append(objects, shipped.Object)
		}
		manifest.ShareSchemas(objects)
		return pulled.Footprint(), nil
	}); err != nil {
		return nil, err
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.last.Pulled = nil; mayKeep(pulled) {
		p.last.wanted, p.last.trust, p.last.Pulled = wanted, trust, pulled
	}
	if p.minKubeVersions == nil {
		p.minKubeVersions = map[string]string{}
	}
	p.minKubeVersions[wanted.Image] = truncate.Text(pulled.MinKubeVersion(), fbc.MaxVersionBytes)
	return pulled, nil
}

// Forget frees the last bundle, so that its tag is looked up again.
func (p *Puller) Forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.last.Pulled = nil
}

func (p *Puller) minKubeVersion(listing *fbc.Bundle) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return cmp.Or(listing.MinKubeVersion, p.minKubeVersions[listing.Image])
}

// minimums counts the images whose demands are known.
func (p *Puller) minimums() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.minKubeVersions)
}

// ImageError gives the failure to get a bundle's image its cause. failure is as in [Puller].
func ImageError(err error, name, failure string) error {
	if _, misconfigured := errors.AsType[*image.SettingsError](err); misconfigured {
		return cause.Errorf(v1.CauseInvalidRegistrySettings, failure+": %w", name, err)
	}
	if _, untrusted := errors.AsType[*image.UntrustedError](err); untrusted {
		return cause.Errorf(v1.CauseUntrustedImage, "bundle %s is not trusted: %w", name, err)
	}
	return cause.Errorf(v1.CausePullFailed, failure+": %w", name, err)
}

func unusable(name string, err error) error {
	return cause.Errorf(v1.CauseUnusableBundle, "bundle %s cannot be used: %w", name, err)
}

// pull gets the change's bundle. Where that was reviewed, verified or named on its own, rendering it again
// takes the very image that was installed, wherever its tag points by now.
func (p *preparation) pull(ctx context.Context) (*Pulled, error) {
	change, extension := p.change, p.Extension
	guarded := extension.Spec.Upgrade.Approval == v1.UpgradeApprovalManual || source.Image(extension) != ""
	digest := change.Digest
	var recorded *release.Signature
	switch record := cmp.Or(change.From, p.History().Current()); {
	case change.Kind == decide.Install || change.Kind == decide.Upgrade:
	case record == nil && guarded && extension.Status.Install != nil:
		digest = extension.Status.Install.Digest
	case record == nil || record.Bundle.Image != change.Bundle.Image:
	case change.Bundle.NamedDigest() != "":
		recorded = &record.Notes.Signature
	case digest == "" && record.Notes.Digest != "" && (guarded || record.Notes.Signature != release.Signature{}):
		digest, recorded = record.Notes.Digest, &record.Notes.Signature
	}
	return p.env.Puller.Pull(ctx, change.Bundle, digest, decide.TrustIn(extension, change.Bundle, change.Catalog, p.catalogs, recorded))
}
