package widget

import (
	"github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/textinput"
)

// NewInput makes a text field that does not blink, so an idle screen sends
// nothing over a slow link.
func NewInput(value string) textinput.Model {
	input := textinput.New()
	input.Prompt = ""
	input.Cursor.SetMode(cursor.CursorStatic)
	// It would read the installer's clipboard; the admin's arrives as a paste.
	input.KeyMap.Paste.SetEnabled(false)
	input.SetValue(value)
	return input
}
