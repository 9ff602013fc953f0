//go:build lab

package lab

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/schedulers"
	"cluster/tortuga/store/model"
)

const slurmKit = "../../../assets/kits/slurm"

// slurmSite is an installer with a cloud of namespaces. Its own resolver knows none of the nodes.
type slurmSite struct {
	*harness.Installer
	t     *testing.T
	cloud *nsCloud
	// gates is a folder that all machines share. A job runs until it has a file for it.
	gates string
}

// briskSlurm shortens Slurm's own waits, and so also tries a site's lines.
const briskSlurm = `tortuga_kit_slurm::lines: ["AuthInfo=cred_expire=10", "SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1"]`

func newSlurmSite(t *testing.T) *slurmSite {
	sh(t, "mkdir -p /run/lock") // for the init scripts
	s := &slurmSite{Installer: quickstart(t), t: t, gates: t.TempDir()}
	s.cloud = newCloud(t, s.Installer, besideTheInstaller)
	write(t, s.Root.Puppet(), files{"data/tortuga-extra.yaml": briskSlurm})
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(sh(t, "exec 2>&1; set +e; timeout 3 sinfo -Nl; timeout 3 squeue; grep -Eihv 'pmix|auth_p_get_host|affinity|cons_tres' /var/log/slurm/*.log /run/machines/*/upper/var/log/slurm/*.log | tail -n 40"))
			t.Log(s.Try("status").Out, s.Try("get-node-status").Out, s.Try("get-scaling-policy compute").Out)
		}
	})
	return s
}

// newSlurm has its controller on the installer.
func newSlurm(t *testing.T) *slurmSite {
	s := newSlurmSite(t)
	s.Run("scheduler-mgmt create hpc --kit slurm --controller Installer --compute compute")
	s.Run("schedule-update --wait")
	return s
}

// submit queues a job that runs until open is called with its gate, and returns its number.
func (s *slurmSite) submit(gate, options string) string {
	return sh(s.t, `sbatch --parsable --chdir / --output /dev/null %s --wrap 'srun sh -c "until [ -e %s/%s ]; do sleep 0.2; done"'`, options, s.gates, gate)
}

func (s *slurmSite) open(gate string) { write(s.t, s.gates, files{gate: ""}) }

// await waits until a script prints a text.
func (s *slurmSite) await(want, script string) {
	s.t.Helper()
	harness.Eventually(s.t, fmt.Sprintf("%s to print %q", script, want), func() bool { return sh(s.t, "%s", script) == want })
}

// awaitJob takes its state, how often it was requeued, and its nodes.
func (s *slurmSite) awaitJob(job, want string) {
	s.t.Helper()
	s.await(want, "squeue --noheader --states=all --Format='State: ,RestartCnt: ,NodeList:' --job "+job)
}

// awaitSlurmNodes takes each node as NAME:PARTITION:STATE.
func (s *slurmSite) awaitSlurmNodes(want string) {
	s.t.Helper()
	s.await(want, "sinfo --noheader --Node --format=%N:%R:%T | sort | paste -s -d ' '")
}

func (s *slurmSite) awaitInstances(count int) {
	s.t.Helper()
	harness.Eventually(s.t, fmt.Sprint(count, " instances"), func() bool { return len(s.cloud.instances()) == count })
}

func (s *slurmSite) launched(want int) {
	s.t.Helper()
	if got := s.cloud.launches(); got != want {
		s.t.Fatalf("%d instances were launched, want %d", got, want)
	}
}

// logDelay reports Tortuga's own share of the wait of a job that had a node launched.
func (s *slurmSite) logDelay(submitted time.Time, name string) {
	node, at := s.Node(name), map[model.Stage]time.Time{}
	for _, step := range node.Timeline {
		at[step.Stage] = step.Time
	}
	instances := s.cloud.instances()
	i := slices.IndexFunc(instances, func(instance nsInstance) bool { return instance.ID == node.Instance.ID })
	if i < 0 || at[model.StageEnrolled].IsZero() || at[model.StagePuppet].IsZero() {
		s.t.Fatalf("%s lacks its instance or a stage: %s", name, s.Stages(name))
	}
	launch, configure := instances[i].Created.Sub(submitted), at[model.StagePuppet].Sub(at[model.StageEnrolled])
	s.t.Logf("own delay: %.2f s from sbatch to the create call + %.2f s from enrolment to Puppet = %.2f s", launch.Seconds(), configure.Seconds(), (launch + configure).Seconds())
}

// call runs the kit's program as the engine would.
func (s *slurmSite) call(verb schedulers.Verb, demandFor []string, nodes ...model.Host) (out schedulers.Output) {
	s.t.Helper()
	in := schedulers.Input{DemandFor: demandFor, Nodes: nodes}
	in.Cluster.Variables = map[string]string{"gpus": "yes", "reserved_memory": "5%"}
	input, _ := json.Marshal(in)
	command := exec.Command(slurmKit+"/scheduler", string(verb))
	command.Stdin = strings.NewReader(string(input))
	result := harness.Start(s.t, command)()
	if err := json.Unmarshal([]byte(result.Out), &out); err != nil || result.Code != 0 {
		s.t.Fatalf("%s: %+v", verb, result)
	}
	return out
}

