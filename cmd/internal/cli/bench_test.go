package cli_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cluster/tortuga/cmd/internal/harness"
)

// BenchmarkCommands times whole processes against a running engine.
func BenchmarkCommands(b *testing.B) {
	for _, nodes := range []int{100, 10_000, 100_000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			c := newCluster(b)
			c.Run("add-network --network 10.0.0.0/14 --gateway 10.0.0.1")
			c.Run("update-hardware-profile compute --add-network 10.0.0.0/14/eth0 --delete-network " + c.site.Installer.String() + "/lo0")
			c.Run("update-software-profile compute --max-nodes none")
			var list strings.Builder
			for i := range nodes {
				list.WriteString(mac(i+1) + "\n")
			}
			b.ReportMetric(0, "ns/op")
			// median runs a command several times; undo is not timed.
			median := func(name, line, undo string, runs int) {
				var times []time.Duration
				for range runs {
					if undo != "" {
						c.Try(undo)
					}
					started := time.Now()
					c.Run(line)
					times = append(times, time.Since(started))
				}
				slices.Sort(times)
				b.ReportMetric(times[runs/2].Seconds()*1000, name+"-ms")
			}
			median("add-all", addNodes+"--mac-file "+file(b, list.String()), "delete-node *", 3)
			median("start", "get-node-status --node n77", "stop", 3)
			_, resident, _ := strings.Cut(harness.ReadFile(b, fmt.Sprintf("/proc/%d/status", pid(c.Installer))), "VmRSS:")
			var kilobytes float64
			_, _ = fmt.Sscan(resident, &kilobytes)
			b.ReportMetric(kilobytes/1000, "engine-MB")
			median("show-one", "get-node-status --node n77", "", 51)
			median("list", "get-node-status", "", 5)
			median("list-json", "get-node-status --json", "", 5)
			median("add-one", addNodes+"--host-name extra --mac-addr "+mac(nodes+1), "delete-node extra", 21)
		})
	}
}

// BenchmarkQuickstart goes from an empty root to serving boots, without an OS.
func BenchmarkQuickstart(b *testing.B) {
	for b.Loop() {
		newCluster(b).add(1)
	}
}
