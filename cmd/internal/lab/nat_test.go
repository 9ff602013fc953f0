//go:build lab

package lab

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"cluster/tortuga/cmd/internal/harness"
)

const echoVariable = "TORTUGA_LAB_ECHO"

// The test program is also the web server of other namespaces, which tells each caller its address.
func init() {
	if os.Getenv(echoVariable) != "" {
		_ = http.ListenAndServe(":80", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			from, _, _ := net.SplitHostPort(r.RemoteAddr)
			_, _ = io.WriteString(w, from)
		}))
		os.Exit(1)
	}
}

func TestNATIsAWayOutAndNoWayInOrAcross(t *testing.T) {
	sh(t, "echo 0 > /proc/sys/net/ipv4/ip_forward")
	in := quickstart(t)
	on := map[string]string{}
	for i, place := range []struct{ name, bridge, network string }{{"node", "br0", "10.77.0"}, {"site", "br-site", "192.0.2"}, {"bmc", "br-bmc", "198.51.100"}} {
		if place.bridge != "br0" {
			sh(t, "ip link add %s type bridge; ip addr add %s.1/24 dev %[1]s; ip link set %[1]s up", place.bridge, place.network)
			t.Cleanup(func() { sh(t, "ip link del %s", place.bridge) })
		}
		on[place.name] = host(t, place.name, fmt.Sprintf("02:00:00:00:04:0%d", i), place.bridge)
		sh(t, "%s sh -ec 'ip addr add %s.9/24 dev eth0; ip route add default via %[2]s.1'", on[place.name], place.network)
		daemon(t, "%s env %s=1 %s", on[place.name], echoVariable, os.Args[0])
		sh(t, "curl -s --noproxy '*' --retry 20 --retry-connrefused --retry-delay 1 %s.9", place.network)
	}
	seenAs := func(from, to string) string {
		return sh(t, "%s curl -s --noproxy '*' -m 1 %s || echo nobody", on[from], to)
	}
	expect := func(when, out, back, across string) {
		t.Helper()
		if got, want := fmt.Sprint(seenAs("node", "192.0.2.9"), " ", seenAs("site", "10.77.0.9"), " ", seenAs("site", "198.51.100.9")), out+" "+back+" "+across; got != want {
			t.Errorf("%s, out, in and across are seen as %s, want %s\n%s", when, got, want, sh(t, "nft list ruleset"))
		}
	}
	const network = "update-network --network 10.77.0.0/16 "
	in.Run(network + "--nat")
	expect("with NAT", "192.0.2.1", "nobody", "nobody")
	sh(t, "nft flush ruleset")
	harness.Eventually(t, "the table to return", func() bool { return strings.Contains(sh(t, "nft list ruleset"), "masquerade") })
	in.Run("stop")
	expect("with the engine stopped", "192.0.2.1", "nobody", "nobody")
	in.Run(network + "--no-nat")
	if left := sh(t, "nft list ruleset; cat /proc/sys/net/ipv4/ip_forward"); left != "0" {
		t.Errorf("NAT left this behind: %s", left)
	}

	sh(t, "echo 1 > /proc/sys/net/ipv4/ip_forward; nft add table ip site")
	backup := filepath.Join(t.TempDir(), "backup")
	in.Run("make-backup " + backup)
	in.Run(network + "--nat")
	expect("on an installer that routes", "192.0.2.1", "nobody", "192.0.2.9")
	in.Run("restore-backup --force " + backup)
	if left := sh(t, "nft list tables; nft flush ruleset; cat /proc/sys/net/ipv4/ip_forward; echo 0 > /proc/sys/net/ipv4/ip_forward"); left != "table ip site\n1" {
		t.Errorf("want only the site's own table and forwarding, got %s", left)
	}
}

func TestAnotherUserOfTheInstallerNeedsAPassword(t *testing.T) {
	in := quickstart(t)
	in.Run("add-admin --admin-username ada --admin-password secret --unrestricted")
	sh(t, "chmod a+rx %s %s %s", harness.Programs, filepath.Dir(string(in.Root)), filepath.Dir(filepath.Dir(string(in.Root))))
	asNobody := func(command *exec.Cmd) harness.Result {
		command.SysProcAttr, command.Env = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}, append(command.Env, "SUDO_USER=forged")
		return harness.Start(t, command)()
	}
	if result := asNobody(in.Command("ucparam set a b")); result.Code != 7 || !strings.Contains(result.Err, "--username") {
		t.Errorf("without a password: %+v", result)
	}
	if result := asNobody(in.Command("ucparam set a b --username ada --password secret")); result.Code != 0 {
		t.Errorf("with one: %+v", result)
	}
	log := in.Run("get-audit-log")
	if harness.Contains(t, log, "- (local user nobody", "ada (local user nobody"); strings.Contains(log, "forged") {
		t.Error("a user's own word on their login was believed")
	}
}
