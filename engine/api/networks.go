package api

import (
	"net/netip"

	"cluster/tortuga/store/model"
)

// Interface is a network interface of the installer machine.
type Interface struct {
	Addresses    []netip.Prefix `json:"addresses"`
	DefaultRoute bool           `json:"defaultRoute"`
	Loopback     bool           `json:"loopback"`
	MAC          model.MAC      `json:"mac"`
	// Managed means that it is a provisioning interface.
	Managed bool   `json:"managed"`
	Name    string `json:"name"`
	// PortOf names the bond or bridge that holds the address in its place.
	PortOf string `json:"portOf,omitempty"`
	Up     bool   `json:"up"`
}

// Probe lists the other DHCP servers that answered on an interface.
type Probe struct {
	Servers []netip.Addr `json:"servers"`
}

// NewNIC makes an installer interface a provisioning one. Address, as
// ADDRESS/NETMASK or ADDRESS/LENGTH, defaults to the interface's own.
type NewNIC struct {
	Address string `json:"address,omitempty"`
	Device  string `json:"device"`
	Force   bool   `json:"force,omitempty"`
}

// Network is a subnet for nodes.
type Network struct {
	Address   netip.Addr `json:"address"`
	Gateway   netip.Addr `json:"gateway"`
	ID        model.ID   `json:"id"`
	Increment int        `json:"increment"`
	// Installer is absent from a network that is reached through a relay.
	Installer *NIC       `json:"installer,omitempty"`
	Name      string     `json:"name"`
	Netmask   string     `json:"netmask"`
	StartIP   netip.Addr `json:"startIp"`
}

// NetworkChange sets the fields that are present. An empty address clears one.
type NetworkChange struct {
	Gateway   *string `json:"gateway,omitempty"`
	Increment *int    `json:"increment,omitempty"`
	Name      *string `json:"name,omitempty"`
	Network   string  `json:"network"`
	StartIP   *string `json:"startIp,omitempty"`
}
