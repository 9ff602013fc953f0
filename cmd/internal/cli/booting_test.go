package cli_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/iana"
	"github.com/miekg/dns"

	"cluster/tortuga/cmd/internal/demo/rack"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/engine/agent"
	"cluster/tortuga/engine/api"
	"cluster/tortuga/netboot"
	"cluster/tortuga/store/model"
)

var asUEFI = []dhcpv4.Modifier{dhcpv4.WithOption(dhcpv4.OptClassIdentifier("PXEClient")), dhcpv4.WithOption(dhcpv4.OptClientArch(iana.EFI_X86_64))}

// packet is a request of a machine's firmware.
func (c *cluster) packet(number int, options ...dhcpv4.Modifier) *dhcpv4.DHCPv4 {
	request, err := dhcpv4.NewDiscovery(c.machine(number).MAC, dhcpv4.PrependModifiers(options, asUEFI...)...)
	must(c.TB, err)
	return request
}

func requesting(address string) dhcpv4.Modifier {
	return func(request *dhcpv4.DHCPv4) {
		request.UpdateOption(dhcpv4.OptMessageType(dhcpv4.MessageTypeRequest))
		request.UpdateOption(dhcpv4.OptRequestedIPAddress(net.ParseIP(address)))
	}
}

// sendFrom sends from an ordinary user's port at an address.
func (c *cluster) sendFrom(address string, port uint16, packet []byte) *net.UDPConn {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.ParseIP(address)})
	must(c.TB, err)
	c.Cleanup(func() { _ = conn.Close() })
	must(c.TB, conn.SetDeadline(time.Now().Add(harness.Patience)))
	_, err = conn.WriteToUDPAddrPort(packet, netip.AddrPortFrom(c.site.Installer.Addr(), port))
	must(c.TB, err)
	return conn
}

const noSuchFile = "file not found\x00"

// byTFTP reads a file, or the error, as the machine at an address.
func (c *cluster) byTFTP(address, name string) (text string) {
	conn, block := c.sendFrom(address, c.site.Ports.TFTP, []byte("\x00\x01"+name+"\x00octet\x00")), make([]byte, 516)
	for n := len(block); n == len(block); {
		var from net.Addr
		var err error
		n, from, err = conn.ReadFrom(block)
		must(c.TB, err)
		text += string(block[4:n])
		_, _ = conn.WriteTo([]byte{0, 4, block[2], block[3]}, from)
	}
	return text
}

// withGRUB returns once the engine has found the files.
func (c *cluster) withGRUB() {
	must(c.TB, rack.WriteFiles(c.Root.Loaders(), map[string]string{"shimx64.efi.signed": "shim", "grubnetx64.efi.signed": "grub"}))
	c.Run("update-hardware-profile compute --boot-loader grub")
	harness.Eventually(c.TB, "the loaders", func() bool { return c.byTFTP(c.address(9), "grubx64.efi") == "grub" })
}

func (c *cluster) leaseAs(machine *rack.Machine) *dhcpv4.DHCPv4 {
	c.Helper()
	lease, err := machine.Lease(c.ctx(), false)
	must(c.TB, err)
	return lease
}

func TestGRUBsConfigurationGoesToOneAddressDuringOneBoot(t *testing.T) {
	c := newCluster(t, rootImage(t))
	c.withGRUB()
	machine, own := c.add(1), c.address(2)
	c.add(2)
	c.sendFrom(own, c.site.Ports.DHCP, c.packet(1, requesting(own)).ToBytes())
	c.leaseAs(c.machine(2)) // by now the engine has seen the packet before
	equal(t, c.byTFTP(own, "/grub/grub.cfg"), noSuchFile)

	equal(t, c.leaseAs(machine).BootFileName, "shimx64.efi")
	for name, want := range map[string]string{"shimx64.efi": "shim", `\EFI\grubx64.efi`: "grub", "//grubx64.efi": "grub", "\xc2Onboard": "grub", "revocations.efi": noSuchFile} {
		equal(t, c.byTFTP(own, name), want)
	}
	equal(t, c.byTFTP(c.address(9), "/grub/grub.cfg"), noSuchFile)
	config := c.byTFTP(own, "/grub/grub.cfg")
	equal(t, c.byTFTP(own, "grub.cfg"), config)
	token := regexp.MustCompile(`linux /boot/([^/]+)/`).FindStringSubmatch(config)[1]
	if c.byTFTP(own, "/boot/"+token+"/boot.img") == noSuchFile || strings.Contains(c.byTFTP(c.address(3), "grub.cfg"), token) {
		t.Error("the boot's files are not served, or its token went to another node")
	}

	must(t, c.add(3).BootDiskless(c.ctx())) // a simulated machine goes on as iPXE would
	equal(t, c.byTFTP(c.address(4), "grub.cfg"), noSuchFile)
}

