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
	// Due is for a node that could not be reached, and runs when it is back.
	Due PuppetOutcome = "due"
	// Skipped is for one that a rollout stopped short of, or that a trial could not reach.
	Skipped PuppetOutcome = "skipped"
)

// PuppetOutcomes are all of them.
var PuppetOutcomes = []PuppetOutcome{Unchanged, Changed, WouldChange, RunFailed, Due, Skipped}

// PuppetRun is a node's latest.
type PuppetRun struct {
	Noop    bool          `json:"noop,omitempty"`
	Outcome PuppetOutcome `json:"outcome"`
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
	return text
}

// Is reports whether there has been a run, and it ended so.
func (r *PuppetRun) Is(outcome PuppetOutcome) bool { return r != nil && r.Outcome == outcome }
