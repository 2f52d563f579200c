package plan

import (
	"cmp"
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
)

// A Rollout is what a plan has to tell the RolloutPolicies that govern its object.
type Rollout struct {
	// Targets are sorted by path.
	Targets []Target
	// Requests are the slots that the steps which are due need.
	Requests []shared.SlotRequest
	// Nodes is a Cluster's size, if one of its requests takes nodes out. A pool's size is in its capacity.
	Nodes int64
	// ControlPlane is the newest version that the control plane allows its nodes. A pool has it only if it follows.
	ControlPlane string
	// Maintenance is set if the policies have asked for it, and it has been read.
	Maintenance *shared.Maintenance
	// Watches are the change IDs whose workloads are watched only in case a stage needs that.
	Watches []string
}

// A Target is the value that the spec asks of one field whose change can disrupt nodes.
type Target struct {
	// ID is the change ID of the field with the spec's value, and LiveID that with the value which GKE shows.
	ID, LiveID  string
	Path, Value string
	State       shared.ValueState
	// Workloads is "" unless the journal has a watch for the value.
	Workloads shared.Evidence
}

// ChangeID returns the change ID of what the spec asks of a path.
func (p *Plan) ChangeID(path string) string { return manifest.ChangeID(path, p.Spec.Get(path)) }

// changeIDs returns the change IDs of the disruptive ones among some changes, or nil if no policy governs the object.
func (p *Plan) changeIDs(changes Changes) []string {
	if p.Input.RolloutDecision == nil {
		return nil
	}
	return p.idsOf(changes)
}

// idsOf returns the change IDs of the disruptive ones among some changes.
func (p *Plan) idsOf(changes Changes) []string {
	return sortedSet(collect(p.targetRows(changes), func(row *fields.Field) string { return p.ChangeID(row.Path) }))
}

// disrupts reports whether a RolloutPolicy governs the change. Adding zones or nodes disrupts nothing.
func (c *Change) disrupts() bool {
	if c.Row.Reason == fields.ReasonZones && c.Rolls() {
		return nodesInDroppedZones(c.Wanted, c.Live, nil) > 0
	}
	return c.Reason() != "" || c.Row.Path == rowMinMasterVersion.Path
}

// mayDisrupt reports whether giving a field the spec's value could disrupt some pool, whatever this pool has now.
func (p *Plan) mayDisrupt(row *fields.Field) bool {
	if rule := row.Escalation; rule != nil && rule.Why(p.Spec.Get(row.Path), nil, p.Sides) != "" {
		return true
	}
	return row.Effect == fields.RollsNodes || row.Effect == fields.Replace || row == rowMinMasterVersion
}

// disruptiveRows returns the rows that the spec enforces, and whose change can disrupt nodes.
func (p *Plan) disruptiveRows() []*fields.Field {
	return slices.DeleteFunc(p.Enforced(), func(row *fields.Field) bool { return !p.mayDisrupt(row) })
}

// targetRows returns the rows by which a policy knows the disruptive ones among some changes.
//
// If a pool lacks a whole block, its one change is of that block. Another pool with the same spec may
// lack only one field of the block. So a block counts as the fields in it, and both pools get the same IDs.
func (p *Plan) targetRows(changes Changes) []*fields.Field {
	var rows []*fields.Field
	for _, c := range changes.where((*Change).disrupts) {
		inside := slices.DeleteFunc(p.disruptiveRows(), func(row *fields.Field) bool { return !manifest.Within(row.Path, c.Row.Path) })
		if len(inside) == 0 {
			inside = append(inside, c.Row)
		}
		rows = append(rows, inside...)
	}
	return rows
}

