package inventory

import (
	"net/netip"
	"slices"
	"strconv"

	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// allocator hands out the lowest free names and addresses.
type allocator struct {
	tx *store.Tx
	// names and addresses are promised to nodes that this transaction will store.
	names     map[string]bool
	addresses map[netip.Addr]bool
}

func newAllocator(tx *store.Tx) allocator {
	return allocator{tx: tx, names: map[string]bool{}, addresses: map[netip.Addr]bool{}}
}

func (a allocator) reserve(node *model.Node) {
	a.names[model.ShortName(node.Name)] = true
	for _, nic := range node.NICs {
		a.addresses[nic.IP] = true
	}
}

func (a allocator) complete(hardware *model.HardwareProfile, node *model.Node) (err error) {
	if node.Name == "" {
		if node.Name, err = a.name(hardware, node.Rack); err != nil {
			return err
		}
	}
	for i, nic := range node.NICs {
		if !nic.IP.IsValid() {
			if node.NICs[i].IP, err = a.address(a.tx.Networks.Get(nic.Network)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a allocator) name(hardware *model.HardwareProfile, rack *int) (string, error) {
	format := hardware.NameFormat
	switch {
	case format == model.GivenNames:
		return "", model.Errorf(model.InvalidArgument, "Hardware profile [%s] has the name format * and generates no names; give each node one, with --host-name or in the MAC file", hardware.Name)
	case format.NeedsRack() && (rack == nil || *rack < 0):
		return "", model.Errorf(model.InvalidArgument, "The name format [%s] holds a rack number; give one with --rack", format)
	case format.NeedsRack():
		format = format.InRack(*rack)
	}
	var name string
	taken := func(index int) bool {
		name = format.Name(index + 1)
		return a.names[model.ShortName(name)] || a.tx.Nodes.ByShortName(model.ShortName(name)) != nil
	}
	if format.Counts() {
		a.tx.FirstFree("name "+string(format), func(freed *model.Node) (int, bool) {
			number, fits := format.Number(model.ShortName(freed.Name))
			return number - 1, fits
		}, taken)
	} else if taken(0) {
		return "", model.Errorf(model.NodeExists, "Unable to generate unique host name (format=[%s]); put a counter such as #NN in the name format", format)
	}
	if name == model.ShortName(name) {
		name += "." + a.tx.Settings().DNSZone
	}
	return model.ParseHostName(name)
}

func (a allocator) address(network *model.Network) (netip.Addr, error) {
	var addr netip.Addr
	var inside bool
	indexOf := func(freed *model.Node) (int, bool) {
		if i := slices.IndexFunc(freed.NICs, func(nic model.NIC) bool { return network.Prefix.Contains(nic.IP) }); i >= 0 {
			return network.IndexOf(freed.NICs[i].IP)
		}
		return 0, false
	}
	a.tx.FirstFree("network "+strconv.FormatUint(uint64(network.ID), 10), indexOf, func(index int) bool {
		addr, inside = network.Candidate(index)
		return inside && (network.Reserved(addr) || a.addresses[addr] || a.tx.Nodes.ByIP(addr) != nil)
	})
	if !inside {
		return addr, model.Errorf(model.OperationFailed, "IP address space exhausted on network [%s]; add fewer nodes, delete some, lower --start-ip or --increment with update-network, or use a larger network", network)
	}
	return addr, nil
}
