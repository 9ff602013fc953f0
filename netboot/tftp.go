package netboot

import (
	"bytes"
	"errors"
	"io"
	"net/netip"
	"time"

	"github.com/pin/tftp/v3"
)

// Clients is how the servers of loaders see the cluster.
type Clients interface {
	// Inside reports whether an address is on one of the cluster's networks.
	Inside(netip.Addr) bool
	// SentLoader is called after a complete download.
	SentLoader(to netip.Addr, name string)
}

// tftpOverhead is the IP, UDP and TFTP headers of a data packet.
const tftpOverhead = 20 + 8 + 4

// NewTFTP makes a read-only server of the loaders. It never opens a file, so
// no path can lead anywhere else.
func NewTFTP(cluster Clients, loaders func() Loaders, mtu int) *tftp.Server {
	server := tftp.NewServer(func(path string, transfer io.ReaderFrom) error {
		remote := transfer.(tftp.OutgoingTransfer).RemoteAddr()
		client := ipOf(remote.IP)
		loader, found := loaders().named(path)
		if !found || !cluster.Inside(client) {
			return errors.New("file not found")
		}
		// UEFI asks for the size, aborts, and asks again. That is no failure.
		if _, err := transfer.ReadFrom(bytes.NewReader(loader.Data)); err != nil {
			return err
		}
		cluster.SentLoader(client, loader.Name)
		return nil
	}, nil)
	// The library's own limit forgets the TFTP header, and firmware drops fragments.
	server.SetBlockSize(min(mtu, 9000) - tftpOverhead)
	server.SetTimeout(time.Second)
	server.SetRetries(8)
	server.SetBackoff(func(int) time.Duration { return 0 })
	return server
}
