package tui

import (
	"slices"
	"time"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

const (
	journalLength = 500
	// Events alike within mergeWindow share a line, which names up to maxFolded nodes.
	mergeWindow = 5 * time.Second
	maxFolded   = 200
)

// journal is the events pane's history.
type journal struct {
	// entries are oldest first.
	entries []*entry
	// failures are the reasons already shown, since a failing machine repeats itself.
	failures map[model.ID]string
}

type entry struct {
	time     time.Time
	summary  string
	subjects []string
	nodes    int
	alarming bool
}

func (j *journal) add(event api.Event) {
	alarming := event.Stage == model.StageFailed || event.Name == api.UnknownMachine || event.Node != nil && event.Node.State.NeedsAttention()
	if event.Name == api.BootStage && !alarming {
		return // the table shows these
	}
	if j.repeatsFailure(event, alarming) {
		return
	}
	summary := event.Summary()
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
}

func (j *journal) repeatsFailure(event api.Event, alarming bool) bool {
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
