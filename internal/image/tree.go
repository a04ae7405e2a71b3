package image

import (
	"archive/tar"
	"maps"
	"path"
	"slices"
	"strings"
)

const (
	maxEntries   = 500_000
	maxTreeBytes = 128 << 20
	maxLinkHops  = 40
	maxPathBytes = 4096

	// Rough sizes in memory, without names: of a node or a listed file, and of what a directory has more.
	nodeBytes = 160
	dirBytes  = 256

	whiteoutPrefix = ".wh."
	opaqueWhiteout = ".wh..wh..opq"
)

// blob is the content of a regular file, known by its place in the image.
type blob struct {
	layer, index int
	size         int64
}

// node is a directory (children), a regular file (content), a symbolic link (target), or none of them.
type node struct {
	children map[string]*node
	content  *blob
	target   string
	layer    int // the last layer that wrote it or something below it
}

// tree is an image's file system without its contents. Whiteouts and links are worked out here, in
// memory, so nothing that an image holds can steer a write to the disk.
type tree struct {
	root    *node
	entries int
	// footprint estimates the memory of the nodes, and of the names that walks have given out.
	footprint int64
}

func newTree() *tree { return &tree{root: &node{children: map[string]*node{}}} }

// entryPath returns an entry's name relative to the image's root, which is ".".
func entryPath(name string) (string, error) {
	clean := path.Clean(strings.TrimLeft(name, "/"))
	if len(clean) > maxPathBytes {
		return "", contentErrorf("the entry %.80q has a name of more than %d bytes", name, maxPathBytes)
	}
	if clean == ".." || strings.HasPrefix(clean, "../") {
		return "", contentErrorf("the entry %q leads outside the image", name)
	}
	return clean, nil
}

// grow counts memory for the entry of some name.
func (t *tree) grow(name string, bytes int) error {
	if t.footprint += int64(bytes); t.footprint > maxTreeBytes {
		return contentErrorf("the image's names and link targets take more than the limit of %d MiB of memory, at the entry %.80q", maxTreeBytes>>20, name)
	}
	return nil
}

// add applies one entry. at is its content, should it be a regular file.
func (t *tree) add(name string, header *tar.Header, at blob) error {
	if t.entries++; t.entries > maxEntries {
		return contentErrorf("the image has more than %d entries", maxEntries)
	}
	if len(header.Linkname) > maxPathBytes {
		return contentErrorf("the target of the link %.80q is too long", name)
	}
	// A header's texts may be parts of a far longer one, which they would keep in memory.
	base, link := strings.Clone(path.Base(name)), strings.Clone(header.Linkname)
	if err := t.grow(name, nodeBytes+len(base)+len(link)); err != nil {
		return err
	}
	if name == "." || header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	trail, err := t.descend(path.Dir(name), true)
	if err != nil {
		return err
	}
	if trail == nil || trail[len(trail)-1].children == nil {
		if strings.HasPrefix(base, whiteoutPrefix) { // Some builders list these under a directory that a file replaced.
			return nil
		}
		return contentErrorf("the entry %q is inside something that is not a directory", name)
	}
	for _, dir := range trail {
		dir.layer = at.layer
	}
	dir := trail[len(trail)-1]

	// A whiteout hides only lower layers, wherever it stands in its own.
	if base == opaqueWhiteout {
		dir.dropBelow(at.layer)
		return nil
	}
	if hidden, ok := strings.CutPrefix(base, whiteoutPrefix); ok {
		dir.dropChildBelow(hidden, at.layer)
		return nil
	}

	next := &node{layer: at.layer}
	switch header.Typeflag {
	case tar.TypeDir:
		t.footprint += dirBytes
		next.children = map[string]*node{}
		if old := dir.children[base]; old != nil && old.children != nil {
			next.children = old.children
		}
	case tar.TypeReg, tar.TypeGNUSparse:
		next.content = &at
	case tar.TypeSymlink:
		next.target = link
	case tar.TypeLink:
		target, err := entryPath(link)
		if err != nil {
			return contentErrorf("the link %q leads outside the image", name)
		}
		next.target = "/" + target // If it leads nowhere, that matters only where it is kept.
		if linked, _ := t.find(target); linked != nil && linked.content != nil {
			next.content, next.target = linked.content, ""
		}
	}
	dir.children[base] = next
	return nil
}

func (n *node) dropBelow(layer int) {
	for name := range n.children {
		n.dropChildBelow(name, layer)
	}
}

func (n *node) dropChildBelow(name string, layer int) {
	if child := n.children[name]; child != nil && child.layer < layer {
		delete(n.children, name)
	} else if child != nil {
		child.dropBelow(layer)
	}
}

// descend returns the nodes from the root to name, following links as if the image were the whole file
// system. Where a directory is missing and create is not set, the result is nil.
func (t *tree) descend(name string, create bool) ([]*node, error) {
	trail, parts := []*node{t.root}, strings.Split(name, "/")
	for hops := 0; len(parts) > 0; {
		part, dir := parts[0], trail[len(trail)-1]
		parts = parts[1:]
		switch {
		case part == "" || part == ".":
			continue
		case part == ".." && len(trail) == 1:
			return nil, contentErrorf("the link at %q leads outside the image", name)
		case part == "..":
			trail = trail[:len(trail)-1]
			continue
		case dir.children == nil, dir.children[part] == nil && !create:
			return nil, nil
		case dir.children[part] == nil:
			t.entries, t.footprint = t.entries+1, t.footprint+int64(nodeBytes+dirBytes+len(part))
			dir.children[strings.Clone(part)] = &node{children: map[string]*node{}}
		}
		child := dir.children[part]
		if child.target == "" {
			trail = append(trail, child)
			continue
		}
		if hops++; hops > maxLinkHops {
			return nil, contentErrorf("the links at %q form a loop", name)
		}
		if path.IsAbs(child.target) {
			trail = trail[:1]
		}
		parts = append(strings.Split(child.target, "/"), parts...)
	}
	return trail, nil
}

// find returns what name leads to, or nil.
func (t *tree) find(name string) (*node, error) {
	trail, err := t.descend(name, false)
	if trail == nil {
		return nil, err
	}
	return trail[len(trail)-1], nil
}

// walk visits the regular files under dir, whose path is name, in order and through links.
func (t *tree) walk(name string, dir *node, visit func(name string, content *blob) error) error {
	seen := 0
	var walk func(name string, ancestors []*node) error
	walk = func(name string, ancestors []*node) error {
		children := ancestors[len(ancestors)-1].children
		for _, base := range slices.Sorted(maps.Keys(children)) {
			name, child := path.Join(name, base), children[base]
			// Links can multiply a small tree.
			if seen++; seen > maxEntries || len(name) > maxPathBytes {
				return contentErrorf("the image's links lead to too many files")
			}
			var err error
			if target := child.target; target != "" {
				if child, err = t.find(name); err != nil {
					return err
				} else if child == nil {
					return contentErrorf("the link %q leads to %q, which is not in the image", name, target)
				}
			}
			switch {
			case slices.Contains(ancestors, child):
				err = contentErrorf("the links at %q form a loop", name)
			case child.children != nil:
				err = walk(name, append(ancestors, child))
			case child.content != nil:
				if err = t.grow(name, nodeBytes+len(name)); err == nil {
					err = visit(name, child.content)
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return walk(name, []*node{dir})
}
