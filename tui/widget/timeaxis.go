package widget

import (
	"slices"
	"strings"
	"time"

	"cluster/tortuga/tui/theme"
)

// TimeAxis gives each column of a plot an equal stretch of time. They begin at round
// times on the local clock, so that a plot keeps its shape as it moves.
type TimeAxis struct {
	Step    time.Duration
	every   time.Duration
	first   time.Time
	columns int
}

const day = 24 * time.Hour

// scales are the steps that a column may take, each with the time between its ticks. From a day on, any number of days will do.
var scales = [][2]time.Duration{
	{time.Second, 15 * time.Second}, {2 * time.Second, 30 * time.Second}, {3 * time.Second, time.Minute}, {5 * time.Second, time.Minute},
	{8 * time.Second, 2 * time.Minute}, {10 * time.Second, 2 * time.Minute}, {15 * time.Second, 5 * time.Minute}, {20 * time.Second, 5 * time.Minute},
	{30 * time.Second, 5 * time.Minute}, {45 * time.Second, 15 * time.Minute}, {time.Minute, 15 * time.Minute}, {90 * time.Second, 15 * time.Minute},
	{2 * time.Minute, 30 * time.Minute}, {3 * time.Minute, time.Hour}, {5 * time.Minute, time.Hour}, {10 * time.Minute, 2 * time.Hour},
	{20 * time.Minute, 6 * time.Hour}, {30 * time.Minute, 6 * time.Hour}, {time.Hour, 12 * time.Hour}, {2 * time.Hour, day},
	{4 * time.Hour, 2 * day}, {6 * time.Hour, 3 * day}, {12 * time.Hour, 7 * day},
}

// pastRound is how far the local clock is past a multiple of span.
func pastRound(at time.Time, span time.Duration) time.Duration {
	_, offset := at.Local().Zone()
	at = at.Add(time.Duration(offset) * time.Second)
	return at.Sub(at.Truncate(span))
}

// NewTimeAxis covers at least the span before end. The last of its two or more columns begins after that.
func NewTimeAxis(end time.Time, span time.Duration, columns int) TimeAxis {
	least := span / time.Duration(max(1, columns-2))
	step := least.Truncate(day) + day
	every := 14 * step
	if i := slices.IndexFunc(scales, func(scale [2]time.Duration) bool { return scale[0] >= least }); i >= 0 {
		step, every = scales[i][0], scales[i][1]
	}
	return TimeAxis{Step: step, every: every, columns: columns, first: end.Add(-pastRound(end, step) - time.Duration(columns-2)*step)}
}

// Start is when a column begins.
func (a TimeAxis) Start(column int) time.Time { return a.first.Add(time.Duration(column) * a.Step) }

// Draw has each time right after its tick.
func (a TimeAxis) Draw(ink Ink, gutter int) string {
	var line strings.Builder
	for column := 0; column < a.columns; column++ {
		at, layout := a.Start(column).Local(), "15:04"
		if a.every%time.Minute != 0 {
			layout = time.TimeOnly
		} else if a.every >= day || pastRound(at, day) < a.Step {
			layout = "Jan 2"
		}
		if label := at.Format(layout); pastRound(at, a.every) < a.Step && column+len(label) < a.columns {
			line.WriteString(ink.tick + label)
			column += len(label)
		} else {
			line.WriteString(ink.timeline)
		}
	}
	return theme.Faint.Render(Pad("", gutter-1) + ink.corner + line.String())
}
