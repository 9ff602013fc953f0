// Package rack simulates machines on loopback. They speak the real protocols
// and run the real agent; only their firmware and kernel are make-believe.
package rack

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"cluster/tortuga/store/model"
)

// Rack is a top-of-rack switch that relays its machines' DHCP, since loopback
// carries no broadcasts.
type Rack struct {
	Installer netip.Addr
	Ports     model.Ports

	address netip.Addr
	conn    *net.UDPConn
	waiting sync.Map // transaction ID to chan *dhcpv4.DHCPv4
}

// New starts the relay on its own address.
func New(relay, installer netip.Addr, ports model.Ports) (*Rack, error) {
	conn, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(relay, ports.DHCP)))
	if err != nil {
		return nil, err
	}
	r := &Rack{Installer: installer, Ports: ports, address: relay, conn: conn}
	go r.receive()
	return r, nil
}

// Close stops the relay.
func (r *Rack) Close() error { return r.conn.Close() }

func (r *Rack) receive() {
	for buffer := make([]byte, 1500); ; {
		n, err := r.conn.Read(buffer)
		if err != nil {
			return
		}
		if reply, err := dhcpv4.FromBytes(buffer[:n]); err == nil {
			if replies, found := r.waiting.LoadAndDelete(reply.TransactionID); found {
				replies.(chan *dhcpv4.DHCPv4) <- reply
			}
		}
	}
}

// Exchange relays a request, and repeats it until it is answered or ctx ends.
func (r *Rack) Exchange(ctx context.Context, request *dhcpv4.DHCPv4) (*dhcpv4.DHCPv4, error) {
	request.GatewayIPAddr, request.HopCount = r.address.AsSlice(), 1
	replies := make(chan *dhcpv4.DHCPv4, 1)
	r.waiting.Store(request.TransactionID, replies)
	defer r.waiting.Delete(request.TransactionID)
	for patience := 250 * time.Millisecond; ; patience = min(2*patience, 16*time.Second) {
		if _, err := r.conn.WriteToUDPAddrPort(request.ToBytes(), netip.AddrPortFrom(r.Installer, r.Ports.DHCP)); err != nil {
			return nil, err
		}
		select {
		case reply := <-replies:
			return reply, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(patience):
		}
	}
}
