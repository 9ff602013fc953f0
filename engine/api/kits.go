package api

import (
	"net/url"
	"strings"

	"cluster/tortuga/store/model"
)

// Kit is a software kit, or an OS kit seen as one.
type Kit struct {
	Adapters      []string    `json:"adapters"`
	Components    []Component `json:"components"`
	Description   string      `json:"description"`
	ID            model.ID    `json:"id" jsonschema:"0 for a built-in kit"`
	IsOS          bool        `json:"isOs"`
	IsRemovable   bool        `json:"isRemovable"`
	Iteration     string      `json:"iteration"`
	Name          string      `json:"name"`
	PuppetModules []string    `json:"puppetModules"`
	Version       string      `json:"version"`
}

// Ref names the kit.
func (k Kit) Ref() KitRef { return KitRef{Iteration: k.Iteration, Name: k.Name, Version: k.Version} }

// KitRef names a kit.
type KitRef struct {
	Iteration string `json:"iteration"`
	Name      string `json:"name"`
	Version   string `json:"version"`
}

func (k KitRef) String() string { return k.Name + "-" + k.Version + "-" + k.Iteration }

// InstalledKit is the outcome of an install.
type InstalledKit struct {
	Kit     Kit      `json:"kit"`
	LeftOut []string `json:"leftOut" jsonschema:"the parts of a kit for the Python Tortuga that have no use here"`
}

// KitFilter narrows the list of kits.
type KitFilter struct {
	OS bool `json:"os,omitempty" jsonschema:"only OS kits"`
}

// KitDeletion names a kit as NAME[-VERSION[-ITERATION]].
type KitDeletion struct {
	Target `json:"-"`
	Force  bool `json:"force,omitempty" jsonschema:"take it off the profiles that use it"`
}

// Component is a part of a kit.
type Component struct {
	ComputeOnly   bool   `json:"computeOnly,omitempty"`
	Description   string `json:"description"`
	InstallerOnly bool   `json:"installerOnly,omitempty"`
	Kit           KitRef `json:"kit"`
	Name          string `json:"name"`
	PuppetClass   string `json:"puppetClass,omitempty"`
	Version       string `json:"version"`
}

// ComponentFilter narrows the list of components.
type ComponentFilter struct {
	OS              string `json:"os,omitempty" jsonschema:"those that suit this OS kit"`
	SoftwareProfile string `json:"softwareProfile,omitempty" jsonschema:"those enabled on it"`
}

// ComponentRef names a component.
type ComponentRef struct {
	Component string `json:"component" jsonschema:"NAME[-VERSION]; the version is ignored"`
	Kit       string `json:"kit,omitempty" jsonschema:"NAME[-VERSION[-ITERATION]]; needed if several kits have the component"`
}

// ComponentChoice names a component of a software profile.
type ComponentChoice struct {
	Component       string `json:"component" jsonschema:"NAME[-VERSION]; the version is ignored"`
	Kit             string `json:"kit,omitempty" jsonschema:"NAME[-VERSION[-ITERATION]]; needed if several kits have the component"`
	SoftwareProfile string `json:"softwareProfile"`
}

// Import says where an OS kit comes from.
type Import model.Import

// Audited leaves out what may be secret in a URL.
func (i Import) Audited() any {
	media := make([]string, len(i.Media))
	for n, location := range i.Media {
		media[n] = PublicURL(location)
	}
	i.Media = media
	return i
}

// PublicURL is a URL without its login and query. A path stays as it is.
func PublicURL(location string) string {
	if !strings.Contains(location, "://") {
		return location
	}
	address, err := url.Parse(location)
	if err != nil {
		return Redacted
	}
	address.User, address.RawQuery = nil, ""
	return address.String()
}

// Media says what an import would find, as far as a quick look can tell.
type Media struct {
	Description string `json:"description"`
	// Method is empty if only the import can tell.
	Method model.Method `json:"method,omitempty"`
}

// OSKit is an imported operating system.
type OSKit struct {
	ImageVersion int          `json:"imageVersion,omitempty" jsonschema:"a root image's newest"`
	Arch         model.Arch   `json:"arch"`
	Method       model.Method `json:"method"`
	// Mirrors are the repositories that the installer proxies for the kit.
	Mirrors []string `json:"mirrors,omitempty"`
	Name    string   `json:"name"`
	// OS is the value for create-software-profile --os.
	OS      string `json:"os"`
	Spec    string `json:"spec"`
	Version string `json:"version"`
}
