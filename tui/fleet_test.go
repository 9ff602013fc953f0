package tui

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
	"cluster/tortuga/tui/form"
)

func ranPuppet(id int, outcome model.PuppetOutcome, summary string) api.Event {
	event := changed(node(id, model.Installed, ""))
	event.Name, event.Message, event.Node.Puppet = api.NodeUpdated, api.RanPuppet, &model.PuppetRun{Outcome: outcome, Summary: summary, Request: "5e1f6820-77", Time: noon}
	return event
}

// updating is in the middle of a Puppet update, with one node shut down and one in its first run.
func updating(more string) fixture {
	f := fullCluster(more)
	down := changed(node(7, model.Installed, ""))
	down.Name, down.Node.Off = api.NodeUpdated, true
	progress := api.Event{Name: api.RequestChanged, Subject: "request 5e1f6820-77", Message: "UPDATE pending", Time: noon.Add(30 * time.Second)}
	f.events = []api.Event{down, changed(node(4, model.Provisioned, "")), stage(4, model.StagePuppet, "", 35), progress,
		ranPuppet(1, model.Changed, ""), ranPuppet(2, model.Changed, ""), progress, ranPuppet(3, model.WouldChange, ""), progress,
		ranPuppet(6, model.RunFailed, "Could not find class site::web"+more), {Name: api.HookFailed, Subject: "kit slurm", Message: "nodes-installed: exit 1", Time: noon.Add(40 * time.Second)}}
	f.answers[api.ListRequests.Path] = []api.Request{{ID: "5e1f6820-77", Kind: model.UpdateRequest, State: model.Pending, Created: noon, Count: 8,
		Outcomes: map[model.PuppetOutcome]int{model.Changed: 2, model.RunFailed: 1}}}
	return f
}

func (d driver) poll() driver {
	*d.now = d.now.Add(time.Minute)
	d.send(tick{})
	return d
}

func TestAFailedPuppetRunStandsOut(t *testing.T) {
	d := updating("").open(160, 40)
	d.shows(t, "93 up 1 off 1 booting 1 failed", "> n006 ! Installed", "Puppet failed: Could not find class site::web", "■■■■■■~ in Puppet for 1m", "shut down",
		"n[001-002] Puppet: changed", "! n006 Puppet: failed", "! kit slurm nodes-installed", "update 8", "! 1 failed, 2 changed")
	if count := strings.Count(d.frame(), "UPDATE pending"); count != 1 {
		t.Errorf("the update's progress is in %d events", count)
	}
	for filter, want := range map[string]string{"puppet:failed": "1 matching", "puppet:changed,would-change": "3 matching", "site::web": "1 matching", "state:off": "1 matching",
		"!puppet:fialed": "not how a Puppet run ends"} {
		d.press("/"+filter).shows(t, want)
		d.press("esc")
	}
	d.press(":requests enter enter").shows(t, "Nodes 96, 4 matching")
	d.press("g L").hasRun(t, "tortuga get-puppet-log n006.lab")
	d.send(api.Batch{Events: []api.Event{ranPuppet(6, model.Unchanged, "")}})
	d.shows(t, "94 up 1 off 1 booting 2 unknown")
}

func TestARunIsAgreedToAndNeverOfferedTwice(t *testing.T) {
	d := fullCluster("").open(80, 24).press("/rack:2 enter * c uname space -r enter")
	d.shows(t, "Run a command on 40 nodes", "n[041-080]", "as root", "type 40 to go ahead")
	d.hasRun(t)
	d.output, d.failures = form.Output{Result: "--- n[041-079] (39)\n6.12\n", Notes: "n080: exit 1\n"}, []error{model.Errorf(model.CommandFailed, "It failed on 1 of 40 nodes")}
	d.press("wait 40 enter").hasRun(t, "tortuga run 'n[041-080]' 'uname -r'")
	d.shows(t, "! It failed on 1 of 40 nodes", "--- n[041-079] (39) 6.12 n080: exit 1")
	d.press("enter").shows(t, "[1]>Nodes")
	d.hasRun(t)

	// One that was refused before it began keeps what was typed.
	d.output, d.failures = form.Output{}, []error{model.Errorf(model.InvalidArgument, "--timeout: give seconds above 0")}
	d.press("esc c true tab 0 enter wait y").shows(t, "[true", "give seconds above 0")
}

