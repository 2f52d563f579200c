package plan

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/replace"
)

// This file finds the phase of a replacement, and the event in that phase. The table in package
// replace gives the action for the two, and replaceactions.go carries it out.
//
// A successor carries three resource labels: the external name, which is its lineage; how many
// replacements have led to it, which is its generation; and a hash of the spec's immutable fields.

// The calls of a replacement. The journal stores these names.
const (
	callCreateSuccessor   = "replace-create"
	callStopAutoscaler    = "replace-stop-autoscaler"
	callRestoreAutoscaler = "replace-restore-autoscaler"
	callRespectPDBs       = "replace-respect-pdbs"
)

// A replacer proposes the next step of a replacement, along with the ordinary updates that cannot undo it.
type replacer struct {
	poolPlan
	// updates is the updater of the serving pool.
	updates updater
	// successor is nil unless there are exactly two backing pools.
	successor *successor
}

// A successor is the newer of two backing pools, compared with the spec.
type successor struct {
	*gke.Pool
	comparison *manifest.Comparison
	// lacks are the changes that the successor needs in order to match the spec.
	lacks Changes
	// isCurrent is set if the successor was built for the values that the spec has today, in the
	// fields that GKE cannot change.
	isCurrent bool
}

// A situation is an event of a replacement, with what its action needs to know.
type situation struct {
	event replace.Event
	// why is set for Stuck. It completes "cannot replace the pool:".
	why string
	// nameTaken is set if the replacement is Stuck because another pool has the successor's name.
	nameTaken bool
	// blueprint is set for Needed.
	blueprint blueprint
	// deletion is that of the pool which is to go next, and hold is the gate's refusal of it, if any.
	deletion candidate
	hold     *gate.Hold
	// drain is set if we take the pods off that pool ourselves.
	drain *drainJob
	// granted are the slots that the policies have given for deletions. They must outlast the calls that prepare a deletion.
	granted []*shared.SlotRequest
}

func stuck(format string, args ...any) situation {
	return situation{event: replace.Stuck, why: fmt.Sprintf(format, args...)}
}

const (
	lacksPolicies = "it needs the Create, Update and Delete management policies, and a deletionPolicy other than Orphan"
	invalidSpec   = "the spec is invalid"
)

// replaceOrUpdate chooses the next step for a pool that exists.
func (p poolPlan) replaceOrUpdate(updates updater) error {
	pools := p.in.BackingPools
	// Journal.Draining names a pool whose deletion GKE once took. That matters only while it has another pool beside it.
	isDraining := func(pool *gke.Pool) bool { return pool.Name == p.Journal.Draining }
	if len(pools) == 1 || !slices.ContainsFunc(pools, isDraining) {
		p.Journal.Draining = ""
	}
	r := replacer{poolPlan: p, updates: updates}
	if len(pools) == 2 {
		if err := r.compareSuccessor(pools[1]); err != nil {
			return err
		}
		if p.whyGKEDrains() == "" && p.in.Policy.Allows(gate.Replace) {
			p.openDrain()
			r.noteFieldsOfDrain()
		}
	}

	phase := r.phase()
	found := r.examine(phase)
	action := replace.Next(phase, found.event).Action
	p.choose(r.act(phase, action, found)...)

	next := p.Next.Step()
	waitsForSlot := next == nil && !p.waiting && len(p.slots.requests) > 0
	if action == replace.CreateSuccessor && (waitsForSlot || p.judged.holdsStep) {
		// The replacement has not begun, so status shows none.
		p.Pool.Replacement = nil
	}
	return nil
}

func (r *replacer) compareSuccessor(pool *gke.Pool) error {
	live, err := pool.Doc()
	if err != nil {
		return err
	}
	const skipDefaultPool = false // That is only for a Cluster.
	s := &successor{Pool: pool, comparison: manifest.Compare(r.in.Table, r.in.Spec, r.in.ManagedFields, live, skipDefaultPool)}
	s.lacks = changesOf(s.comparison)
	// A control plane that moves on in mid-replacement is no reason to start again.
	r.applyRollBy(s.lacks.where(func(c *Change) bool { return !r.follows || c.Row.Path != rowVersion.Path }))
	// The hash leaves out fields that need a new pool only for some values, such as a machine type of another architecture.
	s.isCurrent = r.wasBuiltForSpec(pool) && !builtForOtherValues(s.lacks)
	r.successor = s

	// A broken successor counts as a failure of the spec's values, unless the spec has moved on from those that it has.
	r.roller.successorIsBroken = s.isCurrent && isBroken(pool) && !s.lacks.rollNodes()
	// The history of this call counts how often the successor has been built, so it must stay in the journal.
	r.outstanding = append(r.outstanding, callCreateSuccessor)
	return nil
}

