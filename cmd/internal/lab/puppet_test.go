//go:build lab

package lab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

// confinePuppet covers the system's folders that Puppet or apt might write to, and stops Facter asking clouds for metadata.
func confinePuppet(t *testing.T) {
	for _, dir := range []string{"/etc", "/var"} {
		sh(t, `layer=$(mktemp -d -p /run); mkdir $layer/upper $layer/work
			mount -t overlay overlay -o lowerdir=%[1]s,upperdir=$layer/upper,workdir=$layer/work %[1]s`, dir)
		t.Cleanup(func() { sh(t, "umount --lazy %s", dir) })
	}
	blockCloudFacts(t)
}

const facterSettings = `facts: { blocklist: ["EC2", "GCE", "az_metadata", "cloud"] }`

func blockCloudFacts(t *testing.T) {
	write(t, "/etc/facter", files{"facter.conf": facterSettings})
	// Facter only warns of a file that it cannot read. This resolves no fact.
	blocked := sh(t, `ruby -r facter -e 'puts Facter::Options[:blocked_facts].sort.uniq.join(" ")'`)
	if blocked != "az_metadata cloud ec2_metadata ec2_userdata gce" {
		t.Fatalf("Facter blocks only %q", blocked)
	}
}

type files map[string]string

func write(t *testing.T, dir string, content files) {
	t.Helper()
	for name, text := range content {
		path := filepath.Join(dir, name)
		harness.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		harness.Must(t, os.WriteFile(path, []byte(text+"\n"), 0o644))
	}
}

// site is an installer with the profiles "compute" and "Web", whose nodes are real agents in folders of their own.
type site struct {
	*harness.Installer
	t *testing.T
	// marks is where classes leave their files, and states holds each agent's folder.
	marks, states string
	added         int
}

func newSite(t *testing.T) *site {
	confinePuppet(t)
	s := &site{t: t, marks: t.TempDir(), states: t.TempDir(), Installer: quickstart(t)}
	s.Run("create-software-profile Web --no-os-media-required --max-nodes none")
	s.Run("set-profile-mapping --software-profile Web --hardware-profile compute")
	return s
}

// add makes the next of n1, n2 and so on.
func (s *site) add(profile string, more ...string) string {
	s.added++
	s.Run(fmt.Sprintf("add-nodes --installed --software-profile %s --mac-addr 52:54:00:00:01:%02x", profile, s.added), more...)
	return fmt.Sprint("n", s.added)
}

func (s *site) join(node string) *exec.Cmd {
	return s.start(node, "--join "+strings.TrimSpace(s.Run("get-join-token", node)))
}

func (s *site) start(node, flags string) *exec.Cmd {
	return daemon(s.t, "%s/tortuga-agent run --state %s/%s %s", harness.Programs, s.states, node, flags)
}

// installed waits for nodes, and gives up on one that fails.
func (s *site) installed(nodes ...string) {
	s.t.Helper()
	for _, name := range nodes {
		harness.Eventually(s.t, name+" to be Installed", func() bool {
			node := s.Node(name)
			if node.Puppet.Is(model.RunFailed) {
				s.t.Fatal(s.Run("get-puppet-log", name))
			}
			// One that was added with --installed is so before its agent has joined.
			return node.State == model.Installed && node.LastStep().Stage == model.StageReady
		})
	}
}

// mark is Puppet code that keeps a text in the file NODE.NAME.
func (s *site) mark(name, text string) string {
	return fmt.Sprintf(`file { "%s/${facts['hostname']}.%s": content => "%s" }`, s.marks, name, text)
}

func (s *site) class(name, body string) {
	write(s.t, s.Root.Puppet(), files{"modules/" + name + "/manifests/init.pp": "class " + name + " { " + body + " }"})
}

func (s *site) data(name, text string) {
	write(s.t, s.Root.Puppet(), files{"data/tortuga-" + name + ".yaml": text})
}

