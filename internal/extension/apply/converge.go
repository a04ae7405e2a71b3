package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/extension/cause"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
)

const (
	// establishTimeout covers a highly available control plane, which holds a new CRD back for five seconds.
	establishTimeout = 30 * time.Second
	// discoveryTimeout is how long an established CRD's API may take to be listed.
	discoveryTimeout = 5 * time.Second
)

// Options says how objects are applied.
type Options struct {
	// Now dates certificates.
	Now time.Time
	// NewManifests says that the cluster may hold the objects from other manifests than these.
	NewManifests bool
	// KeepPods says that earlier pods serve. Those of a Deployment that has to be made again go on doing so.
	KeepPods bool
	// Skip, if set, picks objects to leave alone.
	Skip func(manifest.Ref) bool
	// Undone, if set, is told of each edit that is taken back. It may be called from another goroutine.
	Undone func(Edit)

	// unchanged says that the object at hand was last applied just as it is to be now.
	unchanged bool
	// unknown says that this process has not yet applied it.
	unknown bool
}

// RollOut applies the objects of a new release, stage by stage, and stops at the first that fails. If a stage
// has slow writes, it returns their causes with the objects that it has not come to, and is to be called again.
func (s *Session) RollOut(ctx context.Context, objects []manifest.Object, options Options) (unreached []manifest.Ref, err error) {
	all, renewAt, err := s.complete(ctx, objects, options.Now)
	if err != nil {
		return nil, err
	}
	if options.KeepPods {
		all = workloadsLast(all)
	}
	// Until this rollout is whole, the certificates in the cluster may be those of either release.
	s.memory.renewAt, options.NewManifests = options.Now, true
	defined := manifest.DefinedKinds(objects)
	var slow []error
	for i, object := range all {
		if i > 0 && all[i-1].order() != object.order() {
			if slow != nil {
				for _, rest := range all[i:] {
					unreached = append(unreached, rest.Ref)
				}
				break
			}
			// Operators exit if their APIs are missing when they start.
			if all[i-1].Is(manifest.CRDKind) {
				if err := s.awaitEstablished(ctx, all[:i]); err != nil {
					return nil, err
				}
			}
		}
		if err := s.converge(ctx, object, defined, options); cause.Is(err, v1.CauseSlowWrite) {
			slow = append(slow, err)
		} else if err != nil {
			return nil, err
		}
	}
	if slow == nil {
		s.memory.renewAt = renewAt
	}
	return unreached, errors.Join(slow...)
}

// workloadsLast is the order beside pods that serve. Each webhook is then one that they answer or one that fails
// open, and must be in place before a new pod can take its calls.
func workloadsLast(all []completed) []completed {
	var workloads, others []completed
	for _, object := range all {
		if stageOf(object.Ref) == stageWorkloads {
			workloads = append(workloads, object)
		} else {
			others = append(others, object)
		}
	}
	return append(others, workloads...)
}

// Repair applies those objects of the installed release that have drifted. One that fails stops no other.
func (s *Session) Repair(ctx context.Context, objects []manifest.Object, options Options) error {
	all, renewAt, err := s.complete(ctx, objects, options.Now)
	failures, defined := []error{err}, manifest.DefinedKinds(objects)
	for _, object := range all {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		failures = append(failures, s.converge(ctx, object, defined, options))
	}
	// A certificate that could not be written stays due.
	if err = errors.Join(failures...); err == nil {
		s.memory.renewAt = renewAt
	} else if !renewAt.IsZero() {
		s.memory.renewAt = options.Now
	}
	return err
}

// Drifted reports whether Repair has work. It makes no request while the watches are sound.
func (s *Session) Drifted(ctx context.Context, entries []manifest.Entry, options Options) bool {
	if renewAt := s.RenewAt(); !renewAt.IsZero() && !options.Now.Before(renewAt) {
		return true
	}
	return slices.ContainsFunc(entries, func(entry manifest.Entry) bool { return !options.skips(entry.Ref) && !s.Applied(ctx, entry) })
}

func (o Options) skips(ref manifest.Ref) bool { return o.Skip != nil && o.Skip(ref) }

// RenewAt is when a certificate of the applied objects is due, and zero if they have none.
func (s *Session) RenewAt() time.Time { return s.memory.renewAt }

// Applied is InSync for the object as it is now.
func (s *Session) Applied(ctx context.Context, entry manifest.Entry) bool {
	live, err := s.Inspect(ctx, entry.Ref)
	return err == nil && s.InSync(entry, live)
}

func (s *Session) converge(ctx context.Context, object completed, defined map[schema.GroupKind]manifest.Entry, options Options) error {
	if options.skips(object.Ref) || s.Applied(ctx, object.Entry) && s.memory.lastApplied(object.Ref).completion == object.completion {
		return nil
	}
	_, ownKind := defined[object.ID().GroupKind]
	patience := discoveryTimeout
	if object.Is(manifest.ConditionKind) {
		patience += establishTimeout
	}
	// The write may outlast the reconcile, and must not keep what that has read.
	options.Skip = nil
	return s.withoutStalling(ctx, object.Ref, object.Digest+object.Variant, manifest.Footprint([]manifest.Object{object.Object}), func(ctx context.Context) (err error) {
		// The CRD of a custom resource may be only a moment old.
		_ = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, patience, true, func(context.Context) (bool, error) {
			err = s.apply(ctx, object, options)
			if object.Is(manifest.ConditionKind) && cause.Is(err, v1.CauseMissingAPI) {
				failure := s.createConditionCRD(ctx)
				err = cmp.Or(failure, err)
				return failure != nil, nil
			}
			return !ownKind || !cause.Is(err, v1.CauseMissingAPI), nil
		})
		return err
	})
}

func (s *Session) awaitEstablished(ctx context.Context, crds []completed) error {
	for _, crd := range crds {
		var live Live
		err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, establishTimeout, true, func(ctx context.Context) (_ bool, err error) {
			live, err = s.Inspect(ctx, crd.Ref)
			return live.unavailable != notEstablished, err
		})
		if live.unavailable != "" {
			return cause.About(crd.Ref, v1.CauseObjectRejected, "%s %s", crd.Ref, live.unavailable)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
