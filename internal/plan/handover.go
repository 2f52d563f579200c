package plan

import (
	"fmt"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
)

// handOver moves from the old pool to a successor that runs.
func (r replacer) handOver(missed updater, lacks Changes) []candidate {
	// Every workload moves, so each change that the successor brings counts.
	deletion := r.deletion(r.serving)
	// What it was built without is a later roll's to ask for, and to fail at.
	built := r.brought().where(func(c *Change) bool { return len(lacks.at([]string{c.Row.Path})) == 0 })
	deletion.Reasons, deletion.Changes = r.brought().reasons(), r.changeIDs(built)
	if r.held(deletion) {
		return r.keepServing()
	}
	// We may not resize an autoscaled pool, so one that is too small is built
	// again. A pool that keeps growing is chased only once.
	have := r.in.sizeOf(r.next)
	shrunk := have.total() < int64(r.nextLive.Number(rowInitialNodeCount.APIPath))*int64(len(have))
	if have.total() < r.nodesToTakeOver(r.size.total()) && (shrunk || !r.canGrow() || r.history(callCreateSuccessor).Successes < 2) {
		return r.withdraw()
	}
	r.show(stepDeletingPredecessor)

	// Pods may need the labels and taints that the successor has missed.
	missed.classify()
	r.outstanding = append(r.outstanding, missed.changes.callNames()...)
	if missed.changes.Any(Due, Failing) {
		r.Findings = append(r.Findings, missed.changes.in(Failing).explained("cannot update %s on the successor: %s")...)
		return missed.propose()
	}
	return r.retire(deletion)
}

// nodesToTakeOver returns how many nodes the successor needs to take over from so many.
func (r replacer) nodesToTakeOver(nodes int64) int64 {
	if sizedByKind(r.nextLive) {
		return int64(sizeToSucceed(nodes, r.nextLive))
	}
	return nodes
}

// canGrow reports whether the successor's autoscaler may take it to the old pool's size.
func (r replacer) canGrow() bool {
	return autoscaled(r.nextLive) && ceiling(r.nextLive) >= r.nodesToTakeOver(r.size.total())
}

// retire deletes the old pool.
func (r replacer) retire(deletion candidate) []candidate {
	// GKE refuses a flex-start pool without its autoscaler, so that one stays on.
	if autoscaled(r.Live) && r.stopped == nil && !startsEmpty(r.Live) {
		// Or it would add nodes for the very pods that the deletion evicts.
		return r.unlessIneffective(r.setAutoscaling(callStopAutoscaler, gate.Replace, fields.Doc{rowAutoscaling.Switch: false}))
	}
	return r.drain(r.serving, r.Live, deletion)
}

// finishDrain tries a deletion of the old pool again, after one that failed.
func (r replacer) finishDrain() []candidate {
	deletion := r.deletion(r.serving)
	switch {
	case !r.ready():
		return r.awaitSuccessor()
	case r.in.running(r.next) < r.nodesToTakeOver(r.in.running(r.serving)) && !r.canGrow():
		return r.stop(fmt.Sprintf("%s was partly drained, and successor %s has too few nodes to take over; add nodes to it, or delete either pool", r.serving.Name, r.next.Name))
	case r.held(deletion):
		return r.keepServing()
	}
	r.show(stepDeletingPredecessor)
	return r.retire(deletion)
}

// withdraw deletes a successor that is not wanted, so that there are never three.
func (r replacer) withdraw() []candidate {
	deletion := r.deletion(r.next)
	if kept, dropped := r.in.running(r.serving), r.in.running(r.next); kept < dropped && (r.size == nil || kept < r.size.total()) {
		return r.stop(fmt.Sprintf("successor %s is no longer wanted, but runs %d nodes while %s lacks some of its own; wait for those, or delete either pool", r.next.Name, dropped, r.serving.Name))
	}
	if r.held(deletion) {
		return r.keepServing()
	}
	r.show(stepDeletingSuccessor)
	if r.stopped != nil {
		return r.giveBack()
	}
	if r.next.Status == gke.StatusProvisioning {
		r.waitFor("pool %s, which is %s", r.next.Name, r.next.Status)
	}
	return r.drain(r.next, r.nextLive, deletion)
}

func (r replacer) deletion(member *gke.Pool) candidate {
	return call(journal.CallDeleteMember, "delete pool "+member.Name, gate.Replace, gke.Request{Method: fields.DeleteNodePool, Target: r.in.nameOf(member)})
}

// held asks the gate ahead of time, so that nothing is prepared for a deletion
// that could not follow.
func (r replacer) held(deletion candidate) bool {
	admitted, hold := gate.Admit(deletion.Step, r.rules)
	due := !r.in.Now.Before(r.history(deletion.Calls[0]).RetryAt)
	switch {
	case hold == nil && due:
		// The slot must outlast the calls that prepare the deletion.
		r.request(admitted.Step().Slot)
		r.keepsRequests = admitted.Step().Slot != nil
		return false
	case hold == nil, hold.Law == gate.ByRollout && !due:
		return false
	case hold.Law == gate.ByRollout:
		return r.heldByPolicy(deletion, hold)
	}
	r.Pool.Replacement = &shared.ReplacementStatus{Step: stepHeld, Successor: r.next.Name}
	// If the hold has no end, the old pool stays, and may as well be rolled.
	if deletion.changes = r.immutable(); !hold.Until.IsZero() && r.needed() {
		deletion.changes = r.disruptive()
	}
	r.noteHold(deletion, hold)
	return true
}

func (r replacer) heldByPolicy(deletion candidate, hold *gate.Hold) bool {
	r.request(&hold.SlotRequest)
	r.show(stepHeld)
	r.keepsRequests, deletion.changes = true, r.brought()
	r.noteRolloutHold(deletion, hold)
	// An answer that is a moment away is no reason to turn the autoscaler back on.
	r.waiting = r.waiting || (hold.Undecided && r.stopped != nil)
	return true
}

// keepServing is for an old pool that may have to serve for a long time yet.
func (r replacer) keepServing() []candidate { return append(r.giveBack(), r.updates.propose()...) }

// drain deletes a member. GKE ignores PodDisruptionBudgets unless told not to, and
// even then waits for them for one hour at most.
// A broken successor is not told, as it may not take an update.
func (r replacer) drain(member *gke.Pool, live fields.Doc, deletion candidate) []candidate {
	if live.Flag(rowRespectPDBs.APIPath) || (member == r.next && member.Status != gke.StatusRunning) {
		return r.unlessIneffective(deletion)
	}
	return r.unlessIneffective(r.respectPDBs(callRespectPDBs, gate.Replace, member, live))
}
