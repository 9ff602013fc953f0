package cli

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

func installOSKit() *cobra.Command {
	var input api.Import
	var media string
	command := &cobra.Command{
		Use:   "install-os-kit",
		Short: "Import an OS installer or a root image",
		Long: "Import an operating system. The content tells which kind it is: a Red Hat family installer,\n" +
			"Debian's netboot tree, or a root file system for diskless nodes. The engine does the work,\n" +
			"and carries on if this command is interrupted.",
		Example: "  tortuga install-os-kit --media Rocky-9-x86_64-dvd.iso\n" +
			"  tortuga install-os-kit --mirror --media netboot.tar.gz,http://mirror.example.org/debian\n" +
			"  tortuga install-os-kit --media /srv/images/gpu --name gpu",
		RunE: run(func(in *invocation) (err error) {
			for _, location := range model.SplitMedia(media) {
				if !strings.Contains(location, "://") {
					if location, err = filepath.Abs(location); err != nil {
						return err
					}
				}
				input.Media = append(input.Media, location)
			}
			return importMedia(in, input)
		}),
	}
	flags := command.Flags()
	flags.StringVarP(&media, "media", "m", "", "a folder, ISO, tar archive or URL; separate several `MEDIA` with commas")
	flags.StringVar(&input.Name, "name", "", "the kit's `NAME`, to keep several of one OS (default the OS's)")
	flags.BoolVar(&input.Symlinks, "symlinks", false, "link to installer folders instead of copying them")
	flags.BoolVar(&input.Mirror, "mirror", false, "the URL is a repository, to be proxied and cached")
	flags.BoolVar(&input.Force, "force", false, "replace the kit of the same name and version")
	ignored(flags, "no-sync")
	required(command, "media")
	return command
}

func importMedia(in *invocation, input api.Import) error {
	request, err := call(in, api.InstallOSKit, input)
	if err != nil {
		return err
	}
	bar := newBar()
	for err == nil && request.State == model.Pending {
		bar.show(request.Progress.Fraction(), request.Progress.Doing)
		request, err = call(in, api.GetRequest, api.RequestQuery{Target: api.Target{Name: request.ID}, Wait: true})
	}
	bar.clear()
	switch {
	case err != nil:
		return errors.New("the engine has ended; it resumes the import when it next starts, as get-kit-list will show")
	case request.Error != nil:
		return request.Error
	}
	in.line("Installed OS kit [%s] (%s, %s)", request.OSKit.Spec, request.OSKit.Arch, request.OSKit.Method)
	for _, mirror := range request.OSKit.Mirrors {
		in.line("Nodes get packages from %s through the installer's cache", mirror)
	}
	return nil
}

func getKitList() *cobra.Command {
	command := readable(&cobra.Command{
		Use:   "get-kit-list",
		Short: "List the OS kits",
		RunE: run(func(in *invocation) error {
			return list(in, api.ListOSKits, api.None{}, func(kit api.OSKit) { in.line("%s", kit.Spec) })
		}),
	})
	ignored(command.Flags(), "os")
	return command
}

func enableComponent() *cobra.Command {
	return componentCommand(api.EnableComponent, &cobra.Command{
		Use:     "enable-component [KIT] COMPONENT",
		Short:   "Start a service: dhcpd (with TFTP and HTTP) or dns",
		Example: "  tortuga enable-component -p dhcpd",
	})
}

func disableComponent() *cobra.Command {
	return componentCommand(api.DisableComponent, &cobra.Command{Use: "disable-component [KIT] COMPONENT", Short: "Stop a service"})
}

func componentCommand(route api.Route[api.ComponentChoice, api.None], command *cobra.Command) *cobra.Command {
	var input api.ComponentChoice
	var installer bool
	command.Args = cobra.RangeArgs(1, 2)
	command.RunE = run(func(in *invocation) error {
		if installer == (input.SoftwareProfile != "") {
			return usageError("Say where the component runs: -p for the installer, or --software-profile")
		} else if installer {
			input.SoftwareProfile = model.InstallerProfile
		}
		if input.Component = in.args[len(in.args)-1]; len(in.args) == 2 {
			input.Kit = in.args[0]
		}
		return do(in, route, input)
	})
	flags := command.Flags()
	flags.BoolVarP(&installer, "installer", "p", false, "on the installer")
	flags.StringVar(&input.SoftwareProfile, "software-profile", "", "on this software `PROFILE`")
	ignored(flags, "no-sync")
	return command
}
