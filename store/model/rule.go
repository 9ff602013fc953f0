package model

import "time"

// The codes that Univa's rule commands exit with.
const (
	RuleExists          Code = 64
	RuleNotFound        Code = 65
	BadXML              Code = 66
	RuleAlreadyEnabled  Code = 77
	RuleAlreadyDisabled Code = 78
	RuleDisabled        Code = 79
)

// MaxXMLBytes limits a rule's file and its data.
const MaxXMLBytes = 4 << 20

// RuleType says what sets a rule off. Any but these two leaves it to execute-rule.
type RuleType string

// The types that run by themselves.
const (
	PollRule    RuleType = "poll"
	ReceiveRule RuleType = "receive"
)

// Rule is one of Univa's simple policy engine.
type Rule struct {
	Meta
	Application string `json:"application"`
	Name        string `json:"name"`
	Disabled    bool   `json:"disabled,omitempty"`

	Description        string          `json:"description,omitempty"`
	MonitorDescription string          `json:"monitorDescription,omitempty"`
	Type               RuleType        `json:"type"`
	Period             time.Duration   `json:"period,omitempty"`
	Timeout            time.Duration   `json:"timeout"`
	MaxActions         int             `json:"maxActions,omitempty"`
	Query              string          `json:"query,omitempty"`
	Action             string          `json:"action"`
	Variables          []RuleVariable  `json:"variables,omitempty"`
	Conditions         []RuleCondition `json:"conditions,omitempty"`
	// Namespaces are the prefixes that its file declares.
	Namespaces map[string]string `json:"namespaces,omitempty"`

	// Actions count towards MaxActions. Each is counted before it starts, and taken back only if it is seen to fail.
	Actions int `json:"actions,omitempty"`
	// Running is still set after a crash.
	Running bool `json:"running,omitempty"`
	// Failures are those of the action, in a row.
	Failures   int       `json:"failures,omitempty"`
	LastAction time.Time `json:"lastAction,omitzero"`
	// NotBefore ends the pause in which the rule does not run by itself.
	NotBefore time.Time `json:"notBefore,omitzero"`
	Problem   string    `json:"problem,omitempty"`
	// Output is the end of what its last action, or failed query, wrote. It may hold secrets.
	Output string `json:"output,omitempty"`
}

// RuleVariable is a name that stands for a part of the data.
type RuleVariable struct {
	Name  string `json:"name"`
	XPath string `json:"xPath"`
}

// RuleCondition must hold for the action to run.
type RuleCondition struct {
	Description string `json:"description,omitempty"`
	Operator    string `json:"evaluationOperator"`
	Metric      string `json:"metricXPath"`
	Trigger     string `json:"triggerValue"`
}

// RuleKey is unique among rules.
func RuleKey(application, name string) string { return application + "/" + name }

// Key is the rule's RuleKey.
func (r *Rule) Key() string { return RuleKey(r.Application, r.Name) }

// Spent reports whether it has had all the actions that it may.
func (r *Rule) Spent() bool { return r.MaxActions > 0 && r.Actions >= r.MaxActions }
