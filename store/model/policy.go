package model

import "time"

// Policy starts and ends the nodes of one queue, which is a software profile.
type Policy struct {
	Meta
	Queue ID `json:"queue"`
	// Label is the queue's name when the policy was last set.
	Label   string   `json:"label"`
	Sources []Source `json:"sources"`
	Min     int      `json:"min"`
	Max     int      `json:"max"`
	// MaxCost is for one hour of all its nodes. Zero is no cap.
	MaxCost     float64       `json:"maxCost,omitempty"`
	Idle        time.Duration `json:"idle"`
	BootTimeout time.Duration `json:"bootTimeout"`
	DryRun      bool          `json:"dryRun,omitempty"`
}

// The defaults of a new policy.
const (
	DefaultIdle        = 10 * time.Minute
	DefaultBootTimeout = 30 * time.Minute
)

// Source is a hardware profile that a policy takes nodes from.
type Source struct {
	Hardware ID `json:"hardware"`
	// Size is that of the largest node that it has launched with these Settings.
	Size     Size   `json:"size,omitzero"`
	Settings string `json:"settings,omitempty"`
}

// Scaled marks a node that a policy has launched or powered on. No policy ends any other.
type Scaled struct {
	Policy ID        `json:"policy"`
	Since  time.Time `json:"since"`
	// Launched nodes are deleted in the end, and others shut down.
	Launched bool `json:"launched,omitempty"`
	// Settings is a hash of what the adapter was set to then.
	Settings string `json:"settings,omitempty"`
	// Ready means that the scheduler has had it up.
	Ready bool `json:"ready,omitempty"`
	// Refused means that its power-on failed. It may come up all the same.
	Refused bool `json:"refused,omitempty"`
}
