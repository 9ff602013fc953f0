package api

import (
	"time"

	"cluster/tortuga/store/model"
)

// Admin is an account.
type Admin struct {
	Description      string   `json:"description"`
	HardwareProfiles []string `json:"hardwareProfiles"`
	ID               model.ID `json:"id"`
	Password         string   `json:"password,omitempty" jsonschema:"only in the answer that generated it"`
	ReadOnly         bool     `json:"readOnly"`
	RealName         string   `json:"realname"`
	Revision         uint64   `json:"revision"`
	RunsCommands     bool     `json:"runsCommands"`
	SoftwareProfiles []string `json:"softwareProfiles"`
	Tokens           []Token  `json:"tokens"`
	Unrestricted     bool     `json:"unrestricted"`
	Username         string   `json:"username"`
}

// AdminRef is an admin in a profile's list.
type AdminRef struct {
	ID       model.ID `json:"id"`
	Username string   `json:"username"`
}

// AdminChoice names an admin in one of three ways.
type AdminChoice struct {
	ID       model.ID `json:"id,omitempty"`
	Self     bool     `json:"self,omitempty" jsonschema:"the caller"`
	Username string   `json:"username,omitempty"`
}

// AdminChange sets the fields that are present.
type AdminChange struct {
	AdminChoice
	Crypted      bool    `json:"crypted,omitempty" jsonschema:"the password is a bcrypt or passlib PBKDF2-SHA256 hash"`
	Description  *string `json:"description,omitempty"`
	Password     *string `json:"password,omitempty" jsonschema:"generated for a new admin if left out"`
	ReadOnly     *bool   `json:"readOnly,omitempty"`
	RealName     *string `json:"realname,omitempty"`
	RunsCommands *bool   `json:"runsCommands,omitempty" jsonschema:"run commands as root on the nodes that they may change"`
	Unrestricted *bool   `json:"unrestricted,omitempty" jsonschema:"reach the whole cluster instead of granted profiles"`
}

// Audited hides the password.
func (c AdminChange) Audited() any {
	if c.Password != nil {
		c.Password = new(Redacted)
	}
	return c
}

// Grant gives an admin exactly one of the two profiles.
type Grant struct {
	HardwareProfile string `json:"hardwareProfile,omitempty"`
	SoftwareProfile string `json:"softwareProfile,omitempty"`
	Username        string `json:"username"`
}

// Token is an API token without its secret.
type Token struct {
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
	Name    string    `json:"name"`
}

// TokenChoice names a token.
type TokenChoice struct {
	Name     string `json:"name"`
	Username string `json:"username,omitempty" jsonschema:"whose token; the caller's if left out"`
}

// NewToken makes a token.
type NewToken struct {
	TokenChoice
	Days int `json:"days,omitempty" jsonschema:"how long it lasts; until revoked if left out"`
}

// IssuedToken is the only sight of a token's secret.
type IssuedToken struct {
	Token string `json:"token"`
}

// AuditEntry is one call.
type AuditEntry = model.AuditEntry

// AuditFilter keeps the entries that pass every field that is set.
type AuditFilter struct {
	Admin   string `json:"admin,omitempty" jsonschema:"an admin, or the login behind sudo"`
	Before  uint64 `json:"before,omitempty" jsonschema:"only entries with a lower seq, for paging"`
	Limit   int    `json:"limit,omitempty" jsonschema:"at most so many; 100 if left out"`
	Refused bool   `json:"refused,omitempty"`
	Since   string `json:"since,omitempty" jsonschema:"an RFC 3339 time"`
}

// LoginHeader carries $SUDO_USER. It is believed of the root's owner alone.
const LoginHeader = "Tortuga-Login"
