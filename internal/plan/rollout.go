package plan

import (
	"cmp"
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
)

// A Rollout is what a plan has to tell the RolloutPolicies that govern its object.
type Rollout struct {
	// Targets are sorted by path.
	Targets []Target
	// Requests are the steps that are due, and need a slot.
	Requests []shared.SlotRequest
	// Nodes is a cluster's size, if that has been read.
	Nodes int64
}

// A Target is the value that the spec asks of one disruptive field.
type Target struct {
	ID, Path, Value string
	State           shared.ValueState
	// LiveID stands for the value that GKE shows.
	LiveID string
}

// ChangeID returns the ID of what the spec asks of a path.
func (p *Plan) ChangeID(path string) string { return manifest.ChangeID(path, p.Spec.Get(path)) }

// disrupts reports whether a RolloutPolicy governs the change. Growth is free.
func (c *Change) disrupts() bool {
	if c.Row.Reason == fields.ReasonZones && c.Rolls() {
		return nodesInDroppedZones(c.Wanted, c.Live, nil) > 0
	}
	return c.Reason() != "" || c.Row.Path == rowMinMasterVersion.Path
}

// mayDisrupt reports whether giving a field the spec's value can disrupt a pool.
func (p *Plan) mayDisrupt(row *fields.Field) bool {
	if rule := row.Escalation; rule != nil && rule.Why(p.Spec.Get(row.Path), nil, p.Sides) != "" {
		return true
	}
	return row.Effect == fields.RollsNodes || row.Effect == fields.Replace || row == rowMinMasterVersion
}

// targetRows returns the rows that stand for some changes. A block that is new
// counts as the fields in it, or two pools with one spec would not agree on the IDs.
func (p *Plan) targetRows(changes Changes) (rows []*fields.Field) {
	enforced := p.Enforced()
	for _, c := range changes.where((*Change).disrupts) {
		inside := slices.DeleteFunc(slices.Clone(enforced), func(row *fields.Field) bool { return !manifest.Within(row.Path, c.Row.Path) || !p.mayDisrupt(row) })
		if rows = append(rows, inside...); len(inside) == 0 {
			rows = append(rows, c.Row)
		}
	}
	return rows
}

// changeIDs names the disruptive ones among some changes, if any policy cares.
func (p *Plan) changeIDs(changes Changes) []string {
	if p.Input.RolloutDecision == nil {
		return nil
	}
	return sortedSet(collect(p.targetRows(changes), func(row *fields.Field) string { return p.ChangeID(row.Path) }))
}

// request asks for a slot, or for keeping one that has been granted.
func (p *Plan) request(d *shared.SlotRequest) {
	if d != nil && !slices.ContainsFunc(p.requests, func(r shared.SlotRequest) bool { return slices.Equal(r.Changes, d.Changes) }) {
		p.requests = append(p.requests, *d)
	}
}

// noteRolloutHold says what a candidate waits for.
func (p *Plan) noteRolloutHold(c candidate, hold *gate.Hold) {
	if hold.Undecided {
		if p.mentionWait(hold.String()); !p.waiting {
			p.retryBy(p.Input.Now.Add(p.Input.Retry.Follow()))
		}
		return
	}
	p.yieldsSlot = p.yieldsSlot || (hold.Refusal.Yields && c.Purpose == gate.Replace)
	why := Finding{Severity: Waiting, Reason: RolloutBlocked, Message: hold.String(), Until: hold.Refusal.Until}
	if hold.Refusal.Stalled {
		why.Severity = Stalled
	}
	if hold.Refusal.Approval {
		why.Reason = AwaitingApproval
	}
	// A change that has failed goes on saying so.
	held := c.changes.where(func(c *Change) bool { return c.State != Failing })
	if held.set(Held, why); len(held) == 0 {
		why.Message = "The call to " + cmp.Or(c.verb, "try again") + " is " + why.Message
		p.report(why)
	}
}

// describeRollout fills in Rollout, and keeps the journal's part in it current. It comes last.
func (p *Plan) describeRollout() {
	j, in := &p.Journal, p.Input
	stalled := slices.ContainsFunc(p.Findings, func(f Finding) bool { return f.Severity == Stalled })
	// A replacement that needs a person must not keep others from their turn.
	if j.Write == nil && (p.Pool == nil || len(p.Pool.Members) < 2 || stalled || p.yieldsSlot) {
		j.Replacing = nil
	}
	if in.RolloutDecision == nil {
		j.FailedChanges = nil
		return
	}
	if p.Rollout = (&Rollout{Nodes: p.rules.Nodes[""]}); in.Deleting || in.Stop.Reason != "" {
		return
	}
	if !p.waiting || p.keepsRequests {
		p.Rollout.Requests = p.requests
	}
	var failed []string
	if p.Exists() {
		p.Rollout.Targets = p.targets()
	}
	for _, t := range p.Rollout.Targets {
		if t.State == shared.ValueFailed {
			failed = append(failed, t.ID)
		}
	}
	j.FailedChanges = sortedSet(failed)
}

