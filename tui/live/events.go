package live

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
	"cluster/tortuga/tui/pane"
	"cluster/tortuga/tui/theme"
	"cluster/tortuga/tui/widget"
)

const (
	journalLength = 500
	// Events alike within mergeWindow share a line, which names up to maxFolded nodes.
	mergeWindow = 5 * time.Second
	maxFolded   = 200
)

// Events is the pane of what has happened, newest last.
type Events struct {
	// entries are oldest first.
	entries []*entry
	// failures are the reasons already shown, since a failing machine repeats itself.
	failures map[model.ID]string
	// back is how far it is scrolled from the newest.
	back int
}

type entry struct {
	time     time.Time
	summary  string
	subjects []string
	nodes    int
	alarming bool
}

// Add takes in an event.
func (j *Events) Add(event api.Event) {
	alarming := event.Stage == model.StageFailed || event.Name == api.UnknownMachine || event.Name == api.HookFailed ||
		event.Node != nil && event.Node.State.NeedsAttention()
	if event.Name == api.BootStage && !alarming {
		return // the table shows these
	}
	if event.Name == api.NodeUpdated && event.Message == api.RanPuppet {
		alarming = event.Node.Puppet.Is(model.RunFailed)
	} else if j.repeatsFailure(event, alarming) {
		return
	}
	summary := event.Summary()
	if event.Name == api.RequestChanged {
		event.Subject = "request " + ShortID(strings.TrimPrefix(event.Subject, "request "))
		if slices.ContainsFunc(j.entries, func(e *entry) bool { return e.subjects[0] == event.Subject && e.summary == summary }) {
			return // an update changes with each node, which the requests show
		}
	}
	if event.NodeID != 0 {
		for _, recent := range slices.Backward(j.entries[max(0, len(j.entries)-4):]) {
			if recent.nodes > 0 && recent.summary == summary && event.Time.Sub(recent.time) < mergeWindow {
				recent.include(event.Subject)
				return
			}
		}
	}
	added := &entry{time: event.Time, summary: summary, subjects: []string{event.Subject}, alarming: alarming}
	if event.NodeID != 0 {
		added.nodes = 1
	}
	j.entries = append(j.entries[max(0, len(j.entries)-journalLength+1):], added)
	if j.back > 0 {
		j.back++ // what is being read stays in sight
	}
}

func (j *Events) repeatsFailure(event api.Event, alarming bool) bool {
	if !alarming || event.NodeID == 0 {
		delete(j.failures, event.NodeID)
		return false
	}
	reason := event.Message
	if event.Node != nil {
		reason = event.Node.Message
	}
	if j.failures == nil {
		j.failures = map[model.ID]string{}
	}
	repeated := reason != "" && j.failures[event.NodeID] == reason
	j.failures[event.NodeID] = reason
	return repeated
}

func (e *entry) include(name string) {
	if e.nodes > maxFolded {
		e.nodes++
	} else if !slices.Contains(e.subjects, name) {
		e.nodes, e.subjects = e.nodes+1, append(e.subjects, name)
	}
}

// subject names the nodes if that fits in width, and otherwise counts them.
func (e *entry) subject(width int) string {
	if e.nodes == 0 {
		return e.subjects[0]
	}
	if folded := model.Fold(e.subjects); e.nodes == 1 || e.nodes <= maxFolded && len(folded) <= width {
		return folded
	}
	return model.Plural(e.nodes, "node")
}

func (j *Events) Title() (name, detail string) {
	if j.back > 0 {
		detail = fmt.Sprintf("%d newer", j.back)
	}
	return "Events", detail
}

func (j *Events) Draw(width, height int, _ bool) (lines []string) {
	if len(j.entries) == 0 {
		return widget.Paragraph("Nothing has happened since the engine started.", 1, width, theme.Faint)
	}
	j.back = max(0, min(j.back, len(j.entries)-height))
	entries := j.entries[:len(j.entries)-j.back]
	for _, e := range entries[max(0, len(entries)-height):] {
		style, mark := theme.Plain, " "
		if e.alarming {
			style, mark = theme.Bad, "!"
		}
		when := " " + e.time.Local().Format(time.TimeOnly) + " "
		lines = append(lines, theme.Faint.Render(when)+style.Render(widget.Cut(mark+" "+e.subject(width/2)+" "+e.summary, width-len(when))))
	}
	return lines
}

func (j *Events) Refresh()               {}
func (j *Events) Move(lines int)         { j.back = max(0, j.back-lines) }
func (j *Events) Click(int, int) bool    { return false }
func (j *Events) Actions() []pane.Action { return nil }
