package model

import "net/netip"

// Settings is the one record that setup creates.
type Settings struct {
	Meta
	Depot        string           `json:"depot"`
	DNSZone      string           `json:"dnsZone"`
	Forwarders   []netip.AddrPort `json:"forwarders,omitempty"`
	Timezone     string           `json:"timezone"`
	LeaseSeconds uint32           `json:"leaseSeconds"`
	Ports        Ports            `json:"ports"`
	// Installer is the node record of the machine that runs the engine. Its
	// NICs are the provisioning interfaces.
	Installer ID `json:"installer"`
	// Admin is whom callers on the unix socket act as.
	Admin ID `json:"admin"`
}

// Ports are where the engine listens. DHCP clients listen one above DHCP.
type Ports struct {
	API  uint16 `json:"api,omitempty"`
	DHCP uint16 `json:"dhcp,omitempty"`
	DNS  uint16 `json:"dns,omitempty"`
	HTTP uint16 `json:"http,omitempty"`
	TFTP uint16 `json:"tftp,omitempty"`
}

// Defaults that setup and the wizard offer.
const (
	DefaultAdmin        = "admin"
	DefaultDNSZone      = "private"
	DefaultLeaseSeconds = 2400
)

// DefaultPorts are the ports that firmware and Univa's Tortuga use.
var DefaultPorts = Ports{API: 8443, DHCP: 67, DNS: 53, HTTP: 8008, TFTP: 69}

// Admin is a Tortuga account, separate from the installer's OS users.
type Admin struct {
	Meta
	Name         string `json:"name"`
	PasswordHash string `json:"passwordHash"`
}

// CheckPassword accepts what the password hash can take whole.
func CheckPassword(password string) error {
	if len(password) < 4 || len(password) > 72 {
		return Errorf(InvalidArgument, "A password needs 4 to 72 characters; choose another, or give none to have one generated")
	}
	return nil
}
