package model

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// DiskTraits are what a selector can tell disks apart by.
type DiskTraits struct {
	Name, Model, Serial string
	// Path is its place on the bus.
	Path string
	// Type is hdd, ssd or nvme.
	Type  string
	Bytes int64
}

// String is short, since several must fit into a node's message.
func (d DiskTraits) String() string {
	return d.Name + " (" + strings.Join(strings.Fields(fmt.Sprintf("%dGB %s %s %s", d.Bytes/1e9, d.Type, d.Model, d.Serial)), " ") + ")"
}

// DiskSelector is a comma list of conditions, such as "size<1TB,type=ssd". An empty one fits every disk.
type DiskSelector string

// Pick returns the disks that fit, of those given in the order of the bus. It fails only if the selector is malformed.
func (s DiskSelector) Pick(disks []DiskTraits) ([]DiskTraits, error) {
	if s == "" {
		return disks, nil
	}
	disks, nth := slices.Clone(disks), 0
	for term := range strings.SplitSeq(string(s), ",") {
		text, isNth := strings.CutPrefix(term, "nth=")
		if number, err := strconv.Atoi(text); isNth && err == nil && number > 0 && nth == 0 {
			nth = number
		} else if fits := diskCondition(term); fits != nil {
			disks = slices.DeleteFunc(disks, func(d DiskTraits) bool { return !fits(d) })
		} else {
			return nil, fmt.Errorf("%q selects no disk; after the @, write a comma list of size<SIZE, size>SIZE, type=hdd|ssd|nvme, model=TEXT, path=TEXT, serial=TEXT and nth=N", term)
		}
	}
	if nth > 0 {
		disks = disks[min(nth-1, len(disks)):min(nth, len(disks))]
	}
	return disks, nil
}

// diskCondition is nil for a malformed term.
func diskCondition(term string) func(DiskTraits) bool {
	at := strings.IndexAny(term, "<>=")
	if at < 0 {
		return nil
	}
	key, value := term[:at+1], strings.ToLower(term[at+1:])
	choices := strings.Split(value, "|")
	if slices.ContainsFunc(choices, func(choice string) bool { return strings.TrimSpace(choice) == "" || !only(choice, " -_.:/") }) {
		return nil
	}
	within := func(text string) bool {
		return slices.ContainsFunc(choices, func(choice string) bool { return strings.Contains(strings.ToLower(text), choice) })
	}
	switch megabytes, notSize := ParseSize(value); {
	case key == "size<" && notSize == nil:
		return func(d DiskTraits) bool { return d.Bytes/1e6 < int64(megabytes) }
	case key == "size>" && notSize == nil:
		return func(d DiskTraits) bool { return d.Bytes/1e6 > int64(megabytes) }
	case key == "type=" && !slices.ContainsFunc(choices, func(choice string) bool { return choice != "hdd" && choice != "ssd" && choice != "nvme" }):
		return func(d DiskTraits) bool { return slices.Contains(choices, d.Type) }
	case key == "serial=":
		return func(d DiskTraits) bool { return slices.Contains(choices, strings.ToLower(d.Serial)) }
	case key == "model=":
		return func(d DiskTraits) bool { return within(d.Model) }
	case key == "path=":
		return func(d DiskTraits) bool { return within(d.Path) }
	}
	return nil
}
