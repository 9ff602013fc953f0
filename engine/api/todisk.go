package api

import "cluster/tortuga/store/model"

// DiskInstall is how the agent is to put an image onto a disk.
type DiskInstall struct {
	KernelParams string            `json:"kernelParams,omitempty"`
	Partitions   []model.Partition `json:"partitions,omitempty"`
	UEFI         bool              `json:"uefi,omitempty"`
}

// InstallToken is a boot's. An install enrols last, so until then it has nothing else to show.
type InstallToken struct {
	Token string `json:"token"`
}

// InstallProgress is Progress from such an install.
type InstallProgress struct {
	Progress
	InstallToken
}

// The operations of an install.
var (
	GetInstallImage = forAgents[InstallToken, Image]("POST", "install/image")
	ReportInstall   = forAgents[InstallProgress, None]("POST", "install/report")
)
