package prepare

import (
	"context"
	"errors"
	"slices"
	"strings"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/bundle"
	"github.com/chandler-olm/chandler/internal/extension/cause"
	"github.com/chandler-olm/chandler/internal/extension/decide"
	"github.com/chandler-olm/chandler/internal/extension/installation"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
	"github.com/chandler-olm/chandler/internal/extension/patch"
	"github.com/chandler-olm/chandler/internal/extension/release"
	"github.com/chandler-olm/chandler/internal/text/truncate"
)

// maxLeftOut keeps the notes far below the limit on annotations.
const maxLeftOut = 4096

// build makes the release for the change. source is the pulled bundle, which may be nil if the change is from a record.
func (p *preparation) build(ctx context.Context, source *Pulled) error {
	change := p.change
	owned, err := p.owned(ctx, false)
	if err != nil {
		return err
	}
	p.Draft = &release.Draft{Notes: p.notes()}
	var required []string
	if source != nil {
		if change.Rerender {
			p.Draft.Notes.CRDsFrom = ""
		}
		p.Draft.Notes.Digest, p.Draft.Notes.Signature = source.Digest, source.Signature
		required, err = source.RequiredCRDs(), p.render(ctx, source.Bundle, owned)
	}
	if change.From != nil && (source == nil || err != nil) {
		p.Draft.Notes, p.StaleConfig = p.notes(), change.Rerender
		p.Draft.Content, err = p.Release.Content(ctx, change.From)
	}
	if err != nil {
		return err
	}
	if change.Kind == decide.Install && p.findsLeftovers(ctx) {
		if owned, err = p.owned(ctx, true); err != nil {
			return err
		}
	}
	if change.Kind != decide.Resume {
		if err := p.CRDs().KeepNewer(ctx, change, p.Draft, owned, required); err != nil {
			return err
		}
	}
	// What has lost its labels is not among owned, but still the deployed release's.
	if deployed := p.History().Deployed(); deployed != nil {
		owned = append(owned, manifest.Refs(deployed.Objects)...)
	}
	p.Draft.Notes.Prune = manifest.Subtract(owned, manifest.RefsOf(p.Draft.Objects)...)
	return p.stage(ctx)
}

func (p *preparation) notes() release.Notes {
	change := p.change
	notes := release.Notes{
		Bundle: change.Bundle, Catalog: change.Catalog, Config: decide.ConfigDigest(p.Extension),
		Step: change.Kind == decide.Upgrade && p.Extension.Spec.Upgrade.Path == v1.UpgradePathStepwise,
	}
	current := p.History().Current()
	if current != nil && current.Notes.Generation == p.Extension.Generation {
		// The way to a rejected bundle may lead through others, and must still end before it.
		if rejected := current.Notes.Rejected; rejected != nil && !rejected.Same(change.Bundle) {
			notes.Rejected = rejected
		}
	}
	switch {
	case change.Listing != nil:
		notes.Requires = change.Listing.Requires
	case change.Kind == decide.Resume:
		notes = change.From.Notes
	case change.Kind == decide.Rollback:
		from := change.From.Notes
		// OLM v1 does not record a configuration. Where the spec has none, the record is taken as it is.
		if from.Config != "" || decide.Config(p.Extension) != nil || len(p.Extension.Spec.Patches) > 0 {
			notes.Config = from.Config
		}
		notes.CertProvider, notes.CRDsFrom, notes.LeftOut = from.CertProvider, from.CRDsFrom, from.LeftOut
		notes.Digest, notes.Signature, notes.Requires, notes.UnmatchedPatches = from.Digest, from.Signature, from.Requires, from.UnmatchedPatches
		notes.RolledBack, notes.Rejected = true, change.Rejected
	case current != nil && (change.Kind == decide.Reconfigure || change.Kind == decide.Rebuild):
		notes.Requires = current.Notes.Requires
		notes.Step, notes.RolledBack = current.Notes.Step, current.Notes.RolledBack && current.Notes.Rejected == nil
		if change.Kind == decide.Rebuild {
			notes.AvailableAt, notes.CRDsFrom = current.Notes.AvailableAt, current.Notes.CRDsFrom
		}
	}
	if install := p.Extension.Status.Install; install != nil && decide.Above(install.Bundle, change.Bundle.Metadata()) {
		notes.DownFrom = append(notes.DownFrom, install.Bundle.Name)
	}
	if deployed := p.History().Deployed(); deployed != nil && decide.Above(deployed.Bundle.Metadata(), change.Bundle.Metadata()) && !slices.Contains(notes.DownFrom, deployed.Bundle.Name) {
		notes.DownFrom = append(notes.DownFrom, deployed.Bundle.Name)
	}
	notes.Generation, notes.TakenOver = p.Extension.Generation, installation.TakenOver(p.Extension, p.History())
	return notes
}

// owned finds the extension's objects from its records, and from their labels where a record is lost or scan is set.
func (p *preparation) owned(ctx context.Context, scan bool) ([]manifest.Ref, error) {
	history := p.History()
	lost := history.Deployed() == nil && decide.Installed(p.Extension, history) != nil
	refs, err := p.Refs(ctx, scan || lost || history.Attempts().Damaged())
	if err != nil {
		return nil, err
	}
	return p.Session.Existing(ctx, refs)
}

// findsLeftovers reports whether an earlier extension of this name may have gone without its uninstall and its
// records. It looks only at the draft's kinds, which spares an ordinary install the search through all.
func (p *preparation) findsLeftovers(ctx context.Context) bool {
	existing, _ := p.Session.Existing(ctx, manifest.RefsOf(p.Draft.Objects))
	return len(existing) > 0 || p.Session.SeesObjects()
}

func (p *preparation) render(ctx context.Context, source *bundle.Bundle, owned []manifest.Ref) error {
	options := bundle.Options{Namespace: p.Extension.Spec.Namespace, Config: decide.Config(p.Extension), CertProvider: bundle.CertBuiltin}
	options.NoCondition = p.staysWithoutCondition(owned)
	if err := p.chooseCertProvider(ctx, source, owned, &options); err != nil {
		return err
	}
	return allocate(ctx, func() (int64, error) {
		err := p.fillDraft(source, options)
		return manifest.Footprint(p.Draft.Objects), err
	})
}

func (p *preparation) fillDraft(source *bundle.Bundle, options bundle.Options) error {
	draft := p.Draft
	rendered, err := bundle.Render(source, options)
	if _, config := errors.AsType[*bundle.ConfigError](err); config {
		return cause.Errorf(v1.CauseInvalidSpec, "spec.config does not suit bundle %s: %w", draft.Notes.Bundle.Name, err)
	}
	if err == nil {
		if rendered, draft.Notes.UnmatchedPatches, err = patch.Apply(rendered, p.Extension.Spec.Patches, p.Session.Owner); err != nil {
			return cause.Errorf(v1.CauseInvalidSpec, "a patch does not suit bundle %s: %w", draft.Notes.Bundle.Name, err)
		}
		draft.Annotations = source.Annotations()
		draft.Notes.Config, draft.Notes.LeftOut = decide.ConfigDigest(p.Extension), truncate.Text(strings.Join(source.LeftOut(), "\n"), maxLeftOut)
		draft.Objects, err = manifest.NewAll(rendered, p.Session.Owner)
	}
	if err != nil {
		return unusable(draft.Notes.Bundle.Name, err)
	}
	return nil
}
