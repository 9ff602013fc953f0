package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

func addNIC() *cobra.Command {
	var input api.NewNIC
	var address, netmask string
	var autodetect bool
	command := &cobra.Command{
		Use:     "add-nic",
		Short:   "Provision nodes through an interface of the installer",
		Example: "  tortuga add-nic --nic eth1",
		RunE: run(func(in *invocation) error {
			if autodetect == (input.Device != "") {
				return usageError("Give --nic DEVICE, or --autodetect to list the interfaces")
			} else if autodetect {
				return listUnmanaged(in)
			}
			if address != "" {
				input.Address = address + "/" + netmask
			}
			network, err := call(in, api.AddNIC, input)
			if err == nil {
				in.line("Adding network [%s/%s]", network.Address, network.Netmask)
				in.line("Adding provisioning NIC [%s] with address [%s]", network.Installer.Device, network.Installer.IP)
			}
			return err
		}),
	}
	flags := command.Flags()
	flags.StringVar(&input.Device, "nic", "", "the `DEVICE`, such as eth1, eth1.100 or eth1:0")
	flags.BoolVar(&autodetect, "autodetect", false, "list the interfaces that could be added")
	flags.StringVar(&address, "ip-address", "", "the installer's `ADDRESS`, if the interface has several or none yet")
	flags.StringVar(&netmask, "netmask", "", "its `NETMASK` or prefix length")
	flags.BoolVar(&input.Force, "force", false, "accept the interface of the default route")
	ignored(flags, "no-sync")
	command.MarkFlagsRequiredTogether("ip-address", "netmask")
	return command
}

func listUnmanaged(in *invocation) error {
	interfaces, err := call(in, api.ListInterfaces, api.None{})
	if err != nil {
		return err
	}
	var names []string
	for _, found := range interfaces {
		if !found.Managed && !found.Loopback && found.PortOf == "" {
			names = append(names, found.Name)
		}
	}
	in.line("The following NICs are not currently managed: %s", strings.Join(names, " "))
	return nil
}

func addNetwork() *cobra.Command {
	return networkCommand(api.AddNetwork, &cobra.Command{
		Use:     "add-network",
		Short:   "Add a network that the installer reaches through a DHCP relay",
		Example: "  tortuga add-network --network 10.2.0.0/24 --gateway 10.2.0.254",
	})
}

func updateNetwork() *cobra.Command {
	return networkCommand(api.UpdateNetwork, &cobra.Command{
		Use:     "update-network",
		Short:   "Change a network's gateway or where its addresses start",
		Example: "  tortuga update-network --network 10.0.0.0/24 --start-ip 10.0.0.100",
	})
}

func networkCommand(route api.Route[api.NetworkChange, api.Network], command *cobra.Command) *cobra.Command {
	var input api.NetworkChange
	var address, netmask string
	command.RunE = run(func(in *invocation) error {
		if address != "" {
			input.Network = address + "/" + netmask
		}
		return do(in, route, input)
	})
	flags := command.Flags()
	flags.StringVar(&input.Network, "network", "", "the network, as `ADDRESS/NETMASK` or ADDRESS/LENGTH")
	flags.StringVar(&address, "address", "", "the network's `ADDRESS`, with --netmask in place of --network")
	flags.StringVar(&netmask, "netmask", "", "the network's `NETMASK`")
	optional(flags, &input.Name, "name", verbatim, "its `NAME`")
	optional(flags, &input.Gateway, "gateway", verbatim, "the nodes' default router, an `ADDRESS` (default the installer)")
	optional(flags, &input.StartIP, "start-ip", verbatim, "the first `ADDRESS` to give to nodes")
	optional(flags, &input.Increment, "increment", parseNumber, "the `STEP` between nodes' addresses (default 1)")
	command.MarkFlagsOneRequired("network", "address")
	command.MarkFlagsMutuallyExclusive("network", "address")
	command.MarkFlagsRequiredTogether("address", "netmask")
	return command
}

func getNetworkList() *cobra.Command {
	return readable(&cobra.Command{
		Use:   "get-network-list",
		Short: "List the networks",
		RunE: run(func(in *invocation) error {
			found := in.wantsJSON()
			err := list(in, api.ListNetworks, api.None{}, func(network api.Network) {
				found = true
				in.line("- Network: %s/%s", network.Address, network.Netmask)
				in.line("  - Name: %s", network.Name)
				// Every network is of this one kind: Tortuga, not another server, assigns its addresses.
				in.line("  - Type: provision")
				in.line("  - DHCP enabled: False")
				if network.StartIP.IsValid() {
					in.line("  - Start IP: %s", network.StartIP)
				}
				if network.Gateway.IsValid() {
					in.line("  - Gateway: %s", network.Gateway)
				}
			})
			if err == nil && !found {
				err = model.Errorf(model.General, "There are no networks; add one with 'add-nic --nic DEVICE'")
			}
			return err
		}),
	})
}
