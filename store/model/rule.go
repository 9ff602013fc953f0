package model

// Rule is one of Univa's simple policy engine.
type Rule struct {
	Meta
	Application string `json:"application"`
	Name        string `json:"name"`
	Disabled    bool   `json:"disabled,omitempty"`
}

// RuleKey is unique among rules.
func RuleKey(application, name string) string { return application + "/" + name }
