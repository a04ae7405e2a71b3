package image

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/chandler-olm/chandler/internal/budget"
)

const (
	// maxSkippedBytes bounds a layer beyond the files that are kept: room for a base system.
	maxSkippedBytes = 8 << 30
	// maxWindow bounds the memory that a layer in zstd may ask for.
	maxWindow = 128 << 20
)

// unpacked is the part of an image that was asked for.
type unpacked struct {
	dirs  []string        // those of the wanted directories that exist
	files map[string]blob // by path from the image's root
}

// unpack passes save the content of every file under dirs, once for each blob, perhaps with some that a
// later layer removes. A layer is read twice only if a link leads into it from dirs.
func unpack(ctx context.Context, img v1.Image, dirs []string, limit int64, save func(blob, io.Reader) error) (unpacked, error) {
	layers, err := img.Layers()
	if err != nil {
		return unpacked{}, err
	}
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
		if err := readLayer(ctx, layer, i, limit, func(header *tar.Header, at blob, content io.Reader) error {
			name, err := entryPath(header.Name)
			if err != nil {
				return err
			}
			if err := budget.Take(ctx, footprint(header)); err != nil {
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
			return nil
		}); err != nil {
			return unpacked{}, err
		}
	}
	for i, layer := range layers {
		if !again[i] {
			continue
		}
		if err := readLayer(ctx, layer, i, limit, func(_ *tar.Header, at blob, content io.Reader) error {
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

type entryVisitor func(header *tar.Header, at blob, content io.Reader) error

// readLayer visits a layer's entries. They may be trusted only if it returns nil: the digest is checked last.
func readLayer(ctx context.Context, layer v1.Layer, number int, limit int64, visit entryVisitor) error {
	body, err := layer.Compressed()
	if err != nil {
		return err
	}
	defer body.Close()
	raw := &stickyReader{Reader: body}
	err = readArchive(ctx, bufio.NewReaderSize(raw, 32<<10), number, min(limit, 1<<62)+maxSkippedBytes, visit)
	if _, refused := errors.AsType[contentError](err); refused || errors.Is(err, budget.ErrExhausted) {
		return err
	}
	// Reading to the end checks the digest, and tells a damaged transfer from a damaged image.
	if _, transferErr := io.Copy(io.Discard, raw); transferErr != nil {
		return transferErr
	}
	if err != nil {
		return contentErrorf("layer %d is not a sound tar archive: %w", number+1, err)
	}
	return nil
}

func readArchive(ctx context.Context, raw *bufio.Reader, number int, limit int64, visit entryVisitor) error {
	var stream io.Reader = raw
	switch magic, _ := raw.Peek(4); { // Media types are often wrong. An error shows on the next read.
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		unzipped, err := gzip.NewReader(raw)
		if err != nil {
			return err
		}
		stream = unzipped
	case bytes.Equal(magic, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		var frame zstd.Header
		if start, _ := raw.Peek(zstd.HeaderMaxSize); frame.Decode(start) == nil {
			if err := budget.Take(ctx, int64(min(max(frame.WindowSize, frame.FrameContentSize), maxWindow))); err != nil {
				return err
			}
		}
		decoder, err := zstd.NewReader(raw, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return err
		}
		defer decoder.Close()
		stream = decoder
	}
	entries, room := tar.NewReader(stream), limit
	for index := 0; ; index++ {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // entryPath judges those.
			return err
		}
		if room -= header.Size; room < 0 {
			return contentErrorf("layer %d unpacks to more than the limit of %d bytes", number+1, limit)
		}
		if err := visit(header, blob{layer: number, index: index, size: header.Size}, entries); err != nil {
			return err
		}
	}
}

// stickyReader repeats the first error, which a decompressor may have swallowed.
type stickyReader struct {
	io.Reader
	err error
}

func (r *stickyReader) Read(p []byte) (n int, err error) {
	if r.err == nil {
		n, r.err = r.Reader.Read(p)
	}
	return n, r.err
}
