package model

import (
	"slices"
	"time"
)

// SchedulerKit is the part of kit.json that makes a kit a scheduler.
type SchedulerKit struct {
	// Program answers the verbs of docs/scheduler-protocol.md.
	Program string `json:"program"`
	// Components has the one that plays each role.
	Components map[Role]string     `json:"components"`
	Variables  []SchedulerVariable `json:"variables,omitempty"`
	// AdmitsLogins means that the program takes the verb admit.
	AdmitsLogins bool `json:"admits_logins,omitempty"`
	// Secrets are made for each scheduler, and given to the nodes of its profiles.
	Secrets []string `json:"secrets,omitempty"`
}

// SchedulerVariable is a setting that a kit takes.
type SchedulerVariable struct {
	Default     string `json:"default,omitempty"`
	Description string `json:"description,omitempty"`
	Key         string `json:"key"`
	// Pattern is a regular expression for the whole value.
	Pattern string `json:"pattern,omitempty"`
}

// Role is what a software profile's nodes do in a scheduler.
type Role string

// The roles.
const (
	Controller Role = "controller"
	Compute    Role = "compute"
	Login      Role = "login"
)

// Roles are all of them.
var Roles = []Role{Controller, Compute, Login}

// Scheduler is one cluster of a scheduler's kit. Each of its compute profiles is a queue.
type Scheduler struct {
	Meta
	Name      string            `json:"name"`
	Kit       string            `json:"kit"`
	Profiles  map[Role][]ID     `json:"profiles,omitempty"`
	Variables map[string]string `json:"variables,omitempty"`
}

// RolesOf are those that a software profile has.
func (s *Scheduler) RolesOf(profile ID) (roles []Role) {
	for _, role := range Roles {
		if slices.Contains(s.Profiles[role], profile) {
			roles = append(roles, role)
		}
	}
	return roles
}

// Size is what a node has, or a job needs of one. Zero memory or GPUs need none.
type Size struct {
	CPUs     int   `json:"cpus"`
	GPUs     int   `json:"gpus"`
	MemoryMB int64 `json:"memoryMB"`
}

// Size of a node that has told no facts is zero.
func (f *Facts) Size() Size {
	if f == nil {
		return Size{}
	}
	return Size{f.CPUs, len(f.GPUs), f.MemoryMB}
}

// Host is a node as a scheduler hears of it.
type Host struct {
	Size
	FQDN  string `json:"fqdn"`
	IP    string `json:"ip"`
	Name  string `json:"name"`
	Queue string `json:"queue"`
}

// Standing is what a scheduler was last told to do with a node.
type Standing string

// The standings.
const (
	// Unsure is stored before each call, since one that fails may have done its work.
	Unsure  Standing = "unsure"
	Joined  Standing = "joined"
	Drained Standing = "drained"
	Downed  Standing = "down"
)

// Member is what a scheduler has been told of a node. It outlives the node until the scheduler has heard of that too.
type Member struct {
	Meta
	Scheduler ID       `json:"scheduler"`
	Node      ID       `json:"node"`
	Host      Host     `json:"host"`
	Standing  Standing `json:"standing"`
	// Restored means that it comes from a backup, and its agent has not been seen since.
	Restored bool `json:"restored,omitempty"`
	// Installed tells one time that the node became Installed from the next.
	Installed time.Time `json:"installed,omitzero"`
}

// Purpose is what a node is drained for.
type Purpose string

// The purposes.
const (
	ToHold   Purpose = "hold"
	ToDelete Purpose = "delete"
	ToStop   Purpose = "shutdown"
	ToReboot Purpose = "reboot"
)

// Drain keeps new jobs off a node.
type Drain struct {
	// Empty means that its last job has ended.
	Empty bool `json:"empty,omitempty"`
	// For is the policy or request that began it, and zero for an admin.
	For     ID      `json:"for,omitempty"`
	Purpose Purpose `json:"purpose"`
}

// Is reports whether d, which may be nil, has a purpose.
func (d *Drain) Is(purpose Purpose) bool { return d != nil && d.Purpose == purpose }

func (d *Drain) String() string {
	switch {
	case d == nil:
		return ""
	case d.Purpose == ToHold && d.Empty:
		return "drained, until resume-node"
	case d.Purpose == ToHold:
		return "draining"
	case d.Empty:
		return "drained for a " + string(d.Purpose)
	}
	return "draining for a " + string(d.Purpose)
}

// Draining returns a copy of n with another drain, or none.
func (n *Node) Draining(drain *Drain) *Node {
	next := *n
	next.Drain = drain
	return &next
}

// Leaving is true from when a delete is asked for.
func (n *Node) Leaving() bool { return n.State == Deleted || n.Drain.Is(ToDelete) }

// Roll is a rolling reboot.
type Roll struct {
	Batch   []ID          `json:"batch,omitempty"`
	Waiting []ID          `json:"waiting,omitempty"`
	Size    int           `json:"size"`
	Timeout time.Duration `json:"timeout"`
	Force   bool          `json:"force,omitempty"`
	// Restarted is when the batch was told to, and unset while it drains.
	Restarted time.Time `json:"restarted,omitzero"`
}
