package budget

import (
	"context"
	"sync"
)

// Gauge follows an amount that rises and falls, and takes the most that it has been. It is safe for concurrent use.
type Gauge struct {
	mu    sync.Mutex
	taken int64
}

// Reach takes what bytes is above the most so far, as [Take] does.
func (g *Gauge) Reach(ctx context.Context, bytes int64) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if bytes <= g.taken {
		return nil
	}
	err := Take(ctx, bytes-g.taken)
	if err == nil {
		g.taken = bytes
	}
	return err
}
