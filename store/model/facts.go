package model

import (
	"fmt"
	"slices"
	"strings"
)

// Facts are what a node's agent found its machine to be.
type Facts struct {
	Arch     string     `json:"arch"`
	CPUModel string     `json:"cpuModel,omitempty"`
	CPUs     int        `json:"cpus"`
	Disks    []DiskFact `json:"disks,omitempty"`
	Firmware Firmware   `json:"firmware,omitempty"`
	GPUs     []string   `json:"gpus,omitempty"`
	// HostKeys are the SSH server's public keys.
	HostKeys []string  `json:"hostKeys,omitempty"`
	Kernel   string    `json:"kernel,omitempty"`
	MemoryMB int64     `json:"memoryMB"`
	NICs     []NICFact `json:"nics,omitempty"`
	OS       string    `json:"os,omitempty"`
	Product  string    `json:"product,omitempty"`
	Serial   string    `json:"serial,omitempty"`
}

// DiskFact is a disk.
type DiskFact struct {
	Bytes int64  `json:"bytes"`
	Model string `json:"model,omitempty"`
	Name  string `json:"name"`
}

// NICFact is a network card. Mbit is 0 where its speed is not known.
type NICFact struct {
	MAC  string `json:"mac"`
	Mbit int    `json:"mbit,omitempty"`
	Name string `json:"name"`
}

// Described gives a label and a text for each fact that is known.
func (f *Facts) Described() (lines [][2]string) {
	if f == nil {
		return nil
	}
	add := func(label string, parts ...string) {
		if text := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", "); text != "" {
			lines = append(lines, [2]string{label, text})
		}
	}
	add("Machine", f.Product)
	add("Serial", f.Serial)
	add("System", f.OS, f.Kernel, f.Arch)
	add("CPUs", fmt.Sprint(f.CPUs), f.CPUModel)
	add("Memory", fmt.Sprintf("%.1f GiB", float64(f.MemoryMB)/1024))
	for _, gpu := range f.GPUs {
		add("GPU", gpu)
	}
	for _, disk := range f.Disks {
		add("Disk", disk.Name, fmt.Sprintf("%.1f GB", float64(disk.Bytes)/1e9), disk.Model)
	}
	for _, nic := range f.NICs {
		var speed string
		if nic.Mbit > 0 {
			speed = fmt.Sprint(nic.Mbit, " Mbit/s")
		}
		add("NIC", nic.Name, nic.MAC, speed)
	}
	return lines
}

// Bounded returns a copy that is safe to show and small enough to store, whatever a node has sent.
func (f Facts) Bounded() *Facts {
	const items, text, key = 256, 128, 2048
	clean := func(limit int, fields ...*string) {
		for _, field := range fields {
			*field = Printable(Clip(*field, limit))
		}
	}
	clean(text, &f.Arch, &f.CPUModel, (*string)(&f.Firmware), &f.Kernel, &f.OS, &f.Product, &f.Serial)
	f.Disks, f.GPUs, f.NICs, f.HostKeys = first(f.Disks, items), first(f.GPUs, items), first(f.NICs, items), first(f.HostKeys, 4)
	for i := range f.Disks {
		clean(text, &f.Disks[i].Name, &f.Disks[i].Model)
	}
	for i := range f.NICs {
		clean(text, &f.NICs[i].Name, &f.NICs[i].MAC)
	}
	for i := range f.GPUs {
		clean(text, &f.GPUs[i])
	}
	for i := range f.HostKeys {
		clean(key, &f.HostKeys[i])
	}
	return &f
}

func first[T any](items []T, count int) []T {
	if len(items) == 0 {
		return nil
	}
	return slices.Clone(items[:min(len(items), count)])
}
