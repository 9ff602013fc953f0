//go:build lab

package lab

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/iana"
	"github.com/vishvananda/netns"

	"cluster/tortuga/cmd/internal/harness"
)

// The server runs on core 0, and the load on core 1 in another namespace at
// the far end of a veth pair. Both servers know the same nodes.
const (
	benchNodes = 10_000
	loadIP     = "10.77.255.254"
)

func benchMAC(i int) net.HardwareAddr { return net.HardwareAddr{2, 0, 0, 1, byte(i >> 8), byte(i)} }

func benchIP(i int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, 77, byte((i + 2) >> 8), byte(i + 2)})
}

// perNode writes a file with a line for each node, after a head.
func perNode(b *testing.B, head string, line func(i int) string) string {
	var text strings.Builder
	text.WriteString(head)
	for i := range benchNodes {
		text.WriteString(line(i) + "\n")
	}
	path := filepath.Join(b.TempDir(), "file")
	harness.Must(b, os.WriteFile(path, []byte(text.String()), 0o644))
	return path
}

// compare runs each load against Tortuga and then against a peer, and reports
// the server CPU that a job costs. A load returns how many jobs it did.
func compare(b *testing.B, peer, peerCommand string, port int, loads map[string]func() int) {
	sh(b, `ip netns add load; ip link add br0 type veth peer name eth0 netns load; ip addr add %s/16 dev br0; ip link set br0 up
		ip -n load addr add %s/16 dev eth0; ip -n load link set eth0 up; taskset -apc 1 %d`, installerIP, loadIP, os.Getpid())
	b.Cleanup(func() { sh(b, "ip link del br0; ip netns del load") })
	in := setUp(b)
	in.Run("add-nodes --software-profile compute --mac-file", perNode(b, "", func(i int) string { return benchMAC(i).String() }))
	in.Run("stop")
	measure := func(command string) map[string]float64 {
		server := daemon(b, "taskset -c 0 %s", command)
		defer stop(server)
		harness.Eventually(b, "the server", func() bool { return sh(b, "ss -Hlun sport = :%d", port) != "" })
		time.Sleep(time.Second) // start-up work is not the job's
		costs := map[string]float64{}
		for name, load := range loads {
			before := cpuTime(b, server.Process.Pid)
			jobs := load()
			costs[name] = float64((cpuTime(b, server.Process.Pid) - before).Microseconds()) / float64(jobs)
		}
		return costs
	}
	ours, theirs := measure(fmt.Sprintf("env TORTUGA_ROOT=%s %s/tortuga serve", in.Root, harness.Programs)), measure(peerCommand)
	b.ReportMetric(0, "ns/op")
	for name := range loads {
		b.ReportMetric(ours[name], name+"-µs")
		b.ReportMetric(theirs[name], name+"-"+peer+"-µs")
		b.ReportMetric(theirs[name]/ours[name], name+"-x-"+peer)
	}
}

func cpuTime(b *testing.B, pid int) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, thread := range threads {
		nanoseconds, err := strconv.ParseInt(strings.Fields(harness.ReadFile(b, thread))[0], 10, 64)
		harness.Must(b, err)
		total += time.Duration(nanoseconds)
	}
	return total
}

func relaySocket(b *testing.B) *net.UDPConn {
	opened := make(chan error)
	var conn *net.UDPConn
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with this goroutine
		namespace, err := netns.GetFromName("load")
		if err == nil {
			err = netns.Set(namespace)
		}
		if err == nil {
			conn, err = net.ListenUDP("udp4", &net.UDPAddr{Port: 67})
		}
		opened <- err
	}()
	harness.Must(b, <-opened)
	return conn
}

