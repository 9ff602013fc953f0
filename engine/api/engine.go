package api

import (
	"net/netip"
	"time"

	"cluster/tortuga/store/model"
)

// Status describes the running engine.
type Status struct {
	Caller  Caller `json:"caller"`
	Depot   string `json:"depot"`
	DNSZone string `json:"dnsZone"`
	// HourlyCost sums the hardware profiles' costs over what is on.
	HourlyCost float64             `json:"hourlyCost"`
	Installer  string              `json:"installer"`
	Nodes      map[model.State]int `json:"nodes"`
	PID        int                 `json:"pid"`
	Root       string              `json:"root"`
	Services   []Service           `json:"services"`
	SetUp      bool                `json:"setUp"`
	Spreads    []Spread            `json:"spreads" jsonschema:"images that nodes are fetching, or were in the last five minutes"`
	Started    time.Time           `json:"started"`
	Strangers  []Stranger          `json:"unknownMachines"`
	Version    string              `json:"version"`
	// Warnings are things that will stop a boot, each with its remedy.
	Warnings []string `json:"warnings"`
}

// Caller is the admin who asked.
type Caller struct {
	RunsCommands bool   `json:"runsCommands"`
	ReadOnly     bool   `json:"readOnly"`
	Restricted   bool   `json:"restricted"`
	Username     string `json:"username"`
}

// May reports whether an operation is open to the caller at all. It may still refuse a record.
func (c Caller) May(operation Operation) bool {
	return operation.Permit(&model.Admin{ReadOnly: c.ReadOnly, Restricted: c.Restricted, RunsCommands: c.RunsCommands}) == nil
}

// Service is one listener.
type Service struct {
	Address string `json:"address"`
	Device  string `json:"device"`
	Name    string `json:"name"`
	// Problem is empty while the service is listening.
	Problem string   `json:"problem,omitempty"`
	Traffic *Traffic `json:"traffic,omitempty" jsonschema:"of a boot service, since it began to listen"`
}

// Traffic counts requests, and the bytes of the answers.
type Traffic struct {
	Bytes    int64 `json:"bytes"`
	Requests int64 `json:"requests"`
}

// Stranger is an unknown machine that tried to boot.
type Stranger struct {
	Firmware string    `json:"firmware"`
	MAC      model.MAC `json:"mac"`
	Seen     time.Time `json:"seen"`
	// Via is the relay or installer address that heard it.
	Via netip.Addr `json:"via"`
}

// Request is stored work and how far it has come.
type Request struct {
	Count           int                         `json:"count,omitempty"`
	Created         time.Time                   `json:"created"`
	Error           *model.Error                `json:"error,omitempty"`
	HardwareProfile string                      `json:"hardwareProfile,omitempty"`
	ID              string                      `json:"id"`
	Kind            model.RequestKind           `json:"kind"`
	Launches        bool                        `json:"launches,omitempty" jsonschema:"its nodes come from an adapter"`
	Left            int                         `json:"left,omitempty" jsonschema:"the nodes that a rolling reboot has yet to finish"`
	Nodes           map[model.State]int         `json:"nodes,omitempty" jsonschema:"how many of its nodes are in each state, with recent=true"`
	Outcomes        map[model.PuppetOutcome]int `json:"outcomes,omitempty" jsonschema:"how many of an update's nodes have ended in each way"`
	OSKit           *OSKit                      `json:"osKit,omitempty"`
	// Progress is set while an import runs.
	Progress        Amount             `json:"progress,omitzero"`
	SoftwareProfile string             `json:"softwareProfile,omitempty"`
	State           model.RequestState `json:"state"`
	Warnings        []string           `json:"warnings,omitempty"`
}

// Amount is progress in bytes. Total is 0 where it is not known.
type Amount struct {
	Doing string `json:"doing"`
	Done  int64  `json:"done"`
	Total int64  `json:"total"`
}

// Fraction is from 0 to 1, and 0 while the total is not known.
func (a Amount) Fraction() float64 {
	if a.Total <= 0 {
		return 0
	}
	return min(1, float64(a.Done)/float64(a.Total))
}

// RequestFilter keeps the requests of one kind, if it is set.
type RequestFilter struct {
	Kind   model.RequestKind `json:"kind,omitempty"`
	Recent bool              `json:"recent,omitempty" jsonschema:"the latest 200, finished ones too, newest first"`
}

// RequestQuery names a request by its ID. With Wait, the answer is held for a
// moment while the request is pending, so a client can ask in a tight loop.
type RequestQuery struct {
	Target `json:"-"`
	Wait   bool `json:"wait,omitempty"`
}
