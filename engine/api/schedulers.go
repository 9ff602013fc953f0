package api

import "cluster/tortuga/store/model"

// The operations on schedulers and their nodes.
var (
	ListSchedulerKits = declare[None, []SchedulerKit]("list-scheduler-kits", "GET /v1/scheduler-kits", Granted, "List the kits that are schedulers, with their variables")
	ListSchedulers    = declare[SchedulerFilter, []Scheduler]("list-schedulers", "GET /v1/schedulers", Unrestricted, "List the schedulers, or one")
	CreateScheduler   = declare[NewScheduler, Scheduler]("create-scheduler", "POST /v1/schedulers", Unrestricted, "Create a scheduler")
	UpdateScheduler   = declare[SchedulerChange, Scheduler]("update-scheduler", "PATCH /v1/schedulers", Unrestricted, "Change a scheduler's profiles and variables")
	DeleteScheduler   = declare[SchedulerDeletion, None]("delete-scheduler", "DELETE /v1/schedulers", Unrestricted, "Forget a scheduler")
	DrainNodes        = declare[NodeChoice, Drainage]("drain-nodes", "POST /v1/nodes/drain", Granted, "Keep new jobs and scaling policies off nodes")
	ResumeNodes       = declare[NodeChoice, Drainage]("resume-nodes", "POST /v1/nodes/resume", Granted, "Call off nodes' drains, and what they were for")
	RollNodes         = declare[Rolling, Request]("roll-nodes", "POST /v1/nodes/rolling-reboot", Granted, "Drain, restart and resume nodes in batches")
)

// SchedulerKit is a kit that a scheduler can be made of.
type SchedulerKit struct {
	Components  map[model.Role]string     `json:"components"`
	Description string                    `json:"description"`
	Name        string                    `json:"name"`
	Variables   []model.SchedulerVariable `json:"variables"`
}

// Scheduler is one cluster of such a kit.
type Scheduler struct {
	ID        model.ID           `json:"id"`
	Kit       string             `json:"kit"`
	Members   int                `json:"members" jsonschema:"the nodes that it has been told of"`
	Name      string             `json:"name"`
	Problem   string             `json:"problem,omitempty"`
	Profiles  []SchedulerProfile `json:"profiles"`
	Revision  uint64             `json:"revision"`
	Variables map[string]string  `json:"variables" jsonschema:"those that an admin has set"`
}

// SchedulerProfile is a software profile in one role.
type SchedulerProfile struct {
	Description string     `json:"description"`
	Name        string     `json:"name"`
	Role        model.Role `json:"role"`
}

// ProfilesIn names those that have a role.
func (s Scheduler) ProfilesIn(role model.Role) (names []string) {
	for _, profile := range s.Profiles {
		if profile.Role == role {
			names = append(names, profile.Name)
		}
	}
	return names
}

// SchedulerFilter keeps those that pass each field that is set. A Name that none has is an error.
type SchedulerFilter struct {
	Kit  string `json:"kit,omitempty"`
	Name string `json:"name,omitempty"`
}

// SchedulerChange gives software profiles roles, with their components, and takes them away.
type SchedulerChange struct {
	Add       map[model.Role][]string `json:"add,omitempty"`
	Delete    map[model.Role][]string `json:"delete,omitempty"`
	Kit       string                  `json:"kit,omitempty" jsonschema:"needed to create one; otherwise it must match"`
	Name      string                  `json:"name"`
	Variables map[string]string       `json:"variables,omitempty" jsonschema:"an empty value returns to the default"`
}

// NewScheduler makes one.
type NewScheduler struct {
	SchedulerChange
	CreateProfiles bool `json:"createProfiles,omitempty" jsonschema:"also make the profiles NAME-COMPONENT, for its controller and its compute nodes"`
}

// SchedulerDeletion names one.
type SchedulerDeletion struct {
	Force bool   `json:"force,omitempty" jsonschema:"even if nodes are still in it"`
	Kit   string `json:"kit,omitempty"`
	Name  string `json:"name"`
}

// Drainage is how far a drain, or its end, has come.
type Drainage struct {
	Selection
	Draining []string `json:"draining,omitempty" jsonschema:"the nodes that may still run jobs"`
	Problem  string   `json:"problem,omitempty" jsonschema:"why a scheduler could not be told; the engine keeps trying"`
}

// Rolling is a rolling reboot.
type Rolling struct {
	Batch   int     `json:"batch,omitempty" jsonschema:"how many at a time; 1 by default"`
	Force   bool    `json:"force,omitempty" jsonschema:"cycle the power, without asking the OS"`
	Seconds float64 `json:"seconds,omitempty" jsonschema:"how long a batch may take to come back; 900 by default"`
	Spec    string  `json:"spec"`
}
