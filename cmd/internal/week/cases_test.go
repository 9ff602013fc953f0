package week

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"cluster/tortuga/cmd/internal/demo/batch"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/inventory"
	"cluster/tortuga/engine/scaling"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// calmly runs a case on a site without faults, and without the admin's machine.
func calmly(t *testing.T, sources []string, most int, body func(*site)) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 0)
		s.write(func(tx *store.Tx) error {
			s.locked(func() { clear(s.machines) })
			tx.Delete(tx.Nodes.ByShortName("rack0"))
			return nil
		})
		s.set(api.PolicyChange{HardwareProfiles: sources, Max: &most})
		s.wait(time.Minute)
		body(s)
	})
}

func (s *site) write(f func(*store.Tx) error) { harness.Must(s.T, s.Update(f)) }

func (s *site) wait(d time.Duration) { s.pass(d, func() {}) }

func (s *site) set(in api.PolicyChange) {
	in.Queue = "compute"
	s.write(func(tx *store.Tx) error { _, err := scaling.Set(tx, in); return err })
}

// submit queues jobs that each fill a node.
func (s *site) submit(n int, takes time.Duration, stuck bool) {
	s.locked(func() { s.batch.Submit(n, batch.Job{Queue: "compute", CPUs: 8, Takes: takes, Stuck: stuck}) })
}

func (s *site) node(name string, change func(*model.Node)) {
	s.write(func(tx *store.Tx) error { n := *tx.Nodes.ByShortName(name); change(&n); return tx.Put(&n) })
}

func (s *site) until(holds func() bool) {
	for i := 0; ; i++ {
		var ok bool
		if s.locked(func() { ok = holds() }); ok {
			return
		} else if i > 1000 {
			s.Fatal("the case never came about")
		}
		s.wait(time.Second)
	}
}

func TestLowerLimitsHoldUnderABacklog(t *testing.T) {
	for name, change := range map[string]api.PolicyChange{"max": {Max: new(0)}, "cap": {MaxCost: new(2.0)}} {
		t.Run(name, func(t *testing.T) {
			calmly(t, []string{"demand"}, 4, func(s *site) {
				s.submit(700, 10*time.Minute, false)
				s.wait(time.Hour)
				s.set(change)
				s.wait(12 * time.Hour)
				if len(s.machines) > 1 {
					s.Errorf("12 hours later %d nodes run, at 2 an hour each", len(s.machines))
				}
			})
		})
	}
}

func TestNodesSmallerThanBeforeAreNotLaunchedWithoutEnd(t *testing.T) {
	calmly(t, []string{"spot"}, 12, func(s *site) {
		s.submit(1, time.Minute, false)
		s.wait(time.Hour)
		s.locked(func() { s.batch.CPUs = 4 })
		s.submit(1, time.Minute, false)
		s.wait(24 * time.Hour)
		if s.started > 30 {
			s.Errorf("%d launched in a day for one job, peak %d, finished %d", s.started-1, s.peak, s.batch.Finished-1)
		}
	})
}

func TestAProfilesMinimumKeepsNoFailedNode(t *testing.T) {
	calmly(t, []string{"spot"}, 12, func(s *site) {
		s.write(func(tx *store.Tx) error {
			for i := 1; i <= 3; i++ {
				tx.Delete(tx.Nodes.ByShortName(fmt.Sprint("rack", i)))
			}
			p := *tx.SoftwareProfiles.Named("compute")
			p.MinNodes = 1
			return tx.Put(&p)
		})
		s.locked(func() { s.shortageEnds = time.Now().Add(3 * time.Minute) })
		s.submit(5, time.Minute, false)
		s.wait(24 * time.Hour)
		if s.batch.Finished != 5 {
			s.Errorf("a day after a shortage of 3 minutes, %d jobs have run and %d nodes were launched", s.batch.Finished, s.started)
		}
	})
}

func TestDeadBMCsFallThroughToTheCloud(t *testing.T) {
	calmly(t, []string{"rack", "spot"}, 1, func(s *site) {
		s.locked(func() { s.deadBMCs = true })
		s.submit(1, time.Minute, false)
		s.wait(24 * time.Hour)
		if s.batch.Finished != 1 {
			s.Errorf("a day later the job has not run; %d launched", s.started)
		}
	})
}

