package server

import (
	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/rules"
)

func (a *Admin) bindRules() {
	reading(a, api.ListRules, rules.List)
	acting(a, api.AddRule, a.Rules.Add)
	acting(a, api.EnableRule, a.Rules.Enable)
	acting(a, api.DisableRule, a.Rules.Disable)
	acting(a, api.DeleteRule, a.Rules.Delete)
	acting(a, api.ExecuteRule, a.Rules.Execute)
	acting(a, api.PostData, a.Rules.Post)
}
