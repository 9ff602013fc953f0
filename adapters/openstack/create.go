package openstack

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/keypairs"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"cluster/tortuga/adapters/protocol"
	"cluster/tortuga/store/model"
)

// Create is one write. Nova makes the ports and the boot volume, and deletes them with the server.
func (p *platform) Create(ctx context.Context, order protocol.Order, report func(protocol.Resource)) error {
	parts, err := p.lookUp(ctx, cmp.Or(order.Type, p.settings["flavor"]))
	if err != nil {
		return err
	}
	request := p.request(order, parts)
	first, err := servers.Create(ctx, p.nova, keypairs.CreateOptsExt{CreateOptsBuilder: request, KeyName: p.settings["keypair"]}, nil).Extract()
	if err != nil {
		return err
	}
	// The answer names only the first server, and does not say how many there are.
	made, err := p.tagged(ctx, tag(protocol.AttemptTag, order.Attempt))
	for _, s := range made {
		report(s.resource())
	}
	if len(made) == 0 && first.ID != "" {
		report(protocol.Resource{ID: first.ID, GuestID: first.ID, State: model.InstancePending, Attempt: order.Attempt})
	}
	switch {
	case len(made) == request.Max:
		return nil
	case err != nil:
		return faultf(model.Unclear, "Nova took the order, but its servers could not be listed: %v", explain(err))
	case len(made) < request.Min:
		return faultf(model.Unclear, "Nova took the order, but lists only %d of its servers", len(made))
	}
	return faultf(model.OverQuota, "the project's quota left room for %d of %d servers", len(made), request.Max)
}

func (p *platform) request(order protocol.Order, parts *parts) servers.CreateOpts {
	request := servers.CreateOpts{
		Name: order.Machines[0].Name, Min: 1, Max: len(order.Machines),
		FlavorRef: parts.flavor.id, ImageRef: parts.image.id,
		AvailabilityZone: cmp.Or(order.Zone, p.settings["availability_zone"]),
		Tags:             []string{tag(protocol.InstallerTag, p.installer), tag(protocol.AttemptTag, order.Attempt)},
		Metadata:         metadata(order.Tags),
	}
	if request.Max > 1 {
		// Nova appends -1, -2 and so on, and which server becomes which node is not yet known.
		request.Name = fmt.Sprintf("tortuga-%.8s", order.Attempt)
	}
	if order.AllOrNothing {
		request.Min = request.Max
	}
	if order.UserData != "" {
		// Left to itself, the SDK would not encode text that looks like base64.
		request.UserData = base64.StdEncoding.AppendEncode(nil, []byte(order.UserData))
	}
	if p.settings.Bool("config_drive") {
		request.ConfigDrive = new(true)
	}
	var networks []servers.Network
	for _, network := range parts.networks {
		networks = append(networks, servers.Network{UUID: network.id})
	}
	request.Networks = networks
	for _, group := range parts.groups {
		request.SecurityGroups = append(request.SecurityGroups, group.id)
	}
	if size := p.settings.Int("volume_size"); size != 0 {
		request.ImageRef, request.BlockDevice = "", []servers.BlockDevice{{
			SourceType: servers.SourceImage, UUID: parts.image.id, DestinationType: servers.DestinationVolume,
			VolumeSize: size, VolumeType: p.settings["volume_type"], DeleteOnTermination: true,
		}}
	}
	return request
}

var notInKeys = regexp.MustCompile(`[^a-zA-Z0-9_:. -]`)

// metadata fits tags to Nova's rules. Our own keys have no underscore, so no other can turn into one of them.
func metadata(tags model.Tags) map[string]string {
	fitted := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		fitted[fmt.Sprintf("%.255s", notInKeys.ReplaceAllString(key, "_"))] = fmt.Sprintf("%.255s", tags[key])
	}
	return fitted
}
