package forecast

import (
	"errors"
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/plan"
)

// conclude sums up a run that has come to rest.
func (f *forecaster) conclude(r *run) {
	stall, stalled := errors.AsType[plan.Finding](r.err)
	switch {
	case stalled:
		r.Action, r.Blockers = Blocked, []string{stall.Message}
	case r.err != nil:
		*r.Object = Object{Managed: r.Managed, Kind: r.Kind, Resource: r.Resource, Action: None, Err: r.err}
		if r.member != nil {
			r.member.read = false
		}
		return
	case r.last != nil:
		meetsResource := f.isNew(r.subject) || r.first.Input.Memory.Stranger
		r.Adopts = meetsResource && r.writes() && !r.object.Deleting && r.original.Exists() && !r.world.created
		r.describe()
	case r.original != nil && r.original.Exists():
		r.describeDeparture()
	}
	r.ProtectionsOff = r.protectionsOff()
}

// isNew reports whether the change is known to add the object.
func (f *forecaster) isNew(s *subject) bool {
	return f.Source != NoBase && s.before == nil && !s.staying && !s.object.Deleting
}

func (r *run) describe() {
	r.Before, r.After = r.capacity(r.original), r.capacity(r.last)
	if effect, _ := r.sideEffect(); effect.deleted {
		r.goWithCluster(effect.cause)
		return
	}
	r.Notes = append(r.Notes, r.notes()...)
	if r.object.Policy.Paused {
		r.Notes = append(r.Notes, "The object is paused, so it sends nothing.")
	} else {
		r.decideAction()
	}
	r.explainSideEffects()
	if len(r.Calls) > 0 {
		r.explainGaps()
	}
}

// describeDeparture is for a deleted object that has gone with no call, and left its resource.
func (r *run) describeDeparture() {
	r.Before, r.After = r.capacity(r.original), r.capacity(r.original)
	if effect, _ := r.sideEffect(); effect.deleted {
		r.goWithCluster(effect.cause)
		return
	}
	r.explainDisposal()
	if r.disposal.Leaves() {
		if roll := plan.UnfinishedRoll(objectindex.Journal(r.Managed)); roll != "" {
			r.Notes = append(r.Notes, "The object goes, but "+roll)
		}
	}
	r.explainSideEffects()
}

// whyResourceStays completes "The object is deleted, but".
var whyResourceStays = map[plan.Disposal]string{
	plan.HandOver:         "another object goes on managing the resource",
	plan.LeaveByPolicy:    "its policies leave the resource running",
	plan.LeaveAsStranger:  "it never adopted the resource, which stays as it is",
	plan.LeaveWithCluster: "the pool stays with its protected cluster",
}

func (r *run) explainDisposal() {
	if why := whyResourceStays[r.disposal]; why != "" {
		r.Notes = append(r.Notes, "The object is deleted, but "+why+".")
	}
}

// decideAction reads the calls for what is done, and the last plan for what is left.
func (r *run) decideAction() {
	first, last, policy := r.first, r.last, r.object.Policy
	r.explainDisposal()
	if !policy.Update && len(first.Changes) > 0 {
		r.Notes = append(r.Notes, "GKE differs, but managementPolicies do not allow an update.")
	}
	for _, f := range last.Findings {
		r.leftWith(f)
	}
	wantsCreation := !first.Exists() && !r.object.Deleting && policy.Create
	switch {
	case len(r.Blockers) > 0:
		r.Action = Blocked
	case r.sends(gate.Delete):
		r.Action = Delete
	case r.sends(gate.Create), wantsCreation && len(r.Holds) > 0:
		r.Action = Create
	case r.Replaces():
		r.Action = Replace
	case len(r.Calls) > 0, len(r.Holds) > 0 && policy.Update && len(last.Changes) > 0:
		r.Action = Update
	}
	if wantsCreation {
		r.Fields = settings(r.object.Table.Fields, r.object.Spec.AtCreation())
	}
}

