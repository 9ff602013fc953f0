// Package backup copies what an installer cannot make again: its store, keys,
// settings and software kits. OS kits, which are large, are left to the depot.
package backup

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"cluster/tortuga/engine/archive"
	"cluster/tortuga/engine/inventory"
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
		os.Link(root.MasterKey(), copied.MasterKey()), os.Link(root.CACertificate(), copied.CACertificate()),
		os.WriteFile(copied.Restored(), []byte(root), 0o600)) // in the archive, so that plain tar is a safe restore too
	if err != nil {
		return err
	}
	// Without these a restored engine would not know which Puppet code was only tried.
	releases, _ := filepath.Glob(filepath.Join(root.PuppetReleases(), "[0-9]*"))
	for _, path := range releases {
		err := cmp.Or(os.MkdirAll(copied.PuppetReleases(), 0o700), os.Link(path, filepath.Join(copied.PuppetReleases(), filepath.Base(path))))
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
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
	if err := cmp.Or(checkMovable(root), os.MkdirAll(string(root), 0o755)); err != nil {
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
	var moves [][2]string
	for _, name := range slices.Backward(folders) {
		if _, err := os.Lstat(filepath.Join(string(root), name)); err == nil {
			aside, moves = old, append(moves, [2]string{filepath.Join(string(root), name), filepath.Join(old, name)})
		}
	}
	for _, name := range folders {
		moves = append(moves, [2]string{filepath.Join(string(unpacked), name), filepath.Join(string(root), name)})
	}
	if aside != "" {
		if err := os.Mkdir(aside, 0o700); err != nil {
			return "", err
		}
	}
	if err := moveAll(moves); err != nil {
		return "", fmt.Errorf("nothing was restored: %w", err)
	}
	return aside, archive.Flush(string(root))
}

func checkMovable(root layout.Root) error {
	for _, name := range folders {
		var info unix.Statx_t
		path := filepath.Join(string(root), name)
		if unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_TYPE, &info) == nil && (info.Mode&unix.S_IFMT == unix.S_IFLNK || info.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0) {
			return model.Errorf(model.OperationFailed, "%s is a link or a mount, and cannot be moved aside; run 'tortuga stop', empty %v in %s, and unpack with 'tar -xf FILE --strip-components=1 --keep-directory-symlink -C %[3]s'", path, folders, root)
		}
	}
	return nil
}

// moveAll renames each pair, and undoes them all if one fails.
func moveAll(moves [][2]string) error {
	for i, move := range moves {
		if err := os.Rename(move[0], move[1]); err != nil {
			for _, done := range slices.Backward(moves[:i]) {
				err = errors.Join(err, os.Rename(done[1], done[0]))
			}
			return err
		}
	}
	return nil
}

// Settle makes a restored store fit to run. It must come before any machine can boot.
func Settle(s *store.Store, root layout.Root) error {
	origin, err := os.ReadFile(root.Restored())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	entry := func() model.AuditEntry { return model.AuditEntry{Action: "restore-backup", From: "the installer"} }
	err = cmp.Or(err, s.Session(0, entry).Update(func(tx *store.Tx) error {
		// Else a trial restore beside the original would delete that one's OS kits.
		if settings := *tx.Settings(); settings.Depot == layout.Root(origin).Depot() {
			settings.Depot = root.Depot()
			if err := tx.Put(&settings); err != nil {
				return err
			}
		}
		return errors.Join(inventory.WithdrawGrants(tx), inventory.CallOffLaunches(tx), inventory.PauseAutomation(tx))
	}))
	if err != nil {
		return err
	}
	return os.Remove(root.Restored())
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
	for _, name := range []string{unpacked.Store(), unpacked.MasterKey(), unpacked.Restored()} {
		if _, err := into.Stat(name[len(scratch)+1:]); err != nil {
			return errors.New("it was not made by this Tortuga's make-backup")
		}
	}
	s, err := store.Open(unpacked.Store(), nil)
	if err != nil {
		return err
	}
	err = errors.Join(s.Close(), unpacked.Create())
	for _, name := range folders {
		err = errors.Join(err, os.MkdirAll(filepath.Join(string(unpacked), name), 0o755))
	}
	return errors.Join(err, archive.Flush(scratch))
}
