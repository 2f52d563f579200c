package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/config/fields"
)

// Bounds on what status shows of a drift.
const (
	maxDriftedFields = 20
	maxValueLength   = 120
)

// Where a difference came from.
const (
	OriginManifest = "Manifest"
	OriginGKE      = "GKE"
)

// Reasons of the Drifted condition.
const (
	ReasonInSync              = "InSync"
	ReasonUpdating            = "Updating"
	ReasonBudgetBlocked       = "BudgetBlocked"
	ReasonReplacementRequired = "ReplacementRequired"
	ReasonNotConverging       = "NotConverging"
	ReasonUpdatesNotAllowed   = "UpdatesNotAllowed"
)

// Drift lists the differences for status. before is the last observation and
// shown the last list; between them they tell who caused a new difference.
func (p *Plan) Drift(before func() fields.Doc, shown *shared.Drift) *shared.Drift {
	drift := &shared.Drift{}
	if len(p.Changes) == 0 {
		return drift
	}
	earlier := before()
	var differedBefore []Change
	if len(earlier) > 0 {
		differedBefore = p.diff(earlier)
	}
	for _, c := range p.Changes {
		f := shared.DriftedField{
			Path: c.Row.Path, Wanted: show(c.Row, c.Wanted), Live: show(c.Row, c.Live),
			Effect: string(c.Row.Effect), Reason: string(reasonOf(c)),
		}
		old := shownField(shown, f.Path)
		switch {
		case old != nil && old.Wanted == f.Wanted:
			f.Origin = old.Origin
		case len(earlier) == 0 || (shown != nil && shown.OmittedFields > 0):
		case slices.ContainsFunc(differedBefore, func(b Change) bool { return related(b.Row.Path, f.Path) }),
			c.Row.Call == sizeCall && earlier["nodeCount"] != c.Wanted:
			// The spec would not have matched the last observation either.
			f.Origin = OriginManifest
		default:
			f.Origin = OriginGKE
		}
		drift.Fields = append(drift.Fields, f)
	}
	slices.SortFunc(drift.Fields, func(a, b shared.DriftedField) int { return cmp.Compare(a.Path, b.Path) })
	if cut := len(drift.Fields) - maxDriftedFields; cut > 0 {
		drift.Fields, drift.OmittedFields = drift.Fields[:maxDriftedFields], int64(cut)
	}
	return drift
}

func shownField(d *shared.Drift, path string) *shared.DriftedField {
	if d == nil {
		return nil
	}
	if i := slices.IndexFunc(d.Fields, func(f shared.DriftedField) bool { return f.Path == path }); i >= 0 {
		return &d.Fields[i]
	}
	return nil
}

// Drifted returns the reason and message of the Drifted condition.
func (p *Plan) Drifted(drift *shared.Drift) (reason, message string) {
	const seeSynced = "See the Synced condition"
	updating := p.Journal.Write != nil && len(p.Journal.Write.Fields) > 0
	what, next := summary(drift), ""
	switch {
	case len(p.Changes) == 0 && !updating:
		reason = ReasonInSync
	case len(p.Changes) == 0:
		reason, what, next = ReasonUpdating, "GKE is still applying "+strings.Join(p.Journal.Write.Fields, ", "), p.WaitingMessage()
	case !p.input.Allowed.Update:
		reason, next = ReasonUpdatesNotAllowed, "Add Update to managementPolicies to apply what status.drift lists"
	case updating || p.working():
		reason, next = ReasonUpdating, p.WaitingMessage()
	case p.any(Braked), p.any(Invalid), p.any(Failing):
		reason, next = ReasonNotConverging, seeSynced
	case p.any(Held):
		reason = ReasonBudgetBlocked
	default:
		reason, next = ReasonReplacementRequired, seeSynced
	}
	parts := slices.Concat([]string{what, next}, p.grouped(Held, "%s: %s"), p.Notes)
	return reason, strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ". ")
}

// WaitingMessage says what holds everything up, or returns "".
func (p *Plan) WaitingMessage() string {
	if p.Waiting == "" {
		return ""
	}
	if op := p.input.Running; op != nil && op.Stage != "" {
		return "Waiting for " + p.Waiting + ", in phase " + op.Stage
	}
	return "Waiting for " + p.Waiting
}

// working reports whether some change is on its way with nothing against it.
func (p *Plan) working() bool { return p.any(Due) || (p.any(Replacing) && !p.any(Immutable)) }

func (p *Plan) any(state State) bool {
	return slices.ContainsFunc(p.Changes, func(c Change) bool { return c.State == state })
}

// Problem is why the object is not synced, or "". Blocked fields come up only
// once the others have been applied.
func (p *Plan) Problem() string {
	problems := slices.Clone(p.Problems)
	if p.input.Allowed.Update {
		problems = append(problems, p.grouped(Failing, "cannot update %s: %s")...)
		problems = append(problems, p.grouped(Invalid, "invalid spec: %[2]s")...)
		if !p.any(Due) {
			problems = append(problems, p.listed(Braked, "GKE accepted the update but still differs in %s; edit the spec to try again")...)
			problems = append(problems, p.listed(Immutable, "GKE cannot change %s; "+p.immutableAdvice)...)
		}
	}
	return strings.Join(problems, "; ")
}

// grouped formats the paths and the explanation of each set of changes that share one.
func (p *Plan) grouped(state State, format string) []string {
	paths := map[string][]string{}
	for _, c := range p.Changes {
		if c.State == state {
			paths[c.Why] = append(paths[c.Why], c.Row.Path)
		}
	}
	var out []string
	for why, group := range paths {
		out = append(out, fmt.Sprintf(format, strings.Join(sortedSet(group, nil), ", "), why))
	}
	return sortedSet(out, nil)
}

// listed formats the changes in a state, with their values.
func (p *Plan) listed(state State, format string) []string {
	var items []string
	for _, c := range p.Changes {
		if c.State == state {
			items = append(items, fmt.Sprintf("%s (live %s, wanted %s)", c.Row.Path, show(c.Row, c.Live), show(c.Row, c.Wanted)))
		}
	}
	if len(items) == 0 {
		return nil
	}
	return []string{fmt.Sprintf(format, strings.Join(sortedSet(items, nil), ", "))}
}

// summary names the drifted fields, and who caused each where that is known.
func summary(drift *shared.Drift) string {
	var parts []string
	for _, group := range [][2]string{{OriginManifest, "Edited in the manifest"}, {OriginGKE, "Changed in GKE"}, {"", "Differs from GKE"}} {
		var paths []string
		for _, f := range drift.Fields {
			if f.Origin == group[0] {
				paths = append(paths, f.Path)
			}
		}
		if len(paths) > 0 {
			parts = append(parts, group[1]+": "+strings.Join(paths, ", "))
		}
	}
	if drift.OmittedFields > 0 {
		parts = append(parts, fmt.Sprintf("%d more fields are not shown", drift.OmittedFields))
	}
	return strings.Join(parts, ". ")
}

// show renders a value for people.
func show(row *fields.Field, v any) string {
	if v == nil || v == "" {
		return "(unset)"
	}
	if sensitive(row) {
		return "(hidden)"
	}
	switch x := v.(type) {
	case string:
		return clip(x, maxValueLength)
	case float64:
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return clip(encode(v), maxValueLength)
}

func sensitive(row *fields.Field) bool {
	return row.Sensitive || slices.ContainsFunc(row.Fields, sensitive)
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "... (cut)"
}
