package openstack

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// taskTime is how long any task takes.
const taskTime = 20 * time.Millisecond

type port struct{ network, address, floating string }

type server struct {
	id, name, flavor string
	serial           int
	order            order
	metadata         map[string]string
	ports            []port
	volume           string

	vm, task, fault string
	power           int
	launched        bool
	locked          bool
	// remote puts it in the cell that can be down.
	remote bool
	// finish ends the task when it is due.
	due    time.Time
	finish func()
}

func (f *fake) server(id string) *server {
	if i := slices.IndexFunc(f.servers, func(s *server) bool { return s.id == id }); i >= 0 {
		return f.servers[i]
	}
	return nil
}

func (s *server) begin(task string, finish func()) {
	s.task, s.due, s.finish = task, time.Now().Add(taskTime), finish
}

func (f *fake) advance() {
	for _, s := range slices.Clone(f.servers) {
		if finish := s.finish; finish != nil && time.Now().After(s.due) {
			s.task, s.finish = "", nil
			finish()
		}
	}
}

// settle puts it in a state, with the power state that goes with that.
func (s *server) settle(vm string) {
	s.vm, s.power = vm, cmp.Or(map[string]int{"active": 1, "rescued": 1, "resized": 1, "paused": 3}[vm], 4)
}

func (f *fake) destroy(id string) {
	s := f.server(id)
	if s == nil {
		return
	}
	if s.volume != "" && s.order.Devices[0].Delete {
		delete(f.volumes, s.volume)
	}
	f.servers, f.deleted[id] = slices.DeleteFunc(f.servers, func(other *server) bool { return other == s }), s.serial
}

func (s *server) hasAll(tags string) bool {
	return !slices.ContainsFunc(strings.Split(tags, ","), func(tag string) bool { return !slices.Contains(s.order.Tags, tag) })
}

func (s *server) stub() object { return object{"id": s.id, "status": "UNKNOWN"} }

func (s *server) detail() object {
	status := map[string]string{"building": "BUILD", "stopped": "SHUTOFF", "rescued": "RESCUE", "resized": "VERIFY_RESIZE", "soft-delete": "SOFT_DELETED"}[s.vm]
	if s.vm == "active" && s.task == "rebooting" {
		status = "REBOOT"
	}
	view := object{
		"id": s.id, "name": s.name, "status": cmp.Or(status, strings.ToUpper(s.vm)), "tags": s.order.Tags, "metadata": s.metadata,
		"flavor": object{"original_name": s.flavor}, "addresses": s.addresses(), "OS-EXT-AZ:availability_zone": cmp.Or(s.order.Zone, zones[0]),
		"OS-EXT-STS:vm_state": s.vm, "OS-EXT-STS:task_state": nil, "OS-EXT-STS:power_state": s.power, "OS-SRV-USG:launched_at": nil,
	}
	if s.task != "" {
		view["OS-EXT-STS:task_state"] = s.task
	}
	if s.launched {
		view["OS-SRV-USG:launched_at"] = "2026-01-02T03:04:05.000000"
	}
	if s.vm == "error" {
		view["fault"] = object{"code": 500, "message": s.fault}
	}
	return view
}

// addresses are keyed by network, in the order of the ports.
func (s *server) addresses() json.RawMessage {
	var networks [][]byte
	for _, port := range s.ports {
		list := []object{{"addr": "fd00::1", "version": 6, "OS-EXT-IPS:type": "fixed"}, {"addr": port.address, "version": 4, "OS-EXT-IPS:type": "fixed"}}
		if port.floating != "" {
			list = append(list, object{"addr": port.floating, "version": 4, "OS-EXT-IPS:type": "floating"})
		}
		text, _ := json.Marshal(list)
		networks = append(networks, fmt.Appendf(nil, "%q:%s", port.network, text))
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(networks, []byte(",")))
}
