package status

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/plan"
)

// The conditions that we set, beside Ready and Synced.
const (
	TypeDrifted                               = object.TypeDrifted
	TypeReconciling        xpv2.ConditionType = "Reconciling"
	TypeStalled                               = object.TypeStalled
	TypeLastAsyncOperation xpv2.ConditionType = "LastAsyncOperation"
	TypeTest               xpv2.ConditionType = "Test"
)

// maxMessageLength keeps a condition readable, whatever GKE or a spec holds.
const maxMessageLength = 4096

// Condition returns the condition of a type, or a zero one.
func (s Status) Condition(t xpv2.ConditionType) xpv2.Condition {
	if at := s.index(t); at >= 0 {
		return s.Conditions[at]
	}
	return xpv2.Condition{}
}

func (s Status) index(t xpv2.ConditionType) int {
	return slices.IndexFunc(s.Conditions, func(c xpv2.Condition) bool { return c.Type == t })
}

func (s Status) isTrue(t xpv2.ConditionType) bool {
	return s.Condition(t).Status == corev1.ConditionTrue
}

// set keeps the stored time unless the condition's status changed.
func (b builder) set(c xpv2.Condition) {
	c.Message, c.ObservedGeneration, c.LastTransitionTime = manifest.Clip(c.Message, maxMessageLength), b.Generation, metav1.NewTime(b.Now)
	at := b.status.index(c.Type)
	if at < 0 {
		b.status.Conditions = append(b.status.Conditions, c)
		return
	}
	if old := b.status.Conditions[at]; old.Status == c.Status {
		c.LastTransitionTime = old.LastTransitionTime
	}
	b.status.Conditions[at] = c
}

func condition[Reason ~string](t xpv2.ConditionType, isTrue bool, reason Reason, message string) xpv2.Condition {
	c := xpv2.Condition{Type: t, Status: corev1.ConditionFalse, Reason: xpv2.ConditionReason(reason), Message: message}
	if isTrue {
		c.Status = corev1.ConditionTrue
	}
	return c
}

func messages(findings []plan.Finding, match func(plan.Finding) bool) []string {
	var all []string
	for _, f := range findings {
		if match(f) {
			all = append(all, f.Message)
		}
	}
	return all
}

func (b builder) ready() {
	p := b.Plan
	if p == nil {
		if b.Deleting {
			b.set(xpv2.Deleting())
		}
		return
	}
	switch waiting, broken := p.Find(plan.InProgress).Message, p.Find(plan.Broken).Message; {
	case b.Deleting, p.Status == gke.StatusStopping:
		b.set(xpv2.Deleting().WithMessage(cmp.Or(waiting, p.Find(plan.DrainBlocked).Message)))
	case !p.Exists() && !p.Input.Policy.Create:
		b.set(xpv2.Unavailable().WithMessage(b.Target.String() + " does not exist"))
	case !p.Exists(), p.Status == gke.StatusProvisioning:
		b.set(xpv2.Creating().WithMessage(cmp.Or(waiting, p.Find(plan.WaitingForControlPlane).Message)))
	case broken != "":
		b.set(xpv2.Unavailable().WithMessage(broken))
	default:
		b.set(xpv2.Available())
	}
}

// synced is False for what has gone wrong with our own work. A hold is
// as it should be, and a broken resource is Ready's to show.
func (b builder) synced(findings []plan.Finding) {
	problems := messages(findings, func(f plan.Finding) bool {
		return (f.Severity == plan.Retrying || f.Severity == plan.Stalled) && !holds(f) && f.Reason != plan.Broken
	})
	if b.Err != nil {
		problems = []string{findings[0].Message}
	}
	if len(problems) == 0 {
		b.set(xpv2.ReconcileSuccess())
		return
	}
	b.set(xpv2.ReconcileError(errors.New(strings.Join(problems, "; "))))
}

// holds reports whether a finding is of a budget or a RolloutPolicy keeping a change back.
func holds(f plan.Finding) bool {
	return f.Reason == plan.BudgetBlocked || f.Reason == plan.RolloutBlocked || f.Reason == plan.AwaitingApproval
}

