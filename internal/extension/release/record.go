// Package release stores what is installed, as Helm releases in OLM v1's chunked Secret format.
package release

import (
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/catalog/fbc"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
)

// MaxHistory is the number of records that an extension keeps.
const MaxHistory = 10

// Bundle is the bundle that a record was made from.
type Bundle struct {
	Package string `json:"package"`
	Name    string `json:"name"`
	Version string `json:"version"`
	Release string `json:"release,omitempty"`
	Image   string `json:"image"`
}

// Metadata is the bundle as status shows it.
func (b Bundle) Metadata() v1.BundleMetadata {
	return v1.BundleMetadata{Name: b.Name, Version: b.Version, Release: b.Release}
}

// Same reports whether both are the same bundle, wherever their images are.
func (b Bundle) Same(other Bundle) bool { return b.Name == other.Name && b.Version == other.Version }

// NamedDigest returns the digest in the image's name, and "" for a tag.
func (b Bundle) NamedDigest() string {
	_, digest, _ := strings.Cut(b.Image, "@")
	return digest
}

// At returns the image's name with a digest, if that is not empty.
func (b Bundle) At(digest string) string {
	if digest == "" {
		return b.Image
	}
	name, _, _ := strings.Cut(b.Image, "@")
	return name + "@" + digest
}

// Notes is what Chandler adds to a record. It is kept beside the release, in an annotation, so that
// it can change cheaply and OLM v1 does not copy it into releases of its own.
type Notes struct {
	// Bundle repeats the release's labels, so that a damaged record can be rebuilt.
	Bundle  Bundle `json:"bundle"`
	Catalog string `json:"catalog,omitempty"`
	// Digest is that of the image that was pulled, and Signature how that was verified.
	Digest    string    `json:"digest,omitempty"`
	Signature Signature `json:"signature,omitzero"`
	// Requires is what the bundle needs of the cluster and of other packages.
	Requires []fbc.Property `json:"requires,omitempty"`
	// UnmatchedPatches describes the patches that found no object.
	UnmatchedPatches []string `json:"unmatchedPatches,omitempty"`
	// Config is a digest of the configuration that the objects were rendered with, and empty if that is unknown.
	Config string `json:"config,omitempty"`
	// CertProvider issues the certificates of the release's webhooks, if it has any.
	CertProvider string `json:"certProvider,omitempty"`
	// LeftOut says which of the bundle's objects are not in the release, and why.
	LeftOut string `json:"leftOut,omitempty"`
	// Generation is that of the spec that asked for the release, and zero for one that OLM v1 rendered.
	Generation int64 `json:"generation,omitempty"`
	// Prune lists the objects of earlier releases that are still to be deleted.
	Prune []manifest.Ref `json:"prune,omitempty"`
	// Serving is set from the start of a rollout beside running pods until its switch has ended.
	Serving *Serving `json:"serving,omitempty"`
	// Kept lists the CRDs that were not pruned, because they have objects.
	Kept []manifest.Ref `json:"kept,omitempty"`
	// AvailableAt is when the release first became available.
	AvailableAt time.Time `json:"availableAt,omitzero"`
	// CRDsFrom is the newer version whose CRDs the release holds after a rollback.
	CRDsFrom string `json:"crdsFrom,omitempty"`
	// RolledBack marks a release that repeats an earlier one.
	RolledBack bool `json:"rolledBack,omitempty"`
	// Rejected is the bundle that an automatic rollback left. Later releases for the same spec repeat it.
	Rejected *Bundle `json:"rejected,omitempty"`
	// Step marks a release that a Stepwise upgrade must see available before it goes on.
	Step bool `json:"step,omitempty"`
	// TakenOver marks a release that OLM v1 wrote, and those that follow it.
	TakenOver bool `json:"takenOver,omitempty"`
	// ObjectSet is the ClusterObjectSet of OLM v1 that the record was made from.
	ObjectSet types.UID `json:"objectSet,omitempty"`
	// DownFrom names the newer bundles that status showed or was about to when the release was made, and may for a while yet.
	DownFrom []string `json:"downFrom,omitempty"`
	// Restored marks a release that was deployed on another cluster. It has no deadline on this one.
	Restored bool `json:"restored,omitempty"`
}

// Signature says that an image has met the demands of spec.verify.
type Signature struct {
	By string `json:"by,omitempty"`
	// Extension and Catalog are digests of the spec.verify of each, as it was then.
	Extension string `json:"extension,omitempty"`
	Catalog   string `json:"catalog,omitempty"`
}

