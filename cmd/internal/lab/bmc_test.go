//go:build lab

package lab

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

// simulatedBMC is OpenIPMI's ipmi_sim on 127.0.1.NUMBER. Its serial port is the TCP port 9000+NUMBER.
type simulatedBMC struct {
	t      *testing.T
	dir    string
	serial string
}

// startBMC gives it a machine that is a script, which runs on and off, in its folder, as the power changes.
func startBMC(t *testing.T, number int, on, off string) simulatedBMC {
	b := simulatedBMC{t, t.TempDir(), fmt.Sprint("127.0.0.1:", 9000+number)}
	write(t, b.dir, files{
		"lan.conf": fmt.Sprintf(`name "bmc"
set_working_mc 0x20
startlan 1
  addr 127.0.1.%d 623
  priv_limit admin
  allowed_auths_admin md5
  guid a123456789abcdefa123456789abcdef
endlan
chassis_control "%s/chassis"
sol "tcp:%s" 115200
user 2 true "root" "opensesame" admin 10 md5
`, number, b.dir, b.serial),
		"sim.emu": "mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02 persist_sdr\nsel_enable 0x20 1000 0x0a\nmc_enable 0x20\n",
		"chassis": fmt.Sprintf(`#!/bin/sh
cd %s
[ "$1" = set ] && echo "$2 $3" >> deeds
case "$*" in
"get power") echo "power:$(cat power)" ;;
"set power 1") echo 1 > power; %s ;;
"set power 0" | "set shutdown 1") echo 0 > power; %s ;;
"set boot "*) echo "$3" > boot ;;
esac
exit 0
`, b.dir, on, off),
		"power": "0",
	})
	sh(t, "cd %s; chmod +x chassis; touch deeds; mkdir state", b.dir)
	daemon(t, "ipmi_sim -c %[1]s/lan.conf -f %[1]s/sim.emu -s %[1]s/state -n", b.dir)
	harness.Eventually(t, "ipmi_sim", func() bool { return sh(t, "ss -Hlun src 127.0.1.%d:623", number) != "" })
	return b
}

// did waits for the machine to have been told just this, since the last call.
func (b simulatedBMC) did(deeds ...string) {
	b.t.Helper()
	path, want, got := filepath.Join(b.dir, "deeds"), strings.Join(deeds, "\n")+"\n", ""
	harness.Eventually(b.t, want, func() bool { got = harness.ReadFile(b.t, path); return got == want || !strings.HasPrefix(want, got) })
	if harness.Must(b.t, os.Truncate(path, 0)); got != want {
		b.t.Fatalf("the machine was told %q, want %q", got, want)
	}
}

const setBMCs = "set-bmc --hardware-profile compute --protocol ipmi --address 127.0.1.{number} --bmc-user root --bmc-password opensesame"

func TestIPMIReinstallsAndPowersMachinesPastADeadBMC(t *testing.T) {
	in := quickstart(t, netbootTree)
	in.Run(setBMCs)
	for _, mac := range []string{"52:54:00:00:07:01", "52:54:00:00:07:02"} {
		in.Run("add-nodes --software-profile compute --mac-addr " + mac)
	}
	in.Run("update-node-status --node n* --status Installed")
	dead, err := net.ListenPacket("udp", "127.0.1.1:623")
	harness.Must(t, err)
	defer dead.Close()
	live := startBMC(t, 2, ":", ":")
	in.Run("startup-node --node n2")
	live.did("power 1")

	wait := harness.Start(t, in.Command("reboot-node --reinstall --node n1,n2"))
	live.did("boot pxe", "power 0", "power 1")
	if strings.Contains(in.Run("get-audit-log"), "does not answer") {
		t.Error("the live BMC waited for the dead one")
	}
	result := wait()
	harness.Contains(t, result.Out, "n2: power cycled, to boot from the network")
	harness.Contains(t, result.Err, "n1: its BMC: it does not answer IPMI", "The change is stored")
	in.AwaitState("n2", model.Expired)

	in.Run("update-node-status --node n2 --status Installed")
	in.Run("reboot-node --node n2")
	live.did("shutdown 1", "power 1")
	in.Run("set-locator on --node n2")
	live.did("identify 255 1")
	in.Run("shutdown-node --force --node n2")
	live.did("power 0")
	for range 70 { // more than it has sessions
		harness.Contains(t, in.Run("get-power-status --node n2"), "n2: off")
	}
	for _, mistake := range []string{"--bmc-password mistaken", "--bmc-password opensesame --bmc-user nobody"} {
		in.Run("set-bmc --node n2 " + mistake)
		harness.Contains(t, in.Try("startup-node --node n2").Err, "refused the user or password")
	}
}