func TestGRUBInstallsOncePerGrant(t *testing.T) {
	c := newCluster(t, redHatMedia(t))
	c.withGRUB()
	machine := c.add(1)
	boot := func() string {
		c.leaseAs(machine)
		config := c.byTFTP(c.address(2), "grub.cfg")
		equal(t, c.byTFTP(c.address(2), "grub.cfg"), config)
		return config
	}
	for range 3 {
		contains(t, boot(), "'inst.ks=")
	}
	c.Run("stop") // the attempts are stored
	c.Run("get-node-list")
	contains(t, boot(), "chainloader")
	contains(t, c.AwaitState("n1", model.Failed).Message, "3 times")
}

func TestGRUBThatCannotWorkSaysWhy(t *testing.T) {
	c := newCluster(t, rootImage(t))
	c.refuses("update-hardware-profile compute --boot-loader lilo", 8, "auto, or grub")
	c.Run("update-hardware-profile compute --boot-loader grub")
	contains(t, c.Try("doctor").Out, "compute asks for GRUB", "shim-signed")
	c.add(1)
	c.unanswered(c.packet(1))
	contains(t, c.AwaitState("n1", model.Failed).Message, "shimx64.efi.signed", "grubnetx64.efi.signed", "config/loaders")
	c.withGRUB()
	c.add(2)
	c.unanswered(c.packet(2, dhcpv4.WithOption(dhcpv4.OptClassIdentifier("HTTPClient"))))
	contains(t, c.AwaitState("n2", model.Failed).Message, "boot by PXE")
}

func (c *cluster) unanswered(request *dhcpv4.DHCPv4) {
	c.Helper()
	ctx, cancel := context.WithTimeout(c.ctx(), 200*time.Millisecond)
	defer cancel()
	if reply, _ := c.rack.Exchange(ctx, request); reply != nil {
		c.Errorf("got %s", reply.Summary())
	}
}

func TestBesideAnotherServerAddressesAreLearntAndNobodyIsDiscovered(t *testing.T) {
	c := newCluster(t, rootImage(t))
	network := " --network " + c.site.Installer.String()
	c.Run("update-network --dhcp" + network)
	c.refuses(addNodes+"--count 1", 8, "another DHCP server", "--mac-addr")
	c.add(1)
	c.add(2)
	c.Run(addNodes + "--mac-addr " + mac(3) + " --ip-address " + c.address(30))
	c.refuses("update-network --static"+network, 82, "another server")
	c.unanswered(c.packet(9))

	resolves := func(name string) string { return strings.Join(c.ask(name+".private.", dns.TypeA), " ") }
	c.unanswered(c.packet(1, requesting(c.address(50))))
	harness.Eventually(t, "the address", func() bool { return resolves("n1") == c.address(50) })
	for _, taken := range []int{1, 30, 50} {
		c.unanswered(c.packet(2, requesting(c.address(taken))))
	}
	harness.Eventually(t, "the address to pass on", func() bool { return resolves("n2") == c.address(50) })
	equal(t, resolves("n1"), "")
	equal(t, resolves("n3"), c.address(30))

	packet := make([]byte, 1500)
	n, err := c.sendFrom(c.address(50), netboot.BootServerPort, c.packet(2, requesting(c.address(50))).ToBytes()).Read(packet)
	must(t, err)
	equal(t, bytes.Contains(packet[:n], []byte("snponly.efi\x00")), true)
}

func TestInstallersTakeTheirAddressFromTheOtherServer(t *testing.T) {
	c := newCluster(t, redHatMedia(t))
	c.Run("update-network --dhcp --network " + c.site.Installer.String())
	c.add(1)
	offer, err := c.rack.Exchange(c.ctx(), c.packet(1, dhcpv4.WithUserClass("iPXE", false)))
	must(t, err)
	equal(t, c.fetch(offer.BootFileName) != "", true)
	contains(t, c.fetch(strings.Replace(offer.BootFileName, "boot.ipxe", "answers.cfg", 1)), "--bootproto=dhcp --nodns --onboot=yes --nameserver="+c.address(1)+" --hostname=n1.private")
}

func TestInfiniBandPortsAreNodesInEverySpelling(t *testing.T) {
	c := newCluster(t)
	c.Run(addNodes + "--mac-file " + file(t, "80:00:02:08:FE:80:00:00:00:00:00:00:B8:CE:F6:03:00:31:33:3E\n00:11:75:01:01:00:00:01\n"))
	for _, same := range []string{"b8:ce:f6:03:00:31:33:3e", "20:b8:ce:f6:03:00:31:33:3e", "b8:ce:f6:31:33:3e", "B8CEF631333E"} {
		c.refuses(addNodes+"--mac-addr "+same, 87, "n1.private")
	}
	c.refuses(addNodes+"--mac-addr 0011750101000002", 67, "InfiniBand")
	for i, guid := range []string{"\xb8\xce\xf6\x03\x00\x31\x33\x3e", "\x00\x11\x75\x01\x01\x00\x00\x01"} {
		offer, err := c.rack.Exchange(c.ctx(), c.packet(0, dhcpv4.WithHWType(iana.HWTypeInfiniband), dhcpv4.WithHwAddr(nil),
			dhcpv4.WithOption(dhcpv4.OptClientIdentifier([]byte("\x20"+guid)))))
		must(t, err)
		equal(t, offer.YourIPAddr.String(), c.address(2+i))
	}
}

