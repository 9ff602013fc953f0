package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/iana"

	"cluster/tortuga/cmd/internal/demo/rack"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/engine/agent"
	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

// run keeps a machine's agent running. Its result comes when it is told to reboot.
func (c *cluster) run(machine *rack.Machine) (result <-chan error, powerOff func()) {
	ctx, cancel := context.WithCancel(c.ctx())
	ended, stopped := make(chan error, 1), make(chan struct{})
	go func() { ended <- machine.RunAgent(ctx); close(stopped) }()
	powerOff = func() { cancel(); <-stopped }
	c.Cleanup(powerOff)
	return ended, powerOff
}

// reboot repeats reboot-node until the node's agent is there to take the order.
func (c *cluster) reboot(name string, result <-chan error) {
	c.Helper()
	harness.Eventually(c.TB, "the agent to connect", func() bool { return c.Try("reboot-node --node "+name).Code == 0 })
	must(c.TB, <-result)
}

func (c *cluster) joinOf(machine *rack.Machine, script rack.Script) string {
	c.Helper()
	files, err := machine.LoadKernel(c.ctx(), script)
	must(c.TB, err)
	var info api.BootInfo
	must(c.TB, json.Unmarshal(files[api.BootInfoFile], &info))
	return info.Join
}

// enrol tries a token with a new key.
func (c *cluster) enrol(join string) error {
	return agent.PrepareRoot(c.ctx(), join, agent.Sandbox(filepath.Join(c.TempDir(), "root")), c.machine(0).Web())
}

func failsWith(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("want an error with %q, got %v", text, err)
	}
}

func TestADisklessNodeIsSetUpAndKeepsItsIdentity(t *testing.T) {
	image := rootImage(t)
	must(t, rack.WriteFiles(image, map[string]string{"etc/ssh/ssh_host_rsa_key": "shared", "home/root/.ssh/authorized_keys": "ssh-rsa IMAGE\n"}))
	must(t, os.Symlink("/home/root", filepath.Join(image, "root")))
	must(t, os.Symlink("/run/systemd/resolve/stub-resolv.conf", filepath.Join(image, "etc/resolv.conf")))
	must(t, os.Link(filepath.Join(image, "sbin/init"), filepath.Join(image, "sbin/telinit")))
	c := newCluster(t, image)
	wait, machine := harness.Start(t, c.Command(addNodes+"--wait --mac-addr "+mac(1))), c.machine(1)
	must(t, machine.BootDiskless(c.ctx()))
	equal(t, c.Stages("n1"), "offer lease loader offer lease script kernel initrd enrolled image")
	c.crash() // the wait outlasts this
	equal(t, c.Node("n1").State, model.Provisioned)
	result, _ := c.run(machine)
	equal(t, wait().Code, 0)

	onNode := func(name string) string { return harness.ReadFile(t, machine.Root(), name) }
	equal(t, onNode("etc/hostname"), "n1.private\n")
	equal(t, onNode("etc/resolv.conf"), "# Written by tortuga-agent\nsearch private\nnameserver "+c.address(1)+"\noptions timeout:2\n")
	equal(t, onNode("sbin/telinit"), harness.ReadFile(t, image, "sbin/init"))
	contains(t, onNode("etc/hosts"), c.address(2)+" n1.private n1", "localhost")
	contains(t, onNode("home/root/.ssh/authorized_keys"), "ssh-rsa IMAGE", harness.ReadFile(t, c.Root.SSHKey()+".pub"))
	if _, err := os.Stat(filepath.Join(machine.Root(), "etc/ssh/ssh_host_rsa_key")); err == nil {
		t.Error("the image's own host key was kept")
	}

	hostKey := onNode("etc/ssh/ssh_host_ed25519_key.pub")
	c.crash()
	c.reboot("n1", result)
	must(t, machine.BootDiskless(c.ctx()))
	equal(t, c.Node("n1").State, model.Installed)
	equal(t, onNode("etc/ssh/ssh_host_ed25519_key.pub"), hostKey)

	c.Run(fmt.Sprintf("setup --force --http-port %d", c.site.Ports.DHCP+1))
	other := c.add(2)
	must(t, other.BootDiskless(c.ctx()))
	if harness.ReadFile(t, other.Root(), "etc/ssh/ssh_host_ed25519_key.pub") == hostKey {
		t.Error("two nodes share a host key")
	}
}

func TestATokenBelongsToOneBootAndOneKey(t *testing.T) {
	c := newCluster(t, rootImage(t))
	machine := c.add(1)
	c.add(2)
	abandoned := c.joinOf(machine, c.netBoot(machine))
	script := c.netBoot(machine)
	join := c.joinOf(machine, script)
	parsed, err := api.ParseJoin(join)
	must(t, err)
	_, secret, _ := strings.Cut(parsed.Token, "-")

	_, err = machine.Lease(c.ctx(), true) // a packet alone does not end the boot
	must(t, err)
	failsWith(t, c.enrol(abandoned), "unknown, spent or out of date")
	failsWith(t, c.enrol(strings.Replace(join, parsed.CAHash, strings.Repeat("0", 64), 1)), "not the installer")
	otherID, _ := json.Marshal(c.Node("n2").ID)
	failsWith(t, c.enrol(strings.Replace(join, parsed.Token, string(otherID)+"-"+secret, 1)), "unknown, spent or out of date")

	// The real program, twice: the key that spent the token may ask again.
	state := t.TempDir()
	for range 2 {
		c.Run("update-node-status --node n1 --status Discovered")
		program := exec.Command(filepath.Join(harness.Programs, "tortuga-agent"), "run", "--state", state, "--join", "@"+file(t, join+"\n"))
		wait := harness.Start(t, program)
		c.AwaitState("n1", model.Installed)
		must(t, program.Process.Signal(os.Interrupt))
		equal(t, wait().Code, 0)
	}
	equal(t, harness.ReadFile(t, state, "root/etc/hostname"), "n1.private\n")

	failsWith(t, c.enrol(join), "unknown, spent or out of date")
	for _, name := range append(script.Initrds, "", script.Kernel) {
		_, err := machine.Fetch(c.ctx(), script, name)
		failsWith(t, err, "404")
	}
	if told := c.Run("events --no-follow --json") + c.Run("get-node-status --timeline --json") + harness.ReadFile(t, c.Root.Log()) + harness.ReadFile(t, c.Root.Store()); strings.Contains(told, secret) {
		t.Error("the token has leaked")
	}
	c.Run("delete-node n1")
	failsWith(t, agent.Run(c.ctx(), state, "", agent.Sandbox(state)), "not the certificate of a current node")
}

