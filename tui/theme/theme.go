// Package theme has the workbench's styles. It must import only lipgloss, and
// its path must sort before Bubble Tea's, so that its init runs first.
package theme

import "github.com/charmbracelet/lipgloss"

// Without this, Bubble Tea's own init asks the terminal for its background,
// and every command waits five seconds on a terminal that does not answer.
func init() { lipgloss.SetHasDarkBackground(true) }

// The styles keep to the terminal's own palette, so they suit light and dark
// alike. Nothing is told by style alone, since NO_COLOR removes them all.
var (
	Plain    = lipgloss.NewStyle()
	Title    = Plain.Bold(true)
	Accent   = Title.Foreground(lipgloss.Color("6"))
	Faint    = Plain.Faint(true)
	Selected = Plain.Reverse(true)
	Good     = Plain.Foreground(lipgloss.Color("2"))
	Busy     = Plain.Foreground(lipgloss.Color("3"))
	Bad      = Title.Foreground(lipgloss.Color("1"))
)
