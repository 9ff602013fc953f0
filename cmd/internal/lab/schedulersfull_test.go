//go:build lab && full

package lab

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cluster/tortuga/cmd/internal/harness"
)

// One machine is controller and node, so that it runs every unit.
func TestSlurmAndGridEngineRunJobsUnderSystemd(t *testing.T) {
	const mac = "52:54:00:00:08:03"
	defer func(usual time.Duration) { harness.Patience = usual }(harness.Patience)
	harness.Patience = 10 * time.Minute
	image := filepath.Join(t.TempDir(), "image")
	sh(t, "cp -a %s-schedulers %s; chroot %[2]s useradd -m ada; rm -rf %[2]s/etc/apt/sources.list.d/* %[2]s/var/lib/man-db/auto-update", debianImage(t), image)
	write(t, image, files{"etc/facter/facter.conf": facterSettings, "etc/apt/sources.list": "deb [trusted=yes] file:/var/local/repository ./",
		"home/ada/job": "#!/bin/sh\nid -un; cat /proc/self/cgroup; until [ -e /run/released ]; do sleep 1; done; echo finished"})
	sh(t, "chroot %s apt-get update -qq", image)

	s := &site{t: t, Installer: quickstart(t, image)}
	advertiseIPv6(t)
	s.Run("scheduler-mgmt create hpc --kit slurm --controller compute --compute compute")
	s.Run("add-nodes --software-profile compute --mac-addr " + mac)
	powerOn(t, bios, mac, "-m", "3072", "-smp", "2")
	run := login(t, s.Installer, "n1")
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.Try("status").Out, s.Try("get-puppet-log n1").Out,
				s.Try("run n1 --", `journalctl -n 60 -u 'slurm*' -u 'tortuga-sge-*'; tail /home/ada/*.out /var/spool/gridengine/*/messages /var/spool/gridengine/execd/*/messages`).Out)
		}
	})
	await := func(script, want string) {
		t.Helper()
		harness.Eventually(t, script+" to print "+want, func() bool {
			time.Sleep(2 * time.Second)
			return strings.Contains(run("("+script+") 2>&1 || true"), want)
		})
	}
	s.installed("n1")

	await("sinfo --noheader --format=%N:%R:%T", "n1:compute:idle")
	run("cd ~ada; runuser -u ada -- sbatch --mem 300 --output slurm.out job")
	await("cat ~ada/slurm.out", "ada\n0::/system.slice/n1_slurmstepd.scope/job_1/")
	harness.Contains(t, run("cd /sys/fs/cgroup/system.slice/*slurmstepd.scope/job_1; cat memory.max cpuset.cpus"), "314572800\n0")
	s.update("", "1 unchanged")
	run("systemctl restart slurmctld slurmd; touch /run/released")
	await("squeue --noheader --states=all --Format=State:,RestartCnt:", "COMPLETED0")
	harness.Contains(t, run("timeout 100 srun --ntasks 2 --mem 100 hostname; systemctl is-system-running; rm /run/released"), "n1.lab\nn1.lab\nrunning")

	s.Run("scheduler-mgmt update hpc --delete-compute compute")
	await("echo nodes: $(sinfo --noheader --format=%N).", "nodes: .")
	s.Run("scheduler-mgmt delete hpc")
	s.Run("uge-cluster create default --add-qmaster-swprofile compute --add-execd-swprofile compute")
	s.update("", "1 changed")
	run("cd ~ada; runuser -u ada -- qsub -cwd -j y -o uge.out job")
	await("cat ~ada/uge.out", "ada\n0::/system.slice/tortuga-sge-execd.service")
	s.update("", "1 unchanged")
	run("systemctl restart tortuga-sge-qmaster tortuga-sge-execd; touch /run/released")
	await("qacct -j 1 | tr -s \" \"", "exit_status 0")
	harness.Contains(t, run("cat ~ada/uge.out; systemctl is-system-running"), "finished\nrunning")
}
