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

// NewNIC makes an installer interface a provisioning one.
type NewNIC struct {
	Address string `json:"address,omitempty" jsonschema:"ADDRESS[/NETMASK]; the interface's own if left out"`
	Device  string `json:"device"`
	Force   bool   `json:"force,omitempty" jsonschema:"accept the interface of the default route"`
	Network string `json:"network,omitempty" jsonschema:"the network, to choose among the interface's addresses"`
}

// Network is a subnet for nodes.
type Network struct {
	Address   netip.Addr  `json:"address"`
	Gateway   netip.Addr  `json:"gateway"`
	ID        model.ID    `json:"id"`
	Increment int         `json:"increment"`
	Installer *NIC        `json:"installer,omitempty" jsonschema:"absent from a network that is reached through a relay"`
	Name      string      `json:"name"`
	NAT       bool        `json:"nat"`
	Netmask   string      `json:"netmask"`
	Device    *Named      `json:"networkdevice,omitempty" jsonschema:"in a hardware profile, the device on the node"`
	Options   string      `json:"options"`
	Revision  uint64      `json:"revision"`
	StartIP   netip.Addr  `json:"startIp"`
	Suffix    string      `json:"suffix"`
	Type      NetworkType `json:"type"`
	UsingDHCP bool        `json:"usingDhcp" jsonschema:"another server assigns the addresses"`
}

func (n Network) String() string { return n.Address.String() + "/" + n.Netmask }

// NetworkType says whether Tortuga serves a network.
type NetworkType string

// The types.
const (
	ProvisionNetwork NetworkType = "provision"
	PublicNetwork    NetworkType = "public"
)

// NetworkChoice names a network.
type NetworkChoice struct {
	Network string `json:"network,omitempty" jsonschema:"ADDRESS/NETMASK or ADDRESS/LENGTH"`
}

// NetworkChange sets the fields that are present. An empty address clears one.
type NetworkChange struct {
	Gateway    *string `json:"gateway,omitempty"`
	Increment  *int    `json:"increment,omitempty"`
	Name       *string `json:"name,omitempty"`
	NAT        *bool   `json:"nat,omitempty"`
	Network    string  `json:"network" jsonschema:"ADDRESS/NETMASK or ADDRESS/LENGTH"`
	Options    *string `json:"options,omitempty"`
	StartIP    *string `json:"startIp,omitempty"`
	Suffix     *string `json:"suffix,omitempty"`
	Type       *string `json:"type,omitempty" jsonschema:"provision or public"`
	UsingDHCP  *bool   `json:"usingDhcp,omitempty"`
	VLAN       *int    `json:"vlanId,omitempty"`
	VLANParent *string `json:"vlanParent,omitempty" jsonschema:"a network; goes with vlanId"`
}

// DNSRecord is one that an admin added.
type DNSRecord struct {
	Name  string        `json:"name"`
	Type  model.DNSType `json:"type"`
	Value string        `json:"value"`
}

// DNSRecordChoice names records.
type DNSRecordChoice struct {
	Name  string `json:"name" jsonschema:"a name in the zone, or a full name"`
	Type  string `json:"type,omitempty" jsonschema:"A, AAAA, CNAME, SRV or TXT; when adding, told from an address or a name if left out"`
	Value string `json:"value,omitempty"`
}

// Proxy is a path of the web server that is passed on.
type Proxy struct {
	Path string `json:"path"`
	URL  string `json:"url"`
}

// ProxyChange adds or deletes one.
type ProxyChange struct {
	DryRun bool   `json:"dryRun,omitempty"`
	Force  bool   `json:"force,omitempty" jsonschema:"replace the path's URL"`
	Path   string `json:"path"`
	URL    string `json:"url,omitempty"`
}

// Audited leaves out what may be secret in the URL.
func (p ProxyChange) Audited() any {
	p.URL = PublicURL(p.URL)
	return p
}
