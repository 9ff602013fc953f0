//go:build lab

package lab

import (
	"strings"
	"testing"

	"cluster/tortuga/cmd/internal/harness"
)

func TestTheManualsMetricDrivesAPolicy(t *testing.T) {
	apart(t, func() {
		_, example, _ := strings.Cut(harness.ReadFile(t, "../../../docs/scheduler-protocol.md"), "```sh\n")
		example, _, _ = strings.Cut(example, "```")
		in, kit := quickstart(t), t.TempDir()
		cloud := newCloud(t, in, besideTheInstaller)
		write(t, kit, files{"metric": example, "kit.json": `{"name": "backlog", "version": "1", "iteration": "0", "components": [{"name": "worker"}],
			"scheduler": {"program": "metric", "components": {"compute": "worker"}}}`})
		sh(t, "cd %s; chmod +x metric; tar -cf kit.tar metric kit.json; echo 250 >/run/backlog", kit)
		in.Run("install-kit " + kit + "/kit.tar")
		in.Run("scheduler-mgmt create web --kit backlog --compute compute")
		in.Run("set-scaling-policy compute --hardware-profiles cloud --max 5 --idle 1s")
		await := func(now string) {
			harness.Eventually(t, now, func() bool { return strings.Contains(in.Run("get-scaling-policy-list"), now) })
		}
		await("0 jobs waiting, 3 of 5 nodes (3 busy")
		sh(t, "echo 100 >/run/backlog")
		await("0 jobs waiting, 1 of 5 nodes (1 busy")
		if launches := cloud.launches(); launches != 3 {
			t.Errorf("%d instances were launched", launches)
		}
	})
}
