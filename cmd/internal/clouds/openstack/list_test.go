package openstack

import (
	"net/http"
	"testing"

	"cluster/tortuga/adapters/protocol"
	"cluster/tortuga/cmd/internal/clouds/conformance"
	"cluster/tortuga/store/model"
)

func TestADownCellFailsTheListing(t *testing.T) {
	f := newFake()
	d := drive(t, f)
	made := d.Launch(d.Order(3))
	f.with(func() { f.server(made[0].ID).remote, f.cellDown = true, func(*http.Request) bool { return true } })
	wantFault(t, d.Try(protocol.List, protocol.Input{}).Fault, model.Unclear, "not answering")
	wantFault(t, remove(d, made[0]), model.Unclear, "not answering")

	f.with(func() { f.cellDown = func(r *http.Request) bool { return r.URL.Query().Has("tags") } })
	wantFault(t, d.Try(protocol.List, protocol.Input{}).Fault, model.Unclear, "left server "+made[0].ID+" out")
}

func TestServersMayGoDuringAListing(t *testing.T) {
	f := newFake()
	d := drive(t, f)
	d.Launch(d.Order(f.pageSize + 3))
	f.with(func() {
		f.intercept = func(r *http.Request) (int, any) {
			if query := r.URL.Query(); query.Has("marker") {
				f.destroy(query.Get("marker"))
			} else if query.Has("tags") {
				f.destroy(f.servers[0].id)
			}
			return 0, nil
		}
	})
	if listed := d.List(); len(listed) != f.pageSize+2 {
		t.Errorf("%d servers are listed", len(listed))
	}
}

func TestOthersServersCostNoRequestEach(t *testing.T) {
	d := drive(t, newFake())
	other := *d
	other.Installer = "fedcba9876543210"
	theirs := other.Launch(other.Order(8))
	requests := 0
	d.Tap.Set(func(bool) conformance.Verdict { requests++; return conformance.Verdict{} })
	listed := d.List()
	if d.Tap.Set(nil); len(listed) > 0 || requests > 4 {
		t.Errorf("%d requests listed %+v", requests, listed)
	}
	wantFault(t, remove(d, theirs[0]), model.Rejected, "lacks this installer's tag")
	wantFault(t, act(d, model.StopAction, theirs[0]), model.Rejected, "lacks this installer's tag")
	other.Await(model.InstanceRunning, theirs...)
}

func TestAnAnswerWithoutServersIsNoListing(t *testing.T) {
	f := newFake()
	d := drive(t, f)
	f.answer("/servers", http.StatusOK, object{})
	wantFault(t, d.Try(protocol.List, protocol.Input{}).Fault, model.Unclear, "not a list")
}

func TestFailedBuildsSayWhy(t *testing.T) {
	f := newFake()
	d := drive(t, f)
	d.Refuse(model.NoCapacity)
	failed := d.Await(model.InstanceFailed, create(d, d.Order(1)).Resources...)[0]
	for words, kind := range map[string]model.FaultKind{
		"Exceeded maximum number of retries. Exhausted all hosts available":                                    model.NoCapacity,
		"Failed to allocate the network(s) with error No fixed IP addresses available for network: 2222":       model.NoCapacity,
		"Build of instance 1 aborted: VolumeSizeExceedsAvailableQuota: Requested volume exceeds allowed quota": model.OverQuota,
		"Build of instance 1 aborted: Flavor's disk is too small for requested image.":                         model.Rejected,
		"Build of instance 1 aborted: Failure prepping block device.":                                          model.Unclear,
	} {
		f.with(func() { f.server(failed.ID).fault = words })
		wantFault(t, d.List()[0].Fault, kind, words)
	}
}
