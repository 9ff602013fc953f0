package azure

import (
	"cmp"
	"context"

	"cluster/tortuga/adapters/protocol"
)

// Delete begins whatever can go now. What that frees is listed as remains, and goes at a later call.
func (p *platform) Delete(ctx context.Context, targets []protocol.Target) error {
	all, err := p.survey(ctx)
	if err != nil {
		return err
	}
	return protocol.Every(targets, atOnce, func(target protocol.Target) error {
		switch m := all[target.ID]; {
		case m == nil:
			return nil
		case m.vm == nil:
			return p.deleteRemains(ctx, m)
		case m.provisioning() == "deleting":
			return nil
		}
		return begun(p.compute.NewVirtualMachinesClient().BeginDelete(ctx, p.group, target.ID, nil))
	})
}

func (p *platform) deleteRemains(ctx context.Context, m *machine) (err error) {
	for _, disk := range m.disks {
		if value(disk.ManagedBy) == "" {
			err = cmp.Or(err, begun(p.compute.NewDisksClient().BeginDelete(ctx, p.group, value(disk.Name), nil)))
		}
	}
	for _, nic := range m.nics {
		if nicHolder(nic) == "" {
			err = cmp.Or(err, begun(p.network.NewInterfacesClient().BeginDelete(ctx, p.group, value(nic.Name), nil)))
		}
	}
	if m.address != nil && addressHolder(m.address) == "" {
		err = cmp.Or(err, begun(p.network.NewPublicIPAddressesClient().BeginDelete(ctx, p.group, value(m.address.Name), nil)))
	}
	return err
}

// begun passes over the refusals that time mends. Azure keeps a NIC for 180 seconds even for a machine that it refused to make.
func begun[Operation any](_ Operation, err error) error {
	if isMissing(err) || hasCode(err, "NicReservedForAnotherVm", "AnotherOperationInProgress") {
		return nil
	}
	return err
}
