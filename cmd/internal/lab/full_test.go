//go:build lab && full

package lab

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

func TestTheDemoBootsAThousandMachinesWithoutRoot(t *testing.T) {
	harness.Must(t, os.Chmod(harness.Programs, 0o755))
	output := sh(t, "setpriv --reuid=nobody --regid=nogroup --clear-groups %s/tortuga demo --headless --nodes 1000", harness.Programs)
	harness.Contains(t, output, "1000 of 1000 Installed")
}

func TestAMachineRebootsOnOrderAndOutlastsARestartOfTheEngine(t *testing.T) {
	const mac = "52:54:00:00:02:01"
	in := quickstart(t, debianImage(t))
	advertiseIPv6(t)
	in.Run("add-nodes --software-profile compute --mac-addr " + mac)
	powerOn(t, uefi, mac)
	in.AwaitState("n1", model.Provisioned)
	in.Run("stop") // in the middle of the image; the next command starts it again
	first := awaitBoot(in, model.Step{})

	in.Run("update-software-profile compute --kernel-parameters", "console=ttyS0 second.boot=1")
	in.Run("reboot-node --reinstall --node n1")
	awaitBoot(in, first)
	harness.Contains(t, login(t, in, "n1")("cat /proc/cmdline"), "second.boot=1")
}

func TestAnImageWithoutSystemdReportsInstalled(t *testing.T) {
	const mac = "52:54:00:00:02:02"
	image := filepath.Join(t.TempDir(), "image")
	sh(t, `cp -a %s %s; cd %[2]s; rm sbin/init; printf '#!/bin/sh\nwhile :; do sleep 1; done\n' > sbin/init; chmod +x sbin/init`, debianImage(t), image)
	in := quickstart(t, image)
	advertiseIPv6(t)
	in.Run("add-nodes --software-profile compute --mac-addr " + mac)
	powerOn(t, bios, mac)
	awaitBoot(in, model.Step{})
}

// The disk is on USB, since the installer has no other disk driver until it has reached a mirror.
func TestADiscoveredMachineWithDataIsHeldInsideTheRealInstaller(t *testing.T) {
	const mac = "52:54:00:00:02:03"
	in, mirror := debianInstaller(t, `d-i preseed/early_command string `+
		`/lib/partman/init.d/00tortuga && wget -qO- http://{{ installerip }}:8080/tell/wiping; sleep 1000`)
	disk := filepath.Join(t.TempDir(), "disk")
	sh(t, "truncate -s 64M %[1]s; mkfs.ext4 -q %[1]s", disk)
	in.Run("add-nodes --software-profile compute --count 1")
	powerOn(t, uefi, mac, "-drive", "if=none,id=d,format=raw,file="+disk, "-device", "qemu-xhci", "-device", "usb-storage,drive=d")

	harness.Eventually(t, "the hold", func() bool { return strings.Contains(in.Node("n1").Message, "data on sda") })
	if strings.Contains(mirror.log(), "wiping") {
		t.Fatal("the installer went on without confirmation")
	}
	in.Run("reboot-node --reinstall --node n1")
	mirror.await(t, "wiping")
}