// serving returns the backing pool that the object stands for. That is the old pool, until GKE is deleting it.
func (in *Input) serving() *gke.Pool {
	if len(in.BackingPools) > 1 && in.isBeingDeleted(in.BackingPools[0]) {
		return in.BackingPools[1]
	}
	return in.BackingPools[0]
}

// isBeingDeleted reports whether GKE is deleting a pool. A pool's status trails the operation, so that is asked too.
func (in *Input) isBeingDeleted(pool *gke.Pool) bool {
	write := in.Journal.Write
	gkeTookOurDeletion := write != nil && write.Pool == pool.Name && write.Method == fields.DeleteNodePool && write.Operation != ""
	return pool.Status == gke.StatusStopping || (in.Running != nil && in.Running.Deletes(pool.Name)) || gkeTookOurDeletion
}

func isBroken(pool *gke.Pool) bool { return pool.Status != gke.StatusRunning && !pool.IsBusy() }

func (r replacer) phase() replace.Phase {
	pools := r.in.BackingPools
	if len(pools) != 2 {
		return replace.PhaseOf(len(pools), replace.NotBegun, replace.NotBegun)
	}
	return replace.PhaseOf(len(pools), r.deletionOf(pools[0]), r.deletionOf(pools[1]))
}

func (r replacer) deletionOf(pool *gke.Pool) replace.Deletion {
	switch {
	case r.in.isBeingDeleted(pool):
		return replace.Running
	case r.Journal.Draining == pool.Name:
		return replace.Interrupted
	}
	return replace.NotBegun
}

// examine finds the event in a phase. It changes nothing but the progress of a drain.
func (r replacer) examine(phase replace.Phase) situation {
	switch {
	case phase == replace.OnePool:
		return r.examineOnePool()
	case phase == replace.TooManyPools:
		return stuck("more than two pools carry this pool's lineage; delete the ones that are not wanted")
	case slices.ContainsFunc(r.in.BackingPools, r.in.isBeingDeleted):
		return situation{event: replace.DeletionRunning}
	case !r.in.Policy.Allows(gate.Replace):
		return stuck(lacksPolicies)
	case phase == replace.SuccessorGoing:
		return r.examineWithdrawal(situation{})
	case phase == replace.OldPoolGoing:
		return r.examineInterruptedHandover()
	case r.course() == replace.Cancelled:
		return situation{event: replace.Halted}
	case r.course() == replace.Undone:
		return r.examineWithdrawal(situation{})
	}
	return r.examineTwoPools()
}

// needsNewPool reports whether the serving pool differs from the spec in a field that GKE cannot change.
func (r replacer) needsNewPool() bool { return len(r.Changes.with(fields.Replace)) > 0 }

// wasBuiltForSpec reports whether a pool is a successor whose label has the hash of today's spec.
func (r replacer) wasBuiltForSpec(pool *gke.Pool) bool {
	return replace.Generation(pool, r.in.externalName()) > 0 && pool.OwnLabels[shared.LabelSpecHash] == immutableHash(r.Spec)
}

func (r replacer) examineOnePool() situation {
	if !r.needsNewPool() || !r.mayReplace() || !r.in.Policy.Update {
		return situation{event: replace.NotNeeded}
	}
	// A change is Postponed if it waits for the control plane, or for the end of a maintenance exclusion.
	if r.Changes.Any(Postponed) || r.wouldBringHeldChange() {
		return situation{event: replace.Postponed}
	}

	blueprint, err := r.designSuccessor()
	switch {
	case !r.in.Policy.Allows(gate.Replace):
		return stuck(lacksPolicies)
	case r.wasBuiltForSpec(r.serving) && !builtForOtherValues(r.Changes):
		// Another successor would come out the same, and so on for ever.
		return stuck("this pool was built for the same spec and still differs; correct the fields")
	case err != nil:
		return stuck("%s", err)
	case r.Changes.Any(Invalid):
		return stuck(invalidSpec)
	case slices.ContainsFunc(r.in.Listed, func(pool *gke.Pool) bool { return pool.Name == blueprint.name }):
		found := stuck("another pool has the successor's name, %s; delete that pool if nothing needs it, or revert the fields", blueprint.name)
		found.nameTaken = true
		return found
	case r.size == nil:
		return stuck("the pool's size is unknown; see status.capacity.message")
	}
	return situation{event: replace.Needed, blueprint: blueprint}
}

