// Package inventory has the operations on networks, profiles and nodes. Each
// is a function of a state or a transaction, and checks its own input.
package inventory

import (
	"cmp"
	"net"
	"strconv"

	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

const installerType = "installer"

// AddInstaller records the engine's own machine with its two reserved profiles.
func AddInstaller(tx *store.Tx, hostName string) (*model.Node, error) {
	const description = "Installer"
	hardware := &model.HardwareProfile{Name: model.InstallerProfile, Description: description, NameFormat: model.GivenNames}
	if err := tx.Put(hardware); err != nil {
		return nil, err
	}
	software := &model.SoftwareProfile{Name: model.InstallerProfile, Description: description, Type: installerType,
		Lock: model.HardLocked, MinNodes: 1, MaxNodes: 1, HardwareProfiles: []model.ID{hardware.ID}}
	if err := tx.Put(software); err != nil {
		return nil, err
	}
	node := &model.Node{Name: hostName, State: model.Installed, Since: tx.Now, HardwareProfile: hardware.ID, SoftwareProfile: software.ID}
	return node, tx.Put(node)
}

// InstallerNICOn finds the installer's interface on a network.
func InstallerNICOn(state *store.State, network model.ID) (model.NIC, bool) {
	for _, nic := range state.Installer().NICs {
		if nic.Network == network {
			return nic, true
		}
	}
	return model.NIC{}, false
}

// RenameInstaller changes the name of the installer's node, and so its name in the zone.
func RenameInstaller(tx *store.Tx, name string) (err error) {
	installer := *tx.Installer()
	if installer.Name, err = model.ParseHostName(name); err != nil {
		return err
	}
	return cmp.Or(checkNameFree(tx.State, &installer), tx.Put(&installer))
}

// EngineAddress is the HOST:PORT at which a node enrols. given, which may be empty, is an admin's word on that.
func EngineAddress(state *store.State, node *model.Node, given string) (string, error) {
	settings := state.Settings()
	host, port, err := net.SplitHostPort(given)
	if err != nil {
		host, port = given, strconv.Itoa(int(settings.Ports.API))
	}
	if own := provisioningServer(state, node); host == "" && own.IsValid() {
		host = own.String()
	} else if host == "" && settings.PublicName == "" && settings.APIAddress.IsValid() {
		host = settings.APIAddress.String()
	}
	host = cmp.Or(host, settings.PublicName, state.Installer().Name)
	if number, badPort := strconv.ParseUint(port, 10, 16); badPort != nil || number == 0 || !model.Word(host, ".-") && net.ParseIP(host) == nil {
		return "", model.Errorf(model.InvalidArgument, "%q is not an address of the installer; give its name or address, with :PORT if that differs", given)
	}
	return net.JoinHostPort(host, port), nil
}
