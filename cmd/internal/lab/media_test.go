//go:build lab

package lab

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cluster/tortuga/cmd/internal/demo/rack"
	"cluster/tortuga/cmd/internal/harness"
)

func TestISOsFromXorrisoKeepLongAndDottedNames(t *testing.T) {
	dir, long := t.TempDir(), "Packages/l/lib"+strings.Repeat("Long", 40)+"-1.0-1.el9.x86_64.rpm"
	harness.Must(t, rack.WriteFiles(dir, map[string]string{
		"one/.treeinfo": "[release]\nname = AlmaLinux\nversion = 9.4\n[tree]\narch = x86_64\n", "one/" + long: "first",
		"one/images/pxeboot/vmlinuz": "kernel", "one/images/pxeboot/initrd.img": "initrd",
		"two/.discinfo": "2", "two/Packages/z.rpm": "second",
	}))
	sh(t, "cd %s; for disc in one two; do xorriso -as mkisofs -quiet -R -J -o $disc.iso $disc; done; head -c 60000 one.iso > cut.iso", dir)
	in := quickstart(t, filepath.Join(dir, "two.iso"), filepath.Join(dir, "one.iso"))
	for name, want := range map[string]string{".treeinfo": "AlmaLinux", long: "first", "Packages/z.rpm": "second"} {
		response, err := http.Get("http://" + installerIP + ":8008/repos/almalinux/9.4/x86_64/" + name)
		harness.Must(t, err)
		body, _ := io.ReadAll(response.Body)
		harness.Must(t, response.Body.Close())
		harness.Contains(t, string(body), want)
	}
	harness.Contains(t, in.Try("install-os-kit --name cut --media", filepath.Join(dir, "cut.iso")).Err, "damaged", "download it again")

	// A download that was given its full size first leaves holes. This one is the folder with z.rpm.
	holed := []byte(harness.ReadFile(t, dir, "two.iso"))
	sector := bytes.Index(holed, []byte("Z.RPM;1")) / 2048 * 2048
	clear(holed[sector : sector+2048])
	harness.Must(t, os.WriteFile(filepath.Join(dir, "two.iso"), holed, 0o644))
	harness.Contains(t, in.Try("install-os-kit --name holed --media", dir+"/one.iso,"+dir+"/two.iso").Err, "damaged", "download it again")
}

func TestRealArchivesOfBothKindsAreToldApart(t *testing.T) {
	dir := t.TempDir()
	sh(t, "tar -C %s -czf %s/netboot.tar.gz .; tar -C %s -cf %[2]s/root.tar .", netbootTree, dir, debianImage(t))
	in := quickstart(t)
	harness.Contains(t, in.Run("install-os-kit --media", dir+"/netboot.tar.gz"), "[debian-12-0] (x86_64, preseed)")
	harness.Contains(t, in.Try("install-os-kit --media", dir+"/root.tar").Err, "already exists", "--name")
	harness.Contains(t, in.Run("install-os-kit --name live --media", dir+"/root.tar"), "[live-12-0] (x86_64, diskless)")
}
