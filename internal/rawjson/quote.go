package rawjson

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// AppendString appends text as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func AppendString(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // The only error reports that replacement.
	return dst
}

// AppendEscaped appends a piece of compact JSON as the inside of a JSON string. Such text has no
// control characters, so only quotes and backslashes need an escape, and it can go a word at a time.
func AppendEscaped(dst, src []byte) []byte {
	const (
		word  = 8
		ones  = 0x0101010101010101
		highs = 0x8080808080808080
	)
	n := len(dst)
	dst = slices.Grow(dst, 2*len(src)+word)
	dst = dst[:cap(dst)]
	at := 0
	for at+word <= len(src) {
		chunk := binary.LittleEndian.Uint64(src[at:])
		binary.LittleEndian.PutUint64(dst[n:], chunk)
		quotes, slashes := chunk^(ones*'"'), chunk^(ones*'\\')
		found := ((quotes-ones)&^quotes | (slashes-ones)&^slashes) & highs
		if found == 0 {
			at, n = at+word, n+word
			continue
		}
		plain := bits.TrailingZeros64(found) / word
		dst[n+plain], dst[n+plain+1] = '\\', src[at+plain]
		at, n = at+plain+1, n+plain+2
	}
	dst = dst[:n]
	for _, c := range src[at:] {
		if c == '"' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return dst
}
