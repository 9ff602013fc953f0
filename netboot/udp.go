// Package netboot speaks the protocols of a network boot: DHCP, TFTP, HTTP and
// DNS. Each sees the cluster through a small interface and decides no policy.
package netboot

import (
	"errors"
	"net"
	"net/netip"

	"golang.org/x/net/ipv4"
)

const (
	batchSize = 64
	// maxDatagram is above what any DHCP client or DNS stub sends.
	maxDatagram = 2048
)

// responder answers one datagram. It may build the reply in buffer, and
// returns nil to stay silent. It must not keep request or buffer.
type responder func(request, buffer []byte, from netip.AddrPort) (reply []byte, to netip.AddrPort)

// serveUDP answers datagrams until conn closes. Under load it moves a batch
// with each system call, which halves the cost of a goroutine per packet.
func serveUDP(conn *net.UDPConn, respond responder) {
	batched := ipv4.NewPacketConn(conn)
	in, out := make([]ipv4.Message, batchSize), make([]ipv4.Message, batchSize)
	buffers := make([][maxDatagram]byte, batchSize)
	for i := range in {
		in[i].Buffers = [][]byte{make([]byte, maxDatagram)}
		out[i].Buffers = make([][]byte, 1)
		out[i].Addr = &net.UDPAddr{IP: make(net.IP, net.IPv4len)}
	}
	for {
		received, err := batched.ReadBatch(in, 0)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			continue
		}
		replies := 0
		for _, message := range in[:received] {
			reply, to := respond(message.Buffers[0][:message.N], buffers[replies][:], addrPort(message.Addr))
			if reply == nil {
				continue
			}
			target := out[replies].Addr.(*net.UDPAddr)
			*(*[4]byte)(target.IP), target.Port = to.Addr().As4(), int(to.Port())
			out[replies].Buffers[0] = reply
			replies++
		}
		for unsent := out[:replies]; len(unsent) > 0; {
			// One unreachable client must not cost the others their replies.
			sent, _ := batched.WriteBatch(unsent, 0)
			unsent = unsent[max(sent, 1):]
		}
	}
}

func addrPort(addr net.Addr) netip.AddrPort {
	var found netip.AddrPort
	if typed, ok := addr.(interface{ AddrPort() netip.AddrPort }); ok {
		found = typed.AddrPort()
	}
	return netip.AddrPortFrom(found.Addr().Unmap(), found.Port())
}

// ipOf returns the zero Addr for an absent or all-zero address.
func ipOf(ip net.IP) netip.Addr {
	addr, _ := netip.AddrFromSlice(ip.To4())
	if addr.IsUnspecified() {
		return netip.Addr{}
	}
	return addr
}
