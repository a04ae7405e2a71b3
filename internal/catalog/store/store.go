// Package store keeps catalogs as immutable snapshots in a cache folder, and publishes them by name.
// The folder may vanish or be damaged at any time: whatever does not check out is built again.
package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chandler-olm/chandler/internal/budget"
	"github.com/chandler-olm/chandler/internal/catalog/fbc"
)

// Options configure a store. The zero value works.
type Options struct {
	Limits fbc.Limits
	// Budget bounds the memory of the catalogs that are being fetched and read. It defaults to one of the store's own.
	Budget *budget.Budget
	// OnDamage is called once for each snapshot whose file fails a read, and must not block. Preparing
	// and publishing the catalog again mends it.
	OnDamage func(name string)
}

// Fetch returns a catalog's files. It may put them in scratchDir, which is empty, and is removed afterwards.
// It is started over if the budget of ctx refuses it.
type Fetch func(ctx context.Context, scratchDir string) (fs.FS, error)

// Store is safe for concurrent use, and its readers never wait.
type Store struct {
	dir     string
	options Options

	publishing sync.Mutex
	published  atomic.Pointer[map[string]*Snapshot]
}

const (
	snapshotSuffix = ".snapshot"
	// sharedMemory is the pool of a store's own budget.
	sharedMemory = 64 << 20
)

