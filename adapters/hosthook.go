package adapters

import (
	"context"
	"slices"
	"strings"
	"time"

	"cluster/tortuga/store/model"
)

// HostAction is what a host hook is asked to do, in the words of its arguments.
type HostAction string

// The actions, as Univa's Tortuga spells them.
const (
	Add          HostAction = "add"
	Delete       HostAction = "delete"
	Start        HostAction = "start"
	SoftShutdown HostAction = "shutdown soft"
	HardShutdown HostAction = "shutdown hard"
	SoftReset    HostAction = "reset soft"
	HardReset    HostAction = "reset hard"
)

// RunHostHook calls an admin's program with a comma list of node names.
func RunHostHook(ctx context.Context, program string, action HostAction, names []string) error {
	const batch = 500 // of the longest names, this many fit in one argument
	for some := range slices.Chunk(names, batch) {
		if _, err := Run(ctx, Call{Program: program, Args: append(strings.Fields(string(action)), strings.Join(some, ",")), Limit: 5 * time.Minute}); err != nil {
			return model.Errorf(model.CommandFailed, "The host hook %s failed to %s %s (%v); correct it and try again", program, action, model.Fold(some), err)
		}
	}
	return nil
}
