// Package background runs slow work, such as image pulls, beside a controller, so that a reconcile
// never waits for it.
package background

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	firstRetry = time.Second
	lastRetry  = 30 * time.Second
)

// Backoff is the delay after some number of failures in a row: it doubles from a second up to limit.
func Backoff(failures int, limit time.Duration) time.Duration {
	return min(firstRetry<<min(max(failures-1, 0), 20), limit)
}

// Outcome is the latest that is known of a job. While the work runs again, it still holds the result
// of the run before, so that an error does not flicker.
type Outcome[V any] struct {
	// Done is false until the first run has ended.
	Done  bool
	Value V
	Err   error
	// At is when the run ended.
	At time.Time
}

// Jobs holds one job for each key, such as the name of a resource.
type Jobs[V any] struct {
	// LongestWait, if set before any job starts, bounds the delay after a failure by the value that came with it.
	LongestWait func(V) time.Duration
	// Discard, if set before any job starts, is given each value once Get will return it no more.
	Discard func(V)

	wake   func(key string)
	ctx    context.Context
	cancel context.CancelFunc
	active sync.WaitGroup

	mu   sync.Mutex
	jobs map[string]*job[V]
}

type job[V any] struct {
	input    string
	outcome  Outcome[V]
	failures int
	running  bool
	due      bool
	cancel   context.CancelFunc
	retry    *time.Timer
}

// NewJobs returns Jobs that call wake whenever a key's outcome is new, or its failed job is due for another try.
func NewJobs[V any](wake func(key string)) *Jobs[V] {
	ctx, cancel := context.WithCancel(context.Background())
	return &Jobs[V]{wake: wake, ctx: ctx, cancel: cancel, jobs: map[string]*job[V]{}}
}

// Start waits for ctx to end, then cancels all work and waits for it. It makes Jobs a manager's Runnable.
func (j *Jobs[V]) Start(ctx context.Context) error {
	<-ctx.Done()
	j.mu.Lock()
	j.cancel()
	for key := range j.jobs {
		j.drop(key)
	}
	j.mu.Unlock()
	j.active.Wait()
	return nil
}

// NeedLeaderElection is false, because jobs are started by their users, who may not lead.
func (j *Jobs[V]) NeedLeaderElection() bool { return false }

// Get returns at once with the outcome of key's job. It starts work if there is no job for this
// input yet, cancelling one for another input, or if the job is due to run again.
func (j *Jobs[V]) Get(key, input string, work func(context.Context) (V, error)) Outcome[V] {
	j.mu.Lock()
	defer j.mu.Unlock()
	current := j.jobs[key]
	if current == nil || current.input != input {
		j.drop(key)
		current = &job[V]{input: input, due: true}
		j.jobs[key] = current
	}
	if current.due && !current.running && j.ctx.Err() == nil {
		ctx, cancel := context.WithCancel(j.ctx)
		current.due, current.running, current.cancel = false, true, cancel
		j.active.Go(func() {
			defer cancel()
			value, err := guarded(ctx, work)
			j.finish(key, current, value, err)
		})
	}
	return current.outcome
}

// Refresh makes the next Get run key's job again if its last run succeeded. A failed job keeps its backoff.
func (j *Jobs[V]) Refresh(key string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if current := j.jobs[key]; current != nil && !current.running && current.outcome.Err == nil {
		current.due = true
	}
}

// Forget cancels key's job and drops its outcome.
func (j *Jobs[V]) Forget(key string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.drop(key)
}

func (j *Jobs[V]) drop(key string) {
	old := j.jobs[key]
	if old == nil {
		return
	}
	if old.cancel != nil {
		old.cancel()
	}
	if old.retry != nil {
		old.retry.Stop()
	}
	j.discard(old.outcome)
	delete(j.jobs, key)
}

func (j *Jobs[V]) discard(outcome Outcome[V]) {
	if outcome.Done && j.Discard != nil {
		j.Discard(outcome.Value)
	}
}

func (j *Jobs[V]) finish(key string, ended *job[V], value V, err error) {
	unwanted := Outcome[V]{Done: true, Value: value, Err: err, At: time.Now()}
	defer func() { j.discard(unwanted) }()
	j.update(key, ended, func() {
		ended.running = false
		ended.outcome, unwanted = unwanted, ended.outcome
		if err == nil {
			ended.failures = 0
			return
		}
		ended.failures++
		limit := lastRetry
		if j.LongestWait != nil {
			limit = j.LongestWait(value)
		}
		ended.retry = time.AfterFunc(Backoff(ended.failures, limit), func() {
			j.update(key, ended, func() { ended.due = true })
		})
	})
}

// update changes a job and wakes its key, unless the job has been replaced or forgotten meanwhile.
func (j *Jobs[V]) update(key string, which *job[V], change func()) {
	j.mu.Lock()
	wanted := j.jobs[key] == which
	if wanted {
		change()
	}
	j.mu.Unlock()
	if wanted {
		j.wake(key)
	}
}

// guarded turns a panic into an error: the work reads other people's images, and one of them must not
// take down the process.
func guarded[V any](ctx context.Context, work func(context.Context) (V, error)) (value V, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	return work(ctx)
}
