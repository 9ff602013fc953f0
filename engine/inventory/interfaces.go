package inventory

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// Interfaces lists the installer machine's interfaces, aliases such as eth1:0 included.
func Interfaces(state *store.State, _ api.None) ([]api.Interface, error) {
	links, err := netlink.LinkList()
	if err != nil {
		return nil, fmt.Errorf("listing interfaces: %w", err)
	}
	routes, err := netlink.RouteListFiltered(netlink.FAMILY_V4, &netlink.Route{}, netlink.RT_FILTER_DST)
	if err != nil {
		return nil, fmt.Errorf("listing default routes: %w", err)
	}
	list := []api.Interface{}
	for _, link := range links {
		found, err := describeLink(link, routes)
		if err != nil {
			return nil, err
		}
		master := slices.IndexFunc(links, func(other netlink.Link) bool { return other.Attrs().Index == link.Attrs().MasterIndex })
		if master >= 0 && len(found[0].Addresses) == 0 {
			found[0].PortOf = links[master].Attrs().Name
		}
		list = append(list, found...)
	}
	if state.Settings() != nil {
		for i := range list {
			list[i].Managed = slices.ContainsFunc(state.Installer().NICs, func(nic model.NIC) bool { return nic.Device == list[i].Name })
		}
	}
	return list, nil
}

func describeLink(link netlink.Link, defaultRoutes []netlink.Route) ([]api.Interface, error) {
	attrs := link.Attrs()
	addresses, err := netlink.AddrList(link, netlink.FAMILY_V4)
	if err != nil {
		return nil, fmt.Errorf("listing the addresses of %s: %w", attrs.Name, err)
	}
	found := []api.Interface{{
		Name:      attrs.Name,
		MAC:       model.MAC(attrs.HardwareAddr.String()),
		Up:        attrs.Flags&net.FlagUp != 0,
		Loopback:  attrs.Flags&net.FlagLoopback != 0,
		Addresses: []netip.Prefix{},
		DefaultRoute: slices.ContainsFunc(defaultRoutes, func(route netlink.Route) bool {
			return route.LinkIndex == attrs.Index ||
				slices.ContainsFunc(route.MultiPath, func(hop *netlink.NexthopInfo) bool { return hop.LinkIndex == attrs.Index })
		}),
	}}
	for _, address := range addresses {
		prefix, err := netip.ParsePrefix(address.IPNet.String())
		if err != nil {
			return nil, err
		}
		if strings.HasPrefix(address.Label, attrs.Name+":") {
			alias := found[0]
			alias.Name, alias.Addresses = address.Label, []netip.Prefix{prefix}
			found = append(found, alias)
		} else {
			found[0].Addresses = append(found[0].Addresses, prefix)
		}
	}
	return found, nil
}

// AddNIC makes an interface a provisioning one, and records its network.
func AddNIC(tx *store.Tx, in api.NewNIC) (api.Network, error) {
	address, err := provisioningAddress(tx.State, in)
	if err != nil {
		return api.Network{}, err
	}
	network := tx.Networks.Find(func(n *model.Network) bool { return n.Prefix == address.Masked() })
	if network == nil {
		network = &model.Network{Name: "Provisioning network on " + in.Device, Prefix: address.Masked(), Increment: 1}
		if err := putNetwork(tx, network); err != nil {
			return api.Network{}, err
		}
	}
	if nic, taken := InstallerNICOn(tx.State, network.ID); taken {
		return api.Network{}, model.Errorf(model.NetworkExists, "Network [%s] is already served on [%s]; give [%s] a network of its own", network, nic.Device, in.Device)
	}
	if !network.HasHost(address.Addr()) {
		return api.Network{}, model.Errorf(model.InvalidArgument, "[%s] is not a host address of network [%s]; give the installer's own address", address.Addr(), network)
	}
	installer := *tx.Installer()
	installer.NICs = append(slices.Clip(installer.NICs), model.NIC{Device: in.Device, IP: address.Addr(), Network: network.ID, Pinned: true})
	if err := tx.Put(&installer); err != nil {
		return api.Network{}, err
	}
	return networkView(tx.State, network), nil
}

func provisioningAddress(state *store.State, in api.NewNIC) (netip.Prefix, error) {
	interfaces, err := Interfaces(state, api.None{})
	if err != nil {
		return netip.Prefix{}, err
	}
	i := slices.IndexFunc(interfaces, func(found api.Interface) bool { return found.Name == in.Device })
	if i < 0 {
		return netip.Prefix{}, model.Errorf(model.NICNotFound, "This machine has no interface %q; 'add-nic --autodetect' lists those it has", in.Device)
	}
	switch found := interfaces[i]; {
	case found.Managed:
		return netip.Prefix{}, model.Errorf(model.NICExists, "[%s] is already a provisioning interface; change its network with update-network", in.Device)
	case found.PortOf != "":
		return netip.Prefix{}, model.Errorf(model.InvalidArgument, "[%s] is a port of [%s], which receives its packets; add [%[2]s] instead", in.Device, found.PortOf)
	case found.DefaultRoute && !in.Force:
		return netip.Prefix{}, model.Errorf(model.General, "[%s] carries the default route, so it is probably the site's network and not the cluster's; choose another interface, or use --force", in.Device)
	case in.Address != "":
		return model.ParsePrefix(in.Address)
	case len(found.Addresses) == 0:
		return netip.Prefix{}, model.Errorf(model.InvalidArgument, "[%s] has no IPv4 address; give it one, or name the one it will have with --ip-address and --netmask", in.Device)
	default:
		return found.Addresses[0], nil
	}
}
