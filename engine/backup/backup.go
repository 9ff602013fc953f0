// Package backup copies what an installer cannot make again: its store, keys,
// settings and software kits. OS kits, which are large, are left to the depot.
package backup

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"cluster/tortuga/engine/archive"
	"cluster/tortuga/engine/layout"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

const top = "tortuga-backup"

// folders are replaced in this order, and put aside in the reverse, so that a
// root never has a store without the rest.
var folders = []string{"config", "etc", "kits", "var"}

// Write archives a running installer.
func Write(w io.Writer, s *store.Store, root layout.Root) error {
	scratch, err := os.MkdirTemp(root.Cache(), "backup")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	copied := layout.Root(scratch)
	err = errors.Join(os.Mkdir(copied.Var(), 0o700), s.Snapshot(copied.Store()),
		os.Link(root.MasterKey(), copied.MasterKey()), os.Link(root.CACertificate(), copied.CACertificate()))
	if err != nil {
		return err
	}
	trees := []archive.Tree{{Name: top + "/var", Files: os.DirFS(copied.Var())}}
	names := []string{"config", "etc"}
	for kit := range s.View().Kits.All() {
		names = append(names, "kits/"+kit.Folder())
	}
	for _, name := range names {
		trees = append(trees, archive.Tree{Name: top + "/" + name, Files: os.DirFS(filepath.Join(string(root), name))})
	}
	return archive.Pack(w, trees...)
}

// Restore replaces a root's files with an archive's, and says where it put
// those that were there. makeWay is called once the archive has proved sound,
// and must leave no engine running.
func Restore(r io.Reader, root layout.Root, makeWay func() error) (aside string, err error) {
	if err := os.MkdirAll(string(root), 0o755); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(string(root), ".restoring-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	unpacked := layout.Root(filepath.Join(scratch, top))
	if err := unpack(r, scratch, unpacked); err != nil {
		return "", model.Errorf(model.InvalidArgument, "Nothing was restored from this file: %v", err)
	}
	if err := makeWay(); err != nil {
		return "", err
	}
	old := filepath.Join(string(root), "before-restore-"+time.Now().Format("20060102-150405.000"))
	for _, name := range slices.Backward(folders) {
		from := filepath.Join(string(root), name)
		if _, err := os.Lstat(from); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if aside = old; errors.Join(os.MkdirAll(old, 0o700), os.Rename(from, filepath.Join(old, name))) != nil {
			return aside, fmt.Errorf("cannot move %s aside; what was moved is in %s", from, old)
		}
	}
	for _, name := range folders {
		if err := os.Rename(filepath.Join(string(unpacked), name), filepath.Join(string(root), name)); err != nil {
			return aside, fmt.Errorf("%w; the files from before are in %s", err, old)
		}
	}
	return aside, archive.Flush(string(root))
}

func unpack(r io.Reader, scratch string, unpacked layout.Root) error {
	into, err := os.OpenRoot(scratch)
	if err != nil {
		return err
	}
	defer into.Close()
	if err := archive.Unpack(r, into, &archive.Budget{Bytes: math.MaxInt64, Entries: math.MaxInt}); err != nil {
		return err
	}
	for _, name := range []string{unpacked.Store(), unpacked.MasterKey()} {
		if _, err := into.Stat(name[len(scratch)+1:]); err != nil {
			return errors.New("it was not made by this Tortuga's make-backup")
		}
	}
	s, err := store.Open(unpacked.Store(), nil)
	if err != nil {
		return err
	}
	err = errors.Join(s.Close(), unpacked.Create(), os.WriteFile(unpacked.Restored(), nil, 0o600))
	for _, name := range folders {
		err = errors.Join(err, os.MkdirAll(filepath.Join(string(unpacked), name), 0o755))
	}
	return errors.Join(err, archive.Flush(scratch))
}