// marked checks every mark, each written as NODE.NAME=TEXT.
func (s *site) marked(want ...string) {
	s.t.Helper()
	entries, err := os.ReadDir(s.marks)
	harness.Must(s.t, err)
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name()+"="+harness.ReadFile(s.t, s.marks, entry.Name()))
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		s.t.Fatalf("the marks are\n%q, want\n%q", got, want)
	}
}

// update runs one to its end, which must print each of the results.
func (s *site) update(flags string, results ...string) {
	s.t.Helper()
	harness.Contains(s.t, s.Run("schedule-update --wait "+flags), results...)
}

func (s *site) refuses(line string, parts ...string) {
	s.t.Helper()
	result := s.Try(line)
	if result.Code == 0 {
		s.t.Errorf("%s succeeded", line)
	}
	harness.Contains(s.t, result.Out+result.Err, parts...)
}

func TestPuppetClassesChangeTheirProfilesNodesOnly(t *testing.T) {
	s := newSite(t)
	s.join(s.add("Web"))
	s.join(s.add("compute"))
	s.installed("n1", "n2")
	sh(t, "test ! -e %s/n1/puppet", s.states) // without classes it needs none

	kit := t.TempDir()
	write(t, kit, files{"modules/sample/manifests/client.pp": "class sample::client { " + s.mark("kit", "${swprofilename}") + " }",
		"kit.json": `{"name": "sample", "version": "1.0", "iteration": "0", "puppet_modules": ["modules/sample"],
			"components": [{"name": "client", "puppet_class": "sample::client"}]}`})
	build := s.Command("kits build", kit)
	build.Dir = t.TempDir()
	s.Run("install-kit", filepath.Join(build.Dir, filepath.Base(strings.TrimSpace(harness.Start(t, build)().Out))))
	s.Run("enable-component --software-profile Web client")
	s.class("web", s.mark("web", "${lookup('colour')}"))
	s.data("Web", "version: 5\nclasses:\n  - web\ncolour: green")

	s.update("--noop", "n1: would change", "1 node")
	s.marked()
	s.update("", "n1: changed", "1 node")
	s.marked("n1.kit=Web", "n1.web=green")
	if log := s.Run("get-puppet-log n1"); strings.Contains(log, "Warning") {
		t.Errorf("a plain run warns:\n%s", log)
	}

	// Fetching the code again would sweep this away.
	witness := filepath.Join(s.states, "n1/puppet/code/witness")
	sh(t, "touch %s", witness)
	s.update("", "n1: unchanged")
	sh(t, "test -e %s", witness)
	if reports := sh(t, "find %s -path '*/reports/*'", s.states); reports != "" {
		t.Errorf("reports pile up on the node:\n%s", reports)
	}

	s.class("base", s.mark("base", "${lookup('colour')}"))
	s.data("extra", "classes: [base]\ncolour: grey")
	s.update("", "3 nodes: 3 changed")
	s.marked("head.base=grey", "n1.base=green", "n1.kit=Web", "n1.web=green", "n2.base=grey")
}

func TestPuppetFailureIsShownAndStopsTheBatches(t *testing.T) {
	s := newSite(t)
	s.join(s.add("Web"))
	s.join(s.add("Web"))
	s.installed("n1", "n2")
	term := openTerminal(t, s.Installer, "tortuga")
	term.see("n2")
	term.tmux("resize-window -x 200 -y 50")

	s.class("web", "fail('out of cheese')")
	s.data("Web", "classes: [web]")
	s.refuses("schedule-update --wait --batch 1", "n1: failed: out of cheese (file: modules/web/manifests/init.pp, line: 1, column: 13)\n", "stopped with 1 node left")
	harness.Contains(t, s.Run("get-node-status --node n1"), "out of cheese")
	harness.Contains(t, s.Run("get-puppet-log n1"), "out of cheese", "web/manifests/init.pp")
	term.see("out of cheese")
	if s.Node("n2").Puppet != nil {
		t.Error("the second batch ran")
	}

	// A resource fails later than a class does, and with another exit status.
	s.class("web", "if $facts['hostname'] == 'n1' { exec { '/bin/false': } }")
	s.refuses("schedule-update --wait --batch 1 --max-failures 1", "n1: failed: '/bin/false' returned 1", "n2: unchanged")
}

