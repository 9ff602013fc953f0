package model

import (
	"slices"
	"time"
)

// Admin is a Tortuga account, separate from the installer's OS users. In the
// questions below, a nil Admin is the engine itself, which may do everything.
type Admin struct {
	Meta
	Name         string `json:"name"`
	PasswordHash string `json:"passwordHash"`
	RealName     string `json:"realName,omitempty"`
	Description  string `json:"description,omitempty"`
	// Restricted confines the admin to Profiles, of both kinds.
	Restricted bool `json:"restricted,omitempty"`
	Profiles   []ID `json:"profiles,omitempty"`
	ReadOnly   bool `json:"readOnly,omitempty"`
	// RunsCommands is a right of its own, which the main admin always has.
	RunsCommands bool    `json:"runsCommands,omitempty"`
	Tokens       []Token `json:"tokens,omitempty"`
}

// Token lets a program act as an admin. Only its hash is stored.
type Token struct {
	Name    string    `json:"name"`
	Hash    string    `json:"hash"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
}

// Unrestricted reports whether the admin's reach is the whole cluster.
func (a *Admin) Unrestricted() bool { return a == nil || !a.Restricted }

// Manages reports whether the admin may change everything, other admins too.
func (a *Admin) Manages() bool { return a == nil || !a.Restricted && !a.ReadOnly }

// Holds reports whether a profile is within the admin's reach.
func (a *Admin) Holds(profile ID) bool {
	return a.Unrestricted() || slices.Contains(a.Profiles, profile)
}

// Sees needs either of a node's profiles.
func (a *Admin) Sees(node *Node) bool {
	return a.Holds(node.HardwareProfile) || a.Holds(node.SoftwareProfile)
}

// Controls needs both, so that teams who share a rack cannot wipe each other's nodes.
func (a *Admin) Controls(node *Node) bool {
	return a.Holds(node.HardwareProfile) && a.Holds(node.SoftwareProfile)
}

// Lacks is the refusal of something outside the admin's profiles.
func (a *Admin) Lacks(what string) error {
	return Errorf(NotAuthorised, "Admin [%s] has no access to %s; ask an unrestricted admin to do this, or to run add-admin-to-profile", a.Name, what)
}

// NeedsUnrestricted refuses an action of the whole cluster to a restricted admin.
func (a *Admin) NeedsUnrestricted(action string) error {
	if a.Unrestricted() {
		return nil
	}
	return Errorf(NotAuthorised, "Admin [%s] is limited to granted profiles and may not %s; ask an unrestricted admin", a.Name, action)
}

// CheckPassword accepts what the password hash can take whole.
func CheckPassword(password string) error {
	if len(password) < 4 || len(password) > 72 {
		return Errorf(InvalidArgument, "A password needs 4 to 72 characters; choose another, or give none to have one generated")
	}
	return nil
}
