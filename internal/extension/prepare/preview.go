package prepare

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/extension/cause"
	"github.com/chandler-olm/chandler/internal/extension/crd"
	"github.com/chandler-olm/chandler/internal/extension/diff"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
	"github.com/chandler-olm/chandler/internal/text/truncate"
)

// The bounds of status.plan, which keep it far below the size of an object.
const (
	maxPlanEntries = 50
	maxPlanEntry   = 512
	maxPlanVerdict = 2048
)

// Preview is what rolling out a draft would do.
type Preview struct {
	Bundle v1.BundleMetadata `json:"bundle"`
	// Digest is that of the bundle's image, and SignedBy who vouches for it.
	Digest   string `json:"digest,omitempty"`
	SignedBy string `json:"signedBy,omitempty"`
	diff.Changes
	Adopted  []Adoption      `json:"adopted,omitempty"`
	Verdicts []v1.CRDVerdict `json:"crdVerdicts,omitempty"`
	// KeptCRDs names the CRDs among the removed objects that stay, because they have objects.
	KeptCRDs []string `json:"-"`
}

// describe compares the draft with the deployed release, and judges its CRDs.
func (p *preparation) describe(ctx context.Context) error {
	preview, err := p.compare(ctx)
	if err != nil {
		return err
	}
	preview.Bundle, preview.Digest, preview.SignedBy = p.change.Bundle.Metadata(), p.Draft.Notes.Digest, p.Draft.Notes.Signature.By
	for _, object := range p.Draft.Objects {
		if !object.Is(manifest.CRDKind) || !slices.ContainsFunc(preview.CRDs, func(c diff.CRDChange) bool { return c.Name == object.Name }) {
			continue
		}
		verdict := v1.CRDVerdict{Name: object.Name, Safe: true}
		if _, err := p.CRDs().Check(ctx, p.enforcement(), object); crd.IsRefusal(err) {
			verdict.Safe, verdict.Message = false, err.Error()
		} else if err != nil {
			return fmt.Errorf("planning the upgrade to %s: %w", p.change.Bundle.Name, err)
		}
		preview.Verdicts = append(preview.Verdicts, verdict)
	}
	p.Preview = preview
	kept, err := p.CRDs().Unprunable(ctx, p.Draft.Notes.Prune)
	for _, ref := range kept {
		if slices.ContainsFunc(preview.Removed, func(o diff.Object) bool { return o.Kind == ref.Kind && o.Name == ref.Name }) {
			preview.KeptCRDs = append(preview.KeptCRDs, ref.Name)
		}
	}
	return err
}

func (p *preparation) compare(ctx context.Context) (_ *Preview, err error) {
	if p.adopts() {
		return p.describeAdoption(ctx)
	}
	var installed []manifest.Object
	if p.History().Deployed() != nil {
		installed, err = p.RecordedObjects(ctx)
	}
	if err != nil {
		return nil, err
	}
	return p.compareWith(ctx, manifest.Contents(installed))
}

func (p *preparation) compareWith(ctx context.Context, before []*unstructured.Unstructured) (*Preview, error) {
	preview := &Preview{}
	return preview, allocate(ctx, func() (footprint int64, _ error) {
		preview.Changes = diff.Compare(before, manifest.Contents(p.Draft.Objects))
		for _, object := range preview.Changed {
			for _, field := range object.Fields {
				footprint += int64(len(field.Path) + len(field.Before) + len(field.After))
			}
		}
		return footprint, nil
	})
}

// Plan cuts a preview, and what is in its way, down to what status.plan holds. Refusals come before the verdicts that pass.
func (p *Preview) Plan(extension *v1.ClusterExtension, inTheWay error) *v1.UpgradePlan {
	// A request that has failed says nothing about the upgrade.
	obstacles := slices.DeleteFunc(cause.Of(inTheWay), func(c v1.Cause) bool { return c.Type == v1.CauseRequestFailed })
	status := &v1.UpgradePlan{Bundle: p.Bundle, Digest: p.Digest, SignedBy: p.SignedBy}
	status.Obstacles = cause.Listed(extension, firstOf(obstacles, &status.Omitted))
	bounded := func(entries []string) []string {
		var kept []string
		for _, entry := range firstOf(entries, &status.Omitted) {
			kept = append(kept, truncate.Text(entry, maxPlanEntry))
		}
		return kept
	}
	status.Added, status.Changed, status.Removed = bounded(names(p.Added)), bounded(names(p.Changed)), bounded(names(p.Removed))
	status.PermissionsGained, status.PermissionsLost = bounded(p.PermissionsGained), bounded(p.PermissionsLost)
	status.ImagesAdded, status.ImagesRemoved = bounded(p.ImagesAdded), bounded(p.ImagesRemoved)

	var refused, passed []v1.CRDVerdict
	for _, verdict := range p.Verdicts {
		if verdict.Message = truncate.Text(verdict.Message, maxPlanVerdict); verdict.Safe {
			passed = append(passed, verdict)
		} else {
			refused = append(refused, verdict)
		}
	}
	status.CRDs = firstOf(append(refused, passed...), &status.Omitted)
	status.Fields, status.OmittedFields = planFields(p.Changed)
	return status
}

func firstOf[T any](entries []T, omitted *int32) []T {
	kept := min(len(entries), maxPlanEntries)
	*omitted += int32(len(entries) - kept)
	return entries[:kept]
}

func names(objects []diff.Object) []string {
	list := make([]string, len(objects))
	for i, object := range objects {
		list[i] = object.String()
	}
	return list
}
