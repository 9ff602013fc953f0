package openstack

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
)

// transitions are the states from which Nova takes each action, with its task and its result.
var transitions = map[string]struct {
	from     []string
	task, to string
}{
	"os-start":   {[]string{"stopped"}, "powering-on", "active"},
	"os-stop":    {[]string{"active", "error"}, "powering-off", "stopped"},
	"unpause":    {[]string{"paused"}, "unpausing", "active"},
	"resume":     {[]string{"suspended"}, "resuming", "active"},
	"unshelve":   {[]string{"shelved", "shelved_offloaded"}, "unshelving", "active"},
	"rebootSOFT": {[]string{"active"}, "rebooting", "active"},
	"rebootHARD": {[]string{"active", "stopped", "paused", "suspended", "error"}, "rebooting_hard", "active"},
}

func conflict(action string, s *server, attribute, value string) (int, any) {
	return refuse(http.StatusConflict, "Cannot '%s' instance %s while it is in %s %s", action, s.id, attribute, value)
}

func locked(s *server) (int, any) { return refuse(http.StatusConflict, "Instance %s is locked", s.id) }

func (f *fake) act(r *http.Request, s *server) (int, any) {
	text := map[string]json.RawMessage{}
	if err := json.NewDecoder(r.Body).Decode(&text); err != nil || len(text) != 1 {
		return refuse(http.StatusBadRequest, "Malformed request body")
	}
	action := slices.Collect(maps.Keys(text))[0]
	var reboot struct{ Type string }
	_ = json.Unmarshal(text["reboot"], &reboot) // other actions have no type
	switch transition, known := transitions[action+reboot.Type]; {
	case action == "forceDelete" && f.forbidsForce:
		return refuse(http.StatusForbidden, "Policy doesn't allow os_compute_api:os-deferred-delete:force to be performed.")
	case s.locked:
		return locked(s)
	case action == "forceDelete":
		f.beginDelete(s)
	case !known:
		return refuse(http.StatusBadRequest, "There is no such action: %s", action)
	case !slices.Contains(transition.from, s.vm):
		return conflict(action, s, "vm_state", s.vm)
	case s.task != "":
		return conflict(action, s, "task_state", s.task)
	default:
		s.begin(transition.task, func() { s.settle(transition.to) })
	}
	return http.StatusAccepted, nil
}

func (f *fake) delete(_ *http.Request, s *server) (int, any) {
	switch {
	case s.locked:
		return locked(s)
	case f.defersDeletes && s.launched:
		s.begin("soft-deleting", func() { s.settle("soft-delete") })
	default:
		f.beginDelete(s)
	}
	return http.StatusNoContent, nil
}

func (f *fake) beginDelete(s *server) {
	if s.task != "deleting" {
		s.begin("deleting", func() { f.destroy(s.id) })
	}
}

func updateMetadata(r *http.Request, s *server) (int, any) {
	var body struct{ Metadata map[string]string }
	switch err := json.NewDecoder(r.Body).Decode(&body); {
	case err != nil || badMetadata(body.Metadata):
		return refuse(http.StatusBadRequest, "Invalid input for field/attribute metadata.")
	case s.locked:
		return locked(s)
	case !slices.Contains([]string{"active", "paused", "suspended", "stopped"}, s.vm):
		return conflict("update metadata", s, "vm_state", s.vm)
	}
	maps.Copy(s.metadata, body.Metadata)
	return http.StatusOK, object{"metadata": s.metadata}
}
