package importer

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/manifest"
)

// A reducer cuts an observed resource down to what someone chose.
type reducer struct {
	sides fields.Sides
	// defaults are what GKE gives a new resource, by row path. A row that is not
	// listed has its Sibling, its Absent or zero.
	defaults map[string]any
	// hidden are the paths that were left out because they may hold secrets.
	hidden []string
}

// reduce returns the spec of a live resource, and the hidden fields that it lacks.
func reduce(t *fields.Table, live fields.Doc, defaults map[string]any) (spec fields.Doc, hidden []string) {
	observed := manifest.Observe(t, live)
	r := &reducer{sides: fields.Sides{Spec: observed, Live: live}, defaults: defaults}
	spec = r.block(t.Fields, observed)
	slices.Sort(r.hidden)
	return spec, slices.Compact(r.hidden)
}

// block is given nil for a block that GKE does not show.
func (r *reducer) block(rows []*fields.Field, observed fields.Doc) fields.Doc {
	out := fields.Doc{}
	for _, row := range rows {
		v := observed[row.Name]
		switch {
		case row.Effect == fields.Output, row.Effect == fields.Local, row.Effect == fields.CreateOnly, row.Refuse != "", row.OfDefaultPool:
			continue
		case row.Type == fields.Block:
			v = r.nested(row, v)
		case observed == nil && !offWhenOmitted[row.Path]:
			continue
		default:
			v = r.value(row, v)
		}
		if v != nil {
			out[row.Name] = v
		}
	}
	return out
}

func (r *reducer) nested(row *fields.Field, live any) any {
	if (live == nil && row.Switch != "") || (live != nil && row.Ignore != nil && row.Ignore(live, r.sides)) {
		return nil
	}
	block := r.block(row.Fields, fields.AsDoc(live))
	if len(block) > 0 || row.Switch != "" || (live != nil && selectsWhenEmpty[row.Path]) {
		return map[string]any(block)
	}
	return nil
}

func (r *reducer) value(row *fields.Field, live any) any {
	standard := r.defaultOf(row)
	if live == nil {
		// GKE omits a false or a 0, which must be spelt out where the default is another.
		if live = omitted(row); live == nil || standard == nil {
			return nil
		}
	}
	if row.Ignore != nil && row.Ignore(live, r.sides) {
		return nil
	}
	switch row.Type {
	case fields.Map:
		live = r.entries(row, fields.AsDoc(live), fields.AsDoc(standard))
	case fields.List:
		live = r.items(row, live)
	default:
		if r.same(row, live, standard) {
			return nil
		}
	}
	// A header without its values would be sent empty, so the whole list stays out.
	if live != nil && (row.Sensitive || slices.ContainsFunc(row.Fields, func(f *fields.Field) bool { return f.Sensitive })) {
		r.hidden = append(r.hidden, row.Path)
		return nil
	}
	return live
}

func (r *reducer) defaultOf(row *fields.Field) any {
	if v, listed := r.defaults[row.Path]; listed {
		return v
	}
	if row.Sibling != nil {
		return row.Sibling
	}
	return row.Absent
}

// same reports whether leaving a field out gives its live value.
func (r *reducer) same(row *fields.Field, live, standard any) bool {
	switch {
	case standard != nil:
	case row.Type == fields.Bool:
		standard = false
	case row.Type == fields.String:
		standard = ""
	default:
		// A 0 that GKE shows was set on purpose.
		return false
	}
	if row.Compare != nil {
		return row.Compare.Equal(live, standard, r.sides)
	}
	return reflect.DeepEqual(live, standard)
}

func (r *reducer) entries(row *fields.Field, live, standard fields.Doc) any {
	out := live.Clone()
	maps.DeleteFunc(out, func(key string, value any) bool {
		ours := row.Name == "resourceLabels" && strings.HasPrefix(key, providerLabelPrefix)
		return ours || value == standard[key] || (row.Owned != nil && row.Owned(key, r.sides))
	})
	if len(out) == 0 {
		return nil
	}
	return map[string]any(out)
}

func (r *reducer) items(row *fields.Field, live any) any {
	var out []any
	items, _ := live.([]any)
	for _, item := range items {
		if row.Owned == nil || !row.Owned(item, r.sides) {
			out = append(out, map[string]any(r.block(row.Fields, fields.AsDoc(item))))
		}
	}
	if out == nil {
		return nil
	}
	return out
}

// omitted is what GKE means by leaving a field out, or nil if that cannot be written.
func omitted(row *fields.Field) any {
	switch {
	case row.Absent != nil:
		return row.Absent
	case row.Type == fields.Bool:
		return false
	case row.Type == fields.Int && row.Sibling != nil:
		return 0.0
	}
	return nil
}

// drop removes fields from a spec, and the blocks that this leaves empty.
func drop(spec fields.Doc, paths ...string) {
	for _, path := range paths {
		head, rest, nested := strings.Cut(path, ".")
		if nested && spec.Get(path) == nil {
			continue
		}
		if nested {
			drop(spec.Object(head), rest)
		}
		if !nested || len(spec.Object(head)) == 0 {
			delete(spec, head)
		}
	}
}
