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
)

// The steps of a replacement, as status shows them.
const (
	stepCreating            = "CreatingSuccessor"
	stepWaiting             = "WaitingForSuccessor"
	stepHeld                = "WaitingForBudget"
	stepDeletingPredecessor = "DeletingPredecessor"
	stepDeletingSuccessor   = "DeletingSuccessor"
	stepStopped             = "Stopped"
)

// A replacement's calls. The journal stores these names.
const (
	callCreateSuccessor   = "replace-create"
	callStopAutoscaler    = "replace-stop-autoscaler"
	callRestoreAutoscaler = "replace-restore-autoscaler"
	callRespectPDBs       = "replace-respect-pdbs"
)

const replaceNeeds = "it needs the Create, Update and Delete management policies, and a deletionPolicy other than Orphan"

// A replacer proposes the next step of a replacement, and the ordinary updates
// wherever they cannot undo it. Each step follows from the members that GKE lists,
// so a crash loses nothing.
type replacer struct {
	poolPlan
	updates updater
	// next is the successor, if there is one.
	next     *gke.Pool
	nextLive fields.Doc
}

func (p poolPlan) replaceOrUpdate(updates updater) (err error) {
	r := replacer{poolPlan: p, updates: updates}
	if !slices.Contains(p.Pool.Members, p.Journal.Draining) || len(p.in.Members) == 1 {
		p.Journal.Draining = ""
	}
	switch len(p.in.Members) {
	case 1:
		if p.choose(r.start()...); len(p.requests) > 0 && p.Next.Step() == nil && !p.waiting && p.Pool.Replacement != nil && p.Pool.Replacement.Step == stepCreating {
			// It has not begun while it waits for a slot.
			p.Pool.Replacement = nil
		}
	case 2:
		r.next = p.in.Members[1]
		if r.nextLive, err = r.next.Doc(); err != nil {
			return err
		}
		p.choose(r.finish()...)
	default:
		p.choose(r.stop("more than two pools carry this pool's lineage; delete the ones that are not wanted")...)
	}
	if step := p.Next.Step(); step != nil && slices.Contains(step.Calls, callStopAutoscaler) {
		p.Journal.AutoscalerStopped, p.Journal.Autoscaler = true, &journal.Autoscaler{Pool: p.serving.Name, Limits: p.Live.Object(rowAutoscaling.APIPath)}
	}
	return nil
}

// serving returns the member that the object stands for: the old one, until it
// is on its way out.
func (in PoolInput) serving() *gke.Pool {
	if len(in.Members) > 1 && in.leaving(in.Members[0]) {
		return in.Members[1]
	}
	return in.Members[0]
}

// leaving also asks the operation, because a pool's status trails it.
func (in PoolInput) leaving(pool *gke.Pool) bool {
	op, w := in.Running, in.Journal.Write
	return pool.Status == gke.StatusStopping ||
		(op != nil && op.Deletes(pool.Name)) ||
		(w != nil && w.Pool == pool.Name && w.Method == fields.DeleteNodePool && w.Operation != "")
}

func (r replacer) needed() bool { return len(r.Changes.with(fields.Replace)) > 0 }

func (r replacer) wanted() bool {
	return r.in.Disruption.ReplacePolicy == shared.ReplaceCreateBeforeDelete
}

// builtForSpec reports whether a member is a successor for today's immutable fields.
func (r replacer) builtForSpec(member *gke.Pool) bool {
	return generationOf(member, r.in.Name.Pool) > 0 && member.OwnLabels[shared.LabelSpecHash] == immutableHash(r.Spec)
}

