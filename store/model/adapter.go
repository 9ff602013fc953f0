package model

import "slices"

// DefaultAdapter boots machines from the network.
const DefaultAdapter = "default"

// DefaultConfig names the configuration profile that all others inherit from.
const DefaultConfig = "Default"

// Adapter is what a resource adapter says of itself.
type Adapter struct {
	Description string `json:"description,omitempty"`
	Name        string `json:"name"`
	// Program is in the adapter's kit. A built-in adapter has none.
	Program  string           `json:"program,omitempty"`
	Settings []AdapterSetting `json:"settings"`
}

// Setting returns nil if the adapter has no such key.
func (a *Adapter) Setting(key string) *AdapterSetting {
	if i := slices.IndexFunc(a.Settings, func(s AdapterSetting) bool { return s.Key == key }); i >= 0 {
		return &a.Settings[i]
	}
	return nil
}

// AdapterSetting describes one key, for checks, help and forms alike.
type AdapterSetting struct {
	Advanced    bool   `json:"advanced,omitempty"`
	Default     string `json:"default,omitempty"`
	Description string `json:"description,omitempty"`
	// Excludes are keys that may not stand beside this one. Any of them also
	// meets Required, and setting one drops the others from earlier layers.
	Excludes []string `json:"excludes,omitempty"`
	Key      string   `json:"key"`
	Required bool     `json:"required,omitempty"`
	Requires []string `json:"requires,omitempty"`
	Secret   bool     `json:"secret,omitempty"`
	// Separator makes the value a list.
	Separator string      `json:"separator,omitempty"`
	Type      SettingType `json:"type,omitempty"`
	// Values are all that it may be, if there are any.
	Values []string `json:"values,omitempty"`
}

// SettingType says how a value is checked. Empty means a string.
type SettingType string

// The types.
const (
	StringSetting  SettingType = "string"
	IntegerSetting SettingType = "integer"
	BooleanSetting SettingType = "boolean"
	FileSetting    SettingType = "file"
	TagsSetting    SettingType = "tags"
)

// AdapterConfig is a named set of values for an adapter's settings.
type AdapterConfig struct {
	Meta
	Adapter string        `json:"adapter"`
	Name    string        `json:"name"`
	Values  []ConfigValue `json:"values,omitempty"`
}

// ConfigValue has either Value or, for a secret, Sealed.
type ConfigValue struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitempty"`
	Sealed []byte `json:"sealed,omitempty"`
}

// ConfigKey is what makes a configuration profile unique.
func ConfigKey(adapter, name string) string { return adapter + "/" + name }
