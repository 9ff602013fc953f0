// Package archive packs and unpacks the tar files of kits, backups and Puppet code.
package archive

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/dsnet/compress/bzip2"
)

// Tree is a folder, and the name that it gets in an archive.
type Tree struct {
	Name  string
	Files fs.FS
}

// Pack writes trees as a .tar.bz2, the form that Univa's Tortuga uses. It records no owners.
func Pack(w io.Writer, trees ...Tree) error {
	compressor, err := bzip2.NewWriter(w, nil)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(compressor)
	for _, tree := range trees {
		err := fs.WalkDir(tree.Files, ".", func(name string, _ fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			return packEntry(archive, tree, name, func(*tar.Header) {})
		})
		if err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressor.Close())
}

func packEntry(archive *tar.Writer, tree Tree, name string, adjust func(*tar.Header)) error {
	info, err := fs.Lstat(tree.Files, name)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: path.Join(tree.Name, name), Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	adjust(header)
	switch {
	case info.IsDir() || name == ".": // the top may be a link to a folder
		header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
		return archive.WriteHeader(header)
	case info.Mode().Type() == fs.ModeSymlink:
		if header.Linkname, err = fs.ReadLink(tree.Files, name); err != nil {
			return err
		}
		header.Typeflag = tar.TypeSymlink
		return archive.WriteHeader(header)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a file, folder or link; remove it", header.Name)
	}
	file, err := tree.Files.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.Copy(archive, file)
	return err
}
