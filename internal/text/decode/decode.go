// Package decode turns a file's bytes into UTF-8, with "\n" for every line end. A file is UTF-8, or UTF-16 with a
// byte-order mark.
package decode

import (
	"bufio"
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ByteOrderMark can be left inside a text that was joined together from several files.
const ByteOrderMark = "\uFEFF"

// Reader decodes a file of any size.
type Reader struct {
	io.Reader
	lineEnds
}

// NewReader starts to read file. A failure shows in Read.
func NewReader(file io.Reader) *Reader {
	r := &Reader{}
	r.Reader = transform.NewReader(transform.NewReader(bufio.NewReaderSize(file, 64<<10), unicode.BOMOverride(transform.Nop)), &r.lineEnds)
	return r
}

// Bytes decodes a whole file. invalid is as in a [Reader].
func Bytes(content []byte) (text []byte, invalid bool) {
	var ends lineEnds
	text, _, _ = transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), &ends), content) // Any bytes decode.
	return bytes.TrimLeft(text, ByteOrderMark), ends.Invalid
}

type lineEnds struct {
	transform.NopResetter
	// Invalid is set once a byte that is not UTF-8 has been read as U+FFFD.
	Invalid bool
}

func (l *lineEnds) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	if bytes.IndexByte(src, '\r') < 0 && utf8.Valid(src) && len(src) <= len(dst) {
		return copy(dst, src), len(src), nil
	}
	for read < len(src) {
		rest := src[read:]
		r, size := utf8.DecodeRune(rest)
		switch {
		case !atEOF && (!utf8.FullRune(rest) || string(rest) == "\r"):
			return written, read, transform.ErrShortSrc
		case bytes.HasPrefix(rest, []byte("\r\n")):
			r, size = '\n', 2
		case r == '\r':
			r = '\n'
		case r == utf8.RuneError && size == 1:
			l.Invalid = true
		}
		if written+utf8.RuneLen(r) > len(dst) {
			return written, read, transform.ErrShortDst
		}
		written, read = written+utf8.EncodeRune(dst[written:], r), read+size
	}
	return written, read, nil
}
