package agent

import (
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"cluster/tortuga/store/model"
)

// drivers does for the initramfs what udev and modprobe do for a system.
type drivers struct {
	root   string
	index  map[string]model.Driver
	loaded map[string]bool
	seen   map[string]bool
}

func openDrivers(root string) (*drivers, error) {
	d := &drivers{root: root, loaded: map[string]bool{}, seen: map[string]bool{}}
	data, err := os.ReadFile(filepath.Join(root, model.DriverIndex))
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &d.index); err != nil {
		return nil, err
	}
	// A card asks for the driver of its PHY while it starts, through a modprobe that is not here.
	for name, driver := range d.index {
		if len(driver.Aliases) > 0 && strings.HasPrefix(driver.Aliases[0], "mdio:") {
			d.load(name)
		}
	}
	return d, nil
}

// loadForDevices reports whether it found devices that it had not seen before.
func (d *drivers) loadForDevices() (foundNew bool) {
	files, _ := filepath.Glob("/sys/bus/*/devices/*/modalias")
	for _, file := range files {
		data, err := os.ReadFile(file)
		device := strings.TrimSpace(string(data))
		if err != nil || d.seen[device] {
			continue
		}
		d.seen[device], foundNew = true, true
		for name, driver := range d.index {
			for _, alias := range driver.Aliases {
				if matches, _ := path.Match(alias, device); matches {
					d.load(name)
				}
			}
		}
	}
	return foundNew
}

func (d *drivers) load(name string) {
	driver, present := d.index[name]
	if !present || d.loaded[name] {
		return
	}
	d.loaded[name] = true
	for _, needed := range driver.Needs {
		d.load(needed)
	}
	module, err := os.ReadFile(filepath.Join(d.root, model.DriverDir, name+".ko"))
	if err == nil {
		err = unix.InitModule(module, "")
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		slog.Warn("cannot load a driver", "name", name, "error", err)
	}
}
