//go:build lab

package aws

import (
	"errors"
	"strings"
	"testing"

	"cluster/tortuga/cmd/internal/clouds/conformance"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/engine/api"
)

// Each launch call but the first is held until a watcher, as the workbench is one, has heard of the instances so far.
func TestAThousandNodesTakeFewCallsAndStreamTheirProgress(t *testing.T) {
	t.Parallel()
	tap := &conformance.Tap{}
	ec2 := Start(t, tap, OwnPages)
	site := conformance.NewSite(t, ec2.Env)
	site.Use("AWS", ec2.Settings)
	site.Run("adapter-mgmt update -r AWS -p Default -s sleeptime=3600") // so that no poll is counted
	heard, writes := make(chan struct{}, 1), 0
	tap.Set(func(write bool) conformance.Verdict {
		if write {
			if writes++; writes > 1 {
				<-heard
			}
		}
		return conformance.Verdict{}
	})
	defer close(heard)
	named, all, added := map[string]bool{}, errors.New("all"), false
	err := api.WatchEvents.Stream(t.Context(), api.Local(site.Root.Socket()), api.Watch{Snapshot: true}, func(batch api.Batch) error {
		if !added {
			added = site.Add(1000) != ""
		}
		for _, event := range batch.Events {
			if node := event.Node; node != nil && node.Instance != nil && strings.HasPrefix(node.Instance.ID, "i-") && !named[node.Instance.ID] {
				if named[node.Instance.ID] = true; len(named) == 1000 {
					return all
				} else if len(named)%Subject.Adapter.Instances.Batch == 0 {
					heard <- struct{}{}
				}
			}
		}
		return nil
	})
	if !errors.Is(err, all) {
		harness.Must(t, err)
	}
	total := 0
	for _, count := range ec2.Calls() {
		total += count
	}
	if t.Log(ec2.Calls()); total > 20 {
		t.Errorf("there were %d calls", total)
	}
}
