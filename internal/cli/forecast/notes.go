package forecast

import (
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/plan"
)

var (
	// failureReasons report trouble with a resource. In the first plan, that trouble dates from before the edit.
	failureReasons = []plan.Reason{plan.Broken, plan.OperationFailed, plan.WriteRefused}
	// transientReasons are those of the notes that a later call can make untrue, as by giving a
	// setting an effect or by rebuilding a pool. Only the last plan can tell whether they hold.
	transientReasons = []plan.Reason{plan.NoEffect, plan.NodeCountNotEnforced, plan.ServiceAccountUnused, plan.NodesNeedRebuilding, plan.AutoscalerStopped}
)

// recordFindings keeps those findings of a plan that may become notes. Later passes word the
// same note differently as the work goes on, so only the first wording is kept.
func (r *dryRun) recordFindings(p *plan.Plan) {
	isFirstPlan := p == r.firstPlan
	for _, finding := range p.Findings {
		isEarlierFailure := isFirstPlan && slices.Contains(failureReasons, finding.Reason)
		if finding.Severity != plan.Note && !isEarlierFailure {
			continue
		}
		if finding.Reason == plan.DrainedByGKE {
			// The result's Drains say this. The engine would blame the forecast's own lack of rights.
			continue
		}
		sameTopic := func(noted plan.Finding) bool { return noted.Reason == finding.Reason && noted.Field == finding.Field }
		if isFirstPlan || !slices.ContainsFunc(r.notedFindings, sameTopic) {
			r.notedFindings = append(r.notedFindings, finding)
		}
	}
}

// notesFromFindings returns the messages of the recorded findings that are still true after the last pass.
func (r *dryRun) notesFromFindings() []string {
	var notes []string
	for _, finding := range r.notedFindings {
		if !slices.Contains(transientReasons, finding.Reason) {
			notes = appendUnique(notes, finding.Message)
		}
	}
	for _, finding := range r.lastPlan.Findings {
		if slices.Contains(transientReasons, finding.Reason) {
			notes = appendUnique(notes, finding.Message)
		}
	}
	return notes
}

// whyResourceStays completes the sentence "The object is deleted, but".
var whyResourceStays = map[plan.Disposal]string{
	plan.HandOver:         "another object goes on managing the resource",
	plan.LeaveByPolicy:    "its policies leave the resource running",
	plan.LeaveAsStranger:  "it never adopted the resource, which stays as it is",
	plan.LeaveWithCluster: "the pool stays with its protected cluster",
}

// explainDisposal says why the resource of a deleted object stays, if it does.
func (r *dryRun) explainDisposal() {
	if why := whyResourceStays[r.disposal]; why != "" {
		r.result.Notes = append(r.result.Notes, "The object is deleted, but "+why+".")
	}
}

// explainForbiddenUpdate says why an object that may not update lists differences and has no calls for them.
func (r *dryRun) explainForbiddenUpdate() {
	if !r.state.Policy.Update && len(r.firstPlan.Changes) > 0 {
		r.result.Notes = append(r.result.Notes, "GKE differs, but managementPolicies do not allow an update.")
	}
}

// explainUnknowns says what the result's numbers leave out or assume.
func (r *dryRun) explainUnknowns() {
	result := r.result
	buildsNodes := result.NodesRolled > 0 || result.Action == Create
	for _, p := range []*plan.Plan{r.firstPlan, r.lastPlan} {
		if p.Pool == nil {
			continue
		}
		switch capacity := p.Pool.Capacity; {
		case capacity.CPU == nil && capacity.Message != "":
			result.Unknown = appendUnique(result.Unknown, capacity.Message)
		case capacity.SizeOwner == shared.SizeOwnerAutoscaler && buildsNodes:
			result.Unknown = appendUnique(result.Unknown, "The autoscaler owns the size, so the numbers of nodes may differ by then.")
		}
	}
	if machine := r.firstPlan.Input.NewMachine; machine.Err != nil && gke.KindOf(machine.Err) != gke.NotFound {
		result.Unknown = append(result.Unknown, "Compute Engine could not be asked whether it has the machine type "+machine.Type+".")
	}
	// A pool's own capacity has a message for this, which was added above.
	if result.Uncounted && r.firstPlan.Pool == nil {
		result.Unknown = append(result.Unknown, "Some nodes are not counted, as the size of their pool cannot be read.")
	}
	inNewRegionalCluster := r.overlay.clusterCreated && !r.overlay.name.Zonal()
	if inNewRegionalCluster && r.state.Spec.AtCreation()["nodeLocations"] == nil {
		result.Unknown = append(result.Unknown, "A new regional cluster that names no zones is counted as having three.")
	}
	if !r.isPool() && result.NodesRolled > 0 {
		result.Unknown = append(result.Unknown, "GKE may put off rebuilding nodes for a cluster's setting until a maintenance window.")
	}
}
