package extension

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/budget"
	"github.com/chandler-olm/chandler/internal/controller/background"
	"github.com/chandler-olm/chandler/internal/extension/apply"
	"github.com/chandler-olm/chandler/internal/extension/cause"
	"github.com/chandler-olm/chandler/internal/extension/decide"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
	"github.com/chandler-olm/chandler/internal/extension/prepare"
	"github.com/chandler-olm/chandler/internal/extension/release"
)

const (
	// planLifetime is how long a plan stands. Its verdicts depend on objects that nobody watches.
	planLifetime = 5 * time.Minute
	// checkLifetime is how long a passed check lets a rollout begin.
	checkLifetime = time.Minute
	// slotTime is how long a preparation counts against the limit on those that run at once. One that takes
	// longer is waiting for a registry or a webhook, and must not hold up the others.
	slotTime = 2 * time.Second
)

// findTarget shows where the spec leads, which needs no records.
func (r *reconciler) findTarget(ctx context.Context, p *pass) error {
	catalogs, err := r.catalogs(ctx)
	if err != nil {
		return err
	}
	situation := decide.Situation{Extension: p.Object, Installed: decide.Installed(p.Object, nil), Now: p.State.now}
	situation.Resolution = decide.Resolve(p.Object, situation.Installed, catalogs)
	decision := decide.Decide(situation)
	p.State.decision = &decide.Decision{Target: decision.Target, TargetUnknown: true, Notes: decision.Notes}
	p.State.catalogs, p.State.offer = catalogs, situation.Resolution.Package
	return situation.Resolution.Err
}

// prepare decides on the next change. Pulling, rendering and checking it run in the background, and wake the extension.
func (r *reconciler) prepare(ctx context.Context, p *pass) error {
	f, name := &p.State, p.Object.Name
	memory, lookedUp, peerChanges := f.memory, false, r.peers.count()
	outcome, err := prepare.Next(ctx, f.Installation, prepare.Environment{
		Now: f.now, Catalogs: r.catalogs, LastInstalled: memory.installed,
		Packages:   func(ctx context.Context) (map[string][]string, error) { return r.packages(ctx, name) },
		Dependents: r.peers.dependents, Puller: memory.puller,
		LookUp: func(key string, work func(context.Context) (*prepare.Found, error)) (*prepare.Found, error) {
			lookedUp = true
			job := r.lookups.Get(name, fmt.Sprint(p.Object.UID, p.Object.Generation, key), func(ctx context.Context) (*prepare.Found, error) {
				memory.puller.Forget()
				return budget.Run(ctx, r.Budget, name, work)
			})
			return job.Value, job.Err
		},
		Run: func(o prepare.Outcome, work func(context.Context) *prepare.Result) *prepare.Result {
			f.key = changeKey(f, o)
			return r.inBackground(ctx, p, o, work)
		},
	})
	if err != nil {
		return err
	}
	memory.advancing = outcome.Held() || f.state().does(rollOut)
	f.outcome, f.decision, f.catalogs, f.offer = &outcome, &outcome.Decision, outcome.Catalogs, outcome.Resolution.Package
	if opens := outcome.Decision.NextWindow; !opens.IsZero() {
		p.RequeueAfter(opens.Sub(f.now))
	}
	if !lookedUp {
		r.lookups.Forget(name)
	}
	if cause.Has(outcome.Decision.Notes, v1.CausePassedOver) || cause.Is(outcome.Decision.Err, v1.CauseUnmetRequirement) {
		if p.RequeueAfter(apply.VersionLifetime); r.peers.follow(name) != peerChanges {
			r.wake(name)
		}
	}
	if outcome.Decision.Change == nil {
		memory.immutable = nil
	}

	result := outcome.Result
	if outcome.Change != nil && outcome.Change.Kind == decide.Resume && (result == nil || result.Err == nil) {
		f.rollout = rolloutUnderway
	}
	switch {
	case outcome.Change == nil:
		r.preparations.Forget(name)
		memory.puller.Forget()
		memory.retry = retry{}
	case result == nil:
	case outcome.Held() && result.Plan != nil:
		f.plan = result.Plan
	case result.Err == nil:
		f.ready = result
	default:
		err = result.Err
	}
	return errors.Join(outcome.Decision.Err, err)
}

// changeKey differs whenever a change might end in another way than it did before.
func changeKey(f *findings, o prepare.Outcome) string {
	current := cmp.Or(f.History().Current(), &release.Record{})
	serving := current.Notes.Serving
	return fmt.Sprint(o.Change.Bundle, o.Held(), f.Extension.Generation, f.Session.ServiceAccount,
		current.Revision, current.Notes.AvailableAt.IsZero(), serving != nil, serving != nil && serving.DrainingSince.IsZero())
}

