package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

func getInstallerNode() *cobra.Command {
	return readable(&cobra.Command{
		Use:     "get-installer-node",
		Short:   "Print the installer's name",
		Example: "  tortuga get-installer-node",
		RunE: run(func(in *invocation) error {
			return showInstaller(in, func(installer api.Installer) string { return installer.Name })
		}),
	})
}

func showInstaller(in *invocation, part func(api.Installer) string) error {
	installer, err := call(in, api.GetInstaller, api.None{})
	if err != nil {
		return err
	}
	return in.show("", installer, func() { in.line("%s", part(installer)) })
}

func setInstallerHostname() *cobra.Command {
	command := &cobra.Command{
		Use:     "set-installer-hostname NAME",
		Short:   "Change the name that Tortuga knows the installer by",
		Long:    "Change the name that Tortuga knows the installer by. The machine's own host name stays as it is.",
		Example: "  tortuga set-installer-hostname --public head.example.org",
		Args:    cobra.ExactArgs(1),
		RunE: run(func(in *invocation) error {
			if in.has("public") {
				return do(in, api.UpdateInstaller, api.InstallerChange{PublicName: in.args[0]})
			}
			return do(in, api.UpdateInstaller, api.InstallerChange{Name: in.args[0]})
		}),
	}
	command.Flags().Bool("public", false, "set the name that is used from outside, which the API's certificate then has")
	return command
}

func genconfig() *cobra.Command {
	return &cobra.Command{
		Use:     "genconfig COMPONENT",
		Short:   "For older scripts: the services have no files to write",
		Example: "  tortuga genconfig dns",
		Args:    cobra.ExactArgs(1),
		RunE: run(func(in *invocation) error {
			components, err := call(in, api.ListComponents, api.ComponentFilter{})
			if err == nil && !slices.ContainsFunc(components, func(component api.Component) bool { return component.Name == in.args[0] }) {
				err = model.Errorf(model.ComponentNotFound, "Component [%s] not found; get-component-list shows those there are", in.args[0])
			}
			return err
		}),
	}
}
