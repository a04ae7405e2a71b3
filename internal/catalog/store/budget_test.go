package store

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chandler-olm/chandler/internal/budget"
)

const testPool = 2 << 20

func TestOnlyCostlyCatalogsWaitForTheTurnAndNoneIsFetchedAgainToBeRead(t *testing.T) {
	object := func(value string) fstest.MapFS {
		return fstest.MapFS{"c.json": {Data: []byte(`{"schema": "custom", "value": ` + value + `}`)}}
	}
	manyFiles, largeIndex := object("1"), fstest.MapFS{}
	for i := range 3000 {
		manyFiles[fmt.Sprint(i, ".json")] = &fstest.MapFile{}
	}
	for i := range 20 {
		var text []byte
		for j := range 100 {
			text = fmt.Appendf(text, `{"schema": "kind-%d-%d"}`, i, j)
		}
		largeIndex[fmt.Sprint(i, ".json")] = &fstest.MapFile{Data: text}
	}
	for title, files := range map[string]fstest.MapFS{
		"a long document":  object(`"` + strings.Repeat("x", 300_000) + `"`),
		"a dense document": object("[" + strings.Repeat("1,", 5000) + "1]"),
		"many files":       manyFiles,
		"a large index":    largeIndex,
	} {
		t.Run(title, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, other := storeBesideTurn(t)
				fetches := 0
				waiting := start(t.Context(), s, "costly", func(context.Context, string) (fs.FS, error) { fetches++; return files, nil })
				assert.Empty(t, waiting)
				require.NoError(t, <-start(t.Context(), s, "small", func(context.Context, string) (fs.FS, error) { return object("1"), nil }))

				other.Release()
				require.NoError(t, <-waiting)
				assert.Equal(t, 1, fetches)
			})
		})
	}
}

func TestAFetchThatFindsNoMemoryStartsOverInAnEmptyFolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, other := storeBesideTurn(t)
		fetch := func(ctx context.Context, dir string) (fs.FS, error) {
			if err := os.Mkdir(dir+"/half-done", 0o700); err != nil {
				return nil, err
			}
			return os.DirFS(dir), budget.Take(ctx, testPool)
		}
		cancellable, cancel := context.WithCancel(t.Context())
		waiting, cancelled := start(t.Context(), s, "first", fetch), start(cancellable, s, "second", fetch)
		cancel()
		require.ErrorIs(t, <-cancelled, context.Canceled)
		assert.Empty(t, waiting)

		other.Release()
		require.NoError(t, <-waiting)
	})
}

func TestAFilePastTheCeilingIsRefusedWhateverItsName(t *testing.T) {
	s, err := Open(t.TempDir(), Options{Budget: budget.New(0, testPool)})
	require.NoError(t, err)
	for _, name := range []string{"catalog", "catalog.json", "catalog.yaml"} {
		_, err = s.Prepare(t.Context(), "large", name, func(context.Context, string) (fs.FS, error) {
			return fstest.MapFS{name: {Data: []byte(`{"schema": "` + strings.Repeat("x", testPool) + `"}`)}}, nil
		})
		assert.ErrorIs(t, err, budget.ErrTooLarge, name)
	}
}

// storeBesideTurn returns a store, and other work that has the turn of its budget.
func storeBesideTurn(t *testing.T) (*Store, *budget.Hold) {
	s, err := Open(t.TempDir(), Options{Budget: budget.New(testPool, 0)})
	require.NoError(t, err)
	ctx, other := s.Budget().Open(t.Context(), "other", 0)
	require.NoError(t, budget.Take(ctx, testPool))
	return s, other
}

// start prepares a catalog until that ends or waits.
func start(ctx context.Context, s *Store, name string, fetch Fetch) chan error {
	done := make(chan error, 1)
	go func() {
		_, err := s.Prepare(ctx, name, name, fetch)
		done <- err
	}()
	synctest.Wait()
	return done
}
