//go:build lab && full

package lab

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/engine/schedulers"
	"cluster/tortuga/store/model"
)

func (s *slurmSite) add(count int, profile string) {
	s.Run(fmt.Sprint("add-nodes --hardware-profile cloud --count ", count, " --software-profile ", profile))
}

func (s *slurmSite) addProfile(name string) {
	s.Run("create-software-profile --no-os-media-required --max-nodes none", name)
	s.Run("set-profile-mapping --hardware-profile cloud --software-profile", name)
}

// nodeSize is that of this machine, which every node is.
func (s *slurmSite) nodeSize() (size model.Size) {
	_, err := fmt.Sscan(sh(s.t, "grep -c ^processor /proc/cpuinfo; awk '/^MemTotal/ {print int($2 / 1024)}' /proc/meminfo"), &size.CPUs, &size.MemoryMB)
	harness.Must(s.t, err)
	return size
}

func (s *slurmSite) updateFails(parts ...string) {
	s.t.Helper()
	result := s.Try("schedule-update --wait")
	if harness.Contains(s.t, result.Out+result.Err, parts...); result.Code == 0 {
		s.t.Error("the update succeeded")
	}
}

func TestSlurmNodesRebootInTurnAndAnAdminsDrainStays(t *testing.T) {
	apart(t, func() {
		s := newSlurm(t)
		s.add(2, "compute")
		s.awaitSlurmNodes("c1:compute:idle c2:compute:idle")
		facts := s.nodeSize()
		s.await(fmt.Sprint(facts.CPUs, " ", facts.MemoryMB-facts.MemoryMB*5/100), "sinfo --noheader --format='%c %m'")
		harness.Contains(t, s.Run("schedule-update --wait"), "3 unchanged")

		s.Run("run c[1-2] -- touch /run/before")
		job := s.submit("job", "--nodelist c1")
		s.awaitJob(job, "RUNNING 0 c1")
		s.await("1", "pgrep --count --full '^[^ ]*sh -c until' || true") // a job that is suspended as it starts hangs for minutes
		// Slurm calls a node with a suspended job idle.
		sh(t, "scontrol suspend %s; scontrol update NodeName=c2 State=DRAIN Reason='bad fan'", job)
		wait := harness.Start(t, s.Command("reboot-node --node c[1-2] --rolling --wait"))
		s.await("Tortuga: drained", "sinfo --noheader --nodes c1 --format=%E")
		if seen := s.call(schedulers.Status, nil, model.Host{Name: "c1"}).Nodes; len(seen) != 1 || seen[0].State != schedulers.Busy || !seen[0].Closed {
			t.Errorf("with a suspended job, c1 is %+v", seen)
		}
		sh(t, "scontrol resume %s", job)
		s.Run("run c[1-2] -- test -e /run/before")
		s.open("job")
		if result := wait(); result.Code != 0 {
			t.Fatalf("the rolling reboot: %+v", result)
		}
		s.Run("run c[1-2] -- test ! -e /run/before")
		s.awaitJob(job, "COMPLETED 0 c1")
		s.awaitSlurmNodes("c1:compute:idle c2:compute:drained")
		s.await("bad fan", "sinfo --noheader --nodes c2 --format=%E")

		s.Run("drain-node --node c[1-2]")
		s.awaitSlurmNodes("c1:compute:drained c2:compute:drained")
		s.Run("resume-node --node c[1-2]")
		s.awaitSlurmNodes("c1:compute:idle c2:compute:drained")
		sh(t, "scontrol update NodeName=c2 State=RESUME; timeout 60 srun --nodes 2 true")
	})
}

