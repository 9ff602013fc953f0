package widget

import "time"

// Glance is how long a warning must have stood before a key can be the answer to it.
const Glance = 400 * time.Millisecond

// Consent tells an answer from a key that was typed ahead, pasted, or the second half of a double click.
type Consent struct {
	warning string
	since   time.Time
}

// Shown notes the warning that is on the screen, which may be none.
func (c *Consent) Shown(warning string, now time.Time) {
	if warning != c.warning {
		c.warning, c.since = warning, now
	}
}

// Interrupt notes a key that was no answer, since more of the same burst may follow.
func (c *Consent) Interrupt(now time.Time) { c.since = now }

// Informed reports whether an answer now would be one to this warning.
func (c *Consent) Informed(warning string, now time.Time) bool {
	return warning == c.warning && now.Sub(c.since) >= Glance
}
