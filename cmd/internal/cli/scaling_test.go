package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cluster/tortuga/cmd/internal/demo/batch"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

// queue is a cluster with the simulated scheduler on "compute", whose nodes have 4 CPUs, and the hardware profile "cloud".
type queue struct {
	*cluster
	batch.Scheduler
}

func newQueue(t *testing.T) queue {
	t.Parallel() // most of the time goes in waiting for the next round
	return queueFor(t)
}

func queueFor(t testing.TB) queue {
	q, kit := queue{newFleet(t), batch.Scheduler(t.TempDir())}, t.TempDir()
	must(t, q.WriteKit(kit, filepath.Join(harness.Programs, "tortuga")))
	q.change(func(s *batch.State) { s.CPUs = 4 })
	q.Run("install-kit", file(t, string(tarball(t, kit))))
	q.Run("scheduler-mgmt create hpc --kit batch --controller Installer --compute compute")
	q.Run("adapter-mgmt create -r simulated -p Default -s image=a -s instancetype=b -s healthcheck_period=1 -s settle_time=1 -s installer_ip=" + q.site.Installer.Addr().String())
	q.Run("create-hardware-profile cloud --resource-adapter simulated --location remote --name-format c#N --cost 0.5")
	q.Run("set-profile-mapping --software-profile compute --hardware-profile cloud")
	return q
}

func (q queue) change(change func(*batch.State)) { must(q.TB, q.Change(change)) }

func (q queue) state() (state batch.State) {
	q.change(func(s *batch.State) { s.Advance(time.Now()); state = *s })
	return state
}

// submit queues jobs that run until finish.
func (q queue) submit(count, cpus int) {
	q.change(func(s *batch.State) { s.Submit(count, batch.Job{Queue: "compute", CPUs: cpus, Takes: time.Hour}) })
}

func (q queue) finish() { q.change(func(s *batch.State) { s.Jobs = nil }) }

func (q queue) awaitRunning(jobs int) {
	q.Helper()
	harness.Eventually(q.TB, fmt.Sprint(jobs, " running jobs"), func() bool {
		return len(slices.DeleteFunc(q.state().Jobs, func(job *batch.Job) bool { return job.Node == "" })) == jobs
	})
}

func (q queue) awaitOpen(nodes ...string) {
	q.Helper()
	harness.Eventually(q.TB, fmt.Sprint(nodes, " to be open"), func() bool {
		known := q.state().Nodes
		return !slices.ContainsFunc(nodes, func(name string) bool { return known[name] == nil || known[name].Closed })
	})
}

func (q queue) awaitReason(part string) {
	q.Helper()
	harness.Eventually(q.TB, "the reason "+part, func() bool { return strings.Contains(q.Run("get-scaling-policy compute"), part) })
}

func (q queue) awaitNodes(names string) {
	q.Helper()
	harness.Eventually(q.TB, "the nodes to be "+names, func() bool {
		var have []string
		for _, node := range harness.Decode[[]api.Node](q.Installer, "get-node-status") {
			if node.SoftwareProfile == "compute" {
				have = append(have, model.ShortName(node.Name))
			}
		}
		return model.Fold(have) == names
	})
}

func TestABurstLaunchesWhatJobsNeedAndEndsOnlyItsOwnIdleNodes(t *testing.T) {
	q := newQueue(t)
	q.join("mine", "compute")
	q.awaitOpen("mine")
	q.Run("set-scaling-policy compute --hardware-profiles cloud --max 10 --idle 1s --dry-run")
	q.submit(8, 2)
	q.awaitReason("Dry run: launching 1 node of cloud, for 6 jobs waiting")
	q.awaitNodes("mine")

	q.Run("set-scaling-policy compute --no-dry-run")
	q.awaitRunning(8)
	q.awaitNodes("c[1-3],mine")
	contains(t, q.Run("get-scaling-policy compute"), "Launching 1 node of cloud", "to learn its size", "Launching 2 nodes of cloud, for 4 jobs waiting")
	contains(t, q.Run("get-audit-log"), "scaling policy compute")
	q.refuses("delete-scaling-policy compute", 119, "still has 3 nodes", "--keep-nodes")

	q.change(func(s *batch.State) {
		s.Jobs = slices.DeleteFunc(s.Jobs, func(job *batch.Job) bool { return job.Node != "c2" })
	})
	q.awaitNodes("c2,mine")
	q.finish()
	q.awaitNodes("mine")
	harness.Eventually(t, "the scheduler to forget them", func() bool { return len(q.state().Nodes) == 1 })
	if requeued := q.state().Requeued; requeued > 0 {
		t.Errorf("%d jobs lost their nodes", requeued)
	}
	q.Run("delete-scaling-policy compute")
}

