package tui

import (
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

// burst is a policy that has met two waves of jobs in the 40 minutes before noon.
func burst(more string) api.Policy {
	p := api.Policy{ID: 24, Queue: "compute", Scheduler: "hpc" + more, HardwareProfiles: []string{"rack1" + more, "cloud"}, Max: 20, MaxCost: 6, IdleSeconds: 300, BootSeconds: 1800}
	for _, s := range [][5]int{{0, 0, 0, 0, 0}, {2, 30, 1, 0, 1}, {4, 44, 12, 1, 11}, {7, 20, 12, 7, 5}, {8, 0, 12, 12, 0}, {13, 0, 12, 6, 0}, {15, 0, 12, 0, 0}, {18, 0, 6, 0, 0}, {20, 0, 0, 0, 0},
		{26, 70, 18, 0, 18}, {28, 130, 20, 0, 20}, {30, 96, 20, 9, 11}, {32, 50, 20, 20, 0}, {37, 28, 20, 20, 0}, {40, 12, 20, 18, 2}} {
		p.Now = api.Sample{Time: noon.Add(time.Duration(s[0]-40) * time.Minute), Waiting: s[1], Nodes: s[2], Busy: s[3], Coming: s[4], HourlyCost: 0.25 * float64(s[2])}
		p.History = append(p.History, p.Now)
	}
	p.Decisions = []api.Decision{{Time: noon.Add(-20 * time.Minute), Reason: "Deleting c[01-06], idle for 5m0s"},
		{Time: noon.Add(-14 * time.Minute), Reason: "Launching 18 nodes of cloud, for 70 jobs waiting, with 0 nodes on the way" + more},
		{Time: noon.Add(-12 * time.Minute), Reason: "Some jobs get no node, because the maximum is 20 nodes"}}
	return p
}

func withPolicies(policies ...api.Policy) fixture {
	f := fullCluster("")
	f.answers[api.ListPolicies.Path], f.events = policies, nil
	return f
}

// historyReads counts the calls that ask for a history.
type historyReads struct {
	answers
	count int
}

func (h *historyReads) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Query().Has("history") {
		h.count++
	}
	return h.answers.RoundTrip(request)
}

func TestTheChartMovesOnlyWhenThePolicyDoes(t *testing.T) {
	policy, other := burst(""), api.Policy{ID: 25, Queue: "gpu", Max: 1}
	f := withPolicies(policy, other)
	d, reads := f.open(80, 24), &historyReads{answers: f.answers}
	d.Desk.Client.HTTP.Transport = reads
	before := d.press(":scaling enter").View()
	for range 100 {
		*d.now = d.now.Add(7 * time.Second)
		policy.Now.Time = *d.now
		f.answers[api.ListPolicies.Path] = []api.Policy{policy, other}
		if d.send(tick{}); d.View() != before || reads.count != 1 {
			t.Fatalf("after %d readings of the history, a quiet screen became:\n%s", reads.count, d.frame())
		}
	}
	policy.Now.Waiting, policy.Decisions = 777, append(policy.Decisions, api.Decision{Time: *d.now, Reason: "Launching 9 nodes"})
	policy.History = append(policy.History, policy.Now)
	f.answers[api.ListPolicies.Path] = []api.Policy{policy, other}
	d.send(api.Batch{Events: []api.Event{{Name: api.ScalingDecision, Subject: "scaling policy compute", Message: "Launching 9 nodes"}}})
	d.shows(t, "777 jobs waiting", "800 ┤", "12:13:20 Launching 9 nodes", "up to 12:13:20")

	*d.now = d.now.Add(time.Hour)
	d.send(tick{})
	d.shows(t, "! last read 12:13:20")
	d.press("j").shows(t, "Chart gpu", "has first been read", "not read yet")
}

func TestTheChartHidesNoBurstAtAnySize(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 8))
	for range 60 {
		// A second of work, somewhere in up to a year.
		length, nodes := time.Duration(3+random.IntN(1<<random.IntN(26)))*time.Second, 1+random.IntN(1<<random.IntN(18))
		began := noon.Add(-2*time.Second - time.Duration(random.Int64N(int64(length-2*time.Second))))
		policy := api.Policy{ID: 1, Queue: "q", Max: model.MaxNodes, MaxCost: 1e9, Now: api.Sample{Time: noon}, History: []api.Sample{{Time: noon.Add(-length)},
			{Time: began, Waiting: 100 * nodes, Nodes: nodes, Busy: nodes, HourlyCost: 0.013 * float64(nodes)}, {Time: began.Add(time.Second)}, {Time: noon}}}
		d := withPolicies(policy).open(80+random.IntN(200), 24+random.IntN(40)).press(":scaling enter z z")
		floors := regexp.MustCompile(`(?m)^.{7} ┤ *_*█{1,2}_+( |$)`).FindAllString(d.frame(), -1)
		if len(floors) != 3 || !regexp.MustCompile(`┴\w.*┴\w.* a column`).MatchString(d.frame()) {
			t.Fatalf("%d nodes at %s, within %s:\n%s", nodes, began, length, d.frame())
		}
	}
}

