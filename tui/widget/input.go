package widget

import (
	"cmp"
	"strings"

	"github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/textinput"
	"github.com/charmbracelet/x/ansi"

	"cluster/tortuga/store/model"
	"cluster/tortuga/tui/theme"
)

// NewInput makes a text field that does not blink, so an idle screen sends
// nothing over a slow link.
func NewInput(value string) textinput.Model {
	input := textinput.New()
	input.Cursor.SetMode(cursor.CursorStatic)
	// It would read the installer's clipboard; the admin's arrives as a paste.
	input.KeyMap.Paste.SetEnabled(false)
	input.SetValue(value)
	input.Focus()
	return input
}

// Input draws a field in at most width columns. The library's own view loses
// its cursor with the styles, and counts a wide character as one column.
func Input(input *textinput.Model, width int, focused bool) string {
	text := []rune(model.Printable(input.Value()))
	if input.EchoMode == textinput.EchoPassword {
		text = []rune(strings.Repeat("*", len(text)))
	}
	if !focused {
		return Cut(string(text), width)
	}
	at := input.Position()
	next := min(at+1, len(text))
	caret := theme.Selected.Render(cmp.Or(string(text[at:next]), " "))
	if caret == ansi.Strip(caret) {
		caret = "|" + string(text[at:next])
	}
	before := string(text[:at])
	if over := ansi.StringWidth(before+caret) - width; over > 0 {
		before = ansi.TruncateLeft(before, over+2, "…")
	}
	return ansi.Truncate(before+caret+string(text[next:]), max(width, 0), "")
}