// inBackground returns the latest result of the work on a change, and starts that work when it is due.
func (r *reconciler) inBackground(ctx context.Context, p *pass, o prepare.Outcome, work func(context.Context) *prepare.Result) *prepare.Result {
	f, name := &p.State, p.Object.Name
	memory := f.memory
	if o.Change.Kind == decide.Resume && memory.underway.key == f.key {
		return memory.underway.Result
	}
	// A retry keeps showing the error of the try before.
	var earlier *prepare.Result
	if memory.retry.key == f.key && o.Change.Kind != decide.Resume {
		earlier = &prepare.Result{Err: memory.retry.err}
		if wait := time.Until(memory.retry.notBefore); wait > 0 {
			p.RequeueAfter(wait)
			return earlier
		}
	}

	// What was prepared under a catalog's earlier keys, or while it did not vouch, says nothing now.
	trust := decide.TrustIn(p.Object, o.Change.Bundle, o.Change.Catalog, o.Catalogs, nil)
	get := func() background.Outcome[*prepare.Result] {
		return r.preparations.Get(name, fmt.Sprint(f.key, o.Change.Kind, o.Change.Digest, trust.Signature), func(ctx context.Context) (*prepare.Result, error) {
			return r.runPreparation(ctx, name, memory, o, work)
		})
	}
	job := get()
	lifetime := checkLifetime
	if o.Held() {
		lifetime = planLifetime
	}
	switch left := lifetime - time.Since(job.At); {
	case !job.Done:
		return earlier
	case job.Err != nil:
		if memory.immutable = cause.Objects(job.Err, v1.CauseImmutableObject); slices.ContainsFunc(memory.immutable, func(ref manifest.Ref) bool { return f.hasGone(ctx, ref) }) {
			r.preparations.Forget(name)
			get()
		}
		return &prepare.Result{Err: job.Err}
	case left > 0:
		if o.Held() {
			p.RequeueAfter(left)
		}
	case o.Held():
		r.preparations.Refresh(name)
		get()
	default:
		r.preparations.Forget(name)
		get()
		return earlier
	}
	return job.Value
}

// runPreparation keeps of a result only what the reconcile needs.
func (r *reconciler) runPreparation(ctx context.Context, name string, memory *memory, o prepare.Outcome, work func(context.Context) *prepare.Result) (*prepare.Result, error) {
	if err := r.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	release := sync.OnceFunc(func() { r.slots.Release(1) })
	defer time.AfterFunc(slotTime, release).Stop()
	defer release()

	var result *prepare.Result
	if err := r.Budget.Do(ctx, name, func(ctx context.Context) {
		switch result = work(ctx); {
		case o.Held() || result.Err != nil:
			result = &prepare.Result{Plan: result.Plan, Err: result.Err, Costly: result.Costly}
		case ctx.Err() != nil:
			result = &prepare.Result{Err: ctx.Err()}
		default:
			result.Memory = budget.Keep(ctx)
		}
	}); err != nil {
		return nil, err
	}
	// The cure may be a new image under the same tag.
	if result.Err != nil && o.Change.Bundle.NamedDigest() == "" {
		memory.puller.Forget()
		r.lookups.Refresh(name)
	}
	if result.Plan != nil {
		return result, nil
	}
	return result, result.Err
}

// longestWait is before a failed preparation is tried again. It grows with what a try costs.
func longestWait(failed *prepare.Result) time.Duration {
	if failed != nil && !failed.Costly {
		return retryCheap
	}
	return retryCostly
}

func (r *reconciler) catalogs(ctx context.Context) ([]decide.Catalog, error) {
	var list v1.ClusterCatalogList
	if err := r.cache.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing ClusterCatalogs: %w", err)
	}
	catalogs := make([]decide.Catalog, len(list.Items))
	for i := range list.Items {
		name := list.Items[i].Name
		catalogs[i] = decide.Catalog{ClusterCatalog: &list.Items[i], LoadErr: r.Catalogs.LoadError(name)}
		if snapshot, loaded := r.Catalogs.Get(name); loaded {
			catalogs[i].Content = snapshot
			if list.Items[i].Spec.Verify != nil {
				catalogs[i].SignedBy = r.Catalogs.SignedBy(&list.Items[i], snapshot)
			}
		}
	}
	return catalogs, nil
}

func (r *reconciler) packages(ctx context.Context, without string) (map[string][]string, error) {
	var extensions v1.ClusterExtensionList
	if err := r.cache.List(ctx, &extensions, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing ClusterExtensions: %w", err)
	}
	return decide.InstalledVersions(extensions.Items, without), nil
}
