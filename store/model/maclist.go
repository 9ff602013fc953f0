package model

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// MACList is a list of machines as an admin saved it.
type MACList struct {
	Rows []MACRow
	// Ignored names the headed columns that Tortuga has no use for.
	Ignored []string
}

// MACRow is one machine. Only MAC is always set.
type MACRow struct {
	Line int
	MAC  MAC
	IP   string
	Name string
}

const separators = "\t;,|"

// ParseMACList reads one machine a line: a MAC, and optionally an IP address
// and a host name, in any order and with any common separator. Comments, empty
// rows, and a title and header above the first machine are passed over.
func ParseMACList(text string) (MACList, error) {
	var (
		list     MACList
		columns  header
		titles   []MACRow
		problems []string
		repeats  int
	)
	if strings.ContainsRune(text, 0) {
		return MACList{}, Errorf(BadMAC, "This is not a text file; save the list as text or CSV")
	}
	lines := map[MAC]int{}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	number := 0
	for line := range strings.Lines(text) {
		number++
		fields := splitFields(line)
		if len(fields) == 0 {
			continue
		}
		if !slices.ContainsFunc(fields, resemblesAddress) {
			if found, ok := parseHeader(line); ok {
				columns, list.Ignored = found, found.ignored
				continue
			}
			if len(list.Rows)+len(problems) == 0 && !columns.seen {
				if len(fields) == 1 {
					titles = append(titles, MACRow{Line: number, Name: strings.ToLower(fields[0])})
				}
				continue
			}
		}
		row, err := parseRow(columns.pick(line, fields))
		if first, repeated := lines[row.MAC]; err == nil && repeated {
			err = fmt.Errorf("MAC address [%s] is also on line %d", row.MAC, first)
			repeats++
		}
		if err != nil {
			problems = append(problems, fmt.Sprintf("line %d: %.200v", number, err))
			continue
		}
		row.Line, lines[row.MAC] = number, number
		if list.Rows = append(list.Rows, row); len(list.Rows) > MaxNodes {
			return MACList{}, Errorf(InvalidArgument, "The list has more than %d machines, which is the limit", MaxNodes)
		}
	}
	// A lone "node01" above "node02 MAC" is a machine without its MAC, not a title.
	for _, title := range titles {
		if len(list.Rows) > 0 && list.Rows[0].Name != "" && stem(title.Name) == stem(list.Rows[0].Name) {
			problems = append(problems, fmt.Sprintf("line %d: %s has no MAC address", title.Line, title.Name))
		}
	}
	if repeats == len(problems) && repeats > 0 {
		return list, listError(DuplicateMAC, list, problems)
	}
	return list, listError(BadMAC, list, problems)
}

func listError(code Code, list MACList, problems []string) error {
	const shown = 50
	if len(problems) > shown {
		problems = append(problems[:shown], fmt.Sprintf("and %d more", len(problems)-shown))
	}
	switch {
	case len(problems) > 0:
		return Errorf(code, "No node was added; correct these lines, or start them with #:\n  %s", strings.Join(problems, "\n  "))
	case len(list.Rows) == 0:
		return Errorf(BadMAC, "The list holds no MAC address; save it as text with one machine on each line")
	}
	return nil
}

func stem(name string) string { return strings.TrimRight(ShortName(name), digits) }

func splitFields(line string) []string {
	fields := strings.FieldsFunc(line, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(separators+`"'“”‘’`, r)
	})
	if comment := slices.IndexFunc(fields, func(field string) bool { return field[0] == '#' }); comment >= 0 {
		return fields[:comment]
	}
	return fields
}

// resemblesAddress is true of mistyped MAC and IP addresses too, so that a bad
// first row is reported instead of being taken for a title.
func resemblesAddress(field string) bool { return resemblesMAC(field) || resemblesIP(field) }

func resemblesIP(field string) bool {
	return strings.Count(field, ".") >= 3 && strings.Trim(field, digits+"./") == ""
}

