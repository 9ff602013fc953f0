package screens

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
	"cluster/tortuga/tui/form"
	"cluster/tortuga/tui/live"
	"cluster/tortuga/tui/pane"
)

type nodeForms struct {
	nodes *live.Nodes
	places
}

// on starts a form for the chosen nodes. Commands take names, and those are
// reused, so it refuses to go on once a name is no longer that of the node shown.
func (n nodeForms) on(verb string, chosen []*live.Node) *form.Form {
	spec := model.Fold(each(chosen, func(node *live.Node) string { return node.Name }))
	f := form.New(verb+" "+model.Plural(len(chosen), "node"), "--node", spec)
	f.Names = spec
	f.Guard = func() error {
		for _, node := range chosen {
			if now := n.nodes.ByID(node.ID); now == nil || now.Name != node.Name || now.SoftwareProfile != node.SoftwareProfile {
				return fmt.Errorf("%s was deleted, renamed or moved meanwhile, so nothing was done; choose the nodes again", node.Name)
			}
		}
		return nil
	}
	return f
}

func (n nodeForms) edit(chosen []*live.Node) *form.Form {
	f, node := n.on("Edit", chosen), chosen[0]
	if len(chosen) > 1 {
		const kept = "as each has it"
		return f.Edits(0, 0).With(form.Text("Rack", "rack", "").Hint(kept), form.Text("Kernel arguments", "kernel-parameters", "").Hint(kept), form.Tags(nil).Hint(kept))
	}
	f.Title, f.Names, f.Guard, f.Restless = "Edit node "+node.Name, "", nil, true
	f.Edits(node.ID, node.Revision).With(form.Text("Name", "host-name", node.Name))
	for _, nic := range node.NICs {
		var address string
		if nic.IP.IsValid() {
			address = nic.IP.String()
		}
		f.With(nicField("MAC", "mac-addr", nic.Device, string(nic.MAC)).Explain("A new MAC never wipes anything."),
			nicField("Address", "ip-address", nic.Device, address).Explain("A running node takes it when it next boots."))
	}
	f.Reopen = func(then func(*form.Form)) { n.reopen(node.ID, then) }
	return f.With(form.Text("Rack", "rack", node.RackText()), form.Text("Kernel arguments", "kernel-parameters", node.KernelParams), form.Tags(node.Tags))
}

func nicField(label, flag, device, value string) *form.Field {
	return form.Custom(strings.TrimSpace(label+when(device != "", " of "+device)), value, func(value string) form.Command {
		return form.Command{Args: []string{"--" + flag, value + when(device != "", "/"+device)}}
	}, flag).Check(func(now string) error {
		if now == "" && value != "" {
			return errors.New("it can be replaced, but not removed")
		}
		return nil
	})
}

// reopen asks the engine, since the event of the change may still be on its way.
func (n nodeForms) reopen(id model.ID, then func(*form.Form)) {
	known := n.nodes.ByID(id)
	if known == nil {
		then(nil)
		return
	}
	pane.Ask(n.nodes.Screen.Desk, api.ListNodes, api.NodeFilter{Spec: known.Name}, func(found []api.Node, _ error) {
		if len(found) == 1 && found[0].ID == id {
			then(n.edit([]*live.Node{{Node: found[0]}}))
		} else {
			then(nil)
		}
	})
}

func (n nodeForms) reboot(chosen []*live.Node) *form.Form {
	return n.on("Restart", chosen).Warn("Whatever runs on them ends." + n.pendingWipes(chosen)).Count(len(chosen))
}

func (n nodeForms) powerOn(chosen []*live.Node) *form.Form {
	return n.on("Power on", chosen).Warn("They are started through the host hook." + n.pendingWipes(chosen))
}

func (n nodeForms) pendingWipes(chosen []*live.Node) string {
	return when(slices.ContainsFunc(chosen, func(node *live.Node) bool { return node.BootFrom == "Network" && n.wipes(node.SoftwareProfile) }),
		" An install is pending, which WIPES the disks as they boot.")
}

func (n nodeForms) shutDown(chosen []*live.Node) *form.Form {
	return n.on("Shut down", chosen).Warn("Whatever runs on them ends. Their records stay.").Count(len(chosen))
}

func (n nodeForms) reinstall(chosen []*live.Node) *form.Form {
	f := n.on("Reinstall", chosen).Warn("They restart into their image, and whatever runs on them ends. No disk is touched.")
	if slices.ContainsFunc(chosen, func(node *live.Node) bool { return n.wipes(node.SoftwareProfile) }) {
		f.Warn("They restart, and their disks are WIPED, but for partitions that are preserved.")
	}
	f.Targets[0] = append(f.Targets[0], "--reinstall")
	return f.Count(len(chosen))
}

func (n nodeForms) delete(chosen []*live.Node) *form.Form {
	return n.on("Delete", chosen).Warn("Their names, addresses and certificates end. The machines are not touched.").Count(len(chosen)).With(force())
}

func (n nodeForms) move(chosen []*live.Node) *form.Form {
	others := slices.DeleteFunc(n.softwareNames(), func(name string) bool {
		return !slices.ContainsFunc(chosen, func(node *live.Node) bool { return node.SoftwareProfile != name })
	})
	target := form.Pick("Software profile", "software-profile", "", others...).Required()
	f := n.on("Move", chosen).With(target, force().Explain("Pass soft locks and the minimum. A script needs it too, in place of being asked.")).Count(len(chosen))
	f.Warning = func() string {
		return "They restart into the new profile, and whatever runs on them ends." + when(n.wipes(target.Value()), " Their disks are WIPED.")
	}
	return f
}

func (n nodeForms) tag(chosen []*live.Node) *form.Form {
	return n.on("Tag", chosen).With(form.Tags(nil).Required())
}

func (n nodeForms) untag(chosen []*live.Node) *form.Form {
	return n.on("Take tags off", chosen).With(form.Text("Keys", "tags", "").Required())
}

func (n nodeForms) setState(chosen []*live.Node) *form.Form {
	states := each(slices.DeleteFunc(slices.Clone(model.States), func(s model.State) bool { return s == model.Deleted || s == model.Allocated }),
		func(s model.State) string { return string(s) })
	bootFrom := form.Custom("Boot from", "", func(value string) form.Command {
		return form.Command{Args: []string{"--boot-from", map[string]string{"disk": "1", "network": "0"}[value]}}
	}, "boot-from").Among(func() []string { return []string{"", "disk", "network"} })
	return n.on("Set the state of", chosen).Edits(0, 0).With(
		form.Pick("State", "status", "", orNone(states)...).Hint("as it is").Explain("Installed and Provisioned each call off a pending wipe."),
		bootFrom.Hint("as it is").Explain("The disk calls off a pending wipe."))
}