// progress sets Stalled or Reconciling, or neither. Never both, as kstatus goes by
// whichever comes first.
func (b builder) progress(findings []plan.Finding) {
	s := b.status
	for _, severity := range []plan.Severity{plan.Stalled, plan.Retrying} {
		is := func(f plan.Finding) bool { return f.Severity == severity }
		if at := slices.IndexFunc(findings, is); at >= 0 {
			b.only(severity == plan.Stalled, string(findings[at].Reason), strings.Join(messages(findings, is), "; "))
			return
		}
	}
	ready, drifted := s.Condition(xpv2.TypeReady), s.Condition(TypeDrifted)
	switch p := b.Plan; {
	case b.Err != nil:
		b.only(false, string(findings[0].Reason), findings[0].Message)
	case ready.Status != corev1.ConditionTrue:
		b.only(false, string(ready.Reason), ready.Message)
	case slices.Contains([]xpv2.ConditionReason{ReasonBudgetBlocked, ReasonRolloutBlocked, ReasonWaitingForControlPlane, ReasonWaitingForNodePools, ReasonMaintenanceExclusion}, drifted.Reason):
		b.only(false, string(drifted.Reason), drifted.Message)
	case s.Replacement != nil && p.Input.Policy.Update:
		b.only(false, "Replacing", "Replacing the pool with "+s.Replacement.Successor+": "+s.Replacement.Step+waitingFor(s.Replacement))
	case drifted.Reason == ReasonUpdating:
		b.only(false, ReasonUpdating, drifted.Message)
	case p.Next.Step() != nil, p.Journal.Write != nil, p.Find(plan.InProgress).Reason != "" && !p.RetryAt.IsZero():
		b.only(false, ReasonUpdating, p.Find(plan.InProgress).Message)
	default:
		b.remove(TypeStalled, TypeReconciling)
	}
}

func waitingFor(r *shared.ReplacementStatus) string {
	if r.WaitingFor == "" {
		return ""
	}
	return ", waiting for " + r.WaitingFor
}

func (b builder) only(stalled bool, reason, message string) {
	present, absent := TypeReconciling, TypeStalled
	if stalled {
		present, absent = absent, present
	}
	b.remove(absent)
	b.set(condition(present, true, reason, message))
}

func (b builder) remove(types ...xpv2.ConditionType) {
	b.status.Conditions = slices.DeleteFunc(b.status.Conditions, func(c xpv2.Condition) bool { return slices.Contains(types, c.Type) })
}

// paused leaves an object at rest as it is. Any other will get nowhere until someone resumes it.
func (b builder) paused() {
	b.set(xpv2.ReconcilePaused())
	if b.status.index(xpv2.TypeUpToDate) >= 0 {
		b.set(xpv2.PausedUnknown())
	}
	was := b.Previous
	if !was.isTrue(xpv2.TypeReady) || was.isTrue(TypeReconciling) || was.isTrue(TypeStalled) || b.Deleting || was.Condition(xpv2.TypeReady).ObservedGeneration != b.Generation {
		b.only(true, string(xpv2.ReasonReconcilePaused), "Nothing is applied while the object is paused; remove the annotation crossplane.io/paused, or give it managementPolicies")
	}
}

func (b builder) lastOperation() {
	j := b.Plan.Journal
	if call, h := j.FirstCall(func(h journal.CallHistory) bool { return h.Result == journal.Failed }); call != "" {
		verb := cmp.Or(map[string]string{journal.CallCreate: "Create", journal.CallDelete: "Delete"}[call], "Update")
		b.set(condition(TypeLastAsyncOperation, false, "Async"+verb+"Failure", h.Error))
		return
	}
	// The pass that saw the operation end may not have got to write status.
	if wrote := b.Ended != nil || b.Created || b.status.index(TypeLastAsyncOperation) >= 0; wrote && b.Plan.Exists() && (j.Settled() || b.Ended != nil && b.Ended.Succeeded) {
		b.set(condition(TypeLastAsyncOperation, true, "Success", ""))
	}
}

// upToDate gives Drifted in the words that every Crossplane provider uses. Call it whenever Drifted has been set.
func (b builder) upToDate() {
	drifted := b.status.Condition(TypeDrifted)
	const seeDrifted = "See the Drifted condition"
	switch drifted.Reason {
	case "":
		// The resource has never been seen.
	case ReasonInSync:
		b.set(xpv2.ObserveMatched())
	case ReasonUpdating, ReasonRollingInGKE:
		b.set(xpv2.UpdateRequested().WithMessage(seeDrifted))
	case ReasonNotConverging, ReasonRollHalted:
		b.set(xpv2.UpdateFailed().WithMessage(seeDrifted))
	default:
		b.set(xpv2.UpdateRestricted().WithMessage(seeDrifted))
	}
}

// test tells uptest that the resource is ready and that nothing differs.
func (b builder) test() {
	switch {
	case !b.Test || b.Plan == nil || b.Deleting:
	case b.status.isTrue(xpv2.TypeReady) && b.status.Condition(TypeDrifted).Reason == ReasonInSync:
		b.set(condition(TypeTest, true, "UpToDate", ""))
	default:
		b.set(condition(TypeTest, false, "NotUpToDate", "See the Ready and Drifted conditions"))
	}
}
