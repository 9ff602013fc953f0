package api

import "cluster/tortuga/store/model"

// Setup prepares a root. Empty fields take defaults, or with Force stay as they are.
type Setup struct {
	AdminName     string      `json:"adminName,omitempty"`
	AdminPassword string      `json:"adminPassword,omitempty"`
	APIAddress    string      `json:"apiAddress,omitempty" jsonschema:"serve the API only here and on the provisioning addresses; all undoes that"`
	Depot         string      `json:"depot,omitempty"`
	DNSZone       string      `json:"dnsZone,omitempty"`
	Force         bool        `json:"force,omitempty"`
	Forwarders    []string    `json:"forwarders,omitempty"`
	Ports         model.Ports `json:"ports,omitzero"`
}

// Audited hides the password.
func (s Setup) Audited() any {
	s.AdminPassword = redact(s.AdminPassword)
	return s
}

// Settings are what Setup has made.
type Settings struct {
	AdminName  string      `json:"adminName"`
	APIAddress string      `json:"apiAddress" jsonschema:"an address, or all"`
	Depot      string      `json:"depot"`
	Forwarders []string    `json:"forwarders"`
	ID         model.ID    `json:"id"`
	Installer  Installer   `json:"installer"`
	Ports      model.Ports `json:"ports"`
	Revision   uint64      `json:"revision"`
}

// SetupResult says where a generated password was left, if there is one.
type SetupResult struct {
	AdminName    string   `json:"adminName"`
	PasswordFile string   `json:"passwordFile,omitempty"`
	Warnings     []string `json:"warnings,omitempty"`
}

// Installer is the engine's machine by name.
type Installer struct {
	DNSZone    string `json:"dnsZone"`
	Name       string `json:"name"`
	PublicName string `json:"publicName"`
}

// InstallerChange sets the fields that are not empty.
type InstallerChange struct {
	DNSZone    string `json:"dnsZone,omitempty"`
	Name       string `json:"name,omitempty"`
	PublicName string `json:"publicName,omitempty" jsonschema:"another name for the API's certificate"`
}

// Parameter is a value kept for scripts. Some built-in ones are the installer's settings.
type Parameter struct {
	BuiltIn  bool     `json:"builtIn,omitempty"`
	ID       model.ID `json:"id,omitempty" jsonschema:"of the record that holds it"`
	Key      string   `json:"key"`
	Revision uint64   `json:"revision,omitempty"`
	Value    string   `json:"value"`
}

// ParameterKey names one.
type ParameterKey struct {
	Key string `json:"key,omitempty"`
}

// Parameters are set together.
type Parameters struct {
	Set []Setting `json:"set"`
}

// Audited keeps the keys alone, since scripts keep anything here.
func (p Parameters) Audited() any { return Parameters{withoutValues(p.Set)} }
