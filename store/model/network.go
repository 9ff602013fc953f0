package model

import (
	"encoding/binary"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// Network is an IPv4 subnet on which nodes get addresses.
type Network struct {
	Meta
	Name      string       `json:"name"`
	Prefix    netip.Prefix `json:"prefix"`
	Gateway   netip.Addr   `json:"gateway,omitzero"`
	StartIP   netip.Addr   `json:"startIp,omitzero"`
	Increment int          `json:"increment"`
	// Public networks are only described to nodes. Tortuga serves nothing on them.
	Public bool `json:"public,omitempty"`
	// UsingDHCP means that another server assigns the addresses.
	UsingDHCP bool `json:"usingDhcp,omitempty"`
	// NAT lets nodes reach other networks under the installer's address.
	NAT bool `json:"nat,omitempty"`
	// Suffix follows the installer's short name on this network.
	Suffix string `json:"suffix,omitempty"`
	// Options are KEY=VALUE pairs with semicolons between.
	Options string `json:"options,omitempty"`
	// Declined are addresses that some other device was found to hold.
	Declined []netip.Addr `json:"declined,omitempty"`
}

// ParsePrefix reads ADDRESS/NETMASK or ADDRESS/LENGTH. It keeps the host part.
func ParsePrefix(text string) (netip.Prefix, error) {
	address, mask, _ := strings.Cut(text, "/")
	prefix, err := netip.ParsePrefix(text)
	if dotted, maskErr := ParseIP(mask); maskErr == nil {
		if bits, size := net.IPMask(dotted.AsSlice()).Size(); size != 0 {
			var addr netip.Addr
			addr, err = netip.ParseAddr(address)
			prefix = netip.PrefixFrom(addr, bits)
		}
	}
	if err != nil || !prefix.Addr().Is4() {
		return netip.Prefix{}, Errorf(InvalidArgument, "%q is not an IPv4 network; write it as 10.0.0.0/24 or 10.0.0.0/255.255.255.0", text)
	}
	return prefix, nil
}

// ParseIP reads an IPv4 address.
func ParseIP(text string) (netip.Addr, error) {
	addr, err := netip.ParseAddr(text)
	if err != nil || !addr.Is4() {
		return netip.Addr{}, Errorf(InvalidArgument, "%q is not an IPv4 address; write it as 10.0.0.5", text)
	}
	return addr, nil
}

// Netmask is a prefix's length in dotted form.
func Netmask(prefix netip.Prefix) string {
	return net.IP(net.CIDRMask(prefix.Bits(), 32)).String()
}

// IPNumber is an IPv4 address as an integer.
func IPNumber(addr netip.Addr) uint32 {
	bytes := addr.As4()
	return binary.BigEndian.Uint32(bytes[:])
}

func (n *Network) String() string { return n.Prefix.Addr().String() + "/" + Netmask(n.Prefix) }

func (n *Network) broadcast() uint64 {
	return uint64(IPNumber(n.Prefix.Addr())) + 1<<(32-n.Prefix.Bits()) - 1
}

// HasHost reports whether a machine on the network could hold addr.
func (n *Network) HasHost(addr netip.Addr) bool {
	return n.Prefix.Contains(addr) && addr != n.Prefix.Addr() && uint64(IPNumber(addr)) != n.broadcast()
}

// Candidate is the i-th address in allocation order, or false past the end.
func (n *Network) Candidate(i int) (netip.Addr, bool) {
	start := n.StartIP
	if !start.IsValid() {
		start = n.Prefix.Addr().Next()
	}
	number := uint64(IPNumber(start)) + uint64(i)*uint64(n.Increment)
	if number >= n.broadcast() {
		return netip.Addr{}, false
	}
	var bytes [4]byte
	binary.BigEndian.PutUint32(bytes[:], uint32(number))
	return netip.AddrFrom4(bytes), true
}

// IndexOf undoes Candidate.
func (n *Network) IndexOf(addr netip.Addr) (int, bool) {
	first, roomy := n.Candidate(0)
	if !roomy || !n.Prefix.Contains(addr) {
		return 0, false
	}
	offset := int(IPNumber(addr)) - int(IPNumber(first))
	return offset / n.Increment, offset >= 0 && offset%n.Increment == 0
}

// Boots reports whether Tortuga answers DHCP on the network. n may be nil.
func (n *Network) Boots() bool { return n != nil && !n.Public }

// Proxied reports whether those answers name only the boot file. n may be nil.
func (n *Network) Proxied() bool { return n.Boots() && n.UsingDHCP }

// Leaves reports whether a NIC's address is left to another server. n may be nil.
func (n *Network) Leaves(nic NIC) bool { return n != nil && n.UsingDHCP && !nic.Pinned }

// Reserved reports whether addr belongs to something that is not a node.
func (n *Network) Reserved(addr netip.Addr) bool {
	return addr == n.Gateway || slices.Contains(n.Declined, addr)
}

// Check validates the network on its own.
func (n *Network) Check() error {
	if n.Prefix.Bits() < 8 || n.Prefix.Bits() > 30 {
		return Errorf(InvalidArgument, "Network [%s] cannot hold nodes; use a prefix length from 8 to 30", n)
	}
	if n.Increment < 1 || n.Increment > 1<<24 {
		return Errorf(InvalidArgument, "The increment of network [%s] must be 1 or more, and smaller than the network", n)
	}
	if n.Suffix != "" && (!Word("x"+n.Suffix, "-") || strings.HasSuffix(n.Suffix, "-")) {
		return Errorf(InvalidArgument, "The suffix %q cannot end a host name; use letters, digits and dashes, such as -ib", n.Suffix)
	}
	if n.NAT && n.Public {
		return Errorf(InvalidArgument, "Network [%s] is public, and NAT is for provisioning networks; use --no-nat or --type provision", n)
	}
	for _, addr := range []netip.Addr{n.Gateway, n.StartIP} {
		if addr.IsValid() && !n.HasHost(addr) {
			return Errorf(InvalidArgument, "[%s] is not a host address of network [%s]; choose one inside it", addr, n)
		}
	}
	return nil
}
