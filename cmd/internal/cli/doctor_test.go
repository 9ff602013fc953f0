package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/insomniacslk/dhcp/iana"

	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

func TestTheDoctorGroupsStuckNodesAndChecksTheInstaller(t *testing.T) {
	c := newCluster(t, rootImage(t))
	must(t, c.add(1).BootDiskless(c.ctx()))
	c.add(2)
	contains(t, c.Run("doctor"), "ok       ports ", "ok       loaders ", "lo is up with", "disk space", "certificates", "none is stuck")
	contains(t, c.Run("doctor n1 n2"), "ok       n1\n         Booting", "warning  n2\n         It has not asked for a network boot")

	for number := 3; number <= 4; number++ {
		machine := c.add(number)
		machine.Firmware = iana.EFI_ARM64
		go func() { _, _ = machine.Lease(c.ctx(), false) }() // gets no answer
	}
	c.AwaitState("n3", model.Failed)
	c.AwaitState("n4", model.Failed)
	result := c.Try("doctor")
	equal(t, result.Code, 1)
	contains(t, result.Out, "problem  n[3-4]\n         There is no boot loader for arm64 UEFI.\n         From the nodes' distribution, copy shimaa64.efi.signed")
	if strings.Contains(result.Out, "n2") {
		t.Errorf("a node that is only off counts as stuck:\n%s", result.Out)
	}

	c.Run("delete-node n[3-4]")
	must(t, os.RemoveAll(c.Root.Loaders()))
	kits, _ := filepath.Glob(filepath.Join(c.Root.Depot(), "os/*"))
	must(t, os.RemoveAll(kits[0]))
	result = c.Try("doctor")
	equal(t, result.Code, 1)
	harness.Contains(t, result.Out, "problem  loaders ", "has lost its files")
}
