package catalog

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	olmv1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/budget"
	"github.com/chandler-olm/chandler/internal/catalog/store"
)

// Content is the catalogs that this process holds. It is safe for concurrent use.
type Content struct {
	store *store.Store
	saved verdictFolder

	mu        sync.Mutex
	verdicts  map[string]verdict
	failures  map[string]error
	damaged   map[string]bool
	listeners []func(name string)
	repair    func(name string)
}

// OpenContent keeps its snapshots in dir. It holds nothing until a controller fills it.
func OpenContent(dir string, options store.Options) (*Content, error) {
	c := &Content{
		saved:    verdictFolder(filepath.Join(dir, "verified-v1")),
		verdicts: map[string]verdict{}, failures: map[string]error{}, damaged: map[string]bool{}, repair: func(string) {},
	}
	options.OnDamage = c.markDamaged
	var err error
	if c.store, err = store.Open(dir, options); err != nil {
		return nil, err
	}
	return c, nil
}

// Store is for serving the catalogs. Only the controller may change it.
func (c *Content) Store() *store.Store { return c.store }

// Get returns the last snapshot of a catalog that loaded.
func (c *Content) Get(name string) (*store.Snapshot, bool) { return c.store.Get(name) }

// askRegistry reads a catalog's manifests and signatures within the store's budget, which extensions may share.
func (c *Content) askRegistry(ctx context.Context, name string, ask func(context.Context) (string, error)) (string, error) {
	return budget.Run(ctx, c.store.Budget(), "catalogs/"+name, ask)
}

// SignedBy says who signed a snapshot of the catalog. It is empty unless this process has verified that snapshot's
// image under the catalog's present spec.verify.
func (c *Content) SignedBy(catalog *olmv1.ClusterCatalog, snapshot *store.Snapshot) string {
	if v := c.verdict(catalog.Name); v.Question.Image == snapshot.Source() && v.Question.Verify == fingerprint(catalog.Spec.Verify) {
		return v.SignedBy
	}
	return ""
}

func (c *Content) verdict(name string) verdict {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.verdicts[name]
}

// LoadError is why this process's last try to load a catalog failed, or nil. Get may still have an older snapshot.
func (c *Content) LoadError(name string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.failures[name]
}

// OnChange has listener called, after the fact, whenever Get, SignedBy or LoadError gives a new answer. It must not block.
func (c *Content) OnChange(listener func(name string)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners = append(c.listeners, listener)
}

func (c *Content) markDamaged(name string) {
	c.mu.Lock()
	c.damaged[name] = true
	repair := c.repair
	c.mu.Unlock()
	repair(name)
}

// holds says whether a sound snapshot of exactly this image is published.
func (c *Content) holds(name, digestRef string) bool {
	snapshot, ok := c.store.Get(name)
	c.mu.Lock()
	defer c.mu.Unlock()
	return ok && snapshot.Source() == digestRef && !c.damaged[name]
}

// publish takes the zero verdict for a snapshot that could not be verified.
func (c *Content) publish(name string, snapshot *store.Snapshot, v verdict) {
	c.saved.write(name, v)
	c.change(name, func() bool {
		c.store.Publish(name, snapshot)
		c.verdicts[name] = v
		delete(c.damaged, name)
		delete(c.failures, name)
		return true
	})
}

// distrust forgets that an image was accepted. It is still served, as the last good one.
func (c *Content) distrust(name, digestRef string) {
	c.change(name, func() bool {
		if c.verdicts[name].Question.Image != digestRef {
			return false
		}
		c.saved.remove(name)
		delete(c.verdicts, name)
		return true
	})
}

func (c *Content) remove(name string) (err error) {
	c.change(name, func() bool {
		_, published := c.store.Get(name)
		failed := c.failures[name] != nil
		err = c.store.Remove(name)
		c.saved.remove(name)
		delete(c.verdicts, name)
		delete(c.damaged, name)
		delete(c.failures, name)
		return published || failed
	})
	return err
}

func (c *Content) setLoadError(name string, err error) {
	c.change(name, func() bool {
		before := c.failures[name]
		c.failures[name] = err
		return fmt.Sprint(before) != fmt.Sprint(err)
	})
}

// change applies an edit under the lock, and tells the listeners if it reports a difference.
func (c *Content) change(name string, edit func() bool) {
	c.mu.Lock()
	changed := edit()
	listeners := slices.Clone(c.listeners)
	c.mu.Unlock()
	if changed {
		for _, listener := range listeners {
			listener(name)
		}
	}
}
