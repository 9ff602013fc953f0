package model

import (
	"maps"
	"net/netip"
	"strings"
)

// InstallerProfile names the two profiles reserved for the installer.
const InstallerProfile = "Installer"

// DefaultNameFormat is that of a new hardware profile.
const DefaultNameFormat NameFormat = "compute-#NN"

const (
	// DefaultMaxNodes is the limit of a new software profile.
	DefaultMaxNodes = 25
	// NoLimit as a minimum or maximum number of nodes means that there is none.
	NoLimit = -1
)

// HardwareProfile says where nodes are and how they are named.
type HardwareProfile struct {
	Meta
	Name         string     `json:"name"`
	Description  string     `json:"description"`
	NameFormat   NameFormat `json:"nameFormat"`
	KernelParams string     `json:"kernelParams,omitempty"`
	// SoftwareOverride lets a software profile replace KernelParams.
	SoftwareOverride bool `json:"softwareOverride"`
	// Networks are ordered by device; a node gets one NIC for each.
	Networks []Attachment `json:"networks,omitempty"`
	// ProvisioningNICs are installer addresses. The first serves nodes on
	// networks that the installer reaches only through a router.
	ProvisioningNICs []netip.Addr `json:"provisioningNics,omitempty"`
	Tags             Tags         `json:"tags,omitempty"`
}

// Attachment puts a device of the node on a network.
type Attachment struct {
	Device  string `json:"device"`
	Network ID     `json:"network"`
}

// Lock guards a software profile against adds and deletes.
type Lock string

// The locks. Force overrides a soft lock.
const (
	Unlocked   Lock = "Unlocked"
	SoftLocked Lock = "SoftLocked"
	HardLocked Lock = "HardLocked"
)

// SoftwareProfile says what runs on nodes.
type SoftwareProfile struct {
	Meta
	Name        string `json:"name"`
	Description string `json:"description"`
	Type        string `json:"type"`
	// OSKit is zero where nodes bring their own OS.
	OSKit        ID          `json:"osKit,omitempty"`
	KernelParams string      `json:"kernelParams,omitempty"`
	MinNodes     int         `json:"minNodes"`
	MaxNodes     int         `json:"maxNodes"`
	Lock         Lock        `json:"lock"`
	Partitions   []Partition `json:"partitions,omitempty"`
	Components   []Component `json:"components,omitempty"`
	// HardwareProfiles are the ones mapped to this profile.
	HardwareProfiles []ID `json:"hardwareProfiles,omitempty"`
	Tags             Tags `json:"tags,omitempty"`
}

// Component names a part of a kit that a software profile can enable.
type Component struct {
	Kit  string `json:"kit"`
	Name string `json:"name"`
}

// The components that switch the engine's own services on.
var (
	DHCPComponent = Component{Kit: "base", Name: "dhcpd"}
	DNSComponent  = Component{Kit: "base", Name: "dns"}
)

// KernelParams are the admin's kernel arguments for a pair of profiles.
func KernelParams(hardware *HardwareProfile, software *SoftwareProfile) string {
	if hardware.SoftwareOverride && software.KernelParams != "" {
		return software.KernelParams
	}
	return hardware.KernelParams
}

// CheckKernelParams refuses what a boot loader would run instead of passing on.
func CheckKernelParams(params string) error {
	bad := len(params) > 1024 || strings.Contains(params, "${") || strings.Contains(params, `\`) ||
		strings.ContainsFunc(params, func(r rune) bool { return r < ' ' || r > '~' })
	for word := range strings.FieldsSeq(params) {
		bad = bad || word == "||" || word == "&&" || word == ";" || word[0] == '#'
	}
	if bad {
		return Errorf(InvalidArgument, `The boot loader would not pass on the kernel parameters %q as written; `+
			`keep to one line of at most 1024 ASCII characters without "${", "\" or a separate "||", "&&", ";" or "#"`, params)
	}
	return nil
}

// Tags are an admin's labels on a record, one value for each key.
type Tags map[string]string

// With returns a copy of t with set added and remove taken out.
func (t Tags) With(set Tags, remove []string) Tags {
	next := Tags{}
	maps.Copy(next, t)
	maps.Copy(next, set)
	for _, key := range remove {
		delete(next, key)
	}
	return next
}

// Match reports whether any filter, KEY or KEY=VALUE, holds.
func (t Tags) Match(filters []string) bool {
	for _, filter := range filters {
		key, want, exact := strings.Cut(filter, "=")
		if value, ok := t[key]; ok && (!exact || value == want) {
			return true
		}
	}
	return false
}
