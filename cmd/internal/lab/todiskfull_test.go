//go:build lab && full

package lab

import (
	"path/filepath"
	"strings"
	"testing"

	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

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
	run = login(t, in, "n1.lab")
	harness.Contains(t, run("test ! -e /scribble && cat /data/file && "+placeOfData), "precious", place)
	for line := range strings.Lines(run(identityOfNode)) {
		if strings.Contains(identity, line) {
			t.Errorf("two installs share %s", line)
		}
	}
	return run
}

func TestBIOSMachineKeepsAPartitionThroughACrashedReinstall(t *testing.T) {
	in := installsToDisk(t, diskImage(t),
		"root --device 1.1@serial=system --mount-point / --file-system ext4 --size 1GB --grow --max-size 2GB",
		"data --device 1.2 --mount-point /data --file-system ext4 --size 200MB --preserve --options noatime,nodev",
		"swap --device 1.3 --file-system swap --size 100MB",
		"log --device 2.1@size<1GB,size>500MB --mount-point /var/log --file-system xfs --grow")
	in.Run("update-node --node n1 --kernel-parameters", `odd=a;b$c two="one word"`)
	other, otherArgs := blankDisk(t, "other", "8M", "virtio-blk-pci")
	before := sh(t, "head -c 8M /dev/urandom > %[1]s; sha256sum %[1]s", other)
	file, system := blankDisk(t, "system", "4G", "virtio-blk-pci,bootindex=2")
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
		// As if the power had failed between the table's two copies.
		sh(t, "dd if=/dev/zero of=%s bs=512 seek=1 count=2 conv=notrunc", file)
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
	disk = append([]string{"-device", "virtio-scsi-pci"}, disk...)
	// OVMF puts every way to boot from a card before the disk, and each takes its minute while the engine is stopped.
	machine := powerOn(t, uefi, diskMAC, append(disk, "-fw_cfg", "name=opt/org.tianocore/IPv6PXESupport,string=n", "-fw_cfg", "name=opt/org.tianocore/IPv6Support,string=n")...)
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

	// The same disk in a machine that has Secure Boot on, and no entry for it.
	run("sync")
	stop(machine.command)
	secure := strings.NewReplacer("4M.fd", "4M.ms.fd", "-M q35", "-M q35,smm=on -global driver=cfi.pflash01,property=secure,value=on", "bootindex=1", "bootindex=3").Replace(uefi)
	moved := powerOn(t, secure, "52:54:00:00:03:02", disk...)
	harness.Eventually(t, "a secure boot", func() bool { return strings.Contains(moved.screen(), "Secure boot enabled") })
}

func TestARefusedInstallWritesNothingAndSaysWhy(t *testing.T) {
	image := filepath.Join(t.TempDir(), "image")
	// This one has its initramfs built, too.
	sh(t, "cp -a %s %s; rm %[2]s/boot/initrd.img-*", diskImage(t), image)
	in := installsToDisk(t, image, "data --device 1.2 --mount-point /data --file-system xfs --size 400MB --preserve")
	file, disk := blankDisk(t, "system", "64M", "virtio-blk-pci")
	before := sh(t, "mkfs.ext4 -q %[1]s; sha256sum %[1]s", file)
	powerOn(t, bios, diskMAC, disk...)
	awaitStep(in, "checking")
	harness.Contains(t, in.AwaitState("n1", model.Failed).Message, "nothing was written", "preserved partition data belongs on vda", "ext4", "reboot-node --reinstall")
	if after := sh(t, "sha256sum %s", file); after != before {
		t.Error("it wrote to the disk")
	}
}
