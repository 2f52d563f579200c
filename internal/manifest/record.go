package manifest

import (
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/journal"
)

// nextRecord is what the spec sets, plus what has left it and still differs.
// The rest has been seen cleared, or is released.
func nextRecord(t *fields.Table, wanted fields.Doc, old journal.ManagedFields, changes []Change) journal.ManagedFields {
	var next journal.ManagedFields
	record(&next, old, t.Fields, wanted)
	for _, c := range changes {
		next.AddKeys(c.Row.Path, c.dropped...)
		for _, path := range old.Paths {
			if Related(path, c.Row.Path) {
				next.Paths = append(next.Paths, path)
			}
		}
	}
	return next.Union(journal.ManagedFields{})
}

// record adds what a spec sets.
func record(r *journal.ManagedFields, old journal.ManagedFields, rows []*fields.Field, wanted fields.Doc) {
	for _, row := range rows {
		v := wanted[row.Name]
		if v == nil || !compared(row) {
			continue
		}
		// Taking back a "spot: false" that GKE could not apply must end the difference,
		// so only a switch that was turned on counts as set.
		if row.Effect == fields.Replace && row.Removal == fields.Reset && v == row.ResetTo {
			continue
		}
		r.Paths = append(r.Paths, row.Path)
		if byKey(row) {
			var keys []string
			for _, e := range entriesOf(row, v) {
				keys = append(keys, e.key)
			}
			if checkSize(row, v) != nil {
				// It is never sent, so what we manage stays as it was.
				keys = old.Keys[row.Path]
			}
			r.AddKeys(row.Path, keys...)
		}
		if row.Type == fields.Block {
			record(r, old, row.Fields, fields.AsDoc(v))
		}
		if row.Type == fields.List {
			for _, item := range wanted.Items(row.Name) {
				record(r, old, row.Fields, fields.AsDoc(item))
			}
		}
	}
}
