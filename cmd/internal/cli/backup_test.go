package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cluster/tortuga/cmd/internal/harness"
)

func TestARestoreBringsRecordsAndSecretsBackButNoPendingWipe(t *testing.T) {
	c := newCluster(t, redHatMedia(t))
	machine := c.add(1)
	c.Run("adapter-mgmt create -r simulated -p Default -s secretkey=hunter2")
	c.Run("install-kit " + file(t, string(tarball(t, folder(t, map[string]string{"kit.json": plainKit + "}"})))))
	path := filepath.Join(t.TempDir(), "backup")
	c.Run("make-backup " + path)
	if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
		t.Errorf("the backup is open to others (%v)", err)
	}
	c.refuses("make-backup "+path, 1, "exists")

	_, join := c.kickstart(machine)
	c.finishInstall(machine, join)
	c.Run("adapter-mgmt delete -r simulated -p Default -f")
	c.Run("delete-kit sample")
	c.refuses("restore-backup "+path, 1, "--force")
	c.refuses("restore-backup --force "+file(t, harness.ReadFile(t, path)[:500]), 8, "Nothing was restored")

	output := c.Run("restore-backup --force " + path)
	harness.ReadFile(t, strings.TrimSpace(output[strings.Index(output, "/"):]), "var/tortuga.db")
	equal(t, c.Run("adapter-mgmt show -r simulated -p Default --all -s secretkey"), "hunter2\n")
	harness.ReadFile(t, c.Root.Kits(), "kit-sample-1-0/kit.json")
	c.bootsFromDisk(machine)
}

func TestARestoreElsewhereHasItsOwnDepotAndALinkedFolderIsRefused(t *testing.T) {
	c := newCluster(t, redHatMedia(t))
	path := filepath.Join(t.TempDir(), "backup")
	c.Run("make-backup " + path)
	c.Run("stop")
	other := harness.NewInstaller(t)
	contains(t, other.Try("restore-backup "+path).Err, "rocky-9.4-0 has lost its files in "+other.Root.Depot())
	other.Run("delete-kit rocky --force")
	other.Run("stop")
	if kernels, _ := filepath.Glob(filepath.Join(c.Root.Depot(), "os/*/*")); len(kernels) == 0 {
		t.Error("the copy deleted the original's OS kit")
	}
	must(t, os.Symlink(t.TempDir(), c.Root.Kits()))
	c.refuses("restore-backup --force "+path, 119, "a link or a mount", "tar -xf")
}
