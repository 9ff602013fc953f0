//go:build lab

package lab

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/wireguard"
	"cluster/tortuga/store/model"
)

// hybrid is an installer with its private network, and on its site's network a NAT router with a cloud behind it.
type hybrid struct {
	*harness.Installer
	t *testing.T
	// router runs a program there.
	router string
}

func newHybrid(t *testing.T) *hybrid {
	// The cloud's bridge stands for a switch elsewhere, which the installer's rules must not see.
	sh(t, "[ ! -d /proc/sys/net/bridge ] || echo 0 > /proc/sys/net/bridge/bridge-nf-call-iptables")
	sh(t, `echo 0 > /proc/sys/net/ipv4/ip_forward; mkdir -p /run/lock
		ip link add br-site type bridge; ip addr add 192.0.2.1/24 dev br-site; ip link set br-site up
		ip link add br-cloud type bridge; ip link set br-cloud up`)
	h := &hybrid{quickstart(t), t, host(t, "router", "02:00:00:00:05:01", "br-site")}
	sh(t, `ip link add inward type veth peer name eth1 netns router; ip link set inward master br-cloud up
		%s sh -ec 'ip addr add 192.0.2.2/24 dev eth0; ip addr add 10.200.0.1/16 dev eth1; ip link set eth1 up; echo 1 > /proc/sys/net/ipv4/ip_forward
		nft "add table ip r; add chain ip r out { type nat hook postrouting priority 100; }; add rule ip r out oifname eth0 masquerade random"
		nft "add chain ip r through { type filter hook forward priority 0; }"'`, h.router)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(h.Try("get-tunnel").Out, h.Try("get-node-status").Out, h.Try("run c* --", "ip route; cat /etc/resolv.conf").Out, sh(t, "nft list ruleset"))
		}
	})
	return h
}

var behindNAT = nsNetwork{Bridge: "br-cloud", First: "10.200.1.1", Gateway: "10.200.0.1", InstallerIP: "192.0.2.1"}

func (h *hybrid) blockUDP()   { sh(h.t, "%s nft add rule ip r through meta l4proto udp drop", h.router) }
func (h *hybrid) unblockUDP() { sh(h.t, "%s nft flush chain ip r through", h.router) }

func (h *hybrid) tunnel() api.Tunnel { return harness.Decode[api.Tunnel](h.Installer, "get-tunnel") }

// on runs a script on a node, and returns its output without the node's name.
func (h *hybrid) on(node, script string) string {
	h.t.Helper()
	var lines []string
	for line := range strings.Lines(h.Try("run --lines "+node+" --", script).Out) {
		_, text, _ := strings.Cut(line, ": ")
		lines = append(lines, strings.TrimSpace(text))
	}
	return strings.Join(lines, "\n")
}

func (h *hybrid) await(node, script, want string) {
	h.t.Helper()
	var got string
	defer func() {
		if got != want {
			h.t.Logf("it printed %q", got)
		}
	}()
	harness.Eventually(h.t, fmt.Sprintf("%s to print %q on %s", script, want, node), func() bool { got = h.on(node, script); return got == want })
}

func (h *hybrid) awaitMessage(node, start string) {
	h.t.Helper()
	harness.Eventually(h.t, node+" to say "+start, func() bool { return strings.HasPrefix(h.Node(node).Message, start) })
}

// seenAt asks an echo server who calls.
func seenAt(host string) string { return "curl -s --noproxy '*' -m 2 " + host + " || echo nobody" }

func echoServer() string {
	return fmt.Sprintf("%s=1 setsid -f %s >/dev/null 2>&1", echoVariable, os.Args[0])
}

