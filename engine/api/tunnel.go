package api

import (
	"net/netip"
	"time"

	"cluster/tortuga/store/model"
)

// The operations on the tunnel.
var (
	GetTunnel     = declare[None, Tunnel]("get-tunnel", "GET /v1/tunnel", Unrestricted, "Show the tunnel to remote nodes")
	EnableTunnel  = declare[TunnelChange, Tunnel]("enable-tunnel", "PATCH /v1/tunnel", Unrestricted, "Turn the tunnel on for hardware profiles, or change it")
	DisableTunnel = declare[TunnelRemoval, None]("disable-tunnel", "DELETE /v1/tunnel", Unrestricted, "Turn the tunnel off, or take hardware profiles out of it")
	// SendTunnelKey is for an agent's own public key.
	SendTunnelKey = forAgents[model.TunnelKey, None]("POST", "tunnel-key")
)

// Tunnel is the WireGuard network between the installer and remote nodes.
type Tunnel struct {
	Address          string       `json:"address,omitempty" jsonschema:"the installer's"`
	Device           string       `json:"device,omitempty"`
	Enabled          bool         `json:"enabled"`
	Endpoint         string       `json:"endpoint,omitempty"`
	HardwareProfiles []string     `json:"hardwareProfiles"`
	MTU              int          `json:"mtu,omitempty"`
	Network          string       `json:"network,omitempty"`
	Nodes            []TunnelNode `json:"nodes"`
	Port             uint16       `json:"port,omitempty"`
	Problem          string       `json:"problem,omitempty"`
	PublicKey        string       `json:"publicKey,omitempty"`
	Userspace        bool         `json:"userspace,omitempty" jsonschema:"the installer runs wireguard-go, for want of the kernel's"`
}

// TunnelNode is a node in the tunnel.
type TunnelNode struct {
	Address   netip.Addr `json:"address"`
	Endpoint  string     `json:"endpoint,omitempty" jsonschema:"where its packets last came from"`
	Handshake time.Time  `json:"handshake,omitzero" jsonschema:"the latest; a node that is up makes one every two minutes"`
	Name      string     `json:"name"`
	Problem   string     `json:"problem,omitempty"`
	PublicKey string     `json:"publicKey,omitempty"`
	Received  int64      `json:"received" jsonschema:"bytes from it"`
	Sent      int64      `json:"sent" jsonschema:"bytes to it"`
}

// TunnelChange adds hardware profiles, and sets what is given.
type TunnelChange struct {
	Endpoint         *string  `json:"endpoint,omitempty" jsonschema:"HOST or HOST:PORT; empty for where each node's agent calls"`
	Force            bool     `json:"force,omitempty" jsonschema:"even if enrolled nodes get other addresses"`
	HardwareProfiles []string `json:"hardwareProfiles,omitempty"`
	MTU              *int     `json:"mtu,omitempty"`
	Network          string   `json:"network,omitempty"`
	Port             *int     `json:"port,omitempty"`
}

// TunnelRemoval turns the whole tunnel off unless it names profiles.
type TunnelRemoval struct {
	Force            bool     `json:"force,omitempty" jsonschema:"even if nodes use it"`
	HardwareProfiles []string `json:"hardwareProfile,omitempty"`
}

// TunnelLink is a node's end of the tunnel.
type TunnelLink struct {
	Address netip.Prefix `json:"address"`
	// Host is empty where the node sends to the installer as its agent does.
	Host         string          `json:"host,omitempty"`
	Installer    netip.Addr      `json:"installer"`
	InstallerKey model.TunnelKey `json:"installerKey"`
	// Key is the node's, as far as the installer knows.
	Key model.TunnelKey `json:"key,omitzero"`
	MTU int             `json:"mtu"`
	// Networks are those behind the installer.
	Networks []netip.Prefix `json:"networks,omitempty"`
	Port     uint16         `json:"port"`
}

// Hop is a route to a network.
type Hop struct {
	To  netip.Prefix `json:"to"`
	Via netip.Addr   `json:"via"`
}
