package model

import (
	"bytes"
	"net"
	"slices"
	"strings"
)

// MAC is an Ethernet address or an InfiniBand port's GUID, in lower case with colons.
type MAC string

// The lengths of hardware addresses. An IPoIB address ends with its port's GUID.
const (
	ethernetLength = 6
	GUIDLength     = 8
	ipoibLength    = 20
)

// MACOf gives every form of one port's address the same name. It is empty for what no card has.
func MACOf(addr net.HardwareAddr) MAC {
	if len(addr) == ipoibLength {
		addr = addr[ipoibLength-GUIDLength:]
	}
	// Mellanox makes a GUID by putting these two bytes into a MAC, which is what its firmware then shows.
	if len(addr) == GUIDLength && addr[3] == 3 && addr[4] == 0 {
		addr = slices.Concat(addr[:3], addr[5:])
	}
	if len(addr) != ethernetLength && len(addr) != GUIDLength || bytes.Count(addr, []byte{0}) == len(addr) || bytes.Count(addr, []byte{0xff}) == len(addr) {
		return ""
	}
	return MAC(addr.String())
}

// ParseMAC reads the colon, dash, dotted and bare forms. InfiniBand's need colons, or a serial number could pass for one.
func ParseMAC(text string) (MAC, error) {
	trimmed := strings.TrimSpace(text)
	if strings.Count(trimmed, ":") == GUIDLength {
		trimmed = strings.TrimPrefix(trimmed, "20:") // UEFI shows the hardware type first
	}
	addr, err := net.ParseMAC(trimmed)
	if err != nil || len(addr) != ethernetLength && !strings.Contains(trimmed, ":") {
		return "", Errorf(BadMAC, "%q is not a MAC address; write six pairs of hex digits, such as 52:54:00:12:34:56, or for InfiniBand 8 or 20", text)
	}
	mac := MACOf(addr)
	if mac == "" {
		return "", Errorf(BadMAC, "No network card has the MAC address [%s]; look up the card's own address", addr)
	}
	return mac, nil
}