// badLine relays to a BMC. Each encrypted answer comes twice, after a damaged copy, and some console packets are lost both ways.
func badLine(t *testing.T, from, to string) {
	near, err := net.ListenPacket("udp", from)
	harness.Must(t, err)
	far, err := net.Dial("udp", to)
	harness.Must(t, err)
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	const kindAt, lengthAt, encrypted, serial = 5, 14, 0x80, 0xc1
	var engine atomic.Value
	go func() {
		for packet, count := make([]byte, 1500), 0; ; {
			size, sender, err := near.ReadFrom(packet)
			if err != nil {
				return
			} else if engine.Store(sender); packet[kindAt] == serial {
				count++
			}
			if packet[kindAt] != serial || count%16 != 3 {
				_, _ = far.Write(packet[:size])
			}
		}
	}()
	go func() {
		for packet, count := make([]byte, 1500), 0; ; {
			size, err := far.Read(packet)
			if err != nil {
				return
			}
			copies := [][]byte{packet[:size]}
			if packet[kindAt]&encrypted != 0 {
				damaged := slices.Clone(packet[:size])
				damaged[lengthAt], damaged[lengthAt+1] = 4, 0
				copies = [][]byte{damaged, packet[:size], packet[:size]}
			}
			if packet[kindAt] == serial {
				if count++; count%16 == 5 {
					continue
				}
			}
			for _, sent := range copies {
				_, _ = near.WriteTo(sent, engine.Load().(net.Addr))
			}
		}
	}()
}

// answerOnSerial is a machine that answers each line, and tries to retitle the terminal as it does.
func answerOnSerial(t *testing.T, address string) {
	listener, err := net.Listen("tcp", address)
	harness.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				for lines := bufio.NewReader(conn); ; {
					line, err := lines.ReadString('\r')
					if err != nil {
						return
					}
					_, _ = io.WriteString(conn, "\x1b]2;owned\a\x1b[?1049h\x1b[6nheard <"+strings.TrimSpace(line)+">\r\n")
				}
			}()
		}
	}()
}

// says types a word until it is heard. ipmi_sim takes a console's first packet for a repeat, if the last console's last had its number.
func (term terminal) says(word string) {
	term.t.Helper()
	harness.Eventually(term.t, word, func() bool {
		return strings.Contains(term.press(word+" Enter").tmux("capture-pane -p"), "heard <"+word+">")
	})
}

func TestTheConsoleWorksInAShellFromAfarAndInTheWorkbench(t *testing.T) {
	in := quickstart(t)
	in.Run(setBMCs)
	in.Run("add-nodes --software-profile compute --mac-addr 52:54:00:00:07:01")
	answerOnSerial(t, "127.0.0.1:9001")
	startBMC(t, 1, ":", ":")
	badLine(t, "127.0.2.1:623", "127.0.1.1:623")
	in.Run("set-bmc --node n1 --address 127.0.2.1")
	in.Run("startup-node --node n1")
	in.Run("add-admin --admin-username ada --unrestricted --run-commands")
	remote := fmt.Sprintf(" --url %s --ca-file %s --token %s", installerIP, in.Root.ClientCA(), strings.TrimSpace(in.Run("add-api-token lab --admin-username ada")))

	afar := openTerminal(t, in, "tortuga console n1"+remote+"; echo status $?; read _; tortuga console n1"+remote+"; echo then $?; cat")
	afar.see("Ctrl-] leaves")
	afar.press("hello Enter").see("heard <hello>")
	long := strings.Repeat("0123456789", 70)
	afar.press(long + " Enter last Enter").see("heard <last>")
	if screen := afar.tmux("capture-pane -pJ"); !strings.Contains(screen, "<"+long+">") {
		t.Errorf("a paste did not come back whole:\n%s", screen)
	}
	if state := afar.tmux("display -p '#{pane_title} #{alternate_on}'"); state != "head 0" {
		t.Errorf("the node changed the terminal to %q", state)
	}
	harness.Contains(t, in.Try("console n1").Err, "someone else has the console")
	afar.press("C-]").see("status 0")
	opened := func(times int) {
		harness.Eventually(t, "it to open", func() bool { return strings.Count(in.Run("get-audit-log"), "opened the console of n1.lab") == times })
	}
	afar.press("Enter")
	opened(2)
	harness.Contains(t, in.Run("get-audit-log"), "closed the console of n1.lab")
	in.Run("update-admin --admin-username ada --no-run-commands")
	afar.see("no longer have the right", "then 119")

	in.Run("set-bmc --node n1 --address 127.0.1.1 --protocol redfish") // whose consoles are IPMI's too
	bench := openTerminal(t, in, "tortuga")
	bench.see("n1", "q quit")
	bench.press("K").see("Ctrl-] leaves")
	bench.says("again")
	bench.press("C-]").see("q quit")
	bench.press("K")
	opened(4)
	rival := openTerminal(t, in, "tortuga console n1 --force")
	rival.see("Ctrl-] leaves")
	bench.see("taken it over", "q quit")
	rival.says("mine")
	bench.press("?").see("Add machines")
}
