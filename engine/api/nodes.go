package api

import (
	"net/netip"
	"time"

	"cluster/tortuga/store/model"
)

// Node is a node as admins see it.
type Node struct {
	// BootFrom is "Disk" or "Network".
	BootFrom        string       `json:"bootFrom"`
	HardwareProfile string       `json:"hardwareProfile"`
	ID              model.ID     `json:"id"`
	Locked          model.Lock   `json:"locked"`
	Message         string       `json:"message,omitempty"`
	Name            string       `json:"name"`
	NICs            []NIC        `json:"nics"`
	Rack            *int         `json:"rack,omitempty"`
	Since           time.Time    `json:"since"`
	SoftwareProfile string       `json:"softwareProfile"`
	State           model.State  `json:"state"`
	Tags            model.Tags   `json:"tags"`
	Timeline        []model.Step `json:"timeline,omitempty"`
}

// NIC is a node's interface.
type NIC struct {
	Device string     `json:"device"`
	IP     netip.Addr `json:"ip"`
	MAC    model.MAC  `json:"mac"`
}

// FirstNIC is the zero NIC for a node without any.
func (n *Node) FirstNIC() NIC {
	if len(n.NICs) == 0 {
		return NIC{}
	}
	return n.NICs[0]
}

// TagFilter keeps records that have any of the tags, each KEY or KEY=VALUE.
type TagFilter struct {
	Tags []string `json:"tag,omitempty"`
}

// NodeFilter keeps the nodes that pass every field that is set.
type NodeFilter struct {
	HardwareProfile string   `json:"hardwareProfile,omitempty"`
	NotState        string   `json:"notState,omitempty"`
	Request         string   `json:"request,omitempty"`
	SoftwareProfile string   `json:"softwareProfile,omitempty"`
	Spec            string   `json:"spec,omitempty"`
	State           string   `json:"state,omitempty"`
	Tags            []string `json:"tag,omitempty"`
	// Timeline adds each node's boot stages.
	Timeline bool `json:"timeline,omitempty"`
}

// NewNodes adds the listed nodes, or with Count alone opens discovery.
type NewNodes struct {
	Count           int        `json:"count,omitempty"`
	Force           bool       `json:"force,omitempty"`
	HardwareProfile string     `json:"hardwareProfile,omitempty"`
	Nodes           []NewNode  `json:"nodes,omitempty"`
	Rack            *int       `json:"rack,omitempty"`
	SoftwareProfile string     `json:"softwareProfile,omitempty"`
	Tags            model.Tags `json:"tags,omitempty"`
}

// NewNode is one machine. What is left out is generated.
type NewNode struct {
	// Line, if the node comes from a file, is quoted in errors.
	Line int          `json:"line,omitempty"`
	Name string       `json:"name,omitempty"`
	NICs []NewNodeNIC `json:"nics,omitempty"`
}

// NewNodeNIC is matched to the hardware profile's networks by Device, else by
// the network that holds IP, else in order.
type NewNodeNIC struct {
	Device string `json:"device,omitempty"`
	IP     string `json:"ip,omitempty"`
	MAC    string `json:"mac,omitempty"`
}

// NodesFromList turns the rows of a MAC list into nodes to add.
func NodesFromList(list model.MACList) []NewNode {
	nodes := make([]NewNode, len(list.Rows))
	for i, row := range list.Rows {
		nodes[i] = NewNode{Line: row.Line, Name: row.Name, NICs: []NewNodeNIC{{IP: row.IP, MAC: string(row.MAC)}}}
	}
	return nodes
}

// Deletion removes the nodes of a nodespec.
type Deletion struct {
	Force bool   `json:"force,omitempty"`
	Spec  string `json:"spec"`
}

// Selection has the names in a nodespec that no node had.
type Selection struct {
	Unmatched []string `json:"unmatched"`
}

// Reboot restarts the nodes of a nodespec.
type Reboot struct {
	Reinstall bool   `json:"reinstall,omitempty"`
	Spec      string `json:"spec"`
}

// RebootResult names the nodes that have no agent to take the order.
type RebootResult struct {
	Selection
	Unreachable []string `json:"unreachable"`
}

// StatusChange sets nodes' state by hand.
type StatusChange struct {
	BootFromDisk *bool  `json:"bootFromDisk,omitempty"`
	Spec         string `json:"spec"`
	State        string `json:"state,omitempty"`
}
