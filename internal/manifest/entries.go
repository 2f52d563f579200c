package manifest

import (
	"maps"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
)

// An entry is one member of a map, of a list of strings or of a keyed list.
type entry struct {
	key   string
	value any
}

// byKey reports whether a row is managed entry by entry rather than as a whole.
func byKey(row *fields.Field) bool { return row.Type == fields.Map || row.Shared }

func entriesOf(row *fields.Field, v any) []entry {
	if row.Type == fields.Map {
		m := fields.AsDoc(v)
		out := make([]entry, 0, len(m))
		for _, k := range slices.Sorted(maps.Keys(m)) {
			value, _ := m[k].(string)
			out = append(out, entry{k, value})
		}
		return out
	}
	items, _ := v.([]any)
	out := make([]entry, len(items))
	for i, item := range items {
		out[i] = entry{itemKey(row, item), item}
	}
	return out
}

func itemKey(row *fields.Field, item any) string {
	if s, ok := item.(string); ok {
		return s
	}
	parts := make([]string, len(row.Key))
	for i, name := range row.Key {
		parts[i] = fields.AsDoc(item).Text(name)
		if len(row.Child(name).Enum) > 0 {
			parts[i] = strings.ToUpper(parts[i])
		}
	}
	return strings.Join(parts, ":")
}

// collect is the inverse of entriesOf.
func collect(row *fields.Field, entries []entry) any {
	if row.Type == fields.Map {
		m := make(map[string]any, len(entries))
		for _, e := range entries {
			m[e.key] = e.value
		}
		return m
	}
	items := make([]any, len(entries))
	for i, e := range entries {
		items[i] = e.value
	}
	return items
}

func (e entry) owned(row *fields.Field, s fields.Sides) bool {
	switch {
	case row.Owned == nil:
		return false
	case row.Type == fields.Map:
		return row.Owned(e.key, s)
	}
	return row.Owned(e.value, s)
}

// index returns the entries' values by key. Of two with one key, the first counts.
func index(entries []entry) map[string]any {
	values := make(map[string]any, len(entries))
	for _, e := range slices.Backward(entries) {
		values[e.key] = e.value
	}
	return values
}
