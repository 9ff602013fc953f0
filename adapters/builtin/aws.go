package builtin

import "cluster/tortuga/store/model"

// AWS is Amazon EC2.
var AWS = model.Adapter{
	Name:        "AWS",
	Description: "Amazon EC2",
	Program:     "tortuga-adapter-aws",
	Instances:   &model.InstanceSupport{Actions: allActions},
	Settings:    WithLaunchSettings(unused("vcpus")),
}
