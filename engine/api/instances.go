package api

import (
	"cmp"
	"net/netip"
	"time"

	"cluster/tortuga/store/model"
)

// Instance is a machine on a platform, or what remains of one.
type Instance struct {
	Account string `json:"account"`
	Adapter string `json:"adapter"`
	// Created is when it was asked for. A stray has none.
	Created       time.Time           `json:"created,omitzero"`
	HourlyCost    float64             `json:"hourlyCost"`
	ID            string              `json:"id" jsonschema:"the platform's; until it has one, the name that was asked for"`
	Name          string              `json:"name,omitempty"`
	Node          string              `json:"node,omitempty"`
	PublicAddress netip.Addr          `json:"publicAddress,omitzero"`
	Spot          bool                `json:"spot,omitempty"`
	Standing      Standing            `json:"standing"`
	State         model.InstanceState `json:"state"`
	Type          string              `json:"type,omitempty"`
	Zone          string              `json:"zone,omitempty"`
}

// Described is such as "spot m5.large in us-east-1a, running".
func (i *Instance) Described() string {
	text := cmp.Or(i.Type, "machine")
	if i.Spot {
		text = "spot " + text
	}
	if i.Zone != "" {
		text += " in " + i.Zone
	}
	return text + ", " + string(i.State)
}

// Standing is what an instance is to the engine.
type Standing string

// The standings.
const (
	Kept   Standing = "kept"
	Doomed Standing = "to-delete"
	// Stray has the installer's tag and no record. The engine leaves it alone.
	Stray Standing = "stray"
)

// Comparison is the outcome of checking the platforms against the store.
type Comparison struct {
	Clouds    int      `json:"clouds"`
	Instances int      `json:"instances"`
	Problems  []string `json:"problems"`
	Strays    int      `json:"strays"`
}

// Adoption makes a node of a stray instance.
type Adoption struct {
	HardwareProfile string `json:"hardwareProfile,omitempty"`
	ID              string `json:"id"`
	Name            string `json:"name,omitempty"`
	SoftwareProfile string `json:"softwareProfile,omitempty"`
}

// InstanceDeletion destroys a stray instance.
type InstanceDeletion struct {
	Forget bool   `json:"forget,omitempty" jsonschema:"only drop the record of one that cannot be deleted"`
	ID     string `json:"id"`
}
