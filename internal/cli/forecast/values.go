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

// listDifferences adds what a pass finds to the object's fields. A difference can first show
// in a later pass, as when a pool follows its control plane.
func (r *run) listDifferences(p *plan.Plan) {
	// While a replacement has two pools, its own steps show as differences.
	replacing := p != r.first && p.Pool != nil && len(p.Pool.BackingPools) > 1
	if !r.first.Exists() || replacing {
		return
	}
	for _, c := range p.Changes {
		found := Field{Path: c.Row.Path, Live: show(c.Row, c.Live), Wanted: show(c.Row, c.Wanted), Effect: c.Row.Effect, Reason: c.Reason(), Escalation: c.Escalation}
		found.OthersStay = entries(p.Observed.Get(c.Row.Path)) > entries(c.Live) && c.Row.Type != fields.Block
		at := slices.IndexFunc(r.Fields, func(f Field) bool { return manifest.Related(f.Path, found.Path) })
		switch {
		case at < 0, p == r.first:
			r.Fields = append(r.Fields, found)
		case r.Fields[at].Path == found.Path:
			r.Fields[at].Wanted = found.Wanted
		}
	}
}

// entries counts those of a map or a list.
func entries(value any) int {
	list, _ := value.([]any)
	return len(list) + len(fields.AsDoc(value))
}

// settings lists what a new resource is given.
func settings(rows []*fields.Field, spec fields.Doc) (all []Field) {
	for _, row := range rows {
		switch value := spec[row.Name]; {
		case value == nil, row.Identity, row.Path == "project":
		case row.Type == fields.Block && len(fields.AsDoc(value)) > 0:
			all = append(all, settings(row.Fields, fields.AsDoc(value))...)
		default:
			all = append(all, Field{Path: row.Path, Live: show(row, nil), Wanted: show(row, value), Effect: fields.CreateOnly})
		}
	}
	return all
}

func show(row *fields.Field, value any) string {
	_, list := value.([]any)
	if manifest.Hidden(row) || (!list && fields.AsDoc(value) == nil) {
		return manifest.Show(row, value)
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It came from JSON.
	return manifest.Clip(strings.TrimSpace(text.String()), maxValueLength)
}
