package cli_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

// withBMCs adds the nodes n1 and so on, each with a Redfish BMC that is not trusted yet.
func (c *cluster) withBMCs(count int) (bmcs []*redfishBMC) {
	list := "Node,BMC IP\n"
	for number := 1; number <= count; number++ {
		c.add(number)
		bmcs = append(bmcs, newRedfishBMC(c.TB, mac(number)))
		list += fmt.Sprintf("n%d,%s\n", number, bmcs[number-1].address)
	}
	c.Run("set-bmc --hardware-profile compute --protocol redfish --stagger 0 --bmc-user root --bmc-password @" + file(c.TB, bmcPassword+"\n"))
	c.Run("set-bmc --file", file(c.TB, list))
	return bmcs
}

func TestRedfishPowersBootsAndLightsAMachine(t *testing.T) {
	c := newCluster(t, redHatMedia(t))
	bmc := c.withBMCs(1)[0]
	c.Run("trust-bmc --node n1")
	does := func(line, says, deeds string) {
		t.Helper()
		equal(t, c.Run(line+" --node n1"), "n1: "+says+"\n")
		equal(t, bmc.did(), deeds)
	}
	does("get-power-status", "off", "")
	does("startup-node", "powered on, to boot from the network", "Once+Pxe On")
	does("startup-node", "already on", "")
	c.Run("update-node-status --node n1 --status Installed")
	does("reboot-node", "restarted", "GracefulShutdown On")
	does("reboot-node --force", "power cycled", "ForceRestart")
	does("reboot-node --from-network", "restarted, to boot from the network", "GracefulShutdown Once+Pxe On")
	equal(t, c.Node("n1").State, model.Installed)
	does("set-locator on", "locator on", "Blinking")
	does("get-power-status", "on, locator on", "")
	bmc.change(func() { delete(bmc.resources[systemPath], "IndicatorLED") })
	does("set-locator off", "locator off", "false")
	does("shutdown-node", "power button pressed", "GracefulShutdown")
	equal(t, c.Node("n1").Off, true)
	does("shutdown-node --force", "already off", "")
	does("startup-node", "powered on", "On")
	equal(t, c.Node("n1").Off, false)
	c.Run("set-bmc --node n1 --firmware legacy")
	does("reboot-node --reinstall", "power cycled, to boot from the network", "Legacy+Once+Pxe ForceRestart")
	equal(t, c.Node("n1").State, model.Expired)

	bmc.set("Boot", object{})
	result := c.Try("reboot-node --reinstall --node n1")
	contains(t, result.Err, "400", "is unknown", "The change is stored")
	equal(t, strings.Contains(result.Err, "\x1b"), false)
	does("shutdown-node --force", "powered off", "ForceOff")
	does("startup-node", "powered on, but its BMC would not choose the network", "On")

	bmc.change(func() { bmc.resources["/redfish/v1/Systems"] = collection(systemPath, "/redfish/v1/Systems/other") })
	c.refuses("shutdown-node --force --node n1", 5, "2 systems", systemPath)
	c.Run("set-bmc --node n1 --address https://" + bmc.address + systemPath)
	c.Run("trust-bmc --node n1")
	does("get-power-status", "on", "")
	contains(t, c.Run("get-audit-log"), "power cycled")
}

func TestABMCGetsItsPasswordOnlyOnceTrustedAndNothingShowsIt(t *testing.T) {
	c := newCluster(t)
	bmc := c.withBMCs(1)[0]
	logins := func() (count int) { bmc.change(func() { count, bmc.logins = bmc.logins, 0 }); return count }
	c.refuses("startup-node --node n1", 5, "not trusted", "trust-bmc")
	contains(t, c.Run("trust-bmc --node n1"), "trusted ")
	equal(t, logins(), 0)
	c.Run("stop")
	c.Run("get-power-status")
	logins()
	bmc.renewCertificate(t)
	c.refuses("get-power-status", 5, "not the one that was trusted")
	c.refuses("trust-bmc --node n1", 5, "--force")
	equal(t, logins(), 0)
	c.Run("trust-bmc --node n1 --force")
	c.Run("set-bmc --file", file(t, "node;address;password\nn1;"+bmc.address+";mistaken\n"))
	c.refuses("get-power-status", 5, "refused the user or password")
	c.Run("set-bmc --node n1 --bmc-password", "")
	c.Run("get-power-status")
	c.refuses("set-bmc --node n1 --address https://root:mistaken@127.0.0.1", 8, "no login")
	shown := c.Run("get-bmc-list") + c.Run("get-bmc-list --json") + c.Run("get-audit-log --json") + c.Run("events --no-follow") + harness.ReadFile(t, c.Root.Store())
	if strings.Contains(shown, "hobbes") || strings.Contains(shown, "mistaken") {
		t.Error("a password is shown, or stored in the clear")
	}
}

