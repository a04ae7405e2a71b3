package image

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/chandler-olm/chandler/internal/budget"
)

// unpacked is the part of an image that was asked for.
type unpacked struct {
	dirs  []string        // those of the wanted directories that exist
	files map[string]blob // by path from the image's root
}

// unpack passes save the content of every file under dirs, perhaps with some that a later layer removes, within
// the budget of ctx. A layer is read again only if a link leads into it from dirs, or the image needs an unusual window.
func unpack(ctx context.Context, img v1.Image, dirs []string, limit int64, save func(blob, io.Reader) error) (unpacked, error) {
	layers, err := img.Layers()
	if err != nil {
		return unpacked{}, err
	}
	// Any frame of a layer may ask for a wider window, so that is known only by trying.
	reader := &layerReader{limit: min(limit, 1<<62) + maxSkippedBytes, window: usualWindow}
	for ; ; reader.window *= 2 {
		if result, err := unpackWith(ctx, reader, layers, dirs, limit, save); !errors.Is(err, errNarrowWindow) {
			return result, err
		}
	}
}

func unpackWith(ctx context.Context, reader *layerReader, layers []v1.Layer, dirs []string, limit int64, save func(blob, io.Reader) error) (unpacked, error) {
	tooLarge := contentErrorf("the image's files are larger than the limit of %d bytes", limit)
	saved, room := map[blob]bool{}, limit
	keep := func(b blob, content io.Reader) error {
		if room -= b.size; room < 0 {
			return tooLarge
		}
		saved[b] = true
		return save(b, content)
	}

	tree := newTree()
	for i, layer := range layers {
		if err := reader.read(ctx, layer, i, func(header *tar.Header, at blob, content io.Reader) error {
			name, err := entryPath(header.Name)
			if err != nil {
				return err
			}
			if err := budget.Reach(ctx, "tree", tree.footprint); err != nil {
				return err
			}
			if err := tree.add(name, header, at); err != nil || header.Typeflag != tar.TypeReg {
				return err
			}
			if slices.ContainsFunc(dirs, func(dir string) bool { return dir == "." || strings.HasPrefix(name, dir+"/") }) {
				return keep(at, content)
			}
			return nil
		}); err != nil {
			return unpacked{}, err
		}
	}

	result := unpacked{files: map[string]blob{}}
	missing, again, total := map[blob]bool{}, make([]bool, len(layers)), int64(0)
	for _, name := range dirs {
		dir, err := tree.find(name)
		if err != nil {
			return unpacked{}, err
		}
		if dir == nil || dir.children == nil {
			continue
		}
		result.dirs = append(result.dirs, name)
		if err := tree.walk(name, dir, func(name string, content *blob) error {
			if total += content.size; total > limit || total < 0 {
				return tooLarge
			}
			result.files[name] = *content
			if !saved[*content] {
				missing[*content], again[content.layer] = true, true
			}
			return budget.Reach(ctx, "tree", tree.footprint)
		}); err != nil {
			return unpacked{}, err
		}
	}
	for i, layer := range layers {
		if !again[i] {
			continue
		}
		if err := reader.read(ctx, layer, i, func(_ *tar.Header, at blob, content io.Reader) error {
			if missing[at] {
				return keep(at, content)
			}
			return nil
		}); err != nil {
			return unpacked{}, err
		}
	}
	return result, nil
}
