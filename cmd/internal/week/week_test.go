// Package week runs the real store, scheduler keeper and scaling policies on a simulated clock,
// against the simulated scheduler and a made-up platform that fails at random.
package week

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"cluster/tortuga/cmd/internal/demo/batch"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/evaluate"
	"cluster/tortuga/engine/events"
	"cluster/tortuga/engine/inventory"
	"cluster/tortuga/engine/scaling"
	"cluster/tortuga/engine/schedulers"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

const (
	maxNodes = 12
	maxCost  = 9.0
	// The rack has so many machines that are off, and one more that an admin keeps on.
	rackSize = 3
)

var prices = map[string]float64{"rack": 0.25, "spot": 0.5, "demand": 2}

// site is a cluster whose engine can be restarted.
type site struct {
	*testing.T
	*store.Store
	keeper atomic.Pointer[schedulers.Keeper]
	stop   func()

	// mu guards the world outside the engine, and is never held across a write.
	mu     sync.Mutex
	random *rand.Rand
	batch  batch.State
	// machines are those that run and are billed, by their nodes.
	machines map[model.ID]*machine
	deadBMCs bool
	// faults is how often things go wrong, where 1 is a bad week.
	faults                   float64
	outageEnds, shortageEnds time.Time
	started, peak, reclaimed int
	peakCost                 float64
}

func newSite(t *testing.T, seed uint64) *site {
	s := &site{T: t, random: rand.New(rand.NewPCG(seed, 8)), machines: map[model.ID]*machine{}}
	var err error
	s.Store, err = store.Open(filepath.Join(t.TempDir(), "db"), func(state *store.State, changes []store.Change) {
		for _, change := range changes {
			if keeper := s.keeper.Load(); keeper != nil {
				keeper.Changed(state, change)
			}
		}
	})
	harness.Must(t, err)
	harness.Must(t, s.Update(s.furnish))
	s.start()
	t.Cleanup(func() { s.stop(); harness.Must(t, s.Close()) })
	return s
}

func (s *site) furnish(tx *store.Tx) error {
	installer, err := inventory.AddInstaller(tx, "head")
	queue := &model.SoftwareProfile{Name: "compute", Lock: model.Unlocked, MaxNodes: model.NoLimit}
	kit := &model.Kit{Name: "batch", Version: "1", Iteration: "0", Components: []model.KitComponent{{Name: "worker"}},
		Scheduler: &model.SchedulerKit{Components: map[model.Role]string{model.Compute: "worker"}}}
	err = errors.Join(err, tx.Put(&model.Settings{Installer: installer.ID, DNSZone: "test"}), tx.Put(kit))
	for _, name := range []string{"rack", "spot", "demand"} {
		hardware := &model.HardwareProfile{Name: name, NameFormat: model.NameFormat(name + "#N"), Remote: true, Cost: prices[name], Adapter: "simulated"}
		if name == "rack" {
			hardware.Adapter = ""
		}
		err = errors.Join(err, tx.Put(hardware))
		queue.HardwareProfiles = append(queue.HardwareProfiles, hardware.ID)
	}
	err = errors.Join(err, tx.Put(queue))
	for i := range rackSize + 1 {
		node := &model.Node{Name: fmt.Sprint("rack", i), State: model.Installed, Off: i > 0, Facts: &model.Facts{CPUs: 8}, HardwareProfile: queue.HardwareProfiles[0], SoftwareProfile: queue.ID}
		if err = errors.Join(err, tx.Put(node)); i == 0 {
			s.machines[node.ID] = &machine{name: node.Name, admins: true}
		}
	}
	_, schedulerErr := schedulers.Create(tx, api.NewScheduler{SchedulerChange: api.SchedulerChange{Name: "hpc", Kit: "batch", Add: map[model.Role][]string{model.Compute: {"compute"}}}})
	_, policyErr := scaling.Set(tx, api.PolicyChange{Queue: "compute", HardwareProfiles: []string{"rack", "spot", "demand"}, Max: new(maxNodes), MaxCost: new(maxCost)})
	return errors.Join(err, schedulerErr, policyErr)
}

// start is a new engine, which remembers nothing but the store.
func (s *site) start() {
	buffer, loop := &events.Buffer{}, evaluate.NewLoop()
	scaler := &scaling.Scaler{Store: s.Store, Events: buffer, Machines: s, Presence: s.presence, CheckAdd: func(*store.State, api.NewNodes) error { return nil }}
	keeper := &schedulers.Keeper{Store: s.Store, Events: buffer, Loop: loop, Call: s.call, Machines: s, Presence: s.presence, Started: time.Now(), Scale: scaler.Evaluate}
	s.keeper.Store(keeper)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { loop.Run(ctx, s.Store, keeper.Checks) })
	s.stop = func() { cancel(); running.Wait() }
}

func (s *site) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// pass lets time go by, with a step of the world each half minute.
func (s *site) pass(span time.Duration, each func()) {
	for end := time.Now().Add(span); time.Now().Before(end) && !s.Failed(); time.Sleep(30 * time.Second) {
		s.step()
		each()
	}
}

func TestAWeekOfRandomDemandAndFaultsKeepsToTheLimits(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { week(newSite(t, seed)) })
		})
	}
}

func week(s *site) {
	var submitted, restarts int
	s.locked(func() { s.faults = 1 })
	s.pass(7*24*time.Hour, func() {
		var restart bool
		s.locked(func() {
			if restart = s.happens(1.0 / 700); s.random.IntN(300) == 0 {
				jobs := 1 + s.random.IntN(60)
				s.batch.Submit(jobs, batch.Job{Queue: "compute", CPUs: 1 << s.random.IntN(4), Takes: time.Duration(1+s.random.IntN(90)) * time.Minute})
				submitted += jobs
			}
		})
		if restart {
			s.stop()
			s.start()
			restarts++
		}
	})
	s.locked(func() { s.faults = 0 })
	s.pass(24*time.Hour, func() {})
	s.stop()
	s.Logf("%d jobs, %d requeued; %d machines started, %d reclaimed, at most %d at once for %g an hour; %d restarts",
		submitted, s.batch.Requeued, s.started, s.reclaimed, s.peak, s.peakCost, restarts)
	if nodes := s.View().Nodes.Len(); s.batch.Finished != submitted || len(s.machines) != 1 || nodes != rackSize+2 {
		s.Errorf("a calm day later, %d jobs have finished, %d machines run and %d nodes are stored", s.batch.Finished, len(s.machines), nodes)
	}
	if s.peak < maxNodes || s.peakCost <= maxCost-prices["demand"] || s.reclaimed == 0 || restarts == 0 {
		s.Error("the week was too calm to test the limits")
	}
}

func TestAJobThatNoNodeWillRunCostsLittle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 0)
		s.locked(func() { s.batch.Submit(3, batch.Job{Queue: "compute", CPUs: 8, Stuck: true}) })
		var steps, billed int
		s.pass(12*time.Hour, func() { s.locked(func() { steps, billed = steps+1, billed+len(s.machines)-1 }) })
		if billed == 0 || billed > 2*steps/3 {
			t.Errorf("on average %.2f nodes ran for them, where they seem to need 2", float64(billed)/float64(steps))
		}
	})
}
