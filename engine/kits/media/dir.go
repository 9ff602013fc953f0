package media

import (
	"archive/tar"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Leftover mounts of a chroot hold nothing that belongs in an image.
var kernelMounts = map[string]bool{"proc": true, "sys": true, "dev": true, "run": true}

func walkDir(ctx context.Context, dir string, meter *Meter, doing string, visit Visitor) error {
	headers, total, err := listDir(dir)
	if err != nil {
		return err
	}
	meter.Start(doing, total)
	for _, header := range headers {
		if err := visitFile(ctx, filepath.Join(dir, header.Name), header, meter, visit); err != nil {
			return err
		}
	}
	return nil
}

func visitFile(ctx context.Context, path string, header *tar.Header, meter *Meter, visit Visitor) error {
	if header.Typeflag != tar.TypeReg {
		return visit(header, strings.NewReader(""))
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// Without its capabilities, a program such as ping stops working.
	const capability = "security.capability"
	value := make([]byte, 64)
	if size, err := unix.Getxattr(path, capability, value); err == nil {
		header.PAXRecords = map[string]string{"SCHILY.xattr." + capability: string(value[:size])}
	}
	return visit(header, meter.Reader(ctx, file))
}

func listDir(dir string) (headers []*tar.Header, total int64, err error) {
	type inode struct{ device, number uint64 }
	firstName := map[inode]string{}
	var rootDevice uint64
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSocket {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		var target string
		if entry.Type() == fs.ModeSymlink {
			if target, err = os.Readlink(path); err != nil {
				return err
			}
		}
		header, err := tar.FileInfoHeader(info, target)
		if err != nil {
			return err
		}
		header.Name = CleanName(strings.TrimPrefix(path, dir))
		headers = append(headers, header)

		stat := info.Sys().(*syscall.Stat_t)
		switch id := (inode{stat.Dev, stat.Ino}); {
		case path == dir:
			rootDevice = stat.Dev
		case entry.IsDir() && kernelMounts[header.Name] && stat.Dev != rootDevice:
			return fs.SkipDir
		case header.Typeflag == tar.TypeReg && firstName[id] != "":
			header.Typeflag, header.Linkname, header.Size = tar.TypeLink, firstName[id], 0
		case header.Typeflag == tar.TypeReg && stat.Nlink > 1:
			firstName[id] = header.Name
		}
		total += header.Size
		return nil
	})
	return headers, total, err
}
