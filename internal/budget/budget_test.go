package budget

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/chandler-olm/chandler/test/support/seeded"
)

// keep returns a hold of so many bytes, which must be free.
func keep(t *testing.T, b *Budget, owner string, bytes int64) *Hold {
	ctx, hold := b.Open(t.Context(), owner, 0)
	require.NoError(t, Take(ctx, bytes))
	return hold
}

func TestOneOwnerAtATimeGoesBeyondThePoolAndShutsOutNoSmallWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(100, 0)
		first, second := keep(t, b, "large", 1000), keep(t, b, "large", 1000)
		keep(t, b, "half", 50)
		keep(t, b, "small", 10)

		ctx, _ := b.Open(t.Context(), "other", time.Second)
		first.Release()
		first.Release()
		assert.ErrorIs(t, Take(ctx, 30), ErrExhausted)
		time.AfterFunc(time.Second/2, second.Release)
		assert.NoError(t, Take(ctx, 30))
	})
}

func TestRefusedWorkWaitsWithNothingInHandAndStartsOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(100, 0)
		large := keep(t, b, "large", 1000)
		var runs []error
		var kept *Hold
		go func() {
			assert.NoError(t, b.Do(t.Context(), "waiting", func(ctx context.Context) {
				assert.NoError(t, Take(ctx, 40))
				if Take(ctx, 40) == nil {
					kept = Keep(ctx)
				}
				runs = append(runs, context.Cause(ctx))
			}))
		}()
		synctest.Wait()
		keep(t, b, "half", 50).Release()

		urgent, hold := b.Open(t.Context(), "urgent", time.Second)
		time.AfterFunc(time.Second/2, large.Release)
		require.NoError(t, Take(urgent, 1000))
		synctest.Wait()
		assert.Len(t, runs, 1, "what cannot start over goes first")

		hold.Release()
		synctest.Wait()
		assert.Equal(t, []error{ErrExhausted, nil}, runs)
		assert.ErrorIs(t, Take(urgent, 1000), ErrExhausted)
		kept.Release()
		assert.NoError(t, Take(urgent, 1000))
	})
}

func TestTheCeilingHoldsForAllOfOneOwnersWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(100, 1000)
		first := keep(t, b, "large", 700)
		ctx, _ := b.Open(t.Context(), "large", time.Second)
		require.NoError(t, Take(ctx, 50))
		assert.ErrorIs(t, Take(ctx, 251), ErrExhausted)
		require.NoError(t, Take(ctx, 250))

		time.AfterFunc(time.Second/2, first.Release)
		assert.ErrorIs(t, Take(ctx, 701), ErrTooLarge)
		assert.NoError(t, Take(ctx, 700))
	})
}

func TestAKeptPartHoldsTheTurnOnlyIfItWouldCrowdThePool(t *testing.T) {
	b := New(100, 0)
	ctx, whole := b.Open(t.Context(), "large", 0)
	require.NoError(t, Take(ctx, 1000))
	small, crowding := KeepPart(ctx, 40), KeepPart(ctx, 20)
	whole.Release()
	assert.True(t, b.HasTurn("large"))
	crowding.Release()
	assert.False(t, b.HasTurn("large"))
	assert.EqualValues(t, 60, b.free)
	small.Release()
	assert.EqualValues(t, 100, b.free)
	assert.Zero(t, b.beyond)
}

func TestReachTakesOnlyThePeakOfEachPurpose(t *testing.T) {
	ctx, hold := New(0, 100).Open(t.Context(), "owner", 0)
	for _, bytes := range []int64{60, 10, 90, 90} {
		require.NoError(t, Reach(ctx, "one", bytes))
	}
	assert.ErrorIs(t, Reach(ctx, "one", 101), ErrTooLarge)
	assert.NoError(t, Reach(ctx, "one", 100))
	assert.ErrorIs(t, Reach(ctx, "another", 1), ErrTooLarge)

	hold.Release()
	require.NoError(t, Reach(ctx, "one", 100))
	assert.ErrorIs(t, Take(ctx, 1), ErrTooLarge, "work that starts over takes its memory again")
}

func TestAWaitForTheTurnEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(100, 0)
		keep(t, b, "large", 1000)
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		assert.ErrorIs(t, b.Do(ctx, "waiting", func(ctx context.Context) { _ = Take(ctx, 1000) }), context.DeadlineExceeded)
	})
}

func TestAnyWorkEndsAndAllButTheLargestStaysWithinThePool(t *testing.T) {
	const pool = 100
	seeded.Check(t, func(rt *rapid.T) {
		works := rapid.SliceOfN(rapid.SliceOfN(rapid.Int64Range(1, pool), 1, 4), 1, 12).Draw(rt, "works")
		rapid.SyncTest(rt, func(rt *rapid.T) {
			b, held := New(pool, 4*pool), make([]int64, len(works))
			var mu sync.Mutex
			var running sync.WaitGroup
			var worst int64
			note := func(i int, bytes int64) {
				mu.Lock()
				defer mu.Unlock()
				held[i] = bytes
				var sum, largest int64
				for _, bytes := range held {
					sum, largest = sum+bytes, max(largest, bytes)
				}
				worst = max(worst, sum-largest)
			}
			finished := make([]bool, len(works))
			for i, steps := range works {
				running.Go(func() {
					_ = b.Do(context.Background(), fmt.Sprint(i), func(ctx context.Context) {
						defer note(i, 0)
						var total int64
						for _, bytes := range steps {
							if Take(ctx, bytes) != nil {
								return
							}
							total += bytes
							note(i, total)
							time.Sleep(time.Duration(bytes))
						}
						finished[i] = true
					})
				})
			}
			running.Wait()
			assert.NotContains(rt, finished, false)
			assert.LessOrEqual(rt, worst, int64(pool))
			assert.EqualValues(rt, pool, b.free)
			assert.Zero(rt, b.beyond)
		})
	})
}
