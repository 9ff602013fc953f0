//go:build lab

package aws

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"cluster/tortuga/adapters/protocol"
	"cluster/tortuga/cmd/internal/clouds/conformance"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

func TestAFullBatchTakesThreeCalls(t *testing.T) {
	r := newRig(t)
	subnet, vpc := r.subnet("us-east-1b")
	group := r.ec2.call("CreateSecurityGroup", "GroupName", "nodes", "GroupDescription", "nodes", "VpcId", vpc).text("groupId")
	r = r.with(protocol.Settings{"subnet_id": subnet, "securitygroup": "nodes"})
	order := r.Order(r.Adapter.Instances.Batch)
	made := r.Call(protocol.Create, protocol.Input{Order: order}).Resources
	if want := map[string]int{"DescribeImages": 1, "DescribeSecurityGroups": 1, "RunInstances": 1}; len(made) != 250 || !maps.Equal(r.ec2.Calls(), want) {
		t.Errorf("%d instances took %v", len(made), r.ec2.Calls())
	}
	r.launched(map[string]string{"MinCount": "1", "MaxCount": "250", "ClientToken": order.Attempt, "NetworkInterface.1.SecurityGroupId.1": group})
	r.Call(protocol.Delete, protocol.Input{Targets: conformance.Targets(made...)})
	if left, calls := r.Inventory(), r.ec2.Calls(); len(left) > 0 || calls["TerminateInstances"] != 2 {
		t.Errorf("after %v, %d things are left", calls, len(left))
	}
}

func TestSettingsShapeTheLaunch(t *testing.T) {
	r := newRig(t).with(protocol.Settings{"enable_spot": "True", "spot_price": "0.04", "zone": "us-east-1c", "placementgroup": "rack",
		"ebs_optimized": "true", "monitoring_enabled": "true", "aki": "aki-1", "ari": "ari-1"})
	order := r.Order(1)
	order.Type = "c5.large"
	made := r.Launch(order)[0]
	r.launched(map[string]string{"KeyName": "admin", "Placement.GroupName": "rack", "EbsOptimized": "true", "Monitoring.Enabled": "true",
		"KernelId": "aki-1", "RamdiskId": "ari-1", "SecurityGroupId.1": r.Settings["securitygroup"],
		"InstanceMarketOptions.SpotOptions.SpotInstanceType": "one-time", "InstanceMarketOptions.SpotOptions.MaxPrice": "0.04",
		"TagSpecification.4.ResourceType": "spot-instances-request", "TagSpecification.4.Tag.3.Value": order.Attempt})
	if name := "ip-" + strings.ReplaceAll(made.Address.String(), ".", "-") + ".ec2.internal"; !made.Spot || made.Type != "c5.large" ||
		made.Zone != "us-east-1c" || made.HostName != name || made.GuestID != made.ID || !made.PublicAddress.IsValid() {
		t.Errorf("the instance is listed as %+v", made)
	}
	r.ec2.refuseAction("RunInstances", refusals[model.Rejected]) // to spare moto the loading of IAM
	r.with(protocol.Settings{"iam_instance_profile_name": "node", "enable_spot": "False"}).fails(protocol.Create, r.one(), model.Rejected)
	r.launched(map[string]string{"IamInstanceProfile.Name": "node", "InstanceMarketOptions.MarketType": ""})
}

func TestFewerThanAskedIsALackOfCapacity(t *testing.T) {
	r := newRig(t)
	r.change(func(e *EC2) { e.capacity = 2 })
	whole := r.Order(3)
	whole.AllOrNothing = true
	r.fails(protocol.Create, protocol.Input{Order: whole}, model.NoCapacity, "InsufficientInstanceCapacity")
	made := r.fails(protocol.Create, protocol.Input{Order: r.Order(3)}, model.NoCapacity, "2 of 3").Resources
	if inventory := r.Inventory(); len(made) != 2 || conformance.Machines(inventory) != 2 {
		t.Errorf("create reported %v, and made %v", made, inventory)
	}
}

func TestALaunchIsNeverSentTwice(t *testing.T) {
	r := newRig(t)
	r.Tap.Set(func(write bool) (verdict conformance.Verdict) {
		if write {
			verdict.After = func() {}
		}
		return verdict
	})
	r.fails(protocol.Create, r.one(), model.Unclear)
	if inventory := r.Inventory(); conformance.Machines(inventory) != 1 {
		t.Errorf("one order made %v", inventory)
	}
}