// describeRollout fills in Rollout, and updates the journal's slot and failures. It is the last stage of a plan.
func (p *Plan) describeRollout() {
	in := &p.Input
	p.releaseReplacementSlot()
	if in.RolloutDecision == nil {
		p.Journal.Failures = nil
		return
	}
	p.Rollout = &Rollout{}
	if in.Deleting || in.Stop.Reason != "" {
		return
	}

	if !p.waiting || p.slots.standWhileWaiting {
		p.Rollout.Requests = p.slots.requests
	}
	if slices.ContainsFunc(p.Rollout.Requests, func(r shared.SlotRequest) bool { return r.Nodes > 0 }) {
		p.Rollout.Nodes = in.sizes()[gate.WholeCluster]
	}
	if p.Exists() {
		p.Rollout.Targets, p.Rollout.Watches = p.targets(), p.changesOnTrial
		p.Rollout.Maintenance = in.maintenance()
		if in.ControlPlane != nil && (p.follows || !in.IsPool()) {
			p.Rollout.ControlPlane = newestFor(*in.ControlPlane)
		}
	}
	p.updateFailures()
}

// updateFailures adds the failures that no operation with a slot has left, such as that of a roll which began before
// its policy. It drops a failure once it is over, but not before the policies know of it. Otherwise
// a revert that arrives with the failure would hide it.
func (p *Plan) updateFailures() {
	for _, t := range p.Rollout.Targets {
		_, isKnown := journal.FailureAt(p.Journal.Failures, t.ID)
		if cause, message := p.failureOfRoll(t); t.State == shared.ValueFailed && cause != "" && !isKnown {
			p.Journal = p.Journal.Fail(t.ID, p.Input.Now, cause, message)
		}
	}
	p.Journal = p.Journal.KeepFailures(func(f journal.Failure) bool {
		isUnfinished := slices.ContainsFunc(p.Rollout.Targets, func(t Target) bool { return t.ID == f.Change && t.State != shared.ValueDone })
		return isUnfinished || !slices.Contains(p.Input.RolloutDecision.KnownFailures, f)
	})
}

func (p *Plan) failureOfRoll(t Target) (cause shared.FailureCause, message string) {
	if cause, message := p.regressionAt(t.ID); cause != "" || p.failureAt == nil {
		return cause, message
	}
	return p.failureAt(t.Path)
}

// maintenance returns the cluster's exclusions that keep all upgrades of nodes out, or nil if they were not read.
func (in *Input) maintenance() *shared.Maintenance {
	if in.ClusterExclusions == nil {
		return nil
	}
	maintenance := &shared.Maintenance{}
	for _, e := range in.ClusterExclusions {
		if !e.MinorOnly {
			maintenance.Exclusions = append(maintenance.Exclusions, shared.Period{From: Timestamp(e.Start), Until: Timestamp(e.End)})
		}
	}
	return maintenance
}

// targets returns each disruptive value that the spec asks for, with how far the resource has got with it.
func (p *Plan) targets() []Target {
	differing := p.targetRows(p.Changes)
	rows := slices.Concat(p.disruptiveRows(), p.rowsOutsideSpec(), differing)
	slices.SortStableFunc(rows, func(a, b *fields.Field) int { return cmp.Compare(a.Path, b.Path) })
	rows = slices.CompactFunc(rows, func(a, b *fields.Field) bool { return a.Path == b.Path })

	var targets []Target
	for _, row := range rows {
		t := Target{
			ID:     p.ChangeID(row.Path),
			LiveID: manifest.ChangeID(row.Path, p.Observed.Get(row.Path)),
			Path:   row.Path,
			Value:  manifest.Show(row, p.Spec.Get(row.Path)),
		}
		differs := slices.ContainsFunc(differing, func(other *fields.Field) bool { return other.Path == row.Path })
		t.State, t.Workloads = p.stateOf(t, differs), p.EvidenceOn(t.ID)
		if !differs && !t.State.IsUnfinished() {
			t.State = p.stateWithoutCall(row)
		}
		// An object that may not update will never get the value, and must not keep its stage waiting.
		if t.State.IsUnfinished() && !p.Input.Policy.Update {
			t.State = shared.ValueNotApplied
		}
		targets = append(targets, t)
	}
	return targets
}

