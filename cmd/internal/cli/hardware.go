package cli

import (
	"strconv"

	"github.com/spf13/cobra"

	"cluster/tortuga/engine/api"
)

func createHardwareProfile() *cobra.Command {
	var input api.NewHardwareProfile
	command := named(&cobra.Command{
		Use:     "create-hardware-profile",
		Short:   "Create a profile that says where nodes are and how they are named",
		Example: "  tortuga create-hardware-profile rack1 --defaults --name-format 'n#NNN'",
	}, &input.Name, func(in *invocation) error { return do(in, api.CreateHardwareProfile, input) })
	command.Flags().BoolVar(&input.Defaults, "defaults", false, "attach the first provisioning network")
	hardwareFlags(command, &input.With)
	return command
}

func updateHardwareProfile() *cobra.Command {
	var input api.HardwareProfileChange
	command := named(&cobra.Command{
		Use:     "update-hardware-profile",
		Short:   "Change a hardware profile",
		Example: "  tortuga update-hardware-profile rack1 --kernel-parameters console=ttyS0,115200",
	}, &input.Name, func(in *invocation) error { return do(in, api.UpdateHardwareProfile, input) })
	hardwareFlags(command, &input)
	profileUpdateFlags(command, &input.ProfileChange)
	flags := command.Flags()
	flags.StringArrayVar(&input.DeleteNetworks, "delete-network", nil, "detach `ADDRESS/NETMASK/DEVICE`")
	flags.StringArrayVar(&input.DeleteProvisioningNICs, "delete-provisioning-nic", nil, "undo --add-provisioning-nic `ADDRESS`")
	return command
}

func hardwareFlags(command *cobra.Command, change *api.HardwareProfileChange) {
	profileFlags(command, &change.ProfileChange)
	flags := command.Flags()
	optional(flags, &change.NameFormat, "name-format", verbatim, "the `FORMAT` of node names: #NN counts, #RR is the rack (default compute-#NN)")
	optional(flags, &change.SoftwareOverride, "software-override-allowed", strconv.ParseBool, "whether a software profile's kernel parameters win, `true|false`")
	flags.StringArrayVar(&change.AddNetworks, "add-network", nil, "attach `ADDRESS/NETMASK/DEVICE`, where DEVICE is on the node")
	flags.StringArrayVar(&change.AddProvisioningNICs, "add-provisioning-nic", nil, "the installer `ADDRESS` that serves nodes behind a relay")
}

func getHardwareProfileList() *cobra.Command {
	return profileList("hardware", api.ListHardwareProfiles, func(p api.HardwareProfile) string { return p.Name })
}
