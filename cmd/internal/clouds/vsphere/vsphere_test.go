package vsphere

import (
	"maps"
	"slices"
	"testing"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"

	"cluster/tortuga/adapters/protocol"
	"cluster/tortuga/cmd/internal/clouds/conformance"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

func TestMain(m *testing.M) { conformance.Main(m, Subject.Adapter) }

func TestConformance(t *testing.T) { conformance.Run(t, Subject) }

// site is a driver together with its vCenter.
type site struct {
	*conformance.Driver
	*vcenter
}

func newSite(t *testing.T, settings protocol.Settings) (s site) {
	t.Parallel()
	s.Driver = conformance.NewDriver(t, conformance.Subject{Adapter: Subject.Adapter, Start: func(t *testing.T, tap *conformance.Tap) conformance.Cloud {
		s.vcenter = start(t, tap)
		return s.cloud().With(settings)
	}})
	return s
}

func (s site) set(settings protocol.Settings) { maps.Copy(s.Settings, settings) }

func (s site) launchOne() protocol.Resource {
	s.Helper()
	return s.Launch(s.Order(1))[0]
}

func (s site) act(action model.Action, target protocol.Target) {
	s.Helper()
	s.Call(protocol.Act, protocol.Input{Action: action, Targets: []protocol.Target{target}})
}

func (s site) refused(verb protocol.Verb, in protocol.Input, kind model.FaultKind, words string) {
	s.Helper()
	fault := s.Try(verb, in).Fault
	if fault == nil || fault.Kind != kind {
		s.Fatalf("%s ended in %#v, want %s with %q", verb, fault, kind, words)
	}
	harness.Contains(s.T, fault.Message, words)
}

func (s site) fail(method string, fault types.BaseMethodFault) {
	locked(func() { s.faults[method] = fault })
}

func (s site) count(method string) (count int) {
	locked(func() {
		count = len(slices.DeleteFunc(slices.Clone(s.calls), func(call string) bool { return call != method }))
	})
	return count
}

// change does to a machine what no call can.
func (s site) change(key string, change func(*simulator.VirtualMachine)) {
	self := s.machine(key).Self
	locked(func() { change(s.model.Map().Get(self).(*simulator.VirtualMachine)) })
}

func (s site) finder() *find.Finder {
	finder := find.NewFinder(s.admin.Client)
	datacenter, err := finder.DefaultDatacenter(s.Context())
	harness.Must(s.T, err)
	return finder.SetDatacenter(datacenter)
}

func (s site) wantInventory(want ...string) {
	s.Helper()
	if got := s.Inventory(); !slices.Equal(got, want) {
		s.Errorf("vCenter has %q, want %q", got, want)
	}
}