// wouldBringHeldChange asks the gate whether a successor would have a value that is halted, or that waits for a token.
func (r replacer) wouldBringHeldChange() bool {
	_, hold := gate.Admit(r.creation(gke.Request{Method: fields.CreateNodePool, Target: r.in.Target}).Step, r.facts())
	return hold != nil && (hold.Law == gate.ByHalt || hold.Law == gate.ByAcceptance)
}

func (r replacer) examineTwoPools() situation {
	s := r.successor
	needsAnotherSuccessor := len(s.lacks.with(fields.Replace)) > 0
	// Any edit of the spec wipes the calls' histories, so the creation has a history only until the next edit.
	editedSinceCreation := r.history(callCreateSuccessor).Tries == 0

	switch {
	case !r.needsNewPool() && s.isCurrent && !r.isSuccessorKnownToBeSpare():
		// A revert would leave the successor differing. So someone has made a new pool under the old name, and the successor may be the one in use.
		return stuck("both %s and its successor %s match the spec; delete the one that is not wanted", r.serving.Name, s.Name)
	case r.Changes.Any(Invalid):
		return stuck(invalidSpec)
	case !r.needsNewPool():
		// The edit has been reverted.
		return r.examineWithdrawal(situation{})
	case needsAnotherSuccessor && !s.isCurrent:
		// The edit has been changed to other values.
		return r.examineWithdrawal(situation{})
	case !r.mayReplace():
		return stuck("replacePolicy is no longer CreateBeforeDelete; restore it, or revert the fields to drop the successor")
	case needsAnotherSuccessor:
		return stuck("successor %s was built for this spec and still differs; correct or revert the fields", s.Name)
	case editedSinceCreation && r.successorHasAbandonedValue():
		return r.examineWithdrawal(situation{})
	case editedSinceCreation && !r.successorIsReady() && !s.IsBusy() && s.lacks.rollNodes():
		// The successor cannot get its nodes, and the spec has made a new choice, such as of a machine that can be had.
		return r.examineWithdrawal(situation{})
	case r.Journal.Drain.IsOf(r.serving.Name) && !isBroken(s.Pool):
		// The successor may be growing for the pods that have come.
		return r.examineHandover()
	case !r.successorIsReady():
		return r.examineUnreadySuccessor()
	}
	return r.examineHandover()
}

// isSuccessorKnownToBeSpare is for a successor that has the spec's immutable values, beside an old pool that has them too. It
// reports whether the successor was built for a roll, which has since been reverted or left to GKE.
func (r replacer) isSuccessorKnownToBeSpare() bool {
	wasBuiltForRoll := r.Journal.Drain != nil && len(r.Journal.Drain.Fields) > 0
	lacksWhatSuccessorHas := r.Changes.paced() && !r.successor.lacks.paced()
	return wasBuiltForRoll || lacksWhatSuccessorHas || (r.rollsByReplacement() && r.successorHasAbandonedValue())
}

// successorHasAbandonedValue reports whether the successor was built with a value that the spec has
// given up since, and that the old pool never had. Handing over would put every pod on that value.
func (r replacer) successorHasAbandonedValue() bool {
	ofSuccessor, ofOldPool := r.successor.comparison, r.Comparison
	rows := collect(r.successor.lacks.where((*Change).Rolls), func(c *Change) *fields.Field { return c.Row })
	// Removing a line from the spec reverts the edit that added it. Released lists such fields.
	for _, row := range ofSuccessor.Released() {
		if row.Effect == fields.RollsNodes {
			rows = append(rows, row)
		}
	}
	return slices.ContainsFunc(rows, func(row *fields.Field) bool {
		return !reflect.DeepEqual(ofSuccessor.Observed.Get(row.Path), ofOldPool.Observed.Get(row.Path))
	})
}