func TestTunnelJoinsACloudToThePrivateNetworkAndToNothingElse(t *testing.T) {
	apart(t, func() {
		h := newHybrid(t)
		newCloud(t, h.Installer, behindNAT)
		h.Run("update-network --network 10.77.0.0/16 --gateway 10.77.0.254 --nat")
		h.Run("add-network --network 10.200.0.0/24")
		h.Run("add-nodes --software-profile compute --hardware-profile cloud --count 1")
		h.AwaitState("c1", model.Installed)
		h.Run("add-nodes --software-profile compute --hardware-profile compute --installed --host-name db --ip-address 10.77.0.51 --mac-addr 02:00:00:00:05:02")
		db := runningMachine(t, "db", "02:00:00:00:05:02", "10.77.0.51")
		db(h.Run("get-join-token db --script") + "\n" + echoServer())
		sh(t, "%s; %s env %[1]s", echoServer(), h.router)
		daemon(t, "%s dnsmasq --keep-in-foreground --conf-file=/dev/null --pid-file= --no-resolv --no-hosts --address=/files.cloud/10.200.0.9", h.router)
		h.on("c1", echoServer()+"; echo nameserver 10.200.0.1 >/etc/resolv.conf; echo nameserver 10.9.9.9 >/etc/resolv.conf.before-tortuga") // as from an image
		h.await("c1", seenAt("192.0.2.1"), "192.0.2.2")
		h.await("c1", seenAt("10.77.0.51"), "nobody")

		h.Run("enable-tunnel --hardware-profile cloud")
		h.Run("add-nodes --software-profile compute --hardware-profile cloud --count 1")
		h.AwaitState("c2", model.Installed)
		if seen := h.on("c2", seenAt("head")); seen != "172.29.0.3" {
			t.Fatalf("a node that has just become Installed is seen as %q", seen)
		}
		h.await("c2", seenAt("c1"), "172.29.0.3")
		h.await("c1", seenAt("db"), "172.29.0.2")
		h.await("db", seenAt("c1"), "10.77.0.51")
		h.await("c1", "getent -s dns hosts head c2 172.29.0.1 172.29.0.3 10.77.0.51 files.cloud | xargs",
			"172.29.0.1 head.lab 172.29.0.3 c2.lab 172.29.0.1 head.lab 172.29.0.3 c2.lab 10.77.0.51 db.lab 10.200.0.9 files.cloud")
		h.await("db", "getent -s dns hosts c1 172.29.0.2 | xargs", "172.29.0.2 c1.lab 172.29.0.2 c1.lab")
		h.await("c1", "for at in 172.29.0.1 10.77.0.1; do curl -s --noproxy '*' -m 2 -o /dev/null -w '%{http_code}' $at:8008/none; done", "404404")
		h.await("c1", "ip link show tortuga0 | grep -o 'mtu [0-9]*'; curl -s --noproxy '*' -m 5 -H \"X: $(seq -s , 9000)\" db", "mtu 1380\n172.29.0.2")

		// The node's own network stays its own, and the admin hears of the overlap.
		h.await("c1", seenAt("10.200.0.1"), "10.200.1.1")
		harness.Eventually(t, "the warning", func() bool {
			return strings.Contains(h.Run("status --json"), "10.200.0.0/24 is not routed through the tunnel")
		})

		// A machine of the site that routes through the installer gets no further.
		sh(t, "%s ip route add default via 192.0.2.1", h.router)
		if seen := sh(t, "%s %s; %[1]s %[3]s", h.router, seenAt("172.29.0.2"), seenAt("10.77.0.51")); seen != "nobody\nnobody" {
			t.Errorf("the site's machine is seen as %s", seen)
		}
		sh(t, "%s ip route del default", h.router)

		// A disk that was copied from c1 brings c1's key along, which stays c1's.
		before := h.tunnel()
		const state = "/run/machines/i10-200-1-%d/upper/var/lib/tortuga-agent/tunnel.json"
		copied := t.TempDir() + "/copied"
		sh(t, "test $(stat -c %%a "+state+") = 600; cp "+state+" %s", 1, 1, copied)
		h.on("c2", "cp "+copied+" /var/lib/tortuga-agent/tunnel.json; kill -9 $(cat /run/agent.pid)")
		harness.Eventually(t, "a new key", func() bool { return h.tunnel().Nodes[1].PublicKey != before.Nodes[1].PublicKey })
		h.await("c2", seenAt("head"), "172.29.0.3")
		if keys := h.tunnel().Nodes; keys[0].PublicKey != before.Nodes[0].PublicKey || keys[1].PublicKey == keys[0].PublicKey {
			t.Errorf("the keys are now %+v", keys)
		}
		h.await("c1", seenAt("head"), "172.29.0.2")

		// Traffic goes on without the engine, and a node that restarts meanwhile comes back.
		h.on("c2", "setsid -f sh -c 'until [ -e "+copied+".go ]; do sleep 0.1; done; kill $(cat /run/agent.pid)' >/dev/null 2>&1")
		h.Run("stop")
		sh(t, "touch %s.go", copied)
		if seen := db(seenAt("c1")); seen != "10.77.0.51" {
			t.Errorf("without the engine, db is seen as %s", seen)
		}
		endpoint := func() string {
			status, err := wireguard.Read(before.Device)
			harness.Must(t, err)
			var peers []string
			for _, peer := range status.Peers {
				peers = append(peers, fmt.Sprint(peer.AllowedIPs[0].String(), len(peer.AllowedIPs), peer.Endpoint))
			}
			slices.Sort(peers)
			return strings.Join(peers, " ")
		}
		old := endpoint()
		harness.Eventually(t, "c2 to call from a new port", func() bool { return endpoint() != old })
		old = endpoint()
		h.Run("get-node-list")
		if now := endpoint(); now != old {
			t.Errorf("the engine's start changed the peers from %s to %s", old, now)
		}

		h.Run("delete-node c2")
		harness.Eventually(t, "its peer to go", func() bool { return !strings.Contains(endpoint(), "172.29.0.3/32") })
		harness.Contains(t, h.Try("disable-tunnel").Err, "c1 would lose", "--force")
		harness.Contains(t, h.Try("add-network --network 172.29.9.0/24").Err, "overlaps the tunnel's")
		harness.Contains(t, h.Try("update-hardware-profile cloud --location local").Err, "disable-tunnel")
		harness.Contains(t, h.Try("enable-tunnel --port 53").Err, "UDP port 53 is in use")

		h.Run("enable-tunnel --network 172.30.0.0/30 --port 4500 --force")
		h.await("db", seenAt("c1"), "10.77.0.51")
		h.await("c1", seenAt("db"), "172.30.0.2")
		harness.Contains(t, h.Try("add-nodes --software-profile compute --hardware-profile cloud --count 1").Err, "too few addresses")

		h.Run("disable-tunnel --force")
		h.Run("update-network --network 10.77.0.0/16 --no-nat")
		h.await("c1", "ip link | grep tortuga; ls /var/lib/tortuga-agent | grep tunnel; cat /etc/resolv.conf", "nameserver 10.200.0.1")
		h.await("db", "ip route | grep -c 172", "0")
		if left := sh(t, "nft list ruleset; ip -br link | grep tortuga || true; cat /proc/sys/net/ipv4/ip_forward"); left != "0" {
			t.Errorf("the tunnel left this behind: %s", left)
		}
	})
}

