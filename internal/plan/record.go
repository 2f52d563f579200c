package plan

import (
	"maps"
	"slices"

	"github.com/providergke/provider-gke/config/fields"
)

// A Record lists the fields that we manage, so that one which leaves the spec
// can be told from one that was never in it. It holds no values.
type Record struct {
	// Paths are row paths, sorted.
	Paths []string `json:"paths,omitempty"`
	// Keys holds, by row path, the sorted keys of maps and shared lists.
	Keys map[string][]string `json:"keys,omitempty"`
}

// ParseRecord reads the managed-fields annotation. None is an empty Record.
func ParseRecord(text string) (Record, error) {
	var r Record
	if err := decodeVersioned(text, &r); err != nil {
		return Record{}, err
	}
	return r.Union(Record{}), nil
}

// String returns the annotation's text.
func (r Record) String() string {
	return encode(struct {
		Version int `json:"v"`
		Record
	}{formatVersion, r})
}

// Union returns everything that is in either record.
func (r Record) Union(other Record) Record {
	out := Record{Paths: sortedSet(r.Paths, other.Paths)}
	for _, keys := range []map[string][]string{r.Keys, other.Keys} {
		for path := range keys {
			out.addKeys(path, keys[path]...)
		}
	}
	return out
}

// Equal reports whether two records list the same.
func (r Record) Equal(other Record) bool {
	return slices.Equal(r.Paths, other.Paths) && maps.EqualFunc(r.Keys, other.Keys, slices.Equal)
}

func (r Record) has(path string) bool {
	_, found := slices.BinarySearch(r.Paths, path)
	return found
}

func (r *Record) addKeys(path string, keys ...string) {
	if len(keys) == 0 {
		return
	}
	if r.Keys == nil {
		r.Keys = map[string][]string{}
	}
	r.Keys[path] = sortedSet(r.Keys[path], keys)
}

// add records what a spec sets.
func (r *Record) add(rows []*fields.Field, wanted fields.Doc) {
	for _, row := range rows {
		v := wanted[row.Name]
		if v == nil || !compared(row) {
			continue
		}
		r.Paths = append(r.Paths, row.Path)
		if byKey(row) && row.Removal != fields.Release {
			for _, e := range entriesOf(row, v) {
				r.addKeys(row.Path, e.key)
			}
		}
		if row.Type == fields.Block {
			r.add(row.Fields, fields.AsDoc(v))
		}
		if row.Type == fields.List {
			for _, item := range wanted.Items(row.Name) {
				r.add(row.Fields, fields.AsDoc(item))
			}
		}
	}
}

// nextRecord is what the spec sets, plus what has left it and still differs.
// The rest has been seen cleared, or is released.
func nextRecord(t *fields.Table, wanted fields.Doc, old Record, changes []Change) Record {
	var next Record
	next.add(t.Fields, wanted)
	for _, c := range changes {
		next.addKeys(c.Row.Path, c.dropped...)
		for _, path := range old.Paths {
			if related(path, c.Row.Path) {
				next.Paths = append(next.Paths, path)
			}
		}
	}
	next.Paths = sortedSet(next.Paths, nil)
	return next
}

func sortedSet(a, b []string) []string {
	out := slices.Concat(a, b)
	slices.Sort(out)
	return slices.Compact(out)
}
