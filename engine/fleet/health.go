package fleet

import (
	"cmp"
	"slices"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/inventory"
	"cluster/tortuga/store"
)

// Health returns what the agents of a nodespec, or without one all, have told.
func (h *Hub) Health(state *store.State, in api.NodeChoice) ([]api.Health, error) {
	nodes, err := inventory.SelectOthers(state, cmp.Or(in.Spec, "*"))
	if in.Spec == "" {
		err = nil // there are none
	}
	list := make([]api.Health, len(nodes))
	for i, node := range nodes {
		presence := h.Presence(node.ID)
		list[i] = api.Health{Name: node.Name, Facts: node.Facts, Connected: presence.Connected, Heard: presence.Heard.UTC()}
		if presence.Connected {
			list[i].Usage = &presence.Usage
		}
	}
	return list, err
}

// Usage lists that of the connected nodes that the actor sees.
func (h *Hub) Usage(state *store.State, _ api.None) ([]api.NodeUsage, error) {
	list := []api.NodeUsage{}
	for _, id := range slices.Sorted(slices.Values(h.Connected())) {
		if node := state.Nodes.Get(id); node != nil && state.Actor.Sees(node) {
			list = append(list, api.NodeUsage{ID: id, Usage: h.Presence(id).Usage})
		}
	}
	return list, nil
}
