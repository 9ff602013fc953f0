package model

// InstanceState is what a platform says of an instance.
type InstanceState string

// The states that an adapter reports.
const (
	InstancePending  InstanceState = "pending"
	InstanceRunning  InstanceState = "running"
	InstanceStopped  InstanceState = "stopped"
	InstanceDeleting InstanceState = "deleting"
	// InstanceFailed never came up, and exists until it is deleted.
	InstanceFailed InstanceState = "failed"
	// InstanceRemains is a disk, NIC or address without its machine.
	InstanceRemains InstanceState = "remains"
	// InstanceGone is still listed, but nothing is left of it.
	InstanceGone InstanceState = "gone"
)

// FaultKind decides what the engine does about a platform's refusal.
type FaultKind string

// The kinds.
const (
	// Throttled is tried again after a pause.
	Throttled FaultKind = "throttled"
	// NoCapacity moves on to the next zone, and then the next type.
	NoCapacity FaultKind = "capacity"
	// OverQuota moves on to the next type.
	OverQuota FaultKind = "quota"
	// BadCredentials and Rejected end a launch at once.
	BadCredentials FaultKind = "credentials"
	Rejected       FaultKind = "invalid"
	// Unclear may have taken effect, so the platform is asked before another try.
	Unclear FaultKind = "unknown"
)

// Fault is a platform's refusal, or its reason for ending an instance.
type Fault struct {
	Kind    FaultKind `json:"kind"`
	Message string    `json:"message"`
}

func (f *Fault) Error() string { return f.Message }
