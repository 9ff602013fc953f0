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

type size struct{ width, height int }

// layout gives a hidden pane no height.
type layout struct {
	nodes, boot, events size
	sideBySide          bool
}

func (w *workbench) layout() layout {
	body := size{w.width, w.height - len(w.notices()) - 2}
	switch {
	case w.zoomed || w.width < 80 || w.height < 24:
		var panes [paneCount]size
		panes[w.focus] = body
		return layout{nodes: panes[nodesPane], boot: panes[bootPane], events: panes[eventsPane]}
	case w.width >= 120:
		events, boot := body.height/4, w.width*3/8
		top := body.height - events
		return layout{nodes: size{w.width - boot - 3, top}, boot: size{boot, top}, events: size{w.width, events}, sideBySide: true}
	}
	lower := size{w.width, body.height / 4}
	return layout{nodes: size{w.width, body.height - 2*lower.height}, boot: lower, events: lower}
}

func (w *workbench) View() string {
	var lines []string
	switch {
	case w.wizard != nil:
		lines = w.wizard.View(w.width, w.height)
	case w.helping:
		lines = helpLines()
	default:
		lines = slices.Concat([]string{w.header()}, w.notices(), w.body(), []string{w.footer()})
	}
	return strings.Join(widget.Block(lines, w.width, w.height), "\n")
}

func (w *workbench) body() []string {
	layout := w.layout()
	nodes, boot, events := draw(w.nodeLines, layout.nodes), draw(w.bootLines, layout.boot), draw(w.eventLines, layout.events)
	if !layout.sideBySide {
		return slices.Concat(nodes, boot, events)
	}
	for i := range nodes {
		nodes[i] = widget.Pad(nodes[i], layout.nodes.width) + theme.Faint.Render(" | ") + boot[i]
	}
	return slices.Concat(nodes, events)
}

func draw(lines func(size) []string, s size) []string {
	if s.height <= 0 {
		return nil
	}
	return widget.Block(lines(s), s.width, s.height)
}

func (w *workbench) title(p pane, text string, width int) string {
	style, mark := theme.Title, " "
	if w.focus == p {
		style, mark = theme.Accent, ">"
	}
	title := widget.Cut(fmt.Sprintf("[%d]%s%s ", p+1, mark, text), width)
	return style.Render(title) + theme.Faint.Render(strings.Repeat("-", max(0, width-lipgloss.Width(title))))
}

func (w *workbench) header() string {
	if w.status == nil {
		return "Connecting to the engine"
	}
	left := theme.Title.Render(widget.Cut(w.status.DNSZone, 16))
	for _, h := range []health{up, booting, waiting, failed} {
		if count := w.cluster.counts[h]; count > 0 || h == up {
			left += "  " + looks[h].style.Render(fmt.Sprintf("%d %s", count, looks[h].word))
		}
	}
	if unknown := len(w.status.Strangers); unknown > 0 {
		left += "  " + theme.Busy.Render(fmt.Sprintf("%d unknown", unknown))
	}
	right := theme.Good.Render("engine: live")
	if !w.lost.IsZero() {
		right = theme.Bad.Render("engine: lost " + w.lost.Local().Format(time.TimeOnly))
	} else if services := w.services(); lipgloss.Width(left+services+right) < w.width {
		right = services + right
	}
	return widget.Pad(left+" ", w.width-lipgloss.Width(right)) + right
}

func (w *workbench) services() (text string) {
	for _, name := range []string{"dhcp", "tftp", "http", "dns"} {
		state := theme.Faint.Render(name + " off")
		for _, service := range w.status.Services {
			if service.Name == name && service.Problem != "" {
				state = theme.Bad.Render(name + " down")
				break
			} else if service.Name == name {
				state = name + " ok"
			}
		}
		text += state + "  "
	}
	return text
}

// notices stand between the header and the panes.
func (w *workbench) notices() (lines []string) {
	if w.banner != "" {
		lines = append(lines, theme.Selected.Render(widget.Fit(w.banner, w.width)))
	}
	var warning string
	if !w.lost.IsZero() {
		warning = "The engine has stopped, so what you see is old. Any tortuga command starts it."
	} else if w.status != nil && len(w.status.Warnings) > 0 {
		warning = w.status.Warnings[0]
	}
	if warning != "" {
		wrapped := widget.Wrap("! "+warning, w.width)
		for _, line := range wrapped[:min(len(wrapped), 3)] {
			lines = append(lines, theme.Bad.Render(line))
		}
	}
	return lines
}

func (w *workbench) footer() string {
	if w.filter.Focused() {
		return w.filter.View() + theme.Faint.Render("   enter keep  esc clear")
	}
	var hints []string
	for _, action := range actions() {
		if action.footer != "" {
			hints = append(hints, theme.Title.Render(action.label)+" "+action.footer)
		}
	}
	return strings.Join(hints, "  ")
}

func helpLines() []string {
	lines := []string{theme.Accent.Render("Keys") + "   (any key closes this)", ""}
	for _, action := range actions() {
		lines = append(lines, "  "+theme.Title.Render(widget.Fit(action.label, 11))+action.help)
	}
	return append(lines, "",
		"  o up   ~ booting   . waiting for a boot   ! failed",
		"  BOOT fills in as a node passes: "+strings.Join(phaseNames, ", ")+".",
		fmt.Sprintf("  The engine remembers each node's last %d stages until it restarts.", model.TimelineLength))
}
