package provision

import (
	"context"
	"sync"
	"time"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/inventory"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

const (
	// answerTime is how long a live agent may take to ask for its next order.
	answerTime = 3 * time.Second
	// reconnectTime is how long live agents need to find an engine that has just started.
	reconnectTime = 15 * time.Second
)

// presence is an agent's open request for an order.
type presence struct {
	orders   chan api.Order
	requests int
	lastSeen time.Time
}

// AwaitOrder holds an agent's request until there is an order or ctx ends.
func (p *Provisioner) AwaitOrder(ctx context.Context, node model.ID) (order api.Order) {
	orders := make(chan api.Order, 1)
	p.with(node, func(live *liveNode) { live.agent.orders, live.agent.requests = orders, live.agent.requests+1 })
	select {
	case order = <-orders:
	case <-ctx.Done():
	}
	p.with(node, func(live *liveNode) {
		if live.agent.lastSeen = time.Now(); live.agent.orders == orders {
			live.agent.orders = nil
		}
	})
	return order
}

// send reports whether an agent was waiting.
func (a *presence) send(order api.Order) bool {
	orders := a.orders
	if a.orders = nil; orders != nil {
		a.lastSeen = time.Now()
		orders <- order
	}
	return orders != nil
}

// agentAnswers tests for life, since a machine that was reset leaves its connection open.
func (p *Provisioner) agentAnswers(ctx context.Context, node model.ID) (answered bool) {
	deadline := p.started.Add(reconnectTime)
	var before int
	p.with(node, func(live *liveNode) {
		live.agent.send(api.Order{})
		if before = live.agent.requests; before > 0 {
			deadline = live.agent.lastSeen.Add(answerTime)
		}
	})
	for !answered && time.Now().Before(deadline) {
		select {
		case <-ctx.Done():
			return true // undecided, so nobody takes the node over
		case <-time.After(50 * time.Millisecond):
		}
		p.with(node, func(live *liveNode) { answered = live.agent.requests > before })
	}
	return answered
}

// Reboot orders nodes to restart, after granting the reinstall if one is asked for.
func (p *Provisioner) Reboot(ctx context.Context, in api.Reboot) (api.RebootResult, error) {
	var nodes []*model.Node
	err := p.store.Update(func(tx *store.Tx) (err error) {
		if nodes, err = inventory.SelectCompute(tx.State, in.Spec); err != nil || !in.Reinstall {
			return err
		}
		return inventory.Reinstall(tx, nodes)
	})
	result := api.RebootResult{Selection: inventory.Unmatched(p.store.View(), in.Spec), Unreachable: []string{}}
	if err != nil {
		return result, err
	}
	reached := make([]bool, len(nodes))
	var orders sync.WaitGroup
	for i, node := range nodes {
		// An installer that waited for this confirmation goes on by itself,
		// and a record that waits for its machine has nothing to restart.
		if reached[i] = in.Reinstall && node.Wipe.Open(time.Now()) && (node.Wipe.Held || node.Discover); reached[i] || node.Identity == nil {
			continue
		}
		orders.Go(func() {
			if p.agentAnswers(ctx, node.ID) {
				p.with(node.ID, func(live *liveNode) { reached[i] = live.agent.send(api.Order{Reboot: true}) })
			}
		})
	}
	orders.Wait()
	for i, node := range nodes {
		if !reached[i] {
			result.Unreachable = append(result.Unreachable, node.Name)
		}
	}
	return result, nil
}
