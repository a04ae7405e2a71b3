package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
)

// A snapshot file is a header, a body and an index. The body is the objects, exactly as /all serves them.
// The index is as codec writes it: varints, and counted strings and lists.
const (
	magic = "CHANDLER"
	// formatVersion changes with the layout, and with anything that makes the same files give another body or index.
	formatVersion = 8
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	headerSize = int64(binary.Size(header{})) + crc32.Size
)

// header is stored in little-endian order, and followed by its own checksum.
type header struct {
	Magic   [len(magic)]byte
	Version uint32
	// Key is the hash of the source and the limits that the snapshot was built from.
	Key [sha256.Size]byte
	// Digest is the hash of the body.
	Digest        [sha256.Size]byte
	Modified      int64
	BodySize      int64
	IndexSize     int64
	IndexChecksum uint32
}

func (h header) encode() []byte {
	h.Magic, h.Version = [len(magic)]byte([]byte(magic)), formatVersion
	data, _ := binary.Append(nil, binary.LittleEndian, h) // It cannot fail on fields of a fixed size.
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

func readHeader(file io.ReaderAt) (header, error) {
	var h header
	data := make([]byte, headerSize)
	if _, err := file.ReadAt(data, 0); err != nil {
		return h, err
	}
	if _, err := binary.Decode(data, binary.LittleEndian, &h); err != nil {
		return h, err
	}
	if !bytes.Equal(h.encode(), data) {
		return h, errors.New("its header is damaged, or of another version")
	}
	return h, nil
}
