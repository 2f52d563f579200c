package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/manifest"
)

// State is what stands between a change and its being made.
type State uint8

// The states.
const (
	// Due changes are sent as soon as their turn comes.
	Due State = iota
	// Immutable changes need a new resource, and none is on its way.
	Immutable
	// Invalid changes cannot be sent as the spec has them.
	Invalid
	// Failing changes were refused or have failed, and are sent again after a backoff.
	Failing
	// Ineffective changes were accepted by GKE, to no effect. They are not sent again until the spec is edited.
	Ineffective
	// Held changes wait for a budget or a RolloutPolicy.
	Held
	// Replacing changes will arrive with a successor.
	Replacing
	// Halted changes wait for a person, after a roll was stopped.
	Halted
	// Postponed changes wait for something else to happen first, such as the control plane's upgrade.
	Postponed
	// Unaccepted changes wait for a person to accept a hold.
	Unaccepted
	// Queued changes wait for other changes of the same pool, so that its capacity does not dip.
	Queued
)

// A Change is one field in which GKE differs from the spec, and how it stands.
type Change struct {
	manifest.Change
	State State
	// why explains a change that is Invalid, Failing or Held.
	why Finding
	// interim is the value that is sent on the way to the wanted one, if any.
	interim any
}

// Changes are in the order of their rows.
type Changes []*Change

func changesOf(c *manifest.Comparison) Changes {
	var all Changes
	for _, change := range c.Changes(c.Observed) {
		all = append(all, &Change{Change: change})
	}
	return all
}

// Any reports whether some change is in one of the states.
func (cs Changes) Any(states ...State) bool { return len(cs.in(states...)) > 0 }

// in returns the changes that are in one of the states.
func (cs Changes) in(states ...State) Changes {
	return cs.where(func(c *Change) bool { return slices.Contains(states, c.State) })
}

// with returns the changes that have one of the effects.
func (cs Changes) with(effects ...fields.Effect) Changes {
	return cs.where(func(c *Change) bool { return slices.Contains(effects, c.Effect()) })
}

// at returns the changes at, above or below any of the paths.
func (cs Changes) at(paths []string) Changes {
	return cs.where(func(c *Change) bool { return touches(paths, c.Row.Path) })
}

func (cs Changes) where(keep func(*Change) bool) Changes {
	return slices.DeleteFunc(slices.Clone(cs), func(c *Change) bool { return !keep(c) })
}

// rollNodes reports whether some change rebuilds nodes.
func (cs Changes) rollNodes() bool { return len(cs.with(fields.RollsNodes)) > 0 }

// paced reports whether GKE works through the nodes as the pool's upgradeSettings say.
func (cs Changes) paced() bool {
	return slices.ContainsFunc(cs, func(c *Change) bool { return c.Rolls() && c.Row.Reason != fields.ReasonZones })
}

// disturbNodes reports whether some change rolls nodes or evicts their pods.
func (cs Changes) disturbNodes() bool { return len(cs.with(fields.RollsNodes, fields.EvictsPods)) > 0 }

func (cs Changes) set(state State, why Finding) {
	for _, c := range cs {
		c.State, c.why = state, why
	}
}

// plain returns the changes without their states.
func (cs Changes) plain() []manifest.Change {
	return collect(cs, func(c *Change) manifest.Change { return c.Change })
}

func (cs Changes) paths() []string {
	return collect(cs, func(c *Change) string { return c.Row.Path })
}

func (cs Changes) callNames() []string {
	return collect(manifest.CallsOf(cs.plain()), func(call *fields.Call) string { return call.Name })
}

// summary gives each change with its values.
func (cs Changes) summary() string {
	return strings.Join(collect(cs.values(), func(f shared.HistoryField) string {
		return fmt.Sprintf("%s from %s to %s", f.Path, f.From, f.To)
	}), ", ")
}

// reasons returns the names under which budgets match the changes.
func (cs Changes) reasons() []fields.Reason {
	reasons := collect(cs, (*Change).Reason)
	// A change that takes a new pool keeps its field's reason too. So a budget that freezes machine
	// types also holds a new machine type that needs a replacement.
	for _, c := range cs.with(fields.Replace) {
		reasons = append(reasons, c.Row.Reason)
	}
	return slices.DeleteFunc(sortedSet(reasons), func(r fields.Reason) bool { return r == "" })
}

// explained gives one finding for each set of changes that share an explanation.
// The format takes their paths, and then the explanation.
func (cs Changes) explained(format string) []Finding {
	var all []Finding
	for _, message := range sortedSet(collect(cs, func(c *Change) string { return c.why.Message })) {
		group := cs.where(func(c *Change) bool { return c.why.Message == message })
		paths := sortedSet(group.paths())
		f := group[0].why
		f.Field = paths[0]
		f.Message = fmt.Sprintf(format, strings.Join(paths, ", "), message)
		all = append(all, f)
	}
	return all
}

// listed gives one finding for all the changes, with their values.
func (cs Changes) listed(reason Reason, format string) []Finding {
	if len(cs) == 0 {
		return nil
	}
	described := collect(cs, func(c *Change) string {
		wanted, live := c.Shown()
		if c.Escalation != "" {
			return fmt.Sprintf("%s (live %s, wanted %s; %s)", c.Row.Path, live, wanted, c.Escalation)
		}
		return fmt.Sprintf("%s (live %s, wanted %s)", c.Row.Path, live, wanted)
	})
	f := Stall(reason, format, strings.Join(sortedSet(described), ", "))
	f.Field = slices.Min(cs.paths())
	return []Finding{f}
}

// explainChanges reports what stands in the way of the changes. Those that will never be made
// are reported only once no change is due, so that the object is not Stalled while it makes progress.
func (p *Plan) explainChanges(immutableAdvice string) {
	if !p.Input.Policy.Update {
		return
	}
	cs := p.Changes
	p.Findings = slices.Concat(p.Findings, cs.in(Failing).explained("cannot update %s: %s"),
		cs.in(Invalid).explained("invalid spec: %[2]s"), cs.in(Held).explained("%s: %s"))
	if !cs.Any(Due) {
		obstacle := "GKE cannot change %s; "
		if !slices.ContainsFunc(cs.in(Immutable), func(c *Change) bool { return c.Escalation != ByRollBy }) {
			obstacle = "It takes a new pool to change %s; "
		}
		p.Findings = slices.Concat(p.Findings,
			cs.in(Ineffective).listed(NotConverging, "GKE accepted the update but still differs in %s; edit the spec to try again"),
			cs.in(Immutable).listed(ReplacementRequired, obstacle+immutableAdvice))
	}
}

// collect returns the result of f for each item.
func collect[From, To any](items []From, f func(From) To) []To {
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func sortedSet[T cmp.Ordered](items []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}