func TestABMCThatTheInstallerTrustsAlreadyNeedsOnlyTheRightName(t *testing.T) {
	c := newCluster(t)
	bmc := c.withBMCs(1)[0]
	signed := bmc.certify(t, &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)})
	c.Run("stop")
	c.Env = append(c.Env, "SSL_CERT_FILE="+file(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}))))
	equal(t, c.Run("get-power-status"), "n1: off\n")
	c.Run("set-bmc --node n1 --address " + strings.Replace(bmc.address, "127.0.0.1", "localhost", 1))
	c.refuses("get-power-status", 5, "not trusted")
}

func TestAWrongAddressPowersNoOtherMachineOff(t *testing.T) {
	c := newCluster(t, rootImage(t))
	bmcs := c.withBMCs(2)
	c.refuses("set-bmc --node n1 --address "+bmcs[1].address, 8, "would both have")
	c.Run("set-bmc --file", file(t, "n1 "+bmcs[1].address+"\nn2 "+bmcs[0].address))
	c.Run("trust-bmc --node n1,n2")
	bmcs[1].set("PowerState", "On")
	c.refuses("shutdown-node --force --node n1", 5, mac(2), "another node's")
	equal(t, bmcs[1].did(), "")
	c.Run("set-bmc --node n1 --no-match")
	c.Run("shutdown-node --force --node n1")
	equal(t, bmcs[1].did(), "ForceOff")

	c.Run("update-node n2 --host-name localhost")
	c.Run("set-bmc --node n1 --address " + strings.Replace(bmcs[1].address, "127.0.0.1", "localhost", 1))
	c.refuses("trust-bmc --node n1", 5, "resolves to a node's address")
}

func TestAnAgentComesBeforeItsBMCAndShowsUpAWrongOne(t *testing.T) {
	c := newCluster(t, rootImage(t))
	bmc := c.withBMCs(1)[0]
	c.Run("trust-bmc --node n1")
	machine := c.machine(1)
	must(t, machine.BootDiskless(c.ctx()))
	go machine.RunAgent(c.ctx()) //nolint:errcheck // it ends with its shutdown
	c.AwaitState("n1", model.Installed)
	c.refuses("reboot-node --force --node n1", 5, "off while the node's agent answers")
	bmc.set("PowerState", "On")
	bmc.set("EthernetInterfaces", nil)
	c.refuses("reboot-node --force --node n1", 5, "serial number", "SIM00001")
	bmc.set("SerialNumber", "sim00001 ")
	c.Run("reboot-node --force --node n1")
	equal(t, c.Run("shutdown-node --node n1"), "")
	harness.Eventually(t, "the agent to shut it down", machine.Off.Load)
	equal(t, bmc.did(), "Once+Pxe ForceRestart")
}

// silentBMC takes connections and says nothing, until its test ends or it is hung up.
func silentBMC(t *testing.T) (address string, hangUp func() error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String(), listener.Close
}

func TestADeadBMCHoldsUpNoOther(t *testing.T) {
	c := newCluster(t)
	bmcs := c.withBMCs(3)
	c.Run("trust-bmc --node n*")
	dead, hangUp := silentBMC(t)
	c.Run("set-bmc --node n1 --address " + dead)
	wait := harness.Start(t, c.Command("startup-node --node n*"))
	for _, bmc := range bmcs[1:] {
		harness.Eventually(t, "a live one to start", func() bool { return bmc.did() == "On" })
	}
	must(t, hangUp())
	result := wait()
	equal(t, result.Out, "n[2-3]: powered on\n")
	contains(t, result.Err, "n1: its BMC: it does not answer Redfish (connection reset by peer)") // and so not yet timed out
}

