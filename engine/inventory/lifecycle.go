package inventory

import (
	"slices"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// DeleteNodes removes all of the nodes or none. Their leases, names, boot URLs
// and certificates end with the record; the machines are not touched.
func DeleteNodes(tx *store.Tx, in api.Deletion) (result api.Selection, err error) {
	nodes, err := SelectCompute(tx.State, in.Spec)
	if err != nil {
		return result, err
	}
	result = Unmatched(tx.State, in.Spec)
	leaving := map[model.ID]int{}
	var discoveries []model.ID
	for _, node := range nodes {
		leaving[node.SoftwareProfile]++
		if node.Discover && !slices.Contains(discoveries, node.Request) {
			discoveries = append(discoveries, node.Request)
		}
	}
	for profile := range tx.SoftwareProfiles.All() {
		if err := checkMayLeave(tx.State, profile, leaving[profile.ID], in.Force); err != nil {
			return result, err
		}
	}
	for _, node := range nodes {
		tx.Delete(node)
	}
	for _, request := range discoveries {
		if err := finishDiscovery(tx, request); err != nil {
			return result, err
		}
	}
	return result, nil
}

func checkMayLeave(state *store.State, profile *model.SoftwareProfile, count int, force bool) error {
	switch {
	case count == 0:
	case profile.Lock == model.HardLocked:
		return model.Errorf(model.OperationFailed, "Nodes cannot be deleted from hard locked software profile [%s]; unlock it with update-software-profile --unlock", profile.Name)
	case force:
	case profile.Lock == model.SoftLocked:
		return model.Errorf(model.OperationFailed, "Nodes cannot be deleted from soft locked software profile [%s] without --force", profile.Name)
	case state.Nodes.InProfile(profile.ID)-count < profile.MinNodes:
		return model.Errorf(model.OperationFailed, "Software profile [%s] requires minimum of %d nodes; denied request to delete %d node(s) without --force", profile.Name, profile.MinNodes, count)
	}
	return nil
}

// Reinstall grants a wipe of each node at its next network boot. For a node
// whose install waits because its disks hold data, this is the confirmation.
func Reinstall(tx *store.Tx, nodes []*model.Node) error {
	for _, old := range nodes {
		kit := tx.OSKitOf(old)
		switch {
		case old.Discover:
			continue // there is no machine yet, and nothing to confirm
		case kit == nil:
			return model.Errorf(model.KitNotFound, "Node [%s] cannot be reinstalled, because its software profile has no OS kit; add it again with a profile that has one", old.Name)
		case kit.IsDiskless():
			continue // every boot of a diskless node is a fresh one
		}
		node := old.Entering(model.Expired, "", tx.Now)
		node.Wipe = &model.Grant{Lapses: tx.Now.Add(model.GrantLife), Resume: old.State}
		switch earlier := old.Wipe; {
		case !earlier.Open(tx.Now):
		case earlier.Held:
			node.Wipe.Boot, node.Wipe.Attempts = earlier.Boot, 1
		case earlier.Attempts > 0:
			node.Wipe.Resume = model.Failed // that install is called off, and may have changed the disks
		default:
			node.Wipe.Resume = earlier.Resume
		}
		if err := tx.Put(node); err != nil {
			return err
		}
	}
	return nil
}

// SetNodeStatus records a state by hand. It can withdraw a grant, never give one.
func SetNodeStatus(tx *store.Tx, in api.StatusChange) (api.Selection, error) {
	nodes, err := Select(tx.State, in.Spec)
	if err != nil {
		return api.Selection{}, err
	}
	for _, old := range nodes {
		node, err := withStatus(tx, old, in)
		if err == nil {
			err = tx.Put(node)
		}
		if err != nil {
			return api.Selection{}, err
		}
	}
	return Unmatched(tx.State, in.Spec), nil
}

func withStatus(tx *store.Tx, old *model.Node, in api.StatusChange) (node *model.Node, err error) {
	state := old.State
	if in.State != "" {
		if state, err = model.ParseState(in.State); err != nil {
			return nil, err
		}
	}
	node = old.Entering(state, "", tx.Now)
	toDisk := in.BootFromDisk != nil && *in.BootFromDisk
	toNetwork := in.BootFromDisk != nil && !toDisk
	if toDisk || state == model.Installed || state == model.Provisioned {
		node.Wipe = nil
	}
	switch kit := tx.OSKitOf(node); {
	case old.Discover:
		return nil, model.Errorf(model.OperationFailed, "No machine has been discovered for node [%s] yet; boot one, or leave the node out", node.Name)
	case state == model.Deleted || state == model.Allocated:
		return nil, model.Errorf(model.InvalidArgument, "Only Tortuga sets the state %s; use delete-node or add-nodes", state)
	case old == tx.Installer() && state != model.Installed:
		return nil, model.Errorf(model.OperationFailed, "[%s] is the installer, which is always Installed; leave it out", node.Name)
	case toDisk && kit.IsDiskless():
		return nil, model.Errorf(model.OperationFailed, "Node [%s] is diskless and always boots from the network; leave --boot-from out", node.Name)
	case toNetwork && kit.InstallsToDisk() && node.Wipe == nil:
		return nil, model.Errorf(model.OperationFailed, "Booting [%[1]s] from the network would wipe its disks; if you mean that, run 'reboot-node --reinstall --node %[1]s'", node.Name)
	}
	return node, nil
}
