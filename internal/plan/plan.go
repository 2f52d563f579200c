// Package plan decides. Given a spec, what GKE holds, our records and the time,
// it works out the drift, what stands in its way, and the next call. It does no I/O.
//
// Proposers return candidate steps, best first. Only choose takes one through the gate.
package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
)

// Input is what a plan for either kind starts from.
type Input struct {
	Spec       manifest.Spec
	Generation int64
	Policy     gate.Policy
	Disruption shared.Disruption
	// RolloutDecision is nil unless a RolloutPolicy governs the object.
	RolloutDecision *gate.RolloutDecision
	// Annotations are the object's, for those that steer a roll.
	Annotations map[string]string
	// Notes are reported along with the plan's own findings.
	Notes    []Finding
	Deleting bool
	// Deletion is set if Deleting is.
	Deletion Deletion
	// ClusterObject is read for a NodePool that is deleted, or that follows its control plane and is behind it.
	ClusterObject ClusterObject
	// Finalizers are other controllers', which a deletion waits for.
	Finalizers []string
	// Adopted is set if the object found its resource, and did not create it.
	Adopted bool
	// FirstSight is set if the object has neither created its resource nor seen it before.
	FirstSight bool
	// EarlierDrift is what the last pass showed as differing.
	EarlierDrift []shared.DriftedField
	// Stop, if set, says why the spec must not be acted on.
	Stop          Finding
	ManagedFields journal.ManagedFields
	Journal       journal.Journal
	Memory        journal.Memory
	// Running is the operation in progress, ours or another's, if we know of one.
	Running *gke.Operation
	// Blocker is an operation on something else that kept our last call from starting.
	Blocker *gke.Operation
	// NewMachine is what FindNewMachine returns, with Compute's answer.
	NewMachine NewMachine
	// ControlPlane may be left out until a plan NeedsMore.
	ControlPlane gke.ControlPlane
	Upgrade      gke.UpgradeInfo
	Now          time.Time
	Retry        journal.RetryPolicy
}

// A Plan is what differs and what to do about it.
type Plan struct {
	Input Input
	// Comparison is nil if the resource does not exist.
	*manifest.Comparison
	// Status is GKE's.
	Status  string
	Changes Changes
	// Pool is set for a NodePool that exists.
	Pool *Pool
	Roll *shared.Roll
	// Undoes is set if the roll's next step is its rollback.
	Undoes bool
	// Rollout is set if the input has a RolloutDecision.
	Rollout  *Rollout
	Findings []Finding
	// NeedsMore is set if the plan rests on the parts of its input that are read only on demand.
	NeedsMore bool
	// Next is the one call to make now, if any.
	Next gate.Admitted
	// ManagedFields, Journal and Memory are to be stored before Next is sent.
	ManagedFields journal.ManagedFields
	Journal       journal.Journal
	Memory        journal.Memory
	// Disposal is set for a deleted object whose resource exists.
	Disposal Disposal
	// RetryAt is when a call that is backing off is due.
	RetryAt time.Time

	// name is that of the object's resource.
	name  gke.Name
	rules gate.Rules
	// accepted are the tokens that overrule a hold of this plan.
	accepted []string
	// waiting is set while something keeps every call back.
	waiting bool
	// rollsWait is set while a stopped roll keeps other rolls back.
	rollsWait bool
	// follows is set if the version is the control plane's.
	follows bool
	// hold is the budget's refusal that ends first, if there is any.
	hold *gate.Hold
	// requests count only while nothing keeps every call back, or if keepsRequests.
	requests      []shared.SlotRequest
	keepsRequests bool
	// yieldsSlot is set if a replacement waits for something that may need its slot.
	yieldsSlot bool
	// nameTaken is set while another pool has the successor's name. No fingerprint shows when that goes.
	nameTaken bool
	// stoppedAt reports whether a roll or a successor has failed at a path's value. It may be nil.
	stoppedAt func(path string) bool
	// outstanding names the calls that are still to be made, whose history counts.
	outstanding []string
	// unsure marks a plan that is worth checking against a fresh read.
	unsure bool
	// unready is set while the resource is coming or going.
	unready bool
	// left is set if a deleted object may go and leave its resource running.
	left bool
	// protection says how to lift the protection of the resource.
	protection string
	// protectedBy names the object whose protection that is, if it is another.
	protectedBy string
}

