package widget

import (
	"math"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"cluster/tortuga/tui/theme"
)

// Ink is what plots are drawn with. Their shapes would not survive the stand-ins of ASCII, so they have their own.
type Ink struct {
	// levels fill a cell by eighths, from one to all.
	levels               []string
	Shade, Limit         string
	axis, mark, corner   string
	tick, timeline, zero string
}

// The inks.
var (
	BlockInk = Ink{levels: strings.Split("▁▂▃▄▅▆▇█", ""), Shade: "▒", Limit: "╌", axis: "│", mark: "┤", corner: "└", tick: "┴", timeline: "─", zero: "_"}
	ASCIIInk = Ink{levels: strings.Split("...::###", ""), Shade: "o", Limit: "-", axis: "|", mark: "+", corner: "+", tick: "|", timeline: "-", zero: "_"}
)

// Solid is a full cell.
func (ink Ink) Solid() string { return ink.levels[len(ink.levels)-1] }

// Column is one of a Plot's. What lies above Solid is shaded.
type Column struct {
	Known        bool
	Value, Solid float64
}

// Plot is an area chart, with its scale on the left.
type Plot struct {
	Columns []Column
	// Limit, unless 0, is drawn as a line, if that leaves the values large enough to see.
	Limit float64
	// Whole is for counts, whose scale has no fractions.
	Whole bool
	Label func(float64) string
	Style lipgloss.Style
}

// Top is the end of its scale.
func (p Plot) Top() float64 {
	var peak float64
	for _, column := range p.Columns {
		peak = max(peak, column.Value)
	}
	switch {
	case p.Limit > 0 && p.Limit >= peak && (peak == 0 || p.Limit <= 4*peak):
		return p.Limit
	case peak == 0:
		return 1
	}
	unit := math.Pow(10, math.Floor(math.Log10(peak)))
	if peak < 3*unit && (unit >= 10 || !p.Whole) {
		unit /= 2
	}
	return math.Ceil(peak/unit-1e-9) * unit
}

// Draw puts the top of the scale in the middle of the first row, where its label is. That also parts stacked plots.
func (p Plot) Draw(ink Ink, gutter, height int) []string {
	top, lines := p.Top(), make([]string, height)
	eighths := func(value float64) int {
		if value <= 0 {
			return 0
		}
		return max(1, int(math.Round(value/top*float64(8*height-4))))
	}
	rowOf := func(value float64) int { return (eighths(value) - 1) / 8 }
	labels, limit := map[int]string{0: "0"}, -1
	if half := top / 2; height >= 5 && (!p.Whole || half == math.Floor(half)) {
		labels[rowOf(half)] = p.Label(half)
	}
	if p.Limit > 0 && p.Limit <= top {
		limit = rowOf(p.Limit)
		labels[limit] = p.Label(p.Limit)
	}
	labels[height-1] = p.Label(top)
	for row := range height {
		scale := labels[row] + " " + ink.mark
		if labels[row] == "" {
			scale = ink.axis
		}
		var line brush
		line.add(Pad("", gutter-lipgloss.Width(scale))+scale, &theme.Faint)
		for _, column := range p.Columns {
			filled, solid := min(8, eighths(column.Value)-8*row), eighths(column.Solid)-8*row
			switch shaded := 2*solid < filled; {
			case filled >= 5 && shaded:
				line.add(ink.Shade, &theme.Busy)
			case filled > 0 && shaded:
				line.add(ink.levels[filled-1], &theme.Busy)
			case filled > 0:
				line.add(ink.levels[filled-1], &p.Style)
			case row == 0 && column.Known:
				line.add(ink.zero, &theme.Faint)
			case row == limit:
				line.add(ink.Limit, &theme.Faint)
			default:
				line.add(" ", &theme.Faint)
			}
		}
		lines[height-1-row] = line.finish()
	}
	return lines
}

// brush styles each run of cells once, which keeps a frame small.
type brush struct {
	done, run strings.Builder
	style     *lipgloss.Style
}

func (b *brush) add(text string, style *lipgloss.Style) {
	if style != b.style {
		b.finish()
	}
	b.style = style
	b.run.WriteString(text)
}

func (b *brush) finish() string {
	if b.run.Len() > 0 {
		b.done.WriteString(b.style.Render(b.run.String()))
		b.run.Reset()
	}
	return b.done.String()
}
