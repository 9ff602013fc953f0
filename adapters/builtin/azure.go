package builtin

import "cluster/tortuga/store/model"

// Azure is Microsoft Azure.
var Azure = model.Adapter{
	Name:        "azure",
	Description: "Microsoft Azure",
	Program:     "tortuga-adapter-azure",
	Instances:   &model.InstanceSupport{Actions: allActions},
	Settings:    WithLaunchSettings(unused("vcpus")),
}