// linkKeeper notes what its agent is told to set up.
type linkKeeper struct {
	agent.Sandbox
	links []api.Link
}

func (k *linkKeeper) Apply(config api.NodeConfig) error {
	k.links = config.Links
	return nil
}

func TestBondsAndVLANsComeFromTheHardwareProfile(t *testing.T) {
	c := newCluster(t, rootImage(t))
	const update = "update-hardware-profile compute "
	own := c.site.Installer.String()
	c.Run("add-network --network 10.1.0.0/24 --type public")
	c.refuses(update+"--add-bond bond0", 8, "bond0=eth0+eth1")
	c.refuses(update+"--add-bond bond0=a+b/fast", 8, "802.3ad")
	c.refuses(update+"--add-bond bond0=lo*", 8, "[lo0] would be a port")
	c.refuses(update+"--add-bond bond0=e* --add-bond bond1=eth3", 8, "share a port")
	c.Run(update + "--boot-loader grub --add-bond bond0=lo0+lo1/802.3ad --delete-network " + own + "/lo0 --add-network " + own + "/bond0 --add-network 10.1.0.0/24/bond0.7")
	c.Run("create-hardware-profile twin --json-file " + file(t, c.Run("get-hardware-profile compute --json")))
	contains(t, c.Run("get-hardware-profile twin"), "Bond: bond0=lo0+lo1/802.3ad", "Boot loader: grub")

	c.Run(update + "--boot-loader auto")
	machine, node := c.add(1), &linkKeeper{Sandbox: agent.Sandbox(t.TempDir())}
	must(t, agent.PrepareRoot(c.ctx(), c.joinOf(machine, c.netBoot(machine)), node, machine.Web()))
	var got []string
	for _, link := range node.links {
		got = append(got, fmt.Sprint(link.Device, " ", link.MAC, " ", link.Address, " ", link.VLAN, " ", link.Bond))
	}
	equal(t, strings.Join(got, ", "), fmt.Sprintf("bond0 %s %s/16 0 %s, bond0.7 %[1]s 10.1.0.1/24 7 %[3]s", mac(1), c.address(2), "bond0=lo0+lo1/802.3ad"))
}

func TestNodesFollowTheirNetworkOntoANewBond(t *testing.T) {
	c := newCluster(t, rootImage(t))
	machine, node, own := c.add(1), &linkKeeper{Sandbox: agent.Sandbox(t.TempDir())}, c.site.Installer.String()
	c.Run("update-hardware-profile compute --add-bond bond0=lo0+lo1 --delete-network " + own + "/lo0 --add-network " + own + "/bond0")
	must(t, agent.PrepareRoot(c.ctx(), c.joinOf(machine, c.netBoot(machine)), node, machine.Web()))
	equal(t, fmt.Sprint(node.links[0].Device, " ", node.links[0].Bond), "bond0 bond0=lo0+lo1/active-backup")
}

func TestAnInstallSpreadsOnTheCardThatBooted(t *testing.T) {
	c := newDiskCluster(t)
	c.Run("add-network --network 10.1.0.0/24")
	c.Run("update-hardware-profile compute --add-network 10.1.0.0/24/eth0")
	c.Run(addNodes + "--mac-addr " + mac(9) + "/eth0 --mac-addr " + mac(1) + "/lo0")
	_, client, token := c.firstStage(c.machine(1))
	image, err := api.GetInstallImage.Call(c.ctx(), client, token)
	must(t, err)
	contains(t, image.Listen, c.address(2)+":")
}

func TestACardOnTheSitesNetworkDoesNotTakeTheDefaultRoute(t *testing.T) {
	c := newCluster(t, redHatMedia(t))
	c.Run("add-network --network 10.1.0.0/24 --dhcp")
	c.Run("update-hardware-profile compute --add-network 10.1.0.0/24/eth0")
	c.Run(addNodes + "--mac-addr " + mac(9) + "/eth0 --mac-addr " + mac(1) + "/lo0")
	machine := c.machine(1)
	_, join := c.kickstart(machine)
	c.finishInstall(machine, join)
	// The node's own line, which is that of its first link, comes before the installer's.
	contains(t, harness.ReadFile(t, machine.Root(), "etc/hosts"), c.address(2)+" n1.private n1\n"+c.address(1))
}
