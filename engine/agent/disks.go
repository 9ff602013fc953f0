package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

// Disks reads the disks of the machine whose /sys, /dev and /run lie under the
// given root. It never writes.
type Disks string

func (d Disks) read(parts ...string) string {
	data, _ := os.ReadFile(filepath.Join(string(d), filepath.Join(parts...)))
	return strings.TrimSpace(string(data))
}

// writable maps each disk that an installer could write to its place on the bus.
func (d Disks) writable() map[string]string {
	places := map[string]string{}
	devices, _ := filepath.Glob(filepath.Join(string(d), "sys/block/*/device"))
	for _, device := range devices {
		name := filepath.Base(filepath.Dir(device))
		is := func(attribute, value string) bool { return d.read("sys/block", name, attribute) == value }
		if !strings.HasPrefix(name, "sr") && !is("ro", "1") && !is("hidden", "1") && !is("size", "0") {
			places[name], _ = filepath.EvalSymlinks(filepath.Dir(device))
		}
	}
	return places
}

// Fixed lists the built-in disks in the order of their place on the bus.
// Kernel names would not do: sda and sdb can swap between boots.
func (d Disks) Fixed() []string {
	places := d.writable()
	maps.DeleteFunc(places, func(name, place string) bool {
		onUSBOrSAN := strings.Contains(place, "/usb") || strings.Contains(place, "/rport-") || strings.Contains(place, "/session")
		return onUSBOrSAN || d.read("sys/block", name, "removable") == "1"
	})
	return slices.SortedFunc(maps.Keys(places), func(a, b string) int { return model.CompareNames(places[a], places[b]) })
}

// Nth names a profile's disk, counted from 1.
func (d Disks) Nth(number int) (string, error) {
	fixed := d.Fixed()
	if number < 1 || number > len(fixed) {
		return "", fmt.Errorf("the software profile uses disk %d, but this machine has %s", number, model.Plural(len(fixed), "built-in disk"))
	}
	return fixed[number-1], nil
}

// Partitions lists a disk's partitions.
func (d Disks) Partitions(disk string) []string {
	files, _ := filepath.Glob(filepath.Join(string(d), "sys/block", disk, "*/partition"))
	for i, file := range files {
		files[i] = filepath.Base(filepath.Dir(file))
	}
	return files
}

// Partition finds one to preserve, by its label or else by its number. The
// label comes first because installers insert boot partitions, which shifts
// the numbers. It returns "" if there is none.
func (d Disks) Partition(disk string, number int, label string) (string, error) {
	if found := d.labelled(disk, label); found != "" {
		return found, nil
	}
	// The disks have changed places, and going on could wipe what was to be kept.
	for _, other := range d.Fixed() {
		if found := d.labelled(other, label); found != "" {
			return "", fmt.Errorf("the partition to preserve, %s, is %s and not on %s; correct its --device in the software profile", label, found, disk)
		}
	}
	for _, name := range d.Partitions(disk) {
		if d.read("sys/block", disk, name, "partition") == strconv.Itoa(number) {
			return name, nil
		}
	}
	return "", nil
}

func (d Disks) labelled(disk, label string) string {
	for _, name := range d.Partitions(disk) {
		properties := d.read("run/udev/data", "b"+d.read("sys/block", disk, name, "dev"))
		if slices.Contains(strings.Split(properties, "\n"), "E:ID_FS_LABEL="+label) {
			return name
		}
	}
	return ""
}

// holdsData looks at both ends of a disk, where partition tables, file systems
// and RAID keep their marks. A disk that cannot be read counts as holding data.
func (d Disks) holdsData(disk string) bool {
	const margin = 4 << 20
	file, err := os.Open(filepath.Join(string(d), "dev", disk))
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

// Guard runs inside an OS installer, and returns nil only when the engine lets
// it partition. It waits as long as the engine waits for an admin.
func Guard(ctx context.Context, join string, disks Disks) error {
	given, err := api.ParseJoin(join)
	if err != nil {
		return err
	}
	s := connect(given.Engine, given.CAHash)
	defer s.close()
	for told := ""; ; {
		answer, err := call(ctx, s, api.AskToWipe, disks.report(given.Token))
		if err != nil || answer.Granted {
			return err
		}
		if answer.Reason != told {
			told = answer.Reason
			slog.Warn("this node " + told)
		}
		if err := sleep(ctx, 2*time.Second); err != nil {
			return err
		}
	}
}

// report covers every disk, not only the built-in ones, since a template may name any.
func (d Disks) report(token string) api.DiskReport {
	report := api.DiskReport{Token: token}
	for _, name := range slices.Sorted(maps.Keys(d.writable())) {
		if d.holdsData(name) {
			report.WithData = append(report.WithData, name)
		} else {
			report.Blank = append(report.Blank, name)
		}
	}
	return report
}
