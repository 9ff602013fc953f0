//go:build lab

package aws

import (
	"slices"
	"testing"

	"cluster/tortuga/adapters/protocol"
	"cluster/tortuga/cmd/internal/clouds/conformance"
	"cluster/tortuga/store/model"
)

func TestStatesAndTheirReasons(t *testing.T) {
	r := newRig(t)
	made := r.Launch(r.Order(1))[0]
	for _, c := range []struct {
		name, reason string
		state        model.InstanceState
		kind         model.FaultKind
	}{
		{"pending", "pending", model.InstancePending, ""},
		{"stopping", "Client.UserInitiatedShutdown", model.InstanceRunning, ""},
		{"stopped", "Client.UserInitiatedHibernate", model.InstanceStopped, ""},
		{"stopped", "Server.SpotInstanceShutdown", model.InstanceStopped, model.NoCapacity},
		{"stopped", "Server.ScheduledStop", model.InstanceStopped, model.Unclear},
		{"shutting-down", "Server.SpotInstanceTermination", model.InstanceDeleting, model.NoCapacity},
		{"terminated", "Server.InsufficientInstanceCapacity", model.InstanceGone, model.NoCapacity},
		{"terminated", "Client.VolumeLimitExceeded", model.InstanceGone, model.OverQuota},
		{"terminated", "Client.InvalidSnapshot.NotFound", model.InstanceGone, model.Rejected},
		{"terminated", "Client.UserInitiatedShutdown", model.InstanceGone, ""},
	} {
		// It has no address, name or placement.
		r.editInstances(func(instance *element) *element {
			return branch("item", leaf("instanceId", made.ID), instance.all("tagSet")[0], branch("instanceState", leaf("name", c.name)),
				branch("stateReason", leaf("code", c.reason), leaf("message", c.reason+": words")))
		})
		listed := r.Call(protocol.List, protocol.Input{}).Resources
		if len(listed) != 1 || listed[0].State != c.state || listed[0].Attempt != made.Attempt || listed[0].Address.IsValid() {
			t.Fatalf("%s is listed as %+v", c.name, listed)
		}
		if fault := listed[0].Fault; (fault == nil) != (c.kind == "") || fault != nil && *fault != (model.Fault{Kind: c.kind, Message: c.reason + ": words"}) {
			t.Errorf("%s has the fault %#v", c.reason, fault)
		}
	}
}

func TestLoosePartsAreRemains(t *testing.T) {
	r := newRig(t).with(protocol.Settings{"block_device_map": "/dev/sdf=:8"})
	made := r.Launch(r.Order(1))[0]
	r.ec2.call("ModifyInstanceAttribute", "InstanceId", made.ID, "BlockDeviceMapping.1.DeviceName", "/dev/sdf", "BlockDeviceMapping.1.Ebs.DeleteOnTermination", "false")
	nic := r.ec2.call("DescribeNetworkInterfaces").all("networkInterfaceSet/item")[0]
	if !slices.ContainsFunc(nic.all("tagSet/item/value"), func(value *element) bool { return value.Text == made.Attempt }) {
		t.Error("the NIC lacks the attempt's tag")
	}
	// moto cannot make an instance leave its first NIC behind.
	loose := r.ec2.call("CreateNetworkInterface", "SubnetId", nic.text("subnetId")).text("networkInterface/networkInterfaceId")
	r.ec2.call("CreateTags", "ResourceId.1", loose, "Tag.1.Key", protocol.InstallerTag, "Tag.1.Value", r.Installer, "Tag.2.Key", protocol.AttemptTag, "Tag.2.Value", made.Attempt)

	r.editInstances(func(instance *element) *element {
		return instance.with(branch("instanceState", leaf("name", "pending")))
	})
	if listed := r.List(); len(listed) != 1 {
		t.Errorf("while the launch is under way, the listing has %+v", listed)
	}
	r.change(func(e *EC2) { e.edit = nil })
	r.Remove(made.ID)
	listed := r.List()
	if len(listed) != 2 || slices.ContainsFunc(listed, func(part protocol.Resource) bool {
		return part.State != model.InstanceRemains || part.Attempt != made.Attempt
	}) {
		t.Fatalf("%v is listed as %+v", r.Inventory(), listed)
	}
	r.Clear()
	r.Call(protocol.Delete, protocol.Input{Targets: conformance.Targets(listed...)})
}

func TestKeptVolumesAndAnAdminsOwnStay(t *testing.T) {
	r := newRig(t)
	made := r.with(protocol.Settings{"block_device_map": "/dev/sdf=:8:false"}).Launch(r.Order(1))[0]
	kept := r.ec2.call("DescribeVolumes", "Filter.1.Name", "attachment.device", "Filter.1.Value.1", "/dev/sdf").text("volumeSet/item/volumeId")
	own := r.ec2.call("CreateVolume", "AvailabilityZone", made.Zone, "Size", "1").text("volumeId")
	r.ec2.call("AttachVolume", "VolumeId", own, "InstanceId", made.ID, "Device", "/dev/sdg")
	r.Call(protocol.Delete, protocol.Input{Targets: conformance.Targets(made)})
	r.Call(protocol.Delete, protocol.Input{Targets: []protocol.Target{{ID: kept}, {ID: own}}})
	if listed, left := r.List(), r.Inventory(); len(listed) > 0 || !slices.Equal(left, []string{"disk " + kept, "disk " + own}) {
		t.Errorf("the listing has %+v, and EC2 has %v", listed, left)
	}
}

func TestARootVolumeOutForRepairIsNotRemains(t *testing.T) {
	r := newRig(t)
	made := r.Launch(r.Order(1))[0]
	r.ec2.call("StopInstances", "InstanceId.1", made.ID)
	r.ec2.call("DetachVolume", "VolumeId", r.parts("disk")[0], "InstanceId", made.ID, "Device", "/dev/sda1")
	if listed := r.List(); len(listed) != 1 {
		t.Errorf("the listing has %+v", listed)
	}
	r.Clear()
}
