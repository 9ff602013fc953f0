//go:build lab

package lab

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

const diskMAC = "52:54:00:00:03:01"

func diskImage(t *testing.T) string { return debianImage(t) + "-disk" }

// installsToDisk sets an installer up whose n1 gets an image on its disk, with the given partitions.
func installsToDisk(t *testing.T, image string, partitions ...string) *harness.Installer {
	in := quickstart(t, image)
	advertiseIPv6(t)
	in.Run("create-software-profile disk --install-to-disk")
	in.Run("set-profile-mapping --software-profile disk --hardware-profile compute")
	for _, partition := range partitions {
		in.Run("update-software-profile disk --add-partition " + partition)
	}
	in.Run("add-nodes --software-profile disk --mac-addr " + diskMAC)
	return in
}

// blankDisk returns a sparse file, and the arguments that give it to a guest as a device.
func blankDisk(t *testing.T, serial, size, device string) (file string, args []string) {
	file = filepath.Join(t.TempDir(), serial)
	sh(t, "truncate -s %s %s", size, file)
	return file, strings.Fields(fmt.Sprintf("-drive if=none,id=%[1]s,format=raw,cache=unsafe,file=%s -device %s,drive=%[1]s,serial=%[1]s", serial, file, device))
}

func awaitStep(in *harness.Installer, detail string) {
	in.Helper()
	harness.Eventually(in.TB, detail, func() bool {
		node := in.Node("n1")
		last := node.LastStep()
		if last.Stage == model.StageFailed {
			in.Fatalf("n1 failed: %s", last.Detail)
		}
		return strings.Contains(last.Detail, detail)
	})
}

// awaitInstall waits in steps, since each may take a slow guest minutes.
func awaitInstall(in *harness.Installer) {
	in.Helper()
	awaitStep(in, "copying")
	harness.Eventually(in.TB, "n1 to enrol", func() bool { return in.Node("n1").State != model.Discovered && in.Node("n1").State != model.Expired })
	if node := in.Node("n1"); node.State == model.Failed {
		in.Fatalf("n1 failed: %s", node.Message)
	}
}

// bootsAlone stops the engine while a machine that has just been installed restarts, and logs in to it.
func bootsAlone(t *testing.T, in *harness.Installer, machine *guest) (run func(string) string) {
	harness.Eventually(t, "the restart", func() bool { return strings.Contains(machine.screen(), "reboot: Restarting system") })
	address, knownHosts := in.Node("n1").NICs[0].IP, filepath.Join(t.TempDir(), "known_hosts")
	in.Run("stop")
	harness.Eventually(t, "the firmware to go on to the disk", func() bool { return strings.Contains(machine.screen(), "root=UUID=") })
	ssh := fmt.Sprintf("ssh -F /dev/null -o LogLevel=error -o BatchMode=yes -o ConnectTimeout=20 -o StrictHostKeyChecking=accept-new -o UserKnownHostsFile=%s -i %s root@%s", knownHosts, in.Root.SSHKey(), address)
	harness.Eventually(t, "a login with the engine stopped", func() bool { return sh(t, "%s echo up 2>/dev/null || sleep 1", ssh) == "up" })
	if listening := sh(t, "ss -Hltn sport = :8443 or sport = :8008"); listening != "" {
		t.Fatalf("the engine is not stopped: %s", listening)
	}
	return func(command string) string { t.Helper(); return sh(t, "%s '%s'", ssh, command) }
}

func TestBIOSMachineInstallsToDiskAndBootsWithoutTheEngine(t *testing.T) {
	in := installsToDisk(t, diskImage(t))
	_, disk := blankDisk(t, "system", "8G", "virtio-blk-pci,bootindex=2")
	machine := powerOn(t, bios, diskMAC, disk...)
	awaitInstall(in)
	harness.Contains(t, bootsAlone(t, in, machine)("hostname; findmnt -rno SOURCE,FSTYPE /; cat /proc/swaps"), "n1.lab", "/dev/vda1 ext4", "/dev/vda2")
	awaitBoot(in, model.Step{})
}
