package cli

import (
	"github.com/spf13/cobra"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

const powerControl = "by hand, or set the default adapter's host_hook_script"

func rebootNode() *cobra.Command {
	var input api.Reboot
	command := &cobra.Command{
		Use:   "reboot-node",
		Short: "Restart nodes, or wipe and reinstall them",
		Long: "Restart nodes through their agents, or else the host hook. With --reinstall, a node whose OS is\n" +
			"on disk is WIPED at its next network boot, if that comes within a day.",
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
	return powerCommand(api.ShutdownNodes, "No agent is connected on %s; shut down "+powerControl, &cobra.Command{
		Use:     "shutdown-node",
		Short:   "Shut nodes down; their records stay",
		Long:    "Shut nodes down through their agents, or else the host hook. Their records stay.",
		Example: "  tortuga shutdown-node --node 'n[001-004]'",
	})
}

func startupNode() *cobra.Command {
	command := powerCommand(api.StartupNodes, "Nothing here can power on %s; do that "+powerControl, &cobra.Command{
		Use:     "startup-node",
		Short:   "Power nodes on, through the host hook",
		Example: "  tortuga adapter-mgmt create -r default -p Default -s host_hook_script=power.sh\n  tortuga startup-node --node 'n[001-004]'",
	})
	inert(command.Flags(), "destination", "boot-method")
	return command
}

func powerCommand(route api.Route[api.NodeChoice, api.PowerResult], complaint string, command *cobra.Command) *cobra.Command {
	var input api.NodeChoice
	command.RunE = run(func(in *invocation) error {
		result, err := call(in, route, input)
		return in.reached(result, err, complaint)
	})
	nodesFlag(command.Flags(), &input.Spec, "", "the nodes, as a `NODESPEC`")
	required(command, "node")
	return command
}
