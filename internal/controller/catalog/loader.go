package catalog

import (
	"context"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	olmv1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/catalog/store"
	"github.com/chandler-olm/chandler/internal/controller/background"
	"github.com/chandler-olm/chandler/internal/extension/cause"
	"github.com/chandler-olm/chandler/internal/image"
)

// rereadAfter is how long an image whose files were refused is not pulled again. A digest's files
// cannot change, and a catalog image can run to gigabytes.
const rereadAfter = 10 * time.Minute

// loader brings one image of each catalog into the content, in the background.
type loader struct {
	content  *Content
	images   Images
	settings *settingsWatch
	jobs     *background.Jobs[prepared]
	// lastGood says that its images have been served before.
	lastGood bool
	refused  sync.Map // catalog name to refusedImage
	failing  sync.Map // the names of the catalogs that have failed since they last loaded
}

type refusedImage struct {
	ref string
	err error
	at  time.Time
}

// prepared is an image that is ready to be published. Beside an error, it is the last good one, and has no verdict.
type prepared struct {
	snapshot *store.Snapshot
	verdict  verdict
}

// load returns at once. It publishes the image if that is verified and ready, and otherwise sees that it gets so.
func (l *loader) load(ctx context.Context, catalog *olmv1.ClusterCatalog, digestRef string) background.Outcome[prepared] {
	name, verify := catalog.Name, catalog.Spec.Verify.DeepCopy()
	asked := question{Image: digestRef, Verify: fingerprint(verify), Policy: l.settings.policyVersion()}
	held := l.content.holds(name, digestRef)
	if held && l.content.verdict(name).Question == asked {
		l.forget(name)
		return background.Outcome[prepared]{Done: true}
	}
	pullRef := image.WithTagOf(digestRef, specRef(catalog))
	outcome := l.jobs.Get(name, fmt.Sprint(asked), func(ctx context.Context) (prepared, error) {
		return l.prepare(ctx, name, pullRef, asked, verify)
	})
	switch {
	case outcome.Err != nil:
		if isUntrusted(outcome.Err) {
			l.content.distrust(name, digestRef)
		} else if _, serving := l.content.Get(name); !serving && outcome.Value.snapshot != nil {
			l.content.publish(name, outcome.Value.snapshot, verdict{})
		}
		l.failing.Store(name, true)
	case outcome.Done:
		l.content.publish(name, outcome.Value.snapshot, outcome.Value.verdict)
		l.forget(name)
		log.FromContext(ctx).Info("Loaded the catalog", "image", digestRef, "signedBy", outcome.Value.verdict.SignedBy, "warnings", len(outcome.Value.snapshot.Warnings()))
	}
	return outcome
}

func (l *loader) prepare(ctx context.Context, name, pullRef string, asked question, verify *olmv1.Verification) (prepared, error) {
	found := l.content.saved.read(name)
	if found.Question != asked {
		signedBy, err := l.content.askRegistry(ctx, name, func(ctx context.Context) (string, error) { return l.images.VerifyCatalog(ctx, pullRef, verify) })
		if err != nil {
			return prepared{snapshot: l.unverified(ctx, name, asked.Image, err)}, pullFailure(err)
		}
		found = verdict{asked, signedBy}
	}
	if current, _ := l.content.Get(name); current != nil && current.Source() == asked.Image && l.content.holds(name, asked.Image) {
		return prepared{current, found}, nil
	}
	snapshot, err := l.unpack(ctx, name, asked.Image, pullRef)
	return prepared{snapshot, found}, err
}

// unverified returns what the disk has of the last good image, if it has not been refused and nothing else is served.
// So a restart during an outage serves what a process that had kept running would.
func (l *loader) unverified(ctx context.Context, name, digestRef string, why error) *store.Snapshot {
	if _, serving := l.content.Get(name); serving || !l.lastGood || isUntrusted(why) {
		return nil
	}
	cached, _ := l.content.store.Prepare(ctx, name, digestRef, func(context.Context, string) (fs.FS, error) { return nil, why })
	return cached
}

func (l *loader) unpack(ctx context.Context, name, digestRef, pullRef string) (*store.Snapshot, error) {
	if entry, ok := l.refused.Load(name); ok {
		if last := entry.(refusedImage); last.ref == digestRef && time.Since(last.at) < rereadAfter {
			return nil, last.err
		}
	}
	var pullErr error
	pulled := false
	snapshot, err := l.content.store.Prepare(ctx, name, digestRef, func(ctx context.Context, scratchDir string) (files fs.FS, _ error) {
		files, pullErr = l.images.PullCatalog(ctx, pullRef, scratchDir)
		pulled = pullErr == nil
		return files, pullErr
	})
	if err == nil {
		return snapshot, nil
	}
	if pulled {
		err = fmt.Errorf("loading %s: %w", digestRef, err)
	}
	if pullErr != nil {
		err = pullFailure(err)
	} else {
		err = contentFailure(err)
	}
	if cause.Is(err, olmv1.CauseUnusableCatalog) && ctx.Err() == nil {
		l.refused.Store(name, refusedImage{ref: digestRef, err: err, at: time.Now()})
	}
	return nil, err
}

func (l *loader) forget(name string) {
	l.jobs.Forget(name)
	l.refused.Delete(name)
	l.failing.Delete(name)
}

func (l *loader) failed(name string) bool {
	_, failed := l.failing.Load(name)
	return failed
}

func specRef(catalog *olmv1.ClusterCatalog) string {
	if catalog.Spec.Source.Image == nil {
		return ""
	}
	return catalog.Spec.Source.Image.Ref
}

// recordedRef is the digest in status, or empty.
func recordedRef(catalog *olmv1.ClusterCatalog) string {
	if source := catalog.Status.ResolvedSource; source != nil && source.Image != nil {
		return source.Image.Ref
	}
	return ""
}

// wanted says whether the catalog is to be served at all.
func wanted(catalog *olmv1.ClusterCatalog) bool {
	return catalog.DeletionTimestamp == nil && catalog.Spec.AvailabilityMode != olmv1.AvailabilityModeUnavailable
}
