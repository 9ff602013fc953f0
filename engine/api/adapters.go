package api

import (
	"strings"

	"cluster/tortuga/store/model"
)

// Adapter is a resource adapter's description of itself.
type Adapter = model.Adapter

// Config is a configuration profile of an adapter.
type Config struct {
	Adapter   string           `json:"adapter"`
	Effective []EffectiveValue `json:"effective" jsonschema:"the adapter's defaults, then the profile Default, then this one"`
	ID        model.ID         `json:"id"`
	Name      string           `json:"name"`
	Problems  []Setting        `json:"problems" jsonschema:"each key that would stop a launch, with the reason as its value"`
	Revision  uint64           `json:"revision"`
	Settings  []Setting        `json:"settings" jsonschema:"the profile's own"`
}

// Setting is a key and its value.
type Setting struct {
	Key   string `json:"key"`
	Line  int    `json:"line,omitempty" jsonschema:"where it stands in an imported file"`
	Value string `json:"value"`
}

// Label is the key, unless a slip such as "key:c2VjcmV0==" may have put the value into it.
func (s Setting) Label() string {
	if !model.Word(s.Key, "-_.") || s.Value != "" && strings.Trim(s.Value, "=") == "" {
		return Redacted
	}
	return s.Key
}

// EffectiveValue is what a launch would use, and where it came from.
type EffectiveValue struct {
	Key    string `json:"key"`
	Source string `json:"source" jsonschema:"the profile that set it; empty for the adapter's own default"`
	Value  string `json:"value"`
}

// ConfigChoice names a configuration profile, or all of an adapter's.
type ConfigChoice struct {
	Adapter string `json:"adapter"`
	Profile string `json:"profile,omitempty"`
}

// NewConfigs creates configuration profiles.
type NewConfigs struct {
	Adapter  string      `json:"adapter"`
	Profiles []NewConfig `json:"profiles"`
	Replace  bool        `json:"replace,omitempty" jsonschema:"replace the profiles that exist"`
}

// NewConfig is one of them.
type NewConfig struct {
	Name     string    `json:"name"`
	Settings []Setting `json:"settings,omitempty"`
}

// ConfigChange updates a configuration profile.
type ConfigChange struct {
	ConfigChoice
	Delete []string  `json:"delete,omitempty"`
	Set    []Setting `json:"set,omitempty"`
}

// Checked is what an adapter said when it had connected.
type Checked struct {
	Message string `json:"message"`
}

// ConfigCopy copies the chosen profile.
type ConfigCopy struct {
	ConfigChoice
	To string `json:"to"`
}

// Audited keeps the keys alone: under a mistyped key, any value may be a secret.
func (c NewConfigs) Audited() any {
	profiles := make([]NewConfig, len(c.Profiles))
	for i, profile := range c.Profiles {
		profiles[i] = NewConfig{Name: profile.Name, Settings: withoutValues(profile.Settings)}
	}
	c.Profiles = profiles
	return c
}

// Audited keeps the keys alone.
func (c ConfigChange) Audited() any {
	c.Set = withoutValues(c.Set)
	return c
}

func withoutValues(settings []Setting) (keys []Setting) {
	for _, setting := range settings {
		keys = append(keys, Setting{Key: setting.Label(), Value: Redacted})
	}
	return keys
}
