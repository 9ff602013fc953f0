package admins

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

const maxAuditEntries = 100_000

// ReadAudit returns the latest entries that pass a filter, oldest first.
func ReadAudit(s *store.Store, in api.AuditFilter) (list []api.AuditEntry, err error) {
	var since time.Time
	if in.Since != "" {
		if since, err = time.Parse(time.RFC3339, in.Since); err != nil {
			return nil, model.Errorf(model.InvalidArgument, "%q is not a time; write it as 2027-01-31T09:00:00Z", in.Since)
		}
	}
	if in.Limit < 0 || in.Limit > maxAuditEntries {
		return nil, model.Errorf(model.InvalidArgument, "One call reads 1 to %d entries; page through more with --before", maxAuditEntries)
	}
	list = []api.AuditEntry{}
	err = s.ReadAudit(cmp.Or(in.Before, math.MaxUint64), func(entry model.AuditEntry) bool {
		if entry.Time.Before(since) {
			return false
		}
		if (in.Admin == "" || strings.EqualFold(in.Admin, entry.Admin) || in.Admin == entry.Login) && (!in.Refused || entry.Outcome == model.Refused) {
			list = append(list, entry)
		}
		return len(list) < cmp.Or(in.Limit, 100)
	})
	slices.Reverse(list)
	return list, err
}
