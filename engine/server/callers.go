package server

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/user"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/auth"
	"cluster/tortuga/store/model"
)

type peerKey struct{}

// NotePeer asks the kernel who opened a connection to the unix socket.
func NotePeer(ctx context.Context, conn net.Conn) context.Context {
	if raw, err := conn.(*net.UnixConn).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
				ctx = context.WithValue(ctx, peerKey{}, peer)
			}
		})
	}
	return ctx
}

// caller is whoever sent a request.
type caller struct {
	auth.Proof
	request *http.Request
	// peer is nil over the network.
	peer *unix.Ucred
}

func (c caller) isOwner() bool {
	return c.peer != nil && (c.peer.Uid == 0 || int(c.peer.Uid) == os.Geteuid())
}

var errNoCredentials = model.Errorf(model.NotAuthorised, "No credentials were given; use --username with --password, or --token. On the installer, the owner of $TORTUGA_ROOT needs none (try sudo)")

// identify takes credentials over ownership, so that the owner can try an account out.
func (a *Admin) identify(r *http.Request) (c caller, err error) {
	c.request = r
	c.peer, _ = r.Context().Value(peerKey{}).(*unix.Ucred)
	state := a.Store.View()
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	switch name, password, isBasic := r.BasicAuth(); {
	case isBasic:
		c.Proof, err = a.Gate.ByPassword(state, c.source(), name, password)
	case strings.EqualFold(scheme, "Bearer"):
		c.Proof, err = auth.ByToken(state, token)
	case scheme != "" || !c.isOwner():
		err = errNoCredentials
	case state.Settings() != nil:
		c.Admin = state.Settings().Admin
	}
	return c, err
}

// source is what failed logins are counted by. One IPv6 machine has a whole /64.
func (c caller) source() string {
	if c.peer != nil {
		return fmt.Sprint("uid ", c.peer.Uid)
	}
	remote, _ := netip.ParseAddrPort(c.request.RemoteAddr)
	if addr := remote.Addr().Unmap(); addr.Is6() {
		return netip.PrefixFrom(addr, 64).Masked().String()
	}
	return remote.Addr().Unmap().String()
}

// origin says where the call came from, and who is behind a change of user.
func (c caller) origin() (from, login string) {
	if c.peer == nil {
		from, _, _ = net.SplitHostPort(c.request.RemoteAddr)
		return from, ""
	}
	const unset = "4294967295"
	uid := strconv.Itoa(int(c.peer.Uid))
	// The kernel keeps this through sudo and su, and so for curl too.
	if first, _ := os.ReadFile(fmt.Sprintf("/proc/%d/loginuid", c.peer.Pid)); len(first) > 0 && string(first) != unset && string(first) != uid {
		login = userName(string(first))
	}
	if c.isOwner() {
		login = cmp.Or(model.Clip(c.request.Header.Get(api.LoginHeader), 64), login)
	}
	return "local user " + userName(uid), login
}

func userName(uid string) string {
	if found, err := user.LookupId(uid); err == nil {
		return found.Username
	}
	return uid
}

// authorise applies a route's Access. The operation does the rest.
func authorise(admin *model.Admin, c caller, route api.Operation) error {
	// Else a stolen token could outlive being revoked.
	if !admin.Manages() && c.Token != "" && (route.Name == api.AddToken.Name || route.Name == api.UpdateAdmin.Name) {
		return model.Errorf(model.NotAuthorised, "A token of [%s] cannot make tokens or change the account; log in with --username and --password", admin.Name)
	}
	return route.Permit(admin)
}
