package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

const powerControl = "by hand, or set the default adapter's host_hook_script"

func rebootNode() *cobra.Command {
	var input api.Reboot
	command := &cobra.Command{
		Use:   "reboot-node",
		Short: "Restart nodes, or wipe and reinstall them",
		Long: "Restart nodes through their agents, or else their adapters or the host hook. With --reinstall,\n" +
			"a node whose OS is on disk is WIPED at its next network boot, if that comes within a day.",
		Example: "  tortuga reboot-node --node 'n[001-004]' --reinstall",
		RunE: run(func(in *invocation) error {
			result, err := call(in, api.RebootNodes, input)
			if err != nil || !input.Reinstall {
				return in.reached(result, err, "No agent is connected on %s; restart "+powerControl)
			}
			in.noteReinstall(result)
			return nil
		}),
	}
	nodesFlag(command.Flags(), &input.Spec, "", "the nodes, as a `NODESPEC`")
	command.Flags().BoolVar(&input.Reinstall, "reinstall", false, "install the OS again")
	required(command, "node")
	return command
}

func (in *invocation) noteReinstall(result api.PowerResult) {
	if in.noteUnmatched(result.Selection); len(result.Unreachable) > 0 {
		in.note("The reinstall happens at the next network boot, but no agent is connected on %s; restart by hand.", model.Fold(result.Unreachable))
	}
}

func (in *invocation) reached(result api.PowerResult, err error, complaint string) error {
	if in.noteUnmatched(result.Selection); err != nil || len(result.Unreachable) == 0 {
		return err
	}
	return model.Errorf(model.OperationFailed, complaint, model.Fold(result.Unreachable))
}

func shutdownNode() *cobra.Command {
	var input api.NodeChoice
	return onNodes(&input.Spec, &cobra.Command{
		Use:     "shutdown-node",
		Short:   "Shut nodes down; their records stay",
		Long:    "Shut nodes down through their agents, or else the host hook. An instance is stopped by its\nadapter, and its disks stay. The records stay too.",
		Example: "  tortuga shutdown-node --node 'n[001-004]'",
		RunE: run(func(in *invocation) error {
			result, err := call(in, api.ShutdownNodes, input)
			return in.reached(result, err, "No agent is connected on %s; shut down "+powerControl)
		}),
	})
}

func startupNode() *cobra.Command {
	var input api.Startup
	command := onNodes(&input.Spec, &cobra.Command{
		Use:   "startup-node",
		Short: "Power nodes on, or launch their instances",
		Long: "Power nodes on through their adapters or the host hook. In a hardware profile that launches instances,\n" +
			"a node without one gets one: a placeholder, or one whose instance failed or has gone.",
		Example: "  tortuga startup-node --node 'n[001-004]'\n  tortuga startup-node --node vm-01 --destination kvm2",
		RunE: run(func(in *invocation) error {
			result, err := call(in, api.StartupNodes, input)
			for _, id := range result.Requests {
				in.note("Launching; 'get-node-requests -r %s' says how far that has come.", id)
			}
			return in.reached(result, err, "Nothing here can power on %s; do that "+powerControl)
		}),
	})
	destinationFlag(command.Flags(), &input.Destinations)
	inert(command.Flags(), "boot-method")
	return command
}

func destinationFlag(flags *pflag.FlagSet, destinations *[]string) {
	flags.StringSliceVar(destinations, "destination", nil, "the hypervisor or zone, by `NAME`; with commas, those to try in order")
}

func onNodes(spec *string, command *cobra.Command) *cobra.Command {
	nodesFlag(command.Flags(), spec, "", "the nodes, as a `NODESPEC`")
	required(command, "node")
	return command
}
