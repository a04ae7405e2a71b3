package apply

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/budget"
	"github.com/chandler-olm/chandler/internal/extension/cause"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
)

// Any webhook in the cluster can make a write take half a minute. A session waits only so long, and then
// leaves the write running, so that neither its other objects nor other extensions wait for it.
const (
	firstPatience = 2 * time.Second
	// laterPatience applies once a session has left a write running.
	laterPatience = 100 * time.Millisecond
)

// deletion is the purpose of a write that deletes.
const deletion = "delete"

// write is a change to one object that is running, or whose failure has not been tried again.
type write struct {
	// purpose differs between writes that would end differently.
	purpose string
	cancel  context.CancelFunc
	done    chan struct{}
	// err may be read once done is closed. earlier is the failure of the try before.
	err, earlier error
	reported     bool
}

func (w *write) ended() bool {
	select {
	case <-w.done:
		return true
	default:
		return false
	}
}

func (w *write) interrupt() {
	w.cancel()
	<-w.done
}

// withoutStalling runs a write, and returns a SlowWrite cause if that takes long. The extension is woken
// when it ends, and the next call for the same purpose returns its failure. A write that is left running keeps
// its footprint of the budget of ctx.
func (s *Session) withoutStalling(ctx context.Context, ref manifest.Ref, purpose string, footprint int64, run func(context.Context) error) error {
	if s.watching == nil {
		return run(ctx)
	}
	w := s.memory.writeOf(ref)
	if w == nil || w.purpose != purpose || w.reported {
		next := &write{purpose: purpose, done: make(chan struct{})}
		if w != nil {
			if w.interrupt(); w.purpose == purpose {
				next.earlier = w.err
			}
		}
		w = next
		if s.start(ctx, ref, w, run) {
			s.memory.dropWrite(ref, w)
			return w.err
		}
		memory := budget.KeepPart(ctx, footprint)
		go func() {
			<-next.done
			memory.Release()
			s.changed(s.Owner.Label())
		}()
	}
	if w.ended() {
		w.reported = true
		return w.err
	}
	return cmp.Or(w.earlier, cause.About(ref, v1.CauseSlowWrite, "Waiting for the API server to change %s", ref))
}

// start reports whether the write has ended within the session's patience.
func (s *Session) start(ctx context.Context, ref manifest.Ref, w *write, run func(context.Context) error) bool {
	writing, cancel := context.WithCancel(s.memory.ctx)
	w.cancel = cancel
	s.memory.mu.Lock()
	s.memory.writes[ref.ID()] = w
	s.memory.mu.Unlock()
	go func() {
		defer close(w.done)
		defer cancel()
		defer func() {
			if value := recover(); value != nil {
				w.err = fmt.Errorf("internal error while writing %s: %v", ref, value)
			}
		}()
		if w.err = run(writing); w.err == nil {
			s.memory.dropWrite(ref, w)
		}
	}()

	patience := firstPatience
	if s.stalled || w.earlier != nil {
		patience = laterPatience
	}
	select {
	case <-w.done:
		return true
	case <-ctx.Done():
		w.interrupt()
		return true
	case <-time.After(patience):
	}
	s.stalled = true
	return false
}

func (m *memory) writeOf(ref manifest.Ref) *write {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.writes[ref.ID()]
}

func (m *memory) dropWrite(ref manifest.Ref, w *write) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.writes[ref.ID()] == w {
		delete(m.writes, ref.ID())
	}
}

// Writing reports whether a write of an object has been left running.
func (s *Session) Writing(ref manifest.Ref) bool {
	w := s.memory.writeOf(ref)
	return w != nil && !w.ended()
}

// Interrupt ends the applies that have been left running and, if asked, the deletions too.
func (s *Session) Interrupt(deletions bool) {
	s.memory.mu.Lock()
	var writes []*write
	maps.DeleteFunc(s.memory.writes, func(_ manifest.ID, w *write) bool {
		if w.purpose == deletion && !deletions {
			return false
		}
		writes = append(writes, w)
		return true
	})
	s.memory.mu.Unlock()
	for _, w := range writes {
		w.interrupt()
	}
}
