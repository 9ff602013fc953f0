package netboot

import (
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/iana"
)

func newProxy() (*DHCP, *oneNode) {
	server, cluster := newDHCP()
	cluster.proxied = true
	return server, cluster
}

func TestAProxyOffersAFileAndNoAddress(t *testing.T) {
	type options = []dhcpv4.Modifier
	pxe, uefi := option(60, "PXEClient"), option(93, "\x00\x07")
	for name, test := range map[string]struct {
		options                 options
		file, class, vendor, to string
	}{
		"BIOS":      {options{pxe}, "undionly.kpxe", "PXEClient", "\x06\x01\x08\xff", "255.255.255.255:68"},
		"UEFI":      {options{pxe, uefi}, "snponly.efi", "PXEClient", "", "255.255.255.255:68"},
		"HTTP boot": {options{option(60, "HTTPClient"), option(93, "\x00\x10")}, "http://10.0.0.1:8008/loaders/snponly.efi", "HTTPClient", "", "255.255.255.255:68"},
		"iPXE":      {options{pxe, uefi, option(77, "iPXE")}, "http://10.0.0.1:8008/boot/TOKEN/boot.ipxe", "PXEClient", "", "255.255.255.255:68"},
		"relayed":   {options{pxe, uefi, dhcpv4.WithGatewayIP(net.IPv4(10, 0, 0, 254)), option(82, "\x01\x02p1")}, "snponly.efi", "PXEClient", "", "10.0.0.254:67"},
	} {
		server, _ := newProxy()
		reply := exchange(t, server, test.options...)
		if reply == nil || reply.BootFileName != test.file || reply.ClassIdentifier() != test.class || string(reply.Options[43]) != test.vendor ||
			server.Destination(reply).String() != test.to || !reply.YourIPAddr.IsUnspecified() || !reply.ServerIPAddr.Equal(serverAddr.AsSlice()) ||
			reply.Options.Has(dhcpv4.OptionRouter) || reply.Options.Has(dhcpv4.OptionRelayAgentInformation) != (name == "relayed") {
			t.Errorf("%s: got %v", name, reply)
		}
	}
}

func TestAProxyIsOtherwiseSilent(t *testing.T) {
	type options = []dhcpv4.Modifier
	pxe, request := option(60, "PXEClient"), dhcpv4.WithMessageType(dhcpv4.MessageTypeRequest)
	for name, test := range map[string]struct {
		options options
		heard   string
	}{
		"an operating system":     {nil, ""},
		"an unknown machine":      {options{pxe, dhcpv4.WithHwAddr(net.HardwareAddr{2, 0, 0, 0, 0, 9})}, "stranger"},
		"taking another's offer":  {options{pxe, request, option(50, "\x0a\x00\x00\x09"), option(54, "\x0a\x00\x00\x63")}, "took 10.0.0.9"},
		"an address of elsewhere": {options{pxe, request, option(50, "\x0a\x09\x00\x09")}, ""},
		"renewing":                {options{request, dhcpv4.WithClientIP(net.IPv4(10, 0, 0, 9))}, ""},
		"declining":               {options{dhcpv4.WithMessageType(dhcpv4.MessageTypeDecline), option(50, "\x0a\x00\x00\x02")}, ""},
	} {
		server, cluster := newProxy()
		if reply := exchange(t, server, test.options...); reply != nil || test.heard == "" && cluster.heard != nil {
			t.Errorf("%s: got %v, and the cluster heard %q", name, reply, cluster.heard)
		}
		cluster.wants(t, test.heard)
	}
}

func TestTheBootServerAnswersFirmwareOnEitherPort(t *testing.T) {
	server, cluster := newProxy()
	ask := func(from string, options ...dhcpv4.Modifier) *dhcpv4.DHCPv4 {
		request, err := dhcpv4.NewDiscovery(knownMAC, dhcpv4.PrependModifiers(options,
			dhcpv4.WithMessageType(dhcpv4.MessageTypeRequest), option(60, "PXEClient"), option(93, "\x00\x00"))...)
		must(t, err)
		return server.BootServerReply(request, netip.MustParseAddrPort(from))
	}
	const item = "\x47\x04\x80\x00\x00\x00\xff"
	for _, from := range []string{"10.0.0.9:68", "10.0.0.9:4011"} {
		if reply := ask(from, option(43, item)); reply == nil || reply.MessageType() != dhcpv4.MessageTypeAck || reply.BootFileName != "undionly.kpxe" || string(reply.Options[43]) != item {
			t.Errorf("from %s: got %v", from, reply)
		}
	}
	if reply := ask("10.0.0.9:68", option(77, "iPXE")); reply == nil || !strings.Contains(reply.BootFileName, "TOKEN") {
		t.Errorf("iPXE got %v", reply)
	}
	refused := map[string]*dhcpv4.DHCPv4{
		"a boot URL for any user's port": ask("10.0.0.9:4011", option(77, "iPXE")),
		"another network":                ask("10.9.0.9:68"),
		"an unknown machine":             ask("10.0.0.9:68", dhcpv4.WithHwAddr(net.HardwareAddr{2, 0, 0, 0, 0, 9})),
	}
	cluster.proxied = false
	refused["a network of our own"] = ask("10.0.0.9:68")
	for name, reply := range refused {
		if reply != nil {
			t.Errorf("%s: got %v", name, reply)
		}
	}
}

func TestEveryIdentifierOfAnInfiniBandPortFindsOneNode(t *testing.T) {
	const guid = "\x02\x00\x00\x03\x00\x00\x00\x01"
	port := func(id string) []dhcpv4.Modifier {
		return []dhcpv4.Modifier{dhcpv4.WithHWType(iana.HWTypeInfiniband), dhcpv4.WithHwAddr(nil), option(61, id), option(60, "PXEClient")}
	}
	for name, options := range map[string][]dhcpv4.Modifier{
		"its type and GUID":          port("\x20" + guid),
		"Mellanox's prefix":          port(string(mellanoxPrefix) + guid),
		"its type and whole address": port("\x20\x80\x00\x02\x08\xfe\x80\x00\x00\x00\x00\x00\x00" + guid),
		"a DUID":                     port("\xff\x00\x00\x00\x01\x00\x03\x00\x20" + guid),
		"the short form":             {dhcpv4.WithHWType(iana.HWTypeInfiniband)},
		"posing as Ethernet":         {dhcpv4.WithHwAddr(net.HardwareAddr{2, 9, 9, 9, 9, 9}), option(61, string(mellanoxPrefix)+guid)},
	} {
		server, _ := newDHCP()
		if reply := exchange(t, server, options...); reply == nil || !reply.YourIPAddr.Equal(nodeAddr.AsSlice()) {
			t.Errorf("%s: got %v", name, reply)
		}
	}
	server, cluster := newDHCP()
	if reply := exchange(t, server, port("\x20\x00\x11\x75\x01\x01\x00\x00\x01")...); reply != nil {
		t.Errorf("another port got %v", reply)
	}
	cluster.wants(t, "stranger 00:11:75:01:01:00:00:01")
}
