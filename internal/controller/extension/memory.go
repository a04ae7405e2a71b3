package extension

import (
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/budget"
	"github.com/chandler-olm/chandler/internal/controller/background"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
	"github.com/chandler-olm/chandler/internal/extension/overlap"
	"github.com/chandler-olm/chandler/internal/extension/prepare"
	"github.com/chandler-olm/chandler/internal/extension/release"
)

// The longest waits before a failed change is tried again. They grow with what a try costs.
const (
	// retryCheap is for a failure that a few reads have found.
	retryCheap = 10 * time.Second
	// retryCostly is for one that took a pull, or a dry run of every object.
	retryCostly = 30 * time.Second
	// retryRollout is for one that changed objects, and changed them back.
	retryRollout = 5 * time.Minute
)

// memory is what one reconcile of an extension leaves for the next. All of it may be lost.
type memory struct {
	uid types.UID
	// installed outlives the records, and knows the image that status does not.
	installed release.Bundle
	// mayHaveSets is cleared once OLM v1 is known to have left no ClusterObjectSet.
	mayHaveSets bool

	// puller is used in the background too.
	puller *prepare.Puller
	// required is the last time that the installed bundle's requirements were found met.
	required struct {
		key string
		at  time.Time
	}
	// immutable lists the objects that the admin has been asked to delete for the next change.
	immutable []manifest.Ref
	underway  underway
	retry     retry
	// advancing is set during a reconcile that takes a change further. idleSince is when one with the turn first did not.
	advancing bool
	idleSince time.Time

	// repairs slows down a fight with another controller over some field.
	repairs   *rate.Limiter
	repairErr error
	// staged is what an overlap was last found to hold.
	staged struct {
		key     string
		entries []manifest.Entry
	}
	// stage is the last that was observed.
	stage                                         overlap.Stage
	availableSince, reroutingSince, settlingSince time.Time

	// toRemove is the result of the search for objects that an uninstall starts with.
	toRemove []manifest.Ref
}

// underway is a rollout whose pending record has been written.
type underway struct {
	key string
	*prepare.Result
	// hold has taken over from the Result's.
	hold *budget.Hold
	// unreached lists the objects that it has not come to.
	unreached []manifest.Ref
}

// retry is the last failure of a rollout. Any event wakes an extension, its own writes included, so the
// work queue's backoff would not hold the next try back.
type retry struct {
	key       string
	err       error
	failures  int
	notBefore time.Time
}

// failed notes a failure of the change that key names, and returns how long to wait.
func (r *retry) failed(key string, err error, limit time.Duration) time.Duration {
	if r.key != key {
		*r = retry{key: key}
	}
	r.failures++
	delay := background.Backoff(r.failures, limit)
	r.err, r.notBefore = err, time.Now().Add(delay)
	return delay
}

func (m *memory) endRollout() {
	m.underway.hold.Release()
	m.underway = underway{}
}

// committed drops what was about the release before.
func (m *memory) committed(record *release.Record) {
	m.installed, m.immutable = record.Bundle, nil
	m.endRollout()
	m.puller.Forget()
	m.stage, m.availableSince, m.reroutingSince, m.settlingSince = overlap.Stage{}, time.Time{}, time.Time{}, time.Time{}
}

// recall returns an extension's memory, which only its own reconcile uses.
func (r *reconciler) recall(extension *v1.ClusterExtension) *memory {
	r.mu.Lock()
	defer r.mu.Unlock()
	known := r.memories[extension.Name]
	if known != nil && known.uid != extension.UID {
		known.endRollout()
		known = nil
	}
	if known == nil {
		known = &memory{uid: extension.UID, repairs: rate.NewLimiter(1, 10), mayHaveSets: r.census.MayHaveSets(extension.Name)}
		known.puller = &prepare.Puller{Images: r.Images, Failure: "cannot pull bundle %s"}
		r.memories[extension.Name] = known
	}
	return known
}

func (r *reconciler) forget(name string) {
	r.mu.Lock()
	if known := r.memories[name]; known != nil {
		known.endRollout()
	}
	delete(r.memories, name)
	r.mu.Unlock()
	r.preparations.Forget(name)
	r.lookups.Forget(name)
	r.verifications.Forget(name)
	r.cluster.Forget(name)
	r.records.Forget(name)
}