func TestErrorsHaveTheirKinds(t *testing.T) {
	r := newRig(t)
	for with, kind := range map[refusal]model.FaultKind{
		{http.StatusBadRequest, "InsufficientFreeAddressesInSubnet", "full"}:                                 model.NoCapacity,
		{http.StatusBadRequest, "Unsupported", "not in this zone"}:                                           model.NoCapacity,
		{http.StatusBadRequest, "SpotMaxPriceTooLow", "too low"}:                                             model.NoCapacity,
		{http.StatusBadRequest, "MaxSpotInstanceCountExceeded", "too many"}:                                  model.OverQuota,
		{http.StatusBadRequest, "ResourceCountExceeded", "too many at once"}:                                 model.Throttled,
		{http.StatusBadRequest, "IdempotentParameterMismatch", "used before"}:                                model.Unclear,
		{http.StatusBadRequest, "InvalidParameterValue", strings.Repeat("é", 500)}:                           model.Rejected,
		{http.StatusInternalServerError, "InternalError", "sorry"}:                                           model.Unclear,
		{http.StatusForbidden, "SignatureDoesNotMatch", "wrong\nx-amz-security-token:HIDDEN"}:                model.BadCredentials,
		{http.StatusForbidden, "UnauthorizedOperation", "No. Encoded authorization failure message: HIDDEN"}: model.BadCredentials,
	} {
		r.ec2.refuseAction("RunInstances", &with)
		if message := r.fails(protocol.Create, r.one(), kind, with.code).Fault.Message; strings.Contains(message, "HIDDEN") {
			t.Errorf("the message repeats too much: %s", message)
		}
	}
}

func TestUserDataUpToTheLimit(t *testing.T) {
	r := newRig(t)
	order := r.Order(1)
	order.UserData = strings.Repeat("x", 16385)
	if r.fails(protocol.Create, protocol.Input{Order: order}, model.Rejected, "16385", "16384"); len(r.ec2.Calls()) > 0 {
		t.Errorf("too much user data led to %v", r.ec2.Calls())
	}
	order.UserData = order.UserData[1:]
	if _, userData := r.Inspect(r.Launch(order)[0].ID); userData != order.UserData {
		t.Errorf("the instance has %d bytes of user data", len(userData))
	}
}

func TestTagsAreFitted(t *testing.T) {
	r := newRig(t)
	order, long := r.Order(1), strings.Repeat("B", 200)
	maps.Copy(order.Tags, model.Tags{"aws:owner": "me", long + "1": "first", long + "2": "second", "A <&> é": "\"x\" & <y>=*"})
	for i := range 60 {
		order.Tags[fmt.Sprintf("extra%02d", i)] = ""
	}
	made := r.Launch(order)[0]
	r.Call(protocol.Act, protocol.Input{Action: model.LabelAction, Targets: []protocol.Target{{ID: made.ID, Node: "n1"}}})
	tags, _ := r.Inspect(made.ID)
	for key, value := range (model.Tags{"_aws:owner": "me", long[:127]: "first", "A <&> é": "\"x\" & <y>=*",
		protocol.NodeTag: "n1", protocol.RequestTag: order.Tags[protocol.RequestTag], protocol.AttemptTag: order.Attempt}) {
		if tags[key] != value {
			t.Errorf("the tag %s is %q, want %q", key, tags[key], value)
		}
	}
}

func TestSubnetsAndGroups(t *testing.T) {
	r := newRig(t)
	first, firstVPC := r.subnet("us-east-1b")
	second, _ := r.subnet("us-east-1c")
	inSubnet := r.with(protocol.Settings{"subnet_id": first, "zone": "us-east-1b", "securitygroup": "", "associate_public_ip_address": "False"})
	order := r.Order(1)
	order.Zone = second
	if made := inSubnet.Launch(order)[0]; made.Zone != "us-east-1c" || made.PublicAddress.IsValid() {
		t.Errorf("the instance is listed as %+v", made)
	}
	r.launched(map[string]string{"NetworkInterface.1.SubnetId": second, "Placement.AvailabilityZone": ""})

	inSubnet.with(protocol.Settings{"securitygroup": "default"}).fails(protocol.Create, r.one(), model.Rejected, "give the ID", firstVPC)
	inSubnet.with(protocol.Settings{"securitygroup": "clus*"}).fails(protocol.Create, r.one(), model.Rejected, `no security group named "clus*"`)
	r.with(protocol.Settings{"securitygroup": "default, " + r.Settings["securitygroup"]}).Launch(r.Order(1))
	r.launched(map[string]string{"SecurityGroup.1": "default", "SecurityGroupId.1": r.Settings["securitygroup"]})
	r.Clear()
}

