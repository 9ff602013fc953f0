package model

import (
	"net/netip"
	"strings"
)

// DNSName holds the records that an admin added for one name.
type DNSName struct {
	Meta
	// Name is in the form that ZoneRelative gives.
	Name    string      `json:"name"`
	Records []DNSRecord `json:"records"`
}

// DNSType is a record's type.
type DNSType string

// The types that admins can add.
const (
	TypeA     DNSType = "A"
	TypeAAAA  DNSType = "AAAA"
	TypeCNAME DNSType = "CNAME"
	TypeSRV   DNSType = "SRV"
	TypeTXT   DNSType = "TXT"
)

// DNSRecord has the fields of its type, and no others.
type DNSRecord struct {
	Type    DNSType    `json:"type"`
	Address netip.Addr `json:"address,omitzero"`
	Text    string     `json:"text,omitempty"`
	// Target is in the form that ZoneRelative gives.
	Target   string `json:"target,omitempty"`
	Priority uint16 `json:"priority,omitempty"`
	Weight   uint16 `json:"weight,omitempty"`
	Port     uint16 `json:"port,omitempty"`
}

// ZoneRelative writes a full name as a zone file would: without the zone if it
// is inside, so that it follows a change of zone, and else with a final dot.
func ZoneRelative(name, zone string) string {
	if head, inside := strings.CutSuffix(name, zone); inside && strings.HasSuffix(head, ".") {
		return head[:len(head)-1]
	}
	return name + "."
}

// ZoneAbsolute undoes ZoneRelative.
func ZoneAbsolute(name, zone string) string {
	if full, outside := strings.CutSuffix(name, "."); outside {
		return full
	}
	return name + "." + zone
}
