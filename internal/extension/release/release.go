package release

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	helm "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/chandler-olm/chandler/internal/budget"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
)

const maxDescription = 1024

// Release is one extension's records, for the length of one reconcile. Its history follows its writes.
type Release struct {
	store     *Store
	name      string
	namespace string
	owner     metav1.OwnerReference
	history   History

	// held is the last record that was written, whose status often changes next.
	held struct {
		release *packed
		index   *corev1.Secret
	}
	// contents holds what Content has returned, by revision.
	contents map[int]Content
}

// Snapshot returns the records as they are now, for another goroutine to read.
func (r *Release) Snapshot() *Release {
	return &Release{store: r.store, name: r.name, namespace: r.namespace, owner: r.owner, history: r.history}
}

// History returns the records.
func (r *Release) History() History { return r.history }

// Content reads the objects of a record, within the budget of ctx.
func (r *Release) Content(ctx context.Context, record *Record) (Content, error) {
	content, known := r.contents[record.Revision]
	if !known {
		if err := budget.Take(ctx, record.footprint); err != nil {
			return Content{}, fmt.Errorf("reading release record %d: %w", record.Revision, err)
		}
		if _, err := r.load(ctx, record.Revision, func(data []byte) (err error) {
			_, content, err = unpack(data)
			return err
		}); err != nil {
			return Content{}, err
		}
		manifest.ShareSchemas(manifest.Contents(content.Objects))
		if r.contents == nil {
			r.contents = map[int]Content{}
		}
		r.contents[record.Revision] = content
	}
	content.Objects = slices.Clone(content.Objects)
	return content, nil
}

// load passes a record's data to decode, and returns its index Secret.
func (r *Release) load(ctx context.Context, revision int, decode func(data []byte) error) (*corev1.Secret, error) {
	get := r.store.getter(ctx)
	index, err := get(indexName(r.name, revision))
	var data []byte
	if err == nil {
		data, err = assemble(index, get)
	}
	if err == nil {
		if err = decode(data); err != nil {
			err = &DamageError{index.Name, err}
		}
	}
	if err != nil {
		r.store.invalidate(r.name)
		return nil, fmt.Errorf("cannot read release record %d (a Secret in %s): %w", revision, r.store.namespace, err)
	}
	return index, nil
}

// Begin stores a pending record of content. If the newest record is an attempt at the same bundle, it
// takes that record's place, so that a rollout that keeps failing uses one revision.
func (r *Release) Begin(ctx context.Context, content Content, notes Notes, now time.Time) (*Record, error) {
	release := &helm.Release{
		Name: r.name, Namespace: r.namespace, Version: 1,
		Info:   &helm.Info{FirstDeployed: now, LastDeployed: now},
		Labels: notes.Bundle.labels(),
	}
	switch {
	case r.history.Current() == nil:
		release.SetStatus(common.StatusPendingInstall, "Install underway")
	case notes.RolledBack:
		release.SetStatus(common.StatusPendingRollback, "Rollback underway")
	default:
		release.SetStatus(common.StatusPendingUpgrade, "Upgrade underway")
	}
	if earlier := r.history.Last(func(r *Record) bool { return !r.firstDeployed.IsZero() }); earlier != nil {
		release.Info.FirstDeployed = earlier.firstDeployed
	}

	if latest := r.history.Latest(); latest != nil {
		release.Version = latest.Revision + 1
		if latest == r.history.Attempts().Latest() && latest.Bundle.Same(notes.Bundle) {
			release.Version = latest.Revision
		}
	}
	return r.writeNew(ctx, &Record{Notes: notes}, release, content)
}

// writeNew stores a release with the content, and with the notes of record.
func (r *Release) writeNew(ctx context.Context, record *Record, release *helm.Release, content Content) (*Record, error) {
	release.Labels[notesKey] = record.Notes.encode()
	record.readRelease(release, content)
	delete(r.contents, release.Version)
	filled, err := content.packAs(release)
	if err != nil {
		return nil, fmt.Errorf("cannot encode release record %d: %w", release.Version, err)
	}
	return r.write(ctx, record, filled)
}

