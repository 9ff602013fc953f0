// Package widget has the pieces that screens share.
package widget

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"cluster/tortuga/store/model"
)

// Cut makes any text safe to show, and at most width columns wide.
func Cut(text string, width int) string {
	return ansi.Truncate(model.Printable(text), max(width, 0), "~")
}

// Fit is Cut, padded to exactly width columns.
func Fit(text string, width int) string { return Pad(Cut(text, width), width) }

// Pad widens text, which may be styled, to width columns.
func Pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
}

// Wrap makes any text safe to show, in lines of at most width columns.
func Wrap(text string, width int) []string {
	// The library breaks at every hyphen, which would split flags.
	const unbreakable = "\u2011"
	wrapped := ansi.Wrap(strings.ReplaceAll(model.Printable(text), "-", unbreakable), max(width, 1), "")
	return strings.Split(strings.ReplaceAll(wrapped, unbreakable, "-"), "\n")
}

// Block cuts or pads styled lines to exactly height lines of at most width columns.
func Block(lines []string, width, height int) []string {
	block := make([]string, max(height, 0))
	for i := range min(len(lines), len(block)) {
		block[i] = ansi.Truncate(lines[i], width, "")
	}
	return block
}

// Bar is a progress bar in ASCII, width columns wide with its percentage.
func Bar(fraction float64, width int) string {
	room := max(width-len("[] 100%"), 0)
	filled := int(fraction * float64(room))
	return fmt.Sprintf("[%s%s] %3d%%", strings.Repeat("#", filled), strings.Repeat(".", room-filled), int(100*fraction))
}
