package cli_test

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"cluster/tortuga/cmd/internal/demo/rack"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/engine/api"
)

const addNodes = "add-nodes --software-profile compute "

func (c *cluster) names() string {
	c.Helper()
	var names []string
	for _, node := range harness.Decode[[]api.Node](c.Installer, "get-node-status --hardware-profile compute") {
		names = append(names, fmt.Sprintf("%s:%d", strings.TrimSuffix(node.Name, ".private"), node.NICs[0].IP.As4()[3]))
	}
	return strings.Join(names, " ")
}

func TestOutputShapes(t *testing.T) {
	c := newCluster(t)
	id := strings.TrimSpace(c.Run("add-nodes --soft compute --hard=compute --quiet --tags a=1 --mac-a " + mac(1)))
	heading := "compute " + strings.Repeat("-", 73) + "\n\n"
	equal(t, c.Run("get-node-status -n N1"), heading+"n1.private ("+c.address(2)+")\n    Hardware Profile: compute\n    Boot: Disk\n    Status: Discovered, Locked: Unlocked\n\n")
	equal(t, c.Run("get-node-status -s --not-installed"), heading+"n1.private (Discovered)\n\n")
	equal(t, c.Run("get-node-status -l --tag a=1 --tag b"), "n1.private\n")
	equal(t, c.Run("get-node-status --state error"), "")
	equal(t, c.Run("get-node-requests -r "+id), "The following nodes were added successfully by this request:\nn1.private\n")
	equal(t, c.Run("get-node-requests"), "")
	contains(t, c.Run(addNodes+"-n3"), "] created successfully.\n Use 'get-node-requests -r ")
	contains(t, c.Run("get-node-requests"), " pending ADD\n\n")
	c.refuses("get-node-status --node x*", 1, "No nodes matching nodespec [x*]")
	c.refuses("get-node-requests -r nothing", 1, "Error: node request [nothing] does not exist or is invalid.")
	equal(t, c.Run("get-node-status -l --node n1 --node n3"), "n1.private\nn3.private\n")
	c.Run("update-software-profile compute --description --unl")
	contains(t, c.Run("get-software-profile-list --json"), `"--unl"`)
	equal(t, c.Try("delete-node n[2-4] typo"), harness.Result{Err: "No node is called typo; the command went ahead with the others.\n"})
	equal(t, c.Run("get-node-requests"), "")
}

func TestTheLowestFreeNameAndAddressAreGiven(t *testing.T) {
	c := newCluster(t)
	c.Run("update-network --increment 2 --network " + c.site.Installer.String() + " --start-ip " + c.address(10) + " --gateway " + c.address(12))
	c.Run(addNodes + "--mac-file " + file(t, fmt.Sprintf("\ufeff%s\n%s n1 %s\n%s\n", mac(1), mac(2), c.address(10), mac(3))))
	equal(t, c.names(), "n1:10 n2:14 n3:16")
	c.Run("delete-node n2")
	c.add(4)
	c.add(5)
	equal(t, c.names(), "n1:10 n2:14 n3:16 n4:18")
}

