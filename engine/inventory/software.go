package inventory

import (
	"cmp"
	"slices"
	"strings"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// ListSoftwareProfiles returns the profiles in name order.
func ListSoftwareProfiles(state *store.State, in api.TagFilter) ([]api.SoftwareProfile, error) {
	list := []api.SoftwareProfile{}
	for profile := range state.SoftwareProfiles.All() {
		if len(in.Tags) == 0 || profile.Tags.Match(in.Tags) {
			list = append(list, softwareView(state, profile))
		}
	}
	slices.SortFunc(list, func(a, b api.SoftwareProfile) int { return strings.Compare(a.Name, b.Name) })
	return list, nil
}

// CreateSoftwareProfile adds a profile. Its OS cannot change afterwards.
func CreateSoftwareProfile(tx *store.Tx, in api.NewSoftwareProfile) (api.SoftwareProfile, error) {
	profile := model.SoftwareProfile{Name: in.Name, Description: in.Name + " Nodes", Type: cmp.Or(in.Type, "compute"),
		Lock: model.Unlocked, MinNodes: model.NoLimit, MaxNodes: model.DefaultMaxNodes}
	if !in.NoOSMedia {
		kit, err := chooseOSKit(tx.State, in.OS)
		if err != nil {
			return api.SoftwareProfile{}, err
		}
		profile.OSKit = kit.ID
	}
	return changeSoftware(tx, profile, in.With)
}

// chooseOSKit takes NAME[-VERSION[-ARCH]], or a line of get-kit-list.
func chooseOSKit(state *store.State, spec string) (*model.OSKit, error) {
	var matches []*model.OSKit
	var all []string
	for kit := range state.OSKits.All() {
		all = append(all, kit.OSSpec())
		major := kit.Major()
		names := []string{"", kit.Name, kit.Name + "-" + kit.Version, kit.Spec(), kit.OSSpec(), kit.Name + "-" + major, kit.Name + "-" + major + "-" + string(kit.Arch)}
		if strings.EqualFold(spec, kit.OSSpec()) {
			return kit, nil
		} else if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, spec) }) {
			matches = append(matches, kit)
		}
	}
	switch {
	case len(all) == 0:
		return nil, model.Errorf(model.KitNotFound, "No OS kit is installed; run 'install-os-kit --media PATH' first, or use --no-os-media-required for nodes that bring their own OS")
	case len(matches) == 0:
		return nil, model.Errorf(model.KitNotFound, "No OS kit matches [%s]; give --os one of: %s", spec, strings.Join(all, ", "))
	case len(matches) > 1:
		return nil, model.Errorf(model.InvalidArgument, "Several OS kits are installed; give --os one of: %s", strings.Join(all, ", "))
	}
	return matches[0], nil
}

// UpdateSoftwareProfile changes a profile.
func UpdateSoftwareProfile(tx *store.Tx, in api.SoftwareProfileChange) (api.SoftwareProfile, error) {
	profile, err := FindSoftware(tx.State, in.Name)
	if err != nil {
		return api.SoftwareProfile{}, err
	}
	if profile.Name == model.InstallerProfile && (in.Lock != nil || in.MinNodes != nil || in.MaxNodes != nil) {
		return api.SoftwareProfile{}, model.Errorf(model.OperationFailed, "Profile [%s] is reserved for the installer and keeps its lock and limits", profile.Name)
	}
	return changeSoftware(tx, *profile, in)
}

func changeSoftware(tx *store.Tx, profile model.SoftwareProfile, in api.SoftwareProfileChange) (view api.SoftwareProfile, err error) {
	if err := (profileFields{&profile.Name, &profile.Description, &profile.KernelParams, &profile.Tags}).apply(in.ProfileChange); err != nil {
		return view, err
	}
	if other := softwareNamed(tx.State, profile.Name); other != nil && other.ID != profile.ID {
		return view, model.Errorf(model.SoftwareProfileExists, "Software profile [%s] already exists; choose another name, or use update-software-profile", other.Name)
	}
	assign(&profile.Lock, in.Lock)
	if !slices.Contains([]model.Lock{model.Unlocked, model.SoftLocked, model.HardLocked}, profile.Lock) {
		return view, model.Errorf(model.InvalidArgument, "Unknown lock %q; use Unlocked, SoftLocked or HardLocked", profile.Lock)
	}
	assign(&profile.MinNodes, in.MinNodes)
	assign(&profile.MaxNodes, in.MaxNodes)
	profile.MinNodes = max(profile.MinNodes, model.NoLimit)
	if profile.MaxNodes <= 0 {
		profile.MaxNodes = model.NoLimit
	} else if profile.MaxNodes < profile.MinNodes {
		return view, model.Errorf(model.InvalidArgument, "The maximum of %d nodes is below the minimum of %d; change --max-nodes or --min-nodes", profile.MaxNodes, profile.MinNodes)
	}
	if profile.Partitions, err = changePartitions(profile.Partitions, in); err != nil {
		return view, err
	}
	if err := checkLayoutSuits(tx.OSKits.Get(profile.OSKit), profile.Partitions); err != nil {
		return view, err
	}
	if err := tx.Put(&profile); err != nil {
		return view, err
	}
	return softwareView(tx.State, &profile), nil
}

func softwareView(state *store.State, profile *model.SoftwareProfile) api.SoftwareProfile {
	view := api.SoftwareProfile{ID: profile.ID, Name: profile.Name, Description: profile.Description, Type: profile.Type,
		KernelParams: profile.KernelParams, Lock: profile.Lock, MinNodes: profile.MinNodes, MaxNodes: profile.MaxNodes,
		Partitions: append([]model.Partition{}, profile.Partitions...), Components: append([]model.Component{}, profile.Components...),
		Tags: tagsView(profile.Tags), HardwareProfiles: []string{}}
	if kit := state.OSKits.Get(profile.OSKit); kit != nil {
		view.OS = kit.OSSpec()
	}
	for _, id := range profile.HardwareProfiles {
		view.HardwareProfiles = append(view.HardwareProfiles, state.HardwareProfiles.Get(id).Name)
	}
	return view
}
