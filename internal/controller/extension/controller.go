// Package extension is the controller of ClusterExtensions. The table in state.go picks the steps of its
// pipeline that run. Each records what it learned or why it could not, and one pure function turns that into the status.
package extension

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/budget"
	"github.com/chandler-olm/chandler/internal/catalog/store"
	"github.com/chandler-olm/chandler/internal/controller/background"
	"github.com/chandler-olm/chandler/internal/controller/coexist"
	"github.com/chandler-olm/chandler/internal/extension/apply"
	"github.com/chandler-olm/chandler/internal/extension/objectset"
	"github.com/chandler-olm/chandler/internal/extension/prepare"
	"github.com/chandler-olm/chandler/internal/extension/release"
	"github.com/chandler-olm/chandler/internal/extension/status"
	"github.com/chandler-olm/chandler/subreconciler"
)

// workers is how many extensions are reconciled at once. They mostly wait for the API server.
const workers = 16

// Catalogs is the content of the cluster's catalogs, as this process has it.
type Catalogs interface {
	Get(name string) (*store.Snapshot, bool)
	SignedBy(*v1.ClusterCatalog, *store.Snapshot) string
	LoadError(name string) error
	OnChange(func(name string))
}

// Images is the way to the registries.
type Images interface {
	prepare.Images
	Verify(ctx context.Context, ref string, verify ...*v1.Verification) (digest, signedBy string, err error)
}

// Options holds what the controller depends on.
type Options struct {
	// SystemNamespace holds the release records.
	SystemNamespace string
	Catalogs        Catalogs
	Images          Images
	// Clock dates records, deadlines and certificates. The default is the real one.
	Clock clock.PassiveClock
	// Budget bounds the memory of the bundles and records that are being worked on, in reconciles and in the background.
	Budget *budget.Budget
}

type (
	pass = subreconciler.Pass[*v1.ClusterExtension, findings]
	step = subreconciler.Step[*v1.ClusterExtension, findings]
)

type reconciler struct {
	Options
	// cache and live both read Chandler's own resources.
	cache        client.Client
	live         client.Reader
	cluster      *apply.Cluster
	records      *release.Store
	recorder     events.EventRecorder
	preparations *background.Jobs[*prepare.Result]
	// lookups pull the images that a decision depends on, and verifications find out who signed an installed one.
	lookups       *background.Jobs[*prepare.Found]
	verifications *background.Jobs[string]
	peers         peers
	// slots limits the preparations that run at once.
	slots *semaphore.Weighted

	// queue is set before the first reconcile, and so before anything can call wake.
	queue workqueue.TypedRateLimitingInterface[reconcile.Request]

	// census is set before the first reconcile too.
	census objectset.Census

	mu       sync.Mutex
	memories map[string]*memory
}

func (r *reconciler) pipeline(gate *coexist.Gate) *subreconciler.Pipeline[*v1.ClusterExtension, findings] {
	yield := coexist.Step[*v1.ClusterExtension](gate, func(f *findings) { f.inCharge = true })
	return &subreconciler.Pipeline[*v1.ClusterExtension, findings]{
		Name:       "clusterextension",
		Client:     r.cache,
		Finalizers: []string{v1.ExtensionUnpackFinalizer, v1.ExtensionContentFinalizer},
		MinBackoff: 250 * time.Millisecond,
		MaxBackoff: 15 * time.Second,
		Steps: []step{
			yield,
			always("observe", r.observe),
			byState(inheritSets, r.inheritSets),
			byState(sayBehind, reportBehind),
			byState(takeOver, r.takeOver),
			byState(findTarget, r.findTarget),
			byState(watchWorkloads, r.watchWorkloads),
			byState(prepareChange, r.prepare),
			byState(rollOut, r.rollOut),
			byState(abandon, r.abandon),
			byState(repair, r.repair),
			byState(startDrain, r.startDrain),
			byState(retirePods, r.retirePods),
			byState(endSwitch, r.endSwitch),
			byState(retireAttempts, r.retireAttempts),
			byState(prune, r.prune),
			byState(trimHistory, r.trimHistory),
			byState(assess, r.assess),
			byState(noteAvailable, r.noteAvailable),
			byState(reverify, r.reverify),
			byState(checkRequired, r.checkRequired),
			always("close", closeSession),
		},
		Cleanup: []step{
			yield,
			{Name: "honour-suspend", Run: honourSuspend},
			inTurn("find-objects", r.findObjects),
			inTurn("remove-webhooks", r.removeWebhooks),
			inTurn("remove-custom-resources", r.removeCustomResources),
			inTurn("keep-crds", r.keepCRDs),
			inTurn("remove-crds", r.removeCRDs),
			inTurn("remove-objects", r.removeObjects),
			inTurn("remove-records", r.removeRecords),
		},
		Summarize: func(_ context.Context, p *pass, err error) {
			if p.State.inCharge {
				p.Object.Status = status.Summarize(p.Object, p.State.forStatus(), err)
			}
		},
		OnStatusChange: r.announce,
	}
}