func TestSlurmKeepsJobsAndNodesWhilePartitionsComeAndGo(t *testing.T) {
	apart(t, func() {
		s := newSlurm(t)
		s.add(1, "compute")
		array := s.submit("job", "--array 1-9%3 --exclusive")
		s.await("c1", "squeue --noheader --states=running --format=%N")
		if demand := s.call(schedulers.Status, []string{"compute"}).Demand; len(demand) != 1 || demand[0].Jobs != 2 {
			t.Errorf("with one of three at work, the array's demand is %+v", demand)
		}
		sh(t, "scancel --state=pending %s; scontrol reconfigure", array)

		s.addProfile("gpu")
		s.Run("scheduler-mgmt update hpc --compute gpu")
		harness.Contains(t, s.Run("schedule-update --wait"), "head: changed", "c1: unchanged")
		s.await("compute* gpu", "sinfo --noheader --format=%P | paste -s -d ' '")
		s.awaitSlurmNodes("c1:compute:allocated")

		// Two harmless devices stand for GPUs, and the program is told of them as the agent would tell.
		write(t, s.gates, files{"gpus.json": `{"tortuga_slurm_gpus": ["/dev/zero", "/dev/full"]}`})
		s.Run("set-node-file /etc/facter/facts.d/gpus.json --software-profile gpu --verbatim --source", s.gates+"/gpus.json")
		s.add(1, "gpu")
		s.awaitSlurmNodes("c1:compute:allocated c2:gpu:idle")
		c2 := model.Host{Name: "c2", IP: "10.77.200.2", Queue: "gpu", Size: s.nodeSize()}
		c2.GPUs = 2
		s.call(schedulers.Join, nil, c2)
		job := s.submit("job", "--partition gpu --gres gpu:1")
		s.awaitJob(job, "RUNNING 0 c2")
		if seen := s.call(schedulers.Status, nil, c2).Nodes; len(seen) != 1 || seen[0].Size.GPUs != 2 || seen[0].Free.GPUs != 1 {
			t.Errorf("with one of two GPUs in use, c2 is %+v", seen)
		}

		s.Run("scheduler-mgmt update hpc --delete-compute gpu")
		s.Run("schedule-update --wait")
		s.awaitSlurmNodes("c1:compute:allocated c2:gpu:draining")
		s.open("job")
		s.awaitJob(job, "COMPLETED 0 c2")
		s.awaitJob(array+"_1", "COMPLETED 0 c1")
		s.awaitSlurmNodes("c1:compute:idle")
		s.Run("schedule-update --wait")
		s.await("compute*", "sinfo --noheader --format=%P")
		sh(t, "timeout 60 srun true")
	})
}

func TestSlurmHasItsControllerOnANode(t *testing.T) {
	apart(t, func() {
		s := newSlurmSite(t)
		s.addProfile("boss")
		s.addProfile("desk")
		s.Run("scheduler-mgmt create hpc --kit slurm --controller boss --compute compute --login desk --var controller_port=7817 --var reserved_memory=100 --var proctrack=pgid")
		s.add(1, "boss")
		s.AwaitState("c1", model.Installed)
		s.add(1, "desk")
		s.AwaitState("c2", model.Installed)
		s.Run("set-scaling-policy compute --hardware-profiles cloud --max 2 --idle 10m")

		// This srun waits for its nodes, and runs as a user.
		output := s.Run("run c2 --timeout 4m --", "setpriv --reuid=nobody --regid=nogroup --clear-groups srun --nodes 2 sh -c 'echo $(id -un) on $(hostname)'")
		harness.Contains(t, output, "nobody on c3", "nobody on c4")
		for _, node := range []string{"c1", "c2"} {
			harness.Contains(t, s.Run("run "+node+" --", ": >/etc/hosts; : >/etc/resolv.conf; ! getent hosts c3 && srun --nodes 2 hostname"), "c3.lab", "c4.lab")
		}
		harness.Contains(t, s.Run("run c2 -- sinfo --format=%m"), fmt.Sprint(s.nodeSize().MemoryMB-100))
		s.Run("set-scaling-policy compute --idle 1s")
		s.awaitInstances(2)
	})
}