func resemblesMAC(field string) bool {
	groups := strings.FieldsFunc(field, func(r rune) bool { return r == ':' || r == '-' || r == '.' })
	bare := strings.Join(groups, "")
	pairs := len(groups) >= 5 && len(bare) <= 2*len(groups)+1
	hex := len(bare) >= 10 && strings.Trim(bare, digits+"abcdefABCDEF") == ""
	// A spreadsheet turns an all-digit MAC into a number.
	number := len(field) > 8 && strings.Trim(field, digits) == "" || strings.Contains(field, "E+")
	return !resemblesIP(field) && (pairs || hex || number)
}

func parseRow(fields []string) (MACRow, error) {
	var row MACRow
	var others []string
	for _, field := range fields {
		mac, err := ParseMAC(field)
		switch {
		case err == nil && row.MAC != "":
			return row, fmt.Errorf("two MAC addresses, %s and %s; keep the one that boots", row.MAC, mac)
		case err == nil:
			row.MAC = mac
		case resemblesIP(field) && row.IP != "":
			return row, fmt.Errorf("two IP addresses, %s and %s; keep one", row.IP, field)
		case resemblesIP(field):
			if _, err := ParseIP(field); err != nil {
				return row, err
			}
			row.IP = field
		default:
			others = append(others, field)
		}
	}
	if row.MAC == "" {
		if i := slices.IndexFunc(others, resemblesMAC); i >= 0 {
			_, err := ParseMAC(others[i])
			return row, err
		}
		return row, fmt.Errorf("no MAC address in %q", strings.Join(fields, " "))
	}
	if len(others) > 1 {
		return row, fmt.Errorf("either %q or %q could be the host name; keep one, or add a header row with mac, ip and name", others[0], others[1])
	}
	var err error
	if len(others) == 1 {
		row.Name, err = ParseHostName(others[0])
	}
	return row, err
}

// header is what a heading row tells about the rows below it.
type header struct {
	seen      bool
	separator rune
	wanted    []bool
	ignored   []string
}

var (
	macHeadings   = []string{"mac", "macaddr", "macaddress", "hwaddr", "hardwareaddress", "ethernet"}
	otherHeadings = []string{"ip", "ipaddr", "ipaddress", "ipv4", "address", "name", "host", "hostname", "node", "nodename", "server", "fqdn"}
)

func parseHeader(line string) (header, bool) {
	found := header{separator: ' '}
	if i := strings.IndexAny(line, separators); i >= 0 {
		found.separator = rune(line[i])
	}
	for _, cell := range cells(line, found.separator) {
		heading := strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return unicode.ToLower(r)
			}
			return -1
		}, cell)
		isMAC := slices.Contains(macHeadings, heading)
		wanted := isMAC || slices.Contains(otherHeadings, heading)
		found.seen = found.seen || isMAC
		found.wanted = append(found.wanted, wanted)
		if !wanted && heading != "" {
			found.ignored = append(found.ignored, strings.TrimSpace(cell))
		}
	}
	if found.separator == ' ' {
		// Spaces cannot tell columns from words, so this is a header only if
		// it has nothing else in it.
		return header{seen: true}, found.seen && len(found.ignored) == 0
	}
	return found, found.seen
}

// pick drops a row's fields that stand in columns of no use.
func (h header) pick(line string, fields []string) []string {
	if !slices.Contains(h.wanted, false) {
		return fields
	}
	var kept []string
	for i, cell := range cells(line, h.separator) {
		if i >= len(h.wanted) || h.wanted[i] {
			kept = append(kept, cell)
		}
	}
	return splitFields(strings.Join(kept, " "))
}

func cells(line string, separator rune) []string {
	reader := csv.NewReader(strings.NewReader(line))
	reader.Comma, reader.LazyQuotes = separator, true
	record, _ := reader.Read() // with lazy quotes, one line always parses
	return record
}
