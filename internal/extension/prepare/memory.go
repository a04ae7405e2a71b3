package prepare

import (
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/chandler-olm/chandler/internal/budget"
)

var allocating sync.Mutex

// allocate runs work that waits for nothing, and of which it is known only afterwards how much memory it keeps.
// One runs at a time, and that memory then comes out of the budget of ctx.
func allocate(ctx context.Context, work func() (footprint int64, err error)) error {
	allocating.Lock()
	defer allocating.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	footprint, err := work()
	if err != nil {
		return err
	}
	return budget.Take(ctx, footprint)
}

// kept bounds the bundles that all Pullers keep between tries.
var kept = semaphore.NewWeighted(64 << 20)

// mayKeep makes room for a bundle, until that is garbage.
func mayKeep(pulled *Pulled) bool {
	fits := kept.TryAcquire(pulled.Footprint())
	if fits {
		runtime.AddCleanup(pulled, kept.Release, pulled.Footprint())
	}
	return fits
}
