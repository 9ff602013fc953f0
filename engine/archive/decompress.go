package archive

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// decompressors are keyed by the bytes that their format starts with.
var decompressors = map[string]func(io.Reader) (io.Reader, error){
	"\x1f\x8b":         func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
	"BZh":              func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }, //nolint:unparam // shares the table's signature
	"\xfd7zXZ\x00":     func(r io.Reader) (io.Reader, error) { return xz.NewReader(r) },
	"\x28\xb5\x2f\xfd": func(r io.Reader) (io.Reader, error) { return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) },
}

// Decompress undoes gzip, bzip2, xz or zstd, and passes anything else through.
func Decompress(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(r, 64<<10)
	head, _ := buffered.Peek(8)
	if open := decompressorOf(head); open != nil {
		return open(buffered)
	}
	return buffered, nil
}

func decompressorOf(head []byte) func(io.Reader) (io.Reader, error) {
	for magic, open := range decompressors {
		if bytes.HasPrefix(head, []byte(magic)) {
			return open
		}
	}
	return nil
}

// Is reports whether a file that starts with head may be an archive.
func Is(head []byte) bool {
	const tarMagicAt = 257
	return decompressorOf(head) != nil || len(head) > tarMagicAt && bytes.HasPrefix(head[tarMagicAt:], []byte("ustar"))
}
