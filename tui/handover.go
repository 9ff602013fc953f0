package tui

import (
	"io"

	tea "github.com/charmbracelet/bubbletea"

	"cluster/tortuga/tui/form"
	"cluster/tortuga/tui/pane"
)

// HandOver leaves the terminal to a command, and draws everything afresh when that ends.
func (w *workbench) HandOver(command form.Command) {
	if !w.live() {
		w.complain("That has to wait until the engine is back.")
		return
	}
	command.Terminal, w.held = true, nil
	w.Start(tea.Exec(tenant(func() error {
		_, err := w.Commands.Run(w.Ctx, command, nil)
		return err
	}), func(err error) tea.Msg {
		return pane.Outcome(func() {
			if err != nil {
				w.complain(err.Error())
			}
			if !w.mouse.off {
				w.Start(tea.EnableMouseCellMotion)
			}
		})
	}))
}

// tenant is a command that finds the terminal by itself.
type tenant func() error

func (t tenant) Run() error        { return t() }
func (tenant) SetStdin(io.Reader)  {}
func (tenant) SetStdout(io.Writer) {}
func (tenant) SetStderr(io.Writer) {}
