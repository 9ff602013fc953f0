package provision

import (
	"context"
	"time"

	"cluster/tortuga/engine/api"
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
