// Package prepare takes an extension up to the first write: it decides on the next change, fetches and
// renders its bundle, and checks the result against the cluster. The controller and the command line both
// call [Next], so a plan cannot disagree with its rollout. Nothing here writes.
package prepare

import (
	"context"
	"errors"
	"slices"
	"time"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/budget"
	"github.com/chandler-olm/chandler/internal/catalog/fbc"
	"github.com/chandler-olm/chandler/internal/extension/cause"
	"github.com/chandler-olm/chandler/internal/extension/decide"
	"github.com/chandler-olm/chandler/internal/extension/installation"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
	"github.com/chandler-olm/chandler/internal/extension/release"
)

// Environment is what the caller supplies beyond the installation.
type Environment struct {
	Now time.Time
	// Catalogs returns the cluster's.
	Catalogs func(context.Context) ([]decide.Catalog, error)
	// RecordsFirst leaves the catalogs unasked where the records alone decide.
	RecordsFirst bool
	// Packages returns the versions of each package that other extensions have installed.
	Packages func(context.Context) (map[string][]string, error)
	// Dependents returns at least those extensions whose status.requires is set.
	Dependents func(context.Context) ([]v1.ClusterExtension, error)
	Puller     *Puller
	// LastInstalled, if it is the installed bundle, supplies the image that a lost record held.
	LastInstalled release.Bundle
	// Planned is what will have been done before the change.
	Planned Planned
	// Describe asks for the Preview of a change that is not held.
	Describe bool
	// Run, if set, is given the slow work on a change, and returns its result or nil while there is none.
	Run func(Outcome, func(context.Context) *Result) *Result
	// LookUp is like Run, for the pull of an image that the decision depends on. The key names the work.
	LookUp func(key string, work func(context.Context) (*Found, error)) (*Found, error)
}

// Planned is what is taken to exist already.
type Planned struct {
	Namespace bool
	// APIs overrules the cluster on what it serves.
	APIs map[fbc.GVK]bool
}

// Outcome is what [Next] has found.
type Outcome struct {
	Installed *release.Bundle
	// Resolved is set if the catalogs were asked.
	Resolved   bool
	Catalogs   []decide.Catalog
	Resolution decide.Resolution
	Decision   decide.Decision
	// Change is the one that Result is about: the decision's, or else the one that it holds. It is nil if there is neither.
	Change *decide.Change
	Result *Result
}

// Held reports whether the change waits, for approval or for a window.
func (o Outcome) Held() bool { return o.Change != nil && o.Change == o.Decision.Held }

// Result is a change that has been taken as far as it can be without a write.
type Result struct {
	// Draft is nil if the release could not be built.
	Draft *release.Draft
	// First is what the rollout applies: the draft's objects, as they stand before any switch.
	First []manifest.Object
	// DropsVersions holds the CRDs whose stored versions must be dropped first.
	DropsVersions []manifest.Object
	Preview       *Preview
	// Plan is what status holds of the Preview.
	Plan *v1.UpgradePlan
	// Memory accounts for the Draft, if the work ran within a budget.
	Memory *budget.Hold
	// StaleConfig is set for a rollback that has its record's configuration, since its bundle could not be had.
	StaleConfig bool
	// Remarks are for whoever reviews the change.
	Remarks []string
	// Err joins all that is in the way. Costly is set if it took a pull or a dry run to find.
	Err    error
	Costly bool
}

// Next decides on an extension's next change and prepares it. The error is for a failure to decide at all.
func Next(ctx context.Context, current *installation.Installation, env Environment) (Outcome, error) {
	history := current.History()
	situation := decide.Situation{Extension: current.Extension, History: history, Installed: decide.Installed(current.Extension, history), Now: env.Now}
	if installed := situation.Installed; installed != nil && installed.Image == "" && installed.Same(env.LastInstalled) {
		situation.Installed = &env.LastInstalled
	}
	if deployed := history.Deployed(); deployed != nil {
		// Not knowing is no reason for a step forward, nor for a rollback.
		available, err := current.Session.Available(ctx, deployed.Objects)
		situation.Available, situation.HealthUnknown = available, err != nil
		situation.NotUpgradeable = current.Session.CheckUpgradeable(ctx, deployed.Objects)
	}

	for {
		known := env.Puller.minimums()
		o, err := next(ctx, current, env, situation)
		// A bundle may turn out to need a newer cluster, where its catalog did not say so. Another may then do.
		if err != nil || env.Run != nil || o.Result == nil || !cause.Is(o.Result.Err, v1.CauseUnmetRequirement) || env.Puller.minimums() == known {
			return o, err
		}
	}
}