func TestSlurmBurstsFromNothingAndAKilledEngineLaunchesNothingTwice(t *testing.T) {
	apart(t, func() {
		s := newSlurm(t)
		wide := s.submit("all", "--nodes 2 --exclusive")
		after := s.submit("all", "--exclusive --array 1-2 --dependency afterok:"+wide)
		s.Run("set-scaling-policy compute --hardware-profiles cloud --max 5 --idle 5s")
		for launches := 1; launches <= 2; launches++ {
			harness.Eventually(t, "a launch", func() bool { return s.cloud.launches() >= launches })
			pid := harness.Decode[api.Status](s.Installer, "status").PID
			harness.Must(t, syscall.Kill(pid, syscall.SIGKILL))
			harness.Eventually(t, "another engine", func() bool {
				return s.Try("get-node-status").Code == 0 && harness.Decode[api.Status](s.Installer, "status").PID != pid
			})
		}
		s.awaitJob(wide, "RUNNING 0 c[1-2]")
		s.awaitSlurmNodes("c1:compute:allocated c2:compute:allocated")
		s.launched(2)

		harness.Contains(t, sh(t, "ps -e -o user:9=,comm="), "slurm     slurmctld", "munge     munged")
		key := sh(t, "base64 -w0 /etc/munge/munge.key")
		if logs := s.Run("get-puppet-log head") + s.Run("get-puppet-log c1") + harness.ReadFile(t, s.Root.Log()); strings.Contains(logs, key) || strings.Contains(logs, "***") || strings.Contains(logs, "Warning") {
			t.Errorf("Puppet showed the key, or warned:\n%s", logs)
		}

		s.open("all")
		s.awaitJob(wide, "COMPLETED 0 c[1-2]")
		s.await("COMPLETED\nCOMPLETED", "squeue --noheader --states=all --format=%T --job "+after)
		s.awaitInstances(0)
		s.awaitSlurmNodes("")
		s.launched(2)
	})
}

func TestSlurmRequeuesTheJobOfAReclaimedNodeAndDeleteNodeWaitsForIt(t *testing.T) {
	apart(t, func() {
		s := newSlurm(t)
		s.Run("set-scaling-policy compute --hardware-profiles cloud --max 1 --idle 10m")
		submitted := time.Now()
		job := s.submit("job", "")
		s.awaitJob(job, "RUNNING 0 c1")
		s.logDelay(submitted, "c1")

		s.cloud.reclaim("c1")
		s.awaitJob(job, "RUNNING 1 c1")
		s.launched(2)
		harness.Contains(t, sh(t, "scontrol show node c1"), "NodeAddr=10.77.200.2 ")

		harness.Contains(t, s.Try("delete-node c1").Err, "c1 may still run jobs")
		s.awaitSlurmNodes("c1:compute:draining")
		s.open("job")
		s.awaitInstances(0)
		s.awaitSlurmNodes("")
		s.awaitJob(job, "COMPLETED 1 c1")
	})
}