func TestTunnelNeverCarriesTheAgentsOwnConnection(t *testing.T) {
	apart(t, func() {
		h := newHybrid(t)
		// This cloud has a way of its own to one address of the private network, and its agents call that.
		sh(t, "%s ip route add %s via 192.0.2.1", h.router, installerIP)
		cloud := behindNAT
		cloud.InstallerIP = installerIP
		newCloud(t, h.Installer, cloud)
		h.Run("enable-tunnel --hardware-profile cloud --endpoint 192.0.2.1")
		h.Run("add-nodes --software-profile compute --hardware-profile cloud --count 1")
		h.AwaitState("c1", model.Installed)
		h.await("c1", "for to in 10.77.0.1 10.77.0.2 10.77.255.1; do ip route get $to | grep -o 'dev [a-z]*'; done | xargs", "dev eth dev tortuga dev tortuga")

		// Now it calls by a name that /etc/hosts gives to the installer's end of the tunnel.
		// Its resolv.conf names that end too, which is no reason to keep it outside.
		h.on("c1", `echo nameserver 172.29.0.1 >/etc/resolv.conf; echo 192.0.2.1 gate >>/etc/hosts; sed -i s/10.77.0.1:/gate:/ /var/lib/tortuga-agent/credentials.json; kill -9 $(cat /run/agent.pid)`)
		const calls = "ss -Htn state established dport = :8443 | awk '{print $4}' | sort -u"
		h.await("c1", calls, "192.0.2.1:8443")
		h.await("c1", "grep -c gate /var/lib/tortuga-agent/tunnel.json; ip link | grep -c tortuga0", "1\n1")
		h.on("c1", `sed -i /gate/d /etc/hosts; echo 172.29.0.1 gate >>/etc/hosts; touch /run/before; kill -9 $(cat /run/agent.pid)`)
		h.await("c1", "test ! -e /run/before && "+calls, "192.0.2.1:8443")
	})
}

