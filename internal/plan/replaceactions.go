package plan

import (
	"cmp"
	"fmt"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/replace"
)

// DeletesSuccessor reports whether a successor that is no longer wanted is on its way out.
func (p *Plan) DeletesSuccessor() bool {
	if p.Pool == nil || p.Pool.Replacement == nil {
		return false
	}
	return p.Pool.Replacement.Step == shared.StepDrainingSuccessor || p.Pool.Replacement.Step == shared.StepDeletingSuccessor
}

// act carries out an action of the replacement's table, and returns the candidates for the next step.
func (r replacer) act(phase replace.Phase, action replace.Action, found situation) []candidate {
	for _, slot := range found.granted {
		r.slots.requestEvenWhileWaiting(slot)
	}
	switch action {
	case replace.Serve:
		return r.keepServing()
	case replace.Postpone:
		r.immutable().set(Postponed, Finding{})
		return r.keepServing()
	case replace.CreateSuccessor:
		return r.createSuccessor(found.blueprint)
	case replace.AwaitSuccessor:
		return r.awaitSuccessor()
	case replace.AwaitBudget:
		return r.awaitBudget(found.deletion, found.hold)
	case replace.Halt:
		// A halt may last for ever, so the autoscaler may shrink the successor too.
		r.show(shared.StepCancelled)
		return r.keepServing()
	case replace.DrainOldPool:
		return r.drainOldPool(*found.drain)
	case replace.DrainSuccessor:
		r.show(shared.StepDrainingSuccessor)
		return r.proposeDrain(*found.drain)
	case replace.DeleteOldPool:
		return r.deleteOldPool(phase, found.deletion)
	case replace.DeleteSuccessor:
		return r.deleteSuccessor(found.deletion)
	case replace.AwaitDeletion:
		r.awaitDeletion(phase)
		return nil
	}
	r.successorNameTaken = found.nameTaken
	return r.stop(cmp.Or(found.why, fmt.Sprintf("the provider has no step for %s in phase %s", found.event, phase)))
}

// keepServing proposes what the old pool needs while it stays in service, which may be for a long time yet.
func (r replacer) keepServing() []candidate {
	if r.drain.from != "" {
		// The drain is only held, and its pool is on the way out.
		return nil
	}
	return append(r.restoreAutoscaler(), r.updates.propose()...)
}

func (r replacer) createSuccessor(b blueprint) []candidate {
	r.noteSuccessor(b)
	r.foreseeDrain(r.serving, gate.Replace, r.brought().reasons())
	r.show(shared.StepCreatingSuccessor)
	r.Pool.Replacement.Successor = b.name
	r.outstanding = append(r.outstanding, callCreateSuccessor)
	// The successor is a copy of the old pool. So what can change in place does that first, and is then in both pools.
	if r.Changes.Any(Due) || r.stoppedAutoscaling != nil {
		return r.keepServing()
	}
	request := r.in.createPool(b.name, b.pool, sizeToTakeOver(r.size.Total(), b.pool))
	// The ordinary updates come second, so that a successor which cannot be created does not keep the old pool from growing.
	return append(r.unlessIneffective(r.creation(request)), r.updates.propose()...)
}

func (r replacer) awaitSuccessor() []candidate {
	r.show(shared.StepWaitingForSuccessor)
	s := r.successor
	r.drain.to = s.Name
	if aim := r.in.SizeOf(s.Pool); aim != nil && !s.IsBusy() {
		// Machines that cannot be had may take days to come, so the next poll is soon enough.
		r.mentionWait(fmt.Sprintf("successor %s, which runs %d of its %d nodes", s.Name, r.in.RunningNodes(s.Pool), aim.Total()))
	} else {
		r.retrySoon()
	}
	return r.keepServing()
}

// awaitBudget is for a deletion that a budget, a RolloutPolicy or the workloads hold.
func (r replacer) awaitBudget(deletion candidate, hold *gate.Hold) []candidate {
	if deletion.Request.Target.PoolID() == r.serving.Name {
		r.holdDrain(r.serving, r.successor.Pool)
	} else {
		r.holdDrain(r.successor.Pool, nil)
	}
	if r.drain.from != "" {
		// The time of a hold does not count towards a blocked drain.
		r.Journal.Drain.Progress.AdvancedAt = time.Time{}
	}

	if hold.Law == gate.ByWorkloads {
		r.show(shared.StepWaitingForWorkloads)
		r.noteHold(deletion, hold)
		return r.keepServing()
	}
	if hold.Law == gate.ByRollout {
		r.slots.requestEvenWhileWaiting(&hold.SlotRequest)
		r.show(shared.StepWaitingForBudget)
		deletion.makes = r.brought()
		r.noteRolloutHold(deletion, hold)
		// The policies will answer in a moment, which is no reason to turn the autoscaler back on.
		if hold.Undecided && r.stoppedAutoscaling != nil {
			r.waiting = true
		}
		return r.keepServing()
	}

	r.Pool.Replacement = &shared.ReplacementStatus{Step: shared.StepWaitingForBudget, Successor: r.successor.Name}
	// If the hold will end, the successor brings every disruptive change. If it will not, the old
	// pool stays, and may as well be rolled for the changes that need no new pool.
	deletion.makes = r.immutable()
	if !hold.Until.IsZero() && r.needsNewPool() {
		deletion.makes = r.disruptive()
	}
	r.noteHold(deletion, hold)
	return r.keepServing()
}

