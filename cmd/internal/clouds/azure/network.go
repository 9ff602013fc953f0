package azure

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"time"

	azfake "github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	networkfake "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8/fake"
)

const (
	updating  = armnetwork.ProvisioningStateUpdating
	succeeded = armnetwork.ProvisioningStateSucceeded
)

func (c call) addressesServer() networkfake.PublicIPAddressesServer {
	return networkfake.PublicIPAddressesServer{
		BeginCreateOrUpdate: c.putAddress,
		Get: func(_ context.Context, _, name string, _ *armnetwork.PublicIPAddressesClientGetOptions) (r azfake.Responder[armnetwork.PublicIPAddressesClientGetResponse], e azfake.ErrorResponder) {
			if c.addresses[name] == nil {
				return r, notFound(name)
			}
			return answer(armnetwork.PublicIPAddressesClientGetResponse{PublicIPAddress: *c.addresses[name]})
		},
		NewListPager: func(string, *armnetwork.PublicIPAddressesClientListOptions) azfake.PagerResponder[armnetwork.PublicIPAddressesClientListResponse] {
			var list armnetwork.PublicIPAddressesClientListResponse
			list.Value, list.NextLink = page(c.request, c.addresses)
			return paged(list)
		},
		BeginDelete: func(_ context.Context, _, name string, _ *armnetwork.PublicIPAddressesClientBeginDeleteOptions) (r azfake.PollerResponder[armnetwork.PublicIPAddressesClientDeleteResponse], e azfake.ErrorResponder) {
			if address := c.addresses[name]; address == nil {
				return accept(http.StatusNoContent, armnetwork.PublicIPAddressesClientDeleteResponse{})
			} else if address.Properties.IPConfiguration != nil {
				return r, refuse(http.StatusBadRequest, "PublicIPAddressCannotBeDeleted", "Public IP address "+name+" can not be deleted since it is still allocated.")
			}
			c.later(func() { delete(c.addresses, name) })
			return accept(http.StatusAccepted, armnetwork.PublicIPAddressesClientDeleteResponse{})
		},
	}
}

func (c call) putAddress(_ context.Context, _, name string, address armnetwork.PublicIPAddress, _ *armnetwork.PublicIPAddressesClientBeginCreateOrUpdateOptions) (r azfake.PollerResponder[armnetwork.PublicIPAddressesClientCreateOrUpdateResponse], e azfake.ErrorResponder) {
	if e, ok := admissible(address.Location, address.Tags); !ok {
		return r, e
	} else if value(value(address.SKU).Name) != armnetwork.PublicIPAddressSKUNameStandard {
		return r, refuse(http.StatusBadRequest, "IPv4BasicSkuPublicIpCountLimitReached", "Cannot create more than 0 IPv4 Basic SKU public IP addresses.")
	} else if value(value(address.Properties).PublicIPAllocationMethod) != armnetwork.IPAllocationMethodStatic {
		return r, refuse(http.StatusBadRequest, "StandardSkuPublicIPAddressMustBeStatic", "A Standard SKU public IP address must be static.")
	}
	address.ID, address.Name, address.Properties.ProvisioningState = new(providers+"Microsoft.Network/publicIPAddresses/"+name), &name, new(updating)
	c.addresses[name] = &address
	c.later(func() {
		c.serial++
		address.Properties.ProvisioningState, address.Properties.IPAddress = new(succeeded), new(fmt.Sprintf("198.18.%d.%d", c.serial>>8, c.serial&255))
	})
	return accept(http.StatusCreated, armnetwork.PublicIPAddressesClientCreateOrUpdateResponse{PublicIPAddress: address})
}