func TestSlurmTakesAnyJobWhileEmptyAndCountsThoseThatWaitForRoom(t *testing.T) {
	apart(t, func() {
		s := newSlurmSite(t)
		s.Run("create-software-profile big --no-os-media-required")
		write(t, s.Root.Puppet(), files{"data/tortuga-extra.yaml": `tortuga_kit_slurm::lines: ["DefMemPerCPU=100"]
tortuga_kit_slurm::partitions: {big: MaxNodes=2 MaxTime=60}`})
		s.Run("scheduler-mgmt create hpc --kit slurm --controller Installer --compute compute --compute big")
		s.Run("schedule-update --wait")
		demand := func(queues ...string) (lines []string) {
			for _, d := range s.call(schedulers.Status, queues).Demand {
				lines = append(lines, fmt.Sprintf("%s %d*%d%s%s cpus=%d MB=%d gpus=%d", d.Queue, d.Jobs, d.Parts,
					map[bool]string{true: " apart"}[d.Apart], map[bool]string{true: " whole"}[d.Whole], d.CPUs, d.MemoryMB, d.GPUs))
			}
			return lines
		}
		first, want := s.submit("never", "--hold"), []string{}
		for _, job := range [][2]string{
			{"", "compute 1*1 cpus=1 MB=100 gpus=0"},
			{"-N3", "compute 1*3 apart cpus=1 MB=100 gpus=0"},
			{"-N2-4 -c3", "compute 1*2 apart cpus=3 MB=300 gpus=0"},
			{"-N500 --exclusive", "compute 1*500 apart whole cpus=1 MB=100 gpus=0"},
			{"-n50000", "compute 1*50000 cpus=1 MB=100 gpus=0"},
			{"-N1 -n5", "compute 1*1 cpus=5 MB=500 gpus=0"},
			{"-N2 -n8 --mem=3G", "compute 1*2 apart cpus=4 MB=3072 gpus=0"},
			{"-n8 --ntasks-per-node=2", "compute 1*4 apart cpus=2 MB=200 gpus=0"},
			{"-n3 -c2 --mem-per-cpu=1500", "compute 1*3 cpus=2 MB=3000 gpus=0"},
			{"-n4 --mem=4G", "compute 1*4 cpus=1 MB=1024 gpus=0"},
			{"-c192 --mem=2T", "compute 1*1 cpus=192 MB=2097152 gpus=0"},
			{"--mem=0", "compute 1*1 whole cpus=1 MB=0 gpus=0"},
			{"--gres=gpu", "compute 1*1 cpus=1 MB=100 gpus=1"},
			{"-n4 --gres=gpu:8", "compute 1*1 cpus=4 MB=400 gpus=8"},
			{"-n2 --gpus=4", "compute 1*2 cpus=1 MB=100 gpus=2"},
			{"-n3 --gpus-per-task=1", "compute 1*3 cpus=1 MB=100 gpus=1"},
			{"-N2 --gpus-per-node=2 --cpus-per-gpu=3 --mem-per-gpu=2G", "compute 1*2 apart cpus=6 MB=4096 gpus=2"},
			{"-c6 --array=1-900:3,901", "compute 301*1 cpus=6 MB=600 gpus=0"},
			{"-c7 --array=1-100%5", "compute 5*1 cpus=7 MB=700 gpus=0"},
			{"-c8 -p big,compute", "big 1*1 cpus=8 MB=800 gpus=0"},
			{"-c10 -p compute,big -C tortuga_big", "big 1*1 cpus=10 MB=1000 gpus=0"},
			{"-c11 -C 'tortuga_compute*1\n\t'", "compute 1*1 cpus=11 MB=1100 gpus=0"},
			{"-c9 '--gres=gpu:a\nb:0'"},
			{"-c9 --hold"},
			{"-c9 --begin=now+1hour"},
			{"-c9 --begin=now+1hour --array=1-3"},
			{"-c9 --dependency=afterok:" + first},
			{"-c9 --array=1-3 --dependency=afterok:" + first},
			{"-c9 -p big -N3"},
			{"-c9 -p big --time=120"},
			{"-n50000 -p big --time=1-0"},
		} {
			if s.submit("never", job[0]); job[1] != "" {
				want = append(want, job[1])
			}
		}
		if got := demand("compute", "big"); !slices.Equal(got, want) {
			t.Errorf("the demand is\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		harness.Contains(t, strings.Join(demand("compute"), "\n"), "compute 1*1 cpus=8")
		if got := demand(); got != nil {
			t.Errorf("unasked, it counts %q", got)
		}

		harness.Contains(t, s.Run("schedule-update --wait"), "head: unchanged")
	})
}

func TestSlurmCompilesForRedHatWithSystemdAndGPUs(t *testing.T) {
	apart(t, func() {
		dir := t.TempDir()
		modules, err := filepath.Abs(slurmKit + "/modules")
		harness.Must(t, err)
		write(t, "/etc/facter/facts.d", files{"other.json": `{"os": {"family": "RedHat", "name": "Rocky", "release": {"major": "9"}}, "hostname": "n1",
			"tortuga_slurm_systemd": true, "tortuga_slurm_cgroups": true, "tortuga_slurm_gpus": ["/dev/nvidia0", "/dev/nvidia1"]}`})
		write(t, dir, files{"site.pp": "include tortuga_kit_slurm::controller, tortuga_kit_slurm::compute, tortuga_kit_slurm::login",
			"hiera.yaml": "{version: 5, defaults: {datadir: ., data_hash: yaml_data}, hierarchy: [{name: all, path: all.yaml}]}",
			"all.yaml": "slurm::munge_key: " + strings.Repeat("A", 44) + `
tortuga::schedulers:
  slurm: {name: hpc, roles: [controller, compute, login], queues: [compute], controller: {name: n1, ip: 10.0.0.2, installer: false},
    variables: {controller_host: "", controller_port: "6817", max_nodes: "10", gpus: "yes", proctrack: auto}}`})
		catalogue := sh(t, "puppet catalog compile --render-as json --confdir %[1]s --vardir %[1]s --manifest %[1]s/site.pp --modulepath %[2]s:%[2]s/../../../puppet", dir, modules)
		harness.Contains(t, catalogue, `"title":"slurm-slurmctld"`, `"title":"slurm-slurmd"`, `"title":"/etc/sysconfig/slurmd"`, "useradd --system --uid 64030",
			"SlurmctldHost=n1(10.0.0.2)", "ProctrackType=proctrack/cgroup", `--conf \"State=DRAIN Feature=tortuga Gres=gpu:2\"`, "Name=gpu File=/dev/nvidia1")
	})
}