// drainOldPool proposes the next step of our own drain, once the successor is up to date.
func (r replacer) drainOldPool(job drainJob) []candidate {
	step := shared.StepDraining
	if record := r.Journal.Drain; record.IsOf(job.from.Name) && record.Progress.IsOver {
		step = shared.StepWatching
	}
	r.show(step)
	r.holdDrain(job.from, job.to)
	if updates, isBehind := r.updateSuccessor(); isBehind {
		return updates
	}
	steps := r.proposeDrain(job)
	if len(steps) > 0 && steps[0].Calls[0] == callStopAutoscaler {
		return r.unlessIneffective(steps[0])
	}
	return steps
}

// updateSuccessor proposes the edits that the successor has missed. The pods may need labels and taints
// that were added to the spec after the successor was created.
func (r replacer) updateSuccessor() (_ []candidate, isBehind bool) {
	if r.stoppedPool == r.successor.Pool {
		// A way back has been turned round.
		return r.restoreAutoscaler(), true
	}
	s := r.successor
	missed := r.updater(s.Pool, s.comparison, s.lacks.with(fields.InPlace, fields.EvictsPods))
	missed.classify()
	r.outstanding = append(r.outstanding, missed.changes.callNames()...)
	if !missed.changes.Any(Due, Failing) {
		return nil, false
	}
	r.Findings = append(r.Findings, missed.changes.in(Failing).explained("cannot update %s on the successor: %s")...)
	return missed.propose(), true
}

// deleteOldPool proposes the next of up to four calls: bring the successor up to date, stop the
// old pool's autoscaler, make the old pool respect PodDisruptionBudgets, and delete it.
func (r replacer) deleteOldPool(phase replace.Phase, deletion candidate) []candidate {
	r.show(shared.StepDeletingPredecessor)
	if r.whyGKEDrains() == "" {
		r.holdDrain(r.serving, r.successor.Pool)
	}
	if phase == replace.TwoPools {
		if updates, isBehind := r.updateSuccessor(); isBehind {
			return updates
		}
	}
	if stop := r.stopAutoscaler(r.serving, gate.Replace); len(stop) > 0 {
		return r.unlessIneffective(stop[0])
	}
	return r.deleteGently(r.serving, deletion)
}

func (r replacer) deleteSuccessor(deletion candidate) []candidate {
	r.show(shared.StepDeletingSuccessor)
	if r.whyGKEDrains() == "" {
		r.holdDrain(r.successor.Pool, nil)
	}
	if r.stoppedAutoscaling != nil {
		// The old pool must be able to grow before the successor's pods come back to it.
		return r.restoreAutoscaler()
	}
	s := r.successor
	if s.Status == gke.StatusProvisioning {
		r.waitFor("pool %s, which is %s", s.Name, s.Status)
	}
	if s.Status != gke.StatusRunning {
		// A broken pool may not take the update for PodDisruptionBudgets, and must go all the same.
		return r.unlessIneffective(deletion)
	}
	return r.deleteGently(s.Pool, deletion)
}

// deleteGently proposes a deletion, or first the update that makes GKE respect PodDisruptionBudgets
// during it. Even then, GKE waits for those for one hour at most.
func (r replacer) deleteGently(pool *gke.Pool, deletion candidate) []candidate {
	if RespectsPDBs(pool) {
		return r.unlessIneffective(deletion)
	}
	return r.unlessIneffective(r.respectPDBs(callRespectPDBs, gate.Replace, pool))
}

func (r replacer) awaitDeletion(phase replace.Phase) {
	step, pool := shared.StepDeletingPredecessor, r.in.BackingPools[0]
	if phase == replace.SuccessorGoing {
		step, pool = shared.StepDeletingSuccessor, r.successor.Pool
	}
	r.show(step)
	r.holdDrain(pool, nil)
	r.waitFor("pool %s to be deleted", pool.Name)
}

// unlessIneffective returns the candidate, unless GKE keeps accepting its call to no effect. That stops the replacement.
func (r replacer) unlessIneffective(c candidate) []candidate {
	if !r.history(c.Calls[0]).NotConverging(false) {
		return []candidate{c}
	}
	r.outstanding = append(r.outstanding, c.Calls...)
	r.drain.from, r.drain.to = "", ""
	r.reportStop("GKE accepts the request to " + c.verb + ", to no effect; edit the spec to try again")
	return nil
}

// show names the step in status. It also leaves the disruptive changes to the successor, since
// making them would only disturb nodes that are about to go.
func (r replacer) show(step string) {
	r.Pool.Replacement = &shared.ReplacementStatus{Step: step}
	if r.successor != nil {
		r.Pool.Replacement.Successor = r.successor.Name
	}
	r.disruptive().set(Replacing, Finding{})
}

// stop reports why the replacement cannot go on. In-place changes are still made. Rolls are not
// if the replacement is still wanted, since a roll may carry the very value that the successor failed at.
func (r replacer) stop(why string) []candidate {
	if r.needsNewPool() && r.mayReplace() && r.in.Policy.Allows(gate.Replace) {
		r.disruptive().set(Replacing, Finding{})
	}
	r.reportStop(why)
	return r.keepServing()
}

func (r replacer) reportStop(why string) {
	if r.successor != nil {
		r.Pool.Replacement = &shared.ReplacementStatus{Successor: r.successor.Name}
	}
	if r.Pool.Replacement != nil {
		r.Pool.Replacement.Step = shared.StepStopped
	}
	r.immutable().set(Immutable, Finding{})
	r.report(Stall(ReplacementStopped, "cannot replace the pool: %s", why))
}

// showStoppedReplacement names the successor in status, for a plan that takes no step of the
// replacement. Claims and the ledger learn of the second pool from there.
func (p poolPlan) showStoppedReplacement() {
	if pools := p.in.BackingPools; len(pools) > 1 {
		p.Pool.Replacement = &shared.ReplacementStatus{Step: shared.StepStopped, Successor: pools[1].Name}
	}
}
