package store

import (
	"encoding/json"
	"iter"

	"github.com/tidwall/btree"

	"cluster/tortuga/store/model"
)

// Table holds the records of one kind in ID order.
type Table[T any] struct {
	name string
	rows *btree.Map[model.ID, *T]
}

func newTable[T any](bucket string) Table[T] {
	return Table[T]{name: bucket, rows: new(btree.Map[model.ID, *T])}
}

// Get returns nil if there is no such record.
func (t *Table[T]) Get(id model.ID) *T {
	record, _ := t.rows.Get(id)
	return record
}

// Len counts the records.
func (t *Table[T]) Len() int { return t.rows.Len() }

// All yields the records, oldest first. Do not write to the table meanwhile.
func (t *Table[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		t.rows.Scan(func(_ model.ID, record *T) bool { return yield(record) })
	}
}

// Find scans for the oldest record that matches, or returns nil.
func (t *Table[T]) Find(match func(*T) bool) *T {
	for record := range t.All() {
		if match(record) {
			return record
		}
	}
	return nil
}

// table is what transactions and loading need of any Table.
type table interface {
	bucket() []byte
	// fork detaches the table from the state it was copied from.
	fork()
	decode(data []byte) (model.Record, error)
	// record returns nil if there is none.
	record(model.ID) model.Record
	// put and remove return the record that was there, or nil.
	put(model.Record) (model.Record, error)
	remove(model.ID) model.Record
}

func (t *Table[T]) bucket() []byte { return []byte(t.name) }

func (t *Table[T]) fork() { t.rows = t.rows.Copy() }

func (t *Table[T]) decode(data []byte) (model.Record, error) {
	record := new(T)
	return asRecord(record, true), json.Unmarshal(data, record)
}

func (t *Table[T]) record(id model.ID) model.Record { return asRecord(t.rows.Get(id)) }

func (t *Table[T]) put(record model.Record) (model.Record, error) {
	return asRecord(t.rows.Set(record.Header().ID, any(record).(*T))), nil
}

func (t *Table[T]) remove(id model.ID) model.Record { return asRecord(t.rows.Delete(id)) }

func asRecord[T any](record *T, found bool) model.Record {
	if !found {
		return nil
	}
	return any(record).(model.Record)
}
