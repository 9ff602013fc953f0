package api

import "cluster/tortuga/store/model"

// DiskInstall is how the agent is to put an image onto a disk.
type DiskInstall struct {
	KernelParams string            `json:"kernelParams,omitempty"`
	Partitions   []model.Partition `json:"partitions,omitempty"`
}

// InstallToken is a boot's. An install enrols last, so until then it has nothing else to show.
type InstallToken struct {
	Token string `json:"token"`
}

// InstallProgress is Progress from such an install, which may also report StageDisks.
type InstallProgress struct {
	Progress
	InstallToken
	// Refused marks a failure before the first write, which another attempt would only repeat.
	Refused bool `json:"refused,omitempty"`
}

// The operations of an install.
var (
	GetInstallImage = forAgents[InstallToken, Image]("POST", "install/image")
	GetDiskInstall  = forAgents[InstallToken, DiskInstall]("POST", "install/layout")
	ReportInstall   = forAgents[InstallProgress, None]("POST", "install/report")
)
