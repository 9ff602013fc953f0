package agent

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sys/unix"
)

// unpacker writes an image under a root that no entry can lead out of.
type unpacker struct {
	root *os.Root
	// privileged is whether owners, devices and attributes can be set.
	privileged bool
	// parent is the last folder written to, kept open since entries come in order.
	parent     *os.File
	parentName string
	buffer     []byte
}

func unpack(image io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	stream, err := zstd.NewReader(image)
	if err != nil {
		return err
	}
	defer stream.Close()
	u := &unpacker{root: root, privileged: os.Geteuid() == 0, buffer: make([]byte, 128<<10)}
	defer func() { _ = u.parent.Close() }()
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := u.write(header, archive); errors.Is(err, unix.ENOSPC) {
			return errors.New("it does not fit in this node's memory; use a smaller image")
		} else if err != nil {
			return fmt.Errorf("/%s: %w", header.Name, err)
		}
	}
}

func (u *unpacker) enter(folder string) (err error) {
	if u.parent != nil && folder == u.parentName {
		return nil
	}
	_ = u.parent.Close()
	u.parentName = folder
	if u.parent, err = u.root.Open(folder); errors.Is(err, fs.ErrNotExist) && u.root.MkdirAll(folder, 0o755) == nil {
		u.parent, err = u.root.Open(folder)
	}
	return err
}

func (u *unpacker) write(header *tar.Header, content io.Reader) error {
	name := path.Base(header.Name)
	if name == "." || name == ".." {
		return nil // the root keeps a safe owner and mode, whatever folder it was built in
	}
	if err := u.enter(path.Dir(header.Name)); err != nil {
		return err
	}
	dir := int(u.parent.Fd())
	err := u.create(dir, name, header, content)
	if errors.Is(err, fs.ErrExist) && header.Typeflag == tar.TypeDir {
		var stat unix.Stat_t
		if err = unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW); stat.Mode&unix.S_IFMT != unix.S_IFDIR {
			return err // a link to a folder, as /lib is
		}
	} else if errors.Is(err, fs.ErrExist) && unix.Unlinkat(dir, name, 0) == nil {
		err = u.create(dir, name, header, content) // a later entry replaces an earlier one
	}
	if isDevice := header.Typeflag == tar.TypeChar || header.Typeflag == tar.TypeBlock; err != nil && isDevice {
		return nil // devtmpfs will cover them anyway
	} else if err != nil || header.Typeflag == tar.TypeLink {
		return err
	}
	return u.setAttributes(dir, name, header)
}

var specialFiles = map[byte]uint32{tar.TypeChar: unix.S_IFCHR, tar.TypeBlock: unix.S_IFBLK, tar.TypeFifo: unix.S_IFIFO}

func (u *unpacker) create(dir int, name string, header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		return unix.Mkdirat(dir, name, 0o700)
	case tar.TypeSymlink:
		return unix.Symlinkat(header.Linkname, dir, name)
	case tar.TypeLink:
		return u.root.Link(header.Linkname, header.Name)
	case tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
		return unix.Mknodat(dir, name, specialFiles[header.Typeflag], int(unix.Mkdev(uint32(header.Devmajor), uint32(header.Devminor))))
	}
	fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), name)
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, u.buffer) // without ReadFrom, which would allocate its own
	return errors.Join(err, file.Close())
}

// setAttributes goes in this order because a change of owner clears the
// set-user-ID bit and capabilities.
func (u *unpacker) setAttributes(dir int, name string, header *tar.Header) (err error) {
	mode := uint32(header.Mode & 0o7777)
	if u.privileged {
		err = unix.Fchownat(dir, name, header.Uid, header.Gid, unix.AT_SYMLINK_NOFOLLOW)
	} else if header.Typeflag == tar.TypeDir {
		mode |= 0o700
	}
	if header.Typeflag != tar.TypeSymlink {
		err = errors.Join(err, unix.Fchmodat(dir, name, mode, 0))
	}
	for key, value := range header.PAXRecords {
		if attribute, found := strings.CutPrefix(key, "SCHILY.xattr."); found {
			// A file system in memory takes only some kinds of attribute.
			_ = unix.Lsetxattr(fmt.Sprintf("/proc/self/fd/%d/%s", dir, name), attribute, []byte(value), 0)
		}
	}
	modified := unix.NsecToTimespec(header.ModTime.UnixNano())
	return errors.Join(err, unix.UtimesNanoAt(dir, name, []unix.Timespec{modified, modified}, unix.AT_SYMLINK_NOFOLLOW))
}
