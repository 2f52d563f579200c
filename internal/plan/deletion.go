package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
)

// planDeletion is for a deleted NodePool whose pool is still there. A pool that
// stays, for whatever reason, gets its autoscaler back.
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
		p.left = true
	case p.Disposal.Leaves():
		p.choose(p.giveBack()...)
		p.leave()
	case p.Disposal == AwaitSync:
		// An heir would go on with a replacement, so the autoscaler stays as it is for now.
	case p.Disposal != Destroy:
		p.choose(p.giveBack()...)
	case p.awaitsFinalizers():
		p.choose(p.giveBack()...)
		p.awaitFinalizers()
	default:
		if !p.in.Protected {
			p.roller.cancel(gate.Delete)
		}
		p.choose(append(p.proposeDeletion(), p.giveBack()...)...)
	}
}

// proposeDeletion takes one member at a time, whatever its status: a broken pool must still go.
func (p poolPlan) proposeDeletion() []candidate {
	for _, m := range slices.Backward(p.in.Members) {
		if m.Status == gke.StatusStopping {
			continue
		}
		deletion := call(journal.CallDelete, "delete the node pool", gate.Delete, gke.Request{Method: fields.DeleteNodePool, Target: p.in.nameOf(m)})
		if p.in.Protected {
			return []candidate{deletion}
		}
		return p.afterRespectingPDBs(m, deletion)
	}
	p.waitFor("the pool, which is %s", gke.StatusStopping)
	return nil
}

// afterRespectingPDBs proposes a deletion, or first the update that makes GKE respect
// PodDisruptionBudgets during it. By default GKE evicts every pod at once.
func (p poolPlan) afterRespectingPDBs(member *gke.Pool, deletion candidate) []candidate {
	live, _ := member.Doc() // It has been decoded from the same JSON.
	size := p.in.sizeOf(member)
	switch {
	case live.Flag(rowRespectPDBs.APIPath), p.in.Spec.AtCreation().Get(rowRespectPDBs.Path) == false:
		return []candidate{deletion}
	case size != nil && size.total() == 0 && p.in.running(member) == 0, p.in.ClusterObject.Fate == ClusterGoes:
		// The pool has no pods, or they have nowhere to go.
		return []candidate{deletion}
	case !p.in.Policy.Allows(gate.PrepareDeletion):
		return p.unprotected(deletion, "managementPolicies do not allow the update that asks for that")
	}

	name := callPrepareDeletion + "/" + member.Name
	h := p.history(name)
	wentWrong := h.Result == journal.Refused || h.Result == journal.Failed || h.NotConverging(false)
	const wayOut = "to delete the pool without that, set " + respectPDBsField + " to false"
	switch {
	case wentWrong && (member.Status != gke.StatusRunning || member.Phase != ""):
		// GKE may never take an update of a pool that is broken or half upgraded.
		return p.unprotected(deletion, "GKE does not take an update of the pool in its present state")
	case h.NotConverging(false):
		p.report(Stall(NotConverging, "GKE accepts the request to respect PodDisruptionBudgets, to no effect; %s", wayOut))
		return nil
	}
	c := p.respectPDBs(name, gate.PrepareDeletion, member, live)
	c.verb += " (" + wayOut + ")"
	return []candidate{c}
}

const (
	callPrepareDeletion = "delete-respect-pdbs"
	respectPDBsField    = "nodeDrainConfig[0].respectPdbDuringNodePoolDeletion"
)

// respectPDBs returns the update that makes GKE respect PodDisruptionBudgets, for up to an
// hour, when it deletes a pool.
func (p poolPlan) respectPDBs(name string, purpose gate.Purpose, member *gke.Pool, live fields.Doc) candidate {
	body := fields.Doc{rowDrainConfig.APIPath: map[string]any(live.Object(rowDrainConfig.APIPath).Clone())}
	body.Set(rowRespectPDBs.APIPath, true)
	c := call(name, "make pool "+member.Name+" respect PodDisruptionBudgets", purpose,
		signed(gke.Request{Method: fields.UpdateNodePool, Target: p.in.nameOf(member), Body: body}, member.Etag))
	c.Etag, c.Summary = member.Etag, "waiting up to an hour for PodDisruptionBudgets when it is deleted"
	return c
}

func (p poolPlan) unprotected(deletion candidate, why string) []candidate {
	p.report(Finding{Severity: Note, Reason: UnprotectedDrain, Field: rowRespectPDBs.Path, Message: "The pool is deleted without regard for PodDisruptionBudgets, as " + why})
	return []candidate{deletion}
}

// leave lets an orphaned object go once it owes its pool nothing that it may write,
// and tells what is left unfinished.
func (p poolPlan) leave() {
	owes := p.Journal.AutoscalerStopped && (p.waiting || len(p.giveBack()) > 0)
	if p.left = !owes || !p.in.Policy.Allows(gate.GiveBack); !p.left {
		return
	}
	if what := Unfinished(p.Pool.Members, p.Journal); what != "" {
		p.report(Stall(LeftBehind, "%s", what))
	}
}

// Unfinished says what an object would leave undone if it went now, or returns "".
func Unfinished(members []string, j journal.Journal) string {
	var parts []string
	if len(members) > 1 {
		parts = append(parts, "a replacement was not finished, and left the pools "+strings.Join(members, " and "))
	}
	if j.AutoscalerStopped {
		parts = append(parts, stopped(j)+", and it is still off")
	}
	return strings.Join(parts, "; ")
}

// UnfinishedRoll says what only an object's journal knows of its nodes, or returns "".
func UnfinishedRoll(j journal.Journal) string {
	if r := j.Roll; r != nil && !r.Running() && r.State != journal.RolledBack {
		return fmt.Sprintf("its roll of %s had stopped part-way, so the nodes of %s differ, and a new object will not know of that; to mend it, roll the pool once more", strings.Join(r.Fields, ", "), r.Pool)
	}
	return ""
}
