package provision

import (
	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

// diskInstall is nil for a boot that puts no image onto a disk.
func (b *boot) diskInstall() *api.DiskInstall {
	if b.kit.Method != model.ImageToDisk {
		return nil
	}
	return &api.DiskInstall{UEFI: b.UEFI, KernelParams: b.files().KernelParams, Partitions: b.state.SoftwareProfiles.Get(b.node.SoftwareProfile).Partitions}
}

func (p *Provisioner) installing(token string) (*model.Node, error) {
	b, err := p.bootOf(p.store.View(), token)
	if err != nil || b.kit.Method != model.ImageToDisk {
		return nil, errBadToken
	}
	return b.node, nil
}

// InstallImage is ImageOf for a node that has yet to enrol.
func (p *Provisioner) InstallImage(in api.InstallToken) (api.Image, error) {
	node, err := p.installing(in.Token)
	if err != nil {
		return api.Image{}, err
	}
	return p.ImageOf(node)
}

// ReportInstall is Report for such a node.
func (p *Provisioner) ReportInstall(in api.InstallProgress) error {
	node, err := p.installing(in.Token)
	if err != nil {
		return err
	}
	return p.Report(node.ID, in.Progress)
}
