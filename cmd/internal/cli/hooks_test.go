package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cluster/tortuga/cmd/internal/harness"
)

func TestHooksHearOfEachChangeOnceAndAreRetriedAcrossARestart(t *testing.T) {
	t.Parallel()
	c, dir := newFleet(t), t.TempDir()
	kit := folder(t, map[string]string{
		"kit.json": `{"name": "sample", "version": "1.0", "iteration": "0", "components": [{"name": "client", "hooks":
			{"enable": "hook", "disable": "hook", "nodes-installed": "hook", "nodes-deleted": "hook"}}]}`,
		"hook": "#!/bin/sh\ncd " + dir + "\nif [ -e broken ]; then echo 'the scheduler is down' >&2; exit 1; fi\n" +
			`echo "$1" $(grep -o '"name":"[^.]*' | cut -d'"' -f4 | sort) >> calls` + "\n"})
	must(t, os.Chmod(filepath.Join(kit, "hook"), 0o755))
	c.Run("install-kit " + file(t, string(tarball(t, kit))))
	var heard string
	hears := func(calls string) {
		t.Helper()
		heard += calls + "\n"
		harness.Eventually(t, "the calls\n"+heard, func() bool { got, _ := os.ReadFile(filepath.Join(dir, "calls")); return string(got) == heard })
	}
	add := func(name, profile string) {
		c.Run("add-nodes --installed --software-profile " + profile + " --host-name " + name)
	}
	add("n1", "compute")
	add("n2", "compute")
	add("web1", "web")
	c.Run("enable-component --software-profile compute client")
	hears("enable\nnodes-installed n1 n2")

	must(t, os.WriteFile(filepath.Join(dir, "broken"), nil, 0o600))
	c.Run("delete-node n1,web1")
	add("n3", "compute")
	add("n4", "compute")
	harness.Eventually(t, "the failure to show", func() bool {
		result := c.Try("status")
		return strings.Contains(result.Out+result.Err, "the scheduler is down")
	})
	contains(t, c.Run("events --no-follow"), "the scheduler is down")
	c.Run("stop")
	must(t, os.Remove(filepath.Join(dir, "broken")))
	c.Run("get-node-list")
	hears("nodes-deleted n1\nnodes-installed n3 n4")
	c.Run("update-software-profile compute --new-name batch")
	add("n5", "batch")
	hears("nodes-installed n5")
	c.Run("disable-component --software-profile batch client")
	c.Run("delete-kit sample")
	hears("disable n2 n3 n4 n5")
}

func TestThePdshComponentKeepsItsHostFiles(t *testing.T) {
	t.Parallel()
	c := newFleet(t)
	c.Run("enable-component -p pdsh")
	c.Run("add-nodes --installed --software-profile compute --host-name n1")
	c.Run("add-nodes --installed --software-profile web --host-name web1")
	has := func(name, text string) {
		t.Helper()
		harness.Eventually(t, text+" in "+name, func() bool {
			got, _ := os.ReadFile(filepath.Join(c.Root.SystemConfig(), name))
			return string(got) == text || name == "netgroup" && strings.Contains(string(got), text)
		})
	}
	has("hosts.pdsh", "n1\nweb1\n")
	has("netgroup", "compute (n1,,)\nweb (web1,,)\n")
	c.Run("delete-node n1")
	has("hosts.pdsh", "web1\n")
}