func TestRefusalsSayWhatToDoAndChangeNothing(t *testing.T) {
	c := newCluster(t)
	c.add(1)
	c.refuses(addNodes+"--mac-addr "+strings.ReplaceAll(mac(1), ":", "-"), 87, "already belongs to node [n1.private]", "delete that node")
	c.refuses(addNodes+"--mac-file "+file(t, mac(2)+"\n"+mac(1)), 87, "line 2", "n1.private")
	c.refuses(addNodes+"--mac-file "+file(t, mac(2)+"\n\n"+mac(2)), 87, "line 3", "also on line 1")
	c.refuses(addNodes+"--mac-addr nonsense", 67, "not a MAC")
	c.refuses(addNodes+"--mac-addr "+mac(2)+","+mac(3), 8, "no free NIC")
	c.refuses(addNodes+"--mac-addr "+mac(2)+" --ip-address "+c.address(1), 22, "already belongs")
	c.refuses(addNodes+"--mac-addr "+mac(2)+" --ip-address 192.0.2.1", 8, "not one that a node can have")
	c.refuses(addNodes+"--mac-addr "+mac(2)+" --host-name N1.elsewhere", 18, "already exists")
	c.refuses(addNodes+"--ip-address "+c.address(9), 8, "--mac-addr")
	c.refuses(addNodes+"--count 25", 119, "exceeds software profile limit of 25 nodes", "--max-nodes")
	c.refuses(addNodes+"--count 999999999999", 119, "limit of 200000")
	c.refuses("add-nodes --software-profile Installer -n1", 119, "reserved")
	c.refuses("update-network --network "+c.site.Installer.String()+" --gateway "+c.address(2), 22, "node [n1.private]")
	c.refuses("update-node-status --node n1 --status Deleted", 8, "delete-node")
	c.refuses("update-node-status --node * --status Error", 119, "is the installer")
	c.refuses("add-network --network 127.0.0.0/8", 24, "overlaps")
	c.refuses("update-hardware-profile compute --kernel-parameters ${x}", 8, "boot loader")

	c.Run("create-hardware-profile other --defaults")
	c.refuses(addNodes+"--hardware-profile other -n1", 81, "Software profile [compute] not mapped to hardware profile [other]", "set-profile-mapping")

	c.Run("update-network --network " + c.site.Installer.String() + " --start-ip " + c.site.Relay.Prev().String())
	c.refuses(addNodes+"--count 3", 119, "IP address space exhausted", "update-network")
}

func TestServicesThatCannotStartAreRefused(t *testing.T) {
	c := newInstaller(t)
	c.refuses("enable-component -p dhcpd", 4, "No boot loader", "apt install ipxe")
	must(t, rack.WriteLoaders(c.Root.Loaders()))
	squatter, err := net.Listen("tcp4", netip.AddrPortFrom(c.site.Installer.Addr(), c.site.Ports.HTTP).String())
	must(t, err)
	c.refuses("enable-component -p dhcpd", 119, fmt.Sprintf("TCP port %d on lo, which is in use", c.site.Ports.HTTP), "stop it")
	must(t, squatter.Close())
	c.Run("enable-component -p dhcpd")
	contains(t, c.Run("status"), "dhcp", "tftp", "http")
	c.Run("disable-component -p dhcpd")
	equal(t, len(harness.Decode[api.Status](c.Installer, "status").Services), 1)
}

func TestLocksAndMinimum(t *testing.T) {
	c := newCluster(t)
	c.add(1)
	c.Run("update-software-profile compute --soft-locked")
	c.refuses(addNodes+"--mac-addr "+mac(2), 119, "--force")
	c.Run(addNodes + "--force --mac-addr " + mac(2))
	c.Run("update-software-profile compute --hard-locked")
	c.refuses("delete-node --force n1", 119, "hard locked")
	c.Run("update-software-profile compute --unlock --min-nodes 1")
	c.refuses("delete-node *", 119, "requires minimum of 1 nodes; denied request to delete 2")
	c.Run("delete-node --force *")
	equal(t, len(harness.Decode[[]api.Node](c.Installer, "get-node-status")), 1)
}

func TestConcurrentAddsShareNothingAndKeepToTheMaximum(t *testing.T) {
	c := newCluster(t)
	var waits []func() harness.Result
	var want []string
	for i := range 50 {
		waits = append(waits, harness.Start(t, c.Command(addNodes+"--mac-addr "+mac(1+i%40))))
	}
	for _, wait := range waits {
		if wait().Code == 0 {
			want = append(want, fmt.Sprintf("n%d:%d", len(want)+1, len(want)+2))
		}
	}
	equal(t, len(want), 25)
	equal(t, c.names(), strings.Join(want, " "))
}

func TestEveryAddressOfANodeResolvesBothWays(t *testing.T) {
	c := newCluster(t)
	c.Run("add-network --network 10.1.0.0/22")
	c.Run("update-hardware-profile compute --add-network 10.1.0.0/255.255.252.0/lo1")
	c.Run(addNodes + "--mac-addr " + mac(1) + " --ip-address ,10.1.3.7")
	addresses := c.ask("n1.private.", dns.TypeA)
	equal(t, strings.Join(addresses, " "), c.address(2)+" 10.1.3.7")
	for _, address := range addresses {
		reversed, _ := dns.ReverseAddr(address)
		equal(t, fmt.Sprint(c.ask(reversed, dns.TypePTR)), "[n1.private.]")
	}
}
