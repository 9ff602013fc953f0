package model

import (
	"net"
	"strings"
)

// MAC is an Ethernet address in lower case with colons.
type MAC string

// ParseMAC reads the colon, dash, dotted and bare forms.
func ParseMAC(text string) (MAC, error) {
	addr, err := net.ParseMAC(strings.TrimSpace(text))
	if err != nil || len(addr) != 6 {
		return "", Errorf(BadMAC, "%q is not a MAC address; write six pairs of hex digits, such as 52:54:00:12:34:56", text)
	}
	mac := MAC(addr.String())
	if mac == "ff:ff:ff:ff:ff:ff" || mac == "00:00:00:00:00:00" {
		return "", Errorf(BadMAC, "No network card has the MAC address [%s]; look up the card's own address", mac)
	}
	return mac, nil
}
