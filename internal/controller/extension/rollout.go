package extension

import (
	"context"
	"errors"
	"fmt"

	"helm.sh/helm/v4/pkg/release/common"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/extension/apply"
	"github.com/chandler-olm/chandler/internal/extension/cause"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
	"github.com/chandler-olm/chandler/internal/extension/overlap"
	"github.com/chandler-olm/chandler/internal/extension/release"
)

// rollOut records a change that has passed its checks as pending, applies it, and marks it deployed. A stop at
// any point leaves a state that the next reconcile recognises.
func (r *reconciler) rollOut(ctx context.Context, p *pass) error {
	f := &p.State
	if f.ready == nil {
		return nil
	}
	var err error
	if f.memory.underway.Result != f.ready {
		err = f.begin(ctx)
	}
	if r.preparations.Forget(p.Object.Name); err != nil {
		f.rollout = noRollout
		p.RequeueAfter(f.memory.retry.failed(f.key, err, retryCostly))
		return err
	}

	record := f.History().Latest()
	unreached, err := f.applyDraft(ctx)
	if cause.Is(err, v1.CauseSlowWrite) {
		f.rollout, f.memory.underway.unreached = rolloutUnderway, unreached
		return err
	}
	if err != nil {
		err = fmt.Errorf("rolling out %s: %w", record.Bundle.Name, err)
		f.stopRollout()
		_, markErr := f.Release.Mark(ctx, record, common.StatusFailed, err.Error())
		err = errors.Join(err, markErr)
		p.RequeueAfter(f.memory.retry.failed(f.key, err, retryRollout))
		return err
	}

	f.rollout, f.memory.underway.unreached = rolloutApplied, nil
	if _, err := f.Release.Mark(ctx, record, common.StatusDeployed, completion(record, f.deployed())); err != nil {
		f.memory.advancing = false
		return err
	}
	f.rollout, f.stage, f.workloads = rolloutCommitted, overlap.Start(p.Object), unobservedWorkloads
	f.memory.committed(record)
	ctrl.LoggerFrom(ctx).Info("Rolled out", "bundle", record.Bundle.Name, "revision", record.Revision, "change", f.decision.Change.Kind)
	// The release may have a successor.
	r.wake(p.Object.Name)
	return nil
}

// begin writes the pending record.
func (f *findings) begin(ctx context.Context) error {
	draft := f.ready.Draft
	f.Session.Interrupt(true)
	if err := f.Session.Claim(ctx, draft.Objects); err != nil {
		return err
	}
	if _, err := f.Release.Begin(ctx, draft.Content, draft.Notes, f.now); err != nil {
		return err
	}
	f.memory.endRollout()
	f.memory.underway = underway{key: f.key, Result: f.ready, hold: f.ready.Memory.Move()}
	return nil
}

func (f *findings) applyDraft(ctx context.Context) ([]manifest.Ref, error) {
	for _, definition := range f.ready.DropsVersions {
		if err := f.CRDs().DropStoredVersions(ctx, definition); err != nil {
			return nil, err
		}
	}
	keepPods := f.ready.Draft.Notes.Serving != nil && overlap.Start(f.Extension).Phase != overlap.Switch
	return f.Session.RollOut(ctx, f.ready.First, apply.Options{Now: f.now, KeepPods: keepPods})
}

func (f *findings) stopRollout() {
	f.Session.Interrupt(true)
	f.rollout = noRollout
	f.memory.endRollout()
}

func completion(pending, deployed *release.Record) string {
	switch {
	case pending.Notes.RolledBack && pending.Notes.Rejected != nil:
		return "Rollback complete: " + pending.Notes.Rejected.Name + " was not available by its deadline"
	case pending.Status == common.StatusPendingRollback:
		return "Rollback complete"
	case pending.Status == common.StatusPendingInstall:
		return "Install complete"
	case deployed != nil && deployed.Bundle == pending.Bundle && (deployed.Notes.Digest == "" || deployed.Notes.Digest == pending.Notes.Digest):
		return "Reconfiguration complete"
	}
	return "Upgrade complete"
}

// abandon marks the pending records as failed. One that was still wanted would be under way.
func (r *reconciler) abandon(ctx context.Context, p *pass) error {
	f := &p.State
	if f.memory.underway.Result != nil {
		f.stopRollout()
	}
	for _, record := range f.History().Attempts() {
		if record.Status.IsPending() && record.Damage == nil {
			f.stopRollout()
			if _, err := f.Release.Mark(ctx, record, common.StatusFailed, "Interrupted, and not resumed"); err != nil {
				return err
			}
		}
	}
	return nil
}
