package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	olmv1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/catalog/store"
	"github.com/chandler-olm/chandler/internal/controller/background"
	"github.com/chandler-olm/chandler/internal/controller/coexist"
	"github.com/chandler-olm/chandler/internal/extension/cause"
	"github.com/chandler-olm/chandler/subreconciler"
)

// quietWait is how long a load may take before the status says that it is under way. Most take less,
// and so cost one write.
const quietWait = 3 * time.Second

// state is what the steps learn. A failure to load is a finding here and not a step's error, because
// the background job schedules its own retry.
type state struct {
	// active is false while OLM v1 holds this controller back.
	active bool
	// target is the digest that the spec stands for, once known, and resolvedAt when that was asked.
	target     string
	resolvedAt time.Time
	// loaded says that target is published.
	loaded bool
	// targetErr is why it is not, and recordedErr why the digest in status is not either.
	targetErr, recordedErr error
	// serving says that some snapshot is published.
	serving bool
	// signedBy is who signed that snapshot, if it is verified.
	signedBy string
	// slow says that the load has gone on for long enough to be reported.
	slow bool
	// notes are remarks on a success.
	notes []olmv1.Cause
}

type (
	pass = subreconciler.Pass[*olmv1.ClusterCatalog, state]
	step = subreconciler.Step[*olmv1.ClusterCatalog, state]
)

type resolution struct {
	digestRef string
	at        time.Time // by Options.Clock
}

// wait is since when a generation of a catalog has been loading.
type wait struct {
	generation int64
	since      time.Time
}

func (c *Controller) newPipeline() *subreconciler.Pipeline[*olmv1.ClusterCatalog, state] {
	gate := c.followWhileHeld(coexist.Step[*olmv1.ClusterCatalog](c.gate, func(s *state) { s.active = true }))
	return &subreconciler.Pipeline[*olmv1.ClusterCatalog, state]{
		Name:       "clustercatalog",
		Client:     c.client,
		Finalizers: []string{olmv1.CatalogFinalizer},
		MinBackoff: minRetryDelay,
		MaxBackoff: maxRetryDelay,
		Steps: []step{
			gate,
			{Name: "label", Run: c.label, ContinueOnError: true},
			{Name: "availability", Run: c.stopIfUnavailable},
			{Name: "resolve", Run: c.resolve},
			{Name: "load", Run: c.load},
			{Name: "keep-last-good", Run: c.keepLastGood},
			{Name: "observe", Run: c.observe},
		},
		// Reconcile has dropped the content. A cache that cannot be cleared must not block a deletion.
		Cleanup: []step{gate},
		Summarize: func(ctx context.Context, p *pass, err error) {
			if finalizerRefused(p.Object, err) {
				c.serveRecorded(ctx, p, err)
			}
			p.Object.Status = summarize(p.Object, p.State, err, c.ExternalURL, c.Clock.Now())
		},
		OnStatusChange: c.recordEvent,
	}
}

// finalizerRefused says that no step has run, as when an admission webhook refuses writes to the catalog.
func finalizerRefused(catalog *olmv1.ClusterCatalog, err error) bool {
	return err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) &&
		catalog.DeletionTimestamp == nil && !slices.Contains(catalog.Finalizers, olmv1.CatalogFinalizer)
}

// serveRecorded stands in for the steps, so that the catalog's status names the cause, and the catalog
// does not keep this process unready.
func (c *Controller) serveRecorded(ctx context.Context, p *pass, refusal error) {
	catalog, s := p.Object, &p.State
	s.active = true // Reconcile has found the gate open.
	if !wanted(catalog) {
		s.recordedErr = c.drop(catalog.Name)
		return
	}
	s.recordedErr = c.loadRecorded(ctx, catalog)
	c.observeContent(p)
	c.noteFailure(ctx, catalog.Name, cmp.Or(s.recordedErr, refusal))
}

func (c *Controller) followWhileHeld(gate step) step {
	return step{Name: gate.Name, Run: func(ctx context.Context, p *pass) (*ctrl.Result, error) {
		result, err := gate.Run(ctx, p)
		c.heldBack.Store(!p.State.active)
		if !p.State.active {
			err = errors.Join(err, c.follow(ctx, p.Object))
		}
		return result, err
	}}
}

func (c *Controller) label(ctx context.Context, p *pass) (*ctrl.Result, error) {
	catalog := p.Object
	if len(validation.IsValidLabelValue(catalog.Name)) > 0 {
		p.State.notes = append(p.State.notes, cause.New(olmv1.CauseCatalogNotLabelled,
			"The name is too long for the label %s, so a selector cannot name this catalog.", olmv1.MetadataNameLabel))
	} else if catalog.Labels[olmv1.MetadataNameLabel] != catalog.Name {
		patch := client.MergeFrom(catalog.DeepCopy())
		metav1.SetMetaDataLabel(&catalog.ObjectMeta, olmv1.MetadataNameLabel, catalog.Name)
		if err := c.client.Patch(ctx, catalog, patch); err != nil {
			return subreconciler.RequeueWithError(fmt.Errorf("adding the label %s: %w", olmv1.MetadataNameLabel, err))
		}
	}
	return subreconciler.ContinueReconciling()
}

