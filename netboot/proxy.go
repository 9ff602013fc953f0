package netboot

import (
	"net"
	"net/netip"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"cluster/tortuga/store/model"
)

// BootServerPort is where firmware that had a proxy's offer asks for its file.
const BootServerPort = 4011

// PXE's options inside option 43.
const (
	pxeDiscoveryControl = 6
	pxeBootItem         = 71
	// pxeJustBoot has firmware fetch the file, with no menu and no search for boot servers.
	pxeJustBoot = 8
)

// proxy names the boot file on a network whose addresses another server gives.
// It never refuses a request, and says nothing to an operating system.
func (d *DHCP) proxy(request *dhcpv4.DHCPv4, lease Lease) *dhcpv4.DHCPv4 {
	client, boots := firmwareOf(request)
	switch kind := request.MessageType(); {
	case boots && kind == dhcpv4.MessageTypeDiscover:
		reply := d.proxyReply(request, lease, client, dhcpv4.MessageTypeOffer)
		if reply == nil {
			return nil
		}
		// UEFI takes this option for a menu to come, and without it asks the boot server's port.
		if client.platform == BIOS {
			set(reply, dhcpv4.OptionVendorSpecificInformation, []byte{pxeDiscoveryControl, 1, pxeJustBoot, dhcpv4.OptionEnd.Code()})
		}
		reply.SetBroadcast() // a relay has no address to send it to
		d.Cluster.Saw(lease.Node, model.StageOffer, string(client.platform)+", by proxy")
		return reply
	case boots && kind == dhcpv4.MessageTypeRequest:
		// The request to the other server is a broadcast, and has the address in it.
		if addr := ipOf(request.Options.Get(dhcpv4.OptionRequestedIPAddress)); lease.Address.Contains(addr) {
			d.Cluster.Took(lease, addr)
			d.Cluster.Saw(lease.Node, model.StageLease, string(client.platform)+", "+addr.String()+" from another server")
			if choice, err := d.choose(lease, client); err == nil && choice.GRUB {
				d.Handoffs.open(addr, lease.Node, d.Cluster.BootToken(lease, client.platform), client.platform)
			}
		}
	}
	return nil
}

func (d *DHCP) proxyReply(request *dhcpv4.DHCPv4, lease Lease, client firmware, kind dhcpv4.MessageType) *dhcpv4.DHCPv4 {
	reply := newReply(request, lease, kind)
	reply.ServerIPAddr = lease.Server.AsSlice()
	set(reply, dhcpv4.OptionClassIdentifier, []byte("PXEClient"))
	set(reply, dhcpv4.OptionClientMachineIdentifier, request.Options.Get(dhcpv4.OptionClientMachineIdentifier))
	if _, named := d.nameBootFile(reply, lease, client); !named {
		return nil
	}
	return reply
}

// ServeBootServer answers on BootServerPort until conn closes.
func (d *DHCP) ServeBootServer(conn *net.UDPConn) {
	serveUDP(conn, &d.Meter, func(packet, _ []byte, from netip.AddrPort) ([]byte, netip.AddrPort) {
		if request, err := dhcpv4.FromBytes(packet); err == nil {
			if reply := d.BootServerReply(request, from); reply != nil {
				return reply.ToBytes(), from
			}
		}
		return nil, from
	})
}

// BootServerReply returns the answer to a request on BootServerPort, or nil for none.
func (d *DHCP) BootServerReply(request *dhcpv4.DHCPv4, from netip.AddrPort) *dhcpv4.DHCPv4 {
	lease, known := d.Cluster.Lease(machineOf(request))
	client, boots := firmwareOf(request)
	if kind := request.MessageType(); !known || !boots || !lease.Proxied || !lease.Address.Contains(from.Addr()) ||
		kind != dhcpv4.MessageTypeRequest && kind != dhcpv4.MessageTypeInform {
		return nil
	}
	// Any user can send from this port, so it gets no boot URL. iPXE had that in the offer.
	if client.scriptable && !d.privileged(from) {
		return nil
	}
	reply := d.proxyReply(request, lease, client, dhcpv4.MessageTypeAck)
	if reply == nil {
		return nil
	}
	reply.ClientIPAddr = request.ClientIPAddr
	chosen := dhcpv4.Options{}
	_ = chosen.FromBytes(request.Options.Get(dhcpv4.OptionVendorSpecificInformation)) // what parses before a fault still counts
	if item := chosen[pxeBootItem]; len(item) == 4 {
		set(reply, dhcpv4.OptionVendorSpecificInformation, []byte{pxeBootItem, 4, item[0], item[1], item[2], item[3], dhcpv4.OptionEnd.Code()})
	}
	return reply
}
