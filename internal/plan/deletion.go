package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/roll"
)

// planDeletion is for a deleted NodePool whose pool is still there. A pool that
// stays, for whatever reason, gets its autoscaler and its Nodes back.
func (p poolPlan) planDeletion() {
	if p.in.FirstSight {
		changes := changesOf(p.Comparison)
		if p.Pool.Capacity.SizeOwner == shared.SizeOwnerSpec {
			changes = append(changes, sizeChange(p.Sides, p.size)...)
		}
		p.holdStranger(changes, true)
	}
	p.dispose()
	switch {
	case p.Disposal == HandOver:
		p.leavesResource, p.drain.isLeftAlone = true, true
	case p.Disposal == AwaitSync:
		// An heir would go on with a replacement, so the autoscaler and the Nodes stay as they are for now.
		p.drain.isLeftAlone = true
	case p.Disposal != Destroy:
		p.choose(p.restoreAutoscaler()...)
	case p.awaitsFinalizers():
		p.choose(p.restoreAutoscaler()...)
		p.awaitFinalizers()
	default:
		if !p.in.IsProtected() {
			p.roller.cancel(gate.Delete)
		}
		steps := p.proposeDeletion()
		if !p.drain.isWanted {
			steps = append(steps, p.restoreAutoscaler()...)
		}
		p.choose(steps...)
	}
}

// proposeDeletion takes one backing pool at a time, whatever its status: a broken pool must still go.
func (p poolPlan) proposeDeletion() []candidate {
	for _, pool := range slices.Backward(p.in.BackingPools) {
		if pool.Status == gke.StatusStopping {
			p.holdDrain(pool, nil)
			continue
		}
		deletion := call(journal.CallDelete, "delete the node pool", gate.Delete, gke.Request{Method: fields.DeleteNodePool, Target: p.in.PoolName(pool)})
		deletion.move = p.moveOfDeletion()
		if p.in.IsProtected() {
			return []candidate{deletion}
		}
		p.foreseeDrain(pool, gate.PrepareDeletion, nil)
		if !p.drainsBeforeDeleting(pool) {
			return p.afterRespectingPDBs(pool, deletion)
		}
		job := p.newDrainJob(pool, nil, gate.PrepareDeletion, deletion)
		if !p.isDrained(job) {
			return p.proposeDrain(job)
		}
		p.holdDrain(pool, nil)
		return p.afterRespectingPDBs(pool, job.deletion)
	}
	p.waitFor("the pool, which is %s", gke.StatusStopping)
	return nil
}

// drainsBeforeDeleting reports whether we move the pods off a deleted object's pool ourselves.
func (p poolPlan) drainsBeforeDeleting(pool *gke.Pool) bool {
	in := p.in
	hasNowhereToGo := len(in.Listed) <= 1 || in.ClusterObject.DeletionBegun || p.awaitsClusterObject()
	if hasNowhereToGo || WaivesPDBs(in.Spec) || in.areEmpty([]*gke.Pool{pool}) {
		return false
	}
	why := p.whyGKEDrains()
	if why != "" && in.Policy.Allows(gate.PrepareDeletion) {
		p.noteDrainByGKE(pool, why)
	}
	return why == ""
}

// awaitsClusterObject reports whether the pool's Cluster was deleted too, and may yet delete its cluster or hand it over.
func (p *Plan) awaitsClusterObject() bool {
	return p.Input.ClusterObject.Fate == object.ClusterGoes && p.Input.Now.Before(p.clusterDecidesBy())
}

// clusterDecidesBy returns when a Cluster that was deleted in the same sync has had its own wait.
func (p *Plan) clusterDecidesBy() time.Time {
	return p.Input.Deletion.Seen.Add(2 * SyncWait(p.Input.Retry.Poll))
}

