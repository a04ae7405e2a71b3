package image

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/chandler-olm/chandler/internal/budget"
)

const (
	// maxSkippedBytes bounds a layer beyond the files that are kept: room for a base system.
	maxSkippedBytes = 8 << 30
	// usualWindow is the most memory that RFC 8878 advises a zstd frame to ask for, and maxWindow the most that it may.
	usualWindow = 8 << 20
	maxWindow   = 128 << 20
)

var errNarrowWindow = errors.New("the layer needs a wider zstd window")

// layerReader reads the layers of one image, one after another.
type layerReader struct {
	// limit bounds the entries of each together.
	limit  int64
	window uint64
}

type entryVisitor func(header *tar.Header, at blob, content io.Reader) error

// read visits a layer's entries. They may be trusted only if it returns nil: the digest is checked last.
func (r *layerReader) read(ctx context.Context, layer v1.Layer, number int, visit entryVisitor) error {
	body, err := layer.Compressed()
	if err != nil {
		return err
	}
	defer body.Close()
	raw := &stickyReader{Reader: body}
	err = r.readArchive(ctx, bufio.NewReaderSize(raw, 32<<10), number, visit)
	if IsContentFault(err) || errors.Is(err, budget.ErrExhausted) || errors.Is(err, budget.ErrTooLarge) {
		return err
	}
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		if r.window < maxWindow {
			return errNarrowWindow
		}
		err = fmt.Errorf("it needs a zstd window above the limit of %d MiB", maxWindow>>20)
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

func (r *layerReader) readArchive(ctx context.Context, raw *bufio.Reader, number int, visit entryVisitor) error {
	var stream io.Reader = raw
	switch magic, _ := raw.Peek(4); { // Media types are often wrong. An error shows on the next read.
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		unzipped, err := gzip.NewReader(raw)
		if err != nil {
			return err
		}
		stream = unzipped
	case bytes.Equal(magic, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		if err := budget.Reach(ctx, "zstd window", int64(r.window)); err != nil {
			return err
		}
		decoder, err := zstd.NewReader(raw, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(r.window))
		if err != nil {
			return err
		}
		defer decoder.Close()
		stream = decoder
	}
	entries, room := tar.NewReader(stream), r.limit
	for index := 0; ; index++ {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // entryPath judges those.
			return err
		}
		if room -= header.Size; room < 0 {
			return contentErrorf("layer %d unpacks to more than the limit of %d bytes", number+1, r.limit)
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