// Serving is what a release must leave alone while the pods of earlier ones still serve.
type Serving struct {
	// Revisions are those earlier releases, oldest first.
	Revisions []int `json:"revisions,omitempty"`
	// Adopted says instead that the pods are those of an install that was adopted, and has no record.
	Adopted bool `json:"adopted,omitempty"`
	// Waiting lists the release's objects that get their recorded form only at the switch.
	Waiting []manifest.Ref `json:"waiting,omitempty"`
	// DrainingSince is when the earlier pods were given up. From then on the switch is not turned back.
	DrainingSince time.Time `json:"drainingSince,omitzero"`
}

// Record is one revision of a release, without the content of its objects.
type Record struct {
	Revision int
	Status   common.Status
	Notes    Notes
	// Foreign marks a record without notes, as OLM v1 writes them.
	Foreign bool
	// Owner is the UID of the extension that owns the record, and empty for an orphan.
	Owner types.UID

	// Damage says why the record's content cannot be decoded. The fields below are then unset, except
	// that Bundle comes from the notes.
	Damage      error
	Bundle      Bundle
	Namespace   string
	Description string
	DeployedAt  time.Time
	Objects     []manifest.Entry

	firstDeployed time.Time
	// footprint is the memory that its objects take.
	footprint int64
	// version is the index Secret's resource version.
	version string
	chunked bool
}

// History is the records of one extension, oldest first. Its records must not be changed.
type History []*Record

// Latest returns the newest record, or nil.
func (h History) Latest() *Record {
	return h.Last(func(*Record) bool { return true })
}

// Revision returns the record of a revision, or nil.
func (h History) Revision(number int) *Record {
	return h.Last(func(r *Record) bool { return r.Revision == number })
}

// LastAvailable returns the newest record that has been available, or nil.
func (h History) LastAvailable() *Record {
	return h.Last(func(r *Record) bool { return !r.Notes.AvailableAt.IsZero() })
}

// Damaged reports whether any of the records is.
func (h History) Damaged() bool {
	return slices.ContainsFunc(h, func(r *Record) bool { return r.Damage != nil })
}

// Last returns the newest record that matches, or nil.
func (h History) Last(match func(*Record) bool) *Record {
	for _, record := range slices.Backward(h) {
		if match(record) {
			return record
		}
	}
	return nil
}

// Current returns the newest record that is marked deployed, even if it is damaged, or nil.
// An older one with that mark is the leftover of an interrupted upgrade.
func (h History) Current() *Record {
	return h.Last(func(r *Record) bool { return r.Status == common.StatusDeployed })
}

// Deployed returns the current record if it can be read, or nil.
func (h History) Deployed() *Record {
	if current := h.Current(); current != nil && current.Damage == nil {
		return current
	}
	return nil
}

// Attempts returns the records after the current one: rollouts that failed or have not ended.
// Some of their objects may exist.
func (h History) Attempts() History {
	var attempts History
	for _, record := range h[slices.Index(h, h.Current())+1:] {
		if record.Status != common.StatusSuperseded {
			attempts = append(attempts, record)
		}
	}
	return attempts
}

// Refs returns every object that may exist because of the current record or an attempt.
func (h History) Refs() []manifest.Ref {
	records := h.Attempts()
	if current := h.Current(); current != nil {
		records = append(records, current)
	}
	var refs []manifest.Ref
	for _, record := range records {
		for _, entry := range record.Objects {
			refs = append(refs, entry.Ref)
		}
		refs = slices.Concat(refs, record.Notes.Prune, record.Notes.Kept)
	}
	return refs
}

// TakenOver reports whether OLM v1 started this history.
func (h History) TakenOver() bool {
	return slices.ContainsFunc(h, func(r *Record) bool { return r.Foreign || r.Notes.TakenOver })
}

// Surplus returns the oldest records past MaxHistory. It spares the current and the newest record, those
// whose pods are serving, and the last one that was available, which a rollback needs.
func (h History) Surplus() History {
	spared := []*Record{h.Current(), h.Latest(), h.LastAvailable()}
	if current := h.Current(); current != nil && current.Notes.Serving != nil {
		for _, revision := range current.Notes.Serving.Revisions {
			spared = append(spared, h.Revision(revision))
		}
	}
	var surplus History
	for _, record := range h {
		if len(h)-len(surplus) > MaxHistory && !slices.Contains(spared, record) {
			surplus = append(surplus, record)
		}
	}
	return surplus
}

// With returns a history that has record in place of any with its revision.
func (h History) With(record *Record) History {
	next := append(h.without(record.Revision), record)
	slices.SortFunc(next, func(a, b *Record) int { return a.Revision - b.Revision })
	return next
}

func (h History) without(revision int) History {
	return slices.DeleteFunc(slices.Clone(h), func(r *Record) bool { return r.Revision == revision })
}