func newPlan(in Input, name gke.Name) *Plan {
	p := &Plan{Input: in, name: name, ManagedFields: in.ManagedFields, Journal: in.Journal, Memory: in.Memory, Findings: slices.Clone(in.Notes)}
	p.rules = gate.Rules{Policy: in.Policy, Deleting: in.Deleting, RolloutDecision: in.RolloutDecision, Now: in.Now}
	switch w := in.Journal.Write; {
	case in.Running != nil && in.Running.Aborting:
		p.waitFor("GKE to cancel operation %s (%s), which lets the nodes that it has begun on finish", in.Running.Name, in.Running.Type)
	case in.Running != nil && in.Running.Stage == gke.PhaseSoaking && in.Journal.Roll != nil:
		p.waitFor("operation %s (%s), in phase %s until status.roll.soakEndsAt; the annotation %s ends that early", in.Running.Name, in.Running.Type, in.Running.Stage, shared.AnnotationComplete)
	case in.Running != nil && in.Running.Stage != "":
		p.waitFor("operation %s (%s), in phase %s", in.Running.Name, in.Running.Type, in.Running.Stage)
	case in.Running != nil:
		p.waitFor("operation %s (%s)", in.Running.Name, in.Running.Type)
	case w != nil && w.Operation != "":
		p.waitFor("operation %s", w.Operation)
	case w != nil:
		p.waitFor("GKE to show whether it took the last request")
	case in.Blocker != nil:
		p.waitFor("the cluster, which is busy with operation %s (%s)", in.Blocker.Name, in.Blocker.Type)
	}
	return p
}

// awaitFinalizers keeps a deleted object's resource until other controllers are done with it.
func (p *Plan) awaitFinalizers() {
	if p.awaitsFinalizers() {
		p.waitFor("other controllers to remove their finalizers: %s", strings.Join(p.Input.Finalizers, ", "))
	}
}

func (p *Plan) awaitsFinalizers() bool { return p.Input.Deleting && len(p.Input.Finalizers) > 0 }

// Exists reports whether GKE has the resource.
func (p *Plan) Exists() bool { return p.Comparison != nil }

// Gone reports whether a deleted object has nothing left to wait for.
func (p *Plan) Gone() bool { return p.left || (p.Input.Deleting && !p.Exists() && !p.waiting) }

// Find returns the first finding with a reason, or a zero one.
func (p *Plan) Find(reason Reason) Finding {
	if at := slices.IndexFunc(p.Findings, func(f Finding) bool { return f.Reason == reason }); at >= 0 {
		return p.Findings[at]
	}
	return Finding{}
}

// UnderWay reports whether something should be looked at before the next poll.
// Others' work on a resource that needs nothing should not.
func (p *Plan) UnderWay() bool {
	in := p.Input
	if p.Next.Step() != nil || in.Journal.Write != nil || in.Blocker != nil {
		return true
	}
	return p.waiting && p.RetryAt.IsZero() && !p.awaitsFinalizers() && (in.Deleting || p.unready || p.Changes.Any(Due, Replacing))
}

// Idle reports whether only a change in GKE or in the object, or Pool.BudgetsChangeAt, can lead to another plan.
func (p *Plan) Idle() bool {
	return !p.Input.Deleting && p.Next.Step() == nil && !p.waiting && p.RetryAt.IsZero() && p.Journal.Settled() && !p.NeedsMore && !p.nameTaken && len(p.Input.Notes) == 0
}

// Writes reports whether acting on the plan would call GKE, forget something or
// let the object go. None of these may rest on a shared read.
func (p *Plan) Writes() bool {
	return p.Next.Step() != nil || p.unsure || p.Gone() || len(p.Journal.Calls) < len(p.Input.Journal.Calls) ||
		(p.Input.Journal.AutoscalerStopped && !p.Journal.AutoscalerStopped) || (p.Input.Journal.Draining != "" && p.Journal.Draining == "") ||
		(p.Input.Journal.Replacing != nil && p.Journal.Replacing == nil) || len(p.Journal.FailedChanges) < len(p.Input.Journal.FailedChanges) ||
		(p.Input.Journal.Roll != nil && p.Journal.Roll == nil) || !p.ManagedFields.Equal(p.ManagedFields.Union(p.Input.ManagedFields)) ||
		p.Input.Memory.Forgets(p.Memory)
}

func (p *Plan) report(f Finding) { p.Findings = append(p.Findings, f) }

func (p *Plan) note(row *fields.Field, format string, args ...any) {
	p.report(Finding{Severity: Note, Reason: NoEffect, Field: row.Path, Message: fmt.Sprintf(format, args...)})
}

// waitFor keeps every call back.
func (p *Plan) waitFor(format string, args ...any) {
	p.waiting = true
	p.mentionWait(fmt.Sprintf(format, args...))
}

func (p *Plan) mentionWait(what string) {
	if p.Find(InProgress).Reason == "" {
		p.report(Finding{Severity: Waiting, Reason: InProgress, Message: "Waiting for " + what})
	}
}

func (p *Plan) retryBy(t time.Time) {
	if p.RetryAt.IsZero() || t.Before(p.RetryAt) {
		p.RetryAt = t
	}
}

