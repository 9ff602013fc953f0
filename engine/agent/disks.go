package agent

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

// Disks reads the disks of the machine whose /sys, /dev and /run lie under the
// given root. It never writes.
type Disks string

func (d Disks) path(parts ...string) string { return filepath.Join(string(d), filepath.Join(parts...)) }

func (d Disks) read(parts ...string) string {
	data, _ := os.ReadFile(d.path(parts...))
	return strings.TrimSpace(string(data))
}

// writable lists the disks that an installer could write, in the order of their
// place on the bus. Kernel names would not do: sda and sdb can swap between boots.
func (d Disks) writable() (disks []api.Disk) {
	devices, _ := filepath.Glob(d.path("sys/block/*/device"))
	for _, device := range devices {
		name := filepath.Base(filepath.Dir(device))
		is := func(attribute, value string) bool { return d.read("sys/block", name, attribute) == value }
		if strings.HasPrefix(name, "sr") || is("ro", "1") || is("hidden", "1") || is("size", "0") {
			continue
		}
		place := d.placeOf(name)
		external := slices.ContainsFunc([]string{"/usb", "/rport-", "/session", "/nvme-fabrics/"}, func(bus string) bool { return strings.Contains(place, bus) })
		disks = append(disks, api.Disk{Name: name, Place: place, BuiltIn: !external && !is("removable", "1")})
	}
	slices.SortFunc(disks, func(a, b api.Disk) int {
		return slices.CompareFunc(strings.Split(a.Place, "/"), strings.Split(b.Place, "/"), comparePlaces)
	})
	return disks
}

func (d Disks) placeOf(name string) string {
	place, _ := filepath.EvalSymlinks(d.path("sys/block", name))
	// With multipath, an NVMe disk hangs under a subsystem that links to its controllers.
	if strings.Contains(place, "/nvme-subsystem/") {
		siblings, _ := filepath.Glob(filepath.Join(filepath.Dir(place), "nvme*"))
		for _, sibling := range siblings {
			if controller, _ := filepath.EvalSymlinks(sibling); controller != sibling {
				place = filepath.Join(controller, name)
				break
			}
		}
	}
	return strings.TrimPrefix(place, d.path("sys"))
}

// comparePlaces orders one level of the bus. PCI addresses are hexadecimal of a
// fixed width; all other numbers are decimal of any width.
func comparePlaces(a, b string) int {
	if isPCI := strings.HasPrefix(a, "pci") || strings.Contains(a, ":") && strings.Contains(a, "."); isPCI {
		return strings.Compare(a, b)
	}
	return model.CompareNames(a, b)
}

// Fixed names the built-in disks, as a profile counts them.
func (d Disks) Fixed() (names []string) {
	for _, disk := range d.writable() {
		if disk.BuiltIn {
			names = append(names, disk.Name)
		}
	}
	return names
}

// Nth names a profile's disk, counted from 1.
func (d Disks) Nth(number int) (string, error) {
	fixed := d.Fixed()
	if number < 1 || number > len(fixed) {
		return "", fmt.Errorf("the software profile uses disk %d, but this machine has %s", number, model.Plural(len(fixed), "built-in disk"))
	}
	return fixed[number-1], nil
}

// holdsData looks at both ends of a disk, where partition tables, file systems
// and RAID keep their marks. A disk that cannot be read counts as holding data.
func (d Disks) holdsData(disk string) bool {
	const margin = 4 << 20
	file, err := os.Open(d.path("dev", disk))
	if err != nil {
		return true
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	sample := make([]byte, min(margin, size))
	for _, offset := range []int64{0, size - int64(len(sample))} {
		if _, readErr := file.ReadAt(sample, offset); errors.Join(err, readErr) != nil || len(bytes.Trim(sample, "\x00")) > 0 {
			return true
		}
	}
	return false
}
