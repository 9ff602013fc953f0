//go:build lab

package aws

import (
	"net/http"
	"net/url"
	"slices"
	"testing"

	"cluster/tortuga/adapters/protocol"
	"cluster/tortuga/cmd/internal/clouds/conformance"
	"cluster/tortuga/store/model"
)

var missing = protocol.Resource{ID: "i-00000000000000000"}

// refuseFor refuses the calls of an action that name an instance.
func (r rig) refuseFor(action, id string, with *refusal) {
	r.change(func(e *EC2) {
		e.refuse = func(form url.Values) *refusal {
			for name := range form {
				if form.Get("Action") == action && form.Get(name) == id {
					return with
				}
			}
			return nil
		}
	})
}

func TestOneInstanceDoesNotKeepTheOthersAlive(t *testing.T) {
	r := newRig(t)
	made := r.Launch(r.Order(6))
	r.refuseFor("TerminateInstances", made[0].ID, &refusal{http.StatusBadRequest, "OperationNotPermitted", "The instance may not be terminated."})
	r.fails(protocol.Delete, protocol.Input{Targets: conformance.Targets(missing, made[0], made[1], made[2], made[3])}, model.Rejected, "OperationNotPermitted")
	r.refuseFor("TerminateInstances", made[4].ID, &refusal{http.StatusBadRequest, "InvalidInstanceID.NotFound", "The instance ID does not exist"})
	r.Call(protocol.Delete, protocol.Input{Targets: conformance.Targets(made[4], made[5])})
	if left := r.parts("instance"); !slices.Equal(left, []string{made[0].ID, made[4].ID}) {
		t.Errorf("of %+v, %v are left", made, left)
	}
}

func TestThrottlingIsNotMetWithMoreCalls(t *testing.T) {
	r := newRig(t)
	made := r.Launch(r.Order(4))
	r.ec2.refuseAction("TerminateInstances", refusals[model.Throttled])
	r.fails(protocol.Delete, protocol.Input{Targets: conformance.Targets(made...)}, model.Throttled)
	if calls := r.ec2.Calls()["TerminateInstances"]; calls != 3 {
		t.Errorf("a throttled delete made %d calls", calls)
	}
}

func TestDeleteTakesOnlyOurOwnByTheirIDs(t *testing.T) {
	r := newRig(t)
	r.Launch(r.Order(1))
	theirs := r.ec2.call("RunInstances", "ImageId", image, "MinCount", "1", "MaxCount", "1").text("instancesSet/item/instanceId")
	before := r.Inventory()
	r.Call(protocol.Delete, protocol.Input{Targets: []protocol.Target{{ID: theirs}, {ID: r.parts("disk")[0]}, {ID: r.parts("nic")[0]}, {ID: ""}}})
	if after := r.Inventory(); !slices.Equal(before, after) {
		t.Errorf("of %v, %v are left", before, after)
	}
}

func TestActsGoOnPastAMissingInstance(t *testing.T) {
	r := newRig(t)
	made := r.Launch(r.Order(3))
	r.fails(protocol.Act, protocol.Input{Action: model.StopAction, Targets: conformance.Targets(missing, made[0], made[1], made[2])}, model.Unclear, missing.ID)
	r.Await(model.InstanceStopped, made...)
	r.Call(protocol.Act, protocol.Input{Action: model.StartAction, Targets: conformance.Targets(made...)})
	if r.Await(model.InstanceRunning, made...); r.ec2.Calls()["StartInstances"] != 1 {
		t.Errorf("the calls are %v", r.ec2.Calls())
	}
}

func TestLabelAwaitsANewInstance(t *testing.T) {
	r := newRig(t)
	made := r.Launch(r.Order(1))[0]
	r.change(func(e *EC2) {
		e.refuse = func(form url.Values) *refusal {
			if form.Get("Action") == "CreateTags" && e.calls["CreateTags"] < 3 {
				return &refusal{http.StatusBadRequest, "InvalidInstanceID.NotFound", "The instance ID does not exist"}
			}
			return nil
		}
	})
	r.Call(protocol.Act, protocol.Input{Action: model.LabelAction, Targets: []protocol.Target{{ID: made.ID, Node: "n1"}}})
	if listed := r.List(); listed[0].Node != "n1" {
		t.Errorf("the listing has %+v", listed)
	}
}
