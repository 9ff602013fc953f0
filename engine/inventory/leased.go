package inventory

import (
	"net/netip"
	"slices"

	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// LeasedSlot is the NIC of a node on which addr would be a new address from another DHCP server, or -1.
func LeasedSlot(state *store.State, node *model.Node, addr netip.Addr) int {
	return slices.IndexFunc(node.NICs, func(nic model.NIC) bool {
		network := state.Networks.Get(nic.Network)
		return network.Leaves(nic) && nic.IP != addr && network.HasHost(addr) && addr != network.Gateway
	})
}

// NoteLease records the address that another server gave a node. A node that
// had it earlier loses it, but one that an admin gave it to does not.
func NoteLease(tx *store.Tx, id model.ID, addr netip.Addr) error {
	node := tx.Nodes.Get(id)
	if node == nil {
		return nil
	}
	slot := LeasedSlot(tx.State, node, addr)
	if slot < 0 {
		return nil
	}
	if holder := tx.Nodes.ByIP(addr); holder != nil {
		held := slices.IndexFunc(holder.NICs, func(nic model.NIC) bool { return nic.IP == addr })
		if nic := holder.NICs[held]; !tx.Networks.Get(nic.Network).Leaves(nic) {
			return nil
		}
		if err := tx.Put(withAddress(holder, held, netip.Addr{})); err != nil {
			return err
		}
	}
	return tx.Put(withAddress(node, slot, addr))
}

func withAddress(old *model.Node, slot int, addr netip.Addr) *model.Node {
	node := *old
	node.NICs = slices.Clone(node.NICs)
	node.NICs[slot].IP = addr
	return &node
}
