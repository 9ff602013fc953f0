package api

import (
	"time"

	"cluster/tortuga/store/model"
)

// The operations on rules. An action has the engine's own rights, so none is open to a restricted admin.
var (
	ListRules   = declare[RuleName, []Rule]("list-rules", "GET /v1/rules", Unrestricted, "List the rules, or one")
	AddRule     = declare[NewRule, AddedRule]("add-rule", "POST /v1/rules", Unrestricted, "Add a rule")
	EnableRule  = declare[RuleName, None]("enable-rule", "POST /v1/rules/enable", Unrestricted, "Enable a rule")
	DisableRule = declare[RuleName, None]("disable-rule", "POST /v1/rules/disable", Unrestricted, "Disable a rule")
	DeleteRule  = declare[RuleName, None]("delete-rule", "DELETE /v1/rules", Unrestricted, "Delete a rule")
	ExecuteRule = declare[RuleExecution, RuleOutcome]("execute-rule", "POST /v1/rules/execute", Unrestricted, "Run a rule now, and wait for its action")
	PostData    = declare[ApplicationData, Posted]("post-application-data", "POST /v1/application-data", Unrestricted, "Give data to an application's receive rules")
)

// The statuses of a rule, in Univa's words.
const (
	RuleIsEnabled  = "enabled"
	RuleIsDisabled = "disabled by administrator"
)

// Rule is a rule with how it has fared.
type Rule struct {
	Action             string                `json:"actionCommand" jsonschema:"hidden from read-only admins, like queryCommand and output"`
	Actions            int                   `json:"actionInvocations" jsonschema:"those that count towards maxActionInvocations"`
	Application        string                `json:"applicationName"`
	Conditions         []model.RuleCondition `json:"conditions"`
	Description        string                `json:"description"`
	ID                 model.ID              `json:"id"`
	LastAction         time.Time             `json:"lastAction,omitzero"`
	MaxActions         int                   `json:"maxActionInvocations,omitempty"`
	MonitorDescription string                `json:"monitorDescription,omitempty"`
	Name               string                `json:"name"`
	Namespaces         map[string]string     `json:"namespaces,omitempty"`
	NotBefore          time.Time             `json:"notBefore,omitzero" jsonschema:"it does not run by itself before this"`
	Output             string                `json:"output,omitempty" jsonschema:"the end of what its last action, or failed query, wrote"`
	PeriodSeconds      float64               `json:"pollPeriod,omitempty"`
	Problem            string                `json:"problem,omitempty"`
	Query              string                `json:"queryCommand,omitempty"`
	Running            bool                  `json:"running,omitempty"`
	Status             string                `json:"status"`
	TimeoutSeconds     float64               `json:"timeout"`
	Type               model.RuleType        `json:"type"`
	Variables          []model.RuleVariable  `json:"xPathVariables"`
}

// RuleName names one. For a list, both may be empty.
type RuleName struct {
	Application string `json:"applicationName,omitempty"`
	Name        string `json:"name,omitempty"`
}

// NewRule is the text of a rule's file.
type NewRule struct {
	XML string `json:"xml"`
}

// Audited leaves out the commands, which may hold passwords.
func (NewRule) Audited() any { return None{} }

// AddedRule says what in the rule may not do as its author meant.
type AddedRule struct {
	RuleName
	Notes []string `json:"notes,omitempty"`
}

// RuleExecution runs one, whatever its pause.
type RuleExecution struct {
	RuleName
	Data string `json:"data,omitempty" jsonschema:"XML, used in place of the query's"`
}

// Audited leaves out the data.
func (e RuleExecution) Audited() any { return e.RuleName }

// RuleOutcome is a run that did not fail.
type RuleOutcome struct {
	Output  string `json:"output,omitempty" jsonschema:"the end of what the action wrote"`
	Skipped string `json:"skipped,omitempty" jsonschema:"why the action did not run"`
}

// ApplicationData is an XML document for the receive rules of one application.
type ApplicationData struct {
	Application string `json:"applicationName"`
	Data        string `json:"data"`
}

// Audited leaves out the data.
func (d ApplicationData) Audited() any { return RuleName{Application: d.Application} }

// Posted names the rules that will look at the data.
type Posted struct {
	Rules []string `json:"rules"`
}
