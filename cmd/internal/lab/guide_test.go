//go:build lab

package lab

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"cluster/tortuga/cmd/internal/demo/rack"
	"cluster/tortuga/cmd/internal/harness"
)

// TestGuideQuickstart needs the standard ports and real interfaces, so there is one script.
func TestGuideQuickstart(t *testing.T) {
	for device, address := range map[string]string{"eth1": "10.2.0.1/24", "eth2": "10.3.0.1/24", "eth1.100": "10.4.0.1/24"} {
		sh(t, "ip link add name %s type bridge; ip addr add %s dev %[1]s; ip link set %[1]s up", device, address)
		t.Cleanup(func() { sh(t, "ip link del %s", device) })
	}
	sh(t, "ip addr add 10.5.0.1/24 dev eth1 label eth1:0")
	host(t, "node", "52:54:00:00:03:01", "eth1")
	mirror := t.TempDir()
	harness.Must(t, rack.WriteFiles(mirror, map[string]string{
		".treeinfo": "[general]\nfamily = CentOS\nversion = 7\narch = x86_64\n", "repodata/repomd.xml": "", "images/pxeboot/vmlinuz": "k", "images/pxeboot/initrd.img": "i"}))
	url := serveFolder(t, mirror)
	t.Run("script", func(t *testing.T) {
		harness.Scripts(t, "testdata", func(env *testscript.Env) error { env.Setenv("MIRROR", url); return nil })
	})
}

func serveFolder(t *testing.T, dir string) string {
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(server.Close)
	return server.URL
}