func TestTunnelRefusesBadSettings(t *testing.T) {
	in := quickstart(t)
	in.Run("create-hardware-profile far --location remote")
	sh(t, "ip addr add 172.29.7.1/24 dev br0")
	for options, want := range map[string]string{
		"":                           "--hardware-profile",
		"--hardware-profile compute": "is local",
		"--hardware-profile far --network 10.0.0.0/8":    "overlaps the existing network",
		"--hardware-profile far --network 172.29.0.0/16": "which the installer has a route to",
		"--hardware-profile far --network 224.0.0.0/8":   "cannot hold nodes",
		"--hardware-profile far --port 70000":            "not a port",
		"--hardware-profile far --port 53":               "UDP port 53 is in use",
		"--hardware-profile far --mtu 100":               "MTU",
		"--hardware-profile far --endpoint a;b":          "not an endpoint",
		"--hardware-profile far --endpoint head:0":       "not an endpoint",
		"--hardware-profile far --endpoint 172.28.0.1":   "inside the tunnel",
	} {
		harness.Contains(t, in.Try("enable-tunnel "+options).Err, want)
	}
	if tunnel, left := harness.Decode[api.Tunnel](in, "get-tunnel"), sh(t, "nft list ruleset; ip -br link | grep tortuga || true"); tunnel.Enabled || len(tunnel.HardwareProfiles) > 0 || left != "" {
		t.Errorf("a refusal left %+v and %s", tunnel, left)
	}

	// A VPN of the admin's has the tunnel's name when the engine starts.
	device := strings.ReplaceAll(in.Root.Label(), "-", "")
	in.Run("stop")
	sh(t, "ip tuntap add %s mode tun", device)
	harness.Contains(t, in.Try("enable-tunnel --hardware-profile far").Err, "another interface is called "+device)
	sh(t, "ip link del %s", device)
}

func TestTunnelTakesANodeThatLeavesAnUnmanagedProfile(t *testing.T) {
	apart(t, func() {
		in := quickstart(t)
		for _, line := range []string{"create-hardware-profile far --location remote", "create-software-profile known --unmanaged", "enable-tunnel --hardware-profile far",
			"set-profile-mapping --software-profile known --hardware-profile far", "set-profile-mapping --software-profile compute --hardware-profile far",
			"add-nodes --software-profile known --host-name away"} {
			in.Run(line)
		}
		before := in.Node("away").TunnelIP
		in.Run("update-node away --software-profile compute --force")
		if after := in.Node("away").TunnelIP; before.IsValid() || !after.IsValid() {
			t.Errorf("its tunnel address was %s, and is %s", before, after)
		}
	})
}

func TestSlurmRunsAJobOnANodeBehindNATOverTheTunnel(t *testing.T) {
	apart(t, func() {
		h := newHybrid(t)
		newCloud(t, h.Installer, behindNAT)
		h.Run("enable-tunnel --hardware-profile cloud")
		h.blockUDP()
		h.Run("scheduler-mgmt create hpc --kit slurm --controller Installer --compute compute")
		h.Run("add-nodes --software-profile compute --hardware-profile cloud --count 1")
		h.Run("schedule-update --wait --node head")

		h.awaitMessage("c1", "its tunnel is down: the installer does not answer at UDP 192.0.2.1:51820")
		if node := h.Node("c1"); node.State != model.Failed || node.Puppet != nil {
			t.Errorf("without its tunnel, the node is %s and has run %v", node.State, node.Puppet)
		}
		harness.Contains(t, h.Run("status --json"), "the tunnel has a fault on 1 node")
		const reaches = "for to in %s; do timeout 1 bash -c \": </dev/tcp/$to\" 2>/dev/null && echo yes || echo no; done | xargs"
		if out := h.on("c1", fmt.Sprintf(reaches, "10.77.0.1/6817 172.29.0.1/6817")); out != "no no" {
			t.Errorf("without the tunnel, does the node reach the scheduler? %s", out)
		}

		h.unblockUDP()
		h.AwaitState("c1", model.Installed)
		output := t.TempDir() + "/output"
		sh(t, "timeout 120 sbatch --wait --chdir / --output %s --wrap 'srun hostname'", output)
		if ran := sh(t, "cat %s; timeout 60 srun --chdir / hostname", output); ran != "c1.lab\nc1.lab" {
			t.Errorf("the jobs ran on %q", ran)
		}
		harness.Contains(t, sh(t, "scontrol show node c1"), "NodeAddr=172.29.0.2 ")
		harness.Contains(t, h.Run("get-tunnel"), "c1.lab (172.29.0.2): handshake at", "from 192.0.2.2:")
		if out := sh(t, reaches, "172.29.0.2/6818 10.200.1.1/6818"); out != "yes no" {
			t.Errorf("does the installer reach the node through the tunnel, and without it? %s", out)
		}
	})
}
