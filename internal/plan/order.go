package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/manifest"
)

// A turn is a change's place in the order that keeps a pool's capacity up. An edit from
// twelve small nodes to three large ones has enough at both ends, but not if the shrink goes first.
type turn int

const (
	anyTurn turn = iota
	growing
	rolling
	shrinking
)

func (p poolPlan) turnOf(c *Change) turn {
	switch {
	case c.Row.Call == sizeCall && c.Reason() == fields.ReasonResize:
		return shrinking
	case c.Row.Call == sizeCall:
		return growing
	case c.Row.Path == rowNodeLocations.Path:
		return turnOfZones(c)
	case c.Rolls(), c.Row.Path == rowMachineType.Path:
		return rolling
	case c.Reason() == fields.ReasonReplacement && p.in.replacesPool():
		return rolling
	}
	return anyTurn
}

func turnOfZones(c *Change) turn {
	wanted, live := len(fields.AsStrings(c.Wanted)), len(fields.AsStrings(c.Live))
	switch {
	case wanted > live:
		return growing
	case wanted < live:
		return shrinking
	}
	return anyTurn
}

// keepCapacity queues each change behind those whose turn comes first: grow, then roll, then
// shrink. Call it once the changes have their states.
func (p poolPlan) keepCapacity() {
	ordered := p.Changes.where(func(c *Change) bool { return p.turnOf(c) != anyTurn })
	p.rememberSameEdit(ordered)
	if !p.in.Policy.Update {
		return
	}
	for _, c := range ordered.in(Due, Failing) {
		first := ordered.where(func(other *Change) bool { return p.mustPrecede(other, c) })
		if len(first) == 0 {
			continue
		}
		c.State = Queued
		p.report(Finding{Severity: Note, Reason: KeepingCapacity, Field: c.Row.Path, Message: fmt.Sprintf(
			"%s waits for %s, so that the pool keeps its capacity in between", c.Row.Path, strings.Join(sortedSet(first.paths()), ", "))})
	}
}

// mustPrecede reports whether one pending change has to be made before another.
//
// Changes from different edits mostly do not wait for each other, as the later edit may be
// the cure for the earlier one: other machines for a growth that meets a stock-out, say.
func (p poolPlan) mustPrecede(first, then *Change) bool {
	if p.turnOf(first) >= p.turnOf(then) {
		return false
	}
	resizesMachines := first.Row.Path == rowMachineType.Path || then.Row.Path == rowMachineType.Path
	movesZones := first.Row.Path == rowNodeLocations.Path || then.Row.Path == rowNodeLocations.Path
	switch {
	case then.Row.Call == sizeCall && first.Row.Path == rowMachineType.Path:
		// The lower count is meant for the new machines, whenever it was written.
		return true
	case movesZones && p.turnOf(first) != growing && !resizesMachines:
		// Rolling the nodes of a zone that is about to go would gain nothing.
		return false
	}
	return p.inSameEdit(first) && p.inSameEdit(then)
}

func (p poolPlan) inSameEdit(c *Change) bool { return p.Memory.SameEdit[c.Row.Path] == editID(c) }

func editID(c *Change) string {
	return manifest.ChangeID(c.Row.Path, manifest.Canonical(c.Row, c.Wanted))
}

// rememberSameEdit notes the changes that this pass is the first to see, if they take
// different turns, and forgets those that have been made.
func (p poolPlan) rememberSameEdit(ordered Changes) {
	arrived := ordered.where(func(c *Change) bool {
		wanted, _ := c.Shown()
		return !slices.ContainsFunc(p.in.earlierDrift(), func(f shared.DriftedField) bool { return f.Path == c.Row.Path && f.Wanted == wanted })
	})
	kept := ordered.where(p.inSameEdit)
	if p.takeDifferentTurns(arrived) {
		kept = append(kept, arrived...)
	}

	together := map[string]string{}
	if p.waiting || p.Journal.Roll != nil {
		// While GKE is at work, a change can look done that is yet to fail.
		maps.Copy(together, p.Memory.SameEdit)
	}
	if p.takeDifferentTurns(kept) {
		for _, c := range kept {
			together[c.Row.Path] = editID(c)
		}
	}
	p.Memory.SameEdit = together
}

func (p poolPlan) takeDifferentTurns(changes Changes) bool {
	return len(sortedSet(collect(changes, p.turnOf))) > 1
}
