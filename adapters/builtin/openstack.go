package builtin

import "cluster/tortuga/store/model"

// OpenStack is OpenStack.
var OpenStack = model.Adapter{
	Name:        "openstack",
	Description: "OpenStack",
	Program:     "tortuga-adapter-openstack",
	Instances:   &model.InstanceSupport{Actions: allActions},
	Settings:    WithLaunchSettings(unused("vcpus")),
}
