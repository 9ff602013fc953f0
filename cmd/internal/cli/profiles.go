package cli

import (
	"github.com/spf13/cobra"

	"cluster/tortuga/engine/api"
)

// named makes a command take its profile as --name or as its one argument.
func named(command *cobra.Command, name *string, body func(*invocation) error) *cobra.Command {
	command.Use += " NAME"
	command.Args = cobra.MaximumNArgs(1)
	command.Flags().StringVar(name, "name", "", "the profile's `NAME`, in place of the argument")
	command.RunE = run(func(in *invocation) error {
		if (*name == "") == (len(in.args) == 0) {
			return usageError("Give the profile's name once, as the argument or with --name")
		} else if *name == "" {
			*name = in.args[0]
		}
		return body(in)
	})
	return command
}

func profileFlags(command *cobra.Command, change *api.ProfileChange) {
	flags := command.Flags()
	optional(flags, &change.Description, "description", verbatim, "what the profile is for, as `TEXT`")
	optional(flags, &change.KernelParams, "kernel-parameters", verbatim, "kernel `ARGUMENTS`; a software profile's replace the hardware profile's")
	tagsFlag(flags, &change.Tags)
}

func profileUpdateFlags(command *cobra.Command, change *api.ProfileChange) {
	optional(command.Flags(), &change.NewName, "new-name", verbatim, "rename the profile to `NAME`")
	command.Flags().StringSliceVar(&change.RemoveTags, "remove-tags", nil, "remove tags, as `KEY`[,KEY]")
}

func profileList[Profile any](kind string, route api.Route[api.TagFilter, []Profile], name func(Profile) string) *cobra.Command {
	var filter api.TagFilter
	command := readable(&cobra.Command{
		Use:   "get-" + kind + "-profile-list",
		Short: "List the " + kind + " profiles; with --json, in full",
		RunE: run(func(in *invocation) error {
			return list(in, route, filter, func(profile Profile) { in.line("%s", name(profile)) })
		}),
	})
	tagFilterFlag(command.Flags(), &filter.Tags)
	return command
}

func setProfileMapping() *cobra.Command {
	return mappingCommand(api.SetMapping, &cobra.Command{
		Use:     "set-profile-mapping",
		Short:   "Let nodes be added with a pair of profiles",
		Example: "  tortuga set-profile-mapping --software-profile compute --hardware-profile rack1",
	})
}

func deleteProfileMapping() *cobra.Command {
	return mappingCommand(api.DeleteMapping, &cobra.Command{Use: "delete-profile-mapping", Short: "Undo set-profile-mapping; existing nodes stay"})
}

func mappingCommand(route api.Route[api.Mapping, api.None], command *cobra.Command) *cobra.Command {
	var input api.Mapping
	command.RunE = run(func(in *invocation) error { return do(in, route, input) })
	pairFlags(command, &input.SoftwareProfile, &input.HardwareProfile)
	required(command, "software-profile", "hardware-profile")
	return command
}

func pairFlags(command *cobra.Command, software, hardware *string) {
	command.Flags().StringVar(software, "software-profile", "", "the software `PROFILE`")
	command.Flags().StringVar(hardware, "hardware-profile", "", "the hardware `PROFILE`")
}
