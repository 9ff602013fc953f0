package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"cluster/tortuga/adapters"
	"cluster/tortuga/adapters/builtin"
	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/catalog"
	"cluster/tortuga/engine/inventory"
	"cluster/tortuga/engine/launch"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// Reboot orders nodes to restart, after granting the reinstall if one is asked for.
func (p *Provisioner) Reboot(ctx context.Context, s *store.Session, in api.Reboot) (api.PowerResult, error) {
	action := adapters.SoftReset
	if in.Reinstall {
		action = adapters.HardReset
	}
	return p.power(ctx, s, in.Spec, action, "", func(tx *store.Tx) ([]*model.Node, error) {
		nodes, err := inventory.SelectCompute(tx.State, in.Spec)
		if err != nil || !in.Reinstall {
			return nodes, err
		}
		err = inventory.Reinstall(tx, nodes)
		// An installer that waited for this confirmation goes on by itself,
		// and a record that waits for its machine has nothing to restart.
		return slices.DeleteFunc(nodes, func(node *model.Node) bool { return node.Wipe.Open(time.Now()) && (node.Wipe.Held || node.Discover) }), err
	})
}

// UpdateNodes changes nodes, and restarts those that move to another software profile.
func (p *Provisioner) UpdateNodes(ctx context.Context, s *store.Session, in api.NodeChange) (api.PowerResult, error) {
	return p.power(ctx, s, in.Spec, adapters.HardReset, "", func(tx *store.Tx) ([]*model.Node, error) { return inventory.UpdateNodes(tx, in) })
}

// Shutdown powers nodes off. Their records stay.
func (p *Provisioner) Shutdown(ctx context.Context, s *store.Session, in api.NodeChoice) (api.PowerResult, error) {
	return p.power(ctx, s, in.Spec, adapters.SoftShutdown, "", func(tx *store.Tx) ([]*model.Node, error) { return inventory.SelectCompute(tx.State, in.Spec) })
}

// Startup powers nodes on, and launches those that have no instance.
func (p *Provisioner) Startup(ctx context.Context, s *store.Session, in api.Startup) (api.PowerResult, error) {
	nodes, err := inventory.SelectCompute(s.View(), in.Spec)
	if err == nil {
		err = p.Launcher.CheckStart(s.View(), nodes)
	}
	if err != nil {
		return api.PowerResult{}, err
	}
	var requests []string
	result, err := p.power(ctx, s, in.Spec, adapters.Start, append(in.Destinations, "")[0], func(tx *store.Tx) ([]*model.Node, error) {
		nodes, err := inventory.SelectCompute(tx.State, in.Spec)
		if err == nil {
			nodes, requests, err = launch.Start(tx, nodes, in.Destinations)
		}
		return nodes, err
	})
	result.Requests = requests
	return result, err
}

var instanceActions = map[adapters.HostAction]model.Action{adapters.Start: model.StartAction, adapters.SoftShutdown: model.StopAction,
	adapters.SoftReset: model.RebootAction, adapters.HardReset: model.RebootAction}

// power acts on the nodes that choose returns, once its write is durable: through their agents if it can, and
// else through their adapters or the host hook. An instance is stopped by its adapter, so that its billing stops too.
func (p *Provisioner) power(ctx context.Context, s *store.Session, spec string, action adapters.HostAction, destination string,
	choose func(*store.Tx) ([]*model.Node, error)) (result api.PowerResult, err error) {
	var nodes []*model.Node
	err = s.Update(func(tx *store.Tx) (err error) {
		result.Selection = inventory.Unmatched(tx.State, spec)
		nodes, err = choose(tx)
		return err
	})
	if err != nil {
		return result, err
	}
	state, act := p.store.View(), instanceActions[action]
	var instances []*model.Node
	toAdapter := func(node *model.Node) bool {
		acts := launch.Acts(state, node, act)
		if acts {
			instances = append(instances, node)
		}
		return acts
	}
	if action == adapters.SoftShutdown {
		nodes = slices.DeleteFunc(nodes, toAdapter)
	}
	if action != adapters.Start {
		nodes = p.order(ctx, nodes, action == adapters.SoftShutdown)
	}
	nodes = slices.DeleteFunc(nodes, toAdapter)
	// Not cut short by a client that leaves, which could stop it half way through a rack.
	ctx = context.WithoutCancel(ctx)
	err = p.Launcher.Act(ctx, state, act, instances, destination)
	unreachable, hookErr := p.runHostHooks(ctx, state, action, nodes)
	result.Unreachable = unreachable
	return result, errors.Join(err, hookErr)
}

// runHostHooks returns the names of the nodes that have none.
func (p *Provisioner) runHostHooks(ctx context.Context, state *store.State, action adapters.HostAction, nodes []*model.Node) (unreachable []string, err error) {
	byHook := map[string][]string{}
	for _, node := range nodes {
		hook := p.hostHook(state, node)
		byHook[hook] = append(byHook[hook], node.Name)
	}
	unreachable = append([]string{}, byHook[""]...)
	delete(byHook, "")
	for hook, names := range byHook {
		if err := adapters.RunHostHook(ctx, hook, action, names); err != nil && action == adapters.HardReset {
			return unreachable, fmt.Errorf("%w\nThe change is stored, and the reinstall happens at the next network boot; 'update-node-status --status Installed' calls it off", err)
		} else if err != nil {
			return unreachable, err
		}
	}
	return unreachable, nil
}

// order returns the nodes that no agent took the order for.
func (p *Provisioner) order(ctx context.Context, nodes []*model.Node, shutDown bool) (missed []*model.Node) {
	order := api.Order{Kind: api.RebootOrder}
	if shutDown {
		order.Kind = api.ShutdownOrder
	}
	reached := make([]bool, len(nodes))
	var orders sync.WaitGroup
	for i, node := range nodes {
		if node.Identity == nil {
			continue
		}
		orders.Go(func() {
			if !p.Hub.Answers(ctx, node) {
				return
			}
			// An answer that is lost as the node goes down is no reason to reset it too.
			_, err := p.Hub.Ask(ctx, node, order)
			if reached[i] = err == nil; reached[i] && shutDown {
				p.amend(node.ID, func(node *model.Node) { node.Off = true })
			} else if reached[i] {
				p.with(node.ID, func(live *liveNode) { live.excused = time.Now().Add(bootGrace) })
			}
		})
	}
	orders.Wait()
	for i, node := range nodes {
		if !reached[i] {
			missed = append(missed, node)
		}
	}
	return missed
}

// hostHook is empty for a node that has none.
func (p *Provisioner) hostHook(state *store.State, node *model.Node) string {
	hardware := state.HardwareProfiles.Get(node.HardwareProfile)
	if state.AdapterConfigs.Len() == 0 || hardware == nil || catalog.AdapterOf(hardware) != model.DefaultAdapter || node.State == model.Allocated {
		return ""
	}
	config := hardware.AdapterConfig
	if node.Launch != nil && node.Launch.Config != 0 {
		config = node.Launch.Config
	}
	adapter, _ := catalog.Adapter(state, model.DefaultAdapter)
	if hook := catalog.Effective(state, adapter, state.AdapterConfigs.Get(config))[builtin.HostHookKey].Value; hook != "" {
		return adapters.FilePath(p.root.Config(), hook)
	}
	return ""
}
