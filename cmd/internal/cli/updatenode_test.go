package cli_test

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"

	"cluster/tortuga/cmd/internal/demo/rack"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/engine/agent"
	"cluster/tortuga/store/model"
)

func TestRunningMachinesAreTakenOverWithoutAWipe(t *testing.T) {
	c := newCluster(t, redHatMedia(t))
	c.Run(addNodes + "--installed --wait --mac-file " + file(t, mac(1)+" old1 "+c.address(40)))
	equal(t, c.Node("old1").State, model.Installed)
	c.bootsFromDisk(c.machine(1))
	c.Run("update-node-status --node old1 --status Discovered")
	c.Run("update-node old1 --mac-addr " + mac(2))
	c.bootsFromDisk(c.machine(2))
	c.refuses(addNodes+"--installed --count 2", 8, "machines that you name")
}

func TestAReplacedCardKeepsTheNodeButNotLeaveToWipeData(t *testing.T) {
	c := newCluster(t, redHatMedia(t))
	c.Run("update-hardware-profile compute --kernel-parameters console=ttyS0")
	_, stale := c.kickstart(c.add(1))
	c.add(3)
	c.refuses("update-node n1 --mac-addr "+mac(3), 87, "n2.private")
	c.refuses("update-node n* --mac-addr "+mac(2), 8, "one node")
	c.refuses("update-node n1 --ip-address 192.0.2.1", 8, "not one that a node can have")
	c.Run("update-node n1 --host-name mended --kernel-parameters nomodeset --mac-addr " + mac(2) + " --ip-address " + c.address(50))
	failsWith(t, agent.Guard(c.ctx(), stale, disks(t, "")), "spent")

	text, join := c.kickstart(c.machine(2))
	contains(t, text, "--ip="+c.address(50), "--hostname=mended.private", "console=ttyS0 nomodeset")
	done := make(chan error, 1)
	go func() { done <- agent.Guard(c.ctx(), join, disks(t, "someone's data")) }()
	harness.Eventually(t, "the install to be held", func() bool { return strings.Contains(c.Node("mended").Message, "data on sda") })
	c.Run("reboot-node --reinstall --node mended")
	must(t, <-done)

	c.add(4) // takes the name and address that were given up
	equal(t, c.names(), "mended:50 n1:2 n2:3")
}

func TestASecondCardDoesNotInheritLeaveToWipeData(t *testing.T) {
	c := newCluster(t, redHatMedia(t))
	c.Run("add-network --network 10.1.0.0/24")
	c.Run("update-hardware-profile compute --add-network 10.1.0.0/24/lo1")
	c.Run(addNodes + "--mac-addr " + mac(1) + "/lo1")
	c.Run("update-node n1 --mac-addr " + mac(2) + "/lo0")
	_, join := c.kickstart(c.machine(2))
	go func() { _ = agent.Guard(c.ctx(), join, disks(t, "someone's data")) }()
	harness.Eventually(t, "the install to be held", func() bool { return strings.Contains(c.Node("n1").Message, "data on sda") })
}

func TestAPlaceholderInstallsOnceItHasAMachine(t *testing.T) {
	c := newCluster(t, redHatMedia(t))
	c.Run(addNodes + "--placeholder --count 1")
	c.Run("update-node n1 --mac-addr " + mac(1))
	_, join := c.kickstart(c.machine(1))
	must(t, agent.Guard(c.ctx(), join, disks(t, "")))
}

// answer runs a command on a terminal, and answers its question.
func (c *cluster) answer(line, reply string) (question string, code int) {
	command := c.Command(line)
	terminal, err := pty.Start(command)
	must(c.TB, err)
	defer terminal.Close()
	screen := bufio.NewReader(terminal)
	for !strings.HasSuffix(question, "[N/y]") {
		more, err := screen.ReadString(']')
		must(c.TB, err)
		question += more
	}
	_, _ = terminal.WriteString(reply + "\n")
	_, _ = io.Copy(io.Discard, screen) // ends with an error when the command does
	_ = command.Wait()
	return question, command.ProcessState.ExitCode()
}

func TestMovingToAnotherSoftwareProfileAsksAndReinstalls(t *testing.T) {
	c := newCluster(t, rootImage(t))
	c.Run("install-os-kit --media " + redHatMedia(t))
	c.Run("create-software-profile disk --os rocky --max-nodes 1")
	machine := c.add(1)
	c.add(2)
	must(t, machine.BootDiskless(c.ctx()))
	rebooted, _ := c.run(machine)
	c.AwaitState("n1", model.Installed)

	const move = "update-node n1 --software-profile disk"
	c.refuses(move+" --force", 81, "not mapped")
	c.Run("set-profile-mapping --software-profile disk --hardware-profile compute")
	c.refuses(move, 119, "wipes", "--force")
	c.refuses("update-node n[1-2] --software-profile disk --force", 119, "limit of 1")
	c.Run("update-software-profile compute --soft-locked")
	if _, code := c.answer(move, "y"); code != 119 {
		t.Errorf("a yes passed the soft lock, with %d", code)
	}
	c.Run("update-software-profile compute --unlock")
	question, code := c.answer(move, "")
	contains(t, question, "1 node (n1)", "WIPES")
	equal(t, code, 1)
	equal(t, c.Node("n1").SoftwareProfile, "compute")

	_, code = c.answer(move, "y")
	equal(t, code, 0)
	must(t, <-rebooted)
	_, join := c.kickstart(machine)

	// Moving back calls the install off.
	c.Run("update-node n1 --software-profile compute --force")
	failsWith(t, agent.Guard(c.ctx(), join, disks(t, "")), "spent")
	must(t, machine.BootDiskless(c.ctx()))
	stopped, _ := c.run(machine)
	c.AwaitState("n1", model.Installed)
	harness.Eventually(t, "the agent to connect", func() bool { return c.Try("shutdown-node --node n1").Code == 0 })
	must(t, <-stopped)
}

func TestAProfilesOwnKernelIsBootedAndUnivasNameMeansTheKits(t *testing.T) {
	c := newCluster(t, redHatMedia(t))
	machine := c.add(1)
	kernel := func() string {
		script := c.netBoot(machine)
		data, err := machine.Fetch(c.ctx(), script, script.Kernel)
		must(t, err)
		return string(data)
	}
	c.Run("update-hardware-profile compute --kernel kernel-centos-7.0-x86_64 --initrd initrd-centos-7.0-x86_64.img")
	equal(t, kernel(), "kernel")
	c.Run("update-software-profile compute --kernel patched")
	contains(t, c.Run("status"), "software profile compute cannot boot without")
	must(t, rack.WriteFiles(c.Root.BootFiles(), map[string]string{"patched": "patched kernel"}))
	equal(t, kernel(), "patched kernel")
	c.refuses("update-software-profile compute --kernel ../../var/master.key", 8, "config/boot")
}

func TestAnAddressGoesToTheDeviceThatItNames(t *testing.T) {
	c := newCluster(t)
	c.Run("add-network --network 10.9.0.0/24")
	c.Run("update-hardware-profile compute --add-network 10.9.0.0/24/ib0")
	c.Run("add-nodes --software-profile compute --mac-addr " + mac(1) + "/lo0," + mac(2) + "/ib0")
	c.Run("update-node n1 --mac-addr " + mac(3) + "/lo0 --ip-address 10.9.0.99/ib0")
	contains(t, fmt.Sprint(c.Node("n1").NICs), "{ib0 10.9.0.99 "+mac(2)+"}", "{lo0 "+c.address(2)+" "+mac(3)+"}")
}
