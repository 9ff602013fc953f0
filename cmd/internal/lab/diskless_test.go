//go:build lab

package lab

import (
	"path/filepath"
	"strings"
	"testing"

	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

// login returns what runs a command on a node. The first host key seen is the only one accepted.
func login(t *testing.T, in *harness.Installer, name string) func(command string) string {
	knownHosts := filepath.Join(t.TempDir(), "known_hosts")
	return func(command string) string {
		t.Helper()
		return sh(t, "ssh -F /dev/null -o LogLevel=error -o BatchMode=yes -o StrictHostKeyChecking=accept-new -o UserKnownHostsFile=%s -i %s root@%s '%s'",
			knownHosts, in.Root.SSHKey(), in.Node(name).NICs[0].IP, command)
	}
}

// awaitBoot waits for n1 to be ready, later than a step.
func awaitBoot(in *harness.Installer, after model.Step) model.Step {
	in.Helper()
	const name = "n1"
	var last model.Step
	harness.Eventually(in.TB, name+" to boot", func() bool {
		node := in.Node(name)
		last = node.LastStep()
		if last.Stage == model.StageFailed {
			in.Fatalf("%s failed: %s", name, last.Detail)
		}
		return node.State == model.Installed && last.Stage == model.StageReady && last.Time.After(after.Time)
	})
	return last
}

func TestBIOSMachineBootsDisklessAndReturnsAfterAHardReset(t *testing.T) {
	const mac = "52:54:00:00:00:01"
	in := quickstart(t, debianImage(t))
	advertiseIPv6(t)
	disk := filepath.Join(t.TempDir(), "disk")
	before := sh(t, "head -c 8M /dev/urandom > %[1]s; sha256sum %[1]s", disk)
	in.Run("add-nodes --software-profile compute --mac-addr " + mac)
	source := t.TempDir()
	write(t, source, files{"token": "{{ node.name }} holds {{ secrets.token }}"})
	in.Run("set-secret token --software-profile compute --value opensesame")
	in.Run("set-node-file /etc/lab/token --owner daemon --software-profile compute --source", filepath.Join(source, "token"))
	machine := powerOn(t, bios, mac, "-drive", "if=virtio,format=raw,file="+disk)
	first := awaitBoot(in, model.Step{})

	run := login(t, in, "n1")
	harness.Contains(t, run("hostname; cat /etc/os-release /etc/resolv.conf; ip -4 addr; findmnt -n /; systemctl is-system-running --wait"),
		"n1.lab", "bookworm", "nameserver "+installerIP, "10.77.0.2/16", "tmpfs", "running")
	harness.Contains(t, run("getent -s dns hosts head; stat -c %a /usr/bin/passwd /tmp"), installerIP, "4755", "1777")
	harness.Contains(t, in.Run("run n1 --", "cat /etc/lab/token; stat -c %U:%a /etc/lab/token; id -un"), "n1 holds opensesame", "daemon:600", "root")
	if facts := harness.Decode[[]api.Health](in, "get-node-health --node n1")[0].Facts; facts == nil || facts.CPUs != 1 || facts.MemoryMB < 900 ||
		len(facts.Disks) != 1 || len(facts.NICs) != 1 || len(facts.HostKeys) == 0 {
		t.Errorf("the facts are %+v", facts)
	}
	identity := run("touch /root/scribble; cat /etc/machine-id")

	machine.reset()
	awaitBoot(in, first)
	if again := run("test ! -e /root/scribble && cat /etc/machine-id"); again != identity {
		t.Errorf("the machine ID changed from %s to %s", identity, again)
	}
	if changes := strings.Count(in.Run("events --no-follow"), "n1.lab now "); changes != 2 {
		t.Errorf("the state changed %d times, want Provisioned and Installed only", changes)
	}
	harness.Contains(t, in.Run("run n1 -- cat /etc/lab/token"), "n1 holds opensesame")
	in.Run("shutdown-node --node n1")
	harness.Eventually(t, "the machine to power off", func() bool { return strings.Contains(machine.screen(), "reboot: Power down") })
	if after := sh(t, "sha256sum %s", disk); after != before {
		t.Error("a diskless boot wrote to the disk")
	}
}

func TestUEFIMachineIsDiscoveredAndBootsDiskless(t *testing.T) {
	const mac = "52:54:00:00:00:02"
	in := quickstart(t, debianImage(t))
	advertiseIPv6(t)
	in.Run("add-nodes --software-profile compute --count 1")
	machine := powerOn(t, uefi, mac)
	awaitBoot(in, model.Step{})

	if got := in.Node("n1").NICs[0].MAC; got != mac {
		t.Errorf("discovered %s, want %s", got, mac)
	}
	if stages := in.Stages("n1"); strings.Count(stages, "loader") != 1 {
		t.Errorf("the loader should be counted once, though UEFI asks twice: %s", stages)
	}
	harness.Contains(t, login(t, in, "n1")("hostname; ls /sys/firmware"), "n1.lab", "efi")
	in.Run("shutdown-node --node n1")
	harness.Eventually(t, "the machine to power off", func() bool { return strings.Contains(machine.screen(), "reboot: Power down") })
}
