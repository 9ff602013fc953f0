package screens

import (
	"fmt"
	"slices"
	"strings"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
	"cluster/tortuga/tui/form"
	"cluster/tortuga/tui/pane"
)

type partition struct {
	model.Partition
	profile api.SoftwareProfile
}

func partitions(profiles *pane.List[api.SoftwareProfile]) pane.Pane {
	list := below(&pane.List[partition]{Name: "Partitions", Empty: "None, so an install to disk uses the standard layout.",
		Key: func(p *partition) string { return pane.IDKey(p.profile.ID) + " " + p.Name },
		Columns: []pane.Column[partition]{
			{Title: "NAME", Cell: func(p *partition) string { return p.Name }},
			{Title: "DISK", Cell: func(p *partition) string { return p.Place() }},
			{Title: "MOUNT", Cell: func(p *partition) string { return p.MountPoint }},
			{Title: "TYPE", Spare: 1, Cell: func(p *partition) string { return p.FSType }},
			{Title: "SIZE", Cell: func(p *partition) string { return size(p.Size) }, Compare: func(a, b *partition) int { return a.Size - b.Size }},
			{Cell: func(p *partition) string {
				return strings.TrimSpace(when(p.Preserve, "preserved ") + when(p.Grow, "grows"))
			}},
		}}, profiles, func(p *api.SoftwareProfile) string { return p.Name }, func(p *api.SoftwareProfile) (rows []partition) {
		for _, own := range p.Partitions {
			rows = append(rows, partition{own, *p})
		}
		return rows
	})
	action := func(key, word, help string) pane.Action {
		return pane.Key(key, word, help).Runs("update-software-profile", api.UpdateSoftwareProfile.Operation)
	}
	list.One(action("e", "edit", "Edit the partition").Or("enter"), editPartition)
	list.Any(action("a", "add", "Add a partition"), func() *form.Form {
		profile := profiles.Current()
		if profile == nil {
			return nil
		}
		return form.New("Add a partition to "+profile.Name, profile.Name).
			With(form.Text("Name", "add-partition", "").Required().Explain("What the partition is called.")).With(partitionFields(model.Partition{})...)
	})
	list.Many(action("d", "delete", "Delete partitions").Or("delete"), func(chosen []*partition) *form.Form {
		profile := chosen[0].profile
		target := form.On(joined(chosen, func(p *partition) string { return p.Name })+" of "+profile.Name, profile.Name).At(profile.ID, profile.Revision)
		for _, p := range chosen {
			target.Args = append(target.Args, "--delete-partition", p.Name)
		}
		f := &form.Form{Title: "Delete " + model.Plural(len(chosen), "partition"), Targets: []form.Target{target}}
		return f.Warn("No disk changes now. At a node's next install it is gone, and with it any data that it preserved.")
	})
	return list
}

// diskSelectors says how a profile picks its disks, where it does.
func diskSelectors(profile *api.SoftwareProfile) string {
	var selected []string
	for _, p := range model.Layout(profile.Partitions) {
		if disk, _ := p.Position(); p.Selector() != "" {
			selected = append(selected, fmt.Sprintf("disk %d with %s", disk, p.Selector()))
		}
	}
	return strings.Join(slices.Compact(selected), ", ")
}

// size is as the flags take it.
func size(megabytes int) string {
	if unit, _ := model.ParseSize("1GB"); megabytes > 0 && megabytes%unit == 0 {
		return fmt.Sprintf("%dGB", megabytes/unit)
	}
	return fmt.Sprintf("%dMB", megabytes)
}

func editPartition(p *partition) *form.Form {
	f := form.New("Edit partition "+p.Name+" of "+p.profile.Name, p.profile.Name, "--update-partition", p.Name).
		Edits(p.profile.ID, p.profile.Revision).With(partitionFields(p.Partition)...)
	f.Warning = func() string {
		preserve := f.Field("Preserve")
		return when(preserve.Changed() && preserve.Value() == "no", "Its data will be WIPED at each node's next install.")
	}
	return f
}

func partitionFields(p model.Partition) []*form.Field {
	return []*form.Field{
		form.Text("Disk", "device", p.Device).Explain("Its place, as DISK.NUMBER, such as 1.2 for the second partition of the first disk. For a root image, add which disk that is: 1.2@size<1TB,type=ssd."),
		form.Text("Mount point", "mount-point", p.MountPoint),
		form.Text("File system", "file-system", p.FSType),
		form.Text("Size", "size", when(p.Name != "", size(p.Size))),
		form.Switch("Grow", "grow", p.Grow),
		form.Text("Largest size", "max-size", when(p.MaxSize > 0, size(p.MaxSize))).Hint("no limit"),
		form.Switch("Preserve", "preserve", p.Preserve),
		form.Text("Mount options", "options", p.Options),
		form.Switch("Boot loader", "boot-loader", p.BootLoader),
		form.Text("Disk size", "disk-size", when(p.DiskSize > 0, size(p.DiskSize))),
		form.Text("Direct attachment", "direct-attachment", p.DirectAttachment),
		form.Text("Indirect attachment", "indirect-attachment", p.IndirectAttachment),
		form.Text("SAN volume", "san-volume", p.SANVolume),
	}
}