// Mark changes the status of a record.
func (r *Release) Mark(ctx context.Context, record *Record, status common.Status, description string) (*Record, error) {
	release := r.held.release
	if release == nil || release.Version != record.Revision {
		index, err := r.load(ctx, record.Revision, func(data []byte) (err error) {
			release, err = repack(data)
			return err
		})
		if err != nil {
			return nil, err
		}
		r.held.index = index
	}
	release.SetStatus(status, strings.ToValidUTF8(description[:min(len(description), maxDescription)], ""))
	marked := *record
	marked.Description = release.Info.Description
	return r.write(ctx, &marked, release)
}

// write creates a record, or replaces the one of its revision.
func (r *Release) write(ctx context.Context, record *Record, release *packed) (_ *Record, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	name, index := indexName(r.name, release.Version), r.held.index
	r.held.release, r.held.index = nil, nil
	if r.history.Revision(release.Version) == nil {
		index, err = r.store.create(ctx, release, r.owner)
	} else {
		if index == nil || index.Name != name {
			index, err = r.store.secrets.Get(ctx, name, metav1.GetOptions{})
		}
		if err == nil {
			index, err = r.store.update(ctx, release, index)
		}
	}
	if err != nil {
		r.store.invalidate(r.name)
		return nil, fmt.Errorf("cannot store release record %d as %s: %w", release.Version, release.Info.Status, err)
	}
	r.held.release, r.held.index = release, index
	return r.wrote(record, index), nil
}

func (r *Release) wrote(record *Record, index *corev1.Secret) *Record {
	record.readIndex(index)
	r.history = r.history.With(record)
	r.store.wrote(r.name, index, r.history)
	return record
}

// Note replaces the notes of a record.
func (r *Release) Note(ctx context.Context, record *Record, notes Notes) (*Record, error) {
	return r.patch(ctx, record, metadataPatch{Annotations: map[string]string{notesKey: notes.encode()}})
}

// Adopt makes the extension the owner of a record that an earlier extension of its name left behind.
func (r *Release) Adopt(ctx context.Context, record *Record) (*Record, error) {
	return r.patch(ctx, record, metadataPatch{OwnerReferences: []metav1.OwnerReference{r.owner}})
}

type metadataPatch struct {
	ResourceVersion string                  `json:"resourceVersion"`
	Annotations     map[string]string       `json:"annotations,omitempty"`
	OwnerReferences []metav1.OwnerReference `json:"ownerReferences,omitempty"`
}

// patch changes the index Secret alone, and only if nobody else has since it was read.
func (r *Release) patch(ctx context.Context, record *Record, patch metadataPatch) (*Record, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	patch.ResourceVersion = record.version
	body, err := json.Marshal(map[string]metadataPatch{"metadata": patch})
	if err != nil {
		return nil, err
	}
	r.held.release, r.held.index = nil, nil
	index, err := r.store.secrets.Patch(ctx, indexName(r.name, record.Revision), types.MergePatchType, body, metav1.PatchOptions{})
	if err != nil {
		r.store.invalidate(r.name)
		return nil, fmt.Errorf("cannot update release record %d: %w", record.Revision, err)
	}
	patched := *record
	return r.wrote(&patched, index), nil
}

// Delete removes a record with all its Secrets.
func (r *Release) Delete(ctx context.Context, record *Record) error {
	defer r.store.invalidate(r.name)
	r.held.release, r.held.index = nil, nil
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := r.store.deleteSecrets(ctx, indexName(r.name, record.Revision), ""); err != nil {
		return fmt.Errorf("cannot delete release record %d: %w", record.Revision, err)
	}
	r.history = r.history.without(record.Revision)
	return nil
}

func (n Notes) encode() string {
	// Notes hold only strings, numbers and a time from the clock, which always encode.
	text, _ := json.Marshal(n)
	return string(text)
}
