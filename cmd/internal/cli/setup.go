package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/tui"
)

func setup() *cobra.Command {
	var input api.Setup
	command := &cobra.Command{
		Use:     "setup",
		Short:   "Prepare this machine as the installer",
		Long:    "Prepare $TORTUGA_ROOT. Without flags it opens the wizard; with any, the rest take their defaults.",
		Example: "  tortuga setup --defaults\n  tortuga setup --admin-password @password.txt --dns-zone hpc.example.org",
		RunE: run(func(in *invocation) (err error) {
			if in.command.Flags().NFlag() == 0 && interactive() {
				return openWorkbench(in)
			} else if in.command.Flags().NFlag() == 0 {
				return usageError("The wizard needs a terminal; use --defaults, or answer with flags")
			}
			if input.AdminPassword, err = secret(input.AdminPassword); err != nil {
				return err
			}
			if input.Depot != "" {
				if input.Depot, err = filepath.Abs(input.Depot); err != nil {
					return err
				}
			}
			if err := in.connectOrCreate(); err != nil {
				return err
			}
			result, err := call(in, api.RunSetup, input)
			if err != nil {
				return err
			}
			in.line("Tortuga is set up in %s.", in.root)
			if result.PasswordFile != "" {
				in.line("The password of [%s] is in %s.", result.AdminName, result.PasswordFile)
			}
			in.line("To run commands by their bare names, add %s to PATH.", in.root.Bin())
			return nil
		}),
	}
	flags := command.Flags()
	flags.Bool("defaults", false, "take every default, and generate the admin's password")
	flags.BoolVar(&input.Force, "force", false, "change the settings of a root that is set up; nodes and kits are kept")
	flags.StringVar(&input.AdminName, "admin-username", "", "the first admin's `NAME` (default admin)")
	flags.StringVar(&input.AdminPassword, "admin-password", "", "the first admin's `PASSWORD`, or @FILE")
	flags.StringVar(&input.Depot, "depot", "", "the `FOLDER` for OS kits (default $TORTUGA_ROOT/depot)")
	flags.StringVar(&input.DNSZone, "dns-zone", "", "the nodes' DNS `ZONE` (default private)")
	flags.StringSliceVar(&input.Forwarders, "dns-forwarder", nil, "the name server, as `ADDRESS`[:PORT], for other names (default from /etc/resolv.conf)")
	flags.Uint16Var(&input.Ports.API, "api-port", 0, "the `PORT` for agents (default 8443)")
	flags.Uint16Var(&input.Ports.HTTP, "http-port", 0, "the `PORT` for boot files and repositories (default 8008)")
	flags.Uint16Var(&input.Ports.DHCP, "dhcp-port", 0, "for tests: the DHCP `PORT` (default 67)")
	flags.Uint16Var(&input.Ports.TFTP, "tftp-port", 0, "for tests: the TFTP `PORT` (default 69)")
	flags.Uint16Var(&input.Ports.DNS, "dns-port", 0, "for tests: the DNS `PORT` (default 53)")
	ignored(flags, "i-accept-the-eula")
	return command
}

func openWorkbench(in *invocation) error {
	if !interactive() {
		return in.command.Help()
	}
	if err := in.connectOrCreate(); err != nil {
		return err
	}
	return tui.Run(in.ctx, in.client, "")
}