func TestNobodyTakesOverANodeWhoseAgentAnswers(t *testing.T) {
	c := newCluster(t, rootImage(t))
	machine := c.add(1)
	must(t, machine.BootDiskless(c.ctx()))
	_, powerOff := c.run(machine)
	c.AwaitState("n1", model.Installed)

	failsWith(t, c.machine(1).BootDiskless(c.ctx()), "still answers")
	powerOff()
	must(t, c.machine(1).BootDiskless(c.ctx()))
	failsWith(t, machine.RunAgent(c.ctx()), "not the certificate of a current node")
}

func TestUnknownMachinesAreListedAndOnlyTheCountedOnesLetIn(t *testing.T) {
	c := newCluster(t, rootImage(t))
	knock := func(number int) {
		ctx, giveUp := context.WithCancel(c.ctx())
		answered := make(chan error)
		go func() { _, err := c.machine(number).Lease(ctx, false); answered <- err }()
		harness.Eventually(t, "the machine to be listed", func() bool { return strings.Contains(c.Run("status"), mac(number)) })
		giveUp()
		failsWith(t, <-answered, "canceled")
	}
	knock(1)
	c.Run(addNodes + "--count 2")
	equal(t, c.Node("n2").State, model.Allocated)
	for _, number := range []int{7, 8} {
		c.netBoot(c.machine(number))
	}
	knock(9)
	equal(t, string(c.Node("n1").NICs[0].MAC+" "+c.Node("n2").NICs[0].MAC), mac(7)+" "+mac(8))
	equal(t, c.names()+c.Run("get-node-requests"), "n1:2 n2:3")
}

func TestFailuresEndTheWaitWithTheirReason(t *testing.T) {
	c := newCluster(t, rootImage(t))
	wait, machine := harness.Start(t, c.Command(addNodes+"--wait --mac-addr "+mac(1))), c.machine(1)
	machine.BadMemory = true
	failsWith(t, machine.BootDiskless(c.ctx()), "does not match its checksum")
	result := wait()
	equal(t, result.Code, 1)
	contains(t, result.Err, "n1.private", "checksum")
	machine.BadMemory = false
	must(t, machine.BootDiskless(c.ctx()))
	equal(t, c.Node("n1").State, model.Provisioned)

	arm := c.add(2)
	arm.Firmware = iana.EFI_ARM64
	go func() { _, _ = arm.Lease(c.Context(), false) }()
	contains(t, c.AwaitState("n2", model.Failed).Message, "no boot loader for arm64", c.Root.Loaders())

	kernels, _ := filepath.Glob(filepath.Join(c.Root.Depot(), "os/*/vmlinuz"))
	must(t, os.Remove(kernels[0]))
	c.Run("stop")
	contains(t, c.netBoot(c.add(3)).Text, "echo Tortuga: kit simulated-1-0 is incomplete", "reboot")
}

func TestANewNodeMovesOffAnAddressThatIsInUse(t *testing.T) {
	c := newCluster(t)
	machine := c.add(1)
	decline, err := dhcpv4.NewDiscovery(machine.MAC, dhcpv4.WithMessageType(dhcpv4.MessageTypeDecline),
		dhcpv4.WithOption(dhcpv4.OptRequestedIPAddress(net.ParseIP(c.address(2)))))
	must(t, err)
	go func() { _, _ = c.rack.Exchange(c.Context(), decline) }()
	harness.Eventually(t, "the node to move", func() bool { return c.names() == "n1:3" })
	c.add(2)
	equal(t, c.names(), "n1:3 n2:4")
}

func TestStatusCountsTheTrafficOfABootAndARequestItsNodes(t *testing.T) {
	c := newCluster(t, rootImage(t))
	must(t, c.add(1).BootDiskless(c.ctx()))
	c.add(2)
	traffic := map[string]api.Traffic{}
	for _, service := range harness.Decode[api.Status](c.Installer, "status").Services {
		if service.Traffic != nil {
			traffic[service.Name] = *service.Traffic
		}
	}
	if traffic["dhcp"].Requests < 4 || traffic["tftp"].Bytes == 0 || traffic["http"].Bytes == 0 || traffic["dns"] != (api.Traffic{}) {
		t.Errorf("after one boot: %+v", traffic)
	}
	recent, err := api.ListRequests.Call(t.Context(), api.Local(c.Root.Socket()), api.RequestFilter{Recent: true})
	must(t, err)
	equal(t, fmt.Sprintf("%v %v %s", recent[0].Nodes, recent[1].Nodes, recent[2].Kind), "map[Discovered:1] map[Provisioned:1] OS-KIT")
}
