package answers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

const debianAgent = "/" + api.AgentFile

const choosePreseedDisk = "disk=/dev/$(" + debianAgent + " disk 1) && debconf-set partman-auto/disk $disk && debconf-set grub-installer/bootdev $disk"

// preseedArgs carry the network settings, which the installer needs before it
// can fetch the preseed. It keeps what follows "---" for the installed system.
func (in Install) preseedArgs() []string {
	link := in.Links[0]
	host, domain, _ := strings.Cut(in.FQDN, ".")
	args := []string{"auto=true", "priority=critical", "url=" + in.AnswersURL, "interface=auto", in.bootInterface(),
		"hostname=" + host, "domain=" + domain}
	if !link.DHCP {
		args = append(args, "netcfg/disable_autoconfig=true", "netcfg/confirm_static=true", "netcfg/get_ipaddress="+link.Address.Addr().String(),
			"netcfg/get_netmask="+model.Netmask(link.Address), "netcfg/get_gateway="+link.Gateway.String())
	}
	if in.NameServer.IsValid() {
		args = append(args, "netcfg/get_nameservers="+in.NameServer.String())
	}
	return append(args, "---", in.KernelParams)
}

// DebianHooks are scripts for the installer's initrd. They use its plug-in
// folders instead of early_command and late_command, which belong to the template;
// the numbers put the guard before the first and the install after the second.
func (in Install) DebianHooks() []api.File {
	hook := func(path, arguments string) api.File {
		script := fmt.Sprintf("#!/bin/sh\nexec log-output -t tortuga %s %s --join %s\n", debianAgent, arguments, in.Join)
		return api.File{Path: path, Mode: 0o755, Data: []byte(script)}
	}
	return []api.File{
		hook("lib/partman/init.d/00tortuga", "guard"),
		hook("usr/lib/finish-install.d/20tortuga", "install --root /target"),
	}
}

// recipe is a partman-auto recipe. Each entry starts with its least size, a
// weight for sharing out the rest, and its greatest size.
func (in Install) recipe() string {
	const efiMount = "/boot/efi"
	layout := model.Layout(in.Software.Partitions)
	entries := []string{"tortuga ::"}
	if !in.UEFI {
		entries = append(entries, "1 1 1 free $iflabel{ gpt } $reusemethod{ } method{ biosgrub } .")
	} else if !slices.ContainsFunc(layout, func(p model.Partition) bool { return p.MountPoint == efiMount }) {
		layout = slices.Insert(layout, 0, model.Partition{MountPoint: efiMount, Size: 538})
	}
	for _, p := range layout {
		sizes := fmt.Sprintf("%d %[1]d %[1]d", p.Size)
		if p.Grow {
			sizes = fmt.Sprintf("%d %d %d", max(p.Size, 100), max(p.Size, 100)+100_000, cmp.Or(p.MaxSize, -1))
		} else if p.Size == 0 {
			sizes = "512 20000 4096"
		}
		switch {
		case p.FSType == model.Swap:
			entries = append(entries, sizes+" linux-swap method{ swap } format{ } .")
		case p.MountPoint == efiMount && in.UEFI:
			entries = append(entries, sizes+" free $iflabel{ gpt } $reusemethod{ } method{ efi } format{ } .")
		case p.MountPoint != efiMount:
			entries = append(entries, sizes+" "+fileSystemEntry(p))
		}
	}
	return strings.Join(entries, " \\\n    ")
}

func fileSystemEntry(p model.Partition) string {
	entry := fmt.Sprintf("%s method{ format } format{ } use_filesystem{ } filesystem{ %[1]s } mountpoint{ %s }", p.FSType, p.MountPoint)
	for option := range strings.FieldsFuncSeq(p.Options, func(r rune) bool { return r == ',' }) {
		entry += fmt.Sprintf(" options/%s{ %s }", strings.ReplaceAll(option, "/", "_"), option)
	}
	return entry + " ."
}