// successorIsReady reports whether the successor runs every node that it aims for, or at least as many as the old
// pool has. If the old pool has grown, the successor may aim too low; see successorIsTooSmall.
func (r replacer) successorIsReady() bool {
	s := r.successor
	aim := r.in.SizeOf(s.Pool)
	if s.Status != gke.StatusRunning || aim == nil || r.size == nil {
		return false
	}
	return r.in.RunningNodes(s.Pool) >= min(aim.Total(), r.size.Total())
}

func (r replacer) examineUnreadySuccessor() situation {
	if s := r.successor; isBroken(s.Pool) {
		return stuck("successor %s is %s: %s; wait for it to recover, choose other machines, or revert the fields to drop it",
			s.Name, s.Status, cmp.Or(s.Problem, "GKE gives no reason"))
	}
	return situation{event: replace.SuccessorNotReady}
}

// examineHandover is for a successor that is ready, beside an old pool whose deletion has not begun.
func (r replacer) examineHandover() situation {
	deletion := r.deletion(r.serving)
	// Every pod moves, so budgets weigh the deletion as each change that the successor brings.
	deletion.Reasons = r.brought().reasons()
	// A change that the successor was built without is left to a later roll, which asks for its own slot.
	built := r.brought().where(func(c *Change) bool { return len(r.successor.lacks.at([]string{c.Row.Path})) == 0 })
	deletion.Changes = r.changeIDs(built)

	r.foreseeDrain(r.serving, gate.Replace, deletion.Reasons)
	found := r.examineOldPoolsPods(deletion)
	hasBegun := r.Journal.Drain.IsOf(r.serving.Name)
	if found.event != replace.DeletionHeld && !hasBegun && r.successorIsTooSmall() {
		found.drain = nil
		return r.examineWithdrawal(found)
	}
	return found
}

// examineOldPoolsPods finds whether our own drain must come before the old pool's deletion, and whether the gate holds either.
func (r replacer) examineOldPoolsPods(deletion candidate) situation {
	found := situation{event: replace.SuccessorReady}
	if r.whyGKEDrains() == "" {
		found.drain = new(r.newDrainJob(r.serving, r.successor.Pool, gate.Replace, deletion))
		deletion = found.drain.deletion
		if !r.isDrained(*found.drain) {
			found.event = replace.PodsOnOldPool
		}
	}
	return r.consultGate(found, deletion)
}

// successorIsTooSmall reports whether the successor must be built again, since we may not resize an autoscaled pool.
func (r replacer) successorIsTooSmall() bool {
	size := r.in.SizeOf(r.successor.Pool)
	if size.Total() >= r.nodesToTakeOver(r.size.Total()) {
		return false
	}
	zones := int64(len(size))
	createdWith := int64(r.successor.comparison.Live.Number(rowInitialNodeCount.APIPath)) * zones
	// If its autoscaler shrinks each successor, the creation stops as not converging after the third.
	hasShrunk := size.Total() < createdWith
	// If the old pool keeps growing, the second successor is good enough. Its autoscaler adds the rest.
	successorsCreated := r.history(callCreateSuccessor).Successes
	isFirstSuccessor := successorsCreated <= 1
	return hasShrunk || !r.successorCanGrow() || isFirstSuccessor
}

// nodesToTakeOver returns how many nodes the successor needs in order to take over from so many.
// That is as many, except for a TPU slice, whose size is fixed, and a flex-start or queued pool, which starts empty.
func (r replacer) nodesToTakeOver(nodes int64) int64 {
	if live := r.successor.comparison.Live; sizedByKind(live) {
		return int64(sizeToTakeOver(nodes, live))
	}
	return nodes
}

// successorCanGrow reports whether the successor's autoscaler may take it to the old pool's size.
func (r replacer) successorCanGrow() bool {
	live := r.successor.comparison.Live
	return autoscaled(live) && ceiling(live) >= r.nodesToTakeOver(r.size.Total())
}

// examineInterruptedHandover is for an old pool whose deletion GKE has begun, and failed at.
func (r replacer) examineInterruptedHandover() situation {
	if !r.successorIsReady() {
		return r.examineUnreadySuccessor()
	}
	hasTooFew := r.in.RunningNodes(r.successor.Pool) < r.nodesToTakeOver(r.in.RunningNodes(r.serving))
	if hasTooFew && !r.successorCanGrow() {
		return stuck("%s was partly drained, and successor %s has too few nodes to take over; add nodes to it, or delete either pool",
			r.serving.Name, r.successor.Name)
	}
	// The deletion names no changes this time. The pods have begun to move, so only the budgets for a replacement as such apply.
	// The old pool's Nodes may have been given back meanwhile, and so have pods again.
	return r.examineOldPoolsPods(r.deletion(r.serving))
}

