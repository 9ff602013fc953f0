// Package agent is the node's side: it enrols, fetches a diskless root, sets
// the machine up and takes the engine's orders.
package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

// StateDir is where a node keeps its credentials, relative to its root.
const StateDir = "var/lib/tortuga-agent"

// Machine is everything that the agent can change.
type Machine interface {
	// Root is the folder that files are written under.
	Root() string
	// Apply sets what is not a file: the host name, addresses and clock.
	Apply(api.NodeConfig) error
	Reboot() error
	Shutdown() error
}

// Run sets the machine up, reports it Installed and then takes orders, until
// ctx ends or the machine reboots. join is needed only the first time.
func Run(ctx context.Context, stateDir, join string, machine Machine) error {
	s, err := openSession(ctx, stateDir, join)
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.configure(ctx, machine); err != nil {
		// It still takes orders: a reinstall may be the cure.
		slog.Error("the node is not set up", "error", s.fail(ctx, err))
	} else if _, err := call(ctx, s, api.Report, api.Progress{Stage: model.StageReady}); err != nil {
		return err
	}
	for {
		order, err := call(ctx, s, api.AwaitOrder, api.None{})
		if err != nil {
			return err
		}
		if order.Reboot {
			return machine.Reboot()
		} else if order.Shutdown {
			return machine.Shutdown()
		}
	}
}

func (s *session) configure(ctx context.Context, machine Machine) error {
	config, err := call(ctx, s, api.GetConfig, api.None{})
	if err != nil {
		return err
	}
	if err := errors.Join(system(machine.Root()).writeConfig(config), machine.Apply(config)); err != nil {
		return fmt.Errorf("setting the node up: %w", err)
	}
	return nil
}

// fail tells the engine why the node is stuck, if it can, and returns cause.
func (s *session) fail(ctx context.Context, cause error) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	_, _ = call(ctx, s, api.Report, api.Progress{Stage: model.StageFailed, Detail: cause.Error()})
	return cause
}

// Sandbox is a Machine that is only a folder, for tests and simulated nodes.
type Sandbox string

// Root is the folder.
func (s Sandbox) Root() string { return string(s) }

// Apply changes nothing.
func (Sandbox) Apply(api.NodeConfig) error { return nil }

// Reboot changes nothing; Run returns, as it does on a real machine.
func (Sandbox) Reboot() error { return nil }

// Shutdown is the same.
func (Sandbox) Shutdown() error { return nil }
