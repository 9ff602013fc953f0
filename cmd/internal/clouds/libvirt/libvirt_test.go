//go:build lab

package libvirt

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	virt "github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"

	"cluster/tortuga/adapters/protocol"
	"cluster/tortuga/cmd/internal/clouds/conformance"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

func TestMain(m *testing.M) { conformance.Main(m, Subject.Adapter) }

func TestConformance(t *testing.T) { conformance.Run(t, Subject) }

// rig is a driver with the hypervisor behind it.
type rig struct {
	*conformance.Driver
	hv *daemon
}

func newRig(t *testing.T, prepare string) (r rig) {
	t.Parallel()
	r.hv = startAlone(t, "hv1", prepare)
	r.Driver = conformance.NewDriver(t, conformance.Subject{Adapter: Subject.Adapter, Start: func(_ *testing.T, tap *conformance.Tap) conformance.Cloud { return r.hv.cloud(tap) }})
	return r
}

func (r rig) with(settings protocol.Settings) rig {
	driver := *r.Driver
	driver.Cloud = driver.With(settings)
	return rig{&driver, r.hv}
}

func (r rig) refuses(verb protocol.Verb, in protocol.Input, kind model.FaultKind, words string) conformance.Answer {
	r.Helper()
	answer := r.Try(verb, in)
	if answer.Fault == nil || answer.Fault.Kind != kind || !strings.Contains(answer.Fault.Message, words) || len(answer.Fault.Message) > 400 {
		r.Errorf("%s: want %s with %q, got %#v", verb, kind, words, answer.Fault)
	}
	return answer
}

func (r rig) act(action model.Action, machine protocol.Resource) {
	r.Helper()
	r.Call(protocol.Act, protocol.Input{Action: action, Targets: conformance.Targets(machine)})
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	result := harness.Start(t, exec.Command(program, args...))()
	if result.Code != 0 {
		t.Fatalf("%s: %s", program, result.Err)
	}
	return result.Out
}

func TestClones(t *testing.T) {
	r := newRig(t, "")
	template := filepath.Join(r.hv.dir, "pool", templateName)
	before := harness.ReadFile(t, template)
	for _, clone := range []string{"copy", "overlay"} {
		order := r.Order(1)
		order.Tags[`<a b="c">`] = "&amp; ]]>\n'é'"
		made := r.with(protocol.Settings{"clone": clone, "disksize": "3"}).Launch(order)[0]
		if tags, _ := r.Inspect(made.ID); tags[`<a b="c">`] != order.Tags[`<a b="c">`] {
			t.Errorf("the tags are %q", tags)
		}
		disks := r.hv.describe(made.ID).Disks
		info := run(t, "qemu-img", "info", "-U", disks[0].File)
		if harness.Contains(t, info, "virtual size: 3 MiB"); strings.Contains(info, "backing file: "+template) != (clone == "overlay") {
			t.Errorf("the %s is:\n%s", clone, info)
		}
		run(t, "qemu-img", "compare", "-U", disks[0].File, template)

		// cloud-init finds its seed with blkid.
		harness.Contains(t, run(t, "blkid", "-p", disks[1].File), `LABEL="cidata"`, `TYPE="iso9660"`)
		seed := filepath.Join(t.TempDir(), "seed")
		run(t, "xorriso", "-osirrox", "on", "-indev", disks[1].File, "-extract", "/", seed)
		harness.Contains(t, harness.ReadFile(t, seed, "meta-data"), `instance-id: "`+made.ID+`"`, `local-hostname: "`+made.HostName+`"`)
		harness.Contains(t, harness.ReadFile(t, seed, "user-data"), conformance.UserData)
	}
	if r.Clear(); harness.ReadFile(t, template) != before {
		t.Error("the template has changed")
	}
}

func TestSparesWhatAnAdminMade(t *testing.T) {
	r := newRig(t, "")
	made := r.Launch(r.Order(1))[0]
	ours := r.hv.describe(made.ID)

	// A clone keeps our metadata, and its disk's name is much like ours.
	disk := filepath.Base(ours.Disks[0].File)
	copies := []string{strings.Replace(disk, ".qcow2", "-clone.qcow2", 1), strings.Replace(disk, made.Name, "mine", 1), disk + ".bak"}
	for _, name := range copies {
		r.hv.addVolume(name, nil)
	}
	cloneID := uuid.NewString()
	_, err := r.hv.DomainDefineXML(strings.NewReplacer(made.ID, cloneID, "<name>"+made.Name, "<name>clone", disk, copies[0]).Replace(ours.text))
	harness.Must(t, err)
	data := r.hv.addVolume("data", make([]byte, 512))
	harness.Must(t, r.hv.DomainAttachDeviceFlags(ours.domain, `<disk type="file"><source file="`+data+`"/><target dev="vdc"/></disk>`, uint32(virt.DomainAffectConfig)))

	if listed := r.List(); len(listed) != 1 || listed[0].ID != made.ID {
		t.Errorf("the listing has %+v", listed)
	}
	r.refuses(protocol.Act, protocol.Input{Action: model.StartAction, Targets: []protocol.Target{{ID: cloneID}}}, model.Rejected, cloneID)
	r.Call(protocol.Delete, protocol.Input{Targets: []protocol.Target{{ID: made.ID}, {ID: cloneID}}})
	want := []string{"instance clone", "disk data", "disk " + copies[0], "disk " + copies[1], "disk " + copies[2]}
	if left := r.Inventory(); !slices.Equal(slices.Sorted(slices.Values(left)), slices.Sorted(slices.Values(want))) {
		t.Errorf("left are %v, want %v", left, want)
	}
}

