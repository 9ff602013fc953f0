package api

import (
	"time"

	"cluster/tortuga/store/model"
)

// Sweep is what every fleet command has.
type Sweep struct {
	Fanout  int     `json:"fanout,omitempty" jsonschema:"how many nodes at once; 256 if left out"`
	Seconds float64 `json:"seconds,omitempty" jsonschema:"how long each may take; 60 if left out"`
	Spec    string  `json:"spec" jsonschema:"a nodespec"`
}

// Execution runs a command on nodes.
type Execution struct {
	Sweep
	Command string `json:"command" jsonschema:"for sh -c, as root; the audit log keeps it"`
}

// MaxCopy is the largest file that can be copied to nodes.
const MaxCopy = 16 << 20

// Delivery puts a file on nodes.
type Delivery struct {
	Sweep
	Data  []byte `json:"data"`
	Mode  string `json:"mode,omitempty" jsonschema:"in octal; 644 if left out"`
	Owner string `json:"owner,omitempty" jsonschema:"USER[:GROUP]; root if left out"`
	Path  string `json:"path"`
}

// Audited leaves out the content.
func (d Delivery) Audited() any {
	d.Data = nil
	return d
}

// Outcome is how a fleet command ended on one node.
type Outcome struct {
	Cut          bool    `json:"cut,omitempty" jsonschema:"there was more than 1 MB of output"`
	Exit         int     `json:"exit"`
	Milliseconds float64 `json:"milliseconds"`
	Node         string  `json:"node"`
	// Left is how many outcomes are still to come, so that a broken stream can be told from a whole one.
	Left    int    `json:"left"`
	Problem string `json:"problem,omitempty" jsonschema:"why it was not carried out to its end, such as no agent or a timeout"`
	Stderr  string `json:"stderr,omitempty"`
	Stdout  string `json:"stdout,omitempty"`
}

// Failed is true unless it ran and exited with 0.
func (o Outcome) Failed() bool { return o.Exit != 0 || o.Problem != "" }

// Health is what a node's agent has told.
type Health struct {
	Connected bool         `json:"connected"`
	Facts     *model.Facts `json:"facts,omitempty"`
	Heard     time.Time    `json:"heard,omitzero" jsonschema:"when the agent last spoke, since the engine started"`
	Name      string       `json:"name"`
	Usage     *Usage       `json:"usage,omitempty" jsonschema:"while it is connected"`
}

// NodeUsage is a connected node's Usage.
type NodeUsage struct {
	ID model.ID `json:"id"`
	Usage
}

// Discovery asks for the nodes as targets of Prometheus.
type Discovery struct {
	Port int      `json:"port,omitempty" jsonschema:"of the exporter on each node; 9100 if left out"`
	Tags []string `json:"tag,omitempty"`
	// SoftwareProfile keeps only its nodes.
	SoftwareProfile string `json:"softwareProfile,omitempty"`
}

// Targets is a group in Prometheus's HTTP service discovery.
type Targets struct {
	Labels  map[string]string `json:"labels"`
	Targets []string          `json:"targets"`
}

// Invitation asks for a token with which a running machine can enrol as a node.
type Invitation struct {
	Address string `json:"address,omitempty" jsonschema:"the installer's, as the machine reaches it"`
	Node    string `json:"node"`
}

// JoinToken is the only sight of that token.
type JoinToken struct {
	Expires time.Time `json:"expires"`
	Script  string    `json:"script" jsonschema:"one line for a root shell on the machine"`
	Token   string    `json:"token"`
}
