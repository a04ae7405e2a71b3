// Package budget bounds the memory that many pieces of work hold together. It imports nothing of Chandler's.
//
// Work takes from a pool as it learns what it needs. What does not fit there needs the turn, which one owner
// has at a time, up to a ceiling. So all work together holds at most the pool and the ceiling.
// Nobody waits for long with memory in hand, so nobody waits for each other.
package budget

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"time"
)

var (
	// ErrExhausted says that work has to be tried again, once others have finished.
	ErrExhausted = errors.New("waiting for the memory that other work is using")
	// ErrTooLarge says that work would pass the ceiling even if it were alone.
	ErrTooLarge = errors.New("that needs more memory than the controller has room for; raise its limit")
)

// Budget is safe for concurrent use.
type Budget struct {
	pool, ceiling int64

	mu   sync.Mutex
	free int64
	// turn is the owner of the holds, if any, that are outside the pool. beyond is what they have taken.
	turn    string
	outside int
	beyond  int64
	// urgent counts the waits that will give up. They go before those of [Budget.Do], which will not.
	urgent int
	// changed is closed and replaced whenever a wait may be over.
	changed chan struct{}
}

// New returns a budget with a pool and a ceiling of so many bytes. A ceiling of zero is none.
func New(pool, ceiling int64) *Budget {
	return &Budget{pool: pool, free: pool, ceiling: cmp.Or(ceiling, math.MaxInt64), changed: make(chan struct{})}
}

// Hold is what one piece of work has taken.
type Hold struct {
	budget   *Budget
	owner    string
	patience time.Duration
	// refused, if set, is called when the hold cannot grow.
	refused func(error)

	taken   int64
	hasTurn bool
	// peaks has what [Reach] has taken for each purpose.
	peaks map[string]int64
}

type holdKey struct{}

// Open starts work that cannot be started over. Under the context, [Take] waits for as long as patience.
func (b *Budget) Open(ctx context.Context, owner string, patience time.Duration) (context.Context, *Hold) {
	h := &Hold{budget: b, owner: owner, patience: patience}
	return context.WithValue(ctx, holdKey{}, h), h
}

// Do runs work, and releases what that has taken and not kept. If [Take] is refused, Do cancels the work's
// context, waits for the turn, and runs the work once more. It fails only if ctx ends during that wait.
func (b *Budget) Do(ctx context.Context, owner string, work func(context.Context)) error {
	ctx, h := b.Open(ctx, owner, 0)
	defer h.Release()
	first, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	h.refused = cancel
	if work(first); !errors.Is(context.Cause(first), ErrExhausted) {
		return nil
	}
	h.Release()
	if err := b.await(ctx, func() bool { return b.urgent == 0 && h.takeBeyond(0) }); err != nil {
		return err
	}
	work(ctx)
	return nil
}

// Run is [Budget.Do] for work with a result.
func Run[V any](ctx context.Context, b *Budget, owner string, work func(context.Context) (V, error)) (value V, err error) {
	waitErr := b.Do(ctx, owner, func(ctx context.Context) { value, err = work(ctx) })
	return value, cmp.Or(waitErr, err)
}

// HasTurn reports whether an owner holds anything outside the pool.
func (b *Budget) HasTurn(owner string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.outside > 0 && b.turn == owner
}

// Take adds to what the work of ctx holds. Outside a budget it does nothing.
func Take(ctx context.Context, bytes int64) error {
	h, _ := ctx.Value(holdKey{}).(*Hold)
	if h == nil {
		return nil
	}
	b := h.budget
	b.mu.Lock()
	tooLarge := bytes > b.ceiling-h.taken
	taken := !tooLarge && h.take(bytes)
	b.mu.Unlock()
	switch {
	case taken:
		return nil
	case tooLarge:
		return ErrTooLarge
	case h.refused != nil:
		h.refused(ErrExhausted)
		return ErrExhausted
	}

	b.change(func() { b.urgent++ })
	defer b.change(func() { b.urgent-- })
	ctx, cancel := context.WithTimeoutCause(ctx, h.patience, ErrExhausted)
	defer cancel()
	return b.await(ctx, func() bool { return h.take(bytes) })
}

