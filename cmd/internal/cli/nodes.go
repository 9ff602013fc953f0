package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

func updateNodeStatus() *cobra.Command {
	var input api.StatusChange
	command := &cobra.Command{
		Use:     "update-node-status",
		Short:   "Set nodes' state by hand, or call off their install",
		Long:    "Set nodes' state by hand. Installed, Provisioned and --boot-from 1 each withdraw a pending wipe.",
		Example: "  tortuga update-node-status --node n001 --status Installed",
		RunE: run(func(in *invocation) error {
			if input.State == "" && input.BootFromDisk == nil {
				input.State = string(model.Installed)
			}
			result, err := call(in, api.SetNodeStatus, input)
			noteUnmatched(result)
			return err
		}),
	}
	flags := command.Flags()
	nodesFlag(flags, &input.Spec, "", "the nodes, as a `NODESPEC`")
	flags.StringVar(&input.State, "status", "", "the `STATE` (default Installed, unless --boot-from is given)")
	optional(flags, &input.BootFromDisk, "boot-from", func(text string) (bool, error) {
		if text != "0" && text != "1" {
			return false, usageError("give 1 for the disk or 0 for the network")
		}
		return text == "1", nil
	}, "`1|0`: boot from the disk or the network")
	required(command, "node")
	return command
}

func rebootNode() *cobra.Command {
	var input api.Reboot
	command := &cobra.Command{
		Use:   "reboot-node",
		Short: "Restart nodes, or wipe and reinstall them",
		Long: "Restart nodes through their agents. With --reinstall, a node whose OS is on disk is WIPED at its\n" +
			"next network boot, if that comes within a day.",
		Example: "  tortuga reboot-node --node 'n[001-004]' --reinstall",
		RunE: run(func(in *invocation) error {
			result, err := call(in, api.RebootNodes, input)
			noteUnmatched(result.Selection)
			switch {
			case err != nil || len(result.Unreachable) == 0:
				return err
			case !input.Reinstall:
				return model.Errorf(model.OperationFailed, "No agent is connected on %s; restart by hand", model.Fold(result.Unreachable))
			}
			note("The reinstall happens at the next network boot, but no agent is connected on %s; restart by hand.", model.Fold(result.Unreachable))
			return nil
		}),
	}
	nodesFlag(command.Flags(), &input.Spec, "", "the nodes, as a `NODESPEC`")
	command.Flags().BoolVar(&input.Reinstall, "reinstall", false, "install the OS again")
	required(command, "node")
	return command
}

func deleteNode() *cobra.Command {
	var input api.Deletion
	var flagged []string
	command := &cobra.Command{
		Use:     "delete-node NODESPEC...",
		Short:   "Forget nodes",
		Long:    "Forget nodes: their addresses, names and certificates end. The machines are not touched.\nThe nodespec - reads names from standard input.",
		Example: "  tortuga delete-node 'n[060-064]'",
		Args:    cobra.ArbitraryArgs,
		RunE: run(func(in *invocation) error {
			specs := slices.Concat(flagged, in.args)
			if len(specs) == 0 {
				return usageError("Say which nodes to delete")
			}
			if i := slices.Index(specs, "-"); i >= 0 {
				text, err := readText("-")
				if err != nil {
					return err
				}
				specs = slices.Replace(specs, i, i+1, strings.Fields(text)...)
			}
			input.Spec = strings.Join(specs, ",")
			result, err := call(in, api.DeleteNodes, input)
			noteUnmatched(result)
			return err
		}),
	}
	command.Flags().StringArrayVar(&flagged, "node", nil, "the nodes, as a `NODESPEC`, in place of the arguments")
	alias(command.Flags(), "name", "node")
	command.Flags().BoolVar(&input.Force, "force", false, "pass a soft lock or the profile's minimum")
	return command
}

func noteUnmatched(selection api.Selection) {
	if len(selection.Unmatched) > 0 {
		note("No node is called %s; the command went ahead with the others.", model.Fold(selection.Unmatched))
	}
}
