//go:build lab && full

package lab

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cluster/tortuga/cmd/internal/harness"
)

func TestNFSSharesHomesBetweenTwoMachines(t *testing.T) {
	const serverMAC, clientMAC = "52:54:00:00:08:01", "52:54:00:00:08:02"
	defer func(usual time.Duration) { harness.Patience = usual }(harness.Patience)
	harness.Patience = 8 * time.Minute
	// As in a cloud's image, the user "debian" logs in with a key under /home.
	image, key := filepath.Join(t.TempDir(), "image"), filepath.Join(t.TempDir(), "key")
	sh(t, `cp -a %s-nfs %s; ssh-keygen -q -t ed25519 -N '' -f %s; chroot %[2]s sh -c 'useradd -m ada; useradd -m -p "*" debian'`, debianImage(t), image, key)
	write(t, image, files{"etc/facter/facter.conf": facterSettings, "etc/sudoers.d/90-cloud-init-users": "debian ALL=(ALL) NOPASSWD:ALL",
		"home/debian/.ssh/authorized_keys": harness.ReadFile(t, key+".pub")})

	s := &site{t: t, Installer: quickstart(t, image)}
	advertiseIPv6(t)
	s.Run("create-software-profile files")
	s.Run("set-profile-mapping --software-profile files --hardware-profile compute")
	s.Run("enable-component --software-profile files nfs-server")
	s.Run("enable-component --software-profile compute nfs-client")
	s.Run("add-nodes --software-profile files --mac-addr " + serverMAC)
	s.Run("add-nodes --software-profile compute --mac-addr " + clientMAC)
	s.data("files", "tortuga_kit_nfs::server::exports: {/home: , /srv/apps: {read_only: true}, /srv/private: {clients: [10.2.0.0/24]}}")
	s.data("compute", "tortuga_kit_nfs::client::server: n1.lab\ntortuga_kit_nfs::client::mounts: {/home: , /srv/apps: }\ntortuga_kit_nfs::mounting::patience: 30")
	powerOn(t, bios, serverMAC, "-m", "1536")
	s.installed("n1")
	server := login(t, s.Installer, "n1")
	server("rm -r /home/debian; chmod 1777 /home /srv/apps; echo tool >/srv/apps/tool")
	powerOn(t, bios, clientMAC, "-m", "1536")
	s.installed("n2")
	client := login(t, s.Installer, "n2")

	harness.Contains(t, client("findmnt -n /home"), "n1.lab:/home", "nfs4", "vers=4.2", "hard", "proto=tcp", "nosuid")
	client(`runuser -u ada -- sh -c "echo hello >/home/ada/note"; touch /home/by-root`)
	harness.Contains(t, server("cat /home/ada/note; stat -c %U /home/ada/note /home/by-root"), "hello\nada\nnobody")
	server("chmod 600 /home/ada/note")
	harness.Contains(t, client("cat /home/ada/note /srv/apps/tool 2>&1; touch /srv/apps/new 2>&1; mount -o vers=4 n1:/srv/private /mnt 2>&1 || true"),
		"note: Permission denied", "tool", "Read-only file system", "No such file or directory")
	harness.Contains(t, sh(t, "ssh -F /dev/null -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -i %s debian@%s pwd", key, s.Node("n2").NICs[0].IP), "/var/lib/home-debian")
	s.update("", "2 unchanged")

	// A diskless machine forgets /etc/fstab, so the units of a boot are started by hand, with the server away.
	client("systemctl stop remote-fs.target home.mount srv-apps.mount")
	server("systemctl stop nfs-server")
	if said := client("systemd-analyze verify --man=no multi-user.target 2>&1 || true"); strings.Contains(said, "cycle") {
		t.Errorf("the order of the boot is broken:\n%s", said)
	}
	harness.Contains(t, client("systemctl start remote-fs.target tortuga-nfs-mounts; systemctl show -p Result home.mount; systemctl is-enabled tortuga-nfs-mounts"), "Result=timeout", "enabled")
	server("systemctl start nfs-server")
	harness.Eventually(t, "both mounts to return", func() bool { return strings.Count(client("cat /proc/mounts"), " nfs4 ") == 2 })

	s.data("files", "")
	s.update("--node n1", "n1: changed")
	harness.Contains(t, client("ls /home; cat /srv/apps/tool 2>&1 || echo withdrawn"), "by-root", "withdrawn")
	s.data("compute", "tortuga_kit_nfs::client::server: n1.lab")
	s.update("--node n2", "n2: changed")
	client("! grep /srv/apps /proc/mounts /etc/fstab")
	harness.Contains(t, server("cat /srv/apps/tool"), "tool")
}
