// Package bmc talks to machines' management controllers, by Redfish or IPMI.
package bmc

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"cluster/tortuga/store/model"
)

// Target is one BMC, and the way in.
type Target struct {
	Protocol model.BMCProtocol
	Address  model.BMCAddress
	// IP is what the address resolved to. No other is ever dialled.
	IP             netip.Addr
	User, Password string
	// Certificate is the fingerprint to accept. Without one, the system's CAs must vouch for the BMC.
	Certificate string
}

// Switch is something to do to a machine's power.
type Switch int

// The switches. Cycle needs a machine that is on.
const (
	On Switch = iota
	// SoftOff presses the power button, which the OS may ignore.
	SoftOff
	HardOff
	Cycle
)

// Status is what a BMC says of its machine. Locator is nil if it does not say.
type Status struct {
	On      bool
	Locator *bool
}

// Identity is what a BMC knows its machine by, which may be nothing.
type Identity struct {
	MACs    []model.MAC
	Serials []string
}

// Session is a login. It lasts no longer than the context that it was opened with.
type Session interface {
	Status() (Status, error)
	Identity() Identity
	Switch(Switch) error
	// BootFromNetwork holds for the next boot only. Without a firmware, Redfish keeps the machine's mode and IPMI asks for UEFI.
	BootFromNetwork(model.Firmware) error
	SetLocator(on bool) error
	Close()
}

// Open logs in.
func Open(ctx context.Context, target Target) (Session, error) {
	if target.Protocol == model.Redfish {
		return openRedfish(ctx, target)
	}
	return openIPMI(ctx, target)
}

var errLogin = errors.New("it refused the user or password; correct them with set-bmc")

func noAnswer(protocol string, cause error) error {
	for errors.Unwrap(cause) != nil {
		cause = errors.Unwrap(cause)
	}
	return fmt.Errorf("it does not answer %s (%w); check its address and cable, and that it has %[1]s enabled", protocol, cause)
}
