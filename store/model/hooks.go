package model

// HookLedger is what a component's hooks have been told of one software profile.
// What they have yet to be told is the difference between this and the store.
type HookLedger struct {
	Meta
	Component Component `json:"component"`
	Profile   ID        `json:"profile"`
	// ProfileName outlives the profile, for the last calls.
	ProfileName string     `json:"profileName"`
	Enabled     bool       `json:"enabled,omitempty"`
	Nodes       []HookNode `json:"nodes,omitempty"`
	// Error is that of the last call, if it failed.
	Error string `json:"error,omitempty"`
}

// HookNode is a node as a hook hears of it.
type HookNode struct {
	HardwareProfile   string `json:"hardwareProfile"`
	ID                ID     `json:"id"`
	IP                string `json:"ip"`
	Name              string `json:"name"`
	SoftwareProfile   string `json:"softwareProfile"`
	SoftwareProfileID ID     `json:"softwareProfileId"`
	// Reinstalling means that it is to be announced again.
	Reinstalling bool `json:"reinstalling,omitempty"`
}
