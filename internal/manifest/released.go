package manifest

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
)

// Released returns the fields that have left the spec and keep their value in GKE,
// in table order. A block stands for its fields if all of those on record are released.
// A field that has moved to initProvider was released on purpose, and is left out.
//
// For an entry that has left a map or list which stays, such as a key of
// nodeConfig.metadata, it returns a copy of the row whose Path ends in [key].
//
// The answer rests on the record, so it is empty again once ManagedFields's result is stored.
func (c *Comparison) Released() []*fields.Field {
	finder := releaseFinder{Comparison: c}
	rows, _ := finder.search(c.Table.Fields, c.written)
	return rows
}

// A releaseFinder walks the rows that are on record.
type releaseFinder struct {
	*Comparison

	// afterwards is what will be observed once the changes are made. It is worked out on first use.
	afterwards fields.Doc
}

// search returns the released rows at or below the given ones, and whether nothing else
// below them is on record. block is what the spec has around them, or nil.
func (f *releaseFinder) search(rows []*fields.Field, block fields.Doc) (released []*fields.Field, all bool) {
	all = true
	for _, row := range rows {
		if !f.differ.record.Has(row.Path) || f.differ.skips(row) {
			continue
		}
		found := f.searchRow(row, block)
		released = append(released, found...)
		all = all && (row.Presence || len(found) == 1 && found[0] == row)
	}
	return released, all
}

func (f *releaseFinder) searchRow(row *fields.Field, block fields.Doc) []*fields.Field {
	inSpec := f.inSpec(row)
	removal := row.RemovalFrom(block)
	switch {
	case row.Presence:
		return nil
	case inSpec && len(row.Fields) > 0:
		released, _ := f.search(row.Fields, block.Object(row.Name))
		return released
	case inSpec && byKey(row) && removal == fields.Release:
		return f.releasedEntries(row)
	case inSpec:
		return nil
	case row.Type == fields.Block && row.Switch == "" && row.RemovalIf == nil:
		released, all := f.search(row.Fields, nil)
		// nodeConfig stands for most of a pool, so its name would say nothing.
		if all && len(released) > 0 && row.Name != "nodeConfig" {
			return []*fields.Field{row}
		}
		return released
	case removal == fields.Release && f.keepsItsValue(row):
		return []*fields.Field{row}
	}
	return nil
}

// inSpec reports whether the manifest still gives a row a value, even one that is ignored for now.
// A list with only items that do not count, such as a GPU with count 0, gives none.
func (f *releaseFinder) inSpec(row *fields.Field) bool {
	has := func(doc fields.Doc) bool { return len(valuesAt(doc, row.Path)) > 0 }
	return has(f.Spec) || has(f.initial) || (has(f.written) && row.Owned == nil)
}

// keepsItsValue is false for a field that GKE does not have, and for one that gives way
// to another field of the spec, as a daily window does to a weekly one.
func (f *releaseFinder) keepsItsValue(row *fields.Field) bool {
	if f.afterwards == nil {
		f.afterwards = Observe(f.Table, f.Applied(f.Changes(f.Observed)))
	}
	now, later := valuesAt(f.Observed, row.Path), valuesAt(f.afterwards, row.Path)
	omittedIsAValue := row.Type == fields.Bool || row.Absent != nil
	return (len(now) > 0 || omittedIsAValue) && reflect.DeepEqual(now, later)
}

func (f *releaseFinder) releasedEntries(row *fields.Field) []*fields.Field {
	inSpec := index(slices.Concat(entriesOf(row, f.written.Get(row.Path)), entriesOf(row, f.initial.Get(row.Path))))
	live := index(entriesOf(row, f.Observed.Get(row.Path)))
	var released []*fields.Field
	for _, key := range f.differ.record.Keys[row.Path] {
		if live[key] != nil && inSpec[key] == nil {
			entry := *row
			entry.Path = fmt.Sprintf("%s[%s]", row.Path, Clip(key, maxValueLength))
			released = append(released, &entry)
		}
	}
	return released
}

// valuesAt returns the values at a row's path: one for each list item that has the field.
func valuesAt(doc fields.Doc, path string) []any {
	list, rest, inList := strings.Cut(path, "[].")
	if !inList {
		if value := doc.Get(path); value != nil {
			return []any{value}
		}
		return nil
	}
	var values []any
	for _, item := range doc.Items(list) {
		values = append(values, valuesAt(fields.AsDoc(item), rest)...)
	}
	return values
}
