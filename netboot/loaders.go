package netboot

import (
	"os"
	"path/filepath"
	"strings"
)

// Loader is an iPXE build, held in memory.
type Loader struct {
	Name string
	Data []byte
}

// Loaders are the iPXE builds that were found.
type Loaders map[Platform]Loader

// SystemLoaderDirs are where Debian's and Red Hat's iPXE packages install.
var SystemLoaderDirs = []string{"/usr/lib/ipxe", "/usr/share/ipxe"}

// InstallLoaders tells an admin how to get loaders.
const InstallLoaders = "install iPXE (apt install ipxe, or dnf install ipxe-bootimgs)"

// The first name is the one we serve. These builds use the firmware's own
// network driver, so they are the smallest and work with any card.
var loaderFiles = map[Platform][]string{
	BIOS:      {"undionly.kpxe"},
	UEFI:      {"snponly.efi", "ipxe-snponly-x86_64.efi", "ipxe.efi", "ipxe-x86_64.efi"},
	UEFIArm64: {"snponly-arm64.efi", "arm64-efi/snponly.efi", "ipxe-arm64.efi"},
}

// FindLoaders reads, for each platform, the loader in the earliest folder.
func FindLoaders(dirs []string) Loaders {
	loaders := Loaders{}
	for _, dir := range dirs {
		for platform, names := range loaderFiles {
			for _, name := range names {
				if loaders[platform].Data != nil {
					break
				}
				if data, err := os.ReadFile(filepath.Join(dir, name)); err == nil && len(data) > 0 {
					loaders[platform] = Loader{Name: names[0], Data: data}
				}
			}
		}
	}
	return loaders
}

// named finds a loader by the path that firmware asks for, which may use
// either kind of slash.
func (l Loaders) named(path string) (Loader, bool) {
	for _, loader := range l {
		if loader.Name == strings.TrimLeft(path, `/\`) {
			return loader, true
		}
	}
	return Loader{}, false
}
