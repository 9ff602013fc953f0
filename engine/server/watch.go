package server

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"cluster/tortuga/engine/api"
)

// batchPause merges a storm of events into a few writes each second.
const batchPause = 80 * time.Millisecond

func (a *Admin) watch(w http.ResponseWriter, r *http.Request) {
	in, err := decode(w, r, api.WatchEvents)
	if err != nil {
		refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	var seq uint64
	if !in.History {
		seq = a.Events.Last()
	}
	for first, encoder := true, json.NewEncoder(w); ; first = false {
		events, gap, more := a.Events.After(seq)
		batch := api.Batch{Events: events, Gap: gap && !first}
		if len(events) > 0 {
			seq = events[len(events)-1].Seq
		}
		// Taken after the events, so it holds them all.
		if in.Snapshot && (first || gap) {
			batch.Snapshot = a.snapshot()
			batch.Events = events[max(0, len(events)-recentEvents):]
		}
		if in.Snapshot && (first || gap || slices.ContainsFunc(events, changesStatus)) {
			batch.Status = new(a.status())
		}
		if encoder.Encode(batch) != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-more:
			time.Sleep(batchPause)
		case <-r.Context().Done():
			return
		}
	}
}

// recentEvents is as much history as is worth sending beside a snapshot.
const recentEvents = 200

func (a *Admin) snapshot() []api.Node {
	nodes, _ := a.listNodes(a.Store.View(), api.NodeFilter{Timeline: true}) // only a filter can be refused
	return nodes
}

// changesStatus counts new and changed nodes, which may have been unknown machines.
func changesStatus(event api.Event) bool { return event.Name != api.BootStage }
