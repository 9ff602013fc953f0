// Package tui is the workbench. It holds no rules, and does no I/O itself: it
// reads through the engine's client, and changes things by running the commands.
package tui

import (
	"context"
	"errors"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
	"cluster/tortuga/tui/form"
	"cluster/tortuga/tui/theme"
)

// Options are what the workbench works with.
type Options struct {
	Client   *api.Client
	Commands form.Runner
	// Remote is the engine's URL, unless it is on this machine.
	Remote string
	// Banner, if given, stays on the screen.
	Banner string
}

// Run shows the workbench until the admin quits or ctx ends.
func Run(ctx context.Context, options Options) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	w := newWorkbench(ctx, options, time.Now)
	w.ascii = !theme.Unicode()
	program := tea.NewProgram(w, tea.WithAltScreen(), tea.WithMouseCellMotion(), tea.WithContext(ctx))
	refused := make(chan error, 1)
	go func() {
		refused <- follow(ctx, options.Client, program.Send)
		program.Quit()
	}()
	_, err := program.Run()
	if len(refused) > 0 && ctx.Err() == nil {
		return <-refused
	}
	if ctx.Err() != nil || errors.Is(err, tea.ErrInterrupted) {
		return nil
	}
	return err
}

// engineLost says that the panes no longer follow the engine.
type engineLost struct{}

// follow sends the engine's batches, and starts over with a snapshot whenever
// the engine comes back. It ends if the engine refuses the admin.
func follow(ctx context.Context, client *api.Client, send func(tea.Msg)) error {
	for history := true; ctx.Err() == nil; history = false {
		err := api.WatchEvents.Stream(ctx, client, api.Watch{Snapshot: true, History: history}, func(batch api.Batch) error {
			send(batch)
			return nil
		})
		// Asking again with a password that has changed would count as guessing.
		if send(engineLost{}); model.AsError(err).Code == model.NotAuthorised {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
	return nil
}
