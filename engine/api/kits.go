package api

import "cluster/tortuga/store/model"

// ComponentChoice names a component of a software profile. Kit and Component
// may carry versions, which built-in kits ignore.
type ComponentChoice struct {
	Component       string `json:"component"`
	Kit             string `json:"kit,omitempty"`
	SoftwareProfile string `json:"softwareProfile"`
}

// Import says where an OS kit comes from.
type Import = model.Import

// Media says what an import would find, as far as a quick look can tell.
type Media struct {
	Description string `json:"description"`
	// Method is empty if only the import can tell.
	Method model.Method `json:"method,omitempty"`
}

// OSKit is an imported operating system.
type OSKit struct {
	Arch   model.Arch   `json:"arch"`
	Method model.Method `json:"method"`
	// Mirrors are the repositories that the installer proxies for the kit.
	Mirrors []string `json:"mirrors,omitempty"`
	Name    string   `json:"name"`
	// OS is the value for create-software-profile --os.
	OS      string `json:"os"`
	Spec    string `json:"spec"`
	Version string `json:"version"`
}
