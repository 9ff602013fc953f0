package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"cluster/tortuga/engine/layout"
)

// furnish links each command's bare name to this program, and writes the man
// pages where man looks for those of a folder in $PATH.
func furnish(root layout.Root, program string) error {
	commands := newRoot()
	names := bareNames(commands)
	names[commands.Name()] = ""
	if err := os.MkdirAll(root.Bin(), 0o755); err != nil {
		return err
	}
	for name := range names {
		link := filepath.Join(root.Bin(), name)
		info, err := os.Lstat(link)
		if target, _ := os.Readlink(link); target == program || err == nil && info.Mode().IsRegular() {
			continue
		}
		if err := renameio.Symlink(program, link); err != nil {
			return err
		}
	}
	built, err := os.Stat(program)
	if err != nil {
		return err
	}
	dir, edition := filepath.Join(root.Share(), "man", "man8"), fmt.Sprint(built.Size(), built.ModTime().UnixNano())
	stamp := filepath.Join(dir, ".edition")
	if written, _ := os.ReadFile(stamp); string(written) == edition {
		return nil
	} else if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, page := range manPages(commands) {
		if err := os.WriteFile(filepath.Join(dir, name+".8"), []byte(page), 0o644); err != nil {
			return err
		}
	}
	return os.WriteFile(stamp, []byte(edition), 0o644)
}
