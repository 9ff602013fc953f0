package model

import (
	"encoding/base64"
	"errors"
	"net/netip"
)

// Tunnel is the WireGuard network between the installer and remote nodes.
type Tunnel struct {
	Network netip.Prefix `json:"network"`
	Port    uint16       `json:"port"`
	// Endpoint is the HOST or HOST:PORT that nodes send to, where that is not where their agents call.
	Endpoint string `json:"endpoint,omitempty"`
	MTU      int    `json:"mtu"`
}

const (
	// DefaultTunnelPort is WireGuard's usual one.
	DefaultTunnelPort = 51820
	// DefaultTunnelMTU leaves room for WireGuard over IPv6 in the 1460 bytes of Google's cloud.
	DefaultTunnelMTU = 1380
)

// On reports whether there is a tunnel.
func (t Tunnel) On() bool { return t.Network.IsValid() }

// Installer is the installer's address in it.
func (t Tunnel) Installer() netip.Addr { return t.Network.Addr().Next() }

// TunnelKey is a public key of WireGuard's.
type TunnelKey [32]byte

func (k TunnelKey) String() string { return base64.StdEncoding.EncodeToString(k[:]) }

// IsZero means that there is no key.
func (k TunnelKey) IsZero() bool { return k == TunnelKey{} }

// MarshalText writes it as wg does.
func (k TunnelKey) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads that.
func (k *TunnelKey) UnmarshalText(text []byte) error {
	data, err := base64.StdEncoding.DecodeString(string(text))
	if err != nil || len(data) != len(k) {
		return errors.New("a WireGuard key is 32 bytes in base64")
	}
	*k = TunnelKey(data)
	return nil
}

// TunnelKey is zero unless the node is in the tunnel and its agent has sent one.
func (n *Node) TunnelKey() TunnelKey {
	if n.Identity == nil || !n.TunnelIP.IsValid() {
		return TunnelKey{}
	}
	return n.Identity.TunnelKey
}

// Private reports whether only the cluster's machines are on a network, so that the tunnel may lead there. n may be nil.
func (n *Network) Private() bool { return n.Boots() && !n.UsingDHCP }