func (c *Controller) stopIfUnavailable(_ context.Context, p *pass) (*ctrl.Result, error) {
	if wanted(p.Object) {
		return subreconciler.ContinueReconciling()
	}
	if err := c.drop(p.Object.Name); err != nil {
		return subreconciler.RequeueWithError(err)
	}
	return subreconciler.DoNotRequeue()
}

// resolve asks the registry for the tag's digest: once for each generation and signature policy, and at every poll.
func (c *Controller) resolve(_ context.Context, p *pass) (*ctrl.Result, error) {
	catalog := p.Object
	outcome := c.resolution(catalog)
	p.State.target, p.State.resolvedAt, p.State.targetErr = outcome.Value.digestRef, outcome.At, outcome.Err

	if source := catalog.Spec.Source.Image; p.State.target != "" && source != nil && source.PollIntervalMinutes != nil {
		const year = 365 * 24 * 60 // The field has no maximum, and a Duration has.
		interval := time.Duration(min(*source.PollIntervalMinutes, year)) * time.Minute
		if left := interval - c.Clock.Since(outcome.Value.at); left > 0 {
			p.RequeueAfter(left)
		} else {
			c.resolveAgain(catalog)
		}
	}
	return subreconciler.ContinueReconciling()
}

func (c *Controller) resolution(catalog *olmv1.ClusterCatalog) background.Outcome[resolution] {
	ref := specRef(catalog)
	return c.resolver.Get(catalog.Name, fmt.Sprintln(catalog.UID, catalog.Generation, c.settings.policyVersion()), func(ctx context.Context) (resolution, error) {
		digestRef, err := c.Content.askRegistry(ctx, catalog.Name, func(ctx context.Context) (string, error) { return c.Images.Resolve(ctx, ref) })
		return resolution{digestRef: digestRef, at: c.Clock.Now()}, pullFailure(err)
	})
}

func (c *Controller) resolveAgain(catalog *olmv1.ClusterCatalog) {
	c.resolver.Refresh(catalog.Name)
	c.resolution(catalog)
}

// load publishes the target once it is ready. Only then does the status name it.
func (c *Controller) load(ctx context.Context, p *pass) (*ctrl.Result, error) {
	catalog, s := p.Object, &p.State
	if s.target == "" {
		return subreconciler.ContinueReconciling()
	}
	loader := c.candidate
	if s.target == recordedRef(catalog) {
		c.candidate.forget(catalog.Name)
		loader = c.recorded
	}
	outcome := loader.load(ctx, catalog, s.target)
	s.loaded, s.targetErr = outcome.Done && outcome.Err == nil, outcome.Err
	if outcome.Err != nil && s.resolvedAt.Before(outcome.At) {
		// A broken image is mended by pushing the tag again, also where nothing polls it.
		c.resolveAgain(catalog)
	}
	return subreconciler.ContinueReconciling()
}

// keepLastGood serves the digest in status while the target is not ready, as after a restart.
func (c *Controller) keepLastGood(ctx context.Context, p *pass) (*ctrl.Result, error) {
	s := &p.State
	if s.loaded {
		c.recorded.forget(p.Object.Name)
	} else if s.recordedErr = c.loadRecorded(ctx, p.Object); s.targetErr == nil && isUntrusted(s.recordedErr) {
		s.recordedErr = nil // New keys often come with a new image, and that is on its way.
	}
	return subreconciler.ContinueReconciling()
}

func (c *Controller) observeContent(p *pass) (snapshot *store.Snapshot) {
	if snapshot, p.State.serving = c.Content.Get(p.Object.Name); p.State.serving {
		p.State.signedBy = c.Content.SignedBy(p.Object, snapshot)
	}
	return snapshot
}

func (c *Controller) observe(ctx context.Context, p *pass) (*ctrl.Result, error) {
	catalog, s := p.Object, &p.State
	c.noteFailure(ctx, catalog.Name, cmp.Or(s.targetErr, s.recordedErr))
	snapshot := c.observeContent(p)
	if s.loaded {
		c.waits.Delete(catalog.Name)
		if warnings := snapshot.Warnings(); len(warnings) > 0 {
			s.notes = append(s.notes, cause.New(olmv1.CauseCatalogWarnings, "It loaded with warnings, which `chandler catalog validate` lists. The first: %s", warnings[0]))
		}
		return subreconciler.ContinueReconciling()
	}

	current := wait{generation: catalog.Generation, since: time.Now()}
	if earlier, ok := c.waits.Load(catalog.Name); ok && earlier.(wait).generation == catalog.Generation {
		current = earlier.(wait)
	}
	c.waits.Store(catalog.Name, current)
	left := quietWait - time.Since(current.since)
	if s.slow = left <= 0; !s.slow {
		p.RequeueAfter(left)
	}
	return subreconciler.ContinueReconciling()
}
