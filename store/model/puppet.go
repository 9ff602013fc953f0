package model

import "time"

// PuppetSettings are a software profile's say in its nodes' Puppet runs.
type PuppetSettings struct {
	// Repo is the git URL of a control repository, and Ref its branch, tag or commit.
	Repo string `json:"repo,omitempty"`
	Ref  string `json:"ref,omitempty"`
	// Facts are KEY=VALUE pairs with semicolons between.
	Facts string `json:"facts,omitempty"`
	// Data is a sealed template of Hiera data.
	Data          []byte            `json:"data,omitempty"`
	TerraformData bool              `json:"terraformData,omitempty"`
	Packages      []string          `json:"packages,omitempty"`
	Repositories  map[string]string `json:"repositories,omitempty"`
}

// PuppetOutcome is how a run ended.
type PuppetOutcome string

// The outcomes.
const (
	Unchanged   PuppetOutcome = "unchanged"
	Changed     PuppetOutcome = "changed"
	WouldChange PuppetOutcome = "would change"
	RunFailed   PuppetOutcome = "failed"
	// Running is stored before a run, so that one whose end is lost does not pass for the one before.
	Running PuppetOutcome = "running"
	// Due is for a node that could not be reached, and runs when it is back.
	Due PuppetOutcome = "due"
	// Skipped is for one that a rollout stopped short of, or that a trial could not reach.
	Skipped PuppetOutcome = "skipped"
)

// PuppetOutcomes are those that a node of an update can end with.
var PuppetOutcomes = []PuppetOutcome{Unchanged, Changed, WouldChange, RunFailed, Due, Skipped}

// PuppetRun is a node's latest.
type PuppetRun struct {
	Noop    bool          `json:"noop,omitempty"`
	Outcome PuppetOutcome `json:"outcome"`
	// Real is how the last run before a trial ended.
	Real PuppetOutcome `json:"real,omitempty"`
	// Request is the ID of the update that it was part of, if any.
	Request string `json:"request,omitempty"`
	// Summary is a failure's first error.
	Summary string    `json:"summary,omitempty"`
	Time    time.Time `json:"time"`
}

func (r *PuppetRun) String() string {
	text := string(r.Outcome)
	if r.Noop && r.Outcome != WouldChange {
		text += " (noop)"
	}
	if r.Summary != "" {
		text += ": " + r.Summary
	}
	if r.Real == RunFailed {
		text += "; its last real run failed"
	}
	return text
}

// LastReal looks behind a trial. r may be nil.
func (r *PuppetRun) LastReal() PuppetOutcome {
	switch {
	case r == nil:
		return ""
	case r.Noop:
		return r.Real
	}
	return r.Outcome
}

// Is reports whether there has been a run, and it ended so.
func (r *PuppetRun) Is(outcome PuppetOutcome) bool { return r != nil && r.Outcome == outcome }
