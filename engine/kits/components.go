// Package kits has the operations on kits: the built-in components, and
// importing operating systems.
package kits

import (
	"slices"
	"strings"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/inventory"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

var builtIn = []model.Component{model.DHCPComponent, model.DNSComponent}

// EnableComponent adds a component to a software profile. Repeating it is harmless.
func EnableComponent(tx *store.Tx, in api.ComponentChoice) (api.None, error) {
	profile, component, err := choose(tx.State, in)
	if err != nil || slices.Contains(profile.Components, component) {
		return api.None{}, err
	}
	profile.Components = append(slices.Clip(profile.Components), component)
	return api.None{}, tx.Put(&profile)
}

// DisableComponent takes a component off a software profile.
func DisableComponent(tx *store.Tx, in api.ComponentChoice) (api.None, error) {
	profile, component, err := choose(tx.State, in)
	if err != nil {
		return api.None{}, err
	}
	i := slices.Index(profile.Components, component)
	if i < 0 {
		return api.None{}, model.Errorf(model.ComponentNotEnabled, "Component [%s] is not enabled on [%s], so there is nothing to disable", component.Name, profile.Name)
	}
	profile.Components = slices.Delete(slices.Clone(profile.Components), i, i+1)
	return api.None{}, tx.Put(&profile)
}

// choose returns a copy of the profile.
func choose(state *store.State, in api.ComponentChoice) (model.SoftwareProfile, model.Component, error) {
	profile, err := inventory.FindSoftware(state, in.SoftwareProfile)
	if err != nil {
		return model.SoftwareProfile{}, model.Component{}, err
	}
	kit, _, _ := strings.Cut(in.Kit, "-")
	name, _, _ := strings.Cut(in.Component, "-")
	i := slices.IndexFunc(builtIn, func(c model.Component) bool { return c.Name == name && (kit == "" || c.Kit == kit) })
	switch {
	case i < 0:
		err = model.Errorf(model.ComponentNotFound, "Component [%s] not found; the base kit has dhcpd and dns", strings.TrimSpace(in.Kit+" "+in.Component))
	case profile.Name != model.InstallerProfile:
		err = model.Errorf(model.InvalidArgument, "Component [%s] runs only on the installer; use -p in place of --software-profile", name)
	default:
		return *profile, builtIn[i], nil
	}
	return model.SoftwareProfile{}, model.Component{}, err
}
