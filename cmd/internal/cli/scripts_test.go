package cli_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"cluster/tortuga/cmd/internal/demo/rack"
	"cluster/tortuga/cmd/internal/harness"
)

// TestGuide runs the examples of Univa's guide. "sh quickstart" is its
// quickstart, moved onto loopback; the lab runs that on an eth1 as it stands.
func TestGuide(t *testing.T) {
	media := redHatMedia(t)
	harness.Scripts(t, "testdata/guide", func(env *testscript.Env) error {
		site, err := rack.NewSite()
		if err != nil {
			return err
		}
		address, ports, loaders := site.Installer.Addr(), site.Ports, filepath.Join(env.WorkDir, ".loaders")
		env.Setenv("TORTUGA_LOADER_PATH", loaders)
		env.Setenv("NET", strings.TrimSuffix(address.String(), ".0.1"))
		env.Setenv("URL", fmt.Sprintf("https://%s:%d", address, ports.API))
		return errors.Join(rack.WriteLoaders(loaders), rack.WriteFiles(env.WorkDir, map[string]string{"quickstart": fmt.Sprintf(`set -e
			tortuga-setup --defaults --api-address %[1]s --dns-forwarder %[1]s:1 --dhcp-port %d --tftp-port %d --dns-port %d --http-port %d --api-port %d
			enable-component -p --no-sync dns
			enable-component --no-sync -p dhcpd
			add-nic --nic=lo --ip-address %[1]s --netmask 255.255.0.0
			install-os-kit --media %[7]s
			create-software-profile --name execd
			create-hardware-profile --name execd --defaults
			set-profile-mapping --software-profile execd --hardware-profile execd
			set-installer-hostname head.example.org
		`, address, ports.DHCP, ports.TFTP, ports.DNS, ports.HTTP, ports.API, media)}))
	})
}
