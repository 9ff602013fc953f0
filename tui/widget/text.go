// Package widget has the small pieces that everything on the screen is drawn with.
package widget

import (
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"

	"cluster/tortuga/store/model"
	"cluster/tortuga/tui/theme"
)

// Cut makes any text safe to show, and at most width columns wide.
func Cut(text string, width int) string {
	return ansi.Truncate(model.Printable(text), max(width, 0), "…")
}

// Fit is Cut, padded to exactly width columns.
func Fit(text string, width int) string { return Pad(Cut(text, width), width) }

// Pad widens text, which may be styled, to width columns.
func Pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
}

// Untab puts spaces for a line's tabs, as a terminal would.
func Untab(line string) string {
	cells := strings.Split(line, "\t")
	for i, cell := range cells[:len(cells)-1] {
		cells[i] = Pad(cell, ansi.StringWidth(cell)/8*8+8)
	}
	return strings.Join(cells, "")
}

// Wrap makes any text safe to show, in lines of at most width columns.
func Wrap(text string, width int) []string {
	// The library breaks at every hyphen, which would split flags.
	const unbreakable = "\u2011"
	wrapped := ansi.Wrap(strings.ReplaceAll(model.Printable(text), "-", unbreakable), max(width, 1), "")
	return strings.Split(strings.ReplaceAll(wrapped, unbreakable, "-"), "\n")
}

// Paragraph wraps text behind an indent, in a style.
func Paragraph(text string, indent, width int, style lipgloss.Style) []string {
	lines := Wrap(text, width-indent)
	for i, line := range lines {
		lines[i] = Pad("", indent) + style.Render(line)
	}
	return lines
}

// Excerpt is the start of a Paragraph, in at most height lines.
func Excerpt(text string, indent, width, height int, style lipgloss.Style) []string {
	lines := Paragraph(model.Clip(text, 4*max(width, 1)*max(height, 1)), indent, width, style)
	if len(lines) > height && height > 0 {
		lines[height-1] = ansi.Truncate(lines[height-1], width-1, "") + "…"
	}
	return lines[:max(0, min(height, len(lines)))]
}

// Block cuts or pads styled lines to exactly height lines of at most width columns.
func Block(lines []string, width, height int) []string {
	block := make([]string, max(height, 0))
	for i := range min(len(lines), len(block)) {
		block[i] = ansi.Truncate(lines[i], width, "")
	}
	return block
}

// Rule follows a styled title with a line, up to width columns.
func Rule(title string, width int) string {
	return title + theme.Faint.Render(strings.Repeat("─", max(0, width-ansi.StringWidth(title))))
}
