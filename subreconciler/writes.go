package subreconciler

import (
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// writeLifetime frees a write that no later reconcile looks at, as when a predicate filters out the
// write's own event. A cache that lags by more costs only a conflict and a retry.
const writeLifetime = time.Minute

// recentWrites holds what the server answered to the pipeline's last write of each object, until
// the cache has caught up.
type recentWrites[T client.Object] struct {
	mu    sync.Mutex
	byKey map[client.ObjectKey]*write[T]
}

type write[T client.Object] struct {
	reply T
	// gone is set if the write removed the last finalizer, and with it the object.
	gone   bool
	expiry *time.Timer
}

// latest returns the newer of cached and the last write, and whether the object still exists.
func (r *recentWrites[T]) latest(key client.ObjectKey, cached T) (T, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if w := r.byKey[key]; w != nil && w.reply.GetUID() == cached.GetUID() {
		// The reply to a write that deletes keeps the version that it was sent with.
		order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(), w.reply.GetResourceVersion())
		if err == nil && (order < 0 || order == 0 && w.gone) {
			return w.reply, !w.gone
		}
	}
	r.drop(key)
	return cached, true
}

func (r *recentWrites[T]) remember(key client.ObjectKey, reply T, gone bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drop(key)
	if r.byKey == nil {
		r.byKey = map[client.ObjectKey]*write[T]{}
	}
	w := &write[T]{reply: reply, gone: gone}
	w.expiry = time.AfterFunc(writeLifetime, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.byKey[key] == w {
			r.drop(key)
		}
	})
	r.byKey[key] = w
}

func (r *recentWrites[T]) forget(key client.ObjectKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drop(key)
}

func (r *recentWrites[T]) drop(key client.ObjectKey) {
	if w := r.byKey[key]; w != nil {
		w.expiry.Stop()
		delete(r.byKey, key)
	}
}

// overtaken reports whether a write failed because someone else changed or deleted the object first.
func overtaken(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err)
}
