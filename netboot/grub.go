package netboot

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"strings"
	"sync"
	"time"

	"cluster/tortuga/store/model"
)

const (
	grubConfig = "grub.cfg"
	// handoffLife is from the firmware's lease to GRUB reading its configuration.
	handoffLife = 5 * time.Minute
)

// Handoffs carry boot tokens from DHCP to GRUB. A signed GRUB asks for a fixed
// name, so its configuration goes only to the address that has just booted.
type Handoffs struct {
	mu     sync.Mutex
	at     map[netip.Addr]*handoff
	byNode map[model.ID]netip.Addr
}

type handoff struct {
	node     model.ID
	token    string
	platform Platform
	made     time.Time

	// deciding guards settled, which is a configuration that starts no boot. GRUB reads it twice, and the token is spent by then.
	deciding sync.Mutex
	settled  string
}

func (h *Handoffs) open(addr netip.Addr, node model.ID, token string, platform Platform) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.at == nil {
		h.at, h.byNode = map[netip.Addr]*handoff{}, map[model.ID]netip.Addr{}
	}
	if earlier := h.at[h.byNode[node]]; earlier != nil && earlier.node == node {
		delete(h.at, h.byNode[node])
	}
	h.at[addr], h.byNode[node] = &handoff{node: node, token: token, platform: platform, made: time.Now()}, addr
}

// find returns nil unless a boot is under way at an address.
func (h *Handoffs) find(addr netip.Addr) *handoff {
	h.mu.Lock()
	defer h.mu.Unlock()
	if found := h.at[addr]; found != nil && time.Since(found.made) <= handoffLife {
		return found
	}
	return nil
}

func (h *handoff) config(cluster Boots) (string, error) {
	h.deciding.Lock()
	defer h.deciding.Unlock()
	if h.settled != "" {
		return h.settled, nil
	}
	switch plan, err := cluster.Plan(h.token); {
	case errors.Is(err, fs.ErrNotExist):
		return "", err
	case err != nil:
		h.settled = "echo " + grubQuote("Tortuga: "+model.Printable(err.Error())) + "\n" + grubRetry
	case plan.Kernel == "":
		h.settled = grubLocalDisk(h.platform)
	default:
		return plan.grub(bootPath + h.token + "/"), nil
	}
	return h.settled, nil
}

const grubRetry = `echo Tortuga: restarting in 30 seconds to try again
sleep 30
reboot
`

// grub renders a plan whose files are in dir on the TFTP server.
func (p Plan) grub(dir string) string {
	linux, initrd := "linux "+dir+p.Kernel, "initrd"
	for _, word := range kernelWords(strings.Join(p.Args, " ")) {
		linux += " " + grubQuote(word)
	}
	for _, name := range p.Initrds {
		initrd += " " + dir + name
	}
	return fmt.Sprintf("if %s; then\n  if %s; then\n    boot\n  fi\nfi\n", linux, initrd) +
		"echo Tortuga: Secure Boot takes only a kernel that is signed by the distribution of this shim\n" + grubRetry
}

// kernelWords splits as the kernel does. It drops the double quotes, since
// GRUB would escape them, and itself quotes a word that has a space.
func kernelWords(line string) []string {
	quoted := false
	words := strings.FieldsFunc(line, func(r rune) bool {
		quoted = quoted != (r == '"')
		return r == ' ' && !quoted
	})
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, `"`, "")
	}
	return words
}

func grubQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// grubLocalDisk starts the disk's loader itself. GRUB's exit counts as a success,
// after which firmware may show its menu and not try the next boot entry.
func grubLocalDisk(platform Platform) string {
	shim, grub := shimFiles[platform][0], grubFiles[platform][0]
	var loaders []string
	for _, name := range []string{shim, grub} {
		for _, vendor := range []string{"debian", "ubuntu", "redhat", "rocky", "almalinux", "centos", "fedora"} {
			loaders = append(loaders, "/EFI/"+vendor+"/"+name)
		}
	}
	loaders = append(loaders, "/EFI/BOOT/BOOT"+strings.ToUpper(strings.TrimPrefix(shim, "shim")))
	return "for loader in " + strings.Join(loaders, " ") + `; do
  if search --no-floppy --file --set=root $loader; then
    if chainloader $loader; then
      boot
    fi
  fi
done
exit 1
`
}
