package events

import (
	"testing"

	"cluster/tortuga/engine/api"
)

func TestAReaderThatFallsBehindIsTold(t *testing.T) {
	var buffer Buffer
	_, _, more := buffer.After(0)
	const published = 2*Capacity + 5
	for range published {
		buffer.Publish(api.Event{})
	}
	<-more
	for after, wantGap := range map[uint64]bool{0: true, published - Capacity - 1: true, published - Capacity: false, published - 7: false, published: false} {
		events, gap, _ := buffer.After(after)
		if gap != wantGap || len(events) != int(min(published-after, Capacity)) {
			t.Fatalf("after %d: %d events, gap %v", after, len(events), gap)
		}
		for i, event := range events {
			if want := uint64(published - len(events) + i + 1); event.Seq != want {
				t.Fatalf("after %d: event %d is number %d, want %d", after, i, event.Seq, want)
			}
		}
	}
}
