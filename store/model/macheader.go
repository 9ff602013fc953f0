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
	macHeadings   = []string{"mac", "macaddr", "macaddress", "hwaddr", "hardwareaddress", "ethernet"}
	otherHeadings = []string{"ip", "ipaddr", "ipaddress", "ipv4", "address", "name", "host", "hostname", "node", "nodename", "server", "fqdn"}
)

// parseHeader accepts a row with a MAC column. A heading such as "BMC MAC"
// counts as that only if none is plainly it.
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
	for _, cell := range cells {
		heading := strings.Join(words(cell), "")
		wanted := isMAC(cell) || slices.Contains(otherHeadings, heading)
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