func TestBlockDeviceMap(t *testing.T) {
	r := newRig(t)
	r.ec2.refuseAction("RunInstances", refusals[model.Throttled]) // moto takes neither IOPS nor instance storage
	const root = "DeviceName=/dev/sda1 Ebs.DeleteOnTermination=true Ebs.VolumeSize=15"
	for setting, want := range map[string][]string{
		"":                                     {root},
		"/dev/sda1=:60":                        {"DeviceName=/dev/sda1 Ebs.DeleteOnTermination=true Ebs.VolumeSize=60"},
		"/dev/sda1=:::io1:1000":                {"DeviceName=/dev/sda1 Ebs.DeleteOnTermination=true Ebs.Iops=1000 Ebs.VolumeSize=15 Ebs.VolumeType=io1"},
		"/dev/sdb=ephemeral0, /dev/sdc=none":   {"DeviceName=/dev/sdb VirtualName=ephemeral0", "DeviceName=/dev/sdc NoDevice=", root},
		"/dev/sdf=snap-1::False:gp2:encrypted": {"DeviceName=/dev/sdf Ebs.DeleteOnTermination=false Ebs.Encrypted=true Ebs.SnapshotId=snap-1 Ebs.VolumeType=gp2", root},
		"/dev/sdf=:9::gp3:4000:encrypted":      {"DeviceName=/dev/sdf Ebs.DeleteOnTermination=true Ebs.Encrypted=true Ebs.Iops=4000 Ebs.VolumeSize=9 Ebs.VolumeType=gp3", root},
	} {
		r.with(protocol.Settings{"block_device_map": setting}).fails(protocol.Create, r.one(), model.Throttled)
		form, devices := r.launched(nil), map[string]string{}
		for _, name := range slices.Sorted(maps.Keys(form)) {
			if parts := strings.SplitN(name, ".", 3); parts[0] == "BlockDeviceMapping" {
				devices[parts[1]] = strings.TrimSpace(devices[parts[1]] + " " + parts[2] + "=" + form.Get(name))
			}
		}
		if slices.Sort(want); !slices.Equal(slices.Sorted(maps.Values(devices)), want) {
			t.Errorf("%q is sent as %q", setting, devices)
		}
	}
	for _, setting := range []string{"/dev/sdf", "=:8", "/dev/sdf=60", "/dev/sdf=:big", "/dev/sdf=:0", "/dev/sdf=:8:no", "/dev/sdf=:8::io1:100:secret", "/dev/sdf=:8,/dev/sdf=:9"} {
		r.with(protocol.Settings{"block_device_map": setting}).fails(protocol.Create, r.one(), model.Rejected, "block_device_map")
	}
}

func TestCheckFindsWhatIsMissing(t *testing.T) {
	r := newRig(t)
	subnet, _ := r.subnet("us-east-1b")
	for words, settings := range map[string]protocol.Settings{
		"InvalidAMIID.NotFound":    {"ami": "ami-00000000"},
		"InvalidKeyPair.NotFound":  {"keypair": "lost"},
		"sg-00000000":              {"securitygroup": "sg-00000000"},
		"nameless":                 {"securitygroup": "nameless"},
		"m5.huge":                  {"fallback_types": "c5.large,m5.huge"},
		"InvalidSubnetID.NotFound": {"fallback_zones": "us-east-1b,subnet-00000000"},
		"not us-east-1c":           {"subnet_id": subnet, "fallback_zones": "us-east-1c"},
	} {
		r.with(settings).fails(protocol.Check, protocol.Input{}, model.Rejected, words)
	}
	harness.Contains(t, r.with(protocol.Settings{"subnet_id": subnet, "zone": "us-east-1b"}).Call(protocol.Check, protocol.Input{}).Message, image, "m5.large")
	r.ec2.refuseAction("RunInstances", &refusal{http.StatusForbidden, "UnauthorizedOperation", "You are not authorized to perform this operation."})
	r.fails(protocol.Check, protocol.Input{}, model.BadCredentials)
}
