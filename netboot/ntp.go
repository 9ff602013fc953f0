package netboot

import (
	"encoding/binary"
	"net"
	"net/netip"
	"time"
)

// NTP gives the installer's time to the cluster's networks, as RFC 4330 has a server do.
type NTP struct {
	Inside func(netip.Addr) bool
	Meter  Meter
}

// Serve answers requests until conn closes.
func (n *NTP) Serve(conn *net.UDPConn) {
	serveUDP(conn, &n.Meter, func(request, buffer []byte, from netip.AddrPort) ([]byte, netip.AddrPort) {
		if !n.Inside(from.Addr()) {
			return nil, from
		}
		return ntpReply(request, buffer, time.Now()), from
	})
}

func ntpReply(request, buffer []byte, now time.Time) []byte {
	const size, client, server = 48, 3, 4
	if len(request) < size || request[0]&7 != client {
		return nil
	}
	// Stratum 10 is by custom a clock that is only its network's own, so a real source is preferred to it.
	const stratum, precision, secondsTo1970 = 10, 256 - 20, 2_208_988_800
	stamp := uint64(now.Unix()+secondsTo1970)<<32 | uint64(now.Nanosecond())<<32/1e9
	reply := append(buffer[:0], request[0]&0x38|server, stratum, request[2], precision, 0, 0, 0, 0, 0, 0, 0, 0, 127, 127, 1, 1)
	reply = binary.BigEndian.AppendUint64(reply, stamp-1<<32) // when the clock was last set
	reply = append(reply, request[40:48]...)
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(reply, stamp), stamp)
}
