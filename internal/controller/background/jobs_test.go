package background

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// inBubble runs a test on a fake clock, with Jobs that stop at its end.
func inBubble(t *testing.T, test func(t *testing.T, jobs *Jobs[int], woken <-chan string)) {
	synctest.Test(t, func(t *testing.T) {
		woken := make(chan string, 100)
		jobs := NewJobs[int](func(key string) { woken <- key })
		go func() { _ = jobs.Start(t.Context()) }()
		test(t, jobs, woken)
	})
}

func TestWorkRunsOnceUntilItIsRefreshed(t *testing.T) {
	inBubble(t, func(t *testing.T, jobs *Jobs[int], woken <-chan string) {
		runs := 0
		work := func(context.Context) (int, error) { runs++; return runs, nil }
		require.False(t, jobs.Get("a", "x", work).Done)
		require.Equal(t, "a", <-woken)
		require.Equal(t, 1, jobs.Get("a", "x", work).Value)

		jobs.Refresh("a")
		require.Equal(t, 1, jobs.Get("a", "x", work).Value, "the old value stands during the new run")
		<-woken
		require.Equal(t, 2, jobs.Get("a", "x", work).Value)
	})
}

func TestANewInputCancelsTheOldWork(t *testing.T) {
	inBubble(t, func(t *testing.T, jobs *Jobs[int], woken <-chan string) {
		cancelled := make(chan struct{})
		jobs.Get("a", "old", func(ctx context.Context) (int, error) {
			<-ctx.Done()
			close(cancelled)
			return 0, ctx.Err()
		})
		work := func(context.Context) (int, error) { return 7, nil }
		jobs.Get("a", "new", work)
		<-cancelled
		synctest.Wait()
		require.Len(t, woken, 1)
		require.Equal(t, 7, jobs.Get("a", "new", work).Value)
	})
}

func TestFailuresBackOffAndKeepTheirError(t *testing.T) {
	inBubble(t, func(t *testing.T, jobs *Jobs[int], woken <-chan string) {
		down := errors.New("down")
		start := time.Now()
		var starts []float64
		work := func(context.Context) (int, error) {
			starts = append(starts, time.Since(start).Seconds())
			return 0, down
		}
		jobs.Get("a", "x", work)
		for range 15 {
			<-woken
			require.ErrorIs(t, jobs.Get("a", "x", work).Err, down)
		}
		require.Equal(t, []float64{0, 1, 3, 7, 15, 31, 61, 91}, starts)
	})
}

func TestAPanicBecomesAnError(t *testing.T) {
	inBubble(t, func(t *testing.T, jobs *Jobs[int], woken <-chan string) {
		work := func(context.Context) (int, error) { panic("bad image") }
		jobs.Get("a", "x", work)
		<-woken
		require.ErrorContains(t, jobs.Get("a", "x", work).Err, "bad image")
	})
}

func TestEachValueIsDiscardedOnceItIsNoLongerReturned(t *testing.T) {
	inBubble(t, func(t *testing.T, jobs *Jobs[int], _ <-chan string) {
		discarded := make(chan int, 10)
		jobs.Discard = func(value int) { discarded <- value }
		run := func(input string, value int) {
			jobs.Get("a", input, func(context.Context) (int, error) { time.Sleep(time.Second); return value, nil })
		}
		run("x", 1)
		time.Sleep(time.Minute)
		require.Empty(t, discarded)

		jobs.Refresh("a")
		run("x", 2)
		require.Equal(t, 1, <-discarded, "it was replaced")
		run("y", 3)
		require.Equal(t, 2, <-discarded, "its input has changed")
		jobs.Forget("a")
		require.Equal(t, 3, <-discarded, "it came too late")
		synctest.Wait()
		require.Empty(t, discarded)
	})
}
