package api

import (
	"slices"
	"time"

	"cluster/tortuga/store/model"
)

// Examination says what to look at besides the installer.
type Examination struct {
	Spec string `json:"spec,omitempty" jsonschema:"a nodespec; without one, only the nodes that are stuck are reported"`
}

// Findings are the doctor's. A restricted admin gets only those of their nodes.
type Findings struct {
	Checks    []Check     `json:"checks"`
	Nodes     []NodeGroup `json:"nodes"`
	Strangers []Stranger  `json:"unknownMachines"`
}

// HasProblem reports whether any finding is one.
func (f Findings) HasProblem() bool {
	return slices.ContainsFunc(f.Checks, func(c Check) bool { return c.Verdict == Problem }) ||
		slices.ContainsFunc(f.Nodes, func(g NodeGroup) bool { return g.Verdict == Problem })
}

// Verdict is how a check came out.
type Verdict string

// The verdicts. A Problem stops boots, or has stopped one.
const (
	Sound   Verdict = "ok"
	Doubt   Verdict = "warning"
	Problem Verdict = "problem"
)

// Check is one look at the installer.
type Check struct {
	Subject string  `json:"subject"`
	Text    string  `json:"text"`
	Verdict Verdict `json:"verdict"`
}

// NodeGroup is nodes of which the same can be said.
type NodeGroup struct {
	Diagnosis model.Diagnosis `json:"diagnosis"`
	Names     []string        `json:"names"`
	Verdict   Verdict         `json:"verdict"`
}

// WhyNoBoot is for a node that should boot from the network, and has not asked to.
func WhyNoBoot(services []Service) model.Diagnosis {
	if !slices.ContainsFunc(services, func(s Service) bool { return s.Name == "dhcp" && s.Problem == "" }) {
		return model.NoDHCP
	}
	return model.NeverBooted
}

// Diagnose needs the node's Timeline.
func (n *Node) Diagnose(now time.Time) (diagnosis model.Diagnosis, stuck bool) {
	return model.Diagnose(n.State, n.Message, n.Since, n.Timeline, now)
}
