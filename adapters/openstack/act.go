package openstack

import (
	"context"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"cluster/tortuga/adapters/protocol"
	"cluster/tortuga/store/model"
)

func (p *platform) Act(ctx context.Context, action model.Action, targets []protocol.Target) error {
	return protocol.Every(targets, atOnce, func(target protocol.Target) error {
		s, err := p.get(ctx, target.ID)
		if err != nil {
			return err
		}
		switch action {
		case model.StartAction:
			return p.start(ctx, s)
		case model.StopAction:
			return p.stop(ctx, s)
		case model.RebootAction:
			return p.reboot(ctx, s)
		case model.LabelAction:
			return servers.UpdateMetadata(ctx, p.nova, s.ID, servers.MetadataOpts{protocol.NodeTag: target.Node}).Err
		}
		return faultf(model.Rejected, "%q is not an action", action)
	})
}

func (s *server) starting() bool {
	return s.Task == "powering-on" || s.Task == "unpausing" || s.Task == "resuming" || s.Task == "unshelving" || s.Task == "spawning"
}

// start undoes whichever way the server was stopped.
func (p *platform) start(ctx context.Context, s *server) error {
	switch state := s.state(); {
	case s.starting(), state == model.InstancePending, state == model.InstanceRunning && s.Task != "powering-off":
		return nil
	case s.VM == "paused":
		return servers.Unpause(ctx, p.nova, s.ID).Err
	case s.VM == "suspended":
		return servers.Resume(ctx, p.nova, s.ID).Err
	case s.VM == "shelved", s.VM == "shelved_offloaded":
		return servers.Unshelve(ctx, p.nova, s.ID, servers.UnshelveOpts{}).Err
	case s.VM == "error":
		return p.reboot(ctx, s)
	case s.Task == "powering-off":
		return faultf(model.Throttled, "server %s is still stopping", s.ID)
	}
	return servers.Start(ctx, p.nova, s.ID).Err
}

func (p *platform) stop(ctx context.Context, s *server) error {
	switch stopped := s.state() == model.InstanceStopped; {
	case stopped && s.starting():
		return faultf(model.Throttled, "server %s is still starting", s.ID)
	case stopped, s.Task == "powering-off":
		return nil
	}
	return servers.Stop(ctx, p.nova, s.ID).Err
}

func (p *platform) reboot(ctx context.Context, s *server) error {
	method := servers.SoftReboot
	if s.VM == "error" {
		method = servers.HardReboot
	}
	return servers.Reboot(ctx, p.nova, s.ID, servers.RebootOpts{Type: method}).Err
}
