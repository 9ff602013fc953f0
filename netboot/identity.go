package netboot

import (
	"bytes"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/iana"

	"cluster/tortuga/store/model"
)

// mellanoxPrefix comes before the port's GUID in the client identifier of Mellanox's firmware and of older Linux clients.
var mellanoxPrefix = []byte{0xff, 0, 0, 0, 0, 0, 2, 0, 0, 2, 0xc9, 0}

// machineOf is empty for a packet that is no request, or names no machine.
// An InfiniBand address does not fit the packet's field (RFC 4390), so such a
// port is known by the GUID that ends each form of its client identifier.
func machineOf(request *dhcpv4.DHCPv4) model.MAC {
	id := request.Options.Get(dhcpv4.OptionClientIdentifier)
	infiniBand := request.HWType == iana.HWTypeInfiniband
	switch {
	case request.OpCode != dhcpv4.OpcodeBootRequest || !infiniBand && request.HWType != iana.HWTypeEthernet:
		return ""
	case infiniBand && len(id) > model.GUIDLength, len(id) == len(mellanoxPrefix)+model.GUIDLength && bytes.HasPrefix(id, mellanoxPrefix):
		return model.MACOf(id[len(id)-model.GUIDLength:])
	}
	return model.MACOf(request.ClientHWAddr)
}