// leaseLoad does DISCOVER to ACK as UEFI firmware behind a relay, and checks every answer.
func leaseLoad(b *testing.B, exchanges, window int, pause time.Duration) int {
	conn := relaySocket(b)
	defer conn.Close()
	packets := make([][2][]byte, benchNodes)
	for i := range packets {
		packet, err := dhcpv4.NewDiscovery(benchMAC(i), dhcpv4.WithGatewayIP(net.ParseIP(loadIP)), dhcpv4.WithOption(dhcpv4.OptClientArch(iana.EFI_X86_64)),
			dhcpv4.WithOption(dhcpv4.OptClassIdentifier("PXEClient:Arch:00007:UNDI:003000")))
		harness.Must(b, err)
		packets[i][0] = packet.ToBytes()
		packet.UpdateOption(dhcpv4.OptMessageType(dhcpv4.MessageTypeRequest))
		packet.UpdateOption(dhcpv4.OptServerIdentifier(net.ParseIP(installerIP)))
		packet.UpdateOption(dhcpv4.OptRequestedIPAddress(benchIP(i).AsSlice()))
		packets[i][1] = packet.ToBytes()
	}
	send := func(packet []byte) {
		time.Sleep(pause)
		_, err := conn.WriteToUDPAddrPort(packet, netip.MustParseAddrPort(installerIP+":67"))
		harness.Must(b, err)
	}
	harness.Must(b, conn.SetReadDeadline(time.Now().Add(2*time.Minute)))
	for started, done, buffer := 0, 0, make([]byte, 1500); done < exchanges; {
		for ; started < min(done+window, exchanges); started++ {
			send(packets[started%benchNodes][0])
		}
		n, err := conn.Read(buffer)
		harness.Must(b, err)
		reply, err := dhcpv4.FromBytes(buffer[:n])
		harness.Must(b, err)
		i := int(reply.ClientHWAddr[4])<<8 | int(reply.ClientHWAddr[5])
		if !reply.YourIPAddr.Equal(benchIP(i).AsSlice()) || reply.BootFileName != "snponly.efi" {
			b.Fatalf("wrong answer: %s", reply.Summary())
		}
		if reply.MessageType() == dhcpv4.MessageTypeOffer {
			send(packets[i][1])
		} else {
			done++
		}
	}
	return exchanges
}

func BenchmarkDHCP(b *testing.B) {
	const head = `ping-check false; authoritative; use-host-decl-names on;
subnet 10.77.0.0 netmask 255.255.0.0 { option routers 10.77.0.1; option domain-name-servers 10.77.0.1; option domain-name "lab"; next-server 10.77.0.1; filename "snponly.efi"; }
`
	config := perNode(b, head, func(i int) string {
		return fmt.Sprintf("host n%d { hardware ethernet %s; fixed-address %s; }", i+1, benchMAC(i), benchIP(i))
	})
	sh(b, "touch /run/leases")
	compare(b, "isc", "dhcpd -4 -f -q --no-pid -lf /run/leases -cf "+config+" br0", 67, map[string]func() int{
		"saturated": func() int { return leaseLoad(b, 100_000, 48, 0) },
		"paced":     func() int { return leaseLoad(b, 3000, 1, time.Millisecond) },
	})
}

func BenchmarkDNS(b *testing.B) {
	hosts := perNode(b, "", func(i int) string { return fmt.Sprintf("%s n%d.lab", benchIP(i), i+1) })
	queries := perNode(b, "", func(i int) string { return fmt.Sprintf("n%d.lab A", i+1) })
	dnsperf := func(options string) int {
		report := sh(b, "ip netns exec load dnsperf -s %s -d %s -l 5 %s", installerIP, queries, options)
		_, codes, _ := strings.Cut(report, "Response codes:")
		var answered int
		if _, err := fmt.Sscanf(codes, " NOERROR %d (100.00%%)", &answered); err != nil {
			b.Fatalf("%v:\n%s", err, report)
		}
		return answered
	}
	compare(b, "dnsmasq", "dnsmasq --keep-in-foreground --user=root --conf-file=/dev/null --pid-file= --no-resolv --no-hosts --bind-interfaces --interface=br0 --addn-hosts="+hosts, 53,
		map[string]func() int{"saturated": func() int { return dnsperf("") }, "paced": func() int { return dnsperf("-Q 1000") }})
}

// BenchmarkImport imports the lab's Debian root from a folder.
func BenchmarkImport(b *testing.B) {
	in := harness.NewInstaller(b)
	in.Run("setup --defaults")
	for b.Loop() {
		in.Run("install-os-kit --force --media", debianImage(b))
	}
}
