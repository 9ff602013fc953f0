// Package live has the panes that follow the engine as things happen: the
// nodes with their map and boots, events, requests and traffic.
package live

import (
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
	"cluster/tortuga/tui/theme"
)

// Node is a node with its health.
type Node struct {
	health health
	usage  readings
	api.Node
}

// health is a node's state in the words of the header, most urgent first.
type health uint8

const (
	failed health = iota
	stuck
	booting
	waiting
	off
	up
	healthCount
)

type appearance struct {
	glyph, word string
	style       lipgloss.Style
}

var looks = [healthCount]appearance{
	failed:  {"!", "failed", theme.Bad},
	stuck:   {"?", "stuck", theme.Busy.Bold(true)},
	booting: {"~", "booting", theme.Busy},
	waiting: {"·", "waiting", theme.Plain},
	off:     {"-", "off", theme.Faint},
	up:      {"●", "up", theme.Good},
}

// silenceShown is how long a boot may be quiet before the table says so.
const silenceShown = 30 * time.Second

// booted is true of an Installed node that is not in the middle of another boot.
func booted(node *api.Node) bool {
	last := node.LastStep().Stage
	return node.State == model.Installed && (last == "" || last == model.StageReady || last == model.StageLocalDisk)
}

// trouble is a node's message, unless that only tells of its drain.
func trouble(node *api.Node) string {
	if node.Message == node.Drain.String() {
		return ""
	}
	return node.Message
}

func healthOf(node *api.Node, now time.Time) health {
	last := node.LastStep().Stage
	switch {
	case node.State.NeedsAttention() || last == model.StageFailed:
		return failed
	case booted(node) && node.Off:
		return off
	case booted(node) && (node.Puppet.Is(model.RunFailed) || node.Puppet.LastReal() == model.RunFailed):
		return failed
	case booted(node):
		return up
	case node.State == model.Deleted:
		return off
	case node.State == model.Launching:
		return booting
	case last == "" && node.State != model.Provisioned || last == model.StageReady:
		return waiting
	}
	if _, diagnosed := node.Diagnose(now); diagnosed || trouble(node) != "" {
		return stuck
	}
	return booting
}

var (
	phaseNames = []string{"dhcp", "loader", "kernel", "agent", "system", "puppet", "ready"}
	// phases counts how many of phaseNames a stage has reached.
	phases = map[model.Stage]int{
		model.StageOffer: 1, model.StageLease: 1, model.StageLoader: 2, model.StageScript: 2, model.StageKernel: 3, model.StageInitrd: 3,
		model.StageAnswers: 3, model.StageDisks: 4, model.StageEnrolled: 4, model.StageImage: 5, model.StageLocalDisk: 5, model.StagePuppet: 6, model.StageReady: 7,
	}
)

// Legend explains the glyphs and the filter.
var Legend = []string{
	"● up   ~ booting   ? stuck   ! failed   · waiting for a boot   - off",
	"BOOT fills in as a node passes: " + strings.Join(phaseNames, ", ") + ".",
	"Where a cell of the map stands for several nodes, it shows the worst of them, or the highest usage.",
	"A filter takes text, n[001-016], gpu*, state:error, state:stuck, profile:NAME, software:NAME, hardware:NAME, rack:3, tag:KEY=VALUE, puppet:failed and drain:any.",
}

// phase is how far the latest boot has come.
func (n *Node) phase() (reached int) {
	switch {
	case n.health == up:
		return len(phaseNames)
	case n.health == waiting || n.health == off:
		return 0
	case booted(&n.Node): // only Puppet has failed
		return len(phaseNames) - 1
	}
	for _, step := range n.Timeline {
		// iPXE takes a second lease after the loader; that is no step back.
		if phase, counts := phases[step.Stage]; counts && (phase != 1 || reached != 2) {
			reached = phase
		}
	}
	return min(reached, len(phaseNames)-1)
}

// progress draws the phases, such as "■■■~···".
func (n *Node) progress() string {
	reached := n.phase()
	if n.health == up {
		return strings.Repeat("■", reached)
	}
	return strings.Repeat("■", reached) + looks[n.health].glyph + strings.Repeat("·", len(phaseNames)-reached-1)
}

// doing says in a few words what a node is at. It counts in minutes, so that a quiet screen stays still.
func (n *Node) doing(now time.Time) string {
	step := n.LastStep()
	switch silence := now.Sub(step.Time); {
	case trouble(&n.Node) != "":
		return n.Message
	case n.Drain != nil && n.health == up:
		return n.Drain.String()
	case step.Stage == model.StageFailed:
		return step.Detail
	case n.State == model.Deleted:
		return "its instance is being destroyed"
	case n.State == model.Launching:
		return "waiting for its instance to run"
	case n.State == model.Provisioned && n.Instance != nil && (step.Stage == "" || step.Time.Before(n.Since.Add(-time.Second))):
		return "running, waiting for its agent"
	case n.State == model.Allocated:
		return "waiting to be launched"
	case n.health == waiting:
		return "waiting for a network boot"
	case n.health == off:
		return "shut down"
	case n.Puppet != nil && booted(&n.Node):
		return "Puppet " + n.Puppet.String()
	case step.Stage == model.StagePuppet:
		return fmt.Sprintf("in Puppet for %dm", int(silence.Minutes()))
	case n.health == up || step.Stage == "":
		return ""
	case step.Stage == model.StageDisks:
		return fmt.Sprintf("installing for %dm", int(silence.Minutes()))
	case silence >= time.Minute:
		return fmt.Sprintf("%s, silent %dm", step.Stage, int(silence.Minutes()))
	case silence >= silenceShown:
		return fmt.Sprintf("%s, silent 30s", step.Stage)
	}
	return strings.TrimSpace(string(step.Stage) + " " + step.Detail)
}

// RackText is empty for a node without a rack.
func (n *Node) RackText() string {
	if n.Rack == nil {
		return ""
	}
	return fmt.Sprint(*n.Rack)
}

func (n *Node) address() string {
	if ip := n.FirstNIC().IP; ip.IsValid() {
		return ip.String()
	}
	return ""
}
