package model

import (
	"encoding/csv"
	"slices"
	"strings"
	"unicode"
)

// header is what a MAC list's heading row tells about the rows below it.
type header struct {
	separator rune
	// wanted is nil without a header.
	wanted  []bool
	ignored []string
}

var (
	macHeadings  = []string{"mac", "macaddr", "macaddress", "hwaddr", "hardwareaddress", "ethernet"}
	ipHeadings   = []string{"ip", "ipaddr", "ipaddress", "ipv4", "address"}
	nameHeadings = []string{"name", "host", "hostname", "node", "nodename", "server", "servername", "machine", "machinename", "computer", "computername", "system", "fqdn"}
	// elsewhere are words that make an address some other device's, or some other network's.
	elsewhere = []string{"bmc", "ipmi", "idrac", "drac", "ilo", "oob", "mgmt", "management", "ib", "infiniband", "public", "gateway", "router", "switch", "pdu", "dns", "old"}
)

// parseHeader accepts a row with a MAC column. A heading such as "PXE MAC" or
// "eth0 IP" counts only if none is plainly that column.
func parseHeader(line string) (header, bool) {
	found := header{separator: ' '}
	cells := strings.Fields(line)
	if i := strings.IndexAny(line, separators); i >= 0 {
		found.separator = rune(line[i])
		cells = splitCells(line, found.separator)
	}
	words := func(cell string) []string {
		return strings.FieldsFunc(strings.ToLower(cell), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	isMAC := func(cell string) bool { return slices.Contains(macHeadings, strings.Join(words(cell), "")) }
	if !slices.ContainsFunc(cells, isMAC) {
		isMAC = func(cell string) bool { return slices.Contains(words(cell), "mac") }
	}
	isIP := func(cell string) bool { return slices.Contains(ipHeadings, strings.Join(words(cell), "")) }
	if !slices.ContainsFunc(cells, isIP) {
		isIP = func(cell string) bool {
			return slices.Contains(words(cell), "ip") && !slices.ContainsFunc(words(cell), func(word string) bool { return slices.Contains(elsewhere, word) })
		}
	}
	for _, cell := range cells {
		heading := strings.Join(words(cell), "")
		wanted := isMAC(cell) || isIP(cell) || slices.Contains(nameHeadings, heading)
		if found.wanted = append(found.wanted, wanted); !wanted && heading != "" {
			found.ignored = append(found.ignored, strings.TrimSpace(cell))
		}
	}
	return found, slices.ContainsFunc(cells, isMAC)
}

// doubtful is true of a line such as "mac rack" or "MAC list": spaces cannot
// tell columns from the words of a title.
func (h header) doubtful() bool { return h.separator == ' ' && len(h.ignored) > 0 }

// pick returns the fields of a row's wanted columns.
func (h header) pick(line string) []string {
	if h.separator == ' ' || !slices.Contains(h.wanted, false) {
		return splitFields(line)
	}
	var kept []string
	for i, cell := range splitCells(line, h.separator) {
		if i >= len(h.wanted) || h.wanted[i] {
			kept = append(kept, cell)
		} else if strings.Contains(cell, " #") && !strings.Contains(line, `"`+cell) {
			break // the rest is a comment, whatever separators it holds
		}
	}
	return splitFields(strings.Join(kept, " "))
}

func splitCells(line string, separator rune) []string {
	reader := csv.NewReader(strings.NewReader(line))
	reader.Comma, reader.LazyQuotes = separator, true
	record, _ := reader.Read() // with lazy quotes, one line always parses
	return record
}
