package provision

import (
	"net/netip"
	"slices"
	"strings"

	"cluster/tortuga/store/model"
)

// Zone is the cluster's DNS zone.
func (p *Provisioner) Zone() string { return p.store.View().Settings().DNSZone }

// Inside reports whether an address is on one of the cluster's networks.
func (p *Provisioner) Inside(addr netip.Addr) bool { return p.store.View().NetworkOf(addr) != nil }

// Addresses answers for SHORT.ZONE, and for a node's own name in another
// domain. The installer's public name is left to the site's DNS.
func (p *Provisioner) Addresses(name string, client netip.Addr) []netip.Addr {
	state := p.store.View()
	short, domain, _ := strings.Cut(name, ".")
	node := state.Nodes.ByShortName(short)
	if node == nil || domain != state.Settings().DNSZone && (name != node.Name || node == state.Installer()) {
		return nil
	}
	addresses := make([]netip.Addr, 0, len(node.NICs))
	for _, nic := range node.NICs {
		if len(node.NICs) > 1 && state.Networks.Get(nic.Network).Prefix.Contains(client) {
			addresses = slices.Insert(addresses, 0, nic.IP)
		} else {
			addresses = append(addresses, nic.IP)
		}
	}
	return addresses
}

// NameOf is the name of the node that holds an address.
func (p *Provisioner) NameOf(addr netip.Addr) (string, bool) {
	state := p.store.View()
	switch node, zone := state.Nodes.ByIP(addr), state.Settings().DNSZone; node {
	case nil:
		return "", false
	case state.Installer():
		return model.ShortName(node.Name) + "." + zone, true
	default:
		return node.FQDN(zone), true
	}
}
