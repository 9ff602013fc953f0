package netboot

import (
	"fmt"
	"net/netip"
	"strings"

	"cluster/tortuga/store/model"
)

// Plan is what a machine should boot, in terms that suit any loader.
type Plan struct {
	// Kernel and Initrds name files of this boot. No kernel means the local disk.
	Kernel  string
	Initrds []string
	Args    []string
}

const (
	bootPath   = "/boot/"
	loaderPath = "/loaders/"
	scriptFile = "boot.ipxe"
)

// BootURL is where one boot of one node finds a file.
func BootURL(server netip.AddrPort, token, file string) string {
	return "http://" + server.String() + bootPath + token + "/" + file
}

// UEFI goes on to its next boot entry only if the loader fails.
const ipxeLocalDisk = `#!ipxe
iseq ${platform} efi && exit 1 ||
sanboot --no-describe --drive 0x80 || exit 1
`

const ipxeRetry = `echo Tortuga: restarting in 30 seconds to try again
sleep 30
reboot
`

// ipxe renders a plan. File names are relative to the script's own URL.
func (p Plan) ipxe() string {
	if p.Kernel == "" {
		return ipxeLocalDisk
	}
	var script strings.Builder
	script.WriteString("#!ipxe\nkernel " + p.Kernel)
	// Under UEFI, the kernel fetches from iPXE only the initrds named here.
	for _, initrd := range p.Initrds {
		script.WriteString(" initrd=" + initrd)
	}
	script.WriteString(" " + strings.Join(p.Args, " ") + " || goto failed\n")
	for _, initrd := range p.Initrds {
		fmt.Fprintf(&script, "initrd %s || goto failed\n", initrd)
	}
	script.WriteString("boot ||\n:failed\n" + ipxeRetry)
	return script.String()
}

// ipxeRefusal shows the reason on the machine's console.
func ipxeRefusal(err error) string {
	reason := strings.Map(func(r rune) rune {
		if r > '~' || strings.ContainsRune(`$|&;#\`, r) {
			return ' '
		}
		return r
	}, model.Printable(err.Error()))
	return "#!ipxe\necho Tortuga: " + reason + "\n" + ipxeRetry
}
