package openstack

import (
	"testing"

	"cluster/tortuga/adapters/protocol"
	"cluster/tortuga/cmd/internal/clouds/conformance"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

func TestStartUndoesAnyStop(t *testing.T) {
	f := newFake()
	d := drive(t, f)
	made := d.Launch(d.Order(1))[0]
	for _, vm := range []string{"paused", "suspended", "shelved", "shelved_offloaded", "error"} {
		f.with(func() { f.server(made.ID).settle(vm) })
		if listed := d.List()[0]; listed.State != model.InstanceStopped || (listed.Fault != nil) != (vm == "error") {
			t.Errorf("%s is listed as %+v", vm, listed)
		}
		if stop, start := act(d, model.StopAction, made), act(d, model.StartAction, made); stop != nil || start != nil {
			t.Fatalf("from %s, stop says %v and start %v", vm, stop, start)
		}
		d.Await(model.InstanceRunning, made)
	}
	for _, vm := range []string{"resized", "error"} {
		f.with(func() { f.server(made.ID).vm = vm })
		if listed := d.List()[0]; listed.State != model.InstanceRunning || listed.Fault != nil {
			t.Errorf("%s with the power on is listed as %+v", vm, listed)
		}
	}
}

func TestABusyServerIsAskedAgainLater(t *testing.T) {
	f := newFake()
	d := drive(t, f)
	made := d.Launch(d.Order(1))[0]
	for _, c := range []struct {
		vm, task string
		action   model.Action
	}{
		{"building", "spawning", model.LabelAction}, {"active", "migrating", model.StopAction},
		{"active", "powering-off", model.StartAction}, {"stopped", "powering-on", model.StopAction},
	} {
		f.with(func() { s := f.server(made.ID); s.vm, s.task = c.vm, c.task })
		wantFault(t, act(d, c.action, made), model.Throttled, made.ID)
	}
}

func TestDeleteGoesByIDAndPastALockedServer(t *testing.T) {
	f := newFake()
	d := drive(t, f)
	made := d.Launch(d.Order(3))
	f.with(func() {
		for _, s := range f.servers {
			s.name, s.locked = "twin", s.id == made[0].ID
		}
	})
	wantFault(t, remove(d, made[:2]...), model.Rejected, "is locked")
	harness.Eventually(t, "one server to go", func() bool { return conformance.Machines(d.Inventory()) == 2 })
	d.Await(model.InstanceRunning, made[0], made[2])
}

func TestDeleteLeavesNothingSoftDeleted(t *testing.T) {
	f := newFake()
	f.defersDeletes = true
	d := drive(t, f)
	made := d.Launch(d.Order(2))
	f.with(func() { f.server(made[0].ID).settle("soft-delete") })
	if listed := d.List(); len(listed) != 1 {
		t.Errorf("the listing has %+v", listed)
	}
	d.Call(protocol.Delete, protocol.Input{Targets: conformance.Targets(made...)})
	harness.Eventually(t, "both servers to go", func() bool { return len(d.Inventory()) == 0 })
}

func TestDeleteWorksWhereForceIsForbidden(t *testing.T) {
	f := newFake()
	f.forbidsForce = true
	d := drive(t, f)
	d.Launch(d.Order(1))
	d.Clear()
}

func TestAFailedServerStaysUntilItsAbandonedVolumeIsGone(t *testing.T) {
	f := newFake()
	f.slowVolumes = true
	d := with(drive(t, f), protocol.Settings{"volume_size": "20"})
	become := func(state volume) {
		f.with(func() {
			for _, v := range f.volumes {
				*v = state
			}
		})
	}
	failed := d.Await(model.InstanceFailed, create(d, d.Order(1)).Resources...)
	wantFault(t, remove(d, failed...), model.Unclear, "while it is downloading")
	d.Await(model.InstanceFailed, failed...)
	become(volume{status: "available"})
	d.Clear()

	failed = d.Await(model.InstanceFailed, create(d, d.Order(1)).Resources...)
	become(volume{status: "in-use", server: "an admin's"})
	d.Call(protocol.Delete, protocol.Input{Targets: conformance.Targets(failed...)})
	harness.Eventually(t, "the server to go", func() bool { return len(d.List()) == 0 })
	if left := d.Inventory(); len(left) != 1 {
		t.Errorf("the platform has %v, want the volume that is in use", left)
	}
}
