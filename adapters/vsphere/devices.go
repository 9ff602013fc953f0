package vsphere

import (
	"fmt"
	"path"
	"slices"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"
)

func cards(devices object.VirtualDeviceList) object.VirtualDeviceList {
	return devices.SelectByType((*types.VirtualEthernetCard)(nil))
}

func disks(devices object.VirtualDeviceList) object.VirtualDeviceList {
	return devices.SelectByType((*types.VirtualDisk)(nil))
}

func addition(device types.BaseVirtualDevice) *types.VirtualDeviceConfigSpec {
	return &types.VirtualDeviceConfigSpec{Operation: types.VirtualDeviceConfigSpecOperationAdd, Device: device}
}

// removal leaves a disk's files where they are.
func removal(device types.BaseVirtualDevice) *types.VirtualDeviceConfigSpec {
	return &types.VirtualDeviceConfigSpec{Operation: types.VirtualDeviceConfigSpecOperationRemove, Device: device}
}

// slot is such as "pvscsi0:0". Unlike a disk's key, file name or UUID, it is known before the machine is made.
func slot(devices object.VirtualDeviceList, disk types.BaseVirtualDevice) string {
	device := disk.GetVirtualDevice()
	parent := devices.FindByKey(device.ControllerKey)
	if controller, ok := parent.(types.BaseVirtualController); ok && device.UnitNumber != nil {
		return fmt.Sprintf("%s%d:%d", devices.Type(parent), controller.GetVirtualController().BusNumber, *device.UnitNumber)
	}
	return ""
}

func slots(devices object.VirtualDeviceList) (all []string) {
	for _, disk := range disks(devices) {
		all = append(all, slot(devices, disk))
	}
	return all
}

// baseFile is the start of a disk's chain. Snapshots add files to the machine's folder for any disk.
func baseFile(disk types.BaseVirtualDevice) string {
	switch backing := disk.GetVirtualDevice().Backing.(type) {
	case *types.VirtualDiskFlatVer2BackingInfo:
		for backing.Parent != nil {
			backing = backing.Parent
		}
		return backing.FileName
	case *types.VirtualDiskSeSparseBackingInfo:
		for backing.Parent != nil {
			backing = backing.Parent
		}
		return backing.FileName
	}
	return ""
}

// foreignDisks are in a slot that the machine was made without, or have their files outside its folder.
func (m machine) foreignDisks(devices object.VirtualDeviceList) object.VirtualDeviceList {
	return disks(devices).Select(func(disk types.BaseVirtualDevice) bool {
		return !slices.Contains(m.record.Disks, slot(devices, disk)) || path.Dir(baseFile(disk)) != path.Dir(m.Config.Files.VmPathName)
	})
}