func TestAPolicySaysWhatHoldsItBack(t *testing.T) {
	q := newQueue(t)
	q.Run("set-scaling-policy compute --hardware-profiles cloud --max 4 --max-cost 1.2 --idle 1s")
	q.submit(9, 4)
	q.awaitReason("cloud would pass the cap of 1.2 an hour")
	q.awaitRunning(2)
	q.Run("update-software-profile compute --max-nodes 3")
	q.Run("set-scaling-policy compute --max-cost none")
	q.awaitReason("--max-nodes of 3")
	q.Run("update-software-profile compute --max-nodes none")
	q.awaitReason("the maximum is 4 nodes")
	q.awaitRunning(4)

	q.change(func(s *batch.State) { s.Broken = true })
	q.awaitReason("the scheduler cannot be read")
	contains(t, q.Run("status"), "the controller does not answer")
	q.Run("update-software-profile compute --soft-lock")
	q.change(func(s *batch.State) { s.Broken, s.Jobs = false, nil })
	q.awaitReason("the software profile is locked")
	q.awaitNodes("c[1-4]")
	q.Run("set-scaling-policy compute --min 1")
	q.Run("update-software-profile compute --unlock")
	q.awaitNodes("c1")
	q.submit(1, 64)
	q.awaitReason("cloud has too small nodes")
	q.Run("set-scaling-policy compute --min 0")
	q.awaitNodes("")
}

func TestAPolicyMovesOnFromAProfileThatGivesNoInstance(t *testing.T) {
	q := newQueue(t)
	q.Run("adapter-mgmt create -r simulated -p Broken -s region=no/where")
	q.Run("create-hardware-profile spot --resource-adapter simulated --default-resource-adapter-configuration-profile Broken --location remote --name-format s#N")
	q.Run("set-profile-mapping --software-profile compute --hardware-profile spot")
	q.refuses("set-scaling-policy compute --hardware-profiles spot,cloud --max 2 --max-cost 5", 8, "[spot] has no cost")
	q.Run("set-scaling-policy compute --hardware-profiles spot,cloud --max 2 --idle 1s")
	q.submit(1, 1)
	q.awaitRunning(1)
	q.awaitNodes("c1")
	contains(t, q.Run("get-scaling-policy compute"), "Deleting s1", "a region is a word")
	q.finish()
	q.awaitNodes("")
}

func TestBadPoliciesAndSchedulersAreRefused(t *testing.T) {
	q := newQueue(t)
	q.refuses("set-scaling-policy compute --max 3", 8, "--hardware-profiles")
	q.refuses("set-scaling-policy web --hardware-profiles cloud --max 3", 119, "no scheduler's queue")
	q.refuses("set-scaling-policy compute --hardware-profiles cloud,CLOUD --max 3", 8, "given twice")
	q.refuses("set-scaling-policy compute --hardware-profiles cloud --max 3 --min 4", 8, "--min")
	q.refuses("set-scaling-policy compute --hardware-profiles cloud --max 3 --idle 10", 2, "with its unit")
	q.refuses("set-scaling-policy compute --hardware-profiles cloud --max 3 --max-cost 0", 2, "--max 0")
	q.Run("set-scaling-policy compute --hardware-profiles cloud --max 3")
	q.refuses("delete-hardware-profile cloud", 119, "scaling policy")
	q.refuses("delete-software-profile compute", 119, "scheduler [hpc]")
	q.refuses("scheduler-mgmt delete hpc", 119, "delete-scaling-policy")
	q.refuses("scheduler-mgmt update hpc --var colour=red", 8, "no variable")
	q.refuses("scheduler-mgmt update hpc --controller web", 119, "only one")
	q.refuses("scheduler-mgmt update hpc --delete-controller Installer --controller compute", 119, "could end the controller")
	q.refuses("scheduler-mgmt update hpc --login web", 8, "no role")
	q.refuses("scheduler-mgmt create other --kit batch --compute compute", 119, "in the scheduler [hpc]")
	q.refuses("uge-cluster show hpc", 117, "scheduler-mgmt")
	q.refuses("delete-kit batch --force", 11, "scheduler-mgmt delete hpc")
	q.Run("delete-scaling-policy compute")
	q.Run("scheduler-mgmt update hpc --delete-controller Installer --controller compute")
	q.refuses("set-scaling-policy compute --hardware-profiles cloud --max 3", 119, "a profile of their own")
	q.Run("scheduler-mgmt delete hpc")
	q.Run("delete-kit batch")
}

