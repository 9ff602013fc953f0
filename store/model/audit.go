package model

import "time"

// Outcome is how an audited call ended.
type Outcome string

// The outcomes. Refused is for want of rights, and Faulted for any other reason.
const (
	Succeeded Outcome = "done"
	Refused   Outcome = "refused"
	Faulted   Outcome = "failed"
)

// AuditEntry says who changed or ran what, read which secret, or was refused.
// It holds names, not IDs, because it outlives the records.
type AuditEntry struct {
	Action string `json:"action"`
	// Admin is empty if the caller proved to be nobody.
	Admin   string   `json:"admin"`
	Changes []string `json:"changes,omitempty"`
	Error   string   `json:"error,omitempty"`
	// From is the caller's address, or its user on the installer.
	From string `json:"from"`
	// Input is what was asked, without its secrets.
	Input string `json:"input,omitempty"`
	// Login is the person behind sudo or su.
	Login   string    `json:"login,omitempty"`
	Outcome Outcome   `json:"outcome"`
	Seq     uint64    `json:"seq"`
	Time    time.Time `json:"time"`
	Token   string    `json:"token,omitempty"`
}
