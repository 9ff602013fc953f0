package media

import (
	"archive/tar"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path"
	"strings"

	"github.com/kdomanski/iso9660"
)

// An ISO's first volume descriptor follows 16 sectors of system area.
const (
	isoSector     = 2048
	isoDescriptor = 16 * isoSector
	sniffSize     = isoDescriptor + isoSector
)

func isISO(head []byte) bool {
	return len(head) == sniffSize && string(head[isoDescriptor+1:isoDescriptor+6]) == "CD001"
}

// isoEntry is a file or folder in an ISO of the given size.
type isoEntry struct {
	file *iso9660.File
	size int64
}

func openISO(file *os.File, head []byte) (*isoEntry, error) {
	// The library reads a cut-off image as one with fewer files.
	size := int64(binary.LittleEndian.Uint32(head[isoDescriptor+80:])) * isoSector
	if have, err := file.Seek(0, io.SeekEnd); err != nil || have < size {
		return nil, errors.New("it is shorter than its header says")
	}
	image, err := iso9660.OpenImage(file)
	if err != nil {
		return nil, err
	}
	root, err := image.RootDir()
	return &isoEntry{root, size}, err
}

// childrenOf survives a folder of zeros, as in an unfinished download, at which the library panics.
func childrenOf(folder *iso9660.File) (children []*iso9660.File, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("the ISO is damaged; download it again")
		}
	}()
	return folder.GetChildren()
}

// find returns nil if there is no such entry.
func (e *isoEntry) find(name string) *isoEntry {
	file := e.file
next:
	for part := range strings.SplitSeq(path.Clean(name), "/") {
		if part == "." {
			continue
		}
		children, _ := childrenOf(file)
		for _, child := range children {
			if child.Name() == part {
				file = child
				continue next
			}
		}
		return nil
	}
	return &isoEntry{file, e.size}
}

// walk leaves out symbolic links, whose targets the library does not read.
// Installers use none of those on their discs.
func (e *isoEntry) walk(dir string, visit Visitor) error {
	children, err := childrenOf(e.file)
	if err != nil {
		return err
	}
	for _, child := range children {
		name := CleanName(dir + "/" + child.Name())
		switch {
		case len(name) > 4096:
			err = errors.New("its folders form a loop")
		case child.IsDir():
			err = (&isoEntry{child, e.size}).walk(name, visit)
		case child.Mode().IsRegular():
			err = visit(&tar.Header{Typeflag: tar.TypeReg, Name: name, Size: child.Size(), ModTime: child.ModTime()}, child.Reader())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
