package agent

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os/exec"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"cluster/tortuga/engine/api"
)

// Host is the real machine, with its files under the given root.
type Host string

// Root is "/", or the future root during the first stage of a diskless boot.
func (h Host) Root() string { return string(h) }

// Apply sets the kernel's host name, addresses and clock.
func (Host) Apply(config api.NodeConfig) error {
	err := unix.Sethostname([]byte(config.HostName[:min(len(config.HostName), 64)]))
	// Only a clock that is plainly wrong is stepped; a time service does better.
	if time.Since(config.Now).Abs() > time.Minute {
		err = errors.Join(err, unix.Settimeofday(new(unix.NsecToTimeval(config.Now.UnixNano()))))
	}
	for i, link := range config.Links {
		if !link.Address.IsValid() {
			continue
		}
		if linkErr := configureLink(link); i > 0 && errors.Is(linkErr, errNoLink) {
			slog.Warn("leaving an interface unconfigured", "error", linkErr)
		} else {
			err = errors.Join(err, linkErr)
		}
	}
	return err
}

// Reboot goes through the init system if the node has the command.
func (Host) Reboot() error { return halt("/sbin/reboot", unix.LINUX_REBOOT_CMD_RESTART) }

// Shutdown does too.
func (Host) Shutdown() error { return halt("/sbin/poweroff", unix.LINUX_REBOOT_CMD_POWER_OFF) }

func halt(program string, bluntly int) error {
	if exec.Command(program).Run() == nil {
		return nil
	}
	unix.Sync()
	return unix.Reboot(bluntly)
}

var errNoLink = errors.New("no such network interface")

func findLink(wanted api.Link) (netlink.Link, error) {
	links, err := netlink.LinkList()
	if err != nil {
		return nil, err
	}
	var found netlink.Link
	for _, link := range links {
		attrs := link.Attrs()
		if wanted.MAC == "" && attrs.Name == wanted.Device || wanted.MAC != "" && attrs.HardwareAddr.String() == string(wanted.MAC) {
			// A bond or bridge shares its first port's MAC, and is the one to hold the address.
			if found == nil || found.Attrs().MasterIndex == attrs.Index {
				found = link
			}
		}
	}
	if found == nil {
		return nil, fmt.Errorf("%w: %s %s", errNoLink, wanted.Device, wanted.MAC)
	}
	return found, nil
}

// configureLink adds to what the OS has set up, and takes nothing away.
func configureLink(wanted api.Link) error {
	link, err := findLink(wanted)
	if err != nil {
		return err
	}
	address := &net.IPNet{IP: wanted.Address.Addr().AsSlice(), Mask: net.CIDRMask(wanted.Address.Bits(), 32)}
	err = errors.Join(netlink.LinkSetUp(link), unlessThere(netlink.AddrAdd(link, &netlink.Addr{IPNet: address})))
	if err == nil && wanted.Gateway.IsValid() {
		// The high metric lets a default route of the admin's own come first.
		err = unlessThere(netlink.RouteAdd(&netlink.Route{LinkIndex: link.Attrs().Index, Gw: wanted.Gateway.AsSlice(), Priority: 4096}))
	}
	if err != nil {
		return fmt.Errorf("giving %s the address %s: %w", link.Attrs().Name, wanted.Address, err)
	}
	return nil
}

func unlessThere(err error) error {
	if errors.Is(err, unix.EEXIST) {
		return nil
	}
	return err
}
