package cli

import (
	"fmt"
	"os"

	"cluster/tortuga/tui/widget"
)

// bar is a progress bar on standard error. Without a terminal it shows nothing.
type bar struct{ visible bool }

func newBar() bar { return bar{visible: isTerminal(os.Stderr)} }

func (b bar) show(fraction float64, label string) {
	if b.visible {
		fmt.Fprintf(os.Stderr, "\r%s %s\x1b[K", widget.Bar(fraction, 36), widget.Cut(label, 40))
	}
}

func (b bar) clear() {
	if b.visible {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}