func (p *Plan) targets() (targets []Target) {
	pending := p.targetRows(p.Changes)
	rows := slices.DeleteFunc(p.Enforced(), func(row *fields.Field) bool { return !p.mayDisrupt(row) })
	// No comparison covers the size, which must still be able to prove a shrink.
	if p.Pool != nil && p.Pool.Capacity.SizeOwner == shared.SizeOwnerSpec && p.Spec.Get(rowNodeCount.Path) != nil {
		rows = append(rows, rowNodeCount)
	}
	if w := p.Journal.Write; w != nil && w.Slot != nil {
		// GKE may show a field as cleared while nodes still have it.
		for _, path := range w.Fields {
			if row := p.Table.Row(path); row != nil && slices.Contains(w.Slot.Changes, p.ChangeID(path)) {
				rows = append(rows, row)
			}
		}
	}
	rows = append(rows, pending...)
	slices.SortStableFunc(rows, func(a, b *fields.Field) int { return cmp.Compare(a.Path, b.Path) })
	for _, row := range slices.CompactFunc(rows, func(a, b *fields.Field) bool { return a.Path == b.Path }) {
		t := Target{ID: p.ChangeID(row.Path), Path: row.Path, Value: manifest.Show(row, p.Spec.Get(row.Path)), LiveID: manifest.ChangeID(row.Path, p.Observed.Get(row.Path))}
		t.State = p.stateOf(t, slices.ContainsFunc(pending, func(r *fields.Field) bool { return r.Path == row.Path }))
		if (t.State == shared.ValueDone && p.runs(row)) || (t.State != shared.ValueDone && p.Input.Policy.Update) {
			targets = append(targets, t)
		}
	}
	return targets
}

func (p *Plan) stateOf(t Target, differs bool) shared.ValueState {
	j := p.Journal
	covers := func(paths []string) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return manifest.Related(path, t.Path) })
	}
	rolling := j.Replacing != nil && slices.Contains(j.Replacing.Changes, t.ID)
	if w := j.Write; w != nil && w.Slot != nil {
		rolling = rolling || slices.Contains(w.Slot.Changes, t.ID)
	} else if j.Disrupting() != nil && !p.undoing() {
		rolling = rolling || covers(w.Fields)
	}
	// Some nodes may run another value, whatever GKE shows.
	mixed := (j.Roll != nil && covers(j.Roll.Fields)) || (j.Disrupting() != nil && covers(j.Write.Fields))
	// A failure stands until its retry is over. That may be a roll for only some of the
	// fields, or a deletion during which the object stands for the successor.
	if slices.Contains(j.FailedChanges, t.ID) {
		mixed = mixed || j.Draining != "" || (j.Roll != nil && t.Path != rowNodeCount.Path)
	}
	switch {
	case !differs && !rolling && !mixed:
		return shared.ValueDone
	case slices.Contains(j.FailedChanges, t.ID), p.stoppedAt != nil && p.stoppedAt(t.Path):
		return shared.ValueFailed
	case rolling:
		return shared.ValueRolling
	}
	return shared.ValuePending
}

func (p *Plan) undoing() bool { return p.Journal.Roll != nil && p.Journal.Roll.Back }

// runs reports whether a field that needs no call has the spec's very value. A
// pool that has yet to grow does not, nor a version that GKE has moved past.
func (p *Plan) runs(row *fields.Field) bool {
	if row == rowVersion || row == rowNodeVersion || row == rowMinMasterVersion {
		live := p.Observed.Text(row.Path)
		if row == rowMinMasterVersion {
			live = p.Input.ControlPlane.Version
		}
		return fields.VersionSatisfies(p.Spec.Text(row.Path), live, false)
	}
	return len(p.Changes.at([]string{row.Path})) == 0
}

// failedAt reports whether the roll, or the successor, has failed at what the spec asks of a path.
func (r *roller) failedAt(path string) bool {
	if r.Pool != nil && r.brokenSuccessor {
		// A successor is built at the old pool's size.
		return path != rowNodeCount.Path && len(r.Changes.at([]string{path})) > 0
	}
	roll := r.Journal.Roll
	return roll != nil && (!roll.Running() || roll.Back) && slices.ContainsFunc(roll.Fields, func(rolled string) bool {
		return manifest.Related(rolled, path) && r.sameTarget([]string{rolled})
	})
}

func broken(pool *gke.Pool) bool { return pool.Status != gke.StatusRunning && !pool.Working() }
