//go:build lab

package lab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cluster/tortuga/cmd/internal/harness"
)

// runningMachine is this system under overlays, with a host name and a network of its own.
// It returns what runs a script there. Its systemctl only starts the agent.
func runningMachine(t *testing.T, name, mac, address string) (run func(script string) string) {
	network, dir := host(t, name, mac, "br0"), t.TempDir()
	sh(t, "%s ip addr add %s/16 dev eth0", network, address)
	harness.Must(t, os.WriteFile(filepath.Join(dir, "systemctl"), []byte("#!/bin/sh\n[ $1 != restart ] || /usr/local/sbin/tortuga-agent run >/dev/null 2>&1 &\n"), 0o755))
	enter := fmt.Sprintf(`mount -t tmpfs tmpfs /run; mkdir -p /run/systemd/system; for d in /etc /root /usr/local /var/lib; do mkdir -p /run/up$d /run/work$d
		mount -t overlay overlay -o lowerdir=$d,upperdir=/run/up$d,workdir=/run/work$d $d; done; touch %s/ready; exec sleep infinity`, dir)
	first := daemon(t, "%s unshare --mount --uts --pid --fork --kill-child --mount-proc sh -ec '%s'", network, enter)
	harness.Eventually(t, "the machine", func() bool { _, err := os.Stat(dir + "/ready"); return err == nil })
	pid := strings.TrimSpace(harness.ReadFile(t, fmt.Sprintf("/proc/%d/task/%[1]d/children", first.Process.Pid)))
	return func(script string) string {
		t.Helper()
		shell := exec.Command("nsenter", "--target", pid, "--mount", "--uts", "--pid", "--net", "sh", "-e")
		shell.Stdin, shell.Env = strings.NewReader(script), []string{"PATH=" + dir + ":/usr/sbin:/usr/bin:/sbin:/bin"}
		output, err := shell.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, output)
		}
		return string(output)
	}
}

func TestOneLineEnrolsARunningMachineWhichThenOutlivesTheInstaller(t *testing.T) {
	const mac = "02:00:00:00:00:51"
	in := quickstart(t)
	in.Run("add-network --network 10.88.0.0/24")
	in.Run("update-hardware-profile compute --add-network 10.88.0.0/24/ib0")
	in.Run("add-nodes --software-profile compute --installed --host-name db1 --ip-address 10.77.0.51 --mac-addr " + mac)
	in.Run("add-nodes --software-profile compute --installed --host-name db2 --ip-address 10.77.0.52")
	machine := runningMachine(t, "db1", mac, "10.77.0.51")
	machine("ip link add ib0 type bridge")
	machine(in.Run("get-join-token db1 --script"))
	harness.Eventually(t, "the agent", func() bool { return in.Try("ping db1").Code == 0 })
	second := in.Node("db1").NICs[1].IP.String()
	harness.Contains(t, in.Run("run db1 --", "hostname; ip -br addr; ls /etc/systemd/system/multi-user.target.wants"), "db1.lab", second+"/24", "tortuga-agent.service")
	harness.Contains(t, machine("cat /etc/resolv.conf"), "nameserver "+installerIP)

	elsewhere := runningMachine(t, "db2", "02:00:00:00:00:52", "10.77.9.9")
	const network = "ip -4 -br addr; cat /etc/resolv.conf"
	before := elsewhere(network)
	elsewhere(in.Run("get-join-token db2 --script"))
	harness.Eventually(t, "the other agent", func() bool { return in.Try("ping db2").Code == 0 })
	if after := elsewhere(network); after != before {
		t.Errorf("a machine that is not where its record says now has\n%s", after)
	}

	in.Run("stop")
	harness.Contains(t, machine("ip addr flush eth0; ip addr flush ib0; /usr/local/sbin/tortuga-agent restore; ip -br addr; getent hosts head db2"),
		"10.77.0.51/16", second+"/24", installerIP+" ", "10.77.0.52 ")
}
