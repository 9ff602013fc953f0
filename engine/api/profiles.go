package api

import (
	"net/netip"

	"cluster/tortuga/store/model"
)

// HardwareProfile says where nodes are and how they are named.
type HardwareProfile struct {
	Description  string           `json:"description"`
	ID           model.ID         `json:"id"`
	KernelParams string           `json:"kernelParams"`
	Name         string           `json:"name"`
	NameFormat   model.NameFormat `json:"nameFormat"`
	// Networks are written ADDRESS/NETMASK/DEVICE.
	Networks         []string     `json:"networks"`
	ProvisioningNICs []netip.Addr `json:"provisioningNics"`
	SoftwareOverride bool         `json:"softwareOverrideAllowed"`
	Tags             model.Tags   `json:"tags"`
}

// SoftwareProfile says what runs on nodes.
type SoftwareProfile struct {
	Components       []model.Component `json:"components"`
	Description      string            `json:"description"`
	HardwareProfiles []string          `json:"hardwareProfiles"`
	ID               model.ID          `json:"id"`
	KernelParams     string            `json:"kernelParams"`
	Lock             model.Lock        `json:"lockedState"`
	MaxNodes         int               `json:"maxNodes"`
	MinNodes         int               `json:"minNodes"`
	Name             string            `json:"name"`
	OS               string            `json:"os"`
	Partitions       []model.Partition `json:"partitions"`
	Tags             model.Tags        `json:"tags"`
	Type             string            `json:"type"`
}

// ProfileChange is what can change in both kinds of profile. Absent fields stay.
type ProfileChange struct {
	Description  *string    `json:"description,omitempty"`
	KernelParams *string    `json:"kernelParams,omitempty"`
	NewName      *string    `json:"newName,omitempty"`
	RemoveTags   []string   `json:"removeTags,omitempty"`
	Tags         model.Tags `json:"tags,omitempty"`
}

// HardwareProfileChange updates a hardware profile.
type HardwareProfileChange struct {
	Target
	ProfileChange
	AddNetworks            []string `json:"addNetworks,omitempty"`
	AddProvisioningNICs    []string `json:"addProvisioningNics,omitempty"`
	DeleteNetworks         []string `json:"deleteNetworks,omitempty"`
	DeleteProvisioningNICs []string `json:"deleteProvisioningNics,omitempty"`
	NameFormat             *string  `json:"nameFormat,omitempty"`
	SoftwareOverride       *bool    `json:"softwareOverrideAllowed,omitempty"`
}

// NewHardwareProfile creates a hardware profile. Defaults attaches the
// installer's first provisioning network.
type NewHardwareProfile struct {
	Defaults bool                  `json:"defaults,omitempty"`
	Name     string                `json:"name"`
	With     HardwareProfileChange `json:"with,omitzero"`
}

// SoftwareProfileChange updates a software profile.
type SoftwareProfileChange struct {
	Target
	ProfileChange
	AddPartitions    []PartitionChange `json:"addPartitions,omitempty"`
	DeletePartitions []string          `json:"deletePartitions,omitempty"`
	Lock             *model.Lock       `json:"lockedState,omitempty"`
	MaxNodes         *int              `json:"maxNodes,omitempty"`
	MinNodes         *int              `json:"minNodes,omitempty"`
	UpdatePartitions []PartitionChange `json:"updatePartitions,omitempty"`
}

// PartitionChange sets the fields that are present. Sizes are in MB.
type PartitionChange struct {
	BootLoader *bool   `json:"bootLoader,omitempty"`
	Device     *string `json:"device,omitempty"`
	FSType     *string `json:"fsType,omitempty"`
	Grow       *bool   `json:"grow,omitempty"`
	MaxSize    *int    `json:"maxSize,omitempty"`
	MountPoint *string `json:"mountPoint,omitempty"`
	Name       string  `json:"name"`
	Options    *string `json:"options,omitempty"`
	Preserve   *bool   `json:"preserve,omitempty"`
	Size       *int    `json:"size,omitempty"`
}

// NewSoftwareProfile creates a software profile. OS may be left out when there
// is one OS kit, or with NoOSMedia for nodes that bring their own OS.
type NewSoftwareProfile struct {
	Name      string                `json:"name"`
	NoOSMedia bool                  `json:"noOsMedia,omitempty"`
	OS        string                `json:"os,omitempty"`
	Type      string                `json:"type,omitempty"`
	With      SoftwareProfileChange `json:"with,omitzero"`
}

// Mapping lets nodes be added with a pair of profiles.
type Mapping struct {
	HardwareProfile string `json:"hardwareProfile"`
	SoftwareProfile string `json:"softwareProfile"`
}
