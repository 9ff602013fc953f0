package netboot

import (
	"bytes"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pin/tftp/v3"
)

type loaderCount struct {
	Boots
	sent atomic.Int32
}

func (c *loaderCount) Inside(addr netip.Addr) bool   { return addr.IsLoopback() }
func (c *loaderCount) SentLoader(netip.Addr, string) { c.sent.Add(1) }

func listenUDP(t *testing.T, address string) *net.UDPConn {
	t.Helper()
	conn, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.MustParseAddrPort(address)))
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestTFTP(t *testing.T) {
	cluster, conn := &loaderCount{}, listenUDP(t, "127.0.0.2:0")
	server := NewTFTP(cluster, func() Loaders { return x86Loaders }, &Handoffs{}, 1500, new(Meter))
	go func() { _ = server.Serve(conn) }()

	client, err := tftp.NewClient(conn.LocalAddr().String())
	must(t, err)
	if _, err := client.Send("snponly.efi", "octet"); err == nil {
		t.Error("a write was accepted")
	}

	// UEFI asks for the size and aborts. The reply must come from the address asked.
	firmware, buffer := listenUDP(t, "127.0.0.1:0"), make([]byte, 2000)
	must(t, firmware.SetDeadline(time.Now().Add(time.Minute)))
	_, err = firmware.WriteTo([]byte("\x00\x01snponly.efi\x00octet\x00tsize\x000\x00blksize\x009000\x00"), conn.LocalAddr())
	must(t, err)
	n, from, err := firmware.ReadFromUDP(buffer)
	must(t, err)
	if offer := string(buffer[:n]); !strings.Contains(offer, "tsize\x009000") || !strings.Contains(offer, "blksize\x001468") || from.IP.String() != "127.0.0.2" {
		t.Errorf("got %q from %s", offer, from)
	}
	_, err = firmware.WriteTo([]byte("\x00\x05\x00\x08aborted\x00"), from)
	must(t, err)
	_, err = firmware.WriteTo([]byte("\x00\x04\x00\x01"), conn.LocalAddr()) // a stray ACK
	must(t, err)

	for name, served := range map[string]bool{"snponly.efi": true, `\snponly.efi`: true, "//snponly.efi": true, "revocations.efi": false, `..\etc\passwd`: false, `..\snponly.efi`: false, "/etc/passwd": false} {
		var got bytes.Buffer
		transfer, err := client.Receive(name, "octet")
		if err == nil {
			_, err = transfer.WriteTo(&got)
		}
		if served && !bytes.Equal(got.Bytes(), x86Loaders["snponly.efi"].Data) || !served && (err == nil || !strings.Contains(err.Error(), "code: 1")) {
			t.Errorf("%s: got %d bytes, %v", name, got.Len(), err)
		}
	}
	server.Shutdown()
	if sent := cluster.sent.Load(); sent != 3 {
		t.Errorf("%d downloads were counted, want the 3 that finished", sent)
	}
}