func TestPuppetMustSucceedBeforeANodeIsInstalledAndCatchesUpLater(t *testing.T) {
	s := newSite(t)
	s.class("web", "fail('not yet')")
	s.data("Web", "classes: [web]")
	agent := s.join(s.add("Web"))
	harness.Eventually(t, "the first run to fail", func() bool { return strings.Contains(s.Node("n1").Message, "not yet") })
	if state := s.Node("n1").State; state == model.Installed {
		t.Fatalf("n1 is %s", state)
	}

	s.class("web", s.mark("web", "first"))
	s.update("--noop", "would change")
	if state := s.Node("n1").State; state == model.Installed {
		t.Fatalf("a trial made n1 %s", state)
	}
	s.update("", "n1: changed")
	s.installed("n1")

	stop(agent)
	harness.Eventually(t, "n1 to be away", func() bool { return s.Try("ping n1").Code != 0 })
	s.class("web", s.mark("web", "second"))
	s.update("", "n1: "+string(model.Due))
	s.marked("n1.web=first")
	s.start("n1", "")
	harness.Eventually(t, "the missed run", func() bool { return s.Node("n1").Puppet.Is(model.Changed) })
	s.marked("n1.web=second")
}

func TestPuppetGetsAProfilesPackagesRepositoriesAndProxy(t *testing.T) {
	s := newSite(t)
	s.join(s.add("Web"))
	s.installed("n1")
	s.Run("update-puppet-settings Web --add-package no-such-package --add-repository", "local=[trusted=yes] /repos/local ./")
	s.class("web", `require tortuga::packages
		notice("${tortuga::packages::names} ${tortuga::packages::repositories} ${settings::http_proxy_host}:${settings::http_proxy_port}")`)
	s.data("Web", "classes: [web]\ntortuga::config::puppet_proxy_http_host: "+installerIP+"\ntortuga::config::puppet_proxy_http_port: 3129")
	s.update("--noop", "n1: would change")
	harness.Contains(t, s.Run("get-puppet-log n1"), "[no-such-package]", "local => [trusted=yes] http://"+installerIP+":", "/repos/local ./", installerIP+":3129",
		"File[/etc/apt/sources.list.d/tortuga-local.list]", "Exec[tortuga: install packages]")
	sh(t, "test ! -e /etc/apt/sources.list.d/tortuga-local.list")
}

func TestPuppetTakesGetTortugaNodeAsItsClassifier(t *testing.T) {
	s := newSite(t)
	s.add("Web")
	s.add("compute")
	s.class("web", `notice("${swprofilename} on ${hwprofilename} from ${primary_installer_hostname}")`)
	s.data("Web", "classes: [web]")
	apply := func(node string) harness.Result {
		dir := t.TempDir()
		command := exec.Command("puppet", "apply", "--color=false", "--confdir", dir, "--vardir", dir, "--modulepath", s.Root.Puppet()+"/modules", "--certname", node,
			"--node_terminus", "exec", "--external_nodes", filepath.Join(string(s.Root), "bin/get-tortuga-node"), "--execute", "")
		command.Env = s.Env
		return harness.Start(t, command)()
	}
	known := apply("n1.lab")
	harness.Contains(t, known.Out+known.Err, "Web on compute from head.lab")
	if bare := apply("n2.lab"); bare.Code != 0 || strings.Contains(bare.Out, "Class[Web]") {
		t.Errorf("a node without classes: %+v", bare)
	}
	if unknown := apply("stranger.lab"); unknown.Code == 0 {
		t.Errorf("an unknown node: %+v", unknown)
	}
}
