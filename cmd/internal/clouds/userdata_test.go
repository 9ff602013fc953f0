package clouds_test

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cluster/tortuga/adapters/protocol"
	"cluster/tortuga/cmd/internal/demo/rack"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

func (s *site) refusesAgent(join string) {
	s.Helper()
	ended, _ := s.run(join)
	contains(s.TB, (<-ended).Error(), "not one that the platform lists")
}

func TestSharedUserDataEnrolsEachListedInstanceOnce(t *testing.T) {
	s := newSite(t)
	s.Add(2)
	s.AwaitNodes(2, model.Provisioned)
	s.Add(1)
	nodes := s.AwaitNodes(3, model.Provisioned)
	first := s.joinOf(nodes[0])
	s.refusesAgent(strings.Replace(first, "guest-m-1", "guest-m-9", 1))
	s.refusesAgent(strings.Replace(first, "guest-m-1", "guest-m-3", 1)) // of the other request
	s.refusesAgent(strings.Replace(first, ".guest-m-1", "0.guest-m-1", 1))
	_, stop := s.run(first)
	s.AwaitState("c1", model.Installed)
	stop()
	s.refusesAgent(first)
	s.run(s.joinOf(nodes[1]))
	s.AwaitState("c2", model.Installed)
}

func TestOwnUserDataEnrolsOnlyItsMachine(t *testing.T) {
	s := newSiteWith(t, "")
	s.Add(2)
	nodes := s.AwaitNodes(2, model.Provisioned)
	s.refusesAgent(strings.Replace(s.joinOf(nodes[0]), nodes[0].Instance.Name, nodes[1].Instance.Name, 1))
	s.run(s.joinOf(nodes[1]))
	s.AwaitState("c2", model.Installed)
}

func TestAnInstanceThatBootsBeforeItIsRecordedWaits(t *testing.T) {
	s := newSite(t)
	stall := make(chan struct{})
	s.with(func() { s.stalls[protocol.Create], s.listed = stall, func(r *protocol.Resource) { r.ID = "" } })
	s.Add(1)
	s.awaitMachines(1)
	node := s.Node("c1")
	node.Instance.ID = "m-1"
	s.run(s.joinOf(node))
	s.awaitListings(3)
	close(stall)
	s.AwaitState("c1", model.Installed)
}

func (s *site) template(key, text string) {
	harness.Must(s.TB, os.WriteFile(filepath.Join(s.Root.Config(), "own.tmpl"), []byte(text), 0o644))
	s.Run("adapter-mgmt update -r scripted -p Default -d user_data_script_template -d cloud_init_script_template -s " + key + "=own.tmpl")
}

// userData launches one more node.
func (s *site) userData() (data string) {
	s.Helper()
	count := len(s.Nodes()) + 1
	s.Add(1)
	s.AwaitNodes(count, model.Provisioned)
	s.with(func() { data = s.machines[count-1].userData })
	return data
}

func TestTemplatesAreAddedToOurUserDataOrRefusedBeforeALaunch(t *testing.T) {
	s := newSiteWith(t, "", "user_data_script_template=bootstrap.debian.tmpl", `dns_domain=a"b.example`, "dns_nameservers=192.0.2.53 192.0.2.54")
	if data := s.userData(); !strings.HasPrefix(data, "#cloud-config\n") || len(data) > 2500 {
		t.Errorf("a stock name gives:\n%s", data)
	}
	s.template("user_data_script_template", "\ufeff\r\n#!/usr/bin/env python3\r\n### SETTINGS\r\nprint(port)\r\n")
	contains(t, s.userData(), "\r\n\r\n#!/usr/bin/env python3\ninstallerHostName = ", `dns_domain = "a\"b.example"`, `dns_nameservers = ["192.0.2.53","192.0.2.54"]`, "None\nprint(port)\n", "joining join")
	s.template("cloud_init_script_template", "#cloud-config\nfqdn: {{ fqdn }}\n{% if not override_dns_domain %}packages: [vim]{% endif %}\n")
	contains(t, s.userData(), "fqdn: c3.", "packages: [vim]", "joining join")

	const add = "add-nodes --software-profile compute -n1"
	for text, message := range map[string]string{"packages: [vim]": "start it with the line #cloud-config", "#cloud-config\n\tpackages: [": "YAML", "#cloud-config\n{{ nothing }}": "cannot be rendered", "": "#cloud-config"} {
		s.template("cloud_init_script_template", text)
		s.refuses(add, "own.tmpl", message)
	}
	s.template("user_data_script_template", "echo hello")
	s.refuses(add, "is not a script")
	s.template("cloud_init_script_template", "#cloud-config\n# caf\xe9")
	s.refuses(add, "not UTF-8")
	s.template("user_data_script_template", "#!/bin/sh\necho caf\xe9")
	contains(t, s.userData(), base64.StdEncoding.EncodeToString([]byte("#!/bin/sh\necho caf\xe9")))
	harness.Must(t, rack.WriteFiles(s.Root.Puppet(), map[string]string{"data/tortuga-compute.yaml": "tortuga::config::proxy_uri: http://127.0.0.1:9\ntortuga::config::proxy_user: a\ntortuga::config::proxy_password: b\n"}))
	s.refuses(add, "proxy has a password")
	s.AwaitNodes(4, model.Provisioned)
}

func TestUserDataMayFillThePlatformsLimitButNotPassIt(t *testing.T) {
	const limit, start = 16 << 10, "#!/bin/sh\n#"
	s := newSite(t)
	s.template("user_data_script_template", start)
	room := limit - len(s.userData())
	s.template("user_data_script_template", start+strings.Repeat("x", room))
	if size := len(s.userData()); size != limit {
		t.Errorf("the user data has %d bytes", size)
	}
	s.template("user_data_script_template", start+strings.Repeat("x", room+1))
	s.refuses("add-nodes --software-profile compute -n1", "16385 bytes")
}
