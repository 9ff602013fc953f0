package builtin

import "cluster/tortuga/store/model"

// VSphere is VMware vSphere.
var VSphere = model.Adapter{
	Name:        "vmware",
	Description: "VMware vSphere",
	Program:     "tortuga-adapter-vsphere",
	Instances:   &model.InstanceSupport{Actions: allActions},
	Settings:    WithLaunchSettings(unused("vcpus")),
}
