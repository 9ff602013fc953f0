package netboot

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net/netip"
	"slices"
	"strings"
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

// NewTFTP makes a read-only server of the loaders, and of GRUB's boots. A path
// is only ever a key to look up, so none can lead anywhere else.
func NewTFTP(cluster Boots, loaders func() Loaders, handoffs *Handoffs, mtu int, meter *Meter) *tftp.Server {
	files := tftpFiles{cluster, loaders, handoffs}
	server := tftp.NewServer(func(path string, transfer io.ReaderFrom) error {
		remote := transfer.(tftp.OutgoingTransfer).RemoteAddr()
		client := ipOf(remote.IP)
		file, loader, err := files.open(path, client)
		if err != nil {
			return errors.New("file not found")
		}
		defer file.Close()
		size, err := file.Seek(0, io.SeekEnd)
		if _, rewindErr := file.Seek(0, io.SeekStart); err != nil || rewindErr != nil {
			return errors.New("the file cannot be read")
		}
		// UEFI asks for the size, aborts, and asks again, so only a transfer that
		// reaches the end counts. It counts before the client can take its next step.
		transfer.(tftp.OutgoingTransfer).SetSize(size)
		sent, err := transfer.ReadFrom(io.MultiReader(file, atEnd(func() {
			if loader != "" {
				cluster.SentLoader(client, loader)
			}
		})))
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

type tftpFiles struct {
	cluster  Boots
	loaders  func() Loaders
	handoffs *Handoffs
}

// open also returns the name of a loader. Clients use either kind of slash, and
// each build of shim and GRUB has its own idea of the folder, so that counts for nothing.
func (f tftpFiles) open(path string, client netip.Addr) (file io.ReadSeekCloser, loader string, err error) {
	parts := strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' })
	if len(parts) == 0 || slices.Contains(parts, "..") || !f.cluster.Inside(client) {
		return nil, "", fs.ErrNotExist
	}
	name, booting := parts[len(parts)-1], f.handoffs.find(client)
	switch {
	case len(parts) == 3 && "/"+parts[0]+"/" == bootPath && name != grubConfig:
		file, err = f.cluster.BootFile(parts[1], name)
		return file, "", err
	case booting != nil && name == grubConfig:
		config, err := booting.config(f.cluster)
		return inMemory{bytes.NewReader([]byte(config))}, "", err
	case booting != nil && strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r > '~' }):
		// On some firmware, shim takes bytes of the boot entry for the name of its next stage.
		name = grubFiles[booting.platform][0]
	}
	file, err = f.loaders().open(name)
	return file, name, err
}

// atEnd is an empty reader that tells when it is read.
type atEnd func()

func (reached atEnd) Read([]byte) (int, error) {
	reached()
	return 0, io.EOF
}
