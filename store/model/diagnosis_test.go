package model

import (
	"strings"
	"testing"
	"time"
)

func TestTheLastStageAndTheSilenceGiveTheCause(t *testing.T) {
	start := time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		state  State
		stages string
		silent time.Duration
		want   string
	}{
		{Discovered, "", time.Hour, ""},
		{Discovered, "offer", 5 * time.Second, ""},
		{Discovered, "offer", time.Minute, "did not take it"},
		{Discovered, "offer failed", 0, "Took another's. Stop it."},
		{Discovered, "offer lease", time.Minute, "never asked for the loader"},
		{Discovered, "offer lease loader offer lease", time.Minute, "never fetched the boot script"},
		{Discovered, "lease loader offer lease loader offer lease loader offer", 0, "again and again"},
		{Installed, "loader script ready loader script ready offer lease loader", 0, ""},
		{Installed, "lease script kernel initrd", 4 * time.Minute, "never called"},
		{Discovered, "answers disks", 30 * time.Minute, ""},
		{Installed, "lease local-disk", time.Hour, ""},
		{Provisioned, "lease local-disk", time.Hour, "sent to its disk"},
		{Installed, "image ready", time.Hour, ""},
	} {
		var timeline []Step
		for stage := range strings.FieldsSeq(c.stages) {
			timeline = append(timeline, Step{Stage: Stage(stage), Detail: "took another's; stop it", Time: start})
		}
		got, stuck := Diagnose(c.state, "", start.Add(-time.Hour), timeline, start.Add(c.silent))
		if stuck != (c.want != "") || !strings.Contains(got.String(), c.want) {
			t.Errorf("%+v: got %q", c, got)
		}
		if got, stuck := Diagnose(Installed, "", start.Add(time.Second), timeline, start.Add(time.Hour)); stuck {
			t.Errorf("%s, and then marked Installed: got %q", c.stages, got)
		}
	}
}

func TestAMachineThatKeepsAskingIsStuck(t *testing.T) {
	for stages, want := range map[string]string{"offer": "did not take it", "offer lease": "never asked for the loader"} {
		var timeline []Step
		now := time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
		ask := func(after time.Duration) (Diagnosis, bool) {
			now = now.Add(after)
			for stage := range strings.FieldsSeq(stages) {
				timeline = AppendStep(timeline, Step{Stage: Stage(stage), Time: now})
			}
			return Diagnose(Discovered, "", time.Time{}, timeline, now)
		}
		for try := range 30 {
			if got, stuck := ask(20 * time.Second); stuck != (try >= 2) || stuck && !strings.Contains(got.Cause, want) {
				t.Errorf("%s, try %d: got %q", stages, try, got)
			}
		}
		if got, stuck := ask(time.Hour); stuck {
			t.Errorf("%s, an hour later: got %q", stages, got)
		}
	}
}
