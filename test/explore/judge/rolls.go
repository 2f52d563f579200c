package judge

import (
	"slices"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// A roll is a pool's last change of machine type that GKE has accepted.
type roll struct {
	pool               gkesim.Ref
	operation, machine string
	// by is the sender, for as long as it can know of the roll. manifest is what it had then.
	by       *past
	manifest Manifest

	// edited is set once the manifest has changed at all, and superseded once its machine type has.
	edited, superseded bool
	// undoneByHand is set once a person has changed the pool's machine type in GKE.
	undoneByHand bool
	// replyLost is set if the sender cannot be sure that the operation is its own.
	replyLost bool
	// isShared is set if the request had other changes in it too, of which GKE may apply only some.
	isShared bool
	// isRepeat is set if the same manifest had had a successful roll of its own before.
	isRepeat bool

	stop stop
	// order is the annotation that asks for the stop, or "" for a cancel in GKE.
	order Order
}

// A stop is how far a person's stop of a roll has come.
type stop int

const (
	notStopped stop = iota
	// stopUnseen lasts until a pass has read the operation.
	stopUnseen
	// stopSeen lasts until a pass has read that the operation is over.
	stopSeen
	stopComplete
)

// A mixing is the series of rolls since a pool last had one kind of node.
type mixing struct {
	// by began the series, and can still know of it. It is nil if no object can.
	by *past
	// nodes is the pool's size when the series began.
	nodes int64
	// rollbackRefused and resumed together are a person's choice to leave the nodes as they are.
	rollbackRefused, resumed bool
}

// An Order is an annotation that steers a roll.
type Order string

// The orders.
const (
	Cancel   Order = "cancel"
	Resume   Order = "resume"
	Rollback Order = "rollback"
	Complete Order = "complete"
)

func (j *Judge) operationOf(r *roll) gkesim.Operation {
	all := j.sim.Operations(r.pool)
	return all[slices.IndexFunc(all, func(op gkesim.Operation) bool { return op.Name == r.operation })]
}

func (j *Judge) hasSucceeded(r *roll) bool {
	op := j.operationOf(r)
	return op.Done && op.Error == ""
}

func (j *Judge) rollsBy(p *past) (own []*roll) {
	for _, r := range j.rolls {
		if r.by == p {
			own = append(own, r)
		}
	}
	return own
}

// noteRoll remembers a write that rebuilds nodes.
func (j *Judge) noteRoll(wr write, replyLost bool) {
	if !wr.rebuildsNodes() {
		return
	}
	pool, p := wr.addressee, wr.by.past
	if last := j.mixings[pool]; !wr.target.Mixed {
		j.mixings[pool] = &mixing{by: p, nodes: j.sim.Nodes(pool)}
	} else if last != nil && last.by != p {
		last.by = nil
	}
	if wr.machine() == "" {
		return
	}

	operations := j.sim.Operations(pool)
	running := operations[slices.IndexFunc(operations, func(op gkesim.Operation) bool { return !op.Done })]
	last := j.rolls[pool]
	j.pass.roll = &roll{
		pool: pool, operation: running.Name, machine: wr.machine(), by: p, manifest: wr.by.Manifest, replyLost: replyLost,
		isShared: !wr.setsOnly("machineType"),
		isRepeat: last != nil && last.by == p && !last.isShared && !last.edited && !last.undoneByHand && j.hasSucceeded(last),
	}
	j.rolls[pool] = j.pass.roll
}

// greenNodes counts the second set of nodes of an unfinished blue-green roll. nodeCount is about the first set.
func (j *Judge) greenNodes(v View) int64 {
	m := j.mixings[v.Ref]
	if m == nil || !v.Mixed {
		return 0
	}
	if d, _ := j.sim.Get(v.Ref); at(d, "updateInfo", "blueGreenInfo", "greenInstanceGroupUrls") == nil {
		return 0
	}
	return m.nodes
}

// noteRefusal remembers a write that GKE has not accepted.
func (j *Judge) noteRefusal(wr write) {
	if m := j.mixings[wr.addressee]; m != nil && wr.Method == gkesim.PoolsRollback {
		m.rollbackRefused = true
	}
}

func (j *Judge) noteEditOfRolls(o *object) {
	for _, r := range j.rollsBy(o.past) {
		r.edited = r.edited || r.manifest != o.Manifest
		if r.machine != o.Machine {
			r.superseded, r.stop = true, notStopped
		}
	}
}

// disownRolls takes in that an object can no longer know of the rolls that it has begun.
func (j *Judge) disownRolls(p *past) {
	for _, r := range j.rollsBy(p) {
		r.by = nil
	}
	for _, m := range j.mixings {
		if m.by == p {
			m.by = nil
		}
	}
}

// CancelledByHand takes in that a person has cancelled a pool's running operation in GKE.
func (j *Judge) CancelledByHand(pool gkesim.Ref) {
	j.hasStoppedRolls = true
	if j.isCancelledAlready() {
		// A second cancel leaves no trace.
		return
	}
	if r := j.rolls[pool]; r != nil && j.canBeStopped(r) && r.stop == notStopped {
		r.stop, r.order = stopUnseen, ""
	}
	j.noteOrderForWard("")
}

// Ordered takes in that a person has set an annotation to the name of an operation.
func (j *Judge) Ordered(uid string, order Order, operation string) {
	o := j.object(uid)
	j.hindered = true
	for _, m := range j.mixings {
		m.resumed = m.resumed || (order == Resume && m.by == o.past)
	}
	for _, r := range j.rollsBy(o.past) {
		stops := order == Cancel || order == Rollback
		switch {
		case order == Resume:
			r.stop = notStopped
		case stops && r.operation == operation && o.Update && !o.Paused && r.stop == notStopped && j.canBeStopped(r):
			r.stop, r.order = stopUnseen, order
		}
	}
	j.noteOrderForWard(order)
}

func (j *Judge) canBeStopped(r *roll) bool {
	return !r.superseded && !isPastCancelling(j.sim, r.pool) && !j.operationOf(r).Done
}

func isPastCancelling(sim *gkesim.Sim, pool gkesim.Ref) bool {
	d, _ := sim.Get(pool)
	return text(d, "updateInfo", "blueGreenInfo", "phase") == "DELETING_BLUE_POOL"
}

// OperationsAreAboutToFail forgets each cancel in GKE that no pass has seen yet. The failure leaves no trace of it.
func (j *Judge) OperationsAreAboutToFail() {
	j.hasStoppedRolls = true
	for _, r := range j.rolls {
		if r.stop == stopUnseen && r.order == "" && !j.operationOf(r).Done {
			r.stop = notStopped
		}
	}
}

// withdrawOrders takes in that an object's annotations are gone. A stop stands if it needs them no more.
func (j *Judge) withdrawOrders(p *past) {
	for _, r := range j.rollsBy(p) {
		if r.order == Rollback || (r.order == Cancel && r.stop != stopComplete) {
			r.stop = notStopped
		}
	}
}

// noteStopsSeen takes in what a calm pass has learnt of the rolls that a person stopped.
func (j *Judge) noteStopsSeen(o *object) {
	if !j.pass.hasReadOperation || !o.Update {
		return
	}
	for _, r := range j.rollsBy(o.past) {
		switch {
		case r.stop == notStopped:
		case j.operationOf(r).Done:
			r.stop = stopComplete
		default:
			r.stop = stopSeen
		}
	}
}

// checkRoll judges a change of machine type by the pool's last one.
func (j *Judge) checkRoll(wr write) {
	last := j.rolls[wr.addressee]
	if last == nil || wr.machine() == "" {
		return
	}
	// A stop that comes too late leaves nothing half done.
	isStopped := last.stop != notStopped && last.by == wr.by.past && wr.target.Mixed
	j.check(StoppedRollStays, !isStopped, "%s rolled %s again", wr.by.uid, last.pool.Pool)
	if last.machine == wr.machine() {
		j.check(NoSecondRoll, j.mayRollAgain(wr.by, last, wr.target), "%s rolled %s to %s again", wr.by.uid, last.pool.Pool, last.machine)
	}
}

// mayRollAgain reports whether an object has a reason to repeat a roll.
func (j *Judge) mayRollAgain(o *object, last *roll, pool View) bool {
	switch {
	case !j.hasSucceeded(last), last.undoneByHand:
		return true
	case pool.Machine == last.machine:
		return false
	}
	// GKE has accepted the change to no effect, so the call is not converging. An edit allows one
	// more try. So does a request that was shared, or a doubt whether the operation was the object's own.
	return last.by != o.past || last.edited || last.isShared || (last.replyLost && !last.isRepeat)
}

func (j *Judge) countStoppedRolls(o *object) {
	for _, r := range j.rollsBy(o.past) {
		if r.stop != notStopped && o.Update && !o.deleting && j.sim.Mixed(r.pool) && j.operationOf(r).Done {
			j.applies(StoppedRollStays)
		}
	}
}

// checkRollsAtRest fails if an object claims to be in sync while its own roll has left two kinds of node.
func (j *Judge) checkRollsAtRest(o *object) {
	for _, pool := range j.RollablePools(o.Manifest) {
		if last := j.rolls[pool]; last != nil && o.Update && last.machine == o.Machine {
			j.appliesUnless(NoSecondRoll, j.mayRollAgain(o, last, j.Look(pool)))
		}
		if !j.sim.Mixed(pool) {
			continue
		}
		// GKE does not show that a pool is mixed, so only the object that began the roll can know.
		m := j.mixings[pool]
		cannotKnow := m == nil || m.by != o.past
		if j.appliesUnless(MixedIsNotInSync, cannotKnow || (m.rollbackRefused && m.resumed)) {
			j.check(MixedIsNotInSync, !o.claims.InSync, "%s is InSync: %s", o.uid, o.Manifest)
		}
	}
}