func TestPowerOnTakesTurnsWithoutItsClientUntilALaterOrder(t *testing.T) {
	c := newCluster(t)
	bmcs := c.withBMCs(3)
	c.Run("trust-bmc --node n*")
	c.Run("set-bmc --hardware-profile compute --stagger 1s")
	client := c.Command("startup-node --node n1,n2")
	must(t, client.Start())
	harness.Eventually(t, "the first", func() bool { return bmcs[0].did() == "On" })
	must(t, client.Process.Kill())
	_ = client.Wait()
	harness.Eventually(t, "the outcome", func() bool { return strings.Contains(c.Run("get-audit-log"), "n[1-2]: powered on") })

	c.Run("shutdown-node --node n*")
	c.Run("set-bmc --hardware-profile compute --stagger 60s")
	wait := harness.Start(t, c.Command("startup-node --node n1,n3"))
	harness.Eventually(t, "the first", func() bool { return strings.HasSuffix(bmcs[0].did(), "On") })
	c.Run("shutdown-node --node n3")
	contains(t, wait().Err, "n3: a later order took this one's place")
	equal(t, bmcs[2].did(), "")
}

func TestAForcedRestartOvertakesAGracefulOneThatHangs(t *testing.T) {
	c := newCluster(t)
	bmc := c.withBMCs(1)[0]
	c.Run("trust-bmc --node n1")
	bmc.set("PowerState", "On")
	bmc.change(func() { bmc.hung = true })
	wait := harness.Start(t, c.Command("reboot-node --node n1"))
	harness.Eventually(t, "the button", func() bool { return bmc.did() == "GracefulShutdown" })
	c.Run("reboot-node --force --node n1")
	contains(t, wait().Err, "a later order")
	equal(t, bmc.did(), "ForceRestart")
}

func TestAPatternIsFilledOnceAndNeverForARestrictedAdmin(t *testing.T) {
	c := newCluster(t)
	as := " --token " + c.admin("ours", "").token
	c.Run("add-admin-to-profile --admin-username ours --software-profile compute")
	c.Run("add-admin-to-profile --admin-username ours --hardware-profile compute")
	c.add(1)
	const set = "set-bmc --hardware-profile compute --protocol ipmi --bmc-user root --bmc-password hush --address "
	for pattern, complaint := range map[string]string{"127.0.0.1": "is a pattern", "{host}-bmc": "unknown field", "127.0.0.{number+300}": "not a BMC's address", "127.0.{rack}.1": "nothing to fill {rack}"} {
		c.refuses(set+pattern, 8, complaint)
	}
	c.refuses("set-bmc --node n1 --address 127.0.0.1", 8, "needs --protocol")
	equal(t, c.Run("get-bmc-list"), "")
	equal(t, c.Run(set+"127.1.{number}.{number+100}"), "n1.private 127.1.1.101\n")
	c.add(2)
	c.Run("update-node n1 --host-name n77" + as)
	contains(t, c.Try(addNodes+"--host-name n9 --mac-addr "+mac(9)+as).Err, "unrestricted admin must")
	contains(t, c.Try(set+"127.1.{number}.{number+100}").Err, "Left out", "n9")
	c.refuses("startup-node --node n9"+as, 119, "Nothing here can power on")
	addresses := func() (text string) {
		for _, bmc := range harness.Decode[[]api.BMC](c.Installer, "get-bmc-list") {
			text += fmt.Sprint(model.ShortName(bmc.Node), "=", bmc.Address, " ")
		}
		return text
	}
	equal(t, addresses(), "=127.1.{number}.{number+100} n2=127.1.2.102 n77=127.1.1.101 ")
	c.refuses("console n2"+as, 7, "may not run commands")
	c.Run("delete-node n77")
	equal(t, addresses(), "=127.1.{number}.{number+100} n2=127.1.2.102 ")
	c.Run("delete-bmc --hardware-profile compute")
	equal(t, addresses(), "")
}

func TestAListOfBMCsIsTakenWholeOrNotAtAll(t *testing.T) {
	c := newCluster(t)
	c.add(1)
	c.add(2)
	const set = "set-bmc --protocol ipmi --bmc-user root --bmc-password hush --file "
	c.refuses(set+file(t, "n1 127.1.0.1\nn3 127.1.0.3\nn1 127.1.0.4\nn2 127.1.0.256\n"), 17, "line 2", "line 3: node [n1.private] is also on line 1", "line 4")
	c.refuses(set+file(t, "n1 127.1.0.1\nn2 127.0.0.2 127.1.0.2\n"), 8, "line 2", "header")
	equal(t, c.Run("get-bmc-list"), "")
	sheet := "\ufeffRack 7;;\r\n;;\r\nIP;Host name;BMC IP\r\n127.0.0.1;\"N1\";127.1.0.1\r\n;;\r\n127.0.0.2; n2.private ;127.1.0.2:623\r\n"
	equal(t, c.Run(set+file(t, sheet)), "n1.private 127.1.0.1\nn2.private 127.1.0.2\n")
}

