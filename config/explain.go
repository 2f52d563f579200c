package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
)

const pinned = "A change that points somewhere else in GKE is refused."

// localChanges says what a change does for the rows that the planner handles
// by name, whose Effect cannot.
var localChanges = map[string]string{
	"project":  pinned,
	"location": pinned,
	"cluster":  pinned,
	"nodeCount": "Without autoscaling, a change is made in place (reason Resize, if the pool shrinks), " +
		"and removing it leaves the size as it is.",
}

// explain returns what kubectl explain prints for a row.
func explain(t *fields.Table, f *fields.Field) string {
	return sentences(about(f), change(t, f), comparison(f), removal(t, f))
}

func sentences(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), " ")
}

func when(condition bool, sentence string) string {
	if condition {
		return sentence
	}
	return ""
}

// about says what a field is and which values it takes.
func about(f *fields.Field) string {
	if f.Effect == fields.Output || f.Refuse != "" {
		return f.Doc
	}
	text := sentences(f.Doc, allowedValues(f.Enum), ignored(f))
	if f.Ref != nil {
		text += fmt.Sprintf(" %sRef or %[1]sSelector can fill it from a %s object.", f.Name, f.Ref.Kind)
	}
	return text
}

func allowedValues(values []string) string {
	return when(len(values) > 0, "Allowed values, in any letter case: "+strings.Join(values, ", ")+".")
}

// ignored names the values that count as unset whatever the other fields say.
func ignored(f *fields.Field) string {
	if f.Ignore == nil {
		return ""
	}
	if f.Type == fields.Int || f.Type == fields.Float {
		return when(f.Ignore(0.0, fields.Sides{}), "0 counts as unset.")
	}
	i := slices.IndexFunc(f.Enum, func(v string) bool { return f.Type == fields.String && f.Ignore(v, fields.Sides{}) })
	if i < 0 {
		return ""
	}
	return f.Enum[i] + " counts as unset."
}

// change says what editing a field does.
func change(t *fields.Table, f *fields.Field) string {
	parts := []string{effect(t, f)}
	if rule := deciding(t, f).Escalation; rule != nil && f.Updatable() {
		parts = append(parts, rule.Doc)
	}
	for _, caveat := range f.Caveats {
		parts = append(parts, caveat.Doc, when(caveat.Kind == fields.Irreversible, "Such a change is held as CannotBeUndone until it is accepted."))
	}
	return sentences(parts...)
}

// effect is what change says of a field's Effect.
func effect(t *fields.Table, f *fields.Field) string {
	if f.Effect == fields.Output {
		return ""
	}
	if f.Refuse != "" {
		return "Setting it is an error: " + strings.TrimSuffix(f.Refuse, ".") + "."
	}
	if f.Type == fields.Block {
		return agreed(t, f, change, "What a change does depends on the field.")
	}
	f = deciding(t, f)
	switch f.Effect {
	case fields.InPlace:
		return "A change is made in place" + when(f.Reason != "", fmt.Sprintf(" (reason %s, if it takes nodes away)", f.Reason)) + "."
	case fields.RollsNodes:
		return "A change rolls nodes" + when(f.Reason != "", fmt.Sprintf(" (reason %s)", f.Reason)) +
			when(f.Call != nil && f.Reason != fields.ReasonZones && !f.Call.FollowsStrategy, ", by surge even in a blue-green pool") + "."
	case fields.Replace:
		if isPool(t) {
			return "A change needs a new pool."
		}
		return "A change is blocked."
	case fields.CreateOnly:
		return "Used at creation only; a change does nothing."
	case fields.Local, fields.Output:
	}
	return cmp.Or(localChanges[f.Path], "A change only steers the provider.")
}

// comparison says when GKE's value counts as the manifest's.
func comparison(f *fields.Field) string {
	if !compared(f) {
		return ""
	}
	return sentences(
		when(comparedHow(f) != "", "Compared "+strings.TrimSuffix(comparedHow(f), ".")+"."),
		when(f.Type == fields.Map || f.Shared, "Entries that the manifest never had are kept."),
		when(f.Owned != nil, "GKE's own entries are ignored."),
	)
}

func compared(f *fields.Field) bool {
	return f.Refuse == "" && (f.Updatable() || f.Effect == fields.Replace)
}

func comparedHow(f *fields.Field) string {
	switch {
	case f.Compare != nil:
		return f.Compare.Doc
	case f.Type == fields.Block:
		return ""
	case f.Type == fields.Map:
		return "key by key"
	case len(f.Key) > 0:
		return "in any order, matching items by " + strings.Join(f.Key, " and ")
	case f.Shared:
		return "in any order"
	case f.Type == fields.List || f.Type == fields.Strings:
		return "in order"
	case len(f.Enum) > 0:
		return "ignoring letter case"
	}
	return "exactly"
}

// removal says what happens when a field leaves the manifest.
func removal(t *fields.Table, f *fields.Field) string {
	const stays = "leaves GKE's value as it is."
	switch {
	case f.Switch != "" && f.Removal == fields.Clear:
		return "Removing it turns it off in GKE."
	case f.Type == fields.Block && f.PresenceRow() != nil:
		return "Removing it " + stays + " To turn it off, set enabled to false."
	case f.Type == fields.Block && f.RemovalIf == nil:
		return agreed(t, f, removal, "")
	case !compared(f), deciding(t, f) != f, f.Presence:
		return ""
	}
	subject, outcome := "Removing it ", ""
	switch f.Removal {
	case fields.Release:
		return subject + stays
	case fields.Clear:
		subject, outcome = "Removing it"+when(f.Type == fields.Map || f.Shared, ", or an entry,")+" ", "clears it in GKE"
	case fields.Reset:
		value, _ := json.Marshal(f.ResetTo) // A row's values are decoded JSON.
		outcome = fmt.Sprintf("resets it to %s", value)
		if f.Effect == fields.Replace {
			outcome = fmt.Sprintf("is a change to %s", value)
		}
	}
	if f.RemovalIf == nil {
		return subject + outcome + "."
	}
	if f.Shared {
		subject = "Removing an entry "
	}
	return fmt.Sprintf("%s%s if %s, and otherwise %s", subject, outcome, f.RemovalIf.Doc, stays)
}

// deciding returns the row that decides what a change to f does: a List is
// updated as one value, so that is the outermost one around f, or else f.
func deciding(t *fields.Table, f *fields.Field) *fields.Field {
	list, _, _ := strings.Cut(f.Path, "[]")
	return t.Row(list)
}

// agreed returns what say says of a block's rows, or mixed if they differ.
func agreed(t *fields.Table, block *fields.Field, say func(*fields.Table, *fields.Field) string, mixed string) string {
	var said []string
	for _, f := range block.Fields {
		if f.Effect != fields.Output {
			said = append(said, say(t, f))
		}
	}
	if said = slices.Compact(said); len(said) != 1 {
		return mixed
	}
	return said[0]
}
