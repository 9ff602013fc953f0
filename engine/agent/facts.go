package agent

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

// factsOf reads the /proc and /sys under a root, and the files of a system.
func factsOf(kernel Disks, files system) model.Facts {
	facts := model.Facts{Arch: ownArch(), Kernel: kernel.read("proc/sys/kernel/osrelease"), Serial: kernel.read("sys/class/dmi/id/product_serial"),
		Product:  strings.TrimSpace(kernel.read("sys/class/dmi/id/sys_vendor") + " " + kernel.read("sys/class/dmi/id/product_name")),
		MemoryMB: number(field(kernel.read("proc/meminfo"), "MemTotal", ":")) / 1024}
	processors := kernel.read("proc/cpuinfo")
	facts.CPUs, facts.CPUModel = strings.Count("\n"+processors, "\nprocessor"), field(processors, "model name", ":")
	release, _ := files.read("etc/os-release")
	facts.OS = strings.Trim(field(string(release), "PRETTY_NAME", "="), `"`)
	for _, disk := range kernel.writable() {
		facts.Disks = append(facts.Disks, model.DiskFact{Name: disk.Name, Bytes: 512 * number(kernel.read("sys/block", disk.Name, "size")), Model: kernel.read("sys/block", disk.Name, "device/model")})
	}
	cards, _ := filepath.Glob(kernel.path("sys/class/net/*/device"))
	for _, card := range cards {
		name := filepath.Base(filepath.Dir(card))
		facts.NICs = append(facts.NICs, model.NICFact{Name: name, MAC: kernel.read("sys/class/net", name, "address"), Mbit: int(max(0, number(kernel.read("sys/class/net", name, "speed"))))})
	}
	for _, kind := range []string{"ed25519", "ecdsa", "rsa"} {
		key, _ := files.read("etc/ssh/ssh_host_" + kind + "_key.pub")
		if words := strings.Fields(string(key)); len(words) >= 2 {
			facts.HostKeys = append(facts.HostKeys, words[0]+" "+words[1])
		}
	}
	if _, err := os.Stat(kernel.path("sys/firmware/efi")); err == nil {
		facts.Firmware = model.UEFIFirmware
	} else if _, err := os.Stat(kernel.path("sys/firmware/acpi")); err == nil {
		facts.Firmware = model.LegacyFirmware
	}
	facts.GPUs = gpusOf(kernel)
	return facts
}

// gpusOf goes by the makers of GPUs, because a server's own console is a display controller too.
func gpusOf(kernel Disks) (gpus []string) {
	const display, threeD, accelerator = "0x03", "0x0302", "0x12"
	devices, _ := os.ReadDir(kernel.path("sys/bus/pci/devices"))
	for _, device := range devices {
		read := func(name string) string { return kernel.read("sys/bus/pci/devices", device.Name(), name) }
		class := read("class")
		if !strings.HasPrefix(class, display) && !strings.HasPrefix(class, accelerator) {
			continue
		}
		if maker := map[string]string{"0x10de": "NVIDIA", "0x1002": "AMD"}[read("vendor")]; maker != "" || strings.HasPrefix(class, threeD) {
			name := field(kernel.read("proc/driver/nvidia/gpus", device.Name(), "information"), "Model", ":")
			gpus = append(gpus, cmp.Or(name, cmp.Or(maker, read("vendor"))+" "+read("device")))
		}
	}
	return gpus
}

// field is the value of the first line with a key.
func field(text, key, separator string) string {
	for line := range strings.Lines(text) {
		if name, value, found := strings.Cut(line, separator); found && strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// number is the first word as a number, or 0.
func number(text string) int64 {
	word, _, _ := strings.Cut(text, " ")
	value, _ := strconv.ParseInt(word, 10, 64)
	return value
}

func percent(part, whole int64) int {
	return int((100*part + whole/2) / max(whole, 1))
}

func newGauge(kernel Disks) func() api.Usage {
	var lastBusy, lastTotal int64
	return func() (usage api.Usage) {
		// The line is cpu, user, nice, system, idle, iowait, irq, softirq, steal, and guests that user already has.
		line, _, _ := strings.Cut(kernel.read("proc/stat"), "\n")
		var busy, total int64
		for i, word := range strings.Fields(line) {
			if i > 0 && i <= 8 {
				total += number(word)
			}
			if i > 0 && i <= 8 && i != 4 && i != 5 {
				busy += number(word)
			}
		}
		usage.CPU, lastBusy, lastTotal = percent(busy-lastBusy, total-lastTotal), busy, total
		load, _, _ := strings.Cut(kernel.read("proc/loadavg"), " ")
		usage.Load, _ = strconv.ParseFloat(load, 64)
		memory := kernel.read("proc/meminfo")
		installed := number(field(memory, "MemTotal", ":"))
		usage.Memory = percent(installed-number(field(memory, "MemAvailable", ":")), installed)
		var space unix.Statfs_t
		if unix.Statfs(kernel.path(), &space) == nil {
			used := int64(space.Blocks - space.Bfree)
			usage.Disk = percent(used, used+int64(space.Bavail))
		}
		return usage
	}
}
