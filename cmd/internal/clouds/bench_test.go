package clouds_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"cluster/tortuga/adapters/protocol"
	"cluster/tortuga/cmd/internal/clouds/conformance"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

// BenchmarkLaunch uses a platform that answers at once.
func BenchmarkLaunch(b *testing.B) {
	for _, count := range []int{20, 1000, 5000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			s := conformance.NewSite(b, nil)
			s.Use("simulated", protocol.Settings{"image": "base", "instancetype": "small"})
			timed := func(metric string, work func()) {
				began := time.Now()
				work()
				b.ReportMetric(time.Since(began).Seconds()*1000, metric+"-ms")
			}
			await := func(holds func(nodes map[model.State]int) bool) {
				harness.Eventually(b, "the nodes", func() bool { return holds(s.Status().Nodes) })
			}
			timed("installed", func() {
				timed("running", func() {
					timed("add", func() { s.Add(count) })
					await(func(nodes map[model.State]int) bool { return nodes[model.Allocated]+nodes[model.Launching] == 0 })
				})
				await(func(nodes map[model.State]int) bool { return nodes[model.Installed] == count })
			})
			timed("check", func() { s.Run("check-instances") })
			timed("list", func() {
				if lines := strings.Count(s.Run("get-instance-list"), "\n"); lines != count+1 {
					b.Fatal(lines)
				}
			})
			timed("status", func() { s.Status() })
			timed("gone", func() {
				s.Run("delete-node c*")
				await(func(nodes map[model.State]int) bool { return len(nodes) == 0 })
			})
			time.Sleep(2 * time.Second) // for the guests to end
		})
	}
}
