// Package manifest turns a spec into GKE's JSON and back, compares the two, and
// validates values. All that it knows of a field comes from the field's row.
package manifest

import (
	"slices"

	"github.com/providergke/provider-gke/internal/fields"
)

// A Spec is a manifest's parameters with only what the user set: no reference
// fields, no empty values, and each Block as an object.
type Spec struct {
	For, Init fields.Doc
	// ExactVersion makes a newer node version a difference, even with auto-upgrade on.
	ExactVersion bool

	// borrowed names the switches that For has only from Init.
	borrowed []string
}

// NewSpec reads forProvider and initProvider as they are in JSON.
func NewSpec(t *fields.Table, forProvider, initProvider fields.Doc) Spec {
	s := Spec{For: normalize(t.Fields, forProvider), Init: normalize(t.Fields, initProvider)}
	// A switch for the provider means nothing at creation alone, so in
	// initProvider it would otherwise be ignored.
	for name, v := range s.Init {
		if row := t.Row(name); row.Effect == fields.Local && row.Type == fields.Bool && s.For[name] == nil {
			s.For[name], s.borrowed = v, append(s.borrowed, name)
		}
	}
	return s
}

// Borrowed reports whether For has a switch only because initProvider sets it.
func (s Spec) Borrowed(row *fields.Field) bool { return slices.Contains(s.borrowed, row.Name) }

// AtCreation returns forProvider with its gaps filled from initProvider, leaf
// by leaf and key by key. An explicit 0 or false is not a gap.
func (s Spec) AtCreation() fields.Doc { return fill(s.For, s.Init) }

func fill(doc, gaps fields.Doc) fields.Doc {
	out := gaps.Clone()
	for name, v := range doc {
		if set, gap := fields.AsDoc(v), fields.AsDoc(out[name]); set != nil && gap != nil {
			out[name] = map[string]any(fill(set, gap))
			continue
		}
		out[name] = fields.CloneValue(v)
	}
	return out
}

func normalize(rows []*fields.Field, doc fields.Doc) fields.Doc {
	out := make(fields.Doc, len(doc))
	if len(doc) == 0 {
		return out
	}
	for _, row := range rows {
		if v := normalizeValue(row, doc[row.Name]); v != nil {
			out[row.Name] = v
		}
	}
	return out
}

func normalizeValue(row *fields.Field, v any) any {
	switch row.Type {
	case fields.Block:
		if l, ok := v.([]any); ok && len(l) > 0 {
			v = l[0]
		}
		if block := fields.AsDoc(v); block != nil {
			return map[string]any(normalize(row.Fields, block))
		}
		return nil
	case fields.List:
		v = mapItems(v, func(item fields.Doc) fields.Doc { return normalize(row.Fields, item) })
	case fields.Int, fields.Float:
		if n, ok := fields.AsNumber(v); ok {
			return n
		}
		return nil
	case fields.Bool:
		return v
	case fields.String, fields.Strings, fields.Map:
	}
	if isZero(v) {
		return nil
	}
	return v
}

// effective drops from a spec what GKE chose or owns. Another provider copied
// such values into many specs, and acting on them would roll nodes for nothing.
// It also spells out what a block implies, unless initProvider has that field.
func effective(rows []*fields.Field, doc, initial fields.Doc, s fields.Sides) fields.Doc {
	out := make(fields.Doc, len(doc))
	for _, row := range rows {
		v := doc[row.Name]
		if v == nil && initial[row.Name] == nil {
			v = row.Implied
		}
		if v == nil || (row.Ignore != nil && row.Ignore(v, s)) {
			continue
		}
		if row.Owned != nil {
			if v = withoutOwned(row, v, s); isZero(v) {
				continue
			}
		}
		if row.TurnedOff(fields.AsDoc(v)) {
			v = map[string]any{row.PresenceRow().Name: false}
		} else if row.Type == fields.Block {
			v = map[string]any(effective(row.Fields, fields.AsDoc(v), initial.Object(row.Name), s))
		}
		if row.Type == fields.List {
			v = mapItems(v, func(item fields.Doc) fields.Doc { return effective(row.Fields, item, nil, s) })
		}
		out[row.Name] = v
	}
	return out
}

func withoutOwned(row *fields.Field, v any, s fields.Sides) any {
	return collect(row, slices.DeleteFunc(entriesOf(row, v), func(e entry) bool { return e.owned(row, s) }))
}

func mapItems(list any, f func(fields.Doc) fields.Doc) []any {
	items, _ := list.([]any)
	out := make([]any, len(items))
	for i, item := range items {
		out[i] = map[string]any(f(fields.AsDoc(item)))
	}
	return out
}

func isZero(v any) bool {
	switch x := v.(type) {
	case nil:
		return true
	case string:
		return x == ""
	case bool:
		return !x
	case float64:
		return x == 0
	case []any:
		return len(x) == 0
	}
	o := fields.AsDoc(v)
	return o != nil && len(o) == 0
}

func zeroOf(row *fields.Field) any {
	switch row.Type {
	case fields.String:
		return ""
	case fields.Bool:
		return false
	case fields.Int, fields.Float:
		return float64(0)
	case fields.Strings, fields.List:
		return []any{}
	default:
		return map[string]any{}
	}
}

// orAbsent returns what GKE means by a value, which it may have omitted.
func orAbsent(row *fields.Field, live any) any {
	switch {
	case live != nil:
		return live
	case row.Absent != nil:
		return normalizeValue(row, row.Absent)
	}
	return zeroOf(row)
}