// Reach is [Take] for memory that is used again and again for one purpose. It takes what bytes is above the most so far.
func Reach(ctx context.Context, purpose string, bytes int64) error {
	h, _ := ctx.Value(holdKey{}).(*Hold)
	if h == nil {
		return nil
	}
	h.budget.mu.Lock()
	more := bytes - h.peaks[purpose]
	h.budget.mu.Unlock()
	if more <= 0 {
		return nil
	}
	if err := Take(ctx, more); err != nil {
		return err
	}
	h.budget.mu.Lock()
	defer h.budget.mu.Unlock()
	if h.peaks == nil {
		h.peaks = map[string]int64{}
	}
	h.peaks[purpose] += more
	return nil
}

// Keep moves what the work of ctx has taken to a hold that outlasts it.
func Keep(ctx context.Context) *Hold {
	h, _ := ctx.Value(holdKey{}).(*Hold)
	return h.Move()
}

// KeepPart is [Keep] for up to so many bytes. Those need the turn no longer if they leave half of the pool free.
func KeepPart(ctx context.Context, bytes int64) *Hold {
	h, _ := ctx.Value(holdKey{}).(*Hold)
	if h == nil {
		return nil
	}
	b := h.budget
	part := &Hold{budget: b, owner: h.owner}
	b.change(func() {
		part.taken = min(bytes, h.taken)
		h.taken -= part.taken
		switch {
		case !h.hasTurn || part.taken == 0:
		case b.free-part.taken >= b.pool/2:
			b.free, b.beyond = b.free-part.taken, b.beyond-part.taken
		default:
			b.outside, part.hasTurn = b.outside+1, true
		}
	})
	return part
}

// Move returns a hold of all that h has, and leaves h with nothing. h may be nil.
func (h *Hold) Move() *Hold {
	if h == nil {
		return nil
	}
	h.budget.mu.Lock()
	defer h.budget.mu.Unlock()
	moved := *h
	h.taken, h.hasTurn, h.peaks = 0, false, nil
	return &moved
}

// Release gives everything back. h may be nil, or released already.
func (h *Hold) Release() {
	if h == nil {
		return
	}
	b := h.budget
	b.change(func() {
		if h.hasTurn {
			b.outside, b.beyond = b.outside-1, b.beyond-h.taken
		} else {
			b.free += h.taken
		}
		h.taken, h.hasTurn, h.peaks = 0, false, nil
	})
}

// take leaves at least as much in the pool as the hold has of it, so that large work never shuts out small.
func (h *Hold) take(bytes int64) bool {
	b := h.budget
	if !h.hasTurn && h.taken+bytes <= b.free-bytes {
		h.taken, b.free = h.taken+bytes, b.free-bytes
		return true
	}
	return h.takeBeyond(bytes)
}

// takeBeyond grows the hold outside the pool, and first moves it there if it is not.
func (h *Hold) takeBeyond(bytes int64) bool {
	b, growth := h.budget, bytes
	if !h.hasTurn {
		growth += h.taken
	}
	if b.outside > 0 && b.turn != h.owner || growth > b.ceiling-b.beyond {
		return false
	}
	if !h.hasTurn {
		b.turn, b.outside, b.free, h.hasTurn = h.owner, b.outside+1, b.free+h.taken, true
		b.announce()
	}
	h.taken, b.beyond = h.taken+bytes, b.beyond+growth
	return true
}

func (b *Budget) change(edit func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	edit()
	b.announce()
}

func (b *Budget) announce() {
	close(b.changed)
	b.changed = make(chan struct{})
}

// await calls try, with the lock held, until it succeeds.
func (b *Budget) await(ctx context.Context, try func() bool) error {
	for {
		b.mu.Lock()
		done, changed := try(), b.changed
		b.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