func TestTheBuiltInKitsPassTheChecksOfAnyOther(t *testing.T) {
	in := harness.NewInstaller(t)
	folders, err := os.ReadDir("../../../assets/kits")
	must(t, err)
	for _, folder := range folders {
		path, _ := filepath.Abs("../../../assets/kits/" + folder.Name())
		build := in.Command("kits build", path)
		build.Dir = t.TempDir()
		if result := harness.Start(t, build)(); result.Code != 0 {
			t.Errorf("%s: %s", folder.Name(), result.Err)
		}
	}
}

func TestAPolicyPowersOurOwnMachinesOnFirstAndOffAgain(t *testing.T) {
	q, log := newQueue(t), filepath.Join(t.TempDir(), "log")
	hook := file(t, "#!/bin/sh\necho \"$@\" >>"+log+"\n")
	must(t, os.Chmod(hook, 0o755))
	spare, repair := q.join("spare", "compute"), q.join("repair", "compute")
	q.Run("adapter-mgmt create -r default -p Default -s host_hook_script=" + hook)
	q.Run("drain-node --node repair")
	q.Run("shutdown-node --node spare,repair")
	spare.wait()
	repair.wait()
	harness.Eventually(t, "the scheduler to hear", func() bool { return q.state().Nodes["spare"].Down })
	q.Run("stop") // a new engine has not heard from them in the last minute

	q.Run("set-scaling-policy compute --hardware-profiles compute,cloud --max 5 --idle 1s")
	q.submit(1, 4)
	harness.Eventually(t, "the power-on", func() bool { text, _ := os.ReadFile(log); return strings.Contains(string(text), "spare") })
	spare.start()
	q.awaitRunning(1)
	q.finish()
	spare.wait()
	harness.Eventually(t, "the policy to let go", func() bool { node := q.Node("spare"); return node.Off && !node.Scaled && node.Drain == nil })
	q.awaitNodes("repair,spare")
	if calls := harness.ReadFile(t, log); strings.Count(calls, "\n") != 1 {
		t.Errorf("the host hook was called so:\n%s", calls)
	}
}

// BenchmarkBurst has the simulated scheduler's own process in every round.
func BenchmarkBurst(b *testing.B) {
	for _, nodes := range []int{20, 1000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			q := queueFor(b)
			q.Run("update-software-profile compute --max-nodes none")
			q.Run("set-scaling-policy compute --hardware-profiles cloud --min 1 --idle 1s --max", fmt.Sprint(nodes))
			q.awaitOpen("c1")
			timed := func(unit string, work func()) {
				began := time.Now()
				work()
				b.ReportMetric(time.Since(began).Seconds(), unit)
			}
			timed("s/running", func() { q.submit(nodes, 4); q.awaitReason(fmt.Sprintf("(%d busy", nodes)) })
			timed("s/show", func() { q.Run("get-scaling-policy compute --json") })
			q.Run("set-scaling-policy compute --min 0")
			timed("s/gone", func() { q.finish(); q.awaitReason(fmt.Sprintf(" 0 of %d nodes", nodes)) })
		})
	}
}