func TestAPolicysFormSaysWhatItMaySpend(t *testing.T) {
	d := fullCluster("").open(80, 24).press(":scaling enter a")
	d.shows(t, "SPENDS MONEY", "(●) gpu")
	d.press("enter").shows(t, "this cannot stay empty")
	d.press("rack1, space cloud tab 40").shows(t, "At most 40 nodes, and 10.00 an hour")
	d.press("tab tab 2.5 enter y").shows(t, "and 2.50 an hour", "Press y")
	d.hasRun(t)
	d.press("wait y").hasRun(t, "tortuga set-scaling-policy gpu --hardware-profiles rack1,cloud --max 40 --max-cost 2.5")

	d.press("e tab tab tab ctrl+u enter").shows(t, "At most 20 nodes, and 5.00 an hour")
	d.press("wait y").hasRun(t, "tortuga set-scaling-policy compute --max-cost none")
	d.press("e up y enter").shows(t, "go on BILLING")
	d.press("wait y").hasRun(t, "tortuga set-scaling-policy compute --dry-run")
	d.press("d space").shows(t, "go on BILLING")
	d.press("wait y").hasRun(t, "tortuga delete-scaling-policy compute --keep-nodes")
}

func TestASchedulersFormHasOnlyTheFieldsOfItsKit(t *testing.T) {
	d := fullCluster("").open(80, 24).press(":schedulers enter a two tab tab I tab a space b tab tab tab 7000")
	d.shows(t, "--kit slurm --controller Installer --compute a --compute b --var port=7000")
	d.press("up up up up up right tab tab tab east enter").hasRun(t, "tortuga scheduler-mgmt create two --kit plain --compute a --compute b --var cell=east")
	d.press("e c tab ctrl+u compute tab tab tab ctrl+u enter").shows(t, "The nodes of gpu are drained")
	d.press("wait y").hasRun(t, "tortuga scheduler-mgmt update hpc --delete-controller Installer --controller compute --delete-compute gpu --var extra=")
}

func TestNarrowerRightsSeeLessOfScaling(t *testing.T) {
	for _, caller := range []api.Caller{{Username: "ada", Restricted: true}, {Username: "eve", ReadOnly: true}} {
		f := fullCluster("")
		f.status.Caller = caller
		d := f.open(200, 36).press(":scaling enter")
		d.shows(t, "12 jobs waiting", "z span")
		for _, key := range []string{"a", "e", "d"} {
			d.press(key).shows(t, "Your account may not do this")
		}
		if strings.Contains(d.frame(), " Schedulers ") == caller.Restricted {
			t.Errorf("%+v sees:\n%s", caller, d.frame())
		}
		f.answers[api.ListPolicies.Path] = nil
		d.send(tick{})
		d.shows(t, "Your account may not set one")
	}
}

func TestDrainsShowOnNodesAndRequests(t *testing.T) {
	f, drained := fullCluster(""), node(20, model.Installed, "drained for a reboot")
	drained.Drain, drained.Scaled = &model.Drain{Purpose: model.ToReboot, Empty: true}, true
	f.answers[api.ListRequests.Path] = []api.Request{{ID: "5e1f6820", Kind: model.RollRequest, State: model.Pending, Created: noon, Count: 8, Left: 5}}
	d := f.open(120, 36)
	d.send(api.Batch{Events: []api.Event{changed(drained)}})
	d.press(":requests enter").shows(t, "reboot 8", "3/8 restarted")
	d.press("enter").shows(t, "1 matching", "Jobs drained for a reboot", "Policy that of compute started it")
	d.send(api.Batch{Events: []api.Event{stage(20, model.StageKernel, "", 99)}})
	d.shows(t, "n020 ~ Installed") // and not stuck, as with any other message
	d.press("Z").shows(t, "It calls off the delete, shutdown or rolling reboot that waits for n020")
	d.press("wait y z wait y B 2 enter wait y").hasRun(t, "tortuga resume-node --node n020", "tortuga drain-node --node n020", "tortuga reboot-node --node n020 --rolling --batch 2")
	d.press("d").shows(t, "go when their jobs have ended")
	d.press("space").shows(t, "their jobs are ENDED")
}