// examineWithdrawal is for a successor that is not wanted. It is deleted before another is
// created, so that there are never three pools. sofar may hold a slot to keep.
func (r replacer) examineWithdrawal(sofar situation) situation {
	inOldPool, inSuccessor := r.in.RunningNodes(r.serving), r.in.RunningNodes(r.successor.Pool)
	oldPoolLacksNodes := r.size == nil || inOldPool < r.size.Total()
	if oldPoolLacksNodes && inOldPool < inSuccessor {
		// The old pool's pods may be running on the successor.
		found := stuck("successor %s is no longer wanted, but runs %d nodes while %s lacks some of its own; wait for those, or delete either pool",
			r.successor.Name, inSuccessor, r.serving.Name)
		found.granted = sofar.granted
		return found
	}

	sofar.event = replace.SuccessorUnwanted
	r.foreseeDrain(r.successor.Pool, gate.DrainBack, nil)
	deletion := r.deletion(r.successor.Pool)
	if r.whyGKEDrains() != "" || inSuccessor == 0 {
		return r.consultGate(sofar, deletion)
	}
	if r.course() == replace.Undone {
		// Nothing holds a rollback. A pod that finds no room is awaited, and named.
		deletion.move = &move{}
	}
	sofar.drain = new(r.newDrainJob(r.successor.Pool, r.serving, gate.DrainBack, deletion))
	if r.phase() == replace.TwoPools && !r.isDrained(*sofar.drain) {
		sofar.event = replace.PodsOnSuccessor
		return sofar
	}
	return r.consultGate(sofar, sofar.drain.deletion)
}

// consultGate asks about a deletion ahead of time, so that nothing is prepared for a deletion
// that could not follow. If the gate holds the deletion, the event becomes DeletionHeld.
func (r replacer) consultGate(found situation, deletion candidate) situation {
	found.deletion = deletion
	admitted, hold := r.admit(deletion)
	needsOnlyASlot := hold == nil || hold.Law == gate.ByRollout
	switch {
	case needsOnlyASlot && r.isBackingOff(deletion):
		// The event stands, and choose keeps the deletion back. It asks for a slot once its backoff is over.
	case hold != nil:
		found.event, found.hold = replace.DeletionHeld, hold
	case admitted.Step().Slot != nil:
		found.granted = append(found.granted, admitted.Step().Slot)
	}
	return found
}

func (r replacer) creation(request gke.Request) candidate {
	c := call(callCreateSuccessor, "create the successor", gate.Replace, request)
	c.makes, c.move = r.brought(), r.moveOfReplacement(request.Body.Object("nodePool"))
	c.Replaces, c.Brings = r.serving.Name, c.makes.paths()
	c.Reasons, c.Changes = c.makes.reasons(), r.changeIDs(c.makes)
	if r.whyGKEDrains() == "" {
		c.DrainsAtOnce, c.move.isDrained = r.nodesAtOnce(r.serving, c.Reasons), true
	}
	return c
}

func (r replacer) deletion(pool *gke.Pool) candidate {
	request := gke.Request{Method: fields.DeleteNodePool, Target: r.in.PoolName(pool)}
	c := call(journal.CallDeleteBackingPool, "delete pool "+pool.Name, gate.Replace, request)
	c.move = r.moveOfPoolDeletion(pool)
	return c
}

// disruptive returns the changes that would take nodes out of the old pool, or that need a new pool.
// Exactly those have a reason by which budgets match them.
func (r replacer) disruptive() Changes {
	return r.Changes.where(func(c *Change) bool { return c.State != Invalid && c.Reason() != "" })
}

// brought returns the disruptive changes that a successor is built with. It gets the old pool's size, and so brings no resize.
func (r replacer) brought() Changes {
	return r.disruptive().where(func(c *Change) bool { return c.Reason() != fields.ReasonResize })
}

// immutable returns the changes that need a new pool.
func (r replacer) immutable() Changes { return r.disruptive().with(fields.Replace) }
