package manifest

import (
	"slices"

	"github.com/providergke/provider-gke/internal/fields"
)

// Effect returns what it takes to make this change, with these values, to this resource.
func (c Change) Effect() fields.Effect { return c.Row.Effect }

// Evicts reports whether the change removes pods from every node, without rebuilding any.
func (c Change) Evicts() bool { return c.Row.Effect == fields.EvictsPods }

func (c Change) replaces() bool { return c.Row.Effect == fields.Replace }

// ByReplacement returns the change as one that takes a new pool, for a reason that its row does not know of.
func (c Change) ByReplacement(why string) Change {
	c.escalate(fields.Replace, why)
	return c
}

func (c *Change) escalate(to fields.Effect, why string) {
	c.Row, c.Escalation = c.Row.Escalated(to), why
}

// withEffects gives each change the effect that it has with its values and on this resource.
func (c *Comparison) withEffects(changes []Change) []Change {
	for i := range changes {
		change := &changes[i]
		rule := change.Row.Escalation
		if rule == nil {
			continue
		}
		if why := rule.Why(change.Wanted, change.Live, c.Sides); why != "" {
			change.escalate(rule.To, why)
		}
	}
	// Leaving one change to a new pool can leave another without the value that it needs.
	for escalated := true; escalated; {
		escalated = c.leaveToNewPool(changes)
	}
	return changes
}

// leaveToNewPool escalates the updates that the live pool cannot take, but that a
// new pool could. It reports whether there were any.
//
// A pool is never replaced for a conflict that an edit can settle in place, such as
// one with its boot disk, unless something else asks for a new pool anyway.
func (c *Comparison) leaveToNewPool(changes []Change) (escalated bool) {
	updates := slices.DeleteFunc(slices.Clone(changes), Change.replaces)
	replacedAnyway := len(updates) < len(changes)
	for _, found := range c.incompatibilitiesAfter(updates) {
		if !found.NeedsNewPool && !replacedAnyway {
			continue
		}
		for i := range changes {
			if change := &changes[i]; !change.replaces() && involves(found, change.Row) {
				change.escalate(fields.Replace, "as the pool is now, "+found.String())
				escalated = true
			}
		}
	}
	return escalated
}
