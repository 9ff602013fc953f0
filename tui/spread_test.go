package tui

import (
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"cluster/tortuga/engine/api"
)

func spreading(more string) fixture {
	f := fullCluster("")
	f.status.Spreads = []api.Spread{{Image: "debian-12-0" + more, Version: 3, Network: netip.MustParsePrefix("10.0.0.0/16"), Size: 1000, Sent: 1300, Fetching: 4, Done: 9,
		Feeds: []api.Feed{{Node: "n010.lab", Percent: 70}, {Node: "n004.lab", Source: "n010.lab", Percent: 62}, {Node: "n011" + more, Source: "n004.lab", Percent: 60},
			{Node: "n012.lab", Source: "n011" + more, Percent: 5, Problem: "two nodes left it; it sent wrong bytes" + more}}}}
	return f
}

func TestTheSpreadOfAnImageShows(t *testing.T) {
	for keys, wanted := range map[string][]string{
		"":            {`image to 4, 9 done, 1\.3 copies sent`},
		"/n004 enter": {`Spread +from n010, feeds n011`},
		"6 +": {`debian-12-0 version 3 on 10\.0\.0\.0/16`, `the installer sent 1\.3 copies`, `n010 ■+·+  70% from the installer`, `n004 ■+·+  62% from n010`,
			`n012 .* feeds none: two nodes left it`},
	} {
		frame := spreading("").open(120, 36).press(keys).frame()
		for _, want := range wanted {
			if !regexp.MustCompile(want).MatchString(frame) {
				t.Errorf("after %q, missing %q in:\n%s", keys, want, frame)
			}
		}
		if frame := spreading("\x1b]0;title\a\r\n").open(120, 36).press(keys).View(); strings.ContainsAny(frame, "\a\r") || strings.Count(frame, "\n") != 35 {
			t.Errorf("after %q, a name has broken the frame:\n%q", keys, frame)
		}
	}
}
