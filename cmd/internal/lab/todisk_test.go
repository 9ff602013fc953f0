//go:build lab && full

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
	ssh := fmt.Sprintf("ssh -F /dev/null -o LogLevel=error -o BatchMode=yes -o ConnectTimeout=20 -o StrictHostKeyChecking=accept-new -o UserKnownHostsFile=%s -i %s root@%s", knownHosts, in.Root.SSHKey(), address)
	harness.Eventually(t, "a login with the engine stopped", func() bool { return sh(t, "%s echo up 2>/dev/null || sleep 1", ssh) == "up" })
	if listening := sh(t, "ss -Hltn"); listening != "" {
		t.Fatalf("the engine is not stopped: %s", listening)
	}
	return func(command string) string { t.Helper(); return sh(t, "%s '%s'", ssh, command) }
}

const (
	identityOfNode = "cat /etc/machine-id /etc/ssh/ssh_host_ed25519_key.pub"
	placeOfData    = "lsblk -nro START,SIZE,UUID,PARTUUID $(findmnt -no SOURCE /data)"
)

// reinstallKeepsData reinstalls n1, whose /data is preserved. interrupt is called once the disk is half written.
func reinstallKeepsData(t *testing.T, in *harness.Installer, run func(string) string, interrupt func()) func(string) string {
	identity, place := run(identityOfNode), run("echo precious > /data/file; touch /scribble; sync; "+placeOfData)
	awaitBoot(in, model.Step{})
	in.Run("reboot-node --reinstall --node n1")
	awaitStep(in, "checking")
	interrupt()
	awaitInstall(in)
	awaitBoot(in, model.Step{})
	run = login(t, in, "n1")
	harness.Contains(t, run("test ! -e /scribble && cat /data/file && "+placeOfData), "precious", place)
	for line := range strings.Lines(run(identityOfNode)) {
		if strings.Contains(identity, line) {
			t.Errorf("two installs share %s", line)
		}
	}
	return run
}

func TestBIOSMachineInstallsToDiskAndKeepsAPartitionThroughACrashedReinstall(t *testing.T) {
	in := installsToDisk(t, diskImage(t),
		"root --device 1.1@serial=system --mount-point / --file-system ext4 --size 1GB --grow --max-size 2GB",
		"data --device 1.2 --mount-point /data --file-system ext4 --size 200MB --preserve --options noatime,nodev",
		"swap --device 1.3 --file-system swap --size 100MB",
		"log --device 2.1@size<1GB,size>500MB --mount-point /var/log --file-system xfs --grow")
	in.Run("update-node --node n1 --kernel-parameters", `odd=a;b$c two="one word"`)
	other, otherArgs := blankDisk(t, "other", "8M", "virtio-blk-pci")
	before := sh(t, "head -c 8M /dev/urandom > %[1]s; sha256sum %[1]s", other)
	_, system := blankDisk(t, "system", "4G", "virtio-blk-pci,bootindex=2")
	_, logs := blankDisk(t, "logs", "600M", "nvme")
	machine := powerOn(t, bios, diskMAC, append(append(otherArgs, system...), logs...)...)
	awaitInstall(in)

	run := bootsAlone(t, in, machine)
	harness.Contains(t, run("hostname; cat /proc/cmdline /proc/swaps; findmnt -rno TARGET,SOURCE,FSTYPE,OPTIONS; lsblk -rno NAME,SIZE; stat -c %a /usr/bin/passwd /tmp; systemctl is-system-running --wait"),
		"n1.lab", "root=UUID=", `odd=a;b$c "two=one word"`, "/dev/vdb3", "/ /dev/vdb1 ext4 rw", "/data /dev/vdb2 ext4 rw,nodev,noatime", "/var/log /dev/nvme0n1p1 xfs",
		"vdb1 2G", "nvme0n1p1 598M", "4755", "1777", "running")
	run = reinstallKeepsData(t, in, run, func() {
		awaitStep(in, "copying")
		machine.reset()
		awaitStep(in, "checking")
	})
	// As after an update of the kernel.
	harness.Contains(t, run("grub-mkconfig 2>/dev/null"), "console=ttyS0", "odd=a;b$c")
	if after := sh(t, "sha256sum %s", other); after != before {
		t.Error("the install wrote to another disk")
	}
}

func TestUEFIMachineInstallsToDiskAndStillBootsFromTheNetworkFirst(t *testing.T) {
	in := installsToDisk(t, diskImage(t), "data --device 1.2 --mount-point /data --file-system xfs --size 400MB --preserve")
	_, disk := blankDisk(t, "system", "8G", "scsi-hd,bootindex=2")
	// Each other way to boot from the network would take its minute while the engine is stopped.
	machine := powerOn(t, uefi, diskMAC, append(strings.Fields("-fw_cfg name=opt/org.tianocore/IPv6PXESupport,string=n -device virtio-scsi-pci"), disk...)...)
	awaitInstall(in)

	run := bootsAlone(t, in, machine)
	harness.Contains(t, run("findmnt -rno TARGET,FSTYPE; systemctl is-system-running --wait"), "/ ext4", "/boot/efi vfat", "/data xfs", "running")
	run = reinstallKeepsData(t, in, run, func() {})
	menu := run("efibootmgr --verbose")
	entry := func(key string) string {
		_, numbers, _ := strings.Cut(menu, key+": ")
		_, rest, _ := strings.Cut(menu, "\nBoot"+numbers[:4])
		line, _, _ := strings.Cut(rest, "\n")
		return line
	}
	harness.Contains(t, entry("BootOrder"), "PXEv4")
	harness.Contains(t, entry("BootCurrent"), "Tortuga", `\EFI\debian\shimx64.efi`)
	if strings.Count(menu, "Tortuga") != 1 {
		t.Errorf("the first install's entry was left:\n%s", menu)
	}
}
