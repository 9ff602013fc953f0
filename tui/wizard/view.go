package wizard

import (
	"fmt"

	"github.com/charmbracelet/lipgloss"

	"cluster/tortuga/tui/theme"
	"cluster/tortuga/tui/widget"
)

const (
	labelWidth = 18
	maxChoices = 6
)

// sheet collects the lines of a page.
type sheet struct {
	lines []string
	width int
}

func (s *sheet) add(line string) { s.lines = append(s.lines, line) }

func (s *sheet) paragraph(text string, indent int, style lipgloss.Style) {
	s.lines = append(s.lines, widget.Paragraph(text, indent, s.width, style)...)
}

// View draws the wizard in height lines.
func (w *Wizard) View(width, height int) []string {
	s := &sheet{width: min(width, 100) - 1}
	var title, hints string
	if w.at < len(w.pages) {
		title, hints = w.pages[w.at].title, w.drawPage(s, w.pages[w.at])
	} else {
		title, hints = "Review", w.drawReview(s)
	}
	if w.busy != "" {
		hints = w.busy + "..."
	}
	header := theme.Selected.Render(widget.Fit(fmt.Sprintf(" Tortuga setup   %d of %d   %s", w.at+1, len(w.pages)+1, title), width))
	// On a short screen the end matters most, as it has the problem.
	body := s.lines[max(0, len(s.lines)-max(height-3, 0)):]
	return append(append([]string{header, ""}, widget.Block(body, width, height-3)...), " "+widget.Cut(hints, width-1))
}

func (w *Wizard) drawPage(s *sheet, p *page) (hints string) {
	s.paragraph(p.intro, 2, theme.Plain)
	s.add("")
	for i, field := range p.fields {
		focused := i == w.focus
		label := "  " + widget.Fit(field.label, labelWidth)
		if focused {
			label = theme.Accent.Render("> " + widget.Fit(field.label, labelWidth))
		}
		if field.choices != nil {
			drawChoices(s, field, label)
		} else {
			room := max(s.width-labelWidth-4, 1)
			s.add(label + "[" + widget.Pad(widget.Input(&field.input, room, focused), room) + "]")
		}
		if focused && w.problem != "" {
			s.paragraph("! "+w.problem, labelWidth+2, theme.Bad)
		} else if focused && field.help != "" {
			s.paragraph(field.help, labelWidth+2, theme.Faint)
		}
	}
	for _, warning := range w.warnings {
		s.add("")
		s.paragraph("! "+warning, 2, theme.Busy)
	}
	if w.warnings != nil {
		return "enter use it anyway  up choose another  esc back  ctrl+c quit"
	}
	return "enter next  tab field  esc back  ctrl+c quit"
}

func drawChoices(s *sheet, list *field, label string) {
	window := widget.Viewport{Cursor: list.chosen}
	window.Follow(len(list.choices), maxChoices)
	end := min(window.Top+maxChoices, len(list.choices))
	for i := window.Top; i < end; i++ {
		line := "( ) " + widget.Cut(list.choices[i], s.width-labelWidth-6)
		if i == list.chosen {
			line = theme.Title.Render("(*)" + line[3:])
		}
		s.add(label + line)
		label = widget.Pad("", labelWidth+2)
	}
	if end < len(list.choices) {
		s.add(label + theme.Faint.Render(fmt.Sprintf("    and %d more", len(list.choices)-end)))
	}
}

func (w *Wizard) drawReview(s *sheet) (hints string) {
	const indent = 2 + len("[x] ") + labelWidth
	if !w.applying {
		s.paragraph("This is what will be done.", 2, theme.Plain)
		s.add("")
	}
	pending := w.pending()
	for _, step := range w.steps() {
		current := w.applying && pending != nil && step.title == pending.title
		mark := "[ ] "
		switch {
		case w.done[step.title]:
			mark = theme.Good.Render("[x] ")
		case w.skipped[step.title]:
			mark = "[-] "
		case current && w.problem != "":
			mark = theme.Bad.Render("[!] ")
		case current:
			mark = theme.Busy.Render("[~] ")
		}
		first := len(s.lines)
		s.paragraph(step.detail, indent, theme.Plain)
		s.lines[first] = "  " + mark + theme.Title.Render(widget.Fit(step.title, labelWidth)) + s.lines[first][indent:]
		if current && w.problem == "" && w.progress.Doing != "" {
			s.add(widget.Pad("", indent) + widget.Bar(w.progress.Fraction(), 30) + " " + widget.Cut(w.progress.Doing, s.width-indent-31))
		}
	}
	s.add("")
	return w.drawVerdict(s, pending)
}

func (w *Wizard) drawVerdict(s *sheet, pending *step) (hints string) {
	switch {
	case w.finished:
		s.paragraph("Done. The admin's password is in "+w.passwordFile+".", 2, theme.Good)
		return "enter open the workbench"
	case w.problem != "":
		s.paragraph("! "+w.problem, 2, theme.Bad)
		if pending != nil && pending.optional {
			return "enter try again  s skip this step  esc change answers  ctrl+c quit"
		}
		return "enter try again  esc change answers  ctrl+c quit"
	case w.wipeWarning() != "":
		s.paragraph("! "+w.wipeWarning(), 2, theme.Bad)
		w.consent.Shown(w.wipeWarning(), w.clock())
		return "y apply  esc back  ctrl+c quit"
	}
	return "enter apply  esc back  ctrl+c quit"
}
