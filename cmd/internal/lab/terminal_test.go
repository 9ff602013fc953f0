//go:build lab

package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/tui/widget"
)

// terminal is tmux, at 80 by 24.
type terminal struct {
	t      testing.TB
	socket string
	// dir is the working directory of what runs in it.
	dir string
}

// openTerminal runs a shell command that has the programs in its PATH.
func openTerminal(t testing.TB, in *harness.Installer, command string) terminal {
	term := terminal{t, filepath.Join(t.TempDir(), "tmux"), t.TempDir()}
	tmux := exec.Command("tmux", "-u", "-S", term.socket, "-f", "/dev/null", "new-session", "-d", "-x", "80", "-y", "24", command, ";", "set", "status", "off")
	tmux.Dir, tmux.Env = term.dir, append(in.Env, "PATH="+harness.Programs+":"+os.Getenv("PATH"), "SHELL=/bin/sh", "LC_ALL=C.UTF-8", "CI=")
	harness.Must(t, tmux.Run())
	t.Cleanup(term.hangUp)
	return term
}

func (term terminal) tmux(line string) string {
	return sh(term.t, "tmux -u -S %s %s", term.socket, line)
}

func (term terminal) hangUp() { _ = exec.Command("tmux", "-S", term.socket, "kill-server").Run() }

// see waits until the screen has each of the texts, whatever the spaces, and returns it.
func (term terminal) see(texts ...string) (screen string) {
	term.t.Helper()
	defer func() {
		if term.t.Failed() {
			term.t.Logf("\n%s", screen)
		}
	}()
	for _, text := range texts {
		harness.Eventually(term.t, text, func() bool {
			screen = term.tmux("capture-pane -p")
			return strings.Contains(strings.Join(strings.Fields(screen), " "), text)
		})
	}
	return screen
}

// press takes tmux's names of keys, quoted for a shell. It types any other word.
func (term terminal) press(keys string) terminal {
	term.tmux("send-keys -- " + keys)
	return term
}

// at waits for all of the texts, and then presses keys.
func (term terminal) at(texts []string, keys string) {
	term.t.Helper()
	term.see(texts...)
	term.press(keys)
}

// glance waits as long as a warning must have stood before it can be agreed to.
func (term terminal) glance() terminal {
	time.Sleep(widget.Glance + 50*time.Millisecond)
	return term
}

// does presses keys that end in a command, and waits for it to have succeeded.
func (term terminal) does(keys, command string) {
	term.t.Helper()
	term.press(keys).see("Done: tortuga " + command)
}

// agrees is does, for an action that first warns.
func (term terminal) agrees(keys, warning, command string) {
	term.t.Helper()
	term.press(keys).see(warning, "y go ahead")
	term.glance().does("y", command)
}

// prints is does, for a command with output. It closes that.
func (term terminal) prints(keys string, output ...string) (screen string) {
	term.t.Helper()
	screen = term.press(keys).see(append(output, "esc close")...)
	term.press("Enter").see("q quit")
	return screen
}
