package store

import (
	"slices"
	"time"

	"cluster/tortuga/store/model"
)

// Change is one record written. Old is nil for an insert, New for a delete.
type Change struct{ Old, New model.Record }

// Tx is a write in progress. Its reads see its own changes.
type Tx struct {
	*State
	// Before is the state without them, for ranging over a table while writing to it.
	Before *State
	// Now is the time of the whole transaction.
	Now time.Time
	// Actor becomes the owner of new records.
	Actor model.ID

	changes []Change
	failed  error
}

// Put stores a record, which the caller must not change afterwards. A record
// without an ID gets one. If Put fails, so does the transaction.
func (tx *Tx) Put(record model.Record) error {
	meta := record.Header()
	if meta.ID == 0 {
		tx.lastID++
		meta.ID, meta.Owner = tx.lastID, tx.Actor
	}
	meta.Revision++
	old, err := tx.tableOf(record).put(record)
	if err != nil {
		tx.failed = err
		return err
	}
	tx.record(Change{Old: old, New: record})
	return nil
}

// Delete removes a record if it is there.
func (tx *Tx) Delete(record model.Record) {
	if old := tx.tableOf(record).remove(record.Header().ID); old != nil {
		tx.record(Change{Old: old})
	}
}

func (tx *Tx) record(change Change) {
	tx.changes = append(tx.changes, change)
	if change.mayFree() {
		tx.cursors.Clear()
	}
}

// mayFree reports whether a name or address may have become available.
func (c Change) mayFree() bool {
	switch old := c.Old.(type) {
	case *model.Network:
		return true
	case *model.Node:
		node, kept := c.New.(*model.Node)
		return !kept || node.Name != old.Name ||
			!slices.EqualFunc(node.NICs, old.NICs, func(a, b model.NIC) bool { return a.IP == b.IP })
	}
	return false
}

// FirstFree finds the lowest index, from 0, that is not taken in a sequence of
// node names or addresses. It resumes where the last search of that sequence
// ended, so adding a node costs the same however many there are.
func (tx *Tx) FirstFree(sequence string, taken func(index int) bool) int {
	index, _ := tx.cursors.Get(sequence)
	for taken(index) {
		index++
	}
	tx.cursors.Set(sequence, index)
	return index
}
