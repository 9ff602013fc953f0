package server

import (
	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/scaling"
	"cluster/tortuga/engine/schedulers"
)

func (a *Admin) bindSchedulers() {
	reading(a, api.ListSchedulerKits, schedulers.Kits)
	reading(a, api.ListSchedulers, a.Schedulers.List)
	writing(a, api.CreateScheduler, schedulers.Create)
	writing(a, api.UpdateScheduler, schedulers.Update)
	writing(a, api.DeleteScheduler, schedulers.Delete)
	acting(a, api.DrainNodes, a.Schedulers.Drain)
	acting(a, api.ResumeNodes, a.Schedulers.Resume)
	writing(a, api.RollNodes, schedulers.Roll)
	reading(a, api.ListPolicies, a.Scaler.List)
	writing(a, api.SetPolicy, scaling.Set)
	writing(a, api.DeletePolicy, scaling.Delete)
}
