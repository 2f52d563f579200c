package manifest

import (
	"reflect"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/journal"
)

// A Change is one field in which GKE differs from the spec.
type Change struct {
	// Row is the field's row as it applies to this change: a copy with a graver Effect
	// if there is an Escalation, which says why. So compare rows by their Path.
	Row        *fields.Field
	Escalation string
	// Wanted is nil for a field that is to be cleared. Of a map or shared list,
	// Wanted and Live hold only the entries that differ.
	Wanted, Live any

	// value is what to send: the whole field as it should be, or nil to clear.
	value any
	// again sends the live value in its place.
	again bool
	// dropped are the keys that left the spec and are still in GKE.
	dropped []string
}

// Set returns the change that gives a row a value, for one that no comparison covers.
func Set(row *fields.Field, wanted, live any) Change {
	return Change{Row: row, Wanted: wanted, Live: live, value: wanted}
}

// Sending returns the change with another value that satisfies it, or leads towards it.
func (c Change) Sending(value any) Change {
	c.value = value
	return c
}

// Again returns the change for a resource that already shows the wanted value.
func (c Change) Again() Change {
	c.again = true
	return c
}

// Rolls reports whether making the change rebuilds nodes.
func (c Change) Rolls() bool { return c.Row.Effect == fields.RollsNodes }

// Reason returns the name under which budgets match the change, if they can.
func (c Change) Reason() fields.Reason {
	switch {
	case c.Row.Effect == fields.Replace:
		return fields.ReasonReplacement
	case c.Rolls(), c.Evicts(), c.Row.Reason == fields.ReasonResize:
		return c.Row.Reason
	}
	return ""
}

// A differ compares one spec with one resource.
type differ struct {
	sides  fields.Sides
	record journal.ManagedFields
	// skipDefaultPool leaves out the rows of a cluster's first pool.
	skipDefaultPool bool
}

// compared reports whether a row can differ at all.
func compared(row *fields.Field) bool {
	return row.Effect != fields.Local && row.Effect != fields.CreateOnly && row.Effect != fields.Output
}

// skips reports whether a row is left out of this comparison.
func (d differ) skips(row *fields.Field) bool {
	return !compared(row) || (row.OfDefaultPool && d.skipDefaultPool)
}

// changes compares only what the spec sets or used to set. Whatever else GKE
// holds is not ours to have an opinion on.
func (d differ) changes(rows []*fields.Field, wanted, initial, live fields.Doc) []Change {
	var out []Change
	for _, row := range rows {
		w := wanted[row.Name]
		if d.skips(row) || row.Presence {
			continue
		}
		if w == nil && (!d.record.Has(row.Path) || row.RemovalIf != nil && !row.RemovalIf.Holds(wanted)) {
			continue
		}
		if row.Type == fields.Block {
			out = append(out, d.block(row, fields.AsDoc(w), initial.Object(row.Name), live.Object(row.Name))...)
			continue
		}
		if c, differs := d.value(row, w, initial[row.Name], live[row.Name]); differs {
			out = append(out, c)
		}
	}
	return out
}

func (d differ) block(row *fields.Field, wanted, initial, live fields.Doc) []Change {
	switch {
	case row.TurnedOff(wanted) && row.IsOn(live):
		return []Change{Set(row.PresenceRow(), false, true)}
	case row.TurnedOff(wanted):
		return nil
	case lacksValues(row, wanted) && !row.IsOn(live):
		// This change is invalid, and is there so that the spec is not taken to be in sync.
		return []Change{Set(row.PresenceRow(), true, false)}
	case row.Switch == "":
	case wanted != nil && live == nil:
		return []Change{{Row: row, Wanted: wanted, value: wanted}}
	case wanted == nil && live != nil && initial == nil && row.Removal == fields.Clear:
		return []Change{{Row: row, Live: live}}
	case wanted == nil:
		return nil
	}
	return d.changes(row.Fields, wanted, initial, live)
}

func (d differ) value(row *fields.Field, wanted, initial, live any) (Change, bool) {
	c := Change{Row: row, Wanted: wanted, Live: orAbsent(row, live), value: wanted}
	switch {
	case row.Refuse != "":
		return c, wanted != nil
	case byKey(row):
		return d.entries(row, wanted, initial, live)
	case wanted != nil:
		if d.equal(row, wanted, live) {
			return c, false
		}
		if row.Type == fields.List {
			c.value = d.mergeList(row, wanted, live)
		}
		return c, true
	case initial != nil:
		// Moving a field to initProvider releases it.
		return c, false
	}
	c.value = resetValue(row)
	c.Wanted = c.value
	return c, d.lingers(row, live)
}

// lingers reports whether a field that left the spec still needs undoing.
func (d differ) lingers(row *fields.Field, live any) bool {
	switch row.Removal {
	case fields.Clear:
		if row.Absent != nil {
			return !d.equal(row, orAbsent(row, nil), live)
		}
		return !isZero(live)
	case fields.Reset:
		return !d.equal(row, resetValue(row), live)
	default:
		return false
	}
}

