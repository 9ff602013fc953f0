package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/vishvananda/netlink"

	"cluster/tortuga/engine/api"
)

// linkPatience covers cards that load firmware before they show up.
const linkPatience = 2 * time.Minute

func raiseNetwork(ctx context.Context, link api.Link) error {
	drivers, err := openDrivers()
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(modprobePath), 0o755), os.Symlink("/"+api.AgentFile, modprobePath)); err != nil {
		return err
	}
	if loopback, err := netlink.LinkByName("lo"); err == nil {
		_ = netlink.LinkSetUp(loopback) // an init does this too, but not every one
	}
	for deadline := time.Now().Add(linkPatience); ; {
		// A bus driver brings new devices to light, so look again after each round.
		if drivers.loadForDevices() {
			continue
		}
		err := configureLink(link)
		if err == nil && link.DHCP {
			return awaitLease(ctx, link)
		} else if !errors.Is(err, errNoLink) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("the image has no driver or firmware for the card %s; install a kernel in it that has", link.MAC)
		}
		if err := sleep(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
}
