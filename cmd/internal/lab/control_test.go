//go:build lab

package lab

import (
	"path/filepath"
	"strings"
	"testing"

	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

// commit adds files to a repository, which it makes if need be.
func commit(t *testing.T, repo string, content files) string {
	write(t, repo, content)
	sh(t, `cd %s; export GIT_CONFIG_GLOBAL=/dev/null; git init -q -b main; git add -A
		git -c user.name=Lab -c user.email=lab@example.org commit -qm change`, repo)
	return repo
}

func TestPuppetAppliesAControlRepositoryWithTerraformData(t *testing.T) {
	s := newSite(t)
	module := commit(t, t.TempDir(), files{"manifests/init.pp": "class motd (String $text) { " + s.mark("motd", "${text}") + " }"})
	repo := commit(t, t.TempDir(), files{
		"Puppetfile":       "mod 'motd', :git => '" + module + "', :branch => 'main'",
		"environment.conf": "# Ours first.\nmodulepath = site:modules:$basemodulepath\nconfig_version = scripts/only-on-a-server.sh",
		"hiera.yaml": "version: 5\ndefaults: {datadir: data, data_hash: yaml_data}\nhierarchy:\n" +
			"  - {name: All, paths: ['role/%{facts.role}.yaml', common.yaml, terraform_data.yaml]}",
		"data/common.yaml":               "motd::text: common\nprofile::gpu::peers: \"%{alias('terraform.tag_ip.gpu')}\"",
		"data/role/web.yaml":             "motd::text: \"%{facts.dc} of %{lookup('terraform.data.domain_name')}\"",
		"site/profile/manifests/gpu.pp":  "class profile::gpu (Array $peers) { " + s.mark("gpu", "${peers.join(' ')}") + " }",
		"site/profile/manifests/spec.pp": `class profile::spec { assert_type(Integer[1], lookup("terraform.instances.${::hostname}.specs.cpus")) }`,
		"manifests/site.pp": `node default {
			include profile::spec
			if 'gpu' in lookup("terraform.instances.${::hostname}.tags") { include profile::gpu }
			if $facts['role'] == 'web' { include motd }
		}
		node 'n2' { ` + s.mark("named", "yes") + " }",
	})
	s.Run("update-puppet-settings Web --terraform-data --facts role=web;dc=us --repo", repo)
	s.Run("update-puppet-settings compute --repo", repo, "--terraform-data")
	s.add("Web", "--tags", "gpu=a100")
	s.add("compute")
	s.join("n2")
	s.installed("n2")
	s.join("n1")
	s.installed("n1")
	s.marked("n1.gpu=10.77.0.2", "n1.motd=us of lab", "n2.named=yes")

	updates := func() int { return strings.Count(s.Run("events --no-follow"), "UPDATE done") }
	harness.Eventually(t, "n2 to hear of n1's hardware", func() bool { return updates() > 0 })
	before := updates()
	for range 3 {
		s.add("compute", "--tags", "gpu=a100")
	}
	harness.Eventually(t, "an update that nobody asked for", func() bool { return updates() > before })
	s.marked("n1.gpu=10.77.0.2 10.77.0.4 10.77.0.5 10.77.0.6", "n1.motd=us of lab", "n2.named=yes")
	if count := updates() - before; count != 1 {
		t.Errorf("one batch of changes made %d updates", count)
	}
}

func TestPuppetAppliesTheOlderLayoutAtARef(t *testing.T) {
	s := newSite(t)
	module := commit(t, t.TempDir(), files{"manifests/init.pp": "class server ($greeting) { " + s.mark("server", "${greeting} ${hiera('tier')}") + " }"})
	sh(t, "git -C %s tag 1.0.0", module)
	commit(t, module, files{"manifests/init.pp": "class server { fail('newer than its revision') }"})
	repo := commit(t, t.TempDir(), files{
		"Puppetfile":                  "mod 'lab/server',\n  :git => '" + module + "',\n  :revision => '1.0.0'",
		"hiera/hiera.yaml":            "---\n:backends:\n  - yaml\n:hierarchy:\n  - user\n  - \"role/%{::role}\"\n  - common\n:yaml:\n  :datadir: /etc/puppet/hieradata",
		"hiera/data/common.yaml":      "tier: one\nserver::greeting: common",
		"hiera/data/role/server.yaml": "server::greeting: hello",
		"manifests/site.pp":           `if $::role == 'server' and 'db' in lookup("terraform.instances.${::hostname}.tags") { include server }`,
	})
	sh(t, "git -C %s tag v1", repo)
	commit(t, repo, files{"hiera/data/common.yaml": "tier: two"})
	s.refuses("update-puppet-settings Web --ref v9 --repo "+repo, `no branch, tag or commit "v9"`)
	s.Run("update-puppet-settings Web --terraform-data --facts role=server --ref v1 --repo", repo)
	s.join(s.add("Web", "--tags", "db=main"))
	s.installed("n1")
	s.marked("n1.server=hello one")

	s.Run("update-puppet-settings Web --no-terraform-data --ref main")
	commit(t, repo, files{"manifests/site.pp": "include server"})
	s.update("", "n1: changed")
	s.marked("n1.server=hello two")

	commit(t, repo, files{"Puppetfile": "mod 'lost', :git => '" + filepath.Join(module, "lost") + "'"})
	s.refuses("schedule-update", "for its Puppetfile", "lost")
}

func TestPuppetGivesANodeItsOwnProfilesSecretsAndLogsNone(t *testing.T) {
	const webs, computes, inData = `w3b: "%{x}" #s3cret`, "c0mpute-s3cret", "d4ta-s3cret"
	s := newSite(t)
	s.Run("set-secret db::password --software-profile Web --value", webs)
	s.Run("set-secret db::password --software-profile compute --value", computes)
	s.add("Web")
	s.add("compute", "--tags", "db=main")
	dir := t.TempDir()
	write(t, dir, files{"user.yaml": "api:\n  keys: [" + inData + "]\ndb::host: {{ tag_ip.db[0] }}"})
	s.Run("update-puppet-settings Web --data", filepath.Join(dir, "user.yaml"))
	write(t, dir, files{"failed-export.yaml": ""})
	s.refuses("update-puppet-settings Web --data "+filepath.Join(dir, "failed-export.yaml"), "is empty")
	const all = "${lookup('db::password')} ${lookup('api.keys.0', undef, undef, 'none')} ${lookup('db::host', undef, undef, 'none')}"
	s.class("db", s.mark("db", all))
	s.data("Web", "classes: [db]\ndb::password: overridden")
	s.data("compute", "classes: [db]")
	s.join("n1")
	s.join("n2")
	s.installed("n1", "n2")
	s.marked("n1.db="+webs+" "+inData+" 10.77.0.3", "n2.db="+computes+" none none")

	holders := func(text, dir string) string { return sh(t, "grep -rlaF -- %s %s || test $? = 1", text, dir) }
	if holders(computes, s.states+"/n2") == "" {
		t.Fatal("the search misses a node's own secret")
	}
	if found := holders(computes, s.states+"/n1") + holders("w3b:", s.states+"/n2") + holders(inData, s.states+"/n2"); found != "" {
		t.Errorf("another profile's secret is in %s", found)
	}

	s.class("db", `fail("careless: `+all+`")`)
	s.refuses("schedule-update --wait --software-profile Web", "careless: *** *** 10.77.0.3")
	for _, line := range []string{"get-puppet-log n1", "get-node-status --json --timeline", "get-audit-log --json", "events --no-follow", "get-software-profile Web --json"} {
		if output := s.Run(line); strings.Contains(output, "s3cret") {
			t.Errorf("%s shows a secret:\n%s", line, output)
		}
	}
	if found := holders("s3cret", string(s.Root)); found != "" {
		t.Errorf("the installer keeps a secret readable in %s", found)
	}
	if state := s.Node("n1").State; state != model.Installed {
		t.Errorf("a later failure made n1 %s", state)
	}
}