func TestSlurmAttachesToASitesControllerAndLeavesItsNodesAlone(t *testing.T) {
	apart(t, func() {
		s := newSlurmSite(t)
		write(t, "/run/site", files{"slurm.conf": `ClusterName=hpc
SlurmctldHost=site(10.77.0.9)
SlurmUser=slurm
AuthInfo=socket=/run/site/munge/socket
StateSaveLocation=/run/site/state
SlurmctldPidFile=/run/site/state/pid
SlurmdTimeout=0
NodeName=c2 NodeAddr=10.77.0.10
PartitionName=theirs Nodes=c2
SelectType=select/cons_tres
MaxNodeCount=100
TreeWidth=65533
GresTypes=gpu
NodeName=tortuga-room-compute-[1-32] State=FUTURE Feature=tortuga_compute Sockets=8 CoresPerSocket=64 ThreadsPerCore=2 RealMemory=33554432 Gres=gpu:16
NodeSet=tortuga_compute Feature=tortuga_compute
PartitionName=compute Nodes=tortuga_compute`})
		there := host(t, "site", "02:00:00:00:00:09", "br0")
		sh(t, "%s ip addr add 10.77.0.9/16 dev eth0; cd /run/site; mkdir munge state; chown slurm state; mungekey -c -b 8192 -k munge/key; base64 munge/key >key.txt", there)
		// Under another name, or the installer's init script would take it for its own.
		sh(t, "cp /usr/sbin/munged /usr/sbin/site-signer")
		daemon(t, "site-signer -F -f --key-file /run/site/munge/key -S /run/site/munge/socket --pid-file /run/site/munge/pid --seed-file /run/site/munge/seed")
		s.await("up", "test ! -S /run/site/munge/socket || echo up")
		daemon(t, "%s unshare --uts sh -c 'hostname site; exec slurmctld -D -f /run/site/slurm.conf'", there)

		s.Run("scheduler-mgmt create hpc --kit slurm --compute compute --login Installer")
		s.updateFails("hpc has no controller")
		s.Run("scheduler-mgmt update hpc --var controller_host=10.77.0.9")
		s.Run("set-secret slurm::munge_key --value", "not a key, though it is secret")
		s.updateFails("slurm::munge_key is not 32 to 1024 bytes in base64")
		s.Run("set-secret slurm::munge_key --value @/run/site/key.txt")
		// The lab's machines see each other's processes, so with this file the installer passes for the site's controller.
		sh(t, "cp /run/site/slurm.conf /etc/slurm")
		s.updateFails("runs a slurmctld of the site's")
		sh(t, "cmp /run/site/slurm.conf /etc/slurm/slurm.conf; rm /etc/slurm/slurm.conf")
		s.Run("schedule-update --wait")
		const theirs = "scontrol show node c2 | grep -E 'State|Addr|Reason|Features'; scontrol show partition theirs"
		before := sh(t, theirs)

		s.Run("set-scaling-policy compute --hardware-profiles cloud --max 2 --idle 10m")
		s.submit("job", "--partition theirs")
		job := s.submit("job", "--partition compute")
		s.awaitJob(job, "RUNNING 0 c1")
		s.launched(1)

		s.add(1, "compute")
		harness.Eventually(t, "the second c2 to be refused", func() bool { return s.Node("c2").Puppet.Is(model.RunFailed) })
		harness.Contains(t, s.Run("get-puppet-log c2"), "The controller has such a node")
		twin := model.Host{Name: "c2", IP: "10.77.200.2", Queue: "compute", Size: model.Size{CPUs: 1, MemoryMB: 1000}}
		harness.Contains(t, s.call(schedulers.Join, nil, twin).Failed["c2"], "give the node another")
		twin.Name, twin.Queue = "c9", "absent"
		harness.Contains(t, s.call(schedulers.Join, nil, twin).Failed["c9"], "no partition absent")
		for _, verb := range []schedulers.Verb{schedulers.Drain, schedulers.Down, schedulers.Leave} {
			if failed := s.call(verb, nil, model.Host{Name: "c2", IP: "10.77.0.10"}, model.Host{Name: "all"}, twin).Failed; len(failed) > 0 {
				t.Errorf("%s: %v", verb, failed)
			}
		}
		s.Run("delete-node c2")

		s.open("job")
		s.awaitJob(job, "COMPLETED 0 c1")
		s.Run("set-scaling-policy compute --idle 1s")
		s.awaitInstances(0)
		s.await("c2", "sinfo --noheader --Node --format=%N")
		if after := sh(t, theirs); after != before || strings.Contains(after, "DRAIN") {
			t.Errorf("the site had\n%s\nand has\n%s", before, after)
		}
	})
}

