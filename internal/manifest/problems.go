package manifest

import (
	"slices"

	"github.com/providergke/provider-gke/internal/fields"
)

// A Problem is a value that the provider would refuse to send.
type Problem struct {
	Row *fields.Field
	// Initial means that the value is in initProvider alone.
	Initial bool
	Err     error
}

// Problems returns what would stop the creation of a resource from a spec, and
// what would stop an update once initProvider no longer counts.
func Problems(t *fields.Table, spec Spec) []Problem {
	creation := spec.AtCreation()
	creation = effective(t.Fields, creation, nil, fields.Sides{Spec: creation})
	updating := faultsOf(t.Fields, effective(t.Fields, spec.For, spec.Init, fields.Sides{Spec: spec.For}))
	var out []Problem
	for _, f := range updating {
		out = append(out, Problem{Row: f.row, Err: f.err})
	}
	for _, f := range faultsOf(t.Fields, creation) {
		if !slices.ContainsFunc(updating, func(other fault) bool { return other.String() == f.String() }) {
			out = append(out, Problem{Row: f.row, Initial: true, Err: f.err})
		}
	}
	for _, f := range incompatibleValues(t, creation) {
		out = append(out, Problem{Row: f.row, Initial: spec.For.Get(f.row.Path) == nil, Err: f.err})
	}
	return out
}
