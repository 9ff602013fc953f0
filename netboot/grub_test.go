package netboot

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestALoaderIsChosenOnlyIfAllOfItIsThere(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"undionly.kpxe", "snponly.efi", "shimx64.efi", "shimx64.efi.signed", "grubx64.efi.signed", "shimaa64.efi.signed", "grubnetaa64.efi.signed"} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(name), 0o644))
	}
	loaders := FindLoaders([]string{dir})
	for _, test := range []struct {
		platform Platform
		grub     bool
		want     string
	}{
		{BIOS, true, "undionly.kpxe"}, {UEFI, false, "snponly.efi"}, {UEFIArm64, false, "shimaa64.efi"},
		{UEFI, true, "copy grubnetx64.efi.signed of the package grub-efi-amd64-signed into"},
	} {
		choice, err := loaders.Choose(test.platform, test.grub)
		if choice.Name != test.want && (err == nil || !strings.Contains(err.Error(), test.want)) {
			t.Errorf("%v: got %v, %v", test, choice, err)
		}
	}
	if path := loaders["shimx64.efi"].Path; !strings.HasSuffix(path, ".signed") {
		t.Errorf("%s is served, though a signed one is beside it", path)
	}
}

func TestGRUBRunsNoKernelParameter(t *testing.T) {
	config := Plan{Kernel: "k", Initrds: []string{"a", "b"}, Args: []string{"", `x=$y;halt z="a b" it's`}}.grub("/d/")
	for _, want := range []string{`if linux /d/k 'x=$y;halt' 'z=a b' 'it'\''s'; then`, "if initrd /d/a /d/b; then"} {
		if !strings.Contains(config, want) {
			t.Errorf("missing %s in:\n%s", want, config)
		}
	}
}

func TestAHandoffFollowsItsNodeAndRunsOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var handoffs Handoffs
		other := netip.MustParseAddr("10.0.0.9")
		handoffs.open(other, 1, "TOKEN", UEFI)
		handoffs.open(nodeAddr, 1, "TOKEN", UEFI)
		if handoffs.find(other) != nil || handoffs.find(nodeAddr) == nil {
			t.Error("the handoff did not move")
		}
		if time.Sleep(handoffLife + time.Second); handoffs.find(nodeAddr) != nil {
			t.Error("the handoff is still open")
		}
	})
}