// compare fills in what GKE holds and how it differs.
func (p *Plan) compare(t *fields.Table, live fields.Doc, skipDefaultPool bool) {
	spec := p.Input.Spec
	p.Comparison = manifest.Compare(t, spec, p.Input.ManagedFields, live, skipDefaultPool)
	if !p.Input.Deleting {
		p.Changes = p.withoutExcused(changesOf(p.Comparison))
	}
	for row := range t.Rows() {
		if row.AfterCreation && spec.Init.Get(row.Path) != nil && spec.For.Get(row.Path) == nil {
			p.note(row, "%s has no effect in initProvider, as GKE takes it only after creation; move it to forProvider", row.Path)
		}
	}
}

// withoutExcused turns into notes the differences that no request or edit could mend.
func (p *Plan) withoutExcused(changes Changes) Changes {
	return changes.where(func(c *Change) bool {
		if c.Row.Excuse == nil {
			return true
		}
		why := c.Row.Excuse(c.Live, p.Sides)
		if why != "" && c.Wanted != nil {
			p.note(c.Row, "%s %s", c.Row.Path, why)
		}
		return why == ""
	})
}

// observeHealth takes in what GKE says of the resource.
func (p *Plan) observeHealth(status, problem string, cause gke.Cause) {
	p.Status = status
	if !slices.Contains([]string{gke.StatusProvisioning, gke.StatusRunning, gke.StatusReconciling, gke.StatusStopping}, status) && !p.Input.Deleting {
		p.report(Finding{Severity: severityOf(cause, Stalled), Reason: Broken, Message: fmt.Sprintf("GKE reports %s: %s", status, cause.Explain(cmp.Or(problem, "no reason given")))})
	}
}

// awaitOwnWrite keeps every call back while a read predates our last write. Such
// a read would undo the record, or show autoscaling off that we just turned on.
func (p *Plan) awaitOwnWrite(etag string) {
	for _, h := range p.Journal.Calls {
		if h.Etag != "" && h.Etag == etag && p.Input.Now.Before(h.RetryAt) {
			p.waitFor("GKE to show the last change")
			p.retryBy(p.Input.Now.Add(p.Input.Retry.Follow()))
		}
	}
}

// noteReleased names the fields that have left the spec and keep their values in GKE.
// Whoever removed them may well expect them to go back to their defaults.
func (p *Plan) noteReleased() {
	paths := collect(p.Released(), func(row *fields.Field) string { return row.Path })
	// A field that a roll has yet to finish with may still be rolled back.
	if roll := p.Journal.Roll; roll != nil {
		paths = slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(roll.Fields, path) })
	}
	fate := "left as GKE has it"
	if len(p.Changes.with(fields.Replace)) > 0 && p.Input.Disruption.ReplacePolicy == shared.ReplaceCreateBeforeDelete {
		fate = "kept only as far as it suits the successor"
	}
	if len(paths) > 0 && p.Find(NoLongerManaged).Reason == "" {
		p.report(Finding{Severity: Note, Reason: NoLongerManaged, Field: paths[0], Message: "No longer managed, and " + fate + ": " + strings.Join(paths, ", ")})
	}
}

// forgetResource drops what was remembered of a resource that is not there. Call it once the
// next step is chosen. A stranger stays one until it creates the resource itself, since
// whoever owned the last resource of that name may build it again.
func (p *Plan) forgetResource() {
	p.Memory = journal.Memory{
		Stranger:  p.Memory.Stranger && p.Next.Step() == nil,
		ProjectID: p.Memory.ProjectID,
		Spent:     sortedSet(slices.Concat(p.Memory.Spent, p.Memory.Accepted)),
	}
}

// updateRecords brings the records up to date with what was just read.
func (p *Plan) updateRecords(healthy bool) {
	in := p.Input
	p.spendTokens()
	// A stranger manages nothing yet, so a field that leaves its spec is not to be cleared.
	if in.Policy.Update && !p.Memory.Stranger {
		p.noteReleased()
		p.ManagedFields = p.Comparison.ManagedFields(p.Changes.plain())
	}
	// While a write is under way, a field may look cleared that is yet to appear.
	if p.waiting || p.Journal.Roll != nil {
		p.ManagedFields = p.ManagedFields.Union(in.ManagedFields)
	}
	if p.waiting {
		return
	}
	outstanding := append(p.Changes.callNames(), p.outstanding...)
	p.Journal = p.Journal.Keep(func(call string, h journal.CallHistory) bool {
		unresolved := h.Result == journal.Failed && ((h.HalfDone && h.Cause != gke.Cancelled) || !healthy)
		return h.Generation == in.Generation && (unresolved || slices.Contains(outstanding, call))
	})
}
