package netboot

import (
	"net/netip"
	"time"

	"github.com/miekg/dns"
)

const (
	// maxForwards bounds the memory and sockets that silent upstreams can hold.
	maxForwards = 512
	// forwardTimeout lets two upstreams be tried within a stub's five seconds.
	forwardTimeout = 2 * time.Second
)

// forwarder relays queries for names outside the cluster.
type forwarder struct {
	upstreams func() []netip.AddrPort
	slots     chan struct{}
}

func newForwarder(upstreams func() []netip.AddrPort) *forwarder {
	return &forwarder{upstreams: upstreams, slots: make(chan struct{}, maxForwards)}
}

// admit reserves the slot that exchange releases.
func (f *forwarder) admit() bool {
	select {
	case f.slots <- struct{}{}:
		return true
	default:
		return false
	}
}

func (f *forwarder) exchange(query *dns.Msg) *dns.Msg {
	defer func() { <-f.slots }()
	// A fresh ID, so that the client cannot forge the upstream's answer.
	outgoing := query.Copy()
	outgoing.Id = dns.Id()
	for _, upstream := range f.upstreams() {
		client := dns.Client{Timeout: forwardTimeout}
		reply, _, err := client.Exchange(outgoing, upstream.String())
		if reply != nil && reply.Truncated {
			client.Net = "tcp"
			reply, _, err = client.Exchange(outgoing, upstream.String())
		}
		if err == nil && reply.Rcode != dns.RcodeRefused && reply.Rcode != dns.RcodeServerFailure {
			reply.Id = query.Id
			return reply
		}
	}
	return newDNSReply(query, dns.RcodeServerFailure)
}
