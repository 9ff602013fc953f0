package store

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	bolt "go.etcd.io/bbolt"

	"cluster/tortuga/store/model"
)

// formatVersion names the layout: a bucket for each kind of record, holding
// JSON under big-endian IDs, and a meta bucket whose sequence is the last ID.
// The audit bucket is the same, under numbers of its own.
// Indexes are rebuilt on loading, so they cannot disagree with the records.
const formatVersion = 1

var (
	metaBucket = []byte("meta")
	formatKey  = []byte("format")
)

func load(db *bolt.DB) (*State, error) {
	state := newState()
	var empty bool
	err := db.View(func(tx *bolt.Tx) error {
		if first, _ := tx.Cursor().First(); first == nil {
			empty = true
			return nil
		}
		meta := tx.Bucket(metaBucket)
		if meta == nil {
			return errors.New("it is not a Tortuga store; move it away, or set TORTUGA_ROOT to another folder")
		}
		if found := string(meta.Get(formatKey)); found != strconv.Itoa(formatVersion) {
			return fmt.Errorf("it has format %q and this release reads format %d; run the newer Tortuga that wrote it", found, formatVersion)
		}
		state.lastID = model.ID(meta.Sequence())
		for _, table := range state.tables() {
			if err := loadTable(tx.Bucket(table.bucket()), table); err != nil {
				return err
			}
		}
		state.Nodes.settle()
		return nil
	})
	if err != nil || !empty {
		return state, err
	}
	return state, db.Update(func(tx *bolt.Tx) error {
		meta, err := tx.CreateBucket(metaBucket)
		if err != nil {
			return err
		}
		return meta.Put(formatKey, []byte(strconv.Itoa(formatVersion)))
	})
}

func loadTable(bucket *bolt.Bucket, table table) error {
	if bucket == nil {
		return nil
	}
	return bucket.ForEach(func(key, data []byte) error {
		record, err := table.decode(data)
		if err == nil {
			_, err = table.put(record)
		}
		if err != nil {
			return fmt.Errorf("record %x in %s is damaged (%w); restore the file from a copy", key, table.bucket(), err)
		}
		return nil
	})
}

func save(db *bolt.DB, state *State, changes []Change, entries []model.AuditEntry) error {
	return db.Update(func(tx *bolt.Tx) error {
		for _, change := range changes {
			if err := saveChange(tx, state, change); err != nil {
				return err
			}
		}
		if err := appendAudit(tx, entries); err != nil {
			return err
		}
		return tx.Bucket(metaBucket).SetSequence(uint64(state.lastID))
	})
}

func saveChange(tx *bolt.Tx, state *State, change Change) error {
	record := change.Record()
	bucket, err := tx.CreateBucketIfNotExists(state.tableOf(record).bucket())
	if err != nil {
		return err
	}
	bucket.FillPercent = 0.9 // IDs only grow, so pages are rarely split later
	key := binary.BigEndian.AppendUint64(nil, uint64(record.Header().ID))
	if change.New == nil {
		return bucket.Delete(key)
	}
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return bucket.Put(key, data)
}