func TestTheHostHookHearsOfAddsAndDeletesAndPowersNodesWithoutABMC(t *testing.T) {
	c := newCluster(t)
	hook := filepath.Join(t.TempDir(), "hook")
	must(t, os.WriteFile(hook, []byte("#!/bin/sh\necho \"$*\" >> \"$0.log\"\n[ \"$2\" != n3.private ]\n"), 0o755))
	c.Run("adapter-mgmt create -r default -p Default -s host_hook_script=" + hook)
	c.withBMCs(1)
	c.Run("trust-bmc --node n1")
	c.add(2)
	c.Run("startup-node --node n1,n2")
	c.Run("shutdown-node --force --node n1,n2")
	c.refuses("startup-node --from-network --node n1,n2", 119, "needs a BMC")
	contains(t, c.Try(addNodes+"--mac-addr "+mac(3)).Err, "failed to add n3")
	c.Run("delete-node n3")
	c.Run("delete-node n1,n2")
	equal(t, harness.ReadFile(t, hook+".log"), "add n1.private\nadd n2.private\nstart n2.private\nshutdown hard n2.private\nadd n3.private\ndelete n3.private\ndelete n1.private,n2.private\n")
}

func TestANewPatternLeavesOutANodeThatWasRenamed(t *testing.T) {
	c := newCluster(t)
	as := " --token " + c.admin("ours", "").token
	c.Run("add-admin-to-profile --admin-username ours --software-profile compute")
	c.Run("add-admin-to-profile --admin-username ours --hardware-profile compute")
	c.add(1)
	c.add(2)
	const set = "set-bmc --hardware-profile compute --protocol ipmi --bmc-user root --bmc-password hush --address "
	c.Run(set + "127.1.0.{number}")
	c.Run("update-node n1 --host-name n77" + as)
	result := c.Try(set + "127.2.0.{number}")
	equal(t, result.Out, "n2.private 127.2.0.2\n")
	contains(t, result.Err, "Left out", "n77")
	contains(t, c.Run("get-bmc-list"), "127.1.0.1")
}

func TestAConsoleIsRefusedWhereIPMICannotTellMachinesApart(t *testing.T) {
	c := newCluster(t)
	bmc := c.withBMCs(2)[0]
	c.Run("set-bmc --node n1,n2 --address " + bmc.address + "/redfish/v1/Systems/{number}")
	c.refuses("console n2", 119, "shares its BMC's host")
}

func TestARedirectedOrderDoesNotPassForDone(t *testing.T) {
	c := newCluster(t)
	bmc := c.withBMCs(1)[0]
	c.Run("trust-bmc --node n1")
	bmc.set("PowerState", "On")
	bmc.set("Actions", object{"#ComputerSystem.Reset": object{"target": movedPath}})
	c.refuses("shutdown-node --force --node n1", 5, "302")
	equal(t, c.Node("n1").Off, false)
}

func TestTurnsThatWereCalledOffHoldUpNobody(t *testing.T) {
	c := newCluster(t)
	bmcs := c.withBMCs(3)
	c.Run("trust-bmc --node n*")
	bmcs[2].set("PowerState", "On")
	bmcs[2].change(func() { bmcs[2].hung = true })
	busy := harness.Start(t, c.Command("reboot-node --node n3"))
	harness.Eventually(t, "the button", func() bool { return bmcs[2].did() == "GracefulShutdown" })
	c.Run("set-bmc --hardware-profile compute --stagger 60s")
	first := harness.Start(t, c.Command("startup-node --node n1,n2"))
	harness.Eventually(t, "the first", func() bool { return bmcs[0].did() == "On" })
	c.Run("set-bmc --hardware-profile compute --stagger 0")
	again := harness.Start(t, c.Command("startup-node --node n2"))
	harness.Eventually(t, "the second", func() bool { return bmcs[1].did() == "On" })
	c.Run("shutdown-node --force --node n3")
	first()
	again()
	busy()
}
