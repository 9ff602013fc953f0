package live

import (
	"slices"
	"strings"

	"cluster/tortuga/store/model"
)

func searched(n *Node) string {
	words := []string{n.Name, string(n.State), n.SoftwareProfile, n.HardwareProfile, n.Message}
	for _, nic := range n.NICs {
		if words = append(words, string(nic.MAC)); nic.IP.IsValid() {
			words = append(words, nic.IP.String())
		}
	}
	for key, value := range n.Tags {
		words = append(words, key+"="+value)
	}
	return strings.Join(words, " ")
}

// term reads a word of a filter, unless it is plain text. What it names must
// match whole, since all that a filter shows can be wiped with three keys.
func term(word string) func(*Node) bool {
	kind, list, _ := strings.Cut(word, ":")
	wanted := strings.Split(list, ",")
	is := func(text string) bool {
		return slices.ContainsFunc(wanted, func(value string) bool { return strings.EqualFold(value, text) })
	}
	switch strings.ToLower(kind) + word[len(kind):min(len(word), len(kind)+1)] {
	case "state:":
		return func(n *Node) bool { return is(string(n.State)) || is(looks[n.health].word) }
	case "profile:":
		return func(n *Node) bool { return is(n.SoftwareProfile) || is(n.HardwareProfile) }
	case "software:":
		return func(n *Node) bool { return is(n.SoftwareProfile) }
	case "hardware:":
		return func(n *Node) bool { return is(n.HardwareProfile) }
	case "rack:":
		return func(n *Node) bool { return is(n.RackText()) }
	case "tag:":
		return func(n *Node) bool { return n.Tags.Match(wanted) }
	}
	if !strings.ContainsAny(word, "[*?,") {
		return nil
	}
	spec, _ := model.ParseNodeSpec(word) // half typed, it matches nothing
	names := make(map[string]bool, len(spec.Names))
	for _, name := range spec.Names {
		names[name] = true
	}
	return func(n *Node) bool {
		return names[model.ShortName(n.Name)] || names[n.Name] || spec.MatchesPattern(n.Name)
	}
}
