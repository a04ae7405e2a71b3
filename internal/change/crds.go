package change

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/chandler-olm/chandler/internal/manifest"
	"github.com/chandler-olm/chandler/internal/release"
)

// Going back never takes a CRD back, because users may have stored fields that only the newer one has.
// This file finds the CRDs that are newer than the release that they serve.

// origin returns the record that the cluster's copy of a CRD came from, or nil.
func (b Builder) origin(ctx context.Context, crd manifest.Ref) (*release.Record, error) {
	history := b.Release.History()
	deployed, attempts := history.Deployed(), history.Attempts()
	if deployed != nil && len(attempts) == 0 {
		if _, listed := manifest.Find(deployed.Objects, crd); listed {
			return deployed, nil
		}
	}
	live, err := b.Session.Inspect(ctx, crd)
	if err != nil {
		return nil, err
	}
	var candidates release.History
	for _, record := range slices.Concat(release.History{deployed}, attempts) {
		if record == nil {
			continue
		}
		if entry, listed := manifest.Find(record.Objects, crd); listed {
			if entry.Digest == live.Stamp || !live.Exists() {
				return record, nil
			}
			candidates = append(candidates, record)
		}
	}
	// With no stamp to tell, as after OLM v1, the newest loses nothing: it has passed preflight.
	return candidates.Latest(), nil
}

// Wanted returns what repair keeps in the cluster: the deployed release, except where a failed rollout
// has left a newer CRD. It makes no request while the watches are sound.
func (b Builder) Wanted(ctx context.Context) ([]manifest.Entry, error) {
	entries := slices.Clone(b.Release.History().Deployed().Objects)
	for i, entry := range entries {
		if entry.Is(manifest.CRDKind) {
			record, err := b.origin(ctx, entry.Ref)
			if err != nil {
				return nil, err
			}
			entries[i], _ = manifest.Find(record.Objects, entry.Ref)
		}
	}
	return entries, nil
}

// WantedObjects reads the content of [Builder.Wanted] from the records.
func (b Builder) WantedObjects(ctx context.Context) ([]manifest.Object, error) {
	deployed := b.Release.History().Deployed()
	records := contents{release: b.Release}
	objects, err := records.of(ctx, deployed)
	if err != nil {
		return nil, err
	}
	objects = slices.Clone(objects)
	for i, object := range objects {
		if !object.Is(manifest.CRDKind) {
			continue
		}
		record, err := b.origin(ctx, object.Ref)
		if err == nil && record != deployed {
			objects[i], err = records.crd(ctx, record, object.Ref, deployed.Objects)
		}
		if err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// keepNewerCRDs puts into a draft the CRDs of the cluster that are newer than its bundle. Only a
// downgrade that the admin has certified gets the bundle's own, subject to the safety check.
func (b Builder) keepNewerCRDs(ctx context.Context, change *Change, draft *Draft) error {
	deployed := b.Release.History().Deployed()
	if change.Kind == Rebuild {
		return b.keepLiveCRDs(ctx, draft)
	}
	if deployed == nil || change.Kind == Upgrade && newer(deployed.Bundle.Version, change.Bundle.Version) {
		return nil
	}
	own := cmp.Or(draft.Notes.CRDsFrom, change.Bundle.Version)
	records := contents{release: b.Release}
	for _, ref := range draft.Owned {
		if !ref.Is(manifest.CRDKind) {
			continue
		}
		record, err := b.origin(ctx, ref)
		if err != nil {
			return err
		}
		if record == nil {
			continue
		}
		version := cmp.Or(record.Notes.CRDsFrom, record.Bundle.Version)
		if !newer(version, own) {
			continue
		}
		crd, err := records.crd(ctx, record, ref, manifest.Entries(draft.Objects))
		if err != nil {
			return err
		}
		if crd, err = manifest.New(crd.Content, b.Session.Owner); err != nil {
			return err
		}
		draft.put(crd)
		if newer(version, draft.Notes.CRDsFrom) {
			draft.Notes.CRDsFrom = version
		}
	}
	return nil
}

// keepLiveCRDs takes the CRDs that differ from a draft's out of the cluster, since no record can say
// whether they are newer.
func (b Builder) keepLiveCRDs(ctx context.Context, draft *Draft) error {
	for _, object := range draft.Objects {
		if !object.Is(manifest.CRDKind) {
			continue
		}
		live, err := b.Session.Inspect(ctx, object.Ref)
		if err != nil {
			return err
		}
		if !b.Session.Owns(live) || live.Stamp == object.Digest {
			continue
		}
		crd, found, err := b.Session.FetchCRD(ctx, object.Ref)
		if !found {
			return cmp.Or(err, fmt.Errorf("%s has just been deleted", object.Ref))
		}
		content, err := crd.Manifest()
		if err != nil {
			return err
		}
		if object, err = manifest.New(content, b.Session.Owner); err != nil {
			return err
		}
		draft.put(object)
	}
	return nil
}

func (d *Draft) put(object manifest.Object) {
	if i := indexOf(d.Objects, object.Ref); i >= 0 {
		d.Objects[i] = object
	} else {
		d.Objects = append(d.Objects, object)
	}
}

func indexOf(objects []manifest.Object, ref manifest.Ref) int {
	return slices.IndexFunc(objects, func(object manifest.Object) bool { return object.ID() == ref.ID() })
}

// contents reads each record at most once.
type contents struct {
	release *release.Release
	read    map[int][]manifest.Object
}

func (c *contents) of(ctx context.Context, record *release.Record) ([]manifest.Object, error) {
	if objects, ok := c.read[record.Revision]; ok {
		return objects, nil
	}
	content, err := c.release.Content(ctx, record)
	if err != nil {
		return nil, err
	}
	if c.read == nil {
		c.read = map[int][]manifest.Object{}
	}
	c.read[record.Revision] = content.Objects
	return content.Objects, nil
}

// crd returns a record's CRD, made fit to stand beside the objects of another release. Its digest stays the record's.
func (c *contents) crd(ctx context.Context, record *release.Record, ref manifest.Ref, beside []manifest.Entry) (manifest.Object, error) {
	objects, err := c.of(ctx, record)
	if err != nil {
		return manifest.Object{}, err
	}
	i := indexOf(objects, ref)
	if i < 0 {
		return manifest.Object{}, fmt.Errorf("release record %d has changed while it was read", record.Revision)
	}
	crd := objects[i]
	if manifest.LosesConversion(crd.Content, manifest.Subtract(manifest.Refs(record.Objects), manifest.Refs(beside)...)) {
		crd.Content = manifest.WithoutConversion(crd.Content)
	}
	return crd, nil
}
