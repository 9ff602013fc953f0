package inventory

import (
	"slices"
	"strings"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// profileFields points at what both kinds of profile have.
type profileFields struct {
	name, description, kernelParams *string
	tags                            *model.Tags
}

func (p profileFields) apply(in api.ProfileChange) error {
	if *p.name == model.InstallerProfile && in.NewName != nil {
		return model.Errorf(model.OperationFailed, "Profile [%s] is reserved for the installer and keeps its name", *p.name)
	}
	assign(p.name, in.NewName)
	assign(p.description, in.Description)
	assign(p.kernelParams, in.KernelParams)
	*p.tags = p.tags.With(in.Tags, in.RemoveTags)
	if err := model.CheckName(*p.name); err != nil {
		return err
	}
	return model.CheckKernelParams(*p.kernelParams)
}

func hardwareNamed(state *store.State, name string) *model.HardwareProfile {
	return state.HardwareProfiles.Find(func(p *model.HardwareProfile) bool { return strings.EqualFold(p.Name, name) })
}

func softwareNamed(state *store.State, name string) *model.SoftwareProfile {
	return state.SoftwareProfiles.Find(func(p *model.SoftwareProfile) bool { return strings.EqualFold(p.Name, name) })
}

func findHardware(state *store.State, name string) (*model.HardwareProfile, error) {
	if profile := hardwareNamed(state, name); profile != nil {
		return profile, nil
	}
	return nil, model.Errorf(model.HardwareProfileNotFound, "Hardware profile [%s] not found; get-hardware-profile-list shows those there are", name)
}

// FindSoftware looks a software profile up by name, in any letter case.
func FindSoftware(state *store.State, name string) (*model.SoftwareProfile, error) {
	if profile := softwareNamed(state, name); profile != nil {
		return profile, nil
	}
	return nil, model.Errorf(model.SoftwareProfileNotFound, "Software profile [%s] not found; get-software-profile-list shows those there are", name)
}

// profilePair is a hardware and a software profile that nodes may share.
type profilePair struct {
	hardware *model.HardwareProfile
	software *model.SoftwareProfile
}

func (p profilePair) mapped() bool {
	return slices.Contains(p.software.HardwareProfiles, p.hardware.ID)
}

func findPair(state *store.State, in api.Mapping) (pair profilePair, err error) {
	if pair.software, err = FindSoftware(state, in.SoftwareProfile); err != nil {
		return pair, err
	}
	if pair.hardware, err = findHardware(state, in.HardwareProfile); err != nil {
		return pair, err
	}
	if pair.hardware.Name == model.InstallerProfile || pair.software.Name == model.InstallerProfile {
		return pair, model.Errorf(model.OperationFailed, "The [%s] profiles are reserved for the installer; create other profiles for nodes", model.InstallerProfile)
	}
	return pair, nil
}

// SetMapping lets nodes be added with a pair of profiles. Repeating it is harmless.
func SetMapping(tx *store.Tx, in api.Mapping) (api.None, error) {
	pair, err := findPair(tx.State, in)
	if err != nil || pair.mapped() {
		return api.None{}, err
	}
	software := *pair.software
	software.HardwareProfiles = append(slices.Clip(software.HardwareProfiles), pair.hardware.ID)
	return api.None{}, tx.Put(&software)
}

// DeleteMapping stops further adds with a pair of profiles. Its nodes stay.
func DeleteMapping(tx *store.Tx, in api.Mapping) (api.None, error) {
	pair, err := findPair(tx.State, in)
	if err != nil {
		return api.None{}, err
	}
	if !pair.mapped() {
		return api.None{}, model.Errorf(model.MappingNotFound, "Software profile [%s] is not mapped to hardware profile [%s], so there is nothing to delete", pair.software.Name, pair.hardware.Name)
	}
	software := *pair.software
	software.HardwareProfiles = slices.DeleteFunc(slices.Clone(software.HardwareProfiles), func(id model.ID) bool { return id == pair.hardware.ID })
	return api.None{}, tx.Put(&software)
}
