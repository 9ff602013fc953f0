package provision

import (
	"cluster/tortuga/engine/api"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// diskInstall is nil for a boot that puts no image onto a disk.
func (b *boot) diskInstall() *api.DiskInstall {
	if b.kit.Method != model.ImageToDisk {
		return nil
	}
	return &api.DiskInstall{KernelParams: b.files().KernelParams, Partitions: b.state.SoftwareProfiles.Get(b.node.SoftwareProfile).Partitions}
}

func (p *Provisioner) installing(state *store.State, token string) (*boot, error) {
	b, err := p.bootOf(state, token)
	if err != nil || b.kit.Method != model.ImageToDisk {
		return nil, errBadToken
	}
	return b, nil
}

// InstallImage is ImageOf for a node that has yet to enrol.
func (p *Provisioner) InstallImage(in api.InstallToken) (api.Image, error) {
	b, err := p.installing(p.store.View(), in.Token)
	if err != nil {
		return api.Image{}, err
	}
	return p.ImageOf(b.node)
}

// DiskInstall is the layout as it is now. An admin may have had a partition preserved since the boot began.
func (p *Provisioner) DiskInstall(in api.InstallToken) (api.DiskInstall, error) {
	b, err := p.installing(p.store.View(), in.Token)
	if err != nil {
		return api.DiskInstall{}, err
	}
	return *b.diskInstall(), nil
}

// ReportInstall is Report for such a node. A refusal, or the failure of the
// last attempt, ends the grant, so that no further boot hides the cause.
func (p *Provisioner) ReportInstall(in api.InstallProgress) error {
	b, err := p.installing(p.store.View(), in.Token)
	switch {
	case err != nil:
		return err
	case in.Stage == model.StageDisks:
		p.Saw(b.node.ID, in.Stage, nodeText(in.Detail))
		return nil
	case in.Stage != model.StageFailed || !in.Refused && b.node.Wipe.Attempts < maxAttempts:
		return p.Report(b.node.ID, in.Progress)
	}
	p.Saw(b.node.ID, in.Stage, nodeText(in.Detail))
	return p.store.Update(func(tx *store.Tx) error {
		b, err := p.installing(tx.State, in.Token)
		if err != nil {
			return err
		}
		message := nodeText(in.Detail) + "; then run 'reboot-node --reinstall --node " + model.ShortName(b.node.Name) + "'"
		if b.node.Wipe.BlankOnly {
			message += ", which wipes this discovered machine even if it holds data"
		}
		state := model.Failed
		if in.Refused && b.node.Identity != nil {
			state = model.Expired // its old system will start again, whose agent would lift an Error
		}
		node := b.node.Entering(state, message, tx.Now)
		node.Wipe = nil
		return tx.Put(node)
	})
}
