package azure

import (
	"context"
	"maps"
	"net/http"

	azfake "github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	computefake "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9/fake"
)

func (c call) disksServer() computefake.DisksServer {
	return computefake.DisksServer{
		NewListByResourceGroupPager: func(string, *armcompute.DisksClientListByResourceGroupOptions) azfake.PagerResponder[armcompute.DisksClientListByResourceGroupResponse] {
			var list armcompute.DisksClientListByResourceGroupResponse
			list.Value, list.NextLink = page(c.request, c.disks)
			return paged(list)
		},
		BeginDelete: func(_ context.Context, _, name string, _ *armcompute.DisksClientBeginDeleteOptions) (r azfake.PollerResponder[armcompute.DisksClientDeleteResponse], e azfake.ErrorResponder) {
			if disk := c.disks[name]; disk == nil {
				return accept(http.StatusNoContent, armcompute.DisksClientDeleteResponse{})
			} else if disk.ManagedBy != nil {
				return r, refuse(http.StatusConflict, "OperationNotAllowed", "Disk "+name+" is attached to VM "+*disk.ManagedBy+".")
			}
			c.later(func() { delete(c.disks, name) })
			return accept(http.StatusAccepted, armcompute.DisksClientDeleteResponse{})
		},
	}
}

// addDisk makes a disk through a machine, whose tags it inherits.
func (c *cloud) addDisk(m *machine, name string, source armcompute.DiskCreateOption) {
	c.disks[name] = &armcompute.Disk{
		ID: new(providers + "Microsoft.Compute/disks/" + name), Name: &name, ManagedBy: m.ID, Tags: maps.Clone(m.Tags),
		Properties: &armcompute.DiskProperties{CreationData: &armcompute.CreationData{CreateOption: &source}},
	}
}
