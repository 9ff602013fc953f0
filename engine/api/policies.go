package api

import (
	"time"

	"cluster/tortuga/store/model"
)

// The operations on scaling policies.
var (
	ListPolicies = declare[PolicyFilter, []Policy]("list-scaling-policies", "GET /v1/scaling-policies", Granted, "List the scaling policies, or one")
	SetPolicy    = declare[PolicyChange, Policy]("set-scaling-policy", "PUT /v1/scaling-policies", Unrestricted, "Add or change a queue's scaling policy")
	DeletePolicy = declare[PolicyDeletion, None]("delete-scaling-policy", "DELETE /v1/scaling-policies", Unrestricted, "Delete a scaling policy")
)

// Policy is a scaling policy, and what it has seen and done since the engine started.
type Policy struct {
	BootSeconds      float64    `json:"bootSeconds"`
	Decisions        []Decision `json:"decisions" jsonschema:"the latest, oldest first"`
	DryRun           bool       `json:"dryRun"`
	HardwareProfiles []string   `json:"hardwareProfiles"`
	History          []Sample   `json:"history,omitempty" jsonschema:"one for each change, oldest first"`
	ID               model.ID   `json:"id"`
	IdleSeconds      float64    `json:"idleSeconds"`
	Max              int        `json:"max"`
	MaxCost          float64    `json:"maxCost" jsonschema:"for one hour; 0 is no cap"`
	Min              int        `json:"min"`
	Now              Sample     `json:"now"`
	Queue            string     `json:"queue"`
	Revision         uint64     `json:"revision"`
	Scheduler        string     `json:"scheduler"`
}

// Sample is a queue at one moment. It counts only the policy's own nodes.
type Sample struct {
	Busy       int       `json:"busy"`
	Coming     int       `json:"coming"`
	HourlyCost float64   `json:"hourlyCost"`
	Nodes      int       `json:"nodes" jsonschema:"also those that are coming and leaving"`
	Time       time.Time `json:"time"`
	Waiting    int       `json:"waiting" jsonschema:"jobs"`
}

// Decision is what a policy did, or did not do, and why.
type Decision struct {
	Reason string    `json:"reason"`
	Time   time.Time `json:"time"`
}

// PolicyFilter names a queue, or none for all.
type PolicyFilter struct {
	History bool   `json:"history,omitempty"`
	Queue   string `json:"queue,omitempty"`
}

// PolicyChange sets the fields that are present. A new policy needs HardwareProfiles and Max.
type PolicyChange struct {
	BootSeconds      *float64 `json:"bootSeconds,omitempty"`
	DryRun           *bool    `json:"dryRun,omitempty"`
	HardwareProfiles []string `json:"hardwareProfiles,omitempty" jsonschema:"in the order to try them"`
	IdleSeconds      *float64 `json:"idleSeconds,omitempty"`
	Max              *int     `json:"max,omitempty"`
	MaxCost          *float64 `json:"maxCost,omitempty" jsonschema:"for one hour; 0 is no cap"`
	Min              *int     `json:"min,omitempty"`
	Queue            string   `json:"queue" jsonschema:"a software profile"`
}

// PolicyDeletion names one.
type PolicyDeletion struct {
	KeepNodes bool   `json:"keepNodes,omitempty" jsonschema:"leave its nodes running, as any others"`
	Queue     string `json:"queue"`
}