// Open uses dir as the cache, and clears away what a killed process has left there. It publishes nothing.
func Open(dir string, options Options) (*Store, error) {
	options.Limits = options.Limits.WithDefaults()
	options.Budget = cmp.Or(options.Budget, budget.New(sharedMemory, 0))
	s := &Store{dir: dir, options: options}
	if err := os.MkdirAll(s.scratchRoot(), 0o700); err != nil {
		return nil, fmt.Errorf("creating the catalog cache: %w", err)
	}
	s.sweepScratch()
	s.published.Store(&map[string]*Snapshot{})
	return s, nil
}

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,252}$`)

// CheckName refuses what cannot name a catalog in a path or a URL.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%q cannot name a catalog: use letters, digits, '.', '_' and '-', starting with a letter or digit", name)
	}
	return nil
}

func (s *Store) folder(name string) string { return filepath.Join(s.dir, "snapshots", name) }

func fileName(key [sha256.Size]byte) string { return hex.EncodeToString(key[:16]) + snapshotSuffix }

// Prepare returns the snapshot of the content that source identifies, without publishing it. It calls
// fetch only if the cache has no sound file for that source.
func (s *Store) Prepare(ctx context.Context, name, source string, fetch Fetch) (*Snapshot, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q %v", source, s.options.Limits))
	path := filepath.Join(s.folder(name), fileName(key))
	snapshot, err := openCached(path, key)
	if err != nil {
		if snapshot, err = s.build(ctx, name, path, key, fetch); err != nil {
			return nil, err
		}
	}
	snapshot.source = source
	snapshot.onDamage = func() {
		_ = os.Chtimes(path, time.Time{}, time.Now()) // A file that is gone is built again anyway.
		if s.options.OnDamage != nil {
			s.options.OnDamage(name)
		}
	}
	return snapshot, nil
}

// finishedTime is the modification time that a finished file is given. One that still has it has not been
// written to, so a restart need not read its whole body. Damage from below the file system shows when an
// object is read, which resets the time.
var finishedTime = time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)

func openCached(path string, key [sha256.Size]byte) (*Snapshot, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var snapshot *Snapshot
	info, err := file.Stat()
	if err == nil && info.ModTime().Equal(finishedTime) {
		snapshot, err = openSnapshot(file, info.Size())
	} else if err == nil {
		snapshot, err = openVerified(file, info.Size())
	}
	if err == nil && snapshot.header.Key != key {
		err = errors.New("it was built from another source")
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return snapshot, nil
}

// build does not sync the file: one that a power cut has torn fails its checksums, and is built again.
func (s *Store) build(ctx context.Context, name, path string, key [sha256.Size]byte, fetch Fetch) (_ *Snapshot, err error) {
	scratch, release, err := s.newScratch()
	if err != nil {
		return nil, cacheError(err)
	}
	defer release()
	// Fetching and reading wait for memory separately, so that a read which starts over fetches nothing again.
	fsys, err := budget.Run(ctx, s.options.Budget, scratch, func(ctx context.Context) (fs.FS, error) {
		files := filepath.Join(scratch, "files")
		removeTree(files)
		if err := os.Mkdir(files, 0o700); err != nil {
			return nil, cacheError(err)
		}
		return fetch(ctx, files)
	})
	if err != nil {
		return nil, err
	}

	file, err := os.Create(filepath.Join(scratch, "snapshot"))
	if err != nil {
		return nil, cacheError(err)
	}
	defer func() {
		if err != nil {
			file.Close()
			// The scratch folder has a new name each time, and the same failure should read the same.
			if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == file.Name() {
				err = cacheError(fmt.Errorf("%s: %w", s.dir, pathErr.Err))
			}
		}
	}()
	h, err := budget.Run(ctx, s.options.Budget, scratch, func(ctx context.Context) (header, error) {
		return writeSnapshot(ctx, file, fsys, s.options.Limits)
	})
	if err != nil {
		return nil, err
	}
	h.Key, h.Modified = key, lastModified(h, s.previousHeader(name), time.Now())
	if _, err := file.WriteAt(h.encode(), 0); err != nil {
		return nil, cacheError(err)
	}
	snapshot, err := openSnapshot(file, headerSize+h.BodySize+h.IndexSize)
	if err != nil {
		return nil, fmt.Errorf("reading back the new snapshot: %w", err)
	}
	_ = os.Chtimes(file.Name(), time.Time{}, finishedTime) // Without it, a restart only takes longer.
	_ = os.RemoveAll(path)                                 // Whatever is there did not check out, and Rename reports it if it stays.
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.Rename(file.Name(), path)); err != nil {
		return nil, cacheError(err)
	}
	return snapshot, nil
}

// previousHeader returns the header of what this process or an earlier one served under the name.
func (s *Store) previousHeader(name string) *header {
	if current, ok := s.Get(name); ok {
		return &current.header
	}
	var newest *header
	entries, _ := os.ReadDir(s.folder(name)) // No folder, no previous snapshot.
	for _, entry := range entries {
		file, err := os.Open(filepath.Join(s.folder(name), entry.Name()))
		if err != nil {
			continue
		}
		if h, err := readHeader(file); err == nil && (newest == nil || h.Modified > newest.Modified) {
			newest = &h
		}
		file.Close()
	}
	return newest
}

// Publish makes the snapshot the one that Get returns, and drops the name's other files.
func (s *Store) Publish(name string, snapshot *Snapshot) {
	s.update(func(published map[string]*Snapshot) { published[name] = snapshot })
	if CheckName(name) != nil {
		return
	}
	// A file that cannot be dropped costs only space, and the next call tries again.
	entries, _ := os.ReadDir(s.folder(name))
	for _, entry := range entries {
		if entry.Name() != fileName(snapshot.header.Key) {
			_ = os.RemoveAll(filepath.Join(s.folder(name), entry.Name()))
		}
	}
}

// Remove stops serving a catalog, and deletes its files.
func (s *Store) Remove(name string) error {
	s.update(func(published map[string]*Snapshot) { delete(published, name) })
	if err := CheckName(name); err != nil {
		return err
	}
	if err := os.RemoveAll(s.folder(name)); err != nil {
		return fmt.Errorf("removing the cache of catalog %s: %w", name, err)
	}
	return nil
}

func (s *Store) update(change func(map[string]*Snapshot)) {
	s.publishing.Lock()
	defer s.publishing.Unlock()
	next := maps.Clone(s.All())
	change(next)
	s.published.Store(&next)
}

// Budget returns the one that fetching and reading come out of.
func (s *Store) Budget() *budget.Budget { return s.options.Budget }

// All returns the snapshots that are published at this instant, by name. Nobody may change the map.
func (s *Store) All() map[string]*Snapshot { return *s.published.Load() }

// Get returns the snapshot that is published under a name.
func (s *Store) Get(name string) (*Snapshot, bool) {
	snapshot, ok := s.All()[name]
	return snapshot, ok
}

// Names lists the published catalogs in order.
func (s *Store) Names() []string { return slices.Sorted(maps.Keys(s.All())) }
