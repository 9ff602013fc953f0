package media

import (
	"context"
	"io"
	"sync"

	"cluster/tortuga/engine/api"
)

// Meter tracks an import's progress. The zero Meter is ready to use.
type Meter struct {
	mu     sync.Mutex
	amount api.Amount
}

// Start begins a phase. total is 0 or less if it is not known.
func (m *Meter) Start(doing string, total int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.amount = api.Amount{Doing: doing, Total: max(total, 0)}
}

// Amount is the progress so far.
func (m *Meter) Amount() api.Amount {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.amount
}

// Reader counts what is read through it, and stops when ctx ends.
func (m *Meter) Reader(ctx context.Context, r io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		n, err := r.Read(p)
		m.mu.Lock()
		defer m.mu.Unlock()
		m.amount.Done += int64(n)
		return n, err
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
