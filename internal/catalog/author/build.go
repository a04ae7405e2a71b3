// Package author makes a file-based catalog out of bundle folders.
package author

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/chandler-olm/chandler/internal/bundle"
	"github.com/chandler-olm/chandler/internal/catalog/fbc"
	"github.com/chandler-olm/chandler/internal/catalog/resolve"
)

// Summary says what went into a catalog and what did not. Callers show Skipped and Warnings.
type Summary struct {
	// Packages is sorted.
	Packages []string
	Bundles  int
	// Kept counts the other bundles that the catalog already had of those packages.
	Kept int
	// Linked counts the upgrade edges that no bundle declared, and that were added by version order.
	Linked int
	// Skipped has a line for each folder that was left out, with the cause.
	Skipped []string
	// Warnings has a line for each fault in a bundle that was taken all the same.
	Warnings []string
}

// String reads like "3 bundles of 2 packages (1 upgrade edge added by version order)".
func (s Summary) String() string {
	count := func(n int, noun string) string {
		if n != 1 {
			noun += "s"
		}
		return fmt.Sprintf("%d %s", n, noun)
	}
	text := count(s.Bundles, "bundle") + " of " + count(len(s.Packages), "package")
	var notes []string
	if s.Kept > 0 {
		notes = append(notes, count(s.Kept, "other bundle")+" kept")
	}
	if s.Linked > 0 {
		notes = append(notes, count(s.Linked, "upgrade edge")+" added by version order")
	}
	if len(s.Skipped) > 0 {
		notes = append(notes, count(len(s.Skipped), "bundle")+" skipped")
	}
	if len(notes) > 0 {
		text += " (" + strings.Join(notes, ", ") + ")"
	}
	return text
}

// ImageFor names a bundle's image. It is called for one bundle at a time.
type ImageFor func(ctx context.Context, dir string, b *bundle.Bundle) (imageRef string, err error)

// Build adds the bundles to the catalog in outDir, in the files that have their packages, or else in
// <package>/catalog.json. A broken bundle is skipped, so that it does not cost the others; it is an error only
// if no bundle is left.
func Build(ctx context.Context, bundleDirs []string, outDir string, imageFor ImageFor) (Summary, error) {
	return build(ctx, bundleDirs, outDir, imageFor, false)
}

// Replace is [Build], but drops the channels and bundles that those packages had.
func Replace(ctx context.Context, bundleDirs []string, outDir string, imageFor ImageFor) (Summary, error) {
	return build(ctx, bundleDirs, outDir, imageFor, true)
}

func build(ctx context.Context, bundleDirs []string, outDir string, imageFor ImageFor, replace bool) (summary Summary, err error) {
	out, err := readFolder(ctx, outDir)
	if err != nil {
		return summary, err
	}
	packages := map[string][]*member{}
	for next := range loadAll(bundleDirs) {
		if ctx.Err() != nil {
			return summary, ctx.Err()
		}
		if next.err == nil {
			next.err = admit(next.bundle, packages[next.bundle.Package])
		}
		if next.err == nil && !replace {
			next.err = out.holding(next.bundle.Package).admit(next.bundle.Identity())
		}
		var image string
		if next.err == nil {
			image, next.err = imageFor(ctx, next.dir, next.bundle)
			if next.err != nil && !errors.Is(next.err, errCannotPack) {
				return summary, fmt.Errorf("%s: %w", next.dir, next.err)
			}
		}
		if next.err != nil {
			summary.Skipped = append(summary.Skipped, fmt.Sprintf("%s: %v", next.dir, next.err))
			continue
		}
		added, err := newMember(next.dir, next.bundle, image)
		if err != nil {
			return summary, fmt.Errorf("%s: %w", next.dir, err)
		}
		packages[next.bundle.Package] = append(packages[next.bundle.Package], added)
		summary.Bundles++
	}
	if summary.Bundles == 0 {
		if len(summary.Skipped) == 0 {
			return summary, bundle.ErrNoBundles
		}
		return Summary{}, errors.New("no bundle could be read: " + strings.Join(summary.Skipped, "\n"))
	}

	summary.Packages = slices.Sorted(maps.Keys(packages))
	for _, name := range summary.Packages {
		if replace {
			out.clear(name)
		}
		if err := out.addPackage(name, packages[name], &summary); err != nil {
			return summary, fmt.Errorf("adding to the package %s in %s: %w", name, outDir, err)
		}
		for _, member := range packages[name] {
			summary.Warnings = append(summary.Warnings, member.warnings...)
		}
	}
	if err := out.save(ctx); err != nil {
		return summary, fmt.Errorf("writing the catalog: %w", err)
	}
	return summary, nil
}

type loaded struct {
	dir    string
	bundle *bundle.Bundle
	err    error
}

// loadAll yields in order, and parses a few bundles ahead on other cores.
func loadAll(dirs []string) iter.Seq[loaded] {
	return func(yield func(loaded) bool) {
		var ahead []chan loaded
		for started := 0; started < len(dirs) || len(ahead) > 0; ahead = ahead[1:] {
			for ; started < len(dirs) && len(ahead) < runtime.GOMAXPROCS(0); started++ {
				dir, result := dirs[started], make(chan loaded, 1)
				ahead = append(ahead, result)
				go func() {
					b, err := bundle.Load(os.DirFS(dir))
					result <- loaded{dir, b, err}
				}()
			}
			if !yield(<-ahead[0]) {
				return
			}
		}
	}
}

// admit refuses a bundle that would make its package unusable.
func admit(b *bundle.Bundle, others []*member) error {
	if len(validation.IsDNS1123Subdomain(b.Package)) > 0 {
		return fmt.Errorf("the package name %q is not valid: use small letters, digits, dashes and dots", b.Package)
	}
	id := b.Identity()
	for _, other := range others {
		if other.Name == id.Name {
			return fmt.Errorf("the bundle %s is already in %s", id.Name, other.dir)
		}
		if other.Version == id.Version && resolve.Compare(&other.Bundle, &id) == 0 {
			return fmt.Errorf("version %s of %s is already in %s", id.Version, b.Package, other.dir)
		}
	}
	return nil
}

// admit refuses a bundle whose version the catalog has under another name.
func (h *holding) admit(id fbc.Bundle) error {
	for _, other := range h.bundles {
		if other.Name != id.Name && other.Version == id.Version && resolve.Compare(&other, &id) == 0 {
			return fmt.Errorf("the catalog already has version %s, as %s", id.Version, other.Name)
		}
	}
	return nil
}