func TestFollowsAMachineThatAnAdminChanges(t *testing.T) {
	r := newRig(t, "")
	made := r.Launch(r.Order(1))[0]
	domain := r.hv.describe(made.ID).domain
	harness.Must(t, r.hv.DomainSuspend(domain))
	r.Await(model.InstanceStopped, made)
	r.act(model.StartAction, made)
	r.Await(model.InstanceRunning, made)
	r.act(model.StopAction, made)

	_, err := r.hv.DomainRename(domain, virt.OptString{"other"}, 0)
	harness.Must(t, err)
	if found := r.Await(model.InstanceStopped, made)[0]; found.Name != made.Name || found.Node != "n1" {
		t.Errorf("renamed, it is listed as %+v", found)
	}
	harness.Must(t, r.hv.DomainSetMetadata(domain, int32(virt.DomainMetadataElement), nil, nil, virt.OptString{"urn:tortuga:machine"}, virt.DomainAffectConfig))
	r.Await(model.InstanceStopped, made)
	harness.Must(t, r.hv.DomainUndefine(domain))
	if found := r.Await(model.InstanceRemains, made)[0]; found.Attempt != made.Attempt || found.Name != made.Name {
		t.Errorf("its volumes are listed as %+v", found)
	}
	r.Clear()
}

func TestStopAsksBeforeItCutsThePower(t *testing.T) {
	r := newRig(t, "")
	r.hv.addVolume("deaf.img", append(append([]byte{0xfa, 0xf4}, make([]byte, 508)...), 0x55, 0xaa)) // cli; hlt
	for template, want := range map[string]struct {
		timeout string
		reason  virt.DomainShutoffReason
	}{templateName: {"60", virt.DomainShutoffShutdown}, "deaf.img": {"1", virt.DomainShutoffDestroyed}} {
		r := r.with(protocol.Settings{"template": template, "shutdown_timeout": want.timeout})
		made := r.Launch(r.Order(1))[0]
		r.act(model.StopAction, made)
		if state, reason, err := r.hv.DomainGetState(r.hv.describe(made.ID).domain, 0); state != int32(virt.DomainShutoff) || reason != int32(want.reason) {
			t.Errorf("%s is in the state %d for the reason %d (%v)", template, state, reason, err)
		}
	}
}

func TestReportsALease(t *testing.T) {
	r := newRig(t, "mkdir -p /var/lib/libvirt/dnsmasq")
	order := r.Order(1)
	order.Machines[0].MACs = []model.MAC{"52:54:00:00:00:07"}
	lease := `[{"ip-address": "192.0.2.7", "mac-address": "52:54:00:00:00:07", "expiry-time": 99999999999}]`
	harness.Must(t, os.WriteFile(filepath.Join(r.hv.dir, "lib/libvirt/dnsmasq/br0.status"), []byte(lease), 0o600))
	if made := r.Launch(order)[0]; made.Address.String() != "192.0.2.7" {
		t.Errorf("it is listed as %+v", made)
	}
}

func TestRefusalsLeaveNothing(t *testing.T) {
	r := newRig(t, "")
	for _, bad := range []struct{ key, value, words string }{
		{"template", "absent", "absent"}, {"template", "", "set template"}, {"pool", "absent", "absent"},
		{"network", "br0", "bridge:NAME"}, {"network", "bridge:absent", "absent"},
		{"virt_type", "kvm", "virt_type kvm"}, {"ramsize", "0", "ramsize"}, {"ncpus", "9999", "CPUs"},
		{"endpoint", "hv1", "not a URI"}, {"endpoint", r.Settings["endpoint"] + "," + r.Settings["endpoint"], "twice"},
		{"endpoint", strings.Replace(r.Settings["endpoint"], "///", "//root:hunter2@/", 1), "holds a password"},
	} {
		r.with(protocol.Settings{bad.key: bad.value}).refuses(protocol.Create, protocol.Input{Order: r.Order(1)}, model.Rejected, bad.words)
	}
	order := r.Order(1)
	order.Machines[0].MACs = []model.MAC{"52:54:00:00:00:01", "52:54:00:00:00:02"}
	r.refuses(protocol.Create, protocol.Input{Order: order}, model.Rejected, "2 NICs")
	if left := r.Inventory(); len(left) > 0 {
		t.Errorf("left are %v", left)
	}
}

func TestAFullPoolIsNoCapacity(t *testing.T) {
	r := newRig(t, "mount -t tmpfs -o size=64k tmpfs pool")
	_, err := r.hv.StorageVolCreateXML(r.hv.pool, `<volume><name>sparse</name><capacity>4096</capacity><allocation>0</allocation></volume>`, 0)
	harness.Must(t, err)
	r.with(protocol.Settings{"template": "sparse"}).refuses(protocol.Create, protocol.Input{Order: r.Order(1)}, model.NoCapacity, "No space left")
	harness.Must(t, r.hv.StoragePoolRefresh(r.hv.pool, 0))
	r.Clear()
}
