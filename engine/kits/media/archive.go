package media

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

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

func isArchive(head []byte) bool {
	const tarMagicAt = 257
	return decompressorOf(head) != nil || len(head) > tarMagicAt && bytes.HasPrefix(head[tarMagicAt:], []byte("ustar"))
}

func walkArchive(ctx context.Context, path string, meter *Meter, doing string, visit Visitor) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	meter.Start(doing, info.Size())
	stream, err := Decompress(meter.Reader(ctx, file))
	if err != nil {
		return damagedArchive(err)
	}
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The compressor's checksum comes last.
			_, err = io.Copy(io.Discard, stream)
			return damagedArchive(err)
		} else if err != nil {
			return damagedArchive(err)
		}
		header.Name = CleanName(header.Name)
		switch header.Typeflag {
		case tar.TypeXGlobalHeader:
			continue
		case tar.TypeLink:
			header.Linkname = CleanName(header.Linkname)
		case tar.TypeGNUSparse:
			header.Typeflag = tar.TypeReg // the reader fills the holes in
		}
		if err := visit(header, archive); errors.Is(err, io.ErrUnexpectedEOF) {
			return damagedArchive(err)
		} else if err != nil {
			return err
		}
	}
}

func damagedArchive(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("it is not a whole tar archive (%w); make or download it again", err)
}
