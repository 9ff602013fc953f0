package widget

import (
	"fmt"
	"slices"
	"strings"
)

// Bar is a progress bar in ASCII, width columns wide with its percentage.
func Bar(fraction float64, width int) string {
	return fmt.Sprintf("[%s] %3d%%", ASCII(Gauge(fraction, width-len("[] 100%"))), int(100*fraction))
}

// Gauge fills width columns to a fraction.
func Gauge(fraction float64, width int) string {
	width = max(width, 0)
	filled := int(min(fraction, 1) * float64(width))
	return strings.Repeat("■", filled) + strings.Repeat("·", width-filled)
}

// Sparkline draws the last width values, each against the highest of them.
func Sparkline(values []int64, width int) string {
	levels := []rune("·▁▂▃▄▅▆▇")
	values = values[max(0, len(values)-max(width, 0)):]
	top := slices.Max(append([]int64{1}, values...))
	line := slices.Repeat(levels[:1], max(0, width-len(values)))
	for _, value := range values {
		line = append(line, levels[(value*int64(len(levels)-1)+top-1)/top])
	}
	return string(line)
}
