package rack

import (
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"

	"cluster/tortuga/store/model"
)

// Site is a corner of loopback for one engine and its rack.
type Site struct {
	Installer netip.Prefix
	Relay     netip.Addr
	Ports     model.Ports
}

// NewSite picks a network at random, so that several can run at once, and
// ports that are free on it. The ports lie below those that clients are given.
func NewSite() (Site, error) {
	for range 20 {
		network, port := byte(1+rand.N(250)), uint16(20000+rand.N(10000))
		site := Site{
			Installer: netip.PrefixFrom(netip.AddrFrom4([4]byte{127, network, 0, 1}), 16),
			Relay:     netip.AddrFrom4([4]byte{127, network, 255, 254}),
			Ports:     model.Ports{DHCP: port, TFTP: port + 2, DNS: port + 3, HTTP: port + 4, NTP: port + 5, API: port + 6},
		}
		if site.free() {
			return site, nil
		}
	}
	return Site{}, errors.New("cannot open ports on 127.0.0.0/8; bring the loopback interface up")
}

func (s Site) free() bool {
	for port := s.Ports.DHCP; port <= s.Ports.API; port++ {
		address := netip.AddrPortFrom(s.Installer.Addr(), port).String()
		tcp, err := net.Listen("tcp4", address)
		if err != nil || tcp.Close() != nil {
			return false
		}
		udp, err := net.ListenPacket("udp4", address)
		if err != nil || udp.Close() != nil {
			return false
		}
	}
	return true
}
