package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/plan"
)

const maxDriftedFields = 20

// Where a difference came from.
const (
	originManifest = "Manifest"
	originGKE      = "GKE"
)

// Reasons of the Drifted condition. A hold that a person may overrule gives its own.
const (
	ReasonInSync                 = "InSync"
	ReasonUpdating               = "Updating"
	ReasonBudgetBlocked          = "BudgetBlocked"
	ReasonReplacementRequired    = "ReplacementRequired"
	ReasonNotConverging          = "NotConverging"
	ReasonUpdatesNotAllowed      = "UpdatesNotAllowed"
	ReasonRollHalted             = "RollHalted"
	ReasonRolloutBlocked         = "RolloutBlocked"
	ReasonAwaitingApproval       = "AwaitingApproval"
	ReasonWaitingForControlPlane = "WaitingForControlPlane"
	ReasonWaitingForNodePools    = "WaitingForNodePools"
	ReasonNodesNeedRebuilding    = "NodesNeedRebuilding"
	ReasonRollingInGKE           = "RollingInGKE"
	ReasonMaintenanceExclusion   = "MaintenanceExclusion"
)

// drifted sets status.drift and its condition.
func (b builder) drifted() {
	p := b.Plan
	if !p.Exists() {
		b.status.Drift = nil
		if b.status.index(TypeDrifted) >= 0 {
			reason := ReasonUpdatesNotAllowed
			if p.Input.Policy.Create {
				reason = ReasonUpdating
			}
			b.set(condition(TypeDrifted, true, reason, "Deleted in GKE: "+b.Target.String()))
		}
		return
	}
	b.status.Drift = b.drift()

	const seeSynced = "See the Synced condition"
	cs, waiting, held := p.Changes, p.Find(plan.InProgress).Message, cmp.Or(p.Find(plan.AwaitingApproval), p.Find(plan.BudgetBlocked), p.Find(plan.RolloutBlocked)).Reason
	updating := p.Journal.Write != nil && len(p.Journal.Write.Fields) > 0
	reason, what, next := ReasonReplacementRequired, summary(b.status.Drift), seeSynced
	halted, ahead := p.Find(plan.RollHalted), cmp.Or(p.Find(plan.WaitingForNodePools), p.Find(plan.WaitingForControlPlane), p.Find(plan.MaintenanceExclusion))
	hold := p.FirstHold()
	switch {
	case halted.Reason != "":
		reason, next = ReasonRollHalted, halted.Message
	case hold.Reason != "":
		reason, next = string(hold.Reason), hold.Message
	case p.Roll != nil && p.Input.Policy.Update && (p.Roll.State == shared.RollRollingBack || p.RollsBackNext || (len(cs) == 0 && !updating)):
		reason, what, next = ReasonUpdating, plan.RollOf(p.Roll.Fields)+" is being undone", waiting
		if p.Roll.State != shared.RollRollingBack && cmp.Or(p.Find(plan.WriteRefused), p.Find(plan.OperationFailed)).Reason != "" {
			reason, what, next = ReasonNotConverging, plan.RollOf(p.Roll.Fields)+" has not been undone", seeSynced
		}
	case len(cs) == 0 && updating:
		reason, what, next = ReasonUpdating, "GKE is still applying "+strings.Join(p.Journal.Write.Fields, ", "), waiting
	case len(cs) == 0 && p.DeletesSuccessor():
		reason, what, next = ReasonUpdating, "Successor "+p.Pool.Replacement.Successor+" is no longer wanted, and is being deleted", waiting
	case len(cs) == 0 && held == "" && p.Roll == nil:
		reason, next = ReasonInSync, ""
		if mixed := cmp.Or(p.Find(plan.NodesNeedRebuilding), p.Find(plan.RollingInGKE)); mixed.Reason != "" {
			reason = string(mixed.Reason)
		}
	case !p.Input.Policy.Update:
		if reason, next = ReasonUpdatesNotAllowed, "Add Update to managementPolicies to apply what status.drift lists"; p.Roll != nil {
			next = "The roll in status.roll is unfinished. Add Update to managementPolicies to act on it"
		}
	case updating, cs.Any(plan.Due), cs.Any(plan.Replacing) && !cs.Any(plan.Immutable):
		reason, next = ReasonUpdating, waiting
	case cs.Any(plan.Ineffective, plan.Invalid, plan.Failing):
		reason = ReasonNotConverging
	case held != "":
		reason, next = string(held), ""
	case ahead.Reason != "":
		reason, next = string(ahead.Reason), ahead.Message
	case cs.Any(plan.Halted, plan.Postponed, plan.Unaccepted), cs.Any(plan.Queued) && !cs.Any(plan.Immutable):
		reason, next = ReasonUpdating, waiting
	}
	overtaken := ""
	if waiting := p.Journal.Overtaken; waiting != nil {
		overtaken = plan.RollOf(waiting.Fields) + " is unfinished, and waits for the change of zones"
	}
	parts := slices.Concat([]string{what, next, overtaken},
		messages(p.Findings, holds),
		messages(p.Findings, func(f plan.Finding) bool { return f.Severity == plan.Note }))
	b.set(condition(TypeDrifted, reason != ReasonInSync, reason, strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ". ")))
}

// drift lists the differences. The last observation and the last list between them
// tell who caused a new one.
func (b builder) drift() *shared.Drift {
	p, drift := b.Plan, &shared.Drift{}
	if p.Pool != nil {
		drift.Nodes = p.Pool.DriftedNodes
	}
	if len(p.Changes) == 0 {
		return drift
	}
	shown := cmp.Or(b.Previous.Drift, &shared.Drift{})
	earlier := manifest.NewSpec(p.Table, b.Previous.AtProvider, nil).For
	edited := p.Differed(earlier)
	for _, c := range p.Changes {
		f := shared.DriftedField{Path: c.Row.Path, Effect: string(c.Row.Effect), Reason: string(c.Reason())}
		f.Wanted, f.Live = c.Shown()
		switch at := slices.IndexFunc(shown.Fields, func(old shared.DriftedField) bool { return old.Path == f.Path && old.Wanted == f.Wanted }); {
		case at >= 0:
			f.Origin = shown.Fields[at].Origin
		case len(earlier) == 0 || shown.OmittedFields > 0, f.Path == "version" && p.Input.Disruption.FollowControlPlane:
		case edited(c):
			f.Origin = originManifest
		default:
			f.Origin = originGKE
		}
		drift.Fields = append(drift.Fields, f)
	}
	slices.SortFunc(drift.Fields, func(a, b shared.DriftedField) int { return cmp.Compare(a.Path, b.Path) })
	if cut := len(drift.Fields) - maxDriftedFields; cut > 0 {
		drift.Fields, drift.OmittedFields = drift.Fields[:maxDriftedFields], int64(cut)
	}
	return drift
}

// summary names the drifted fields, and who caused each where that is known.
func summary(drift *shared.Drift) string {
	var parts []string
	for _, group := range [][2]string{{originManifest, "Edited in the manifest"}, {originGKE, "Changed in GKE"}, {"", "Differs from GKE"}} {
		var paths []string
		for _, f := range drift.Fields {
			if f.Origin == group[0] {
				paths = append(paths, f.Path)
			}
		}
		if len(paths) > 0 {
			parts = append(parts, group[1]+": "+strings.Join(paths, ", "))
		}
	}
	if drift.OmittedFields > 0 {
		parts = append(parts, fmt.Sprintf("%d more fields are not shown", drift.OmittedFields))
	}
	return strings.Join(parts, ". ")
}
