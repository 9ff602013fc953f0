package vsphere

import (
	"encoding/base64"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

// inventory takes disks from the datastore's files, so that one left without its machine shows.
func (v *vcenter) inventory() (lines []string) {
	locked(func() {
		for _, vm := range v.model.Map().All("VirtualMachine") {
			lines = append(lines, "instance "+vm.Entity().Name)
		}
		for _, datastore := range v.model.Map().All("Datastore") {
			root := datastore.(*simulator.Datastore).Summary.Url
			files, _ := filepath.Glob(root + "/*/*.vmdk") // the pattern is sound
			for _, file := range files {
				if !strings.HasSuffix(file, "-flat.vmdk") {
					lines = append(lines, "disk "+strings.TrimPrefix(file, root+"/"))
				}
			}
		}
	})
	slices.Sort(lines)
	return slices.DeleteFunc(lines, func(line string) bool { return slices.Contains(v.stock, line) })
}

// machine takes a name or an instance UUID.
func (v *vcenter) machine(key string) (found mo.VirtualMachine) {
	v.t.Helper()
	locked(func() {
		for _, entity := range v.model.Map().All("VirtualMachine") {
			if vm := entity.(*simulator.VirtualMachine); vm.Name == key || vm.Config.InstanceUuid == key {
				found = vm.VirtualMachine
			}
		}
	})
	if found.Config == nil {
		v.t.Fatalf("vCenter has no machine %s", key)
	}
	return found
}

func (v *vcenter) named(key string) *object.VirtualMachine {
	v.t.Helper()
	return object.NewVirtualMachine(v.admin.Client, v.machine(key).Self)
}

// done waits for a task of the admin's, which must succeed.
func (v *vcenter) done(task *object.Task, err error) {
	v.t.Helper()
	harness.Must(v.t, err)
	harness.Must(v.t, task.Wait(v.t.Context()))
}

func (v *vcenter) option(id, key string) string {
	value, _ := object.OptionValueList(v.machine(id).Config.ExtraConfig).GetString(key)
	return value
}

// guestInfo reads a key as cloud-init does.
func (v *vcenter) guestInfo(id, key string) string {
	value := v.option(id, "guestinfo."+key)
	if v.option(id, "guestinfo."+key+".encoding") != "base64" {
		return value
	}
	decoded, err := base64.StdEncoding.DecodeString(value)
	harness.Must(v.t, err)
	return string(decoded)
}

func (v *vcenter) inspect(id string) (model.Tags, string) {
	var record struct{ Tags model.Tags }
	harness.Must(v.t, json.Unmarshal([]byte(v.option(id, "tortuga.machine")), &record))
	return record.Tags, v.guestInfo(id, "userdata")
}

func (v *vcenter) remove(id string) {
	if v.machine(id).Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn {
		v.done(v.named(id).PowerOff(v.t.Context()))
	}
	v.done(v.named(id).Destroy(v.t.Context()))
}
