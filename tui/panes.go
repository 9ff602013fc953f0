package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"

	"cluster/tortuga/store/model"
	"cluster/tortuga/tui/theme"
	"cluster/tortuga/tui/widget"
)

var looks = [healthCount]struct {
	glyph, word string
	style       lipgloss.Style
}{
	failed:  {"!", "failed", theme.Bad},
	booting: {"~", "booting", theme.Busy},
	waiting: {".", "waiting", theme.Plain},
	up:      {"o", "up", theme.Good},
}

var (
	phaseNames = []string{"dhcp", "loader", "kernel", "agent", "system", "ready"}
	// phases counts how many of phaseNames a stage has reached.
	phases = map[model.Stage]int{
		model.StageOffer: 1, model.StageLease: 1, model.StageLoader: 2, model.StageScript: 2, model.StageKernel: 3, model.StageInitrd: 3,
		model.StageAnswers: 3, model.StageDisks: 4, model.StageEnrolled: 4, model.StageImage: 5, model.StageLocalDisk: 5, model.StageReady: 6,
	}
)

// progress draws the phases of the latest boot, such as "###~..".
func progress(node *row) string {
	reached := 0
	for _, step := range node.Timeline {
		if phase, counts := phases[step.Stage]; counts {
			// iPXE takes a second lease after the loader; that is no step back.
			if phase != 1 || reached != 2 {
				reached = phase
			}
		}
	}
	switch node.health {
	case up:
		return strings.Repeat("#", len(phaseNames))
	case waiting:
		return strings.Repeat(".", len(phaseNames))
	}
	reached = min(reached, len(phaseNames)-1)
	return strings.Repeat("#", reached) + looks[node.health].glyph + strings.Repeat(".", len(phaseNames)-reached-1)
}

// doing says in a few words what a node is at.
func (w *workbench) doing(node *row) string {
	step := node.LastStep()
	switch silence := w.now.Sub(step.Time); {
	case node.Message != "":
		return node.Message
	case step.Stage == model.StageFailed:
		return step.Detail
	case node.health == waiting:
		return "waiting for a network boot"
	case node.health == up || step.Stage == "":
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

func (w *workbench) nodeLines(s size) []string {
	visible, title := w.cluster.visible, fmt.Sprintf("Nodes %d", len(w.cluster.byName))
	if text := w.filter.Value(); text != "" {
		title += fmt.Sprintf(", %d matching %q", len(visible), text)
	}
	lines := []string{w.title(nodesPane, title, s.width)}
	if len(w.cluster.byName) == 0 {
		return append(lines, "", "  No nodes yet. Press w for the wizard, or use 'tortuga add-nodes'.")
	}
	nameWidth := max(len("NAME"), min(w.cluster.nameWidth, s.width/4))
	columns := func(mark, name, state, address, profile, boot, doing string) string {
		line := mark + " " + widget.Fit(name, nameWidth) + "  " + widget.Fit(state, 15) + widget.Fit(address, 16)
		if s.width >= 90 {
			line += widget.Fit(profile, 12) + " "
		}
		return widget.Fit(line+widget.Fit(boot, 7)+doing, s.width)
	}
	lines = append(lines, theme.Faint.Render(columns(" ", "NAME", "STATE", "ADDRESS", "PROFILE", "BOOT", "")))
	for i := w.nodes.Top; i < min(len(visible), w.nodes.Top+s.height-2); i++ {
		node, mark := visible[i], " "
		style := looks[node.health].style
		if i == w.nodes.Cursor {
			mark, style = ">", style.Reverse(true)
		}
		lines = append(lines, style.Render(columns(mark, model.ShortName(node.Name), looks[node.health].glyph+" "+string(node.State),
			node.FirstNIC().IP.String(), node.SoftwareProfile, progress(node), w.doing(node))))
	}
	return lines
}

func (w *workbench) bootLines(s size) []string {
	node := w.selected()
	if node == nil {
		return []string{w.title(bootPane, "Boot", s.width)}
	}
	lines := []string{w.title(bootPane, "Boot of "+node.Name, s.width)}
	if s.height > 8 {
		nic := node.FirstNIC()
		for _, fact := range []string{strings.TrimSpace(fmt.Sprintf("%s  %s", nic.IP, nic.MAC)),
			fmt.Sprintf("%s on %s, boots from %s", node.SoftwareProfile, node.HardwareProfile, strings.ToLower(node.BootFrom)), ""} {
			lines = append(lines, widget.Cut(" "+fact, s.width))
		}
	}
	var verdict []string
	diagnosis, stuck := node.Diagnose(w.now)
	if doing := w.doing(node); stuck || node.health == failed || node.health == waiting || node.Message != "" {
		if stuck {
			doing = diagnosis.String()
		}
		for _, line := range widget.Wrap(doing, s.width-1) {
			verdict = append(verdict, " "+looks[node.health].style.Render(line))
		}
	}
	steps := node.Timeline[:max(0, len(node.Timeline)-w.scrolled[bootPane])]
	room := max(0, s.height-len(lines)-len(verdict))
	for _, step := range steps[max(0, len(steps)-room):] {
		if step.Stage == model.StageFailed && step.Detail == w.doing(node) {
			step.Detail = "" // the verdict below has it whole
		}
		lines = append(lines, widget.Cut(fmt.Sprintf(" %s  %-10s %s", step.Time.Local().Format(time.TimeOnly), step.Stage, step.Detail), s.width))
	}
	return slices.Concat(lines, verdict)
}

func (w *workbench) eventLines(s size) []string {
	lines := []string{w.title(eventsPane, "Events", s.width)}
	entries := w.journal.entries[:max(0, len(w.journal.entries)-w.scrolled[eventsPane])]
	for _, e := range entries[max(0, len(entries)-s.height+1):] {
		style, mark := theme.Plain, " "
		if e.alarming {
			style, mark = theme.Bad, "!"
		}
		lines = append(lines, style.Render(widget.Cut(fmt.Sprintf(" %s %s %s %s", e.time.Local().Format(time.TimeOnly), mark, e.subject(s.width/2), e.summary), s.width)))
	}
	return lines
}
