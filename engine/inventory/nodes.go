package inventory

import (
	"slices"
	"strings"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/requests"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// Select returns the nodes of a nodespec in name order. No match is an error.
func Select(state *store.State, text string) ([]*model.Node, error) {
	spec, err := model.ParseNodeSpec(text)
	if err != nil {
		return nil, err
	}
	var nodes []*model.Node
	for _, name := range spec.Names {
		if node := nodeNamed(state, name); node != nil {
			nodes = append(nodes, node)
		}
	}
	if spec.HasPatterns() {
		for node := range state.Nodes.All() {
			if spec.MatchesPattern(node.Name) {
				nodes = append(nodes, node)
			}
		}
	}
	if len(nodes) == 0 {
		return nil, model.Errorf(model.NodeNotFound, "No nodes matching nodespec [%s]", text)
	}
	slices.SortFunc(nodes, byName)
	return slices.Compact(nodes), nil
}

// Unmatched finds the likely typing mistakes in a nodespec that Select accepted.
func Unmatched(state *store.State, text string) api.Selection {
	spec, _ := model.ParseNodeSpec(text)
	return api.Selection{Unmatched: slices.DeleteFunc(spec.Names, func(name string) bool { return nodeNamed(state, name) != nil })}
}

func nodeNamed(state *store.State, name string) *model.Node {
	node := state.Nodes.ByShortName(model.ShortName(name))
	if node != nil && strings.Contains(name, ".") && name != node.FQDN(state.Settings().DNSZone) {
		return nil
	}
	return node
}

// SelectCompute is Select without the installer.
func SelectCompute(state *store.State, text string) ([]*model.Node, error) {
	nodes, err := Select(state, text)
	if err != nil {
		return nil, err
	}
	if nodes = slices.DeleteFunc(nodes, func(node *model.Node) bool { return node == state.Installer() }); len(nodes) == 0 {
		return nil, model.Errorf(model.NodeNotFound, "Nodespec [%s] matches only the installer, which cannot be deleted, rebooted or reinstalled this way", text)
	}
	return nodes, nil
}

func byName(a, b *model.Node) int { return model.CompareNames(a.Name, b.Name) }

// ListNodes returns the nodes that pass a filter, in name order.
func ListNodes(state *store.State, in api.NodeFilter) ([]api.Node, error) {
	tests, err := nodeTests(state, in)
	if err != nil {
		return nil, err
	}
	var nodes []*model.Node
	if in.Spec == "" {
		nodes = slices.SortedFunc(state.Nodes.All(), byName)
	} else if nodes, err = Select(state, in.Spec); err != nil {
		return nil, err
	}
	if len(in.Tags) > 0 {
		if nodes = slices.DeleteFunc(nodes, func(n *model.Node) bool { return !n.Tags.Match(in.Tags) }); len(nodes) == 0 {
			return nil, model.Errorf(model.NodeNotFound, "No nodes matching tags [%s]", strings.Join(in.Tags, ", "))
		}
	}
	for _, passes := range tests {
		nodes = slices.DeleteFunc(nodes, func(n *model.Node) bool { return !passes(n) })
	}
	list := make([]api.Node, len(nodes))
	for i, node := range nodes {
		list[i] = NodeView(state, node)
	}
	return list, nil
}

func nodeTests(state *store.State, in api.NodeFilter) (tests []func(*model.Node) bool, err error) {
	if in.HardwareProfile != "" {
		profile, err := findHardware(state, in.HardwareProfile)
		if err != nil {
			return nil, err
		}
		tests = append(tests, func(n *model.Node) bool { return n.HardwareProfile == profile.ID })
	}
	if in.SoftwareProfile != "" {
		profile, err := FindSoftware(state, in.SoftwareProfile)
		if err != nil {
			return nil, err
		}
		tests = append(tests, func(n *model.Node) bool { return n.SoftwareProfile == profile.ID })
	}
	if in.Request != "" {
		request, err := requests.Find(state, in.Request)
		if err != nil {
			return nil, err
		}
		tests = append(tests, func(n *model.Node) bool { return n.Request == request.ID })
	}
	for wanted, text := range map[bool]string{true: in.State, false: in.NotState} {
		if text == "" {
			continue
		}
		nodeState, err := model.ParseState(text)
		if err != nil {
			return nil, err
		}
		tests = append(tests, func(n *model.Node) bool { return (n.State == nodeState) == wanted })
	}
	return tests, nil
}

// NodeView is a node as clients see it.
func NodeView(state *store.State, node *model.Node) api.Node {
	software := state.SoftwareProfiles.Get(node.SoftwareProfile)
	view := api.Node{ID: node.ID, Name: node.Name, State: node.State, Since: node.Since, Message: node.Message, Rack: node.Rack,
		HardwareProfile: state.HardwareProfiles.Get(node.HardwareProfile).Name, SoftwareProfile: software.Name, Locked: software.Lock,
		BootFrom: "Disk", Tags: tagsView(node.Tags), NICs: make([]api.NIC, len(node.NICs))}
	if node.Wipe != nil || state.OSKits.Get(software.OSKit).IsDiskless() {
		view.BootFrom = "Network"
	}
	for i, nic := range node.NICs {
		view.NICs[i] = api.NIC{Device: nic.Device, IP: nic.IP, MAC: nic.MAC}
	}
	return view
}

var noTags = model.Tags{}

// tagsView makes JSON show {} instead of null.
func tagsView(tags model.Tags) model.Tags {
	if tags == nil {
		return noTags
	}
	return tags
}
