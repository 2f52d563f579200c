package manifest

import (
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
)

// build writes a whole spec, block or list item into a new API object.
func build(rows []*fields.Field, wanted, api fields.Doc) {
	for _, row := range rows {
		if v := wanted[row.Name]; v != nil && row.Effect != fields.Local && row.Effect != fields.Output {
			write(row, api, v)
		}
	}
}

// write stores one value in a resource or list item, or clears it if v is nil.
func write(row *fields.Field, api fields.Doc, v any) {
	if row.Type == fields.Block {
		writeBlock(row, api, fields.AsDoc(v))
		return
	}
	if v != nil {
		v = toAPI(row, v)
	}
	switch {
	case row.APIPath == "":
	case v != nil:
		api.Set(row.APIPath, v)
	case row.Type == fields.Map || row.Type == fields.Strings || row.Type == fields.List:
		// To GKE a missing collection means "leave it alone".
		if empty := toAPI(row, zeroOf(row)); empty != nil {
			api.Set(row.APIPath, empty)
			return
		}
		fallthrough
	default:
		api.Delete(row.APIPath)
	}
}

func writeBlock(row *fields.Field, api, wanted fields.Doc) {
	if wanted == nil {
		api.Set(row.APIPath, map[string]any{})
		return
	}
	if row.Switch != "" {
		// Whatever a block that was off still holds is not wanted back.
		api.Delete(row.APIPath)
		api.Ensure(row.APIPath)[row.Switch] = true
	}
	build(row.Fields, wanted, api)
	if len(wanted) > 0 || row.Switch != "" || row.Complete != nil {
		complete(row, api, wanted, false)
	}
}

// complete finishes a block once its rows are written. known says whether GKE
// already had the block.
func complete(row *fields.Field, api, wanted fields.Doc, known bool) {
	if row.TurnedOff(wanted) {
		api.Delete(row.APIPath)
		return
	}
	for _, child := range row.Fields {
		if child.Sibling == nil || child.APIPath == "" || api.Get(child.APIPath) != nil {
			continue
		}
		if !known {
			write(child, api, normalizeValue(child, child.Sibling))
		} else if child.Type == fields.Bool {
			write(child, api, orAbsent(child, nil))
		}
	}
	if row.Complete != nil && wanted != nil {
		row.Complete(api.Ensure(row.APIPath), wanted)
	}
}

func toAPI(row *fields.Field, v any) any {
	switch {
	case row.Type == fields.List:
		items, _ := v.([]any)
		items = slices.DeleteFunc(slices.Clone(items), func(item any) bool { return row.TurnedOff(fields.AsDoc(item)) })
		v = mapItems(items, func(item fields.Doc) fields.Doc {
			api := fields.Doc{}
			build(row.Fields, item, api)
			return api
		})
	case len(row.Enum) > 0:
		v = upper(v)
	default:
		v = fields.CloneValue(v)
	}
	if row.ToAPI != nil {
		return row.ToAPI(v)
	}
	return v
}

// overlay returns the live resource with the changes made. Everything else
// keeps its live value, since GKE replaces whole blocks.
func overlay(t *fields.Table, s fields.Sides, changes []Change) fields.Doc {
	desired := s.Live.Clone()
	for row := range t.Rows() {
		if row.Owned != nil && !strings.Contains(row.Path, "[]") {
			if live := observeValue(row, s.Live); live != nil {
				write(row, desired, withoutOwned(row, live, s))
			}
		}
	}
	for _, c := range changes {
		if !c.again {
			write(c.Row, desired, c.value)
		}
	}
	completeChanged(t.Fields, desired, s, changes)
	return desired
}

// completeChanged finishes the blocks around the changes, innermost first.
func completeChanged(rows []*fields.Field, desired fields.Doc, s fields.Sides, changes []Change) {
	for _, row := range rows {
		if row.Type != fields.Block || !anyBelow(changes, row) {
			continue
		}
		completeChanged(row.Fields, desired, s, changes)
		wanted := s.Spec.Object(row.Path)
		if wanted == nil && row.APIPath != "" && len(desired.Object(row.APIPath)) == 0 {
			// An emptied block can still select something, such as a swap profile.
			desired.Delete(row.APIPath)
			continue
		}
		complete(row, desired, wanted, s.Live.Object(row.APIPath) != nil)
	}
}

func anyBelow(changes []Change, block *fields.Field) bool {
	for _, c := range changes {
		if c.Row != block && Within(c.Row.Path, block.Path) {
			return true
		}
	}
	return false
}
