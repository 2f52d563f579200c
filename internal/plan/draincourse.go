package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/replace"
)

// This file steers a replacement that we drain ourselves. It turns orders, edits and a regression into the turns of
// replace.CourseTable. An order names status.replacement.id, where that of a roll names the roll's operation.

// nextDrainID returns an ID that the object has not had before. last may be "".
func (p *Plan) nextDrainID(last string) string {
	const prefix = "drain-"
	number, _ := strconv.ParseInt(strings.TrimPrefix(last, prefix), 10, 64) // None counts as 0.
	return prefix + strconv.FormatInt(max(p.Input.Now.UnixMilli(), number+1), 10)
}

// course returns where the replacement is heading.
func (p *Plan) course() replace.Course {
	if p.Journal.Drain == nil {
		return replace.AsSpecified
	}
	return p.Journal.Drain.Course
}

// isDrainSteerable reports whether a replacement of ours can still be turned. Once GKE may be deleting a pool, only a halt can.
func (p *Plan) isDrainSteerable() bool {
	j, pools := p.Journal, p.Input.BackingPools
	if j.Drain == nil || len(j.Drain.Fields) == 0 || p.Input.Deleting {
		return false
	}
	isDeleting := j.Draining != "" || slices.ContainsFunc(pools, p.Input.isBeingDeleted) ||
		(j.Write != nil && slices.Contains(j.Write.Calls, journal.CallDeleteBackingPool))
	return j.Drain.Course != replace.AsSpecified || (len(pools) == 2 && !isDeleting)
}

// steerDrain applies the turn that is due, and halts a replacement that is not on the spec's course.
func (r *roller) steerDrain() {
	if !r.isDrainSteerable() {
		return
	}
	record := r.Journal.Drain
	turn, order := r.turnOfDrain()
	next, isTaken := record.Course.After(turn)
	switch {
	case isTaken:
		r.setCourse(next, order)
	case order == shared.AnnotationResume:
		// No controller that we can read will bring these pods back. A person has seen that.
		record.Progress.Moves, record.Progress.Refusals = nil, nil
		r.setCourse(next, order)
	case order != "":
		r.ignore(order, "the replacement is %s already", strings.ToLower(string(record.Course)))
	}
	if record.Course != replace.AsSpecified && !r.isRegressionUnanswered() {
		r.haltAllRolls(Finding{Severity: Stalled, Reason: RollHalted, Field: record.Fields[0], Message: fmt.Sprintf(
			"The replacement for %s %s. To go on, set the annotation %s=%s; or revert those fields, or give them new values",
			strings.Join(record.Fields, ", "), r.fateOfDrain(), shared.AnnotationResume, record.ID)})
	}
}

// turnOfDrain returns "" if nothing asks for a turn. order is the annotation that does, if any.
func (r *roller) turnOfDrain() (_ replace.Turn, order string) {
	record, watch := r.Journal.Drain, r.Journal.Watch
	isOrdered := func(order string) bool { return r.operationNamedBy(order) == record.ID }
	hasRegressed := watch.HasRegressed() && watch.Successor != "" && !r.isWatchEdited()
	switch {
	case !r.Input.Policy.Update:
		return "", ""
	case isOrdered(shared.AnnotationCancel):
		return replace.CancelOrdered, shared.AnnotationCancel
	case isOrdered(shared.AnnotationRollback):
		return replace.RollbackOrdered, shared.AnnotationRollback
	case isOrdered(shared.AnnotationResume):
		return replace.Resumed, shared.AnnotationResume
	case r.acceptsRegression:
		return replace.Resumed, ""
	case record.Course != replace.AsSpecified && record.Values != r.hashOfValues(record.Fields):
		return replace.Edited, ""
	case hasRegressed && r.Input.Disruption.RollsBackOnRegression():
		return replace.UndoDue, ""
	case hasRegressed:
		return replace.RegressionFound, ""
	}
	return "", ""
}

func (p *Plan) hashOfValues(paths []string) string { return journal.Hash(p.hashesOf(paths)) }

func (r *roller) setCourse(course replace.Course, order string) {
	record, watch := r.Journal.Drain, r.Journal.Watch
	if order != "" {
		r.drainOrders = append(r.drainOrders, order)
	}
	record.Course, record.ID, record.Values = course, r.nextDrainID(record.ID), r.hashOfValues(record.Fields)

	isResumed := order == shared.AnnotationResume && watch.HasRegressed()
	switch {
	case watch == nil || watch.Successor == "":
	case isResumed && len(r.Input.BackingPools) > 1:
		// The pods that are on the successor are judged by the same baseline again.
		watch.Phase, watch.Regressions, r.Health = journal.WatchChanging, nil, nil
	case isResumed, course == replace.Undone && !watch.HasRegressed():
		r.Journal.Watch, r.Health = nil, nil
	}
}

// fateOfDrain says what has become of a replacement that is not on the spec's course. It follows "The replacement".
func (p *Plan) fateOfDrain() string {
	switch {
	case len(p.Input.BackingPools) == 1:
		return "has been rolled back, and is halted"
	case p.course() == replace.Undone:
		return "is being rolled back"
	}
	return "is halted part-way, with pods on both pools"
}

// noteFieldsOfDrain keeps the record of what the replacement is for up to date. A field stays on it after a revert.
func (r replacer) noteFieldsOfDrain() {
	if record := r.Journal.Drain; record != nil && record.Course == replace.AsSpecified {
		record.Fields = sortedSet(slices.Concat(record.Fields, r.brought().paths()))
		record.Values = r.hashOfValues(record.Fields)
	}
}

// describeDrain adds the drain to status.replacement.
func (p poolPlan) describeDrain() {
	record := p.Journal.Drain
	if p.Pool.Replacement == nil && p.course() != replace.AsSpecified && !p.in.Deleting {
		p.Pool.Replacement = &shared.ReplacementStatus{Step: shared.StepRolledBack}
	}
	shown := p.Pool.Replacement
	if shown == nil {
		return
	}

	shown.DrainedBy, shown.WaitingFor = shared.DrainedByProvider, p.drain.waitsFor
	if why := p.whyGKEDrains(); why != "" {
		shown.DrainedBy = shared.DrainedByGKE
		if p.in.Policy.Allows(gate.Replace) && !p.in.Deleting && shown.Step != shared.StepRolledBack && !p.DeletesSuccessor() {
			p.noteDrainByGKE(p.in.BackingPools[0], why)
		}
	}
	if record == nil {
		return
	}
	if p.isDrainSteerable() {
		shown.ID = record.ID
	}
	for _, nodes := range record.Out {
		shown.CordonedNodes += int64(nodes)
	}
	if left := record.Progress.PodsLeft; left != nil {
		shown.PodsLeft = new(int64(*left))
	}
	if shown.Step == shared.StepWaitingForBudget && p.drain.from != "" {
		shown.WaitingFor = cmp.Or(shown.WaitingFor, "a budget or a RolloutPolicy")
	}
}