// always makes a step whose failure stops no other.
func always(name string, run func(context.Context, *pass) error) step {
	return step{Name: name, ContinueOnError: true, Run: func(ctx context.Context, p *pass) (*ctrl.Result, error) {
		return nil, run(ctx, p)
	}}
}

// byState makes such a step that runs only in the states whose actions list it.
func byState(name action, run func(context.Context, *pass) error) step {
	return always(string(name), func(ctx context.Context, p *pass) error {
		if !p.State.state().does(name) {
			return nil
		}
		return run(ctx, p)
	})
}

// Setup adds the controller to a manager.
func Setup(mgr ctrl.Manager, options Options) error {
	if options.Clock == nil {
		options.Clock = clock.RealClock{}
	}
	cluster, err := apply.NewCluster(mgr.GetConfig())
	if err != nil {
		return err
	}
	gate, err := coexist.NewGate(mgr, options.SystemNamespace, coexist.ExtensionLease)
	if err != nil {
		return err
	}
	r := &reconciler{
		Options: options, cache: mgr.GetClient(), live: mgr.GetAPIReader(), cluster: cluster,
		records:  release.NewStore(cluster.Kube.CoreV1(), options.SystemNamespace),
		recorder: mgr.GetEventRecorder("chandler"),
		memories: map[string]*memory{},
	}
	r.preparations, r.slots = background.NewJobs[*prepare.Result](r.wake), semaphore.NewWeighted(workers)
	r.preparations.LongestWait, r.preparations.Discard = longestWait, discard
	r.lookups, r.verifications = background.NewJobs[*prepare.Found](r.wake), background.NewJobs[string](r.wake)
	if err := errors.Join(mgr.Add(r.preparations), mgr.Add(r.lookups), mgr.Add(r.verifications), mgr.Add(newCollector(mgr.GetClient()))); err != nil {
		return err
	}

	everyExtension := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		r.wakeAll()
		return nil
	})
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1.ClusterExtension{}, builder.WithPredicates(predicate.Funcs{UpdateFunc: matters})).
		WatchesRawSource(source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			r.start(ctx, queue)
			return nil
		})).
		Watches(&v1.ClusterCatalog{}, everyExtension).
		Watches(&v1.ClusterExtension{}, r.peers.handler()).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](250*time.Millisecond, 15*time.Second),
		}).
		Complete(r.forgetting(r.withinBudget(r.pipeline(gate))))
}

// matters leaves out the echo of a status write, which could otherwise outrun the backoff.
func matters(update event.UpdateEvent) bool {
	before, after := update.ObjectOld.(*v1.ClusterExtension), update.ObjectNew.(*v1.ClusterExtension)
	return after.Status.ObservedGeneration != after.Generation || equality.Semantic.DeepEqual(before.Status, after.Status)
}

func (r *reconciler) start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) {
	r.queue, r.census = queue, objectset.TakeCensus(ctx, r.cluster.Metadata)
	r.cluster.Watch(ctx, r.wake)
	r.records.Watch(ctx, r.cluster.Metadata, r.wake)
	r.Catalogs.OnChange(func(string) { r.wakeAll() })
}

func (r *reconciler) wake(name string) {
	r.queue.Add(reconcile.Request{NamespacedName: types.NamespacedName{Name: name}})
}

// wakeAll wakes every extension that has been reconciled; the others are about to be. One update of a catalog
// calls it several times, so the more extensions there are, the longer it gathers such calls into one.
func (r *reconciler) wakeAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	delay := min(time.Duration(len(r.memories))*2*time.Millisecond, 2*time.Second)
	for name := range r.memories {
		r.queue.AddAfter(reconcile.Request{NamespacedName: types.NamespacedName{Name: name}}, delay)
	}
}

// forgetting frees what is held for an extension once it has gone, however it went.
func (r *reconciler) forgetting(next reconcile.Reconciler) reconcile.Func {
	return func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		result, err := next.Reconcile(ctx, request)
		if apierrors.IsNotFound(r.cache.Get(ctx, request.NamespacedName, &v1.ClusterExtension{}, client.UnsafeDisableDeepCopy)) {
			r.forget(request.Name)
		}
		return result, err
	}
}