func (c call) nicsServer() networkfake.InterfacesServer {
	return networkfake.InterfacesServer{
		BeginCreateOrUpdate: c.putNIC,
		Get: func(_ context.Context, _, name string, _ *armnetwork.InterfacesClientGetOptions) (r azfake.Responder[armnetwork.InterfacesClientGetResponse], e azfake.ErrorResponder) {
			if c.nics[name] == nil {
				return r, notFound(name)
			}
			return answer(armnetwork.InterfacesClientGetResponse{Interface: *c.nics[name]})
		},
		NewListPager: func(string, *armnetwork.InterfacesClientListOptions) azfake.PagerResponder[armnetwork.InterfacesClientListResponse] {
			var list armnetwork.InterfacesClientListResponse
			list.Value, list.NextLink = page(c.request, c.nics)
			return paged(list)
		},
		BeginDelete: func(_ context.Context, _, name string, _ *armnetwork.InterfacesClientBeginDeleteOptions) (r azfake.PollerResponder[armnetwork.InterfacesClientDeleteResponse], e azfake.ErrorResponder) {
			if nic := c.nics[name]; nic == nil {
				return accept(http.StatusNoContent, armnetwork.InterfacesClientDeleteResponse{})
			} else if nic.Properties.VirtualMachine != nil {
				return r, refuse(http.StatusBadRequest, "NicInUse", "Network Interface "+name+" is used by an existing resource.")
			} else if time.Since(c.reserved[name]) < c.reservation {
				return r, refuse(http.StatusBadRequest, "NicReservedForAnotherVm", "Nic(s) in request is reserved for another Virtual Machine for 180 seconds.")
			}
			c.later(func() { c.removeNIC(name, false) })
			return accept(http.StatusAccepted, armnetwork.InterfacesClientDeleteResponse{})
		},
	}
}

func (c call) putNIC(_ context.Context, _, name string, nic armnetwork.Interface, _ *armnetwork.InterfacesClientBeginCreateOrUpdateOptions) (r azfake.PollerResponder[armnetwork.InterfacesClientCreateOrUpdateResponse], e azfake.ErrorResponder) {
	if e, ok := admissible(nic.Location, nic.Tags); !ok {
		return r, e
	}
	configuration := nic.Properties.IPConfigurations[0]
	references := []string{value(configuration.Properties.Subnet.ID), value(value(nic.Properties.NetworkSecurityGroup).ID)}
	if !slices.Contains(subnets, references[0]) || references[1] != "" && references[1] != firewall {
		return r, refuse(http.StatusBadRequest, "InvalidResourceReference", "A resource referenced by "+name+" was not found.")
	}
	nic.ID, nic.Name, nic.Properties.ProvisioningState = new(providers+"Microsoft.Network/networkInterfaces/"+name), &name, new(updating)
	if public := configuration.Properties.PublicIPAddress; public != nil {
		address := c.addresses[path.Base(*public.ID)]
		if address == nil || *address.Properties.ProvisioningState != succeeded {
			return r, refuse(http.StatusBadRequest, "ReferencedResourceNotProvisioned", "The public IP address is not in Succeeded state.")
		} else if address.Properties.IPConfiguration != nil {
			return r, refuse(http.StatusBadRequest, "PublicIPAddressInUse", "The public IP address is already allocated to another resource.")
		}
		address.Properties.IPConfiguration = &armnetwork.IPConfiguration{ID: new(*nic.ID + "/ipConfigurations/" + *configuration.Name)}
	}
	c.serial++
	configuration.Properties.PrivateIPAddress = new(fmt.Sprintf("10.1.%d.%d", c.serial>>8, c.serial&255))
	c.nics[name] = &nic
	c.later(func() { nic.Properties.ProvisioningState = new(succeeded) })
	return accept(http.StatusCreated, armnetwork.InterfacesClientCreateOrUpdateResponse{Interface: nic})
}

// removeNIC takes the address along only with a machine. The manual promises more, but an adapter is safer without that.
func (c *cloud) removeNIC(name string, withMachine bool) {
	nic := c.nics[name]
	if delete(c.nics, name); nic == nil {
		return
	}
	public := value(nic.Properties.IPConfigurations[0].Properties.PublicIPAddress)
	if address := c.addresses[path.Base(value(public.ID))]; address != nil {
		address.Properties.IPConfiguration = nil
		if withMachine && value(value(public.Properties).DeleteOption) == armnetwork.DeleteOptionsDelete {
			delete(c.addresses, *address.Name)
		}
	}
}
