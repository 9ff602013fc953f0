package model

import "time"

// Stage is a step of a boot, as the engine saw it. Stages live in memory only.
type Stage string

// The stages, in the order of a boot. A boot passes through some of them.
const (
	StageOffer     Stage = "offer"
	StageLease     Stage = "lease"
	StageLoader    Stage = "loader"
	StageScript    Stage = "script"
	StageLocalDisk Stage = "local-disk"
	StageKernel    Stage = "kernel"
	StageInitrd    Stage = "initrd"
	StageAnswers   Stage = "answers"
	StageDisks     Stage = "disks"
	StageEnrolled  Stage = "enrolled"
	StageImage     Stage = "image"
	StagePuppet    Stage = "puppet"
	StageReady     Stage = "ready"
	StageFailed    Stage = "failed"
)

// Step is one entry in a node's boot timeline.
type Step struct {
	Detail string `json:"detail,omitempty"`
	// First is when a stage that keeps being repeated was first seen.
	First time.Time `json:"first,omitzero"`
	Stage Stage     `json:"stage"`
	Time  time.Time `json:"time"`
}

func (s Step) began() time.Time {
	if s.First.IsZero() {
		return s.Time
	}
	return s.First
}

// retryGap is the longest that firmware waits before it asks again. After that, it is another boot.
const retryGap = 2 * time.Minute

// TimelineLength is how many steps are kept for a node.
const TimelineLength = 16

// AppendStep adds a step to a timeline, dropping the oldest when it is full. A
// repeat of the last stage replaces it, so retries cannot flush the history.
func AppendStep(steps []Step, step Step) []Step {
	switch n := len(steps); {
	case n > 0 && steps[n-1].Stage == step.Stage:
		if last := steps[n-1]; step.Time.Sub(last.Time) <= retryGap {
			step.First = last.began()
		}
		steps = steps[:n-1]
	case n == TimelineLength:
		steps = steps[:copy(steps, steps[1:])]
	}
	return append(steps, step)
}
