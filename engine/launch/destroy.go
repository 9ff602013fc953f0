package launch

import (
	"context"
	"fmt"
	"time"

	"cluster/tortuga/adapters/protocol"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

const (
	// startGrace lets instances enrol that could not while the engine was down.
	startGrace = 2 * time.Minute
	// installTime replaces a shorter createtimeout for an OS that enrols only when it is on disk.
	installTime = 3 * time.Hour
)

// destroy needs no listing, so neither a failed nor a hung one keeps an instance billing.
func (s *station) destroy(ctx context.Context) {
	for failures, pause := 0, time.Duration(0); s.doomed.wait(ctx, pause); {
		state := s.Store.View()
		cloud := state.Clouds.Get(s.id)
		if cloud == nil {
			return
		}
		timing := s.timing(state, cloud)
		pause = max(timing.poll, time.Second)
		s.endOverdue(state, timing)
		if failures++; s.deleteDoomed(ctx) {
			failures = 0
		} else {
			sleep(ctx, timing.backOff(failures))
		}
	}
}

// endOverdue dooms the instances that have not enrolled in time.
func (s *station) endOverdue(state *store.State, timing timing) {
	limitOf := func(state *store.State, instance *model.Instance) (limit time.Duration, overdue bool) {
		node, attempt := state.Nodes.Get(instance.Node), state.Attempts.Get(instance.Attempt)
		if instance.Cloud != s.id || instance.Doomed || instance.State == model.InstanceGone || attempt == nil || attempt.Calm.IsZero() || instance.PlatformID == "" || node.Identity != nil {
			return 0, false
		}
		if limit = timing.toEnrol; node.Options().Netboot && state.OSKitOf(node).InstallsToDisk() {
			limit = max(limit, installTime)
		}
		return limit, time.Since(attempt.Calm) > limit && time.Since(s.started) > min(limit, startGrace)
	}
	if state.Instances.Find(func(i *model.Instance) bool { _, overdue := limitOf(state, i); return overdue }) == nil {
		return
	}
	s.update(func(tx *store.Tx) {
		for instance := range tx.Before.Instances.All() {
			if limit, overdue := limitOf(tx.State, instance); overdue {
				put(tx, release(tx, instance).Entering(model.Failed, fmt.Sprintf("its instance did not enrol within %s, the createtimeout, and was destroyed; "+
					"check that its image runs cloud-init and that it can reach the installer (installer_ip), and then run startup-node", limit), tx.Now))
			}
		}
	})
}

func (s *station) deleteDoomed(ctx context.Context) (succeeded bool) {
	var ids []model.ID
	var targets []protocol.Target
	waiting := false
	for instance := range s.Store.View().Instances.All() {
		if instance.Cloud != s.id || !instance.Doomed || instance.PlatformID == "" {
			continue
		} else if waiting = true; instance.Asked.IsZero() || s.read().cannotDelete != "" {
			ids, targets = append(ids, instance.ID), append(targets, protocol.Target{ID: instance.PlatformID})
		}
	}
	if targets == nil {
		if !waiting {
			s.note(func(r *report) { r.cannotDelete = "" })
		}
		return true
	}
	_, connection, fault := s.connect()
	if fault == nil {
		fault = connection.Call(ctx, protocol.Delete, protocol.Input{Targets: targets}, callLimit, func(protocol.Resource) {}).Fault
	}
	var trouble string
	if fault != nil {
		trouble = "instances cannot be deleted and may still be billed, because " + fault.Explained()
	}
	s.note(func(r *report) { r.cannotDelete = trouble })
	s.update(func(tx *store.Tx) {
		for _, id := range ids {
			if instance := tx.Instances.Get(id); instance != nil {
				asked := *instance
				asked.Asked = tx.Now
				put(tx, &asked)
			}
		}
	})
	s.look.raise()
	return fault == nil
}
