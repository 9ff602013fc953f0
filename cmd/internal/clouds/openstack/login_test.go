package openstack

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cluster/tortuga/adapters/protocol"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

func write(t *testing.T, dir, name, text string) string {
	harness.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	return filepath.Join(dir, name)
}

func TestEveryLogInLeadsToOneAccount(t *testing.T) {
	d := drive(t, newFake())
	account, endpoint, dir := d.Call(protocol.Check, protocol.Input{}).Account, d.Settings["endpoint"], t.TempDir()
	file := write(t, dir, "clouds.yaml", fmt.Sprintf(`clouds:
  lab: {auth: {auth_url: %q, username: alice, project_name: physics, project_id: %s, user_domain_name: Default}}
  byid: {auth: {auth_url: %[1]q, user_id: a11ce, password: %[3]q, project_name: physics, domain_id: default}}
  stale: {auth: {auth_url: %[1]q, username: alice, password: old, project_id: gone}}
  bare: {region_name: RegionOne}
`, endpoint, projectID, password))
	write(t, dir, "secure.yaml", fmt.Sprintf("clouds: {lab: {auth: {password: %q}}}", password))
	bare := with(d, protocol.Settings{"endpoint": "", "username": "", "password": "", "project_name": ""})
	for name, c := range map[string]struct {
		settings protocol.Settings
		env      []string
	}{
		"Univa's keys": {settings: protocol.Settings{
			"url": strings.Replace(endpoint, "/v3", "/v2.0", 1), "username": "alice", "password": password, "tenant_id": projectID, "tenant_name": "physics", "image": "", "image_id": imageID}},
		"two domains": {settings: protocol.Settings{
			"endpoint": endpoint, "username": "bob", "password": password, "user_domain_name": "ldap", "project_name": "physics", "project_domain_id": "default"}},
		"application credential": {protocol.Settings{
			"endpoint": endpoint, "application_credential_id": credentialID, "application_credential_secret": credentialSecret, "project_name": "physics"},
			[]string{"OS_CLOUD=elsewhere", "OS_REGION_NAME=elsewhere"}},
		"clouds.yaml":           {settings: protocol.Settings{"cloud": "lab", "clouds_file": file}},
		"a user ID":             {settings: protocol.Settings{"cloud": "byid", "clouds_file": file}},
		"settings over a cloud": {settings: protocol.Settings{"cloud": "stale", "clouds_file": file, "password": password, "project_name": "physics"}},
		"OS_CLOUD":              {env: []string{"OS_CLOUD=lab", "OS_CLIENT_CONFIG_FILE=" + file}},
		"openrc": {env: []string{"OS_AUTH_URL=" + endpoint, "OS_USERNAME=bob", "OS_PASSWORD=" + password, "OS_USER_DOMAIN_NAME=ldap",
			"OS_PROJECT_NAME=physics", "OS_PROJECT_DOMAIN_ID=default", "OS_REGION_NAME=RegionOne", "OS_INTERFACE=public"}},
	} {
		other := with(bare, c.settings)
		other.Env = slices.Concat(d.Env, c.env)
		if answer := other.Try(protocol.Check, protocol.Input{}); answer.Account != account {
			t.Errorf("%s: the account is %q, want %q (%v)", name, answer.Account, account, answer.Fault)
		}
	}
	for cloud, words := range map[string]string{"bare": "no auth section", "absent": "not found"} {
		wantFault(t, with(bare, protocol.Settings{"cloud": cloud, "clouds_file": file}).Try(protocol.Check, protocol.Input{}).Fault, model.Rejected, words)
	}
}

func TestCheckSaysWhatIsWrong(t *testing.T) {
	d := drive(t, newFake())
	for _, c := range []struct {
		key, value string
		kind       model.FaultKind
		words      string
	}{
		{"password", "wrong", model.BadCredentials, "HTTP 401: The request you have made requires authentication."},
		{"username", "", model.BadCredentials, "set username"},
		{"endpoint", "", model.Rejected, "set endpoint"},
		{"project_name", "", model.Rejected, "no project"},
		{"region", "Mars", model.Rejected, "RegionOne"},
		{"interface", "internal", model.Rejected, "catalog lacks"},
		{"flavor", "m1", model.Rejected, `no flavor "m1"`},
		{"fallback_types", "m1.large,m9", model.Rejected, `no flavor "m9"`},
		{"image", "a&status=queued", model.Rejected, "no image"},
		{"image", groupID, model.Rejected, "no image"},
		{"networks", "public", model.Rejected, "no network"},
		{"security_groups", "default,web", model.Rejected, `no security group "web"`},
		{"keypair", "mine", model.Rejected, "no key pair"},
		{"fallback_zones", "annex:host7,attic", model.Rejected, `no availability zone "attic"`},
	} {
		wantFault(t, with(d, protocol.Settings{c.key: c.value}).Try(protocol.Check, protocol.Input{}).Fault, c.kind, c.words)
	}
	other := with(d, protocol.Settings{"project_id": projectID, "project_name": "chemistry"})
	wantFault(t, other.Try(protocol.Check, protocol.Input{}).Fault, model.Rejected, "name another")
}

func TestRegionsAreAccountsOfTheirOwn(t *testing.T) {
	f := newFake()
	f.regions = []string{"east", "west"}
	d := drive(t, f)
	wantFault(t, d.Try(protocol.List, protocol.Input{}).Fault, model.Rejected, "set region")
	east, west := with(d, protocol.Settings{"region": "east"}), with(d, protocol.Settings{"region": "west"})
	if account := east.Call(protocol.List, protocol.Input{}).Account; account == west.Call(protocol.List, protocol.Input{}).Account {
		t.Errorf("both regions are %s", account)
	}
}

func TestTLSIsVerified(t *testing.T) {
	f := newFake()
	f.tls = true
	d := drive(t, f)
	wantFault(t, d.Try(protocol.Check, protocol.Input{}).Fault, model.Rejected, "set cacert")
	with(d, protocol.Settings{"insecure": "True"}).Call(protocol.Check, protocol.Input{})
	connection, err := tls.Dial("tcp", strings.TrimPrefix(f.url, "https://"), &tls.Config{InsecureSkipVerify: true})
	harness.Must(t, err)
	defer connection.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: connection.ConnectionState().PeerCertificates[0].Raw})
	with(d, protocol.Settings{"cacert": write(t, t.TempDir(), "ca.pem", string(certificate))}).Call(protocol.Check, protocol.Input{})
}
