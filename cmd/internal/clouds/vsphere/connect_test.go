package vsphere

import (
	"encoding/pem"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vmware/govmomi/vim25/soap"

	"cluster/tortuga/adapters/protocol"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

func (s site) caFile() string {
	file := filepath.Join(s.TempDir(), "ca.pem")
	harness.Must(s.T, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.server.Certificate().Raw}), 0o600))
	return file
}

func TestThePasswordGoesOnlyToATrustedServer(t *testing.T) {
	s := newSite(t, protocol.Settings{"thumbprint": ""})
	logins := s.count("Login")
	s.Env = append(s.Env, "GOVC_INSECURE=1")
	s.refused(protocol.Check, protocol.Input{}, model.Rejected, "set ca_file or thumbprint")
	s.set(protocol.Settings{"thumbprint": "AB:CD"})
	s.refused(protocol.Check, protocol.Input{}, model.Rejected, "another thumbprint")
	if s.count("Login") != logins {
		t.Error("the adapter logged in")
	}
	s.set(protocol.Settings{"thumbprint": strings.ToLower(soap.ThumbprintSHA1(s.server.Certificate()))})
	s.Call(protocol.Check, protocol.Input{})
	s.set(protocol.Settings{"thumbprint": "", "ca_file": s.caFile(), "endpoint": "", "hostname": s.server.Listener.Addr().String()})
	harness.Contains(t, s.Call(protocol.Check, protocol.Input{}).Message, "clones of "+template, "LocalDS_0", "hosts: 2")
}

func TestGovcVariablesFillInForSettings(t *testing.T) {
	s := newSite(t, nil)
	account := s.Call(protocol.List, protocol.Input{}).Account
	s.set(protocol.Settings{"endpoint": "", "thumbprint": "", "username": "", "password": "", "cluster": ""})
	s.refused(protocol.Check, protocol.Input{}, model.Rejected, "set hostname")
	address := url.URL{Scheme: "https", Host: s.server.Listener.Addr().String(), User: url.UserPassword(username, "stale")}
	s.Env = append(s.Env, "GOVC_URL="+address.String(), "GOVC_TLS_CA_CERTS="+s.caFile(), "GOVC_RESOURCE_POOL=/DC0/host/DC0_H0/Resources")
	s.refused(protocol.Check, protocol.Input{}, model.BadCredentials, "InvalidLogin")
	s.Env = append(s.Env, "GOVC_PASSWORD="+password)
	checked := s.Call(protocol.Check, protocol.Input{})
	if harness.Contains(t, checked.Message, "hosts: 1"); checked.Account != account {
		t.Errorf("the account %s became %s", account, checked.Account)
	}
}

func TestWhatIsMissingIsNamedAndSessionsEnd(t *testing.T) {
	s := newSite(t, nil)
	logins, good := s.count("Login"), s.Cloud
	for _, key := range strings.Fields("datacenter cluster pool hypervisor path datastore label network template customization_spec") {
		s.Cloud = good.With(protocol.Settings{key: "nowhere"})
		s.refused(protocol.Check, protocol.Input{}, model.Rejected, "nowhere")
	}
	s.Cloud = good.With(protocol.Settings{"template": "", "disksize": "8"})
	s.refused(protocol.Check, protocol.Input{}, model.Rejected, "disksize is in MB")
	s.Cloud = good.With(protocol.Settings{"network": "DVS0"})
	s.refused(protocol.Check, protocol.Input{}, model.Rejected, "port groups")
	s.Cloud = good
	s.launchOne()
	if in, out := s.count("Login")-logins, s.count("Logout"); in != out {
		t.Errorf("%d sessions began and %d ended", in, out)
	}
}
