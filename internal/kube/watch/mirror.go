// Package watch keeps a small summary of each object of a kind, so that a reconcile with nothing to do
// needs no request.
//
// It differs from an informer in three ways. It holds summaries, not objects. It says when it cannot
// be trusted, instead of blocking. And it takes in its user's own writes, so that it is never behind them.
package watch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// patience is how long after its start a mirror lets callers wait for the first list.
const patience = 5 * time.Second

// Client lists and watches one kind, as client-go's clients do.
type Client[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (apiwatch.Interface, error)
}

// Options says what a mirror holds.
type Options[V comparable] struct {
	// Name is for logs.
	Name     string
	Selector string
	// PageSize, if set, is how many objects one request lists.
	PageSize int64
	// Summarize keeps what matters of an object, and names the group that it is in.
	Summarize func(metav1.Object) (group string, summary V)
	// Changed is called with the group of each object whose summary the watch has changed.
	Changed func(group string)
}

// Mirror follows the objects of one kind that match a label selector.
type Mirror[V comparable] struct {
	options Options[V]
	settled context.Context
	settle  context.CancelFunc
	stop    context.CancelFunc

	mu     sync.RWMutex
	items  map[types.NamespacedName]item[V]
	groups map[string]map[types.NamespacedName]V
	// version is how far the watch has come.
	version string
	// listed and failure together say whether the items are up to date.
	listed  bool
	failure error
	gone    bool
}

type item[V comparable] struct {
	group   string
	summary V
	version string
}

func newMirror[V comparable](ctx context.Context, options Options[V]) *Mirror[V] {
	m := &Mirror[V]{options: options, items: map[types.NamespacedName]item[V]{}, groups: map[string]map[types.NamespacedName]V{}}
	m.settled, m.settle = context.WithTimeout(ctx, patience)
	return m
}

// Start begins to follow objects, until ctx ends or their API goes away.
func Start[L runtime.Object, V comparable](ctx context.Context, client Client[L], options Options[V]) *Mirror[V] {
	m := newMirror(ctx, options)
	ctx, m.stop = context.WithCancel(ctx)

	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, list metav1.ListOptions) (runtime.Object, error) {
			// A list from a lagging server's cache could hide an object that exists.
			list.LabelSelector, list.ResourceVersion = options.Selector, ""
			objects, err := client.List(ctx, list)
			if err != nil {
				m.report(err)
			}
			return objects, err
		},
		WatchFuncWithContext: func(ctx context.Context, list metav1.ListOptions) (apiwatch.Interface, error) {
			list.LabelSelector = options.Selector
			events, err := client.Watch(ctx, list)
			// A streaming list is judged by its end, or by the plain list that follows its failure.
			if list.SendInitialEvents == nil {
				m.report(err)
			}
			return events, err
		},
	}
	backoff := &wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 10, Cap: 10 * time.Second}
	reflector := cache.NewReflectorWithOptions(source, nil, sink[V]{m}, cache.ReflectorOptions{Name: options.Name, TypeDescription: options.Name, Backoff: backoff})
	reflector.WatchListPageSize = options.PageSize
	go reflector.RunWithContext(ctx)
	return m
}

// Current reports whether the mirror is up to date. If not, its user must ask the API server.
// It waits only while the mirror is new.
func (m *Mirror[V]) Current(ctx context.Context) bool {
	select {
	case <-m.settled.Done():
	case <-ctx.Done():
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.listed && m.failure == nil
}

// Gone reports that the mirror has stopped because its API is no longer served.
func (m *Mirror[V]) Gone() bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.gone
}

// Get returns the summary of one object.
func (m *Mirror[V]) Get(key types.NamespacedName) (V, bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	found, ok := m.items[key]
	return found.summary, ok
}

// Group returns a copy of the summaries in a group.
func (m *Mirror[V]) Group(group string) map[types.NamespacedName]V {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return maps.Clone(m.groups[group])
}

// Wrote takes in the reply to a write, unless the watch has brought that version already.
func (m *Mirror[V]) Wrote(reply metav1.Object, group string, summary V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	key, version := keyOf(reply), reply.GetResourceVersion()
	if after(version, m.version) && after(version, m.items[key].version) {
		m.put(key, &item[V]{group, summary, version})
	}
}

func (m *Mirror[V]) report(err error) {
	if errors.Is(err, context.Canceled) {
		return
	}
	m.change(func() []string {
		recovered := m.failure != nil && err == nil
		broke := m.failure == nil && err != nil
		m.failure = err
		if apierrors.IsNotFound(err) {
			m.gone = true
			m.stop()
		}
		if recovered || broke {
			return slices.Collect(maps.Keys(m.groups))
		}
		return nil
	})
	m.settle()
}

// change runs edit under the lock, and then announces the groups that it returns.
func (m *Mirror[V]) change(edit func() []string) {
	m.mu.Lock()
	groups := edit()
	m.mu.Unlock()
	for _, group := range groups {
		m.options.Changed(group)
	}
}

// put sets or, with nil, removes an item, and returns the groups in which that is a change.
func (m *Mirror[V]) put(key types.NamespacedName, next *item[V]) (changed []string) {
	old, existed := m.items[key]
	if existed {
		delete(m.items, key)
		if delete(m.groups[old.group], key); len(m.groups[old.group]) == 0 {
			delete(m.groups, old.group)
		}
		if next == nil || next.group != old.group {
			changed = append(changed, old.group)
		}
	}
	if next == nil {
		return changed
	}
	m.items[key] = *next
	if m.groups[next.group] == nil {
		m.groups[next.group] = map[types.NamespacedName]V{}
	}
	m.groups[next.group][key] = next.summary
	if !existed || next.summary != old.summary || next.group != old.group {
		changed = append(changed, next.group)
	}
	return changed
}

func keyOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// after reports whether a is known to be a later resource version than b, or b is unset.
func after(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return a != "" && (b == "" || err == nil && order > 0)
}