func TestSlurmLogsOurOwnDelayForSeveralLaunches(t *testing.T) {
	apart(t, func() {
		s := newSlurm(t)
		s.Run("set-scaling-policy compute --hardware-profiles cloud --max 5 --idle 10m")
		for i := 1; i <= 5; i++ {
			submitted, node := time.Now(), fmt.Sprint("c", i)
			s.awaitJob(s.submit("job", "--exclusive"), "RUNNING 0 "+node)
			s.logDelay(submitted, node)
		}
		s.launched(5)
	})
}

// No machine stands behind these nodes.
func TestSlurmTakesThousandsOfNodesInOneCallAndSaysWhenItIsFull(t *testing.T) {
	apart(t, func() {
		s := newSlurmSite(t)
		s.Run("scheduler-mgmt create hpc --kit slurm --controller Installer --var max_nodes=2000")
		s.Run("schedule-update --wait")
		s.Run("scheduler-mgmt update hpc --compute compute")
		write(t, s.Root.Puppet(), files{"data/tortuga-extra.yaml": "tortuga_kit_slurm::lines: [Colour=green]"})
		s.updateFails("head: failed")
		harness.Contains(t, s.Run("get-puppet-log head"), "Colour")
		write(t, s.Root.Puppet(), files{"data/tortuga-extra.yaml": ""})
		s.Run("schedule-update --wait")

		var hosts []model.Host
		for i := range 2001 {
			hosts = append(hosts, model.Host{Name: fmt.Sprint("m", 2001-i), IP: fmt.Sprintf("10.77.%d.%d", 100+i%10, 1+i/10), Queue: "compute", Size: model.Size{CPUs: 64, MemoryMB: 200000}})
		}
		timed := func(verb schedulers.Verb, nodes ...model.Host) schedulers.Output {
			began := time.Now()
			defer func() { t.Logf("%s of %d nodes: %.2f s", verb, len(nodes), time.Since(began).Seconds()) }()
			return s.call(verb, []string{"compute"}, nodes...)
		}
		if failed := timed(schedulers.Join, hosts[:2000]...).Failed; len(failed) > 0 {
			t.Fatalf("%d nodes failed: %s", len(failed), failed["m2"])
		}
		harness.Contains(t, s.call(schedulers.Join, nil, hosts[2000]).Failed["m1"], "max_nodes")
		addresses := "\n" + sh(t, "sinfo --noheader --Node --format='%%N %%o'") + "\n"
		for _, host := range hosts[:2000] {
			if !strings.Contains(addresses, "\n"+host.Name+" "+host.IP+"\n") {
				t.Fatalf("%s does not have the address %s", host.Name, host.IP)
			}
		}
		sh(t, "for i in $(seq 1000); do sbatch --quiet --ntasks 2 --wrap true; done")
		if status := timed(schedulers.Status, hosts...); len(status.Nodes) != 1 || len(status.Nodes[0].Names) != 2000 || len(status.Demand) != 1 || status.Demand[0].Jobs != 1000 {
			t.Errorf("the status has %d kinds of nodes, and the demand %+v", len(status.Nodes), status.Demand)
		}
		timed(schedulers.Leave, hosts...)
		s.awaitSlurmNodes("")
	})
}