func resetValue(row *fields.Field) any {
	if row.Removal != fields.Reset {
		return nil
	}
	return normalizeValue(row, row.ResetTo)
}

// entries compares a map or shared list key by key. Keys that we never managed
// stay, and those that GKE owns are not even sent back.
func (d differ) entries(row *fields.Field, wanted, initial, live any) (Change, bool) {
	ours, released := entriesOf(row, wanted), index(entriesOf(row, initial))
	wants := index(ours)
	theirs := slices.DeleteFunc(entriesOf(row, live), func(e entry) bool { return e.owned(row, d.sides) })
	c := Change{Row: row}
	var next, missing, stale []entry
	for _, have := range theirs {
		value, isWanted := wants[have.key]
		_, isReleased := released[have.key]
		_, wasOurs := slices.BinarySearch(d.record.Keys[row.Path], have.key)
		want := entry{have.key, value}
		switch {
		case isWanted && row.TurnedOff(fields.AsDoc(value)):
			stale = append(stale, have)
		case isWanted && !d.equalEntry(row, want.value, have.value):
			missing, stale, next = append(missing, want), append(stale, have), append(next, want)
		case !isWanted && !isReleased && row.Removal == fields.Clear && wasOurs:
			stale, c.dropped = append(stale, have), append(c.dropped, have.key)
		default:
			next = append(next, have)
		}
	}
	kept := index(next)
	for _, want := range ours {
		if _, found := kept[want.key]; !found && !row.TurnedOff(fields.AsDoc(want.value)) {
			missing, next, kept[want.key] = append(missing, want), append(next, want), want.value
		}
	}
	if len(missing)+len(stale) == 0 {
		return c, false
	}
	c.Wanted, c.Live, c.value = collect(row, missing), collect(row, stale), collect(row, next)
	return c, true
}

func (d differ) equalEntry(row *fields.Field, wanted, live any) bool {
	if row.Type == fields.List {
		return d.equalItem(row, wanted, live)
	}
	if row.Type == fields.Map && row.Compare != nil {
		return row.Compare.Equal(wanted, live, d.sides)
	}
	return wanted == live
}

func (d differ) equal(row *fields.Field, wanted, live any) bool {
	live = orAbsent(row, live)
	switch {
	case row.Compare != nil:
		return row.Compare.Equal(wanted, live, d.sides)
	case row.Type == fields.List:
		items, _ := wanted.([]any)
		liveItems, _ := live.([]any)
		if len(items) != len(liveItems) {
			return false
		}
		for i, twin := range counterparts(row, items, liveItems) {
			if twin == nil || !d.equalItem(row, items[i], twin) {
				return false
			}
		}
		return true
	case len(row.Enum) > 0:
		return reflect.DeepEqual(upper(wanted), upper(live))
	}
	return reflect.DeepEqual(wanted, live)
}

func (d differ) equalItem(row *fields.Field, wanted, live any) bool {
	return len(d.changes(row.Fields, fields.AsDoc(wanted), nil, fields.AsDoc(live))) == 0
}

// counterparts returns the live item that stands for each wanted one, or nil.
func counterparts(row *fields.Field, wanted, live []any) []any {
	twins := make([]any, len(wanted))
	if len(row.Key) > 0 {
		byKey := index(entriesOf(row, live))
		for i, item := range wanted {
			twins[i] = byKey[itemKey(row, item)]
		}
	} else if len(wanted) == len(live) {
		// Positions say nothing once items have come or gone.
		copy(twins, live)
	}
	return twins
}

// mergeList keeps, in each wanted item, what GKE filled in for it.
func (d differ) mergeList(row *fields.Field, wanted, live any) []any {
	items, _ := wanted.([]any)
	liveItems, _ := live.([]any)
	out := make([]any, len(items))
	for i, twin := range counterparts(row, items, liveItems) {
		out[i] = map[string]any(d.mergeItem(row.Fields, fields.AsDoc(items[i]), fields.AsDoc(twin)))
	}
	return out
}

func (d differ) mergeItem(rows []*fields.Field, wanted, live fields.Doc) fields.Doc {
	out := fields.Doc{}
	for _, row := range rows {
		w, l := wanted[row.Name], live[row.Name]
		switch {
		case row.Type == fields.Block:
			if block := d.mergeItem(row.Fields, fields.AsDoc(w), fields.AsDoc(l)); w != nil || len(block) > 0 {
				out[row.Name] = map[string]any(block)
			}
		case w != nil && row.Type == fields.List:
			out[row.Name] = d.mergeList(row, w, l)
		case w != nil:
			out[row.Name] = w
		case d.record.Has(row.Path) && row.Removal != fields.Release:
			if v := resetValue(row); v != nil {
				out[row.Name] = v
			}
		case l != nil && row.Effect != fields.Output:
			out[row.Name] = l
		}
	}
	return out
}

func upper(v any) any {
	switch x := v.(type) {
	case string:
		return strings.ToUpper(x)
	case []any:
		out := make([]any, len(x))
		for i := range x {
			out[i] = upper(x[i])
		}
		return out
	}
	return v
}
