package inventory

import (
	"fmt"
	"strings"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/requests"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// AddNodes stores all of the nodes or none. Adding a node whose OS installs to
// disk is the admin's grant to wipe it.
func AddNodes(tx *store.Tx, in api.NewNodes) (api.Request, error) {
	pair, err := pairForAdd(tx.State, in)
	if err != nil {
		return api.Request{}, err
	}
	count, err := countToAdd(in)
	if err != nil {
		return api.Request{}, err
	}
	if err := checkRoom(tx.State, pair.software, count, in.Force); err != nil {
		return api.Request{}, err
	}
	if err := checkBootable(tx.State, pair.hardware); err != nil {
		return api.Request{}, err
	}
	request := requests.New(tx, model.AddRequest)
	request.Count, request.HardwareProfile, request.State = count, pair.hardware.ID, model.Done
	discover := len(in.Nodes) == 0 || in.Count > 0 && count == 1 && !hasMAC(in.Nodes[0])
	if discover {
		request.State, request.Deadline = model.Pending, tx.Now.Add(discoveryWindow)
	}
	if err := tx.Put(request); err != nil {
		return api.Request{}, err
	}

	blank := model.Node{State: model.Discovered, Since: tx.Now, HardwareProfile: pair.hardware.ID, SoftwareProfile: pair.software.ID,
		Rack: in.Rack, Tags: in.Tags, Request: request.ID, Discover: discover}
	if discover {
		blank.State, blank.Message = model.Allocated, "waiting for a new machine to boot from the network"
	}
	if tx.OSKits.Get(pair.software.OSKit).InstallsToDisk() {
		blank.Wipe = &model.Grant{BlankOnly: discover}
	}
	wanted := in.Nodes
	if len(wanted) == 0 {
		wanted = make([]api.NewNode, count)
	}
	if err := putNodes(tx, pair.hardware, blank, wanted); err != nil {
		return api.Request{}, err
	}
	return requests.View(tx.State, request), nil
}

func hasMAC(node api.NewNode) bool {
	for _, nic := range node.NICs {
		if nic.MAC != "" {
			return true
		}
	}
	return false
}

// pairForAdd infers a missing profile if the other is mapped to exactly one.
func pairForAdd(state *store.State, in api.NewNodes) (profilePair, error) {
	names := api.Mapping{HardwareProfile: in.HardwareProfile, SoftwareProfile: in.SoftwareProfile}
	var err error
	switch {
	case names == api.Mapping{}:
		err = model.Errorf(model.InvalidArgument, "Say which profiles the nodes get, with --software-profile, --hardware-profile or both")
	case names.HardwareProfile == "":
		names.HardwareProfile, err = onlyHardwareOf(state, names.SoftwareProfile)
	case names.SoftwareProfile == "":
		names.SoftwareProfile, err = onlySoftwareOf(state, names.HardwareProfile)
	}
	if err != nil {
		return profilePair{}, err
	}
	pair, err := findPair(state, names)
	if err == nil && !pair.mapped() {
		err = model.Errorf(model.ProfilesUnmapped, "Software profile [%[1]s] not mapped to hardware profile [%[2]s]; run 'set-profile-mapping --software-profile %[1]s --hardware-profile %[2]s'",
			pair.software.Name, pair.hardware.Name)
	}
	return pair, err
}

func onlyHardwareOf(state *store.State, name string) (string, error) {
	software, err := FindSoftware(state, name)
	if err != nil {
		return "", err
	}
	return onlyPartner(software.Name, "hardware", softwareView(state, software).HardwareProfiles)
}

func onlySoftwareOf(state *store.State, name string) (string, error) {
	hardware, err := findHardware(state, name)
	if err != nil {
		return "", err
	}
	var partners []string
	for software := range state.SoftwareProfiles.All() {
		if (profilePair{hardware, software}).mapped() {
			partners = append(partners, software.Name)
		}
	}
	return onlyPartner(hardware.Name, "software", partners)
}

func onlyPartner(profile, kind string, partners []string) (string, error) {
	switch len(partners) {
	case 0:
		return "", model.Errorf(model.ProfilesUnmapped, "Profile [%s] is not mapped to any %s profile; map it with set-profile-mapping", profile, kind)
	case 1:
		return partners[0], nil
	}
	return "", model.Errorf(model.InvalidArgument, "Ambiguous request: profile [%s] is mapped to %s; choose one with --%s-profile", profile, strings.Join(partners, ", "), kind)
}

func countToAdd(in api.NewNodes) (int, error) {
	switch listed := len(in.Nodes); {
	case in.Count < 0 || in.Count == 0 && listed == 0:
		return 0, model.Errorf(model.InvalidArgument, "Say which machines to add: --mac-addr, --mac-file, or --count N to let in the next N that boot")
	case listed == 0:
		return in.Count, nil
	case in.Count != 0 && in.Count != listed:
		return 0, model.Errorf(model.InvalidArgument, "--count is %d, but the names and addresses given describe %s; leave one or the other out", in.Count, model.Plural(listed, "node"))
	default:
		return listed, nil
	}
}

func checkRoom(state *store.State, software *model.SoftwareProfile, count int, force bool) error {
	switch {
	case software.Lock == model.HardLocked:
		return model.Errorf(model.OperationFailed, "Nodes cannot be added to hard locked software profile [%s]; unlock it with update-software-profile --unlock", software.Name)
	case software.Lock == model.SoftLocked && !force:
		return model.Errorf(model.OperationFailed, "Use --force argument to add nodes to soft locked software profile [%s]", software.Name)
	case count > model.MaxNodes-(state.Nodes.Len()-1):
		return model.Errorf(model.OperationFailed, "Request to add %d node(s) exceeds Tortuga's limit of %d nodes", count, model.MaxNodes)
	case software.MaxNodes > 0 && state.Nodes.InProfile(software.ID)+count > software.MaxNodes:
		return model.Errorf(model.OperationFailed, "Request to add %d node(s) exceeds software profile limit of %d nodes; raise it with 'update-software-profile --name %s --max-nodes N'",
			count, software.MaxNodes, software.Name)
	}
	return nil
}

func checkBootable(state *store.State, hardware *model.HardwareProfile) error {
	switch {
	case !state.Enabled(model.DHCPComponent):
		return model.Errorf(model.ComponentNotEnabled, "Nodes cannot boot while the dhcpd component is off; run 'enable-component -p dhcpd' first")
	case len(state.Installer().NICs) == 0:
		return model.Errorf(model.NetworkNotFound, "The installer has no provisioning interface; run 'add-nic --nic DEVICE' first")
	case len(hardware.Networks) == 0:
		return model.Errorf(model.NetworkNotFound, "Hardware profile [%[1]s] has no network; run 'update-hardware-profile --name %[1]s --add-network %[2]s/eth0'",
			hardware.Name, state.Networks.Get(state.Installer().NICs[0].Network))
	}
	return nil
}

// putNodes first notes every name and address that the request gives, so that
// none is generated for an earlier node of the same request.
func putNodes(tx *store.Tx, hardware *model.HardwareProfile, blank model.Node, wanted []api.NewNode) error {
	allocator := newAllocator(tx)
	nodes := make([]*model.Node, len(wanted))
	seen := map[model.MAC]bool{}
	for i, given := range wanted {
		node := blank
		nodes[i] = &node
		if err := describe(tx.State, hardware, &node, given); err != nil {
			return onLine(given, err)
		}
		for _, nic := range node.NICs {
			if seen[nic.MAC] && nic.MAC != "" {
				return model.Errorf(model.DuplicateMAC, "MAC address [%s] is given twice; remove one", nic.MAC)
			}
			seen[nic.MAC] = true
		}
		allocator.reserve(&node)
	}
	for i, node := range nodes {
		if err := allocator.complete(hardware, node); err != nil {
			return err
		}
		if err := tx.Put(node); err != nil {
			return onLine(wanted[i], err)
		}
	}
	return nil
}

func onLine(node api.NewNode, err error) error {
	if node.Line == 0 {
		return err
	}
	return fmt.Errorf("line %d: %w", node.Line, err)
}
