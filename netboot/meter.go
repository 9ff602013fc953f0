package netboot

import (
	"net/http"
	"sync/atomic"

	"github.com/felixge/httpsnoop"
)

// Meter counts a server's requests, and the bytes of its answers.
type Meter struct{ Requests, Bytes atomic.Int64 }

func (m *Meter) add(requests int, bytes int64) {
	m.Requests.Add(int64(requests))
	m.Bytes.Add(bytes)
}

// Wrap counts each of a handler's answers when it ends. Files still go out by sendfile.
func (m *Meter) Wrap(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.add(1, httpsnoop.CaptureMetrics(handler, w, r).Written)
	})
}
