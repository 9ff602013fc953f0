package launch

import (
	"slices"
	"time"

	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// choice is a type and a zone. Empty ones are those of the settings.
type choice struct{ kind, zone string }

// choices go through the zones before they change the type.
func (j *job) choices() (all []choice) {
	zones := j.request.Launch.Destinations
	if len(zones) == 0 {
		zones = append([]string{""}, j.source.Settings.List("fallback_zones")...)
	}
	for _, kind := range append([]string{""}, j.source.Settings.List("fallback_types")...) {
		for _, zone := range zones {
			all = append(all, choice{kind, zone})
		}
	}
	return all
}

// choose reads what has been tried from the stored attempts. With nothing left, it returns the fault to report.
func (j *job) choose(state *store.State) (choice, *model.Fault) {
	left := j.choices()
	first, cooling := left[0], map[choice]bool{}
	var last *model.Fault
	for attempt := range state.Attempts.All() {
		tried, fault := choice{attempt.Type, attempt.Zone}, attempt.Fault
		switch {
		case fault == nil || fault.Kind == model.Throttled || fault.Kind == model.Unclear:
		case attempt.Request != j.request.ID:
			if fault.Kind == model.NoCapacity && time.Since(attempt.Started) < coolFor && samePlace(state.Clouds.Get(attempt.Cloud), j.cloud) {
				cooling[tried] = true
			}
		// A fallback may be rejected only because its zone lacks its type.
		case fault.Kind == model.BadCredentials, fault.Kind == model.Rejected && tried == first:
			return choice{}, fault
		default:
			last = fault
			left = slices.DeleteFunc(left, func(c choice) bool { return c == tried || fault.Kind == model.OverQuota && c.kind == tried.kind })
		}
	}
	if len(left) == 0 {
		return choice{}, last
	}
	return left[max(0, slices.IndexFunc(left, func(c choice) bool { return !cooling[c] }))], nil
}
