package manifest

import (
	"cmp"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/journal"
)

// A Comparison is one spec beside one live resource.
type Comparison struct {
	Table *fields.Table
	// Sides holds the live resource, and forProvider less what GKE chose or owns.
	fields.Sides
	// Observed is the resource in the shape of a Spec.
	Observed fields.Doc

	differ differ
	// written is forProvider as the user wrote it, and initial is initProvider.
	written, initial fields.Doc
}

// Compare sets a spec beside a resource. The record says what has left the spec.
func Compare(t *fields.Table, spec Spec, record journal.ManagedFields, live fields.Doc, skipDefaultPool bool) *Comparison {
	sides := fields.Sides{Spec: spec.For, Live: live, ExactVersion: spec.ExactVersion}
	sides.Spec = effective(t.Fields, spec.For, spec.Init, sides)
	return &Comparison{
		Table: t, Sides: sides, Observed: Observe(t, live), written: spec.For, initial: spec.Init,
		differ: differ{sides: sides, record: record, skipDefaultPool: skipDefaultPool},
	}
}

// Changes returns where an observation, such as Observed, differs from the spec.
func (c *Comparison) Changes(observed fields.Doc) []Change {
	return c.withEffects(c.differ.changes(c.Table.Fields, c.Spec, c.initial, observed))
}

// Faults returns, by row, why those of the changes that are invalid cannot be sent.
func (c *Comparison) Faults(changes []Change) map[*fields.Field]string {
	if len(changes) == 0 {
		return nil
	}
	found := map[*fields.Field]string{}
	for _, f := range faultsOf(c.Table.Fields, c.Spec) {
		for _, change := range changes {
			if found[change.Row] == "" && f.concerns(change.Row) {
				found[change.Row] = f.String()
			}
		}
	}
	for row, why := range c.incompatibleChanges(changes) {
		found[row] = cmp.Or(found[row], why)
	}
	return found
}

// ManagedFields returns what to remember while the changes are outstanding.
func (c *Comparison) ManagedFields(changes []Change) journal.ManagedFields {
	return nextRecord(c.Table, c.Spec, c.differ.record, changes)
}

// Rebuilt returns the live resource with the changes made, less the values that
// GKE chose and would choose again for a new one.
func (c *Comparison) Rebuilt(changes []Change) fields.Doc {
	resource := overlay(c.Table, c.Sides, changes)
	for row := range c.Table.Rows() {
		if row.Ignore == nil || row.APIPath == "" || strings.Contains(row.Path, "[]") {
			continue
		}
		if v := observeValue(row, resource); v != nil && row.Ignore(v, c.Sides) {
			resource.Delete(row.APIPath)
		}
	}
	return resource
}

// Enforced returns the rows that the spec gives a value which is compared, leaving out blocks.
func (c *Comparison) Enforced() []*fields.Field {
	var walk func(rows []*fields.Field, wanted fields.Doc) []*fields.Field
	walk = func(rows []*fields.Field, wanted fields.Doc) (found []*fields.Field) {
		for _, row := range rows {
			switch v := wanted[row.Name]; {
			case v == nil, c.differ.skips(row):
			case row.Type == fields.Block:
				found = append(found, walk(row.Fields, fields.AsDoc(v))...)
			default:
				found = append(found, row)
			}
		}
		return found
	}
	return walk(c.Table.Fields, c.Spec)
}
