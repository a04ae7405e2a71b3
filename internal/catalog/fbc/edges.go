package fbc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
)

// Names reports whether the entry replaces or skips the bundle of that name.
func (e ChannelEntry) Names(older string) bool {
	return older != "" && (e.Replaces == older || slices.Contains(e.Skips, older))
}

// Upgrades returns the test of whether a bundle upgrades straight to the entry's. A skipRange that
// does not parse gives no edge.
func (e ChannelEntry) Upgrades() func(older *Bundle) bool {
	contains, rangeErr := ParseVersionRange(e.SkipRange)
	return func(older *Bundle) bool {
		version, err := semver.Parse(older.Version)
		return e.Names(older.Name) || (rangeErr == nil && err == nil && contains(version))
	}
}

// A parsed version or range takes many times the memory of its text.
const (
	MaxVersionBytes = 256
	maxRangeBytes   = 16 << 10
)

// ParseVersionRange reads a range as catalogs write it, in a skipRange or a dependency: in the
// grammar of blang/semver, which is not that of a user's range.
func ParseVersionRange(text string) (semver.Range, error) {
	if len(text) > maxRangeBytes {
		return nil, fmt.Errorf("it is longer than the limit of %d bytes", maxRangeBytes)
	}
	contains, err := semver.ParseRange(text)
	if err != nil {
		return nil, err
	}
	// The library accepts an empty alternative between two others, and then panics on using it.
	if strings.Count(text, "||") > 1 {
		for alternative := range strings.SplitSeq(text, "||") {
			if _, err := semver.ParseRange(alternative); err != nil {
				return nil, fmt.Errorf("alternative %q is no range", alternative)
			}
		}
	}
	return contains, nil
}
