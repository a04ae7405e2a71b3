package store

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/chandler-olm/chandler/internal/budget"
	"github.com/chandler-olm/chandler/internal/catalog/fbc"
)

// sink is the file that a snapshot is written to.
type sink interface {
	io.WriterAt
	io.ReaderAt
}

// writeSnapshot writes the body and the index, and returns the header that belongs before them, with
// the time of the newest catalog file.
func writeSnapshot(ctx context.Context, file sink, fsys fs.FS, limits fbc.Limits) (header, error) {
	var h header
	out := bufio.NewWriterSize(io.NewOffsetWriter(file, headerSize), 256<<10)
	digest := sha256.New()
	body := io.MultiWriter(out, digest)

	var offsets []int64
	x := &indexer{schemas: map[string]int32{}, packages: map[string]*packageDraft{}, first: map[identity]ObjectID{}}
	x.maxFootprint = limits.WithDefaults().IndexBytes
	x.same = func(earlier ObjectID, object *fbc.Object) (bool, error) {
		if err := out.Flush(); err != nil {
			return false, cacheError(err)
		}
		data := make([]byte, x.index.Objects[earlier].Size-1)
		if _, err := file.ReadAt(data, headerSize+offsets[earlier]); err != nil {
			return false, cacheError(err)
		}
		return sameContent(data, object.JSON), nil
	}

	report, err := fbc.Read(ctx, fsys, limits, func(object *fbc.Object) error {
		line := append(object.JSON, '\n')
		if _, err := body.Write(line); err != nil {
			return cacheError(err)
		}
		offsets = append(offsets, h.BodySize)
		h.BodySize += int64(len(line))
		if err := x.add(object, uint32(len(line)), crc32.Checksum(line, castagnoli)); err != nil {
			return err
		}
		return budget.Reach(ctx, "index", int64(x.footprint))
	})
	if err != nil {
		return h, err
	}

	encoded := encodeIndex(x.finish(&report.Warnings))
	h.IndexSize, h.IndexChecksum = int64(len(encoded)), crc32.Checksum(encoded, castagnoli)
	h.Digest, h.Modified = [sha256.Size]byte(digest.Sum(nil)), report.Modified.Unix()
	if _, err := out.Write(encoded); err != nil {
		return h, cacheError(err)
	}
	return h, cacheError(out.Flush())
}

func cacheError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("writing to the catalog cache: %w", err)
}

// sameContent compares two objects whatever the order of their keys.
func sameContent(a, b []byte) bool {
	return bytes.Equal(a, b) || bytes.Equal(sortedKeys(a), sortedKeys(b))
}

func sortedKeys(data []byte) []byte {
	sorted, err := jsontext.AppendFormat(nil, data, jsontext.ReorderRawObjects(true))
	if err != nil {
		return data
	}
	return sorted
}

// lastModified chooses the time that a new snapshot reports. The files' own time is the same in every
// replica; but a client that holds the previous content must see a later one, or it would keep that.
func lastModified(next header, previous *header, now time.Time) int64 {
	// Reproducible builds stamp their files with 1970 or 1980.
	plausible := next.Modified > time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).Unix() && next.Modified <= now.Unix()
	if !plausible {
		next.Modified = now.Unix()
	}
	switch {
	case previous == nil:
		return next.Modified
	case previous.Digest == next.Digest:
		return previous.Modified
	case next.Modified <= previous.Modified:
		return max(now.Unix(), previous.Modified+1)
	}
	return next.Modified
}
