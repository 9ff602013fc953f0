package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/backup"
	"cluster/tortuga/store/model"
)

func makeBackup() *cobra.Command {
	return &cobra.Command{
		Use:     "make-backup [FILE]",
		Short:   "Save the store, keys, settings and software kits; print the file's name",
		Long:    "Save the store, keys, settings and software kits, while the engine runs. OS kits stay in the depot.\nThe file holds every secret. By default it is tortuga-backup-TIME.tar.bz2 in this folder.",
		Example: "  tortuga make-backup",
		Args:    cobra.MaximumNArgs(1),
		RunE: run(func(in *invocation) error {
			path := cmp.Or(strings.Join(in.args, ""), fmt.Sprintf("tortuga-backup-%d.tar.bz2", time.Now().Unix()))
			if _, err := os.Lstat(path); err == nil {
				return model.Errorf(model.General, "%s exists; name another file", path)
			} else if err := in.connect(); err != nil {
				return err
			}
			file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)))
			if err != nil {
				return err
			}
			defer func() { _ = file.Cleanup() }()
			archive, err := api.MakeBackup.Open(in.ctx, in.client, api.None{})
			if err != nil {
				return err
			}
			defer archive.Close()
			if _, err = io.Copy(file, archive); err == nil {
				err = file.CloseAtomicallyReplace()
			}
			if err == nil {
				in.line("%s", path)
			}
			return err
		}),
	}
}

func restoreBackup() *cobra.Command {
	command := &cobra.Command{
		Use:   "restore-backup FILE",
		Short: "Put the installer back to a backup",
		Long: "Put the installer back to a backup. Run it on the installer. What was there is moved to a folder\n" +
			"beside it, and installs that were pending in the backup are called off.",
		Example: "  tortuga restore-backup tortuga-backup-1800000000.tar.bz2",
		Args:    cobra.ExactArgs(1),
		RunE:    run(restore),
	}
	command.Flags().Bool("force", false, "do not ask before replacing an installer that is set up")
	return command
}

func restore(in *invocation) error {
	if _, err := in.attach(); err != nil {
		return err
	} else if in.remote {
		return usageError("A restore replaces the engine's own files; run it on the installer, without --url")
	} else if info, err := os.Stat(string(in.root)); err == nil && int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return in.notOwner()
	}
	file, err := in.openFile(in.args[0])
	if err != nil {
		return err
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	_, _ = file.Seek(0, io.SeekStart) // a pipe has no size, and so no bar
	bar := in.newBar()
	aside, err := backup.Restore(bar.following(file, size, "unpacking"), in.root, func() error {
		bar.clear()
		if _, err := os.Stat(in.root.Store()); err == nil && !in.has("force") {
			if err := in.confirm("Replace the cluster in %s with the backup?", in.root); err != nil {
				return err
			}
		}
		return stopEngine(in)
	})
	if err != nil {
		return err
	}
	if aside != "" {
		in.line("What was there is now in %s", aside)
	}
	in.client = nil
	status, err := call(in, api.GetStatus, api.None{})
	for _, warning := range status.Warnings {
		in.note("Warning: %s", warning)
	}
	return err
}
