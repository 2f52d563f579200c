package forecast

import (
	"errors"
	"fmt"

	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/plan"
)

// conclude fills in the rest of a dry run's result, once no object of the cluster needs another turn.
func (f *forecaster) conclude(r *dryRun) {
	result := r.result
	// A pass that ends with a finding has not failed. The engine has refused to go on until a person acts.
	refusal, isRefusal := errors.AsType[plan.Finding](r.err)
	switch {
	case isRefusal:
		result.Action = Blocked
		result.Blockers = []string{refusal.Message}
	case r.err != nil:
		r.discardResult()
		return
	case r.lastPlan != nil:
		result.Adopts = f.adopts(r)
		r.concludeFromPlans()
	case r.livePlan != nil && r.livePlan.Exists():
		r.concludeLeftResource()
	}
	result.ProtectionsOff = r.protectionsOff()
}

// discardResult leaves only the error of a dry run that failed. Half a forecast would pass for a whole one.
func (r *dryRun) discardResult() {
	*r.result = Object{Managed: r.result.Managed, Kind: r.result.Kind, Resource: r.result.Resource, Action: None, Err: r.err}
	if r.member != nil {
		r.member.hasReported = false
	}
}

// adopts reports whether an object starts to manage a resource that GKE has already.
func (f *forecaster) adopts(r *dryRun) bool {
	isNewToResource := f.isNew(r.trackedObject) || r.firstPlan.Input.Memory.Stranger
	manages := r.mayWrite() && !r.state.Deleting
	existsInGKE := r.livePlan.Exists() && !r.overlay.clusterCreated
	return isNewToResource && manages && existsInGKE
}

// concludeFromPlans is for the usual case, in which the passes made at least one plan.
func (r *dryRun) concludeFromPlans() {
	result := r.result
	result.Before = r.capacityIn(r.livePlan)
	result.After = r.capacityIn(r.lastPlan)
	r.correctCapacities()
	if effect, _ := r.sideEffectOnPool(); effect.deleted {
		r.concludeDeletedWithCluster(effect.cause)
		return
	}

	result.Notes = append(result.Notes, r.notesFromFindings()...)
	if r.state.Policy.Paused {
		result.Notes = append(result.Notes, "The object is paused, so it sends nothing.")
	} else {
		r.explainDisposal()
		r.explainForbiddenUpdate()
		for _, finding := range r.lastPlan.Findings {
			r.reportRemainingFinding(finding)
		}
		result.Action = r.action()
		if r.wantsCreation() {
			result.Fields = creationFields(r.state.Table.Fields, r.state.Spec.AtCreation())
		}
	}
	r.explainSideEffects()
	if len(result.Calls) > 0 {
		r.explainUnknowns()
	}
}

// concludeLeftResource is for a deleted object that has gone with no plan, and left its resource in GKE.
func (r *dryRun) concludeLeftResource() {
	r.result.Before = r.capacityIn(r.livePlan)
	r.result.After = r.capacityIn(r.livePlan)
	if effect, _ := r.sideEffectOnPool(); effect.deleted {
		r.concludeDeletedWithCluster(effect.cause)
		return
	}

	r.explainDisposal()
	if r.disposal.Leaves() {
		if roll := plan.UnfinishedRoll(objectindex.Journal(r.result.Managed)); roll != "" {
			r.result.Notes = append(r.result.Notes, "The object goes, but "+roll)
		}
	}
	r.explainSideEffects()
}

// reportRemainingFinding turns a finding of the last plan into a hold, a blocker or a note.
func (r *dryRun) reportRemainingFinding(finding plan.Finding) {
	result := r.result
	switch {
	case finding.Severity == plan.Note, finding.Reason == plan.Broken, finding.Reason == plan.OperationFailed:
		// These hold nothing back, and recordFindings has chosen which of them become notes.
	case finding.Reason == plan.NotConverging && !hasFinding(r.firstPlan, plan.NotConverging):
		// The call failed to converge only on the overlay. See isRepeat.
	case finding.Accept != "":
		result.Holds = appendUnique(result.Holds, Hold{Reason: finding.Reason, Message: finding.Message, Accept: finding.Accept})
		result.Blockers = appendUnique(result.Blockers, finding.Message)
	case finding.Reason == plan.LeftBehind:
		result.Notes = append(result.Notes, finding.Message)
	case finding.Reason == plan.ClusterNotFound && r.overlay.clusterDeleted:
		result.Blockers = appendUnique(result.Blockers, fmt.Sprintf("the pool cannot be created, as cluster %s is being deleted", r.overlay.name))
	case finding.Severity == plan.Stalled, finding.Reason == plan.ClusterNotFound:
		result.Blockers = appendUnique(result.Blockers, finding.Message)
	default:
		result.Holds = appendUnique(result.Holds, Hold{Reason: finding.Reason, Message: finding.Message, Until: finding.Until})
	}
}

// action sums up the result's blockers, calls and holds. A creation or an update that is
// only held counts as one, because it takes place when the hold ends.
func (r *dryRun) action() Action {
	result := r.result
	isHeld := len(result.Holds) > 0
	wantsUpdate := r.state.Policy.Update && len(r.lastPlan.Changes) > 0
	switch {
	case len(result.Blockers) > 0:
		return Blocked
	case result.hasCall(gate.Delete):
		return Delete
	case result.hasCall(gate.Create), isHeld && r.wantsCreation():
		return Create
	case result.Replaces():
		return Replace
	case len(result.Calls) > 0, isHeld && wantsUpdate:
		return Update
	}
	return None
}

// wantsCreation reports whether the resource is missing, and the object is allowed to create it.
func (r *dryRun) wantsCreation() bool {
	return !r.firstPlan.Exists() && !r.state.Deleting && r.state.Policy.Create
}
