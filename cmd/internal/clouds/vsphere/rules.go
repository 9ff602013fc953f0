package vsphere

import (
	"slices"
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"

	"cluster/tortuga/store/model"
)

type ref = types.ManagedObjectReference

func (v *vcenter) refuse(kind model.FaultKind) {
	locked(func() {
		clear(v.faults)
		switch kind {
		case model.NoCapacity: // admission control comes at power-on, when the machine exists
			v.faults["PowerOnVM_Task"] = &types.InsufficientMemoryResourcesFault{}
		case model.BadCredentials:
			v.faults["Login"] = &types.InvalidLogin{}
		case model.Rejected:
			v.faults["CloneVM_Task"], v.faults["CreateVM_Task"] = &types.InvalidDeviceSpec{}, &types.InvalidDeviceSpec{}
		}
	})
}

// intercept sees each call before the simulator does.
func (v *vcenter) intercept(ctx *simulator.Context, call *simulator.Method) (mo.Reference, types.BaseMethodFault) {
	v.calls = append(v.calls, call.Name)
	fault := v.faults[call.Name]
	if fault == nil {
		fault = likeVCenter(ctx.Map, call)
	}
	if v.meddler != nil {
		v.meddler(call)
	}
	if fault != nil && slices.Contains([]string{"CloneVM_Task", "CreateVM_Task", "PowerOnVM_Task"}, call.Name) {
		standIn := &failing{call.This, fault}
		call.This.Value = "failing" // or the session would find the real object
		return standIn, nil
	}
	return nil, fault
}

// likeVCenter refuses or amends a call where the simulator differs from the API's reference.
func likeVCenter(objects *simulator.Registry, call *simulator.Method) types.BaseMethodFault {
	vm, isMachine := objects.Get(call.This).(*simulator.VirtualMachine)
	switch request := call.Body.(type) {
	case *types.RetrievePropertiesEx: // the server may page as it likes
		request.Options.MaxObjects = pageLimit
	case *types.CreateVM_Task:
		return checkHost(objects, request.Host, &request.Pool)
	}
	if !isMachine {
		return nil
	}
	switch request := call.Body.(type) {
	case *types.CloneVM_Task: // a clone inherits extraConfig
		if request.Spec.Config == nil {
			request.Spec.Config = &types.VirtualMachineConfigSpec{}
		}
		for _, option := range vm.Config.ExtraConfig {
			inherited := *option.GetOptionValue()
			if !slices.ContainsFunc(request.Spec.Config.ExtraConfig, func(given types.BaseOptionValue) bool {
				return strings.EqualFold(given.GetOptionValue().Key, inherited.Key)
			}) {
				request.Spec.Config.ExtraConfig = append(request.Spec.Config.ExtraConfig, &inherited)
			}
		}
		return checkHost(objects, request.Spec.Location.Host, request.Spec.Location.Pool)
	case *types.RelocateVM_Task:
		if request.Spec.Pool == nil {
			return checkHost(objects, request.Spec.Host, vm.ResourcePool)
		}
		return checkHost(objects, request.Spec.Host, request.Spec.Pool)
	case *types.PowerOnVM_Task:
		return checkHost(objects, request.Host, vm.ResourcePool)
	case *types.ShutdownGuest:
		if vm.Guest.ToolsRunningStatus != string(types.VirtualMachineToolsRunningStatusGuestToolsRunning) {
			return &types.ToolsUnavailable{}
		}
	case *types.Destroy_Task: // the simulator deletes this path, and with the folder would go disks that are not attached
		vm.Config.Files.LogDirectory = vm.Config.Files.VmPathName
	}
	return nil
}

func checkHost(objects *simulator.Registry, host, pool *ref) types.BaseMethodFault {
	if host != nil && pool != nil && *objects.Get(*host).(*simulator.HostSystem).Parent != objects.Get(*pool).(*simulator.ResourcePool).Owner {
		return &types.InvalidArgument{InvalidProperty: "host"}
	}
	return nil
}

// failing stands in for an object whose task is accepted and then fails. The simulator's own injection fails only the call.
type failing struct {
	self  ref
	fault types.BaseMethodFault
}

func (f *failing) Reference() ref { return f.self }

func (f *failing) begin(ctx *simulator.Context) ref {
	return simulator.CreateTask(f, "failing", func(*simulator.Task) (types.AnyType, types.BaseMethodFault) { return nil, f.fault }).Run(ctx)
}

func (f *failing) CloneVMTask(ctx *simulator.Context, _ *types.CloneVM_Task) soap.HasFault {
	return &methods.CloneVM_TaskBody{Res: &types.CloneVM_TaskResponse{Returnval: f.begin(ctx)}}
}

func (f *failing) CreateVMTask(ctx *simulator.Context, _ *types.CreateVM_Task) soap.HasFault {
	return &methods.CreateVM_TaskBody{Res: &types.CreateVM_TaskResponse{Returnval: f.begin(ctx)}}
}

func (f *failing) PowerOnVMTask(ctx *simulator.Context, _ *types.PowerOnVM_Task) soap.HasFault {
	return &methods.PowerOnVM_TaskBody{Res: &types.PowerOnVM_TaskResponse{Returnval: f.begin(ctx)}}
}
