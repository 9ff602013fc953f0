package netboot

import (
	"bytes"
	"encoding/binary"
	"strconv"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"cluster/tortuga/store/model"
)

// Platform is a kind of firmware, each needing its own loader.
type Platform string

// The platforms that Tortuga boots.
const (
	BIOS      Platform = "BIOS"
	UEFI      Platform = "x86-64 UEFI"
	UEFIArm64 Platform = "arm64 UEFI"
)

// Arch is the processor that the platform runs on.
func (p Platform) Arch() model.Arch {
	if p == UEFIArm64 {
		return model.AArch64
	}
	return model.X86_64
}

// firmware is what a DHCP request says about a client that wants to boot.
type firmware struct {
	platform Platform
	// http is UEFI HTTP boot, which takes a URL and no TFTP name.
	http bool
	// scriptable is an iPXE that can fetch a script and start Linux.
	scriptable bool
}

// Numbers from IANA's registry of processor architectures. 7 and 9 both mean
// x86-64 in practice, because RFC 4578 first had them swapped.
var platforms = map[uint16]Platform{0: BIOS, 7: UEFI, 9: UEFI, 16: UEFI, 11: UEFIArm64, 19: UEFIArm64}

// iPXE lists what it was built with inside option 175.
const (
	ipxeFeatures   = 175
	featureHTTP    = 0x13
	featureBzImage = 0x18
	featureEFI     = 0x24
)

// firmwareOf returns false for an operating system that only wants an address.
func firmwareOf(request *dhcpv4.DHCPv4) (firmware, bool) {
	vendor := request.Options.Get(dhcpv4.OptionClassIdentifier)
	architectures := request.Options.Get(dhcpv4.OptionClientSystemArchitectureType)
	found := firmware{platform: BIOS, http: bytes.HasPrefix(vendor, []byte("HTTPClient"))}
	ipxe := bytes.Contains(request.Options.Get(dhcpv4.OptionUserClassInformation), []byte("iPXE"))
	if !found.http && !ipxe && !bytes.HasPrefix(vendor, []byte("PXEClient")) {
		return firmware{}, false
	}
	for ; len(architectures) >= 2; architectures = architectures[2:] {
		number := binary.BigEndian.Uint16(architectures)
		if platform, known := platforms[number]; known {
			found.platform = platform
			break
		}
		found.platform = Platform("firmware type " + strconv.Itoa(int(number)))
	}
	// Some vendors' builds announce iPXE but cannot load a kernel, and others
	// can but do not announce it. The feature list settles both.
	found.scriptable = ipxe
	if encoded := request.Options[ipxeFeatures]; encoded != nil {
		features := dhcpv4.Options{}
		_ = features.FromBytes(encoded) // what parses before a fault still counts
		found.scriptable = features[featureHTTP] != nil && (features[featureBzImage] != nil || features[featureEFI] != nil)
	}
	return found, true
}
