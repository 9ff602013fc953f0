package cli

import (
	"fmt"
	"io"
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

// following shows how much of a file has been read.
func (b bar) following(r io.Reader, size int64, label string) io.Reader {
	if !b.visible || size <= 0 {
		return r
	}
	return io.TeeReader(r, &counter{bar: b, size: size, label: label})
}

type counter struct {
	bar
	done, size int64
	label      string
}

func (c *counter) Write(data []byte) (int, error) {
	before := c.done * 100 / c.size
	if c.done += int64(len(data)); c.done*100/c.size != before {
		c.show(min(1, float64(c.done)/float64(c.size)), c.label)
	}
	return len(data), nil
}
