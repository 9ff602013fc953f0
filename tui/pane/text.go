package pane

import (
	"fmt"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"

	"cluster/tortuga/tui/theme"
	"cluster/tortuga/tui/widget"
)

// Text is a pane of lines that scroll.
type Text struct {
	Name string
	// Subject, if set, follows the name. A new one starts at the first line.
	Subject func() string
	Write   func(*Sheet)
	// Own are its actions, unless an Owner lends it others.
	Own   []Action
	Owner Pane

	subject string
	top     int
}

// About makes a Text of a list's current row.
func About[T any](list *List[T], name string, subject func(*T) string, write func(*Sheet, *T)) *Text {
	return &Text{Name: name, Owner: list,
		Subject: func() string {
			if row := list.Current(); row != nil {
				return subject(row)
			}
			return ""
		},
		Write: func(sheet *Sheet) {
			if row := list.Current(); row != nil {
				write(sheet, row)
			}
		}}
}

func (t *Text) Title() (name, detail string) {
	if t.Subject != nil {
		detail = t.Subject()
	}
	return t.Name, detail
}

func (t *Text) Draw(width, height int, _ bool) []string {
	if _, subject := t.Title(); subject != t.subject {
		t.subject, t.top = subject, 0
	}
	sheet := &Sheet{Width: width, Height: height}
	t.Write(sheet)
	sheet.align()
	t.top = max(0, min(t.top, len(sheet.lines)-height))
	lines := sheet.lines[t.top:min(len(sheet.lines), t.top+height)]
	if hidden := len(sheet.lines) - t.top - height; hidden > 0 && height > 3 {
		lines[height-1] = theme.Faint.Render(fmt.Sprintf(" … %d more lines", hidden+1))
	}
	return lines
}

func (t *Text) Refresh()            {}
func (t *Text) Move(lines int)      { t.top = max(0, t.top+lines) }
func (t *Text) Click(int, int) bool { return false }

func (t *Text) Actions() []Action {
	if t.Owner == nil {
		return t.Own
	}
	return t.Owner.Actions()
}

// Sheet collects a Text's lines. Whatever is put on it is made safe to show.
type Sheet struct {
	Width, Height int
	lines         []string
	// facts wait until it is known how wide their labels are.
	facts []fact
}

type fact struct {
	label, value string
	style        lipgloss.Style
}

// maxLines bounds the work of wrapping one value.
const maxLines = 200

// Fact adds a label and a value, unless that is empty.
func (s *Sheet) Fact(label, value string) { s.StyledFact(label, value, theme.Plain) }

// StyledFact is Fact in a style.
func (s *Sheet) StyledFact(label, value string, style lipgloss.Style) {
	if value != "" {
		s.facts = append(s.facts, fact{label, value, style})
	}
}

// Say adds a paragraph.
func (s *Sheet) Say(text string, style lipgloss.Style) {
	s.Add(widget.Excerpt(text, 1, s.Width, maxLines, style)...)
}

// Add adds lines that are safe and styled already.
func (s *Sheet) Add(lines ...string) {
	s.align()
	s.lines = append(s.lines, lines...)
}

// Left is how many lines are still free.
func (s *Sheet) Left() int {
	s.align()
	return s.Height - len(s.lines)
}

func (s *Sheet) align() {
	var labels int
	for _, fact := range s.facts {
		labels = max(labels, min(ansi.StringWidth(fact.label), s.Width/2))
	}
	for _, fact := range s.facts {
		lines := widget.Excerpt(fact.value, labels+3, s.Width, maxLines, fact.style)
		lines[0] = " " + theme.Faint.Render(widget.Fit(fact.label, labels)) + lines[0][min(labels+1, len(lines[0])):]
		s.lines = append(s.lines, lines...)
	}
	s.facts = nil
}
