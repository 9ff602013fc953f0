//go:build lab && full

package lab

import (
	"slices"
	"strings"
	"testing"

	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

func TestOneRealMachineFeedsAnother(t *testing.T) {
	in := quickstart(t, debianImage(t))
	advertiseIPv6(t)
	sh(t, "tc qdisc add dev br0 root %s", limit(40)) // only what the installer sends, so that the two fetch at the same time
	for _, mac := range []string{"52:54:00:00:07:01", "52:54:00:00:07:02"} {
		in.Run("add-nodes --software-profile compute --mac-addr " + mac)
		powerOn(t, bios, mac)
	}
	harness.Eventually(t, "one to feed the other", func() bool {
		spreads := harness.Decode[api.Status](in, "status").Spreads
		return len(spreads) == 1 && slices.ContainsFunc(spreads[0].Feeds, func(feed api.Feed) bool { return feed.Source != "" && feed.Percent > 0 })
	})
	for _, name := range []string{"n1", "n2"} {
		in.AwaitState(name, model.Installed)
		if listening := login(t, in, name)("ss -Hltn"); strings.Contains(listening, ":8008") {
			t.Errorf("%s still relays:\n%s", name, listening)
		}
	}
	spread := harness.Decode[api.Status](in, "status").Spreads[0]
	if t.Logf("%d MB: %s", spread.Size>>20, spread.Summary()); spread.Done != 2 || spread.Copies() > 1.8 {
		t.Error("the installer did the work of both")
	}
}