// leftWith sorts a finding that outlasts the calls.
func (r *run) leftWith(f plan.Finding) {
	switch {
	case f.Severity == plan.Note, f.Reason == plan.Broken, f.Reason == plan.OperationFailed:
	case f.Reason == plan.NotConverging && r.first.Find(f.Reason).Reason == "":
	case f.Accept != "":
		r.Holds = appendNew(r.Holds, Hold{Reason: f.Reason, Message: f.Message, Accept: f.Accept})
		r.Blockers = appendNew(r.Blockers, f.Message)
	case f.Reason == plan.LeftBehind:
		r.Notes = append(r.Notes, f.Message)
	case f.Reason == plan.ClusterNotFound && r.world.gone:
		r.Blockers = appendNew(r.Blockers, fmt.Sprintf("the pool cannot be created, as cluster %s is being deleted", r.world.name))
	case f.Severity == plan.Stalled, f.Reason == plan.ClusterNotFound:
		r.Blockers = appendNew(r.Blockers, f.Message)
	default:
		r.Holds = appendNew(r.Holds, Hold{Reason: f.Reason, Message: f.Message, Until: f.Until})
	}
}

// collectRemarks keeps the first wording of each note, and what has gone wrong before the change.
func (r *run) collectRemarks(p *plan.Plan) {
	for _, f := range p.Findings {
		pastTrouble := p == r.first && (f.Reason == plan.Broken || f.Reason == plan.OperationFailed || f.Reason == plan.WriteRefused)
		known := p != r.first && slices.ContainsFunc(r.remarks, sameTopic(f))
		if (f.Severity == plan.Note || pastTrouble) && !known {
			r.remarks = append(r.remarks, f)
		}
	}
}

func sameTopic(f plan.Finding) func(plan.Finding) bool {
	return func(other plan.Finding) bool { return other.Reason == f.Reason && other.Field == f.Field }
}

// passingNotes are the reasons of the notes that a later call of the same change can make untrue,
// as by giving a setting an effect or by rebuilding a pool. Only the last pass can tell.
var passingNotes = []plan.Reason{plan.NoEffect, plan.NodeCountNotEnforced, plan.ServiceAccountUnused, plan.NodesNeedRebuilding}

func (r *run) notes() (notes []string) {
	for _, f := range r.remarks {
		if !slices.Contains(passingNotes, f.Reason) {
			notes = appendNew(notes, f.Message)
		}
	}
	for _, f := range r.last.Findings {
		if slices.Contains(passingNotes, f.Reason) {
			notes = appendNew(notes, f.Message)
		}
	}
	return notes
}

// explainGaps says what the numbers leave out.
func (r *run) explainGaps() {
	for _, p := range []*plan.Plan{r.first, r.last} {
		if p.Pool == nil {
			continue
		}
		if c := p.Pool.Capacity; c.CPU == nil && c.Message != "" {
			r.Unknown = appendNew(r.Unknown, c.Message)
		} else if c.SizeOwner == shared.SizeOwnerAutoscaler && (r.NodesRolled > 0 || r.Action == Create) {
			r.Unknown = appendNew(r.Unknown, "The autoscaler owns the size, so the numbers of nodes may differ by then.")
		}
	}
	if machine := r.first.Input.NewMachine; machine.Err != nil && gke.KindOf(machine.Err) != gke.NotFound {
		r.Unknown = append(r.Unknown, "Compute Engine could not be asked whether it has the machine type "+machine.Type+".")
	}
	if r.Uncounted && r.first.Pool == nil {
		r.Unknown = append(r.Unknown, "Some nodes are not counted, as the size of their pool cannot be read.")
	}
	if r.world.created && !isZone(r.world.name.Location) && r.object.Spec.AtCreation()["nodeLocations"] == nil {
		r.Unknown = append(r.Unknown, "A new regional cluster that names no zones is counted as having three.")
	}
	if !r.isPool() && r.NodesRolled > 0 {
		r.Unknown = append(r.Unknown, "GKE may put off rebuilding nodes for a cluster's setting until a maintenance window.")
	}
}
