//go:build lab

package libvirt

import (
	"path/filepath"
	"testing"

	"cluster/tortuga/adapters/protocol"
	"cluster/tortuga/cmd/internal/clouds/conformance"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

func TestPlacesOnSeveralHypervisors(t *testing.T) {
	one := newRig(t, "")
	second, tap := startAlone(t, "hv2.example", ""), &conformance.Tap{}
	other := second.cloud(tap).Settings["endpoint"]
	r := one.with(protocol.Settings{"endpoint": one.Settings["endpoint"] + "," + other})
	account := func(r rig) string { return r.Call(protocol.List, protocol.Input{}).Account }
	if reversed := r.with(protocol.Settings{"endpoint": other + "," + one.Settings["endpoint"]}); account(r) != account(reversed) || account(r) == account(one) {
		t.Errorf("the accounts are %s, reversed %s, and of one %s", account(r), account(reversed), account(one))
	}
	r.hv.setMemory(20, 20) // for one machine
	second.setMemory(40, 40)

	order := r.Order(4)
	order.AllOrNothing = true
	if r.refuses(protocol.Create, protocol.Input{Order: order}, model.NoCapacity, "3 of 4"); len(r.List()) > 0 {
		t.Errorf("all or nothing made %+v", r.List())
	}
	order = r.Order(1)
	order.Zone = "hv3"
	r.refuses(protocol.Create, protocol.Input{Order: order}, model.Rejected, "hv3")
	roomiest := r.Launch(r.Order(1))[0]
	order = r.Order(2)
	order.Zone = "hv1"
	named := r.refuses(protocol.Create, protocol.Input{Order: order}, model.NoCapacity, "1 of 2").Resources
	if roomiest.Zone != "hv2.example" || len(named) != 1 || named[0].Zone != "hv1" {
		t.Fatalf("by memory came %+v, and by name %+v", roomiest, named)
	}
	// The guests have touched none of their memory, but it is theirs.
	r.refuses(protocol.Create, protocol.Input{Order: &protocol.Order{Attempt: "a", Machines: r.Order(2).Machines, AllOrNothing: true}}, model.NoCapacity, "1 of 2")

	r.act(model.StopAction, roomiest)
	r.refuses(protocol.Act, protocol.Input{Action: model.StartAction, Targets: []protocol.Target{{ID: roomiest.ID, Zone: "hv1"}}}, model.Rejected, "cannot start on hv1")
	r.Await(model.InstanceStopped, roomiest)
	r.Call(protocol.Act, protocol.Input{Action: model.StartAction, Targets: []protocol.Target{{ID: roomiest.ID, Zone: "hv2"}}})
	r.Await(model.InstanceRunning, roomiest, named[0])

	tap.Set(func(bool) conformance.Verdict { return conformance.Verdict{Refuse: true} })
	r.refuses(protocol.List, protocol.Input{}, model.Unclear, second.dir)
	tap.Set(nil)
	if r.Clear(); len(second.inventory()) > 0 {
		t.Errorf("the second has %v", second.inventory())
	}
}

func TestASharedPoolShowsNoFalseRemains(t *testing.T) {
	one := newRig(t, "")
	second := startAlone(t, "hv2", "")
	harness.Must(t, second.StoragePoolDestroy(second.pool))
	shared, err := second.StoragePoolCreateXML(`<pool type="dir"><name>default</name><target><path>`+filepath.Join(one.hv.dir, "pool")+`</path></target></pool>`, 0)
	harness.Must(t, err)
	made := one.Launch(one.Order(1))[0]
	harness.Must(t, second.StoragePoolRefresh(shared, 0))

	two := one.with(protocol.Settings{"endpoint": endpoint(second.socket())})
	if two.Call(protocol.Delete, protocol.Input{Targets: conformance.Targets(made)}); len(two.List()) > 0 || len(one.Inventory()) != 3 {
		t.Errorf("the second alone lists %+v, and leaves %v", two.List(), one.Inventory())
	}
	both := one.with(protocol.Settings{"endpoint": endpoint(second.socket()) + "," + one.Settings["endpoint"]})
	if listed := both.List(); len(listed) != 1 || listed[0].State != model.InstanceRunning {
		t.Errorf("both list %+v", listed)
	}

	// Moved to the second, it is still found.
	both.act(model.StopAction, made)
	moved := one.hv.describe(made.ID)
	_, err = second.DomainDefineXML(moved.text)
	harness.Must(t, err)
	harness.Must(t, one.hv.DomainUndefine(moved.domain))
	if found := both.Await(model.InstanceStopped, made)[0]; found.Zone != "hv2" {
		t.Errorf("moved, it is listed as %+v", found)
	}
	both.Clear()
}
