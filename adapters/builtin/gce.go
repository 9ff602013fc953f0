package builtin

import "cluster/tortuga/store/model"

// GCE is Google Compute Engine.
var GCE = model.Adapter{
	Name:        "GCP",
	Description: "Google Compute Engine",
	Program:     "tortuga-adapter-gce",
	Instances:   &model.InstanceSupport{Actions: allActions},
	Settings:    WithLaunchSettings(unused("vcpus")),
}
