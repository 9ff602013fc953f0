//go:build lab && full

package lab

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

func TestAnImageAboveFourGigabytesBoots(t *testing.T) {
	const mac = "52:54:00:00:07:02"
	defer func(usual time.Duration) { harness.Patience = usual }(harness.Patience)
	harness.Patience = 20 * time.Minute
	image := filepath.Join(t.TempDir(), "image")
	// One file of noise, itself above 4 GiB. The rest of usr and var follow it in the stream.
	const ends = "(head -c 1M %[1]s; tail -c 8M %[1]s; stat -c %%s %[1]s) | sha256sum"
	sh(t, "cp -a %s %s; head -c 4100M /dev/urandom > %[2]s/opt/noise", debianImage(t), image)
	want := sh(t, ends, image+"/opt/noise")
	in := quickstart(t, image)
	sh(t, "rm -r %s", image)
	if size, _ := strconv.ParseInt(sh(t, "stat -c %%s %s/os/*/root.tar.zst", in.Root.Depot()), 10, 64); size <= 1<<32 {
		t.Fatalf("the compressed image has only %d bytes", size)
	}
	advertiseIPv6(t)
	in.Run("add-nodes --software-profile compute --mac-addr " + mac)
	powerOn(t, bios, mac, "-m", "6500")
	awaitBoot(in, model.Step{})
	harness.Contains(t, in.Run("run n1 --", fmt.Sprintf(ends, "/opt/noise")), want)
}

// selinuxImage is a copy of Debian with its policy, set to enforce.
func selinuxImage(t *testing.T) string {
	image := filepath.Join(t.TempDir(), "image")
	sh(t, `cp -a %s-selinux %s; cd %[2]s; sed -i s/^SELINUX=.*/SELINUX=enforcing/ etc/selinux/config; touch .autorelabel`, debianImage(t), image)
	return image
}

func TestAnImageForSELinuxBootsLabelledAndEnforcing(t *testing.T) {
	const mac = "52:54:00:00:07:03"
	in := quickstart(t, selinuxImage(t))
	advertiseIPv6(t)
	in.Run("update-software-profile compute --kernel-parameters", "console=ttyS0 security=selinux")
	source := t.TempDir()
	write(t, source, files{"text": "# nothing\n"})
	in.Run("set-node-file /etc/exports --software-profile compute --source", filepath.Join(source, "text"))
	in.Run("add-nodes --software-profile compute --mac-addr " + mac)
	powerOn(t, bios, mac)
	awaitBoot(in, model.Step{})

	// The policy has rules of its own for this file and its new folder.
	in.Run("set-node-file /etc/samba/smbpasswd --software-profile compute --source", filepath.Join(source, "text"))
	run := login(t, in, "n1")
	harness.Eventually(t, "the new file", func() bool { return strings.Contains(run("ls -Z /etc/samba/smbpasswd || true"), "samba_secrets_t") })
	checkLabels(t, run, "/")
	harness.Contains(t, run("ls -dZ /etc/exports /etc/samba"), ":exports_t:", ":samba_etc_t:")
	harness.Contains(t, in.Run("run n1 -- id -Z"), "system_u:")
}

// checkLabels holds a booted node's file systems against its policy.
func checkLabels(t *testing.T, run func(string) string, mounts string) {
	harness.Contains(t, run("getenforce; cat /proc/1/attr/current; ls -Z /etc/shadow /root/.ssh/authorized_keys /etc/ssh/ssh_host_ed25519_key /dev/null"),
		"Enforcing", ":init_t:", ":shadow_t:", ":ssh_home_t:", ":sshd_key_t:", ":null_device_t:")
	if wrong := run("systemctl is-system-running --wait >/dev/null || systemctl --failed; for dir in /dev " + mounts + "; do restorecon -nvRx $dir; done"); wrong != "" {
		t.Errorf("mislabelled or failed:\n%s\n%s", wrong, run("dmesg | grep permissive=0 || true"))
	}
}

func TestAContainerImageFromARegistryBootsWithEveryAttribute(t *testing.T) {
	const mac, registry = "52:54:00:00:07:01", "127.0.0.1:5000"
	serveRegistry(t, registry)
	dir := t.TempDir()
	root := filepath.Join(dir, "bundle/rootfs")
	sh(t, `cd %s; umoci init --layout layout; umoci new --image layout:1; umoci unpack --image layout:1 bundle
		cp -a %s/. %s; touch %[3]s/.dockerenv; umoci repack --refresh-bundle --image layout:1 bundle`, dir, debianImage(t), root)
	sh(t, "cd %s; rm etc/issue; cp /usr/bin/getfattr usr/bin; %s", root, oddities)
	sh(t, `cd %s; umoci repack --image layout:1 bundle
		skopeo --insecure-policy copy -q --dest-tls-verify=false oci:layout:1 docker://%s/debian:12`, dir, registry)
	in := quickstart(t, "docker://"+registry+"/debian:12")
	advertiseIPv6(t)
	in.Run("add-nodes --software-profile compute --mac-addr " + mac)
	powerOn(t, bios, mac)
	awaitBoot(in, model.Step{})

	run := login(t, in, "n1")
	if got, want := run("cd /; "+describeOddities), sh(t, "cd %s; %s", root, describeOddities); got != want {
		t.Errorf("the node has:\n%s\nwant:\n%s", got, want)
	}
	harness.Contains(t, run("test ! -e /etc/issue && ! systemd-detect-virt --container && systemctl is-system-running --wait"), "running")
}
