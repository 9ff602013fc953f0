package tui

import (
	"slices"
	"strings"
	"time"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

// health is a node's state in the four words of the header, most urgent first.
type health int

const (
	failed health = iota
	booting
	waiting
	up
	healthCount
)

func healthOf(node *api.Node) health {
	last := node.LastStep().Stage
	switch {
	case node.State.NeedsAttention() || last == model.StageFailed:
		return failed
	case node.State == model.Installed && (last == "" || last == model.StageReady || last == model.StageLocalDisk):
		return up
	case last == "" && node.State != model.Provisioned || last == model.StageReady:
		return waiting
	}
	return booting
}

// row is a node with what is costly to work out for every frame.
type row struct {
	api.Node
	health  health
	matches bool
	urgent  bool
}

// silenceShown is how long a boot may be quiet before it is pointed out.
const silenceShown = 30 * time.Second

// isUrgent is true of a failure, a boot that waits for an admin, and one that
// has fallen silent. An OS installer is silent while it works.
func (r *row) isUrgent(now time.Time) bool {
	if r.health != booting {
		return r.health == failed
	}
	last := r.LastStep()
	return r.Message != "" || last.Stage != "" && last.Stage != model.StageDisks && now.Sub(last.Time) >= silenceShown
}

// cluster is the workbench's copy of the nodes.
type cluster struct {
	byID   map[model.ID]*row
	byName []*row
	filter func(*api.Node) bool

	// visible are the rows that pass the filter: the urgent first, then by name.
	visible   []*row
	counts    [healthCount]int
	nameWidth int
}

func (c *cluster) apply(batch api.Batch) {
	renamed := batch.Snapshot != nil
	if renamed {
		c.byID = make(map[model.ID]*row, len(batch.Snapshot))
		c.byName = nil
		for _, node := range batch.Snapshot {
			c.put(node)
		}
	} else {
		for _, event := range batch.Events {
			renamed = c.applyEvent(event) || renamed
		}
	}
	if renamed {
		c.byName = slices.DeleteFunc(c.byName, func(r *row) bool { return c.byID[r.ID] != r })
		slices.SortFunc(c.byName, func(a, b *row) int { return model.CompareNames(a.Name, b.Name) })
		c.nameWidth = 0
		for _, r := range c.byName {
			c.nameWidth = max(c.nameWidth, len(model.ShortName(r.Name)))
		}
	}
}

// applyEvent reports whether the set of names may have changed.
func (c *cluster) applyEvent(event api.Event) bool {
	known := c.byID[event.NodeID]
	switch {
	case event.Name == api.NodeDeleted:
		delete(c.byID, event.NodeID)
		return true
	case event.Node != nil && known == nil:
		c.put(*event.Node)
		return true
	case event.Node != nil:
		renamed, timeline := known.Name != event.Node.Name, known.Timeline
		known.Node = *event.Node
		known.Timeline = timeline
		c.refresh(known)
		return renamed
	case event.Name == api.BootStage && known != nil && event.Time.After(known.LastStep().Time):
		known.Timeline = model.AppendStep(known.Timeline, model.Step{Stage: event.Stage, Detail: event.Message, Time: event.Time})
		c.refresh(known)
	}
	return false
}

func (c *cluster) put(node api.Node) {
	if node.SoftwareProfile == model.InstallerProfile {
		return // the header speaks for the installer
	}
	r := &row{Node: node}
	c.byID[node.ID], c.byName = r, append(c.byName, r)
	c.refresh(r)
}

func (c *cluster) refresh(r *row) {
	r.health, r.matches = healthOf(&r.Node), c.filter == nil || c.filter(&r.Node)
}

// arrange must follow any change to the nodes or the filter.
func (c *cluster) arrange(now time.Time) {
	c.counts, c.visible = [healthCount]int{}, c.visible[:0]
	for _, r := range c.byName {
		c.counts[r.health]++
		if r.urgent = r.isUrgent(now); r.matches && r.urgent {
			c.visible = append(c.visible, r)
		}
	}
	for _, r := range c.byName {
		if r.matches && !r.urgent {
			c.visible = append(c.visible, r)
		}
	}
}

// setFilter takes a nodespec, or text to find in a name, state, profile or address.
func (c *cluster) setFilter(text string) {
	text = strings.ToLower(strings.TrimSpace(text))
	spec, _ := model.ParseNodeSpec(text) // half typed, it matches nothing
	names := map[string]bool{}
	for _, name := range spec.Names {
		names[name] = true
	}
	c.filter = func(node *api.Node) bool {
		nic := node.FirstNIC()
		return names[model.ShortName(node.Name)] || spec.MatchesPattern(node.Name) ||
			slices.ContainsFunc([]string{node.Name, string(node.State), node.SoftwareProfile, node.HardwareProfile, string(nic.MAC), nic.IP.String()},
				func(field string) bool { return strings.Contains(strings.ToLower(field), text) })
	}
	if text == "" {
		c.filter = nil
	}
	for _, r := range c.byName {
		c.refresh(r)
	}
}
