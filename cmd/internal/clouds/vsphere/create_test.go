package vsphere

import (
	"slices"
	"testing"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"

	"cluster/tortuga/adapters/protocol"
	"cluster/tortuga/cmd/internal/clouds/conformance"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

func (s site) devices(id string, like types.BaseVirtualDevice) object.VirtualDeviceList {
	return object.VirtualDeviceList(s.machine(id).Config.Hardware.Device).SelectByType(like)
}

func (s site) cards(id string) (cards []*types.VirtualEthernetCard) {
	for _, card := range s.devices(id, &types.VirtualEthernetCard{}) {
		cards = append(cards, card.(types.BaseVirtualEthernetCard).GetVirtualEthernetCard())
	}
	return cards
}

func (s site) wantNetworkFirst(id string) {
	s.Helper()
	order := s.machine(id).Config.BootOptions.BootOrder
	if len(order) != 2 || order[0].(*types.VirtualMachineBootOptionsBootableEthernetDevice).DeviceKey != s.cards(id)[0].Key ||
		order[1].(*types.VirtualMachineBootOptionsBootableDiskDevice).DeviceKey != s.devices(id, &types.VirtualDisk{})[0].GetVirtualDevice().Key {
		s.Errorf("the boot order is %+v", order)
	}
}

func TestAnEmptyMachineBootsFromTheNetwork(t *testing.T) {
	s := newSite(t, protocol.Settings{"template": "", "network": "VM Network, DC0_DVPG0", "ramsize": "2048", "ncpus": "3",
		"disksize": "2048", "thin_provision": "True", "hardware_version": "13", "firmware": "efi"})
	order := s.Order(1)
	order.Machines[0].UserData, order.Machines[0].MACs = "", []model.MAC{"00:50:56:3f:00:01"}
	id := s.Launch(order)[0].ID
	config, cards, disk := s.machine(id).Config, s.cards(id), s.devices(id, &types.VirtualDisk{})[0].(*types.VirtualDisk)
	if config.Hardware.MemoryMB != 2048 || config.Hardware.NumCPU != 3 || config.Version != "vmx-13" || config.Firmware != "efi" {
		t.Errorf("it has %d MB, %d CPUs, %s and %s", config.Hardware.MemoryMB, config.Hardware.NumCPU, config.Version, config.Firmware)
	}
	if disk.CapacityInBytes != 2<<30 || !*disk.Backing.(*types.VirtualDiskFlatVer2BackingInfo).ThinProvisioned {
		t.Errorf("its disk is %+v", disk)
	}
	if len(cards) != 2 || cards[0].MacAddress != "00:50:56:3f:00:01" || cards[0].AddressType != "manual" || cards[1].AddressType == "manual" ||
		cards[0].Backing.(*types.VirtualEthernetCardNetworkBackingInfo).DeviceName != "VM Network" || !cards[0].Connectable.Connected {
		t.Errorf("its NICs are %+v", cards)
	}
	s.wantNetworkFirst(id)
	s.set(protocol.Settings{"disksize": "0"})
	if disks := s.devices(s.launchOne().ID, &types.VirtualDisk{}); len(disks) > 0 {
		t.Errorf("a diskless machine has %+v", disks)
	}
	s.Clear()
}

func TestStartFinishesACutCreate(t *testing.T) {
	s := newSite(t, protocol.Settings{"template": "", "network": "VM Network"})
	s.Tap.Set(func(write bool) (verdict conformance.Verdict) {
		if write {
			verdict.After = func() {}
		}
		return verdict
	})
	s.refused(protocol.Create, protocol.Input{Order: s.Order(1)}, model.Unclear, "")
	s.Tap.Set(nil)
	left := s.List()
	if len(left) != 1 || left[0].State != model.InstanceStopped {
		t.Fatalf("the listing is %+v", left)
	}
	s.act(model.StartAction, protocol.Target{ID: left[0].ID})
	s.wantNetworkFirst(s.Await(model.InstanceRunning, left...)[0].ID)
}

func TestACloneIsShapedBySettings(t *testing.T) {
	s := newSite(t, protocol.Settings{"network": "VM Network", "ncpus": "3", "customization_spec": "vcsim-linux", "path": "hpc", "pool": "/Resources/batch"})
	root, err := s.finder().Folder(t.Context(), "/DC0/vm")
	harness.Must(t, err)
	folder, err := root.CreateFolder(t.Context(), "hpc")
	harness.Must(t, err)
	parent, err := s.finder().ResourcePool(t.Context(), "DC0_C0/Resources")
	harness.Must(t, err)
	pool, err := parent.Create(t.Context(), "batch", types.DefaultResourceConfigSpec())
	harness.Must(t, err)
	s.change(template, func(vm *simulator.VirtualMachine) {
		vm.Config.VAppConfig, vm.Config.Hardware.NumCoresPerSocket = &types.VmConfigInfo{}, new(int32(2))
	})
	var asked types.VirtualMachineCloneSpec
	locked(func() {
		s.meddler = func(call *simulator.Method) {
			if clone, ok := call.Body.(*types.CloneVM_Task); ok {
				asked = clone.Spec
			}
		}
	})
	order := s.Order(1)
	order.Tags["a <b> & \"c\""], order.Machines[0].MACs = "100% é\n\x01", []model.MAC{"00:50:56:00:00:02"}
	made := s.Launch(order)[0]
	vm, cards := s.machine(made.ID), s.cards(made.ID)
	if *vm.Parent != folder.Reference() || *vm.ResourcePool != pool.Reference() || vm.Config.Hardware.NumCPU != 3 || vm.Config.Hardware.MemoryMB != s.machine(template).Config.Hardware.MemoryMB {
		t.Errorf("it is in %v and %v, with %d CPUs and %d MB", vm.Parent, vm.ResourcePool, vm.Config.Hardware.NumCPU, vm.Config.Hardware.MemoryMB)
	}
	if len(cards) != 1 || cards[0].MacAddress != "00:50:56:00:00:02" {
		t.Errorf("its NICs are %+v", cards)
	}
	if !*asked.Config.VAppConfigRemoved || *asked.Config.NumCoresPerSocket != 1 || asked.Customization == nil || s.count("ReconfigVM_Task") > 0 {
		t.Errorf("the one spec is %+v", asked)
	}
	if tags, _ := s.Inspect(made.ID); tags["a <b> & \"c\""] != "100% é\n\x01" {
		t.Errorf("its tags are %q", tags)
	}
	harness.Contains(t, s.guestInfo(made.ID, "metadata"), `"instance-id":"`+made.ID+`"`, `"local-hostname":"`+made.Name+`"`)
}

func TestACloneThatLostItsMarksGetsThem(t *testing.T) {
	s := newSite(t, nil)
	locked(func() {
		s.meddler = func(call *simulator.Method) {
			if clone, ok := call.Body.(*types.CloneVM_Task); ok {
				clone.Spec.Config = nil
			}
		}
	})
	order := s.Order(1)
	made := s.Launch(order)[0]
	if _, userData := s.Inspect(made.ID); made.Attempt != order.Attempt || userData != conformance.UserData {
		t.Errorf("it is %+v, with the user data %q", made, userData)
	}
	s.Clear()
}

func TestHostsAreChosen(t *testing.T) {
	s := newSite(t, protocol.Settings{"pool": "/Resources"})
	zones := func(order *protocol.Order) (zones []string) {
		for _, made := range s.Launch(order) {
			zones = append(zones, made.Zone)
		}
		return slices.Compact(slices.Sorted(slices.Values(zones)))
	}
	in := func(zone string) *protocol.Order {
		order := s.Order(2)
		order.Zone = zone
		return order
	}
	if got := zones(s.Order(3)); !slices.Equal(got, []string{"DC0_C0_H0", "DC0_C0_H1"}) {
		t.Errorf("a cluster's machines are on %v", got)
	}
	s.refused(protocol.Create, protocol.Input{Order: in("DC0_H0")}, model.Rejected, "no ESXi host")
	host, err := s.finder().HostSystem(t.Context(), "DC0_C0_H0")
	harness.Must(t, err)
	s.done(host.EnterMaintenanceMode(t.Context(), 0, false, nil))
	s.refused(protocol.Create, protocol.Input{Order: in("DC0_C0_H0")}, model.NoCapacity, "maintenance")
	if got := zones(s.Order(3)); !slices.Equal(got, []string{"DC0_C0_H1"}) {
		t.Errorf("with a host in maintenance, machines are on %v", got)
	}
	s.set(protocol.Settings{"cluster": "", "hypervisor": "DC0_C0_H1"})
	if got := zones(in("DC0_H0")); !slices.Equal(got, []string{"DC0_H0"}) {
		t.Errorf("machines for DC0_H0 are on %v", got)
	}
}

func TestRefusalsLeaveNothingOrSaySo(t *testing.T) {
	s := newSite(t, nil)
	typed, wired := s.Order(1), s.Order(1)
	typed.Type, wired.Machines[0].MACs = "large", []model.MAC{"00:50:56:00:00:03"}
	s.refused(protocol.Create, protocol.Input{Order: typed}, model.Rejected, "no instance types")
	s.refused(protocol.Create, protocol.Input{Order: wired}, model.Rejected, "set network")
	for _, c := range []struct {
		method string
		fault  types.BaseMethodFault
		kind   model.FaultKind
		words  string
	}{
		{"CloneVM_Task", &types.NoDiskSpace{}, model.NoCapacity, "NoDiskSpace"},
		{"CloneVM_Task", &types.TaskInProgress{}, model.Throttled, "TaskInProgress"},
		{"CloneVM_Task", &types.HostCommunication{}, model.Unclear, "HostCommunication"},
		{"PowerOnVM_Task", &types.NoPermission{PrivilegeId: "VirtualMachine.Interact.PowerOn"}, model.BadCredentials, "Interact.PowerOn"},
		{"PowerOnVM_Task", &types.InsufficientFailoverResourcesFault{}, model.NoCapacity, "Failover"},
	} {
		s.Refuse("")
		s.fail(c.method, c.fault)
		s.refused(protocol.Create, protocol.Input{Order: s.Order(1)}, c.kind, c.words)
		s.wantInventory()
	}
	s.fail("Destroy_Task", &types.NoPermission{})
	if answer := s.Try(protocol.Create, protocol.Input{Order: s.Order(1)}); answer.Fault.Kind != model.Unclear || len(answer.Resources) != 1 {
		t.Errorf("a machine that could neither start nor be removed is told as %+v, %+v", answer.Resources, answer.Fault)
	}
	s.Refuse("")
	s.Clear()
}

func TestASessionThatEndsDuringACloneIsUnclear(t *testing.T) {
	s := newSite(t, nil)
	locked(func() {
		s.meddler = func(call *simulator.Method) {
			if call.Name == "CloneVM_Task" {
				s.faults["RetrievePropertiesEx"] = &types.NotAuthenticated{}
			}
		}
	})
	s.refused(protocol.Create, protocol.Input{Order: s.Order(1)}, model.Unclear, "NotAuthenticated")
}
