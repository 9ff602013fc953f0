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
	// SentLoader is called as the last block of a download goes out.
	SentLoader(to netip.Addr, name string)
}

// tftpOverhead is the IP, UDP and TFTP headers of a data packet.
const tftpOverhead = 20 + 8 + 4

// NewTFTP makes a read-only server of the loaders. It never opens a file, so
// no path can lead anywhere else.
func NewTFTP(cluster Clients, loaders func() Loaders, mtu int, meter *Meter) *tftp.Server {
	server := tftp.NewServer(func(path string, transfer io.ReaderFrom) error {
		remote := transfer.(tftp.OutgoingTransfer).RemoteAddr()
		client := ipOf(remote.IP)
		loader, found := loaders().named(path)
		if !found || !cluster.Inside(client) {
			return errors.New("file not found")
		}
		// UEFI asks for the size, aborts, and asks again, so only a transfer that
		// reaches the end counts. It counts before the client can take its next step.
		transfer.(tftp.OutgoingTransfer).SetSize(int64(len(loader.Data)))
		sent, err := transfer.ReadFrom(io.MultiReader(bytes.NewReader(loader.Data), atEnd(func() { cluster.SentLoader(client, loader.Name) })))
		meter.add(1, sent)
		return err
	}, nil)
	// The library's own limit forgets the TFTP header, and firmware drops fragments.
	server.SetBlockSize(min(mtu, 9000) - tftpOverhead)
	server.SetTimeout(time.Second)
	server.SetRetries(8)
	server.SetBackoff(func(int) time.Duration { return 0 })
	return server
}

// atEnd is an empty reader that tells when it is read.
type atEnd func()

func (reached atEnd) Read([]byte) (int, error) {
	reached()
	return 0, io.EOF
}
