//go:build lab

package libvirt

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cluster/tortuga/adapters/protocol"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

func TestAnEmptyMachineBootsFromTheNetwork(t *testing.T) {
	for firmware, client := range map[string]string{"bios": "PXEClient:Arch:00000", "uefi": "PXEClient:Arch:00007"} {
		t.Run(firmware, func(t *testing.T) {
			r := newRig(t, `ip addr add 192.0.2.1/24 dev br1
				dnsmasq --conf-file=/dev/null --user=root --pid-file= --leasefile-ro --port=0 --interface=br1 --no-ping \
					--dhcp-range=192.0.2.10,192.0.2.20 --log-dhcp --log-facility="$PWD/dhcp"`)
			r = r.with(protocol.Settings{"template": "", "firmware": firmware, "ramsize": "256", "ncpus": "2", "network": "bridge:br1,default"})
			order := r.Order(1)
			order.Machines[0].UserData, order.Machines[0].MACs = "", []model.MAC{"52:54:00:00:00:01", "52:54:00:00:00:02"}
			made := r.Launch(order)[0]
			harness.Contains(t, strings.Join(strings.Fields(r.hv.describe(made.ID).text), " "), ">2</vcpu>", "<boot order='2'/>", "<console type='pty'>",
				"<mac address='52:54:00:00:00:02'/> <source network='default'/>")
			harness.Eventually(t, "a PXE request", func() bool {
				log := harness.ReadFile(t, r.hv.dir, "dhcp")
				return strings.Contains(log, client) && strings.Contains(log, "DHCPDISCOVER(br1) 52:54:00:00:00:01")
			})
			r.Clear()
			if left, err := os.ReadDir(filepath.Join(r.hv.dir, "lib/libvirt/qemu/nvram")); err != nil || len(left) > 0 {
				t.Errorf("of the firmware's variables, left are %v (%v)", left, err)
			}
		})
	}
}
