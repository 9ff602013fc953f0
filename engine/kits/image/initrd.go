package image

import (
	"errors"
	"io"
	"path"

	"github.com/cavaliergopher/cpio"
	"github.com/klauspost/compress/gzip"
)

// Initrd writes an archive for the kernel to unpack at boot. It is compressed
// because a plain one would have to be aligned with the initrd before it.
type Initrd struct {
	compressed *gzip.Writer
	archive    *cpio.Writer
	folders    map[string]bool
	err        error
}

// NewInitrd starts an archive. existing names the top folders that an earlier
// initrd provides, perhaps as links, which an entry of ours would replace.
func NewInitrd(w io.Writer, level int, existing ...string) *Initrd {
	compressed, err := gzip.NewWriterLevel(w, level)
	initrd := &Initrd{compressed: compressed, archive: cpio.NewWriter(compressed), folders: map[string]bool{".": true}, err: err}
	for _, folder := range existing {
		initrd.folders[folder] = true
	}
	return initrd
}

// Add writes a file and the folders above it. Close reports any failure.
func (i *Initrd) Add(name string, mode cpio.FileMode, data []byte) {
	i.addFolder(path.Dir(name))
	i.write(&cpio.Header{Name: name, Mode: cpio.TypeReg | mode, Size: int64(len(data)), Links: 1}, data)
}

func (i *Initrd) addFolder(name string) {
	if !i.folders[name] {
		i.folders[name] = true
		i.addFolder(path.Dir(name))
		i.write(&cpio.Header{Name: name, Mode: cpio.TypeDir | 0o755}, nil)
	}
}

func (i *Initrd) write(header *cpio.Header, data []byte) {
	if i.err == nil {
		i.err = i.archive.WriteHeader(header)
	}
	if i.err == nil {
		_, i.err = i.archive.Write(data)
	}
}

// Close ends the archive.
func (i *Initrd) Close() error {
	if i.err != nil {
		return i.err
	}
	return errors.Join(i.archive.Close(), i.compressed.Close())
}
