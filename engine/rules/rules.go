// Package rules runs the XML rules of Univa's simple policy engine.
package rules

import (
	"cluster/tortuga/engine/evaluate"
	"cluster/tortuga/engine/events"
	"cluster/tortuga/engine/layout"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// Runner needs its exported fields set before any use.
type Runner struct {
	Store  *store.Store
	Events *events.Buffer
	Loop   *evaluate.Loop
	Root   layout.Root
}

// Checks has one for each rule that runs by itself.
func (r *Runner) Checks(*store.State) map[model.ID]evaluate.Check { return nil }

// Warnings are the rules that are failing.
func (r *Runner) Warnings(*store.State) []string { return nil }
