//go:build lab

package lab

import (
	"fmt"
	"net"
	"path/filepath"
	"testing"

	"cluster/tortuga/cmd/internal/demo/rack"
	"cluster/tortuga/cmd/internal/harness"
)

// oddities fills the current folder with all that a careless copy would lose.
const oddities = `mkdir -p odd/shared odd/sticky; cd odd
	echo text > setuid; chown 1234:70000 setuid; chmod 6751 setuid; ln setuid shared/second
	echo text > ping; chown 7:7 ping; setcap cap_net_raw+ep ping
	echo text > listed; setfacl -m u:4321:rw,g:adm:r listed
	echo text > shared/plain; chown :50 shared; chmod 2770 shared; setfacl -m g:50:rwx -m d:u:4321:rx shared; chmod 1777 sticky
	mknod -m 620 tty c 4 300; mknod -m 660 disk b 259 1; chown :6 disk; mkfifo pipe
	ln -s /nowhere link; chown -h 5:5 link; ln -P link link-too
	setfattr -n trusted.note -v "two words" listed sticky
	find . -exec touch -h -d @1000000000 {} +`

// describeOddities prints them, in a form that is the same on any file system.
const describeOddities = `export LC_ALL=C; for file in $(find odd | sort); do
	stat -c "%n %F %a %u:%g %t,%T %Y" $file; test -d $file || stat -c %h $file; getfattr -hd -e hex -m "capability|posix_acl|trusted" $file; done`

// serveRegistry runs Docker's registry with a password, and logs skopeo in to it.
func serveRegistry(t *testing.T, address string) {
	dir := t.TempDir()
	t.Setenv("REGISTRY_AUTH_FILE", filepath.Join(dir, "auth.json"))
	t.Setenv("NO_PROXY", "*")
	t.Setenv("no_proxy", "*")
	write(t, dir, files{"config.yml": fmt.Sprintf("version: 0.1\nstorage: {filesystem: {rootdirectory: %s/data}}\nhttp: {addr: %q}\n"+
		"auth: {htpasswd: {realm: lab, path: %[1]s/passwords}}\n", dir, address)})
	sh(t, "htpasswd -Bbc %s/passwords admin hunter2", dir)
	daemon(t, "env -u REGISTRY_AUTH_FILE docker-registry serve %s/config.yml", dir)
	harness.Eventually(t, "the registry", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	sh(t, "skopeo login --tls-verify=false -u admin -p hunter2 %s", address)
}

// simulated is an installer on loopback with one simulated machine, which unpacks as root.
func simulated(t *testing.T, image string) (*harness.Installer, *rack.Machine) {
	site, err := rack.NewSite()
	harness.Must(t, err)
	in, ports := harness.NewInstaller(t), site.Ports
	in.Run(fmt.Sprintf("setup --api-address %s --dhcp-port %d --tftp-port %d --http-port %d --api-port %d", site.Installer.Addr(), ports.DHCP, ports.TFTP, ports.HTTP, ports.API))
	machine := &rack.Machine{MAC: net.HardwareAddr{2, 0, 0, 0, 7, 1}, Dir: t.TempDir()}
	for _, line := range []string{"add-nic --nic lo --netmask 255.255.0.0 --ip-address " + site.Installer.Addr().String(), "enable-component -p dhcpd",
		"install-os-kit --media " + image, "create-software-profile compute", "create-hardware-profile compute --defaults",
		"set-profile-mapping --software-profile compute --hardware-profile compute", "add-nodes --software-profile compute --mac-addr " + machine.MAC.String()} {
		in.Run(line)
	}
	machine.Rack, err = rack.New(site.Relay, site.Installer.Addr(), ports)
	harness.Must(t, err)
	t.Cleanup(func() { _ = machine.Rack.Close() })
	return in, machine
}

func TestImagesFromRealToolsKeepEveryAttribute(t *testing.T) {
	const registry = "127.0.0.1:5000"
	serveRegistry(t, registry)
	dir := t.TempDir()
	root := filepath.Join(dir, "bundle/rootfs")
	sh(t, "cd %s; umoci init --layout layout; umoci new --image layout:base; umoci unpack --image layout:base bundle", dir)
	harness.Must(t, rack.WriteImage(root))
	harness.Must(t, rack.WriteFiles(root, map[string]string{"etc/group": "adm:x:4:\nstaff:x:50:\n", "odd/gone/deep": "", "odd/ping": "older"}))
	sh(t, "cd %s; umoci repack --refresh-bundle --image layout:base bundle; cd %s; rm -r odd/gone; %s; setfattr -n user.note -v kept ping", dir, root, oddities)
	sh(t, `cd %s; umoci repack --image layout:odd bundle
		tar -C bundle/rootfs --xattrs --xattrs-include='*' -cf xattrs.tar .
		tar -C bundle/rootfs --acls --xattrs --xattrs-exclude='system.*' -czf acls.tar.gz odd boot etc lib sbin
		copy="skopeo --insecure-policy copy -q --dest-tls-verify=false"
		$copy --dest-compress-format zstd --dest-compress oci:layout:odd oci-archive:oci.tar
		$copy oci:layout:odd docker-archive:docker.tar:localhost/odd:1; gzip docker.tar
		$copy oci:layout:odd docker://%s/lab/odd:oci; $copy --format v2s2 oci:layout:odd docker://%[2]s/lab/odd:docker`, dir, registry)
	want := sh(t, "cd %s; %s", root, describeOddities)
	harness.Contains(t, want, "security.capability", "system.posix_acl_default", "trusted.note")

	in, machine := simulated(t, root)
	for _, media := range []string{root, dir + "/xattrs.tar", dir + "/acls.tar.gz", dir + "/layout --tag odd", dir + "/oci.tar", dir + "/docker.tar.gz",
		"docker://" + registry + "/lab/odd:oci", "docker://" + registry + "/lab/odd:docker"} {
		in.Run("install-os-kit --force --media " + media)
		harness.Must(t, machine.BootDiskless(t.Context()))
		if got := sh(t, "cd %s; %s", machine.Root(), describeOddities); got != want {
			t.Errorf("from %s:\n%s\nwant:\n%s", media, got, want)
		}
		harness.Contains(t, sh(t, "getfattr -d %s/odd/ping", machine.Root()), `user.note="kept"`)
	}
	sh(t, "cd %s; : > etc/group; tar --acls -cf %s/strangers.tar .", root, dir)
	harness.Contains(t, in.Try("install-os-kit --media "+dir+"/strangers.tar").Err, "which the image lacks", "--xattrs-include")
}

func TestARegistryOffLoopbackGetsPlainHTTPOnlyOnRequest(t *testing.T) {
	const registry = installerIP + ":5000"
	bridge(t)
	serveRegistry(t, registry)
	dir := t.TempDir()
	harness.Must(t, rack.WriteImage(dir+"/root"))
	sh(t, `cd %s; umoci init --layout layout; umoci new --image layout:1; umoci insert --image layout:1 root /
		skopeo --insecure-policy copy -q --dest-tls-verify=false oci:layout:1 docker://%s/small`, dir, registry)
	in := setUp(t)
	harness.Contains(t, in.Try("install-os-kit --media docker://"+registry+"/small").Err, "does not use TLS", "--plain-http")
	harness.Contains(t, in.Run("install-os-kit --plain-http --media docker://"+registry+"/small"), "[simulated-1-0]")
}
