package manifest

import (
	"encoding/json"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/providergke/provider-gke/internal/fields"
)

const maxValueLength = 120

// Show renders a value for people.
func Show(row *fields.Field, v any) string {
	if v == nil || v == "" {
		return "(unset)"
	}
	if Hidden(row) {
		return hiddenValue
	}
	switch x := v.(type) {
	case string:
		return Clip(x, maxValueLength)
	case float64:
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	text, _ := json.Marshal(v) // It came from JSON.
	return Clip(string(text), maxValueLength)
}

// Shown renders both sides of a change. Long lists are shown without the items
// that they share, since a cut could hide just what differs.
func (c Change) Shown() (wanted, live string) {
	wanted, live = Show(c.Row, c.Wanted), Show(c.Row, c.Live)
	ours, _ := c.Wanted.([]any)
	theirs, _ := c.Live.([]any)
	if max(len(wanted), len(live)) <= maxValueLength || len(ours) == 0 || len(theirs) == 0 {
		return wanted, live
	}
	same := func(w, l any) bool { return differ{}.equal(c.Row, []any{w}, []any{l}) }
	missing := slices.DeleteFunc(slices.Clone(ours), func(w any) bool {
		return slices.ContainsFunc(theirs, func(l any) bool { return same(w, l) })
	})
	extra := slices.DeleteFunc(slices.Clone(theirs), func(l any) bool {
		return slices.ContainsFunc(ours, func(w any) bool { return same(w, l) })
	})
	if len(missing) == len(ours) || len(missing)+len(extra) == 0 {
		return wanted, live
	}
	const note = " and the items in common"
	return Show(c.Row, missing) + note, Show(c.Row, extra) + note
}

// Hidden reports whether a row holds anything that must not be shown.
func Hidden(row *fields.Field) bool {
	return row.Sensitive || slices.ContainsFunc(row.Fields, Hidden)
}

// Clip cuts a text that is longer than limit, and says so.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "... (cut)"
}
