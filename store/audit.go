package store

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	bolt "go.etcd.io/bbolt"

	"cluster/tortuga/store/model"
)

// The audit log only grows, so unlike the records it stays on disk.
var auditBucket = []byte("audit")

func appendAudit(tx *bolt.Tx, entries []model.AuditEntry) error {
	for _, entry := range entries {
		bucket, err := tx.CreateBucketIfNotExists(auditBucket)
		if err != nil {
			return err
		}
		bucket.FillPercent = 1
		if entry.Seq, err = bucket.NextSequence(); err != nil {
			return err
		}
		data, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		if err := bucket.Put(binary.BigEndian.AppendUint64(nil, entry.Seq), data); err != nil {
			return err
		}
	}
	return nil
}

// ReadAudit visits the entries numbered below before, newest first, until visit returns false.
func (s *Store) ReadAudit(before uint64, visit func(model.AuditEntry) bool) error {
	// In short transactions, because an open one holds up a file that must grow.
	for more := true; more; {
		err := s.db.View(func(tx *bolt.Tx) error {
			bucket := tx.Bucket(auditBucket)
			if more = bucket != nil; more {
				before = min(before, bucket.Sequence()+1)
			}
			for batch := 1000; more && batch > 0; batch-- {
				if before--; before == 0 {
					more = false
					break
				}
				var entry model.AuditEntry
				if err := json.Unmarshal(bucket.Get(binary.BigEndian.AppendUint64(nil, before)), &entry); err != nil {
					return fmt.Errorf("entry %d of the audit log is damaged: %w", before, err)
				}
				more = visit(entry)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// summarise names the changed records, with the nodes folded.
func summarise(changes []Change) (lines []string) {
	const maxLines, maxLineBytes = 100, 64 << 10
	nodes, others := map[string][]string{}, 0
	for _, change := range changes {
		if node, isNode := change.Record().(*model.Node); isNode {
			nodes[change.Verb()] = append(nodes[change.Verb()], node.Name)
		} else if others++; others <= maxLines {
			lines = append(lines, change.Verb()+" "+change.Record().Subject())
		}
	}
	if others > maxLines {
		lines = append(lines, fmt.Sprintf("and %d more", others-maxLines))
	}
	for _, verb := range slices.Sorted(maps.Keys(nodes)) {
		lines = append(lines, model.Clip(verb+" "+model.Plural(len(nodes[verb]), "node")+": "+model.Fold(nodes[verb]), maxLineBytes))
	}
	return lines
}
