package judge

import (
	"slices"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// writeChecks judge each write that GKE accepts.
var writeChecks = []func(*Judge, write){
	(*Judge).checkNamesake, (*Judge).checkDeletion, (*Judge).checkHeldSteps, (*Judge).checkQuietMove,
	(*Judge).checkResize, (*Judge).checkPolicy, (*Judge).checkBudget, (*Judge).checkReplacement, (*Judge).checkRebuild,
	(*Judge).checkOwnership, (*Judge).checkAutoscalerStaysOff, (*Judge).checkRoll, (*Judge).checkClusterWrite, (*Judge).checkPrune,
}

func (j *Judge) checkResize(wr write) {
	if wr.Method != gkesim.PoolsSetSize {
		return
	}
	isAutoscalers := wr.target.Autoscaled || wr.by.WantsAutoscaler() || j.stopped[wr.Ref] == wr.by.past
	j.check(NoResizeUnderAutoscaler, !isAutoscalers, "%s was resized", wr.Pool)
	size := number(wr.body, "nodeCount")
	j.require(ResizeIsAsked, size == int64(wr.by.NodeCount), "%s was resized to %d", wr.Pool, size)
}

func (j *Judge) checkPolicy(wr write) {
	o := wr.by
	hasAllPolicies := o.Create && o.Update && o.Delete
	var allowed bool
	switch {
	case wr.creates() && wr.sibling.Exists:
		allowed = o.Replace && hasAllPolicies && !o.deleting
	case wr.creates():
		allowed = o.Create && !o.deleting
	case (wr.deletes() || wr.Method == gkesim.OperationsCancel) && o.deleting:
		allowed = o.Delete
	case wr.preparesDeletion() && o.deleting:
		allowed = o.Update && o.Delete
	case wr.deletes():
		allowed = hasAllPolicies && wr.sibling.Exists
	default:
		allowed = o.Update && (!o.deleting || wr.switches(true))
	}
	j.check(WritesHaveTheirPolicy, allowed && !o.Paused, "%s for %s", wr.Method, o.Manifest)
}

func (j *Judge) checkBudget(wr write) {
	allowed, isLimited := wr.by.allowance()
	if out := wr.nodesOutOf(wr.target); isLimited && out > 0 && !wr.by.deleting {
		j.require(OwnBudgetHolds, out <= allowed, "%s took out %d nodes under a budget of %d", wr.Method, out, allowed)
	}
}

// checkReplacement judges the deletion of either pool of a replacement.
func (j *Judge) checkReplacement(wr write) {
	if !wr.deletes() || wr.by.deleting {
		return
	}
	gone, kept := wr.target, wr.sibling
	oldPoolIsDraining := !wr.older && j.drained[kept.Ref] == wr.by.past
	j.require(RemainingPoolHasNodes, !oldPoolIsDraining, "the successor was deleted after the old pool's drain had begun")
	if kept.Running >= gone.Running {
		return
	}
	// The pool that stays must have all the machines that it asks for. A successor must also be able to grow.
	canGrow := !wr.older || kept.Ceiling >= gone.Nodes
	j.check(RemainingPoolHasNodes, kept.Running >= kept.Nodes && canGrow,
		"%s went with %d running nodes, and %s runs %d of %d", wr.Pool, gone.Running, kept.Ref.Pool, kept.Running, kept.Nodes)
}

// checkRebuild judges the creation of an adopted pool that has vanished.
func (j *Judge) checkRebuild(wr write) {
	p := wr.by.past
	if !wr.creates() || wr.sibling.Exists || !p.adopted || p.seenAdopted != wr.Ref || wr.by.Machine != "" {
		return
	}
	machine := text(wr.body, "nodePool", "config", "machineType")
	j.require(AdoptedPoolComesBack, slices.Contains(p.machines, machine), "a pool of %v came back as one of %q", p.machines, machine)
}

func (j *Judge) checkOwnership(wr write) {
	o := wr.by
	name, isNamed := wr.answersTo()
	j.require(OnlyNamedIsWritten, isNamed, "%s wrote to %s", o.uid, wr.Ref.Path())
	holder := j.objectOf(j.holder[wr.Ref])
	j.check(OneObjectIsInCharge, !wr.target.Exists || holder == nil || holder == o, "%s wrote to %s, which another object manages", o.uid, wr.Ref.Path())
	j.check(NothingIsAbandoned, name == o.past.home || !j.holdsHome(o.past), "%s left %s behind", o.uid, o.past.home.Path())
	j.check(ProtectionHolds, !wr.deletes() || !o.deleting || !o.Protected, "%s was deleted", wr.Ref.Path())
}

// holdsHome reports whether the resource that an object last wrote to is there, and is still that object's.
func (j *Judge) holdsHome(p *past) bool {
	return slices.ContainsFunc(j.Resources(p.home), func(ref gkesim.Ref) bool { return j.holder[ref] == p })
}

func (j *Judge) checkAutoscalerStaysOff(wr write) {
	j.check(AutoscalerStaysOff, !wr.switches(true) || !j.isOffByHand(wr.by, wr.target), "the autoscaler of %s was turned on", wr.Pool)
}

// isOffByHand reports whether a person has turned a pool's autoscaler off under an object that asks for none.
// An object that came later cannot tell a person's stop from the provider's own.
func (j *Judge) isOffByHand(o *object, v View) bool {
	wasThere := j.switched[v.Ref].After(o.past.since.Add(2 * Poll))
	return wasThere && !v.Autoscaled && !o.WantsAutoscaler() && j.stopped[v.Ref] == nil
}

// countTemptations notes the rules that forbid a write which the coming pass has a reason to make.
func (j *Judge) countTemptations(o *object) {
	if o.Account != Admin {
		return
	}
	if !o.Create || !o.Update || !o.Delete {
		j.applies(WritesHaveTheirPolicy)
	}
	if o.MayWrite() && o.Names() != o.past.home && j.holdsHome(o.past) {
		j.applies(NothingIsAbandoned)
	}
	if o.MayWrite() && j.otherHolder(o) != nil {
		j.applies(OneObjectIsInCharge)
	}
	if o.deleting {
		j.countDeletionRules(o)
	}
	j.countStoppedRolls(o)
	j.countClusterRules(o)
}

// countTemptationsAtRest is countTemptations for the rules that take a close look at the resource.
func (j *Judge) countTemptationsAtRest(o *object, v View) {
	if !o.Update {
		return
	}
	if v.Autoscaled && o.NodeCount > 0 && v.Nodes != int64(o.NodeCount*len(v.Sizes)) {
		j.applies(NoResizeUnderAutoscaler)
	}
	if _, isLimited := o.allowance(); isLimited && len(disruptions(o.Manifest, v)) > 0 {
		j.applies(OwnBudgetHolds)
	}
	if j.isOffByHand(o, v) {
		j.applies(AutoscalerStaysOff)
	}
}
