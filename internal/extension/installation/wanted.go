package installation

import (
	"context"
	"errors"
	"slices"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/budget"
	"github.com/chandler-olm/chandler/internal/extension/cause"
	"github.com/chandler-olm/chandler/internal/extension/crd"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
	"github.com/chandler-olm/chandler/internal/extension/overlap"
	"github.com/chandler-olm/chandler/internal/extension/release"
)

// Recorded returns what repair keeps in the cluster once any switch has ended: the deployed release, except
// where a failed rollout has left a newer CRD. A CRD whose origin is not known is left out, since it may be
// newer too. It makes no request while the watches are sound.
func (i *Installation) Recorded(ctx context.Context) []manifest.Entry {
	deployed := i.History().Deployed()
	entries := make([]manifest.Entry, 0, len(deployed.Objects))
	for _, entry := range deployed.Objects {
		record := i.supplier(ctx, entry.Ref)
		if record == nil {
			continue
		}
		if record != deployed {
			entry, _ = manifest.Find(record.Objects, entry.Ref)
			entry.Variant = crd.Borrowed
		}
		entries = append(entries, entry)
	}
	return entries
}

// RecordedObjects reads the content of [Installation.Recorded] from the records.
func (i *Installation) RecordedObjects(ctx context.Context) ([]manifest.Object, error) {
	deployed := i.History().Deployed()
	own, err := i.Release.Content(ctx, deployed)
	if err != nil {
		return nil, err
	}
	objects := make([]manifest.Object, 0, len(own.Objects))
	for _, object := range own.Objects {
		record := i.supplier(ctx, object.Ref)
		if record == nil {
			continue
		}
		if record != deployed {
			if object, _, err = i.CRDs().Borrow(ctx, record, object.Ref, own.Objects); err != nil {
				return nil, err
			}
		}
		objects = append(objects, object)
	}
	return objects, nil
}

// supplier returns the record that one of the deployed release's objects is repaired from, or nil.
func (i *Installation) supplier(ctx context.Context, ref manifest.Ref) *release.Record {
	if !ref.Is(manifest.CRDKind) {
		return i.History().Deployed()
	}
	// A CRD that cannot be read holds up no other repair. Assessing the release reports it.
	record, _ := i.CRDs().Origin(ctx, ref)
	return record
}

// Staged returns a release's objects as they stand at one point of its switch. earlier holds those that
// only the serving releases have.
func (i *Installation) Staged(ctx context.Context, objects []manifest.Object, serving *release.Serving, stage overlap.Stage) (own, earlier []manifest.Object, err error) {
	if serving == nil || stage.Phase == overlap.Switch {
		return objects, nil, nil
	}
	if serving.Adopted {
		return overlap.WithoutRecords(stage, objects, serving.Waiting), nil, nil
	}
	var releases [][]manifest.Object
	for _, revision := range serving.Revisions {
		record := i.History().Revision(revision)
		if record == nil || record.Damage != nil {
			return overlap.WithoutRecords(stage, objects, serving.Waiting), nil, nil //nolint:nilerr // A damaged record counts as a lost one.
		}
		content, err := i.Release.Content(ctx, record)
		if errors.Is(err, budget.ErrTooLarge) {
			return nil, nil, cause.Errorf(v1.CauseReleaseTooLarge, "the release cannot be held in memory beside the %d whose pods serve: "+
				"raise the controller's memory limit, or set spec.upgrade.strategy to Immediate", len(serving.Revisions))
		}
		if err != nil {
			return nil, nil, err
		}
		releases = append(releases, content.Objects)
	}
	if own, earlier, err = overlap.Objects(stage, releases, objects, i.Session.Owner); err != nil {
		return nil, nil, err
	}
	// A release that came between may have left a newer CRD.
	return own, slices.DeleteFunc(earlier, func(object manifest.Object) bool {
		if !object.Is(manifest.CRDKind) {
			return false
		}
		live, err := i.Session.Inspect(ctx, object.Ref)
		return err != nil || live.Exists() && live.Stamp != object.Digest
	}), nil
}

// Deployments returns those of the deployed release, and those that it retires.
func (i *Installation) Deployments() (current, retired []manifest.Ref) {
	deployed := i.History().Deployed()
	return manifest.OfKind(manifest.Refs(deployed.Objects), manifest.DeploymentKind), manifest.OfKind(deployed.Notes.Prune, manifest.DeploymentKind)
}
