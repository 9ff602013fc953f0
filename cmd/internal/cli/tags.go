package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"cluster/tortuga/engine/api"
)

func ucTag() *cobra.Command {
	return family(&cobra.Command{
		Use:   "uc-tag",
		Short: "Tag nodes and profiles",
		Example: "  tortuga uc-tag add --node 'n[001-004]' --tags gpu=a100,row=3\n" +
			"  tortuga uc-tag remove --software-profile compute --tags team\n  tortuga uc-tag list",
	}, addTags(), removeTags(), deleteTags(), listTags())
}

func addTags() *cobra.Command {
	var input api.TagChange
	command := tagCommand(&input, &cobra.Command{Use: "add", Short: "Set tags, replacing their values"})
	tagsFlag(command.Flags(), &input.Set)
	required(command, "tags")
	return command
}

func removeTags() *cobra.Command {
	var input api.TagChange
	command := tagCommand(&input, &cobra.Command{Use: "remove", Short: "Remove tags from the nodes and profiles named"})
	keysFlag(command, &input.Remove)
	return command
}

func keysFlag(command *cobra.Command, keys *[]string) {
	listFlag(command.Flags(), keys, "tags", "the tags, as `KEY`[,KEY]")
	required(command, "tags")
	command.PreRunE = func(*cobra.Command, []string) error {
		if strings.Contains(strings.Join(*keys, ""), "=") {
			return usageError("A tag is removed whatever its value; give its key alone")
		}
		return nil
	}
}

func tagCommand(input *api.TagChange, command *cobra.Command) *cobra.Command {
	command.RunE = run(func(in *invocation) error {
		result, err := call(in, api.ChangeTags, *input)
		in.noteUnmatched(result)
		return err
	})
	flags := command.Flags()
	nodesFlag(flags, &input.Spec, "", "the nodes, as a `NODESPEC`")
	listFlag(flags, &input.SoftwareProfiles, "software-profile", "the software `PROFILE`, or several with commas")
	listFlag(flags, &input.HardwareProfiles, "hardware-profile", "the hardware `PROFILE`, or several with commas")
	command.MarkFlagsOneRequired("node", "software-profile", "hardware-profile")
	return command
}

func deleteTags() *cobra.Command {
	var input api.TagKeys
	command := &cobra.Command{Use: "delete", Short: "Remove tags from everything", RunE: run(func(in *invocation) error {
		if !in.has("force") {
			if err := in.confirm("Remove %s from every node and profile?", strings.Join(input.Keys, ", ")); err != nil {
				return err
			}
		}
		return do(in, api.DeleteTags, input)
	})}
	keysFlag(command, &input.Keys)
	command.Flags().Bool("force", false, "do not ask")
	return command
}

func listTags() *cobra.Command {
	var kinds api.TagKinds
	command := readable(&cobra.Command{Use: "list", Short: "List each tag with what carries it", RunE: run(func(in *invocation) error {
		if in.has("all-resources") {
			kinds = api.TagKinds{}
		}
		return list(in, api.ListTags, kinds, func(use api.TagUse) {
			in.line("%s = %s:", use.Key, use.Value)
			for i, names := range [][]string{use.Nodes, use.SoftwareProfiles, use.HardwareProfiles} {
				if len(names) > 0 {
					in.line("  %s:", [...]string{"nodes", "software profiles", "hardware profiles"}[i])
				}
				for _, name := range names {
					in.line("    - %s", name)
				}
			}
		})
	})})
	flags := command.Flags()
	flags.Bool("all-resources", false, "those of everything (the default)")
	flags.BoolVar(&kinds.Nodes, "nodes", false, "those of nodes")
	flags.BoolVar(&kinds.SoftwareProfiles, "software-profiles", false, "those of software profiles")
	flags.BoolVar(&kinds.HardwareProfiles, "hardware-profiles", false, "those of hardware profiles")
	return command
}