func TestAJobJustBeforeTheIdleTimeEndsKeepsItsNode(t *testing.T) {
	calmly(t, []string{"spot"}, 4, func(s *site) {
		s.submit(1, time.Minute, false)
		s.until(func() bool { s.batch.Advance(time.Now()); return s.batch.Finished == 1 })
		s.wait(9*time.Minute + 30*time.Second)
		s.submit(1, time.Minute, true) // the scheduler is slow to start it
		s.wait(30 * time.Second)
		began := time.Now()
		s.wait(time.Minute)
		s.locked(func() { s.batch.Jobs[0].Stuck = false })
		s.until(func() bool { return s.batch.Finished == 2 })
		if time.Since(began) > 20*time.Minute {
			s.Errorf("the job waited %s", time.Since(began))
		}
	})
}

func TestAReinstallIsLeftAlone(t *testing.T) {
	calmly(t, []string{"rack"}, 4, func(s *site) {
		s.submit(1, time.Minute, false)
		s.until(func() bool { return s.batch.Finished == 1 })
		s.node("rack1", func(n *model.Node) {
			n.State, n.Wipe = model.Expired, &model.Grant{Lapses: time.Now().Add(model.GrantLife), Attempts: 1}
		})
		s.locked(func() { s.batch.Nodes["rack1"].Down = true })
		s.wait(15 * time.Minute)
		if n := s.View().Nodes.ByShortName("rack1"); n.Off {
			s.Errorf("shut down in mid-install: state %s, wipe %+v", n.State, n.Wipe)
		}
	})
}

func TestAMachineThatDidNotComeUpIsTriedAgain(t *testing.T) {
	calmly(t, []string{"rack"}, 4, func(s *site) {
		s.write(func(tx *store.Tx) error {
			tx.Delete(tx.Nodes.ByShortName("rack2"))
			tx.Delete(tx.Nodes.ByShortName("rack3"))
			return nil
		})
		s.submit(1, time.Minute, false)
		s.until(func() bool {
			for _, m := range s.machines {
				m.hangs = true
			}
			return len(s.machines) == 1
		})
		s.wait(10 * time.Minute)
		s.node("rack1", func(n *model.Node) { n.State = model.Unresponsive }) // as markSilent does after bootGrace
		s.wait(24 * time.Hour)
		if s.stop(); s.started == 1 {
			s.Error("never powered on again")
		}
	})
}

func TestInstancesThatNeverEnrolBackOff(t *testing.T) {
	calmly(t, []string{"spot"}, 10, func(s *site) {
		s.submit(1, time.Minute, false)
		s.wait(time.Hour)
		s.submit(10, time.Minute, false)
		var steps, billed int
		s.pass(24*time.Hour, func() {
			s.write(func(tx *store.Tx) error { // as launch.endOverdue does
				s.locked(func() {
					steps, billed = steps+1, billed+len(s.machines)
					for id, m := range s.machines {
						if n := tx.Nodes.Get(id); n.State == model.Provisioned && tx.Now.Sub(n.Since) > 15*time.Minute {
							tx.Delete(tx.Instances.Get(n.Instance))
							n = n.Entering(model.Failed, "its instance did not enrol", tx.Now)
							n.Instance = 0
							_ = tx.Put(n)
							delete(s.machines, id)
						} else {
							m.hangs = true
						}
					}
				})
				return nil
			})
		})
		if s.started > 60 {
			s.Errorf("%d launched in a day, on average %.1f of 10 billed", s.started, float64(billed)/float64(steps))
		}
	})
}

func TestHealthyNodesOutliveASchedulerOutage(t *testing.T) {
	calmly(t, []string{"spot"}, 10, func(s *site) {
		s.submit(1, time.Minute, false)
		s.until(func() bool { return len(s.machines) == 1 })
		s.locked(func() { s.outageEnds = time.Now().Add(40 * time.Minute) })
		s.wait(time.Hour)
		if s.started != 1 || s.batch.Finished != 1 {
			s.Errorf("%d nodes were started, and %d jobs ran", s.started, s.batch.Finished)
		}
	})
}

func TestADisabledComponentStartsNothing(t *testing.T) {
	calmly(t, []string{"spot"}, 10, func(s *site) {
		s.submit(1, time.Minute, false)
		s.wait(time.Hour)
		s.write(func(tx *store.Tx) error {
			_, err := inventory.DisableComponent(tx, api.ComponentChoice{SoftwareProfile: "compute", Kit: "batch", Component: "worker"})
			return err
		})
		s.submit(10, time.Minute, false)
		s.wait(24 * time.Hour)
		if s.started > 1 {
			s.Errorf("%d launched that could never join", s.started-1)
		}
	})
}