func TestTheCommandsOfFleetFilesAndPuppet(t *testing.T) {
	for keys, command := range map[string]string{
		"C a.sh tab /opt/ tab 755 enter wait y": "copy n009 a.sh /opt/ --mode 755",
		"C - tab /opt/a enter wait y":           "",
		"i enter":                               "ping n009",
		"U enter":                               "",
		"U space enter":                         "schedule-update --node n009 --noop",
		"J space enter wait y":                  "get-join-token n009.lab --script",
		"f tab /etc/motd enter":                 "preview-node-files n009.lab /etc/motd",
		":software enter U tab 5 tab 1 tab -x enter wait y":    "schedule-update --software-profile compute --batch 5 --max-failures 1 -- -x",
		":software enter p tab ctrl+u v2 up up space enter":    "update-puppet-settings --name compute --ref v2 --delete-repository epel",
		":software enter p tab tab tab tab space enter wait y": "update-puppet-settings --name compute --data ''",
		":files enter a /etc/motd tab motd.j2 enter":           "",
		":files enter a /etc/motd tab m.j2 tab c enter":        "set-node-file /etc/motd --source m.j2 --software-profile compute",
		":files enter j e tab ctrl+u 440 enter":                "set-node-file /etc/munge/munge.key --software-profile compute --mode 440",
		":files enter 3 a db::password tab x tab c enter":      "",
		":files enter 3 d wait y":                              "delete-secret db::password --software-profile compute",
		":admins enter e up space enter":                       "update-admin --admin-username ada --run-commands",
		"D e up ctrl+u 1123 enter":                             "setup --force --ntp-port 1123",
	} {
		if d := fullCluster("").open(80, 24).press(keys); command == "" {
			d.hasRun(t)
		} else {
			d.hasRun(t, "tortuga "+command)
		}
	}
}

func TestANodeSecretIsNeverShown(t *testing.T) {
	d := fullCluster("").open(80, 24).press(":files enter 3 e hush")
	frames := d.frame()
	d.press("enter").hasRun(t, "tortuga set-secret db::password --software-profile compute --value hush")
	if frames += d.frame() + d.press("H").frame(); strings.Contains(frames, "hush") || !strings.Contains(frames, "--value @FILE") {
		t.Errorf("the secret is not masked in:\n%s", frames)
	}
}

func TestRunningCommandsIsARightOfItsOwn(t *testing.T) {
	cluster := fullCluster("")
	cluster.status.Caller.RunsCommands = false
	d := cluster.open(80, 24)
	for _, key := range []string{"c", "C", "J"} {
		d.press(key).shows(t, "Your account may not do this")
	}
	d.press("i").shows(t, "Ping 1 node")
}

// counting notes how often each path is asked for.
type counting struct {
	http.RoundTripper
	asked map[string]int
}

func (c counting) RoundTrip(request *http.Request) (*http.Response, error) {
	c.asked[request.URL.Path]++
	return c.RoundTripper.RoundTrip(request)
}

func TestUsageIsReadOnlyWhileItShows(t *testing.T) {
	d, asked := fullCluster("").open(80, 24), map[string]int{}
	d.Desk.Client.HTTP.Transport = counting{d.Desk.Client.HTTP.Transport, asked}
	reads := func(usage, health int) {
		t.Helper()
		if asked[api.GetUsage.Path] != usage || asked[api.GetHealth.Path] != health {
			t.Fatalf("asked for %v, want usage %d times and health %d", asked, usage, health)
		}
	}
	d.poll().poll()
	reads(0, 0)
	d.press("o j j j").shows(t, "Map of CPU")
	reads(1, 0)
	d.poll()
	reads(2, 0)
	d.press("o o o").poll().poll().press("7").shows(t, "Usage CPU 12%", "Serial AB123")
	reads(2, 1)
}

func TestTheTableStaysSortedByUsage(t *testing.T) {
	cluster := fullCluster("")
	d := cluster.open(200, 40)
	d.click(t, "CPU")
	d.press("S")
	cluster.answers[api.GetUsage.Path] = []api.NodeUsage{{ID: 50, Usage: api.Usage{CPU: 100, Memory: 7}}}
	d.poll().send(api.Batch{Events: []api.Event{ranPuppet(50, model.Changed, "")}})
	if d.shows(t, "100% 7%"); d.Nodes.All()[0].Value.ID != 50 || strings.Count(d.frame(), "%") != 3 { // one is an import's
		t.Fatalf("n050 is not first, or is not alone in having usage:\n%s", d.frame())
	}
}

func TestAHeatMapCellShowsItsHighest(t *testing.T) {
	cluster := large(10_000)
	cluster.answers[api.GetUsage.Path] = []api.NodeUsage{{ID: 7776, Usage: api.Usage{Memory: 3}}, {ID: 7777, Usage: api.Usage{Memory: 90}}, {ID: 7778, Usage: api.Usage{Memory: 89}}}
	d := cluster.open(80, 24).press("2 + o o")
	if count := strings.Count(d.frame(), "█"); count != 2 { // one is the legend's
		t.Fatalf("%d hot cells in:\n%s", count, d.frame())
	}
	d.click(t, "█")
	d.shows(t, "at n7777 (90%)")
}
