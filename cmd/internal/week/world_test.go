package week

import (
	"context"
	"errors"
	"slices"
	"time"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/fleet"
	"cluster/tortuga/engine/inventory"
	"cluster/tortuga/engine/schedulers"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// machine is one that runs. The world keeps its own account of these, whatever the store says.
type machine struct {
	name  string
	price float64
	up    time.Time
	// hangs never comes up, and fails fails its first Puppet run.
	admins, hangs, fails bool
}

func (s *site) happens(chance float64) bool { return s.random.Float64() < chance*s.faults }

// boot is where the limits are checked.
func (s *site) boot(state *store.State, node *model.Node) {
	s.machines[node.ID] = &machine{name: model.ShortName(node.Name), price: prices[state.HardwareProfiles.Get(node.HardwareProfile).Name],
		up: time.Now().Add(time.Duration(30+s.random.IntN(400)) * time.Second), hangs: s.happens(0.02), fails: s.happens(0.02)}
	count, cost := len(s.machines)-1, 0.0
	for _, m := range s.machines {
		cost += m.price
	}
	if s.started, s.peak, s.peakCost = s.started+1, max(s.peak, count), max(s.peakCost, cost); count > maxNodes || cost > maxCost {
		s.Errorf("with %s, the policy has %d machines for %g an hour", node.Name, count, cost)
	}
}

// end is where a machine's jobs are looked for.
func (s *site) end(node model.ID) {
	if m := s.machines[node]; m != nil && (m.admins || s.batch.Advance(time.Now())[m.name] > 0) {
		s.Errorf("%s was ended, though it runs a job or is an admin's", m.name)
	}
	delete(s.machines, node)
}

func (s *site) presence(node model.ID) (presence fleet.Presence) {
	s.locked(func() {
		m := s.machines[node]
		presence.Connected = m != nil && !m.hangs && time.Now().After(m.up)
	})
	return presence
}

// call takes seconds, in which jobs start. It may fail before its work, or after.
func (s *site) call(ctx context.Context, _ *store.State, _ *model.Scheduler, verb schedulers.Verb, in schedulers.Input) (out schedulers.Output, err error) {
	time.Sleep(3 * time.Second)
	s.locked(func() {
		if time.Now().Before(s.outageEnds) || s.happens(0.01) {
			err = errors.New("no answer")
			return
		}
		for _, m := range s.machines {
			if ends := verb == schedulers.Leave || verb == schedulers.Down; ends && s.batch.Advance(time.Now())[m.name] > 0 && slices.ContainsFunc(in.Nodes, func(host model.Host) bool { return host.Name == m.name }) {
				s.Errorf("%s requeues the jobs of %s, which runs", verb, m.name)
			}
		}
		if out = s.batch.Answer(verb, in, time.Now()); s.happens(0.01) {
			err = errors.New("the answer was lost")
		}
	})
	time.Sleep(3 * time.Second)
	return out, errors.Join(err, ctx.Err())
}

// step does the launcher's and the agents' part, as they would record it.
func (s *site) step() {
	err := s.Update(func(tx *store.Tx) (err error) {
		s.locked(func() {
			if s.happens(1.0 / 1500) {
				s.outageEnds = time.Now().Add(time.Duration(s.random.IntN(60)) * time.Minute)
			} else if s.happens(1.0 / 500) {
				s.shortageEnds = time.Now().Add(time.Duration(s.random.IntN(300)) * time.Minute)
			}
			for node := range tx.Before.Nodes.All() {
				if next := s.advance(tx, node); next != nil {
					err = errors.Join(err, tx.Put(next))
				}
			}
			for request := range tx.Before.Requests.All() {
				tx.Delete(request)
			}
		})
		return err
	})
	if err != nil {
		s.Error(err)
	}
}

// advance returns the node if it has changed.
func (s *site) advance(tx *store.Tx, node *model.Node) (next *model.Node) {
	m, isSpot := s.machines[node.ID], tx.HardwareProfiles.Get(node.HardwareProfile).Name == "spot"
	switch {
	case node.State == model.Allocated && isSpot && time.Now().Before(s.shortageEnds):
		return node.Entering(model.Failed, "the platform has no capacity", tx.Now)
	case node.State == model.Allocated:
		s.boot(tx.State, node)
		instance := &model.Instance{Node: node.ID, HardwareProfile: node.HardwareProfile, State: model.InstanceRunning}
		_ = tx.Put(instance) // a failure takes the transaction with it
		next = node.Entering(model.Provisioned, "", tx.Now)
		next.Instance = instance.ID
	case node.State == model.Deleted && !s.happens(0.8): // a delete may take many tries
		s.end(node.ID)
		tx.Delete(tx.Instances.Get(node.Instance))
		tx.Delete(node)
	case m == nil || m.hangs || time.Now().Before(m.up):
	case node.Off: // its agent says that it is on after all
		next = new(*node)
		next.Off = false
	case node.State == model.Provisioned && m.fails:
		return node.Entering(model.Failed, "its first Puppet run failed", tx.Now)
	case node.State == model.Provisioned:
		next = node.Entering(model.Installed, "", tx.Now)
		next.Facts = &model.Facts{CPUs: 8}
	case node.State == model.Installed && isSpot && s.happens(1.0/300):
		delete(s.machines, node.ID)
		s.reclaimed++
		instance := *tx.Instances.Get(node.Instance)
		instance.Lost, instance.State = true, model.InstanceMissing
		_ = tx.Put(&instance)
		return node.Entering(model.Failed, "its instance has vanished", tx.Now)
	}
	return next
}

func (*site) CanStart(*store.State, *model.Node) bool { return true }

// power may fail, and may do its work and still seem to fail.
func (s *site) power(session *store.Session, spec string, on bool) (report api.PowerReport, err error) {
	err = session.Update(func(tx *store.Tx) error {
		nodes, err := inventory.SelectCompute(tx.State, spec)
		s.locked(func() {
			for _, node := range nodes {
				refused, lost := s.deadBMCs || (on || !node.Off) && s.happens(0.1), on && s.happens(0.1)
				if !refused && !on {
					s.end(node.ID)
				} else if !refused && s.machines[node.ID] == nil {
					s.boot(tx.State, node)
				}
				if node = new(*node); refused || lost {
					report.Unreachable = append(report.Unreachable, node.Name)
				} else {
					node.Off = !on
					err = errors.Join(err, tx.Put(node))
				}
			}
		})
		return err
	})
	return report, err
}

func (s *site) Startup(_ context.Context, session *store.Session, in api.PowerOn) (api.PowerReport, error) {
	return s.power(session, in.Spec, true)
}

func (s *site) Shutdown(_ context.Context, session *store.Session, in api.Shutdown) (api.PowerReport, error) {
	return s.power(session, in.Spec, false)
}

func (*site) Deleted(context.Context, *store.State, []*model.Node) {}

var errNoAdmin = errors.New("no admin acts in this week")

func (*site) Reboot(context.Context, *store.Session, api.Restart) (api.PowerReport, error) {
	return api.PowerReport{}, errNoAdmin
}

func (*site) DeleteNodes(context.Context, *store.Session, api.Deletion) (api.Drainage, error) {
	return api.Drainage{}, errNoAdmin
}
