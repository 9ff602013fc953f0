package netboot

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Loader is a boot loader's file. iPXE is held in memory. Shim and GRUB are
// large, and on many installers that never serve them, so they stay at Path.
type Loader struct {
	Data []byte
	Path string
}

// Loaders are those that were found, by the names that they are served under.
type Loaders map[string]Loader

// SystemLoaderDirs are where Debian's and Red Hat's packages install.
var SystemLoaderDirs = []string{"/usr/lib/ipxe", "/usr/share/ipxe", "/usr/lib/shim", "/usr/lib/grub/x86_64-efi-signed", "/usr/lib/grub/arm64-efi-signed"}

// InstallLoaders tells an admin how to get loaders.
const InstallLoaders = "install iPXE (apt install ipxe, or dnf install ipxe-bootimgs)"

// Each list has the names that a file may have. The first is the one we serve.
var (
	// These builds use the firmware's own network driver, so they are the smallest and work with any card.
	ipxeFiles = map[Platform][]string{
		BIOS:      {"undionly.kpxe"},
		UEFI:      {"snponly.efi", "ipxe-snponly-x86_64.efi", "ipxe.efi", "ipxe-x86_64.efi"},
		UEFIArm64: {"snponly-arm64.efi", "arm64-efi/snponly.efi", "ipxe-arm64.efi"},
	}
	shimFiles = map[Platform][]string{UEFI: {"shimx64.efi", "shimx64.efi.signed"}, UEFIArm64: {"shimaa64.efi", "shimaa64.efi.signed"}}
	// Shim asks for these names. Debian's grubx64.efi.signed will not do, since it has no TFTP.
	grubFiles = map[Platform][]string{UEFI: {"grubx64.efi", "grubnetx64.efi.signed"}, UEFIArm64: {"grubaa64.efi", "grubnetaa64.efi.signed"}}
)

// FindLoaders takes each loader from the earliest folder that has it.
func FindLoaders(dirs []string) Loaders {
	loaders := Loaders{}
	for _, names := range ipxeFiles {
		if data, err := os.ReadFile(findFile(dirs, names)); err == nil {
			loaders[names[0]] = Loader{Data: data}
		}
	}
	for platform := range shimFiles {
		for _, names := range [][]string{shimFiles[platform], grubFiles[platform]} {
			// The signed name first: Debian keeps an unsigned shim beside it, under the plain one.
			if path := findFile(dirs, []string{names[1], names[0]}); path != "" {
				loaders[names[0]] = Loader{Path: path}
			}
		}
	}
	return loaders
}

func findFile(dirs, names []string) string {
	for _, dir := range dirs {
		for _, name := range names {
			path := filepath.Join(dir, name)
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
				return path
			}
		}
	}
	return ""
}

// Choice is the file that firmware starts with.
type Choice struct {
	Name string
	// GRUB means that the file is shim, which goes on to GRUB.
	GRUB bool
}

// Choose prefers iPXE, which is quicker. BIOS has no Secure Boot, so it gets
// iPXE even where GRUB is asked for. An error names what is missing.
func (l Loaders) Choose(platform Platform, wantsGRUB bool) (Choice, error) {
	ipxe, shim, grub := ipxeFiles[platform], shimFiles[platform], grubFiles[platform]
	switch wantsGRUB = wantsGRUB && shim != nil; {
	case ipxe == nil:
		return Choice{}, fmt.Errorf("there is no boot loader for %s; set the machine to boot as BIOS or 64-bit UEFI", platform)
	case !wantsGRUB && l.has(ipxe):
		return Choice{Name: ipxe[0]}, nil
	case shim != nil && l.has(shim) && l.has(grub):
		return Choice{Name: shim[0], GRUB: true}, nil
	case !wantsGRUB && platform != UEFIArm64:
		return Choice{}, MissingLoader{platform, InstallLoaders + ", or put one in"}
	}
	var missing []string
	if !l.has(shim) {
		missing = append(missing, shim[1]+" of the package shim-signed")
	}
	if !l.has(grub) {
		missing = append(missing, grub[1]+" of the package grub-efi-"+platform.Arch().Debian()+"-signed")
	}
	return Choice{}, MissingLoader{platform, "from the nodes' distribution, copy " + strings.Join(missing, " and ") + " into"}
}

// MissingLoader is an error that an admin mends by putting files into a folder.
type MissingLoader struct {
	platform Platform
	remedy   string
}

func (m MissingLoader) Error() string { return m.In("config/loaders") }

// In is the message with the folder's own name.
func (m MissingLoader) In(dir string) string {
	return fmt.Sprintf("there is no boot loader for %s; %s %s", m.platform, m.remedy, dir)
}

// Any reports whether some machine could boot.
func (l Loaders) Any() bool {
	for platform := range ipxeFiles {
		if _, err := l.Choose(platform, false); err == nil {
			return true
		}
	}
	return false
}

func (l Loaders) has(names []string) bool {
	_, found := l[names[0]]
	return found
}

func (l Loaders) open(name string) (io.ReadSeekCloser, error) {
	switch loader, found := l[name]; {
	case !found:
		return nil, fs.ErrNotExist
	case loader.Path != "":
		return os.Open(loader.Path)
	default:
		return inMemory{bytes.NewReader(loader.Data)}, nil
	}
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }
