//go:build lab

package lab

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cluster/tortuga/cmd/internal/harness"
)

// guest is a QEMU machine on br0. It boots from the network first.
type guest struct {
	t       *testing.T
	command *exec.Cmd
	monitor io.Writer
	console string
}

const (
	bios = "-device virtio-net-pci,netdev=n,bootindex=1,mac=%s"
	// Without romfile=, QEMU's own iPXE would run instead of the firmware's PXE.
	uefi = "-M q35 -drive if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.fd " +
		"-drive if=pflash,format=raw,snapshot=on,file=/usr/share/OVMF/OVMF_VARS_4M.fd " + bios + ",romfile="
	// Without PXE, the firmware goes straight to HTTP boot.
	httpBoot   = "-fw_cfg name=opt/org.tianocore/IPv4PXESupport,string=n -fw_cfg name=opt/org.tianocore/IPv6PXESupport,string=n " + uefi
	secureBoot = "-M q35,smm=on -global driver=cfi.pflash01,property=secure,value=on -drive if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.ms.fd " +
		"-drive if=pflash,format=raw,snapshot=on,file=/usr/share/OVMF/OVMF_VARS_4M.ms.fd " + bios + ",romfile="
	arm64 = "-M virt -cpu cortex-a57 -bios /usr/share/qemu-efi-aarch64/QEMU_EFI.fd " + bios + ",romfile="
)

// advertiseIPv6 spares iPXE a wait of 13 seconds for a router after each lease.
func advertiseIPv6(t *testing.T) {
	sh(t, "ip addr add fd77::1/64 dev br0 nodad")
	daemon(t, "dnsmasq --keep-in-foreground --conf-file=/dev/null --pid-file= --leasefile-ro --port=0 --interface=br0 --enable-ra --dhcp-range=fd77::,ra-only")
}

func powerOn(t *testing.T, firmware, mac string, more ...string) *guest {
	tap := "tap" + strings.ReplaceAll(mac[9:], ":", "")
	// A machine that is powered on again has its cable already.
	if _, err := net.InterfaceByName(tap); err != nil {
		sh(t, "ip tuntap add %[1]s mode tap; ip link set %[1]s master br0 up", tap)
		t.Cleanup(func() { sh(t, "ip link del %s", tap) })
	}
	g := &guest{t: t, console: filepath.Join(t.TempDir(), "console")}
	args := fmt.Sprintf("-accel tcg -m 1024 -display none -monitor stdio -serial file:%s -device virtio-rng-pci -netdev tap,id=n,ifname=%s,script=no,downscript=no "+firmware, g.console, tap, mac)
	emulator := "qemu-system-x86_64"
	if firmware == arm64 {
		emulator = "qemu-system-aarch64"
	}
	g.command = exec.Command(emulator, append(strings.Fields(args), more...)...)
	g.command.Stderr = os.Stderr
	var err error
	g.monitor, err = g.command.StdinPipe()
	harness.Must(t, err)
	harness.Must(t, g.command.Start())
	t.Cleanup(func() {
		stop(g.command)
		if t.Failed() {
			console := g.screen()
			t.Logf("the console of %s:\n%s", mac, strings.ReplaceAll(console[max(0, len(console)-5000):], "\x1b", "^"))
		}
	})
	return g
}

func (g *guest) screen() string { return sh(g.t, "cat %s 2>/dev/null || true", g.console) }

// reset gives the system no chance to close its connections.
func (g *guest) reset() { g.order("system_reset") }

// order gives QEMU's monitor a command.
func (g *guest) order(command string) {
	_, err := io.WriteString(g.monitor, command+"\n")
	harness.Must(g.t, err)
}
