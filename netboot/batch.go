package netboot

import (
	"encoding/binary"
	"net/netip"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// batch is the memory of one recvmmsg or sendmmsg call.
//
// x/net/ipv4 wraps these too, but as calls that may block, and each of those
// wakes the Go runtime's monitor thread. Below full load that costs more than
// the answer does. Our sockets never block, so raw calls are safe.
type batch struct {
	headers [batchSize]struct {
		unix.Msghdr
		length uint32
	}
	vectors [batchSize]unix.Iovec
	peers   [batchSize]unix.RawSockaddrInet4
	data    [batchSize][maxDatagram]byte
}

func newBatch() *batch {
	b := new(batch)
	for i := range batchSize {
		b.vectors[i] = unix.Iovec{Base: &b.data[i][0], Len: maxDatagram}
		b.headers[i].Msghdr = unix.Msghdr{Name: (*byte)(unsafe.Pointer(&b.peers[i])), Namelen: unix.SizeofSockaddrInet4, Iov: &b.vectors[i], Iovlen: 1}
	}
	return b
}

// port is a peer's port, which the kernel keeps in network byte order.
func (b *batch) port(i int) []byte { return (*[2]byte)(unsafe.Pointer(&b.peers[i].Port))[:] }

func (b *batch) get(i int) ([]byte, netip.AddrPort) {
	return b.data[i][:b.headers[i].length], netip.AddrPortFrom(netip.AddrFrom4(b.peers[i].Addr), binary.BigEndian.Uint16(b.port(i)))
}

func (b *batch) set(i int, packet []byte, to netip.AddrPort) {
	b.vectors[i].SetLen(copy(b.data[i][:], packet))
	b.peers[i].Family, b.peers[i].Addr = unix.AF_INET, to.Addr().As4()
	binary.BigEndian.PutUint16(b.port(i), to.Port())
}

func (b *batch) call(number, fd uintptr, from, to int) (int, syscall.Errno) {
	moved, _, errno := unix.RawSyscall6(number, fd, uintptr(unsafe.Pointer(&b.headers[from])), uintptr(to-from), unix.MSG_DONTWAIT, 0, 0)
	return max(int(moved), 0), errno
}

// receive waits for datagrams, and fails only when the socket is closed.
func (b *batch) receive(socket syscall.RawConn) (count int, err error) {
	err = socket.Read(func(fd uintptr) bool {
		var errno syscall.Errno
		count, errno = b.call(unix.SYS_RECVMMSG, fd, 0, batchSize)
		return errno != unix.EAGAIN
	})
	return count, err
}

// send drops what the kernel will not take, so that one unreachable client
// cannot cost the others their replies. Clients ask again.
func (b *batch) send(socket syscall.RawConn, count int) {
	_ = socket.Control(func(fd uintptr) {
		for next := 0; next < count; {
			sent, _ := b.call(unix.SYS_SENDMMSG, fd, next, count)
			next += max(sent, 1)
		}
	})
}