// rowsOutsideSpec returns the rows that are targets, although the comparison does not enforce them.
func (p *Plan) rowsOutsideSpec() []*fields.Field {
	var rows []*fields.Field
	// The size is compared apart from the other fields, and a stage must be able to prove a shrink too.
	if p.Pool != nil && p.Pool.Capacity.SizeOwner == shared.SizeOwnerSpec && p.Spec.Get(rowNodeCount.Path) != nil {
		rows = append(rows, rowNodeCount)
	}
	// A field that is being cleared is in no spec, and GKE may show it as cleared while nodes still have it.
	if w := p.Journal.Write; w != nil && w.Slot != nil {
		for _, path := range w.Fields {
			if row := p.Table.Row(path); row != nil && slices.Contains(w.Slot.Changes, p.ChangeID(path)) {
				rows = append(rows, row)
			}
		}
	}
	return rows
}

// stateOf says how far the resource has got with a target. differs is set if GKE shows another value.
func (p *Plan) stateOf(t Target, differs bool) shared.ValueState {
	_, failedBefore := journal.FailureAt(p.Journal.Failures, t.ID)
	failsNow, _ := p.failureOfRoll(t)
	isRolling := p.isRollingTo(t)
	switch {
	case failsNow == shared.CauseRegressed:
		// That is so even if every node has the value.
		return shared.ValueFailed
	case !differs && !isRolling && !p.mayBeMixed(t, failedBefore):
		return shared.ValueDone
	case failedBefore, failsNow != "":
		return shared.ValueFailed
	case isRolling:
		return shared.ValueRolling
	}
	return shared.ValuePending
}

// isRollingTo reports whether a write in flight, or a replacement, is bringing the target's value.
func (p *Plan) isRollingTo(t Target) bool {
	j := p.Journal
	if j.Replacing != nil && slices.Contains(j.Replacing.Changes, t.ID) {
		return true
	}
	if j.Write != nil && j.Write.Slot != nil {
		return slices.Contains(j.Write.Slot.Changes, t.ID)
	}
	// A write that began before the policy existed has no slot. Neither has a rollback, which brings no target.
	isRollback := j.Roll != nil && j.Roll.Phase.IsRollback()
	return j.Disrupting() != nil && !isRollback && touches(j.Write.Fields, t.Path)
}

// mayBeMixed reports whether some nodes may have another value than the target's, whatever GKE shows.
func (p *Plan) mayBeMixed(t Target, failedBefore bool) bool {
	j := p.Journal
	inUnfinishedRoll := j.Roll != nil && touches(j.Roll.Fields, t.Path)
	inWrite := j.Disrupting() != nil && touches(j.Write.Fields, t.Path)
	// A failure stands until its retry is over. That retry may be a roll for only some of the
	// fields, or the deletion of an old pool, during which the object already stands for the successor.
	retryIsUnfinished := j.Draining != "" || (j.Roll != nil && t.Path != rowNodeCount.Path)
	return inUnfinishedRoll || inWrite || (failedBefore && retryIsUnfinished) || slices.Contains(p.mixedPaths, t.Path)
}

// touches reports whether any of the paths is at, above or below another.
func touches(paths []string, other string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return manifest.Related(path, other) })
}

// stateWithoutCall says whether a field that needs no disruptive call has the spec's very value, and so proves it.
func (p *Plan) stateWithoutCall(row *fields.Field) shared.ValueState {
	wanted := p.Spec.Text(row.Path)
	// A pool that has yet to grow differs, and so does a version that GKE has upgraded past.
	runsIt := len(p.Changes.at([]string{row.Path})) == 0
	switch row {
	case rowNodeCount:
		if runsIt && p.sizeIsUnknown {
			return shared.ValueUnknown
		}
	case rowVersion, rowNodeVersion:
		runsIt = fields.VersionSatisfies(wanted, p.Observed.Text(row.Path), false)
	case rowMinMasterVersion:
		controlPlane := p.Input.Cluster.ControlPlane
		runsIt = fields.VersionSatisfies(wanted, controlPlane.Version, false)
		// Until GKE finishes an upgrade in two steps, the control plane behaves as the old minor version.
		if runsIt && newestFor(controlPlane) != controlPlane.Version {
			return shared.ValueRolling
		}
	}
	if runsIt {
		return shared.ValueDone
	}
	return shared.ValueNotApplied
}
