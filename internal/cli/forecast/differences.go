package forecast

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/plan"
)

// maxValueLength is far more than status shows, so that a reviewer sees the end of a list.
const maxValueLength = 4096

// recordDifferences adds a plan's changes to the result's Fields. Every plan is read, because a
// change can first show in a later pass, as when a pool follows its control plane.
func (r *dryRun) recordDifferences(p *plan.Plan) {
	isFirstPlan := p == r.firstPlan
	// While a replacement has two backing pools, its own steps show as changes that nobody asked for.
	isMidReplacement := !isFirstPlan && p.Pool != nil && len(p.Pool.BackingPools) > 1
	// The fields of a new resource come from creationFields.
	if !r.firstPlan.Exists() || isMidReplacement {
		return
	}
	for _, change := range p.Changes {
		row := change.Row
		field := Field{
			Path:       row.Path,
			Live:       formatValue(row, change.Live),
			Wanted:     formatValue(row, change.Wanted),
			Effect:     row.Effect,
			Reason:     change.Reason(),
			Escalation: change.Escalation,
			OthersStay: row.Type != fields.Block && countEntries(p.Observed.Get(row.Path)) > countEntries(change.Live),
		}
		listed := slices.IndexFunc(r.result.Fields, func(other Field) bool { return manifest.Related(other.Path, field.Path) })
		switch {
		case isFirstPlan, listed < 0:
			r.result.Fields = append(r.result.Fields, field)
		case r.result.Fields[listed].Path == field.Path:
			// A field that goes through several values shows the first live value and the last wanted value.
			r.result.Fields[listed].Wanted = field.Wanted
		}
	}
}

// countEntries returns the length of a map or a list, and zero for any other value.
func countEntries(value any) int {
	if list, isList := value.([]any); isList {
		return len(list)
	}
	return len(fields.AsDoc(value))
}

// creationFields lists the values that a spec gives a new resource.
func creationFields(rows []*fields.Field, spec fields.Doc) []Field {
	var all []Field
	for _, row := range rows {
		value := spec[row.Name]
		namesResource := row.Identity || row.Path == "project"
		if value == nil || namesResource {
			continue
		}
		if block := fields.AsDoc(value); row.Type == fields.Block && len(block) > 0 {
			all = append(all, creationFields(row.Fields, block)...)
			continue
		}
		all = append(all, Field{Path: row.Path, Live: formatValue(row, nil), Wanted: formatValue(row, value), Effect: fields.CreateOnly})
	}
	return all
}

// formatValue shows a value as status does, except that a map or a list may be far longer.
func formatValue(row *fields.Field, value any) string {
	_, isList := value.([]any)
	isScalar := !isList && fields.AsDoc(value) == nil
	if manifest.Hidden(row) || isScalar {
		return manifest.Show(row, value)
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // The value was decoded from JSON, so it can be encoded.
	return manifest.Clip(strings.TrimSpace(text.String()), maxValueLength)
}