func next(ctx context.Context, current *installation.Installation, env Environment, situation decide.Situation) (Outcome, error) {
	o := Outcome{Installed: situation.Installed, Decision: decide.Decide(situation)}
	p := &preparation{Installation: current.Snapshot(), env: env, installed: situation.Installed}
	if !env.RecordsFirst || o.Decision.Change == nil || o.Decision.Change.From == nil {
		var err error
		if p.catalogs, err = env.Catalogs(ctx); err != nil {
			return Outcome{Installed: o.Installed}, err
		}
		situation.Resolution = p.resolve(ctx)
		o.Resolved, o.Catalogs, o.Resolution, o.Decision = true, p.catalogs, situation.Resolution, decide.Decide(situation)
	}

	// A suspended extension makes no change, and so only a plan is of use to it.
	if o.Change = o.Decision.Change; o.Change == nil || current.Extension.Spec.Suspend && !env.Describe {
		o.Change = o.Decision.Held
	}
	if o.Change == nil {
		return o, nil
	}
	p.change, p.env.Describe = o.Change, env.Describe || o.Held()
	// The package of a bundle image is known only now.
	current.Session.Package = o.Change.Bundle.Package
	// Each run has its own copy, so that it can be started over, and leaves nothing behind but its result.
	run := func(ctx context.Context) *Result {
		own := *p
		own.Installation = p.Snapshot()
		result := *own.run(ctx)
		return &result
	}
	if env.Run != nil {
		o.Result = env.Run(o, run)
	} else {
		o.Result = run(ctx)
	}
	return o, nil
}

// preparation is the work on one change.
type preparation struct {
	*installation.Installation
	env       Environment
	catalogs  []decide.Catalog
	installed *release.Bundle
	change    *decide.Change
	// createsConditionCRD is set if the API of the draft's OperatorCondition comes with the rollout.
	createsConditionCRD bool
	Result
}

// run makes the cheap checks first. Where it is to describe the change, it makes all that it can.
func (p *preparation) run(ctx context.Context) *Result {
	var source *Pulled
	if p.change.From == nil || p.change.Rerender {
		var err error
		// A rollback needs no registry.
		if source, err = p.pull(ctx); err != nil && p.change.From == nil {
			return p.fail(ctx, err, true)
		}
	}
	if err := p.checkRequirements(ctx, source); err != nil {
		return p.fail(ctx, err, false)
	}
	if err := p.build(ctx, source); err != nil {
		p.Draft = nil
		return p.fail(ctx, err, false)
	}
	p.Err = errors.Join(p.checkDependencies(ctx), p.checkSize(), p.planCondition(ctx, source))
	surroundings := p.checkSurroundings(ctx)
	if p.Err = errors.Join(p.Err, surroundings); p.Err == nil || p.env.Describe && !isDefinite(surroundings) {
		p.Err, p.Costly = errors.Join(p.Err, p.checkObjects(ctx)), true
	}
	if p.env.Describe {
		if p.Err = errors.Join(p.Err, p.describe(ctx)); p.Preview != nil {
			p.Plan = p.Preview.Plan(p.Extension, p.Err)
		}
	}
	return &p.Result
}

func (p *preparation) fail(ctx context.Context, err error, costly bool) *Result {
	if p.Err, p.Costly = err, costly; p.env.Describe {
		p.Err = errors.Join(err, p.checkDependencies(ctx))
	}
	return &p.Result
}

// isDefinite reports whether an error holds a verdict, and not only failures to reach one.
func isDefinite(err error) bool {
	return slices.ContainsFunc(cause.Of(err), func(c v1.Cause) bool { return c.Type != v1.CauseRequestFailed })
}
