package manifest

import (
	"maps"
	"slices"

	"github.com/providergke/provider-gke/internal/fields"
)

// Canonical returns one form for all spellings of a row's value, or nil for a value
// that counts as unset. Hash or compare that form, so that respelling a value is
// never taken for an edit. It is not a value to send to GKE.
//
// A resource's form is its short name, since a short name matches every path that
// ends in it. Two resources that share a name therefore share a form.
func Canonical(row *fields.Field, value any) any {
	value = normalizeValue(row, value)
	if value != nil && row.Owned != nil {
		value = normalizeValue(row, withoutOwned(row, value, fields.Sides{}))
	}
	switch {
	case value == nil:
		return nil
	case row.Type == fields.Block:
		return map[string]any(canonicalBlock(row.Fields, fields.AsDoc(value)))
	case row.Type == fields.List:
		return inKeyOrder(row, mapItems(value, func(item fields.Doc) fields.Doc { return canonicalItem(row.Fields, item) }))
	case row.Ignore != nil && row.Ignore(value, fields.Sides{}):
		return nil
	case row.Compare != nil && row.Compare.Canonical != nil:
		return row.Compare.Canonical(value)
	case len(row.Enum) > 0:
		return upper(value)
	case row.Type == fields.Strings:
		return inKeyOrder(row, value)
	}
	return value
}

func canonicalBlock(rows []*fields.Field, block fields.Doc) fields.Doc {
	out := fields.Doc{}
	for _, row := range rows {
		form := Canonical(row, block[row.Name])
		if form == nil {
			form = Canonical(row, row.Implied)
		}
		if form != nil {
			out[row.Name] = form
		}
	}
	return out
}

// canonicalItem also leaves out the values that only spell out GKE's default.
// An item is sent whole, so it means the same without them.
func canonicalItem(rows []*fields.Field, item fields.Doc) fields.Doc {
	out := canonicalBlock(rows, item)
	for _, row := range rows {
		if row.Type == fields.Block {
			out[row.Name] = map[string]any(canonicalItem(row.Fields, out.Object(row.Name)))
		}
		if isDefault(row, out[row.Name]) {
			delete(out, row.Name)
		}
	}
	return out
}

func isDefault(row *fields.Field, value any) bool {
	if row.Absent != nil {
		return value != nil && differ{}.equal(row, value, nil)
	}
	return isZero(value)
}

// inKeyOrder sorts a list whose order means nothing.
func inKeyOrder(row *fields.Field, list any) any {
	if !row.Shared && len(row.Key) == 0 {
		return list
	}
	items := index(entriesOf(row, list))
	sorted := make([]any, 0, len(items))
	for _, key := range slices.Sorted(maps.Keys(items)) {
		sorted = append(sorted, items[key])
	}
	return sorted
}