// start is for a pool that has no successor.
func (r replacer) start() []candidate {
	if !r.needed() || !r.wanted() || !r.in.Policy.Update {
		return r.keepServing()
	}
	// The successor would have what is halted, or be refused for its version.
	if r.rollsWait || r.Changes.Any(Ahead) || r.brought().Any(Unaccepted) {
		r.immutable().set(Ahead, Finding{})
		return r.keepServing()
	}
	request, err := r.successor()
	switch {
	case !r.in.Policy.Allows(gate.Replace):
		return r.stop(replaceNeeds)
	case r.builtForSpec(r.serving) && !builtForOtherValues(r.Changes):
		// Another successor would come out the same, and so on for ever.
		return r.stop("this pool was built for the same spec and still differs; correct the fields")
	case err != nil:
		return r.stop(err.Error())
	case r.Changes.Any(Invalid):
		return r.stop("the spec is invalid")
	case slices.ContainsFunc(r.in.Listed, func(p *gke.Pool) bool { return p.Name == request.Target.PoolID() }):
		r.nameTaken = true
		return r.stop("another pool has the successor's name, " + request.Target.PoolID() + "; delete that pool if nothing needs it, or revert the fields")
	case r.size == nil:
		return r.stop("the pool's size is unknown; see status.capacity.message")
	}
	r.show(stepCreating)
	r.Pool.Replacement.Successor = request.Target.PoolID()
	r.outstanding = append(r.outstanding, callCreateSuccessor)
	// What can change in place does so first, and so is in both pools.
	if r.Changes.Any(Due) || r.stopped != nil {
		return r.keepServing()
	}
	create := call(callCreateSuccessor, "create the successor", gate.Replace, request)
	create.changes, create.Replaces = r.brought(), r.serving.Name
	create.Reasons, create.Changes = create.changes.reasons(), r.changeIDs(create.changes)
	// A successor that cannot be created must not keep the pool from growing.
	return append(r.unlessIneffective(create), r.updates.propose()...)
}

// finish is for a pool that has its successor.
func (r replacer) finish() []candidate {
	old, next := r.in.Members[0], r.next
	// Its history counts how often the successor has been built.
	r.outstanding = append(r.outstanding, callCreateSuccessor)
	built := manifest.Compare(fields.NodePool(), r.in.Spec, r.in.ManagedFields, r.nextLive, false)
	missed := changesOf(built)
	current, differs := r.builtForSpec(next) && !builtForOtherValues(missed), len(missed.with(fields.Replace)) > 0
	r.roller.brokenSuccessor = current && broken(next) && !missed.roll()

	switch {
	case r.serving == next:
		return r.awaitDeletion(stepDeletingPredecessor, old)
	case r.in.leaving(next):
		return r.awaitDeletion(stepDeletingSuccessor, next)
	case !r.in.Policy.Allows(gate.Replace):
		return r.stop(replaceNeeds)
	case r.Journal.Draining == next.Name:
		return r.withdraw()
	case r.Journal.Draining == old.Name:
		// Its workloads may have moved already, whatever the spec says by now.
		return r.finishDrain()
	case !r.needed() && current:
		// No revert leaves this. Something else has made a pool under the old name,
		// and the successor may be the one in use.
		return r.stop(fmt.Sprintf("both %s and its successor %s match the spec; delete the one that is not wanted", old.Name, next.Name))
	case r.Changes.Any(Invalid):
		return r.stop("the spec is invalid")
	case !r.needed(), differs && !current:
		return r.withdraw()
	case !r.wanted():
		return r.stop("replacePolicy is no longer CreateBeforeDelete; restore it, or revert the fields to drop the successor")
	case differs:
		return r.stop("successor " + next.Name + " was built for this spec and still differs; correct or revert the fields")
	case r.outdated(built, missed):
		return r.withdraw()
	case !r.ready() && !next.Working() && missed.roll() && r.history(callCreateSuccessor).Tries == 0:
		// The spec has made a new choice since, such as of a machine that can be had.
		return r.withdraw()
	case !r.ready():
		return r.awaitSuccessor()
	}
	return r.handOver(r.updater(next, built, missed.with(fields.InPlace, fields.EvictsPods)), missed.with(fields.RollsNodes))
}

