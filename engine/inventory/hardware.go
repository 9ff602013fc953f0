package inventory

import (
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// ListHardwareProfiles returns the profiles in name order.
func ListHardwareProfiles(state *store.State, in api.TagFilter) ([]api.HardwareProfile, error) {
	list := []api.HardwareProfile{}
	for profile := range state.HardwareProfiles.All() {
		if len(in.Tags) == 0 || profile.Tags.Match(in.Tags) {
			list = append(list, hardwareView(state, profile))
		}
	}
	slices.SortFunc(list, func(a, b api.HardwareProfile) int { return strings.Compare(a.Name, b.Name) })
	return list, nil
}

// CreateHardwareProfile adds a profile.
func CreateHardwareProfile(tx *store.Tx, in api.NewHardwareProfile) (api.HardwareProfile, error) {
	profile := model.HardwareProfile{Name: in.Name, Description: in.Name + " Nodes", NameFormat: model.DefaultNameFormat, SoftwareOverride: true}
	if in.Defaults {
		nics := tx.Installer().NICs
		if len(nics) == 0 {
			return api.HardwareProfile{}, model.Errorf(model.NetworkNotFound, "--defaults attaches the first provisioning network, and there is none; run 'add-nic --nic DEVICE' first")
		}
		// Univa's rule: an installer on eth1 has nodes on eth0.
		letters := nics[0].Device[:strings.IndexFunc(nics[0].Device+"0", func(r rune) bool { return !unicode.IsLetter(r) })]
		profile.Networks = []model.Attachment{{Device: letters + "0", Network: nics[0].Network}}
		profile.ProvisioningNICs = []netip.Addr{nics[0].IP}
	}
	return changeHardware(tx, profile, in.With)
}

// UpdateHardwareProfile changes a profile. Nodes keep their names and NICs.
func UpdateHardwareProfile(tx *store.Tx, in api.HardwareProfileChange) (api.HardwareProfile, error) {
	profile, err := findHardware(tx.State, in.Name)
	if err != nil {
		return api.HardwareProfile{}, err
	}
	return changeHardware(tx, *profile, in)
}

func changeHardware(tx *store.Tx, profile model.HardwareProfile, in api.HardwareProfileChange) (view api.HardwareProfile, err error) {
	if err := (profileFields{&profile.Name, &profile.Description, &profile.KernelParams, &profile.Tags}).apply(in.ProfileChange); err != nil {
		return view, err
	}
	if other := hardwareNamed(tx.State, profile.Name); other != nil && other.ID != profile.ID {
		return view, model.Errorf(model.HardwareProfileExists, "Hardware profile [%s] already exists; choose another name, or use update-hardware-profile", other.Name)
	}
	assign(&profile.SoftwareOverride, in.SoftwareOverride)
	assign((*string)(&profile.NameFormat), in.NameFormat)
	if err := profile.NameFormat.Check(); err != nil {
		return view, err
	}
	if profile.Networks, err = changeAttachments(tx.State, profile.Networks, in); err != nil {
		return view, err
	}
	if profile.ProvisioningNICs, err = changeProvisioningNICs(tx.State, profile.ProvisioningNICs, in); err != nil {
		return view, err
	}
	if err := tx.Put(&profile); err != nil {
		return view, err
	}
	return hardwareView(tx.State, &profile), nil
}

func changeAttachments(state *store.State, current []model.Attachment, in api.HardwareProfileChange) ([]model.Attachment, error) {
	list := slices.Clone(current)
	for _, spec := range in.DeleteNetworks {
		gone, err := parseAttachment(state, spec)
		if err != nil {
			return nil, err
		}
		list = slices.DeleteFunc(list, func(a model.Attachment) bool { return a == gone })
	}
	for _, spec := range in.AddNetworks {
		added, err := parseAttachment(state, spec)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(list, func(a model.Attachment) bool { return a.Device == added.Device || a.Network == added.Network })
		if i < 0 {
			list = append(list, added)
		} else if list[i] != added {
			return nil, model.Errorf(model.NetworkExists, "The profile already has that device or network; remove it with --delete-network %s", attachmentSpec(state, list[i]))
		}
	}
	slices.SortFunc(list, func(a, b model.Attachment) int { return model.CompareNames(a.Device, b.Device) })
	return list, nil
}

func parseAttachment(state *store.State, spec string) (model.Attachment, error) {
	parts := strings.Split(spec, "/")
	if len(parts) != 3 || !model.Word(parts[2], "-_.:") {
		return model.Attachment{}, model.Errorf(model.InvalidArgument, "%q is not ADDRESS/NETMASK/DEVICE; write it as 10.0.0.0/255.255.255.0/eth0, with the node's device", spec)
	}
	network, err := findNetwork(state, parts[0]+"/"+parts[1])
	if err != nil {
		return model.Attachment{}, err
	}
	return model.Attachment{Device: parts[2], Network: network.ID}, nil
}

func attachmentSpec(state *store.State, a model.Attachment) string {
	return state.Networks.Get(a.Network).String() + "/" + a.Device
}

func changeProvisioningNICs(state *store.State, current []netip.Addr, in api.HardwareProfileChange) ([]netip.Addr, error) {
	list := slices.Clone(current)
	for i, text := range slices.Concat(in.DeleteProvisioningNICs, in.AddProvisioningNICs) {
		addr, err := model.ParseIP(text)
		if err != nil {
			return nil, err
		}
		if state.Nodes.ByIP(addr) != state.Installer() {
			return nil, model.Errorf(model.NICNotFound, "[%s] is not the address of a provisioning interface of the installer; add that interface with add-nic first", addr)
		}
		if i < len(in.DeleteProvisioningNICs) {
			list = slices.DeleteFunc(list, func(other netip.Addr) bool { return other == addr })
		} else if !slices.Contains(list, addr) {
			list = append(list, addr)
		}
	}
	return list, nil
}

func hardwareView(state *store.State, profile *model.HardwareProfile) api.HardwareProfile {
	view := api.HardwareProfile{ID: profile.ID, Name: profile.Name, Description: profile.Description, NameFormat: profile.NameFormat,
		KernelParams: profile.KernelParams, SoftwareOverride: profile.SoftwareOverride, Tags: tagsView(profile.Tags),
		ProvisioningNICs: append([]netip.Addr{}, profile.ProvisioningNICs...), Networks: []string{}}
	for _, attachment := range profile.Networks {
		view.Networks = append(view.Networks, attachmentSpec(state, attachment))
	}
	return view
}
