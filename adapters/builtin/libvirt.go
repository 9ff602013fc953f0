package builtin

import "cluster/tortuga/store/model"

// Libvirt is libvirt with QEMU or KVM.
var Libvirt = model.Adapter{
	Name:        "libvirt",
	Description: "libvirt with QEMU or KVM",
	Program:     "tortuga-adapter-libvirt",
	Instances:   &model.InstanceSupport{Actions: allActions},
	Settings:    WithLaunchSettings(unused("vcpus")),
}
