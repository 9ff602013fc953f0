package services

import (
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/miekg/dns"

	"cluster/tortuga/netboot"
	"cluster/tortuga/store/model"
)

// serve runs a service on its sockets, and returns what stops it. Each server
// ends with an error when its socket closes, which is no news.
func (s *Supervisor) serve(l *listener, bound sockets, settings *model.Settings) (stop func()) {
	loaders := func() netboot.Loaders { return *s.loaders.Load() }
	switch l.name {
	case dhcpService:
		go (&netboot.DHCP{Cluster: s.Cluster, Loaders: loaders, Ports: settings.Ports, Local: l.local}).Serve(bound.udp)
	case tftpService:
		server := netboot.NewTFTP(s.Cluster, loaders, l.link.MTU)
		go func() { _ = server.Serve(bound.udp) }()
		return func() {
			go server.Shutdown() // it waits for the transfers under way
			bound.close()
		}
	case dnsService:
		server := netboot.NewDNS(s.Cluster, func() []netip.AddrPort { return *s.upstreams.Load() })
		go server.Serve(bound.udp)
		go func() { _ = (&dns.Server{Listener: bound.tcp, Handler: server}).ActivateAndServe() }()
	case httpService:
		return serveWeb(bound.tcp, netboot.NewHTTP(s.Cluster, loaders, s.Repos))
	case agentService:
		return serveWeb(tls.NewListener(bound.tcp, s.AgentTLS), s.Agents)
	}
	return bound.close
}

func serveWeb(listener net.Listener, handler http.Handler) (stop func()) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, IdleTimeout: time.Minute, MaxHeaderBytes: 16 << 10,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug)}
	go func() { _ = server.Serve(listener) }()
	return func() {
		_ = server.Close()
		_ = listener.Close() // in case Serve had not begun
	}
}
