package inventory

import (
	"net/netip"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// ListNetworks returns the networks, oldest first.
func ListNetworks(state *store.State, _ api.None) ([]api.Network, error) {
	list := []api.Network{}
	for network := range state.Networks.All() {
		list = append(list, networkView(state, network))
	}
	return list, nil
}

// AddNetwork records a network on which the installer has no interface.
func AddNetwork(tx *store.Tx, in api.NetworkChange) (api.Network, error) {
	prefix, err := model.ParsePrefix(in.Network)
	if err != nil {
		return api.Network{}, err
	}
	return changeNetwork(tx, model.Network{Name: prefix.Masked().String(), Prefix: prefix.Masked(), Increment: 1}, in)
}

// UpdateNetwork changes a network. Nodes keep the addresses they have.
func UpdateNetwork(tx *store.Tx, in api.NetworkChange) (api.Network, error) {
	network, err := findNetwork(tx.State, in.Network)
	if err != nil {
		return api.Network{}, err
	}
	changed := *network
	changed.Declined = nil // a device that still holds one will be found again
	return changeNetwork(tx, changed, in)
}

func changeNetwork(tx *store.Tx, network model.Network, in api.NetworkChange) (api.Network, error) {
	assign(&network.Name, in.Name)
	assign(&network.Increment, in.Increment)
	if err := assignIP(&network.Gateway, in.Gateway); err != nil {
		return api.Network{}, err
	}
	if err := assignIP(&network.StartIP, in.StartIP); err != nil {
		return api.Network{}, err
	}
	if holder := tx.Nodes.ByIP(network.Gateway); in.Gateway != nil && holder != nil && holder != tx.Installer() {
		return api.Network{}, model.Errorf(model.NICExists, "[%s] is the address of node [%s]; give the router's address, or delete that node first", network.Gateway, holder.Name)
	}
	if err := putNetwork(tx, &network); err != nil {
		return api.Network{}, err
	}
	return networkView(tx.State, &network), nil
}

func assignIP(field *netip.Addr, text *string) (err error) {
	switch {
	case text == nil:
	case *text == "":
		*field = netip.Addr{}
	default:
		*field, err = model.ParseIP(*text)
	}
	return err
}

func putNetwork(tx *store.Tx, network *model.Network) error {
	if err := network.Check(); err != nil {
		return err
	}
	if other := tx.Networks.Find(func(n *model.Network) bool { return n.ID != network.ID && n.Prefix.Overlaps(network.Prefix) }); other != nil {
		return model.Errorf(model.NetworkExists, "Network [%s] overlaps the existing network [%s]; choose other addresses", network, other)
	}
	return tx.Put(network)
}

func findNetwork(state *store.State, text string) (*model.Network, error) {
	prefix, err := model.ParsePrefix(text)
	if err != nil {
		return nil, err
	}
	if network := state.Networks.Find(func(n *model.Network) bool { return n.Prefix == prefix.Masked() }); network != nil {
		return network, nil
	}
	return nil, model.Errorf(model.NetworkNotFound, "Network [%s] not found; get-network-list shows those there are", text)
}

func networkView(state *store.State, network *model.Network) api.Network {
	view := api.Network{ID: network.ID, Name: network.Name, Address: network.Prefix.Addr(), Netmask: model.Netmask(network.Prefix),
		Gateway: network.Gateway, StartIP: network.StartIP, Increment: network.Increment}
	if nic, attached := InstallerNICOn(state, network.ID); attached {
		view.Installer = &api.NIC{Device: nic.Device, IP: nic.IP}
	}
	return view
}
