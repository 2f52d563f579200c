package manifest

import (
	"errors"
	"slices"

	"github.com/providergke/provider-gke/internal/fields"
)

// The paths of a pool's size, which no comparison covers.
const (
	pathNodeCount        = "nodeCount"
	pathInitialNodeCount = "initialNodeCount"
)

// Incompatibilities returns what is known to fail in a resource, in GKE's JSON, that
// is to follow the live one. It leaves the size aside.
//
// It also leaves out whatever the live resource has too. That evidently works,
// and a mistake in our tables must not stop a pool that runs.
func (c *Comparison) Incompatibilities(resource fields.Doc) []fields.Incompatibility {
	return c.newIn(c.withoutSize(resource))
}

// incompatibilitiesAfter returns what is known to fail once the changes are made to the live resource.
func (c *Comparison) incompatibilitiesAfter(changes []Change) []fields.Incompatibility {
	if len(changes) == 0 {
		return nil
	}
	after := c.withoutSize(overlay(c.Table, c.Sides, changes))
	for _, change := range changes {
		if change.Row.Path == pathNodeCount {
			after[pathNodeCount] = change.Wanted
		}
	}
	return c.newIn(after)
}

// withoutSize observes a resource, less the size that it was once given.
func (c *Comparison) withoutSize(resource fields.Doc) fields.Doc {
	observed := Observe(c.Table, resource)
	delete(observed, pathInitialNodeCount)
	return observed
}

func (c *Comparison) newIn(observed fields.Doc) []fields.Incompatibility {
	found := c.Table.Incompatibilities(observed, c.Spec)
	if len(found) == 0 {
		return nil
	}
	live := c.Table.Incompatibilities(c.withoutSize(c.Live), c.Spec)
	return slices.DeleteFunc(found, func(i fields.Incompatibility) bool { return listed(live, i) })
}

// incompatibleChanges returns, by row, why the changes that would give an impossible resource cannot be made.
func (c *Comparison) incompatibleChanges(changes []Change) map[*fields.Field]string {
	found := c.incompatibilitiesAfter(changes)
	if slices.ContainsFunc(changes, Change.replaces) {
		// A new pool leaves behind what does not suit it, so only the spec's own values count.
		inSpec := c.Table.Incompatibilities(c.Spec, c.Spec)
		found = slices.DeleteFunc(found, func(i fields.Incompatibility) bool { return !listed(inSpec, i) })
	}
	reasons := map[*fields.Field]string{}
	for _, incompatibility := range found {
		for _, change := range changes {
			if reasons[change.Row] == "" && involves(incompatibility, change.Row) {
				reasons[change.Row] = incompatibility.String()
			}
		}
	}
	return reasons
}

// incompatibleValues returns the faults of a spec whose values cannot be created together.
func incompatibleValues(t *fields.Table, spec fields.Doc) []fault {
	var faults []fault
	for _, found := range t.Incompatibilities(spec, spec) {
		faults = append(faults, fault{Row(t, found.Path), errors.New(found.Problem)})
	}
	return faults
}

func involves(i fields.Incompatibility, row *fields.Field) bool {
	return Related(i.Path, row.Path) || slices.ContainsFunc(i.With, func(path string) bool { return Related(path, row.Path) })
}

func listed(list []fields.Incompatibility, i fields.Incompatibility) bool {
	return slices.ContainsFunc(list, func(other fields.Incompatibility) bool { return other.String() == i.String() })
}
