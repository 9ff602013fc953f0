// Package theme has the workbench's styles. Of other modules it must import only
// lipgloss, and its path must sort before Bubble Tea's, so that its init runs first.
package theme

import (
	"cmp"
	"os"
	"strings"

	"github.com/charmbracelet/lipgloss"
)

// Without this, Bubble Tea's own init asks the terminal for its background,
// and every command waits five seconds on a terminal that does not answer.
func init() { lipgloss.SetHasDarkBackground(!strings.EqualFold(os.Getenv("TORTUGA_THEME"), "light")) }

// Unicode reports whether the terminal's locale allows more than ASCII.
func Unicode() bool {
	locale := strings.ToLower(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG")))
	return strings.Contains(locale, "utf-8") || strings.Contains(locale, "utf8")
}

// The styles keep to the terminal's own palette; on a light one, its yellow and
// cyan are too pale. Nothing is told by style alone, since NO_COLOR removes them all.
var (
	Plain    = lipgloss.NewStyle()
	Title    = Plain.Bold(true)
	Accent   = Title.Foreground(lipgloss.AdaptiveColor{Dark: "6", Light: "4"})
	Faint    = Plain.Faint(true)
	Selected = Plain.Reverse(true)
	Good     = Plain.Foreground(lipgloss.AdaptiveColor{Dark: "2", Light: "28"})
	Busy     = Plain.Foreground(lipgloss.CompleteAdaptiveColor{Dark: shade("3", "3"), Light: shade("130", "5")})
	Money    = Plain.Foreground(lipgloss.Color("5"))
	Bad      = Title.Foreground(lipgloss.Color("1"))
)

// shade names its own stand-in among 16 colours, where the nearest to brown is the red of a failure.
func shade(of256, of16 string) lipgloss.CompleteColor {
	return lipgloss.CompleteColor{TrueColor: of256, ANSI256: of256, ANSI: of16}
}
