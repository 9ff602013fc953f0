package model

import "strings"

// Kit is an installed software kit. Its files are in the folder kit-SPEC.
type Kit struct {
	Meta
	Name        string         `json:"name"`
	Version     string         `json:"version"`
	Iteration   string         `json:"iteration"`
	Description string         `json:"description,omitempty"`
	Components  []KitComponent `json:"components,omitempty"`
	// PuppetModules are folders of the kit.
	PuppetModules []string      `json:"puppetModules,omitempty"`
	Adapters      []Adapter     `json:"adapters,omitempty"`
	Scheduler     *SchedulerKit `json:"scheduler,omitempty"`
}

// KitComponent is a part of a kit, as kit.json declares it.
type KitComponent struct {
	Name          string `json:"name"`
	Version       string `json:"version,omitempty"`
	Description   string `json:"description,omitempty"`
	InstallerOnly bool   `json:"installer_only,omitempty"`
	ComputeOnly   bool   `json:"compute_only,omitempty"`
	// OS lists the systems that it suits, each NAME or NAME-VERSION. Empty is any.
	OS          []string `json:"os,omitempty"`
	PuppetClass string   `json:"puppet_class,omitempty"`
	// Hooks are programs in the kit.
	Hooks map[HookEvent]string `json:"hooks,omitempty"`
}

// HookEvent is an occasion for a component's hook.
type HookEvent string

// The events.
const (
	OnEnable    HookEvent = "enable"
	OnDisable   HookEvent = "disable"
	OnInstalled HookEvent = "nodes-installed"
	OnDeleted   HookEvent = "nodes-deleted"
)

// HookEvents are all of them.
var HookEvents = []HookEvent{OnEnable, OnDisable, OnInstalled, OnDeleted}

// Spec is the kit's name in listings.
func (k *Kit) Spec() string { return k.Name + "-" + k.Version + "-" + k.Iteration }

// Folder is the name of its folder, and the stem of its archive's.
func (k *Kit) Folder() string { return "kit-" + k.Spec() }

// BuiltIn reports whether the kit is part of the program instead of the store.
func (k *Kit) BuiltIn() bool { return k.ID == 0 }

// Ref is how a software profile refers to one of the kit's components.
func (k *Kit) Ref(component string) Component {
	return Component{Kit: k.Name, KitID: k.ID, Name: component}
}

// Component names a part of a kit that a software profile can enable.
type Component struct {
	Kit string `json:"kit"`
	// KitID tells versions apart. It is zero for a built-in kit.
	KitID ID     `json:"kitId,omitempty"`
	Name  string `json:"name"`
}

// The base kit's components that the engine itself acts on.
var (
	DHCPComponent      = Component{Kit: "base", Name: "dhcpd"}
	DNSComponent       = Component{Kit: "base", Name: "dns"}
	NTPComponent       = Component{Kit: "base", Name: "ntp"}
	PDSHComponent      = Component{Kit: "base", Name: "pdsh"}
	CoreComponent      = Component{Kit: "base", Name: "core"}
	InstallerComponent = Component{Kit: "base", Name: "installer"}
)

// NamesAnyVersion reports whether spec is name, alone or with any version.
func NamesAnyVersion(spec, name string) bool {
	rest, named := strings.CutPrefix(strings.ToLower(spec), strings.ToLower(name))
	return named && (rest == "" || len(rest) > 1 && rest[0] == '-' && leadingDigits(rest[1:]) > 0)
}

// JoinSpec writes a name, version and the like with dashes between, up to the first that is empty.
func JoinSpec[Part ~string](parts ...Part) string {
	var given []string
	for _, part := range parts {
		if part == "" {
			break
		}
		given = append(given, string(part))
	}
	return strings.Join(given, "-")
}
