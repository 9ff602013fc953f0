package inventory

import (
	"cmp"
	"net/netip"
	"slices"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// describe gives a new node one NIC for each of its profile's networks, and
// whatever name and addresses the admin gave.
func describe(state *store.State, hardware *model.HardwareProfile, node *model.Node, given api.NewNode) (err error) {
	if !node.Discover && !hasMAC(given) {
		return model.Errorf(model.InvalidArgument, "A node that boots from the network needs --mac-addr, or --count 1 to take the next machine that boots")
	}
	if given.Name != "" {
		if node.Name, err = model.ParseHostName(given.Name); err != nil {
			return err
		}
	}
	if state.Nodes.ByShortName(model.ShortName(node.Name)) == state.Installer() {
		return model.Errorf(model.NodeExists, "[%s] is the installer's own name; choose another", node.Name)
	}
	node.NICs = make([]model.NIC, len(hardware.Networks))
	for i, attachment := range hardware.Networks {
		node.NICs[i] = model.NIC{Device: attachment.Device, Network: attachment.Network}
	}
	used := make([]bool, len(node.NICs))
	for _, wanted := range given.NICs {
		mac, addr, err := parseNIC(wanted)
		if err != nil {
			return err
		}
		i := slotFor(state, node.NICs, used, wanted.Device, addr)
		if i < 0 {
			return model.Errorf(model.InvalidArgument, "Hardware profile [%s] has no free network for the NIC %s; its networks are %v. Several MACs are the NICs of one machine: add several machines with --mac-file",
				hardware.Name, cmp.Or(wanted.Device, wanted.MAC, wanted.IP), hardwareView(state, hardware).Networks)
		}
		if network := state.Networks.Get(node.NICs[i].Network); addr.IsValid() && (!network.HasHost(addr) || addr == network.Gateway) {
			return model.Errorf(model.InvalidArgument, "IP address [%s] is not one that a node can have on network [%s]; choose another, or leave it out to get a free one", addr, network)
		}
		used[i] = true
		node.NICs[i].MAC, node.NICs[i].IP, node.NICs[i].Pinned = mac, addr, addr.IsValid()
	}
	return nil
}

func parseNIC(nic api.NewNodeNIC) (mac model.MAC, addr netip.Addr, err error) {
	if nic.MAC != "" {
		if mac, err = model.ParseMAC(nic.MAC); err != nil {
			return mac, addr, err
		}
	}
	if nic.IP != "" {
		addr, err = model.ParseIP(nic.IP)
	}
	return mac, addr, err
}

// slotFor picks a NIC by device, else by the network of addr, else the next.
func slotFor(state *store.State, nics []model.NIC, used []bool, device string, addr netip.Addr) int {
	for i, nic := range nics {
		if !used[i] && (device == nic.Device || device == "" && state.Networks.Get(nic.Network).Prefix.Contains(addr)) {
			return i
		}
	}
	if device != "" {
		return -1
	}
	return slices.Index(used, false)
}
