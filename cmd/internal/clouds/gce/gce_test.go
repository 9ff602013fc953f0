package gce

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cluster/tortuga/adapters/protocol"
	"cluster/tortuga/cmd/internal/clouds/conformance"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

func TestMain(m *testing.M) { conformance.Main(m, Subject.Adapter) }

func TestConformance(t *testing.T) { conformance.Run(t, Subject) }

// setUp also returns the project, for a test to look into and upset.
func setUp(t *testing.T, settings protocol.Settings) (*conformance.Driver, *project) {
	t.Parallel()
	p := newProject()
	d := conformance.NewDriver(t, conformance.Subject{Adapter: Subject.Adapter, Start: p.start})
	d.Cloud = d.With(settings)
	return d, p
}

// answerWith gives an answer to the next few requests whose paths end in suffix.
func (p *project) answerWith(suffix string, times int, answer any) {
	p.with(func() {
		p.upset = func(r *http.Request) any {
			if !strings.HasSuffix(r.URL.Path, suffix) || times == 0 {
				return nil
			}
			times--
			return answer
		}
	})
}

func wantFault(d *conformance.Driver, fault *model.Fault, kind model.FaultKind, words string) {
	d.Helper()
	if fault == nil || fault.Kind != kind || !strings.Contains(fault.Message, words) || len(fault.Message) > 400 {
		d.Errorf("the fault is %#v, want %s with %q", fault, kind, words)
	}
}

func create(d *conformance.Driver, order *protocol.Order) conformance.Answer {
	d.Helper()
	return d.Try(protocol.Create, protocol.Input{Order: order})
}

func TestCredentials(t *testing.T) {
	d, _ := setUp(t, protocol.Settings{"json_keyfile": ""})
	d.Call(protocol.Check, protocol.Input{}) // with the default credentials

	garbage := filepath.Join(t.TempDir(), "garbage.json")
	harness.Must(t, os.WriteFile(garbage, []byte("a secret, but no JSON"), 0o600))
	tokenURL := strings.TrimSuffix(d.Settings["endpoint"], "/compute/v1") + "/token"
	for file, words := range map[string]string{writeKeyFile(t, newKey(), tokenURL): "invalid_grant", garbage: "cannot log in", garbage + ".missing": "no such file"} {
		d.Settings["json_keyfile"] = file
		wantFault(d, create(d, d.Order(1)).Fault, model.BadCredentials, words)
	}

	d.Settings["json_keyfile"] = ""
	d.Tap.Set(func(bool) conformance.Verdict { return conformance.Verdict{Refuse: true} })
	wantFault(d, d.Try(protocol.List, protocol.Input{}).Fault, model.Unclear, "cannot log in")
}

func TestCheckNamesWhatIsWrong(t *testing.T) {
	d, p := setUp(t, nil)
	good := d.Cloud
	for words, settings := range map[string]protocol.Settings{
		"machineTypes/huge":     {"type": "huge"},
		"family/debian-7":       {"image_family": "debian-cloud/debian-7"},
		"image_url does not":    {"image_family": "", "image_url": "compute-7"},
		"needs 20 GB":           {"image_family": "", "image": "compute-7", "disksize": "10"},
		"networks/other":        {"network": "other"},
		"subnetworks/slow":      {"networks": "shared/storage:slow"},
		"with the flags":        {"networks": "default::public"},
		"only one":              {"networks": "default::primary,shared/storage:fast:primary"},
		"acceleratorTypes/none": {"accelerators": "none:1"},
		"is not TYPE:COUNT":     {"accelerators": "nvidia-tesla-t4"},
	} {
		d.Cloud = good.With(settings)
		wantFault(d, d.Try(protocol.Check, protocol.Input{}).Fault, model.Rejected, words)
	}
	d.Cloud = good
	p.answerWith("/disks", 1, refusal{http.StatusForbidden, "forbidden", "Required 'compute.disks.list' permission"})
	wantFault(d, d.Try(protocol.Check, protocol.Input{}).Fault, model.BadCredentials, "compute.disks.list")
}
