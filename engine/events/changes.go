package events

import (
	"cmp"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// Describe turns a committed change into an event.
func Describe(change store.Change, view func(*model.Node) api.Node) api.Event {
	verb := "updated"
	if change.Old == nil {
		verb = "created"
	} else if change.New == nil {
		verb = "deleted"
	}
	event := api.Event{Name: api.ConfigChanged, Message: verb}
	switch record := cmp.Or(change.New, change.Old).(type) {
	case *model.Node:
		return api.Event{Name: nodeEvent(change), Subject: record.Name, NodeID: record.ID, Node: new(view(record))}
	case *model.Request:
		event.Name, event.Subject = api.RequestChanged, "request "+record.UUID
		if change.New != nil {
			event.Message = string(record.Kind) + " " + string(record.State)
		}
		if change.New != nil && record.Error != nil {
			event.Message += ": " + record.Error.Message
		}
	case *model.Admin:
		event.Subject = "admin " + record.Name
	case *model.HardwareProfile:
		event.Subject = "hardware profile " + record.Name
	case *model.SoftwareProfile:
		event.Subject = "software profile " + record.Name
	case *model.Network:
		event.Subject = "network " + record.String()
	case *model.OSKit:
		event.Subject = "kit " + record.Spec()
	case *model.Settings:
		event.Subject = "settings"
	}
	return event
}

func nodeEvent(change store.Change) api.EventName {
	switch {
	case change.Old == nil:
		return api.NodeAdded
	case change.New == nil:
		return api.NodeDeleted
	case change.Old.(*model.Node).State != change.New.(*model.Node).State:
		return api.NodeStateChanged
	}
	return api.NodeUpdated
}
