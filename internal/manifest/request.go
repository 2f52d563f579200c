package manifest

import (
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/journal"
)

// UpdateBody builds the request for changes that share a method.
func (c *Comparison) UpdateBody(changes []Change) fields.Doc {
	t, s := c.Table, c.Sides
	desired, body := overlay(t, s, changes), fields.Doc{}
	for _, call := range CallsOf(changes) {
		for _, send := range call.Sends {
			if !send.Always && !slices.ContainsFunc(changes, func(c Change) bool { return c.Row.Call == call && touches(c.Row, send) }) {
				continue
			}
			if part := sendable(t, desired, send.From); part != nil {
				body.Set(send.To, part)
			}
		}
		if call.Finish != nil {
			call.Finish(body, s.Live, desired)
		}
	}
	return body
}

// touches reports whether a row's value travels in a Send. A row with no
// place in the resource may be put anywhere by its call.
func touches(row *fields.Field, send fields.Send) bool {
	return row.APIPath == "" || Related(row.APIPath, send.From)
}

// sendable copies a part of a resource without what GKE takes only at creation
// or not at all.
func sendable(t *fields.Table, desired fields.Doc, from string) any {
	part := fields.CloneValue(desired.Get(from))
	var inputs, others []string
	for row := range t.Rows() {
		if row.APIPath == "" || strings.Contains(row.Path, "[]") {
			continue
		}
		if part == nil && row.APIPath == from {
			part = toAPI(row, zeroOf(row))
		} else if part == nil && Within(row.APIPath, from) {
			part = map[string]any{}
		}
		if rest, below := strings.CutPrefix(row.APIPath, from+"."); below && compared(row) {
			inputs = append(inputs, rest)
		} else if below {
			others = append(others, rest)
		}
	}
	for _, path := range others {
		if !slices.Contains(inputs, path) {
			fields.AsDoc(part).Delete(path)
		}
	}
	return part
}

// CallsOf returns the calls that the changes need, in table order.
func CallsOf(changes []Change) []*fields.Call {
	var calls []*fields.Call
	for _, c := range changes {
		if c.Row.Call != nil && !slices.Contains(calls, c.Row.Call) {
			calls = append(calls, c.Row.Call)
		}
	}
	return calls
}

// Creation builds a new resource from a spec, and the record that goes with it.
func Creation(t *fields.Table, spec Spec) (resource fields.Doc, record journal.ManagedFields, err error) {
	sides := fields.Sides{Spec: spec.AtCreation()}
	wanted := effective(t.Fields, sides.Spec, nil, sides)
	if err := faultError(append(faultsOf(t.Fields, wanted), incompatibleValues(t, wanted)...)); err != nil {
		return nil, journal.ManagedFields{}, err
	}
	resource = fields.Doc{}
	build(t.Fields, wanted, resource)
	for row := range t.Rows() {
		if row.AfterCreation {
			resource.Delete(row.APIPath)
		}
	}
	return resource, nextRecord(t, effective(t.Fields, spec.For, spec.Init, sides), journal.ManagedFields{}, nil), nil
}