// outdated reports whether the successor was built with a value that the spec has given up
// since, and that the old pool never had. Handing over would put every pod on that value.
func (r replacer) outdated(built *manifest.Comparison, missed Changes) bool {
	if r.history(callCreateSuccessor).Tries > 0 {
		// It was built for this very spec, and another would come out the same.
		return false
	}
	rows := collect(missed.where((*Change).Rolls), func(c *Change) *fields.Field { return c.Row })
	for _, row := range built.Released() {
		// Removing a line reverts the edit that added it.
		if row.Effect == fields.RollsNodes {
			rows = append(rows, row)
		}
	}
	return slices.ContainsFunc(rows, func(row *fields.Field) bool {
		return !reflect.DeepEqual(built.Observed.Get(row.Path), r.Observed.Get(row.Path))
	})
}

// ready reports whether the successor runs every node that it aims for, or at least
// as many as the old pool does.
func (r replacer) ready() bool {
	aim := r.in.sizeOf(r.next)
	return r.next.Status == gke.StatusRunning && aim != nil && r.size != nil && r.in.running(r.next) >= min(aim.total(), r.size.total())
}

func (r replacer) awaitSuccessor() []candidate {
	next := r.next
	if broken(next) {
		return r.stop(fmt.Sprintf("successor %s is %s: %s; wait for it to recover, choose other machines, or revert the fields to drop it", next.Name, next.Status, cmp.Or(next.Problem, "GKE gives no reason")))
	}
	r.show(stepWaiting)
	if aim := r.in.sizeOf(next); aim != nil && !next.Working() {
		// Machines that cannot be had may take days, so this waits for polls.
		r.mentionWait(fmt.Sprintf("successor %s, which runs %d of its %d nodes", next.Name, r.in.running(next), aim.total()))
	} else {
		r.retryBy(r.in.Now.Add(r.in.Retry.Follow()))
	}
	return r.keepServing()
}

func (r replacer) awaitDeletion(step string, member *gke.Pool) []candidate {
	r.show(step)
	r.waitFor("pool %s to be deleted", member.Name)
	return nil
}

// unlessIneffective stops the replacement at a call that GKE keeps taking to no effect.
func (r replacer) unlessIneffective(c candidate) []candidate {
	if r.history(c.Calls[0]).NotConverging(false) {
		r.outstanding = append(r.outstanding, c.Calls...)
		r.reportStop("GKE accepts the request to " + c.verb + ", to no effect; edit the spec to try again")
		return nil
	}
	return []candidate{c}
}

// show names the step. The changes that would only disturb nodes that are about
// to go are left to the successor.
func (r replacer) show(step string) {
	r.Pool.Replacement = &shared.ReplacementStatus{Step: step}
	if r.next != nil {
		r.Pool.Replacement.Successor = r.next.Name
	}
	r.disruptive().set(Replacing, Finding{})
}

func (r replacer) disruptive() Changes {
	return r.Changes.where(func(c *Change) bool { return c.State != Invalid && c.Reason() != "" })
}

// brought returns the disruptive changes that come with the successor.
func (r replacer) brought() Changes {
	return r.disruptive().where(func(c *Change) bool { return c.Reason() != fields.ReasonResize })
}

func (r replacer) immutable() Changes { return r.disruptive().with(fields.Replace) }

// stop reports why the replacement cannot go on. In-place changes still go. Rolls
// do not, as they may be the very thing that the successor failed at.
func (r replacer) stop(why string) []candidate {
	if r.needed() && r.wanted() && r.in.Policy.Allows(gate.Replace) {
		r.disruptive().set(Replacing, Finding{})
	}
	r.reportStop(why)
	return r.keepServing()
}

func (r replacer) reportStop(why string) {
	if r.next != nil {
		r.Pool.Replacement = &shared.ReplacementStatus{Successor: r.next.Name}
	}
	if r.Pool.Replacement != nil {
		r.Pool.Replacement.Step = stepStopped
	}
	r.immutable().set(Immutable, Finding{})
	r.report(Stall(ReplacementStopped, "cannot replace the pool: %s", why))
}
