package netboot

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/dhcpv4/nclient4"
)

// OtherDHCPServers asks for an address on an interface, takes none, and
// returns the servers that offered one. It needs root.
func OtherDHCPServers(ctx context.Context, device string) ([]netip.Addr, error) {
	// dnsmasq pings an address for three seconds before it offers it.
	client, err := nclient4.New(device, nclient4.WithTimeout(4*time.Second), nclient4.WithRetry(1))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	discover, err := dhcpv4.NewDiscovery(client.InterfaceAddr(), dhcpv4.WithBroadcast(true))
	if err != nil {
		return nil, err
	}
	var servers []netip.Addr
	_, err = client.SendAndRead(ctx, nclient4.DefaultServers, discover, func(offer *dhcpv4.DHCPv4) bool {
		if server := ipOf(offer.ServerIdentifier()); server.IsValid() && !slices.Contains(servers, server) {
			servers = append(servers, server)
		}
		return false // keep listening for more
	})
	if errors.Is(err, nclient4.ErrNoResponse) {
		err = nil
	}
	return servers, err
}