// afterRespectingPDBs proposes a deletion, or first the update that makes GKE respect
// PodDisruptionBudgets during it. By default GKE evicts every pod at once.
func (p poolPlan) afterRespectingPDBs(pool *gke.Pool, deletion candidate) []candidate {
	size, cluster := p.in.SizeOf(pool), p.in.ClusterObject
	switch {
	case WaivesPDBs(p.in.Spec):
		return []candidate{deletion}
	case size != nil && size.Total() == 0 && p.in.RunningNodes(pool) == 0, cluster.DeletionBegun:
		// The pool has no pods, or they have nowhere to go.
		return []candidate{deletion}
	case p.awaitsClusterObject():
		// An heir may yet take the cluster over, and the pods then need a drain. But if
		// the cluster goes, waiting for one would only hold its deletion up for an hour.
		p.mentionWait(cluster.Name + ", which was deleted too, to delete its cluster or hand it over")
		p.retryBy(p.clusterDecidesBy())
		p.retrySoon()
		return nil
	case RespectsPDBs(pool):
		return []candidate{deletion}
	case !p.in.Policy.Allows(gate.PrepareDeletion):
		return p.unprotected(deletion, "managementPolicies do not allow the update that asks for that")
	}

	name := callPrepareDeletion + "/" + pool.Name
	h := p.history(name)
	wentWrong := h.Result == journal.Refused || h.Result == journal.Failed || h.NotConverging(false)
	const wayOut = "to delete the pool without that, set " + respectPDBsField + " to false"
	switch {
	case wentWrong && MayRefuseUpdates(pool):
		return p.unprotected(deletion, "GKE does not take an update of the pool in its present state")
	case h.NotConverging(false):
		p.report(Stall(NotConverging, "GKE accepts the request to respect PodDisruptionBudgets, to no effect; %s", wayOut))
		return nil
	}
	c := p.respectPDBs(name, gate.PrepareDeletion, pool)
	c.verb += " (" + wayOut + ")"
	// Nothing is prepared for a deletion that could not follow.
	c.move = deletion.move
	return []candidate{c}
}

const (
	callPrepareDeletion = "delete-respect-pdbs"
	respectPDBsField    = "nodeDrainConfig[0].respectPdbDuringNodePoolDeletion"
)

// respectPDBs proposes the update that makes GKE respect PodDisruptionBudgets when it deletes a pool.
func (p poolPlan) respectPDBs(name string, purpose gate.Purpose, pool *gke.Pool) candidate {
	c := call(name, "make pool "+pool.Name+" respect PodDisruptionBudgets", purpose, RequestToRespectPDBs(p.in.PoolName(pool), pool))
	c.Etag, c.Summary = pool.Etag, "waiting up to an hour for PodDisruptionBudgets when it is deleted"
	return c
}

// unprotected proposes a deletion that will not respect PodDisruptionBudgets, and says why not.
func (p poolPlan) unprotected(deletion candidate, why string) []candidate {
	p.report(Finding{Severity: Note, Reason: UnprotectedDrain, Field: rowRespectPDBs.Path, Message: "The pool is deleted without regard for PodDisruptionBudgets, as " + why})
	return []candidate{deletion}
}

// leave lets an object go that leaves its pool running, but not before it has restored an autoscaler
// that it stopped, and given back Nodes that it marked. It reports what stays unfinished.
func (p poolPlan) leave() {
	if p.sendsRelease() || p.mayYetReleaseNodes() {
		p.retrySoon()
		return
	}
	owes := p.Journal.AutoscalerStopped && (p.waiting || len(p.restoreAutoscaler()) > 0)
	if owes && p.in.Policy.Allows(gate.RestoreAutoscaler) {
		return
	}
	p.leavesResource = true
	if what := Unfinished(p.Pool.BackingPools, p.Journal); what != "" {
		p.report(Stall(LeftBehind, "%s", what))
	}
}

// pollsToRelease is how long an object that leaves its pool waits for a cluster that does not answer.
const pollsToRelease = 5

// mayYetReleaseNodes reports whether marks are left, and another try at removing them is worth waiting for. An uninstall cannot wait.
func (p poolPlan) mayYetReleaseNodes() bool {
	in := p.in
	isForbidden := in.Drain.IsDenied || (in.Drain.View != nil && in.whyCannotPatch() != "") || !in.Policy.Allows(gate.ReleaseNodes)
	hasTime := p.Disposal != LeaveOnUninstall && in.Now.Before(in.Deletion.Seen.Add(pollsToRelease*in.Retry.Poll))
	return p.Journal.Drain.HasMarks() && in.Drain.WasAsked() && !isForbidden && hasTime
}

// Unfinished says what an object would leave undone if it went now, or returns "".
func Unfinished(pools []string, j journal.Journal) string {
	var parts []string
	if len(pools) > 1 {
		parts = append(parts, "a replacement was not finished, and left the pools "+strings.Join(pools, " and "))
	}
	if j.AutoscalerStopped {
		parts = append(parts, describeStop(j)+", and it is still off")
	}
	if j.Drain.HasMarks() {
		parts = append(parts, describeMarks(j.Drain))
	}
	return strings.Join(parts, "; ")
}

// UnfinishedRoll says what only an object's journal knows of its nodes, or returns "".
func UnfinishedRoll(j journal.Journal) string {
	if r := j.Roll; r != nil && !r.Running() && r.Phase != roll.RolledBack {
		return fmt.Sprintf("its roll of %s had stopped part-way, so the nodes of %s differ, and a new object will not know of that; to mend it, roll the pool once more", strings.Join(r.Fields, ", "), r.Pool)
	}
	return ""
}
