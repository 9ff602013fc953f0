package store

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/tidwall/btree"

	"cluster/tortuga/store/model"
)

// State is the whole store at one moment. It never changes once published, so
// readers need no lock; a transaction works on a copy-on-write fork.
type State struct {
	Admins           Table[model.Admin]
	HardwareProfiles Table[model.HardwareProfile]
	Networks         Table[model.Network]
	Nodes            Nodes
	OSKits           Table[model.OSKit]
	Requests         Table[model.Request]
	SoftwareProfiles Table[model.SoftwareProfile]

	settings Table[model.Settings]
	lastID   model.ID
	// cursors remember how far each sequence of FirstFree is known to be taken.
	cursors *btree.Map[string, int]
}

func newState() *State {
	return &State{
		Admins:           newTable[model.Admin]("admins"),
		HardwareProfiles: newTable[model.HardwareProfile]("hardware-profiles"),
		Networks:         newTable[model.Network]("networks"),
		Nodes:            newNodes(),
		OSKits:           newTable[model.OSKit]("os-kits"),
		Requests:         newTable[model.Request]("requests"),
		SoftwareProfiles: newTable[model.SoftwareProfile]("software-profiles"),
		settings:         newTable[model.Settings]("settings"),
		cursors:          new(btree.Map[string, int]),
	}
}

func (s *State) tables() []table {
	return []table{&s.Admins, &s.HardwareProfiles, &s.Networks, &s.Nodes, &s.OSKits, &s.Requests, &s.SoftwareProfiles, &s.settings}
}

func (s *State) tableOf(record model.Record) table {
	switch record.(type) {
	case *model.Admin:
		return &s.Admins
	case *model.HardwareProfile:
		return &s.HardwareProfiles
	case *model.Network:
		return &s.Networks
	case *model.Node:
		return &s.Nodes
	case *model.OSKit:
		return &s.OSKits
	case *model.Request:
		return &s.Requests
	case *model.SoftwareProfile:
		return &s.SoftwareProfiles
	case *model.Settings:
		return &s.settings
	}
	panic(fmt.Sprintf("the store has no table for %T", record))
}

func (s *State) fork() *State {
	next := *s
	for _, table := range next.tables() {
		table.fork()
	}
	next.cursors = s.cursors.Copy()
	return &next
}

// Settings is nil until setup has run.
func (s *State) Settings() *model.Settings {
	_, settings, _ := s.settings.rows.Min()
	return settings
}

// Installer is the engine's own node. It needs setup to have run.
func (s *State) Installer() *model.Node { return s.Nodes.Get(s.Settings().Installer) }

// Enabled reports whether a component is enabled on the installer.
func (s *State) Enabled(component model.Component) bool {
	return slices.Contains(s.SoftwareProfiles.Get(s.Installer().SoftwareProfile).Components, component)
}

// OSKitOf is the kit that a node boots, or nil.
func (s *State) OSKitOf(node *model.Node) *model.OSKit {
	return s.OSKits.Get(s.SoftwareProfiles.Get(node.SoftwareProfile).OSKit)
}

// NetworkOf is the network that contains addr, or nil.
func (s *State) NetworkOf(addr netip.Addr) *model.Network {
	return s.Networks.Find(func(n *model.Network) bool { return n.Prefix.Contains(addr) })
}
