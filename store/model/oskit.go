package model

import (
	"slices"
	"strings"
)

// Arch is a processor architecture, by the kernel's name for it.
type Arch string

// The architectures that the agent is built for.
const (
	X86_64  Arch = "x86_64"
	AArch64 Arch = "aarch64"
)

// ParseArch accepts the kernel's and Debian's names.
func ParseArch(name string) (Arch, error) {
	for _, arch := range []Arch{X86_64, AArch64} {
		if name == string(arch) || name == arch.Debian() {
			return arch, nil
		}
	}
	return "", Errorf(InvalidArgument, "Architecture %q is not supported; use media for x86_64 or aarch64", name)
}

// Debian is the name that Debian and Go use.
func (a Arch) Debian() string {
	if a == AArch64 {
		return "arm64"
	}
	return "amd64"
}

// Method is how an OS kit reaches a node.
type Method string

// The methods. Diskless runs an image from memory. The others install to disk.
const (
	Kickstart Method = "kickstart"
	Preseed   Method = "preseed"
	Diskless  Method = "diskless"
	// ImageToDisk is that of no stored kit: it is how a software profile may use a Diskless one.
	ImageToDisk Method = "image-to-disk"
)

// OSKit is an imported operating system.
type OSKit struct {
	Meta
	// Name is OS unless the admin chose another.
	Name    string `json:"name"`
	OS      string `json:"os"`
	Version string `json:"version"`
	Arch    Arch   `json:"arch"`
	Method  Method `json:"method"`
	// Dir is the kit's folder, relative to the depot.
	Dir string `json:"dir"`
	// Images are a root image's versions, oldest first. Dir is that of the last, or of the one that At chose.
	Images []Image `json:"images,omitempty"`
	// LastImage is the highest version that it has had, since a number is never used again.
	LastImage int `json:"lastImage,omitempty"`
	// Layers make up an installer's package tree. The first with a file wins.
	Layers []Layer `json:"layers,omitempty"`
	// Suite is Debian's code name. Unsigned marks a disc's archive, which
	// Debian does not sign.
	Suite    string `json:"suite,omitempty"`
	Unsigned bool   `json:"unsigned,omitempty"`
}

// Layer is one medium of an installer kit.
type Layer struct {
	// Mount is the folder, with a final slash, where the layer appears; empty is the top.
	Mount string `json:"mount,omitempty"`
	// Dir, inside the kit's folder, holds the files or a mirror's cache.
	Dir    string `json:"dir"`
	Mirror string `json:"mirror,omitempty"`
}

// Spec is the kit's name in listings.
func (k *OSKit) Spec() string { return k.Name + "-" + k.Version + "-0" }

// OSSpec is how a software profile names the kit.
func (k *OSKit) OSSpec() string { return k.Name + "-" + k.Version + "-" + string(k.Arch) }

// InstallsToDisk reports whether booting the kit wipes disks. k may be nil.
func (k *OSKit) InstallsToDisk() bool { return k != nil && k.Method != Diskless }

// IsDiskless reports whether nodes run the kit from memory. k may be nil.
func (k *OSKit) IsDiskless() bool { return k != nil && k.Method == Diskless }

// IsImage reports whether the kit is a root image, and not an installer. k may be nil.
func (k *OSKit) IsImage() bool { return k != nil && (k.Method == Diskless || k.Method == ImageToDisk) }

// Major is the version up to its first dot.
func (k *OSKit) Major() string {
	major, _, _ := strings.Cut(k.Version, ".")
	return major
}

// Family is "rhel" or "debian" for the systems that descend from those, and else the OS itself.
func (k *OSKit) Family() string {
	switch {
	case k.Method == Kickstart || slices.Contains([]string{"almalinux", "centos", "fedora", "ol", "rocky"}, k.OS):
		return "rhel"
	case k.Method == Preseed || k.OS == "ubuntu":
		return "debian"
	}
	return k.OS
}
