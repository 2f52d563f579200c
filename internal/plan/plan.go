// Package plan decides. Given an object, a snapshot of GKE, our records and the time, it works out
// what differs, what stands in the way, and the one call to make next. It does no I/O.
//
// A plan is made in four stages, which planPool and planCluster list:
//
//  1. Compare: find the changes, which are the fields in which GKE differs from the spec.
//  2. Check: give each change a State. Most checks are named hold... or check...
//  3. Propose: turn the changes that are due into candidates, best first.
//  4. Choose: take the first candidate that passes the gate and is not backing off.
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
	"github.com/providergke/provider-gke/internal/history"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
)

// A Plan is what differs, and what to do about it.
type Plan struct {
	Input Input

	// Comparison is nil if the resource does not exist.
	*manifest.Comparison
	// Status is the resource's status in GKE, such as RUNNING.
	Status  string
	Changes Changes
	// Findings are what there is to tell the user.
	Findings []Finding

	// Next is the one call to make now. It may hold no step.
	Next gate.Admitted
	// NextValues are the changes that Next makes. If it makes none, NextVerb says what it does, as in "cannot <verb>".
	NextValues []shared.HistoryField
	NextVerb   string
	// NextPlaces are where the spec asks for NextValues.
	NextPlaces []history.Place
	// RetryAt is when the plan should be made again because a backoff or a short wait ends. It is zero if none does.
	RetryAt time.Time

	// ManagedFields, Journal and Memory are to be stored, and before Next is sent.
	ManagedFields journal.ManagedFields
	Journal       journal.Journal
	Memory        journal.Memory

	// Pool is set for a NodePool whose pool exists.
	Pool *Pool
	// Roll is status.roll.
	Roll *shared.Roll
	// RollsBackNext is set if the roll's next operation is to be its rollback.
	RollsBackNext bool
	// Health is set while the journal has a watch.
	Health *Health
	// NextWatch is to be the journal's watch once GKE has taken Next. It may be nil.
	NextWatch *journal.Watch
	// Rollout is set if a RolloutPolicy governs the object.
	Rollout *Rollout
	// Disposal is set for a deleted object whose resource exists.
	Disposal Disposal
	// ComingDrain is nil unless the plan is on its way to deleting a pool that has nodes.
	ComingDrain *ComingDrain

	draft
}

// A draft is what the stages of one plan tell each other.
type draft struct {
	// waiting is set while something keeps every call back, such as a running operation.
	waiting bool
	// holdsAllRolls is set while the pool's roll is halted, or is about to be undone.
	holdsAllRolls bool
	// follows is set if the pool's version is its control plane's, and not the spec's.
	follows bool
	// comesOrGoes is set while the resource is being created or deleted.
	comesOrGoes bool
	// leavesResource is set if a deleted object may go now, and leave its resource running.
	leavesResource bool
	// needsFreshRead is set if the plan's findings could be wrong on a shared read, even though it makes no call.
	needsFreshRead bool
	// successorNameTaken is set while another pool has the name that the successor needs.
	successorNameTaken bool

	// acceptsRegression is set if a person has given the token for the regression that stands.
	acceptsRegression bool
	// changesOnTrial are the change IDs that are watched only in case a RolloutPolicy needs that.
	changesOnTrial []string

	// accepted are the tokens that overrule a hold of this plan.
	accepted []string
	// unaccepted are the paths of the changes that wait for a token.
	unaccepted []string
	// outstanding names the calls that are still to be made. The journal keeps their histories.
	outstanding []string
	// budgetHold is, of the budgets' refusals, the one that ends first.
	budgetHold *gate.Hold

	// drainOrders are the annotations that this plan has obeyed for a replacement.
	drainOrders []string

	drain  drainDraft
	judged judgements
	slots  slotRequests
	// failureAt says how a roll or a successor has failed at the spec's value of a path. The cause
	// is "" if none has. The function may be nil.
	failureAt func(path string) (cause shared.FailureCause, message string)
	// sizeIsUnknown is set if a pool's size could not be compared with nodeCount.
	sizeIsUnknown bool
	// mixedPaths are the fields in which some Nodes differ from their pool, although nothing is rolling them.
	mixedPaths []string
}

// For makes the plan for one NodePool or Cluster.
func For(in Input) (*Plan, error) {
	p := &Plan{Input: in, ManagedFields: in.ManagedFields, Journal: in.Journal, Memory: in.Memory}
	for _, unused := range in.UnusedReferences {
		p.report(Finding{Severity: Note, Reason: NoEffect, Field: unused.Path, Message: unused.Message})
	}
	p.Findings = append(p.Findings, in.Notes...)
	p.noteUnknownAnnotations()
	p.noteInvalidIgnore()
	p.rememberSight()
	p.awaitOperation()

	planKind := planCluster
	if in.IsPool() {
		planKind = planPool
	}
	if err := planKind(p); err != nil {
		return nil, err
	}
	p.describeRollout()
	return p, nil
}

// Exists reports whether GKE has the resource.
func (p *Plan) Exists() bool { return p.Comparison != nil }

// Gone reports whether a deleted object has nothing left to wait for.
func (p *Plan) Gone() bool {
	return p.leavesResource || (p.Input.Deleting && !p.Exists() && !p.waiting)
}

// Find returns the first finding with a reason, or the zero value.
func (p *Plan) Find(reason Reason) Finding {
	if at := slices.IndexFunc(p.Findings, func(f Finding) bool { return f.Reason == reason }); at >= 0 {
		return p.Findings[at]
	}
	return Finding{}
}

// UnderWay reports whether the object should have another pass within seconds, and not only at
// the next poll. Someone else's work on a resource that needs nothing from us does not count.
func (p *Plan) UnderWay() bool {
	in := &p.Input
	if p.Next.Step() != nil || in.Journal.Write != nil || in.Blocker != nil {
		return true
	}
	waitsForGKE := p.waiting && p.RetryAt.IsZero() && !p.awaitsFinalizers()
	hasWorkAfterwards := in.Deleting || p.comesOrGoes || p.Changes.Any(Due, Replacing)
	return waitsForGKE && hasWorkAfterwards
}

// Idle reports whether the next plan must be the same as this one, unless the snapshot or the
// object changes, or the time reaches NextChangeAt.
func (p *Plan) Idle() bool {
	in := &p.Input
	hasWork := in.Deleting || p.Next.Step() != nil || p.waiting || !p.RetryAt.IsZero() || !p.Journal.Settled() || p.Journal.Watch != nil || p.Journal.Drain != nil
	// A fingerprint does not cover the cluster's other pools, its pods, or the objects that references name.
	dependsOnOthers := p.successorNameTaken || p.judged.holdsStep || len(in.UnusedReferences) > 0 || len(in.Notes) > 0
	return !hasWork && !dependsOnOthers
}

// NeedsFreshRead reports whether acting on the plan would call GKE, forget something, or let
// the object go. None of these can be taken back, so none may rest on a shared read.
func (p *Plan) NeedsFreshRead() bool {
	in := &p.Input
	forgetsFields := !p.ManagedFields.Equal(p.ManagedFields.Union(in.ManagedFields))
	forgets := forgetsFields || in.Journal.Forgets(p.Journal) || in.Memory.Forgets(p.Memory)
	return p.Next.Step() != nil || p.Gone() || forgets || p.needsFreshRead
}

func (p *Plan) report(f Finding) { p.Findings = append(p.Findings, f) }

// note reports a setting that has no effect.
func (p *Plan) note(row *fields.Field, format string, args ...any) {
	p.report(Finding{Severity: Note, Reason: NoEffect, Field: row.Path, Message: fmt.Sprintf(format, args...)})
}

// waitFor keeps every call back. The text completes "Waiting for".
func (p *Plan) waitFor(format string, args ...any) {
	p.waiting = true
	p.mentionWait(fmt.Sprintf(format, args...))
}

// mentionWait tells of a wait, and keeps no call back. Status shows only the first wait.
func (p *Plan) mentionWait(what string) {
	if p.Find(InProgress).Reason == "" {
		p.report(Finding{Severity: Waiting, Reason: InProgress, Message: "Waiting for " + what})
	}
}

// retryBy asks for another pass no later than t.
func (p *Plan) retryBy(t time.Time) {
	if p.RetryAt.IsZero() || t.Before(p.RetryAt) {
		p.RetryAt = t
	}
}

// retrySoon asks for another pass as soon as a running operation would be read again.
func (p *Plan) retrySoon() { p.retryBy(p.Input.Now.Add(p.Input.Retry.Follow())) }

// awaitOperation keeps every call back while GKE is at work for the object, or may be.
func (p *Plan) awaitOperation() {
	in := &p.Input
	switch op, write := in.Running, in.Journal.Write; {
	case op != nil && op.Aborting:
		p.waitFor("GKE to cancel operation %s (%s), which lets the nodes that it has begun on finish", op.Name, op.Type)
	case op != nil && op.Stage == gke.PhaseSoaking && in.Journal.Roll != nil:
		p.waitFor("operation %s (%s), in phase %s until status.roll.soakEndsAt; the annotation %s ends that early",
			op.Name, op.Type, op.Stage, shared.AnnotationComplete)
	case op != nil && op.Stage != "":
		p.waitFor("operation %s (%s), in phase %s", op.Name, op.Type, op.Stage)
	case op != nil:
		p.waitFor("operation %s (%s)", op.Name, op.Type)
	case write != nil && write.Operation != "":
		p.waitFor("operation %s", write.Operation)
	case write != nil:
		p.waitFor("GKE to show whether it took the last request")
	case in.Blocker != nil:
		p.waitFor("the cluster, which is busy with operation %s (%s)", in.Blocker.Name, in.Blocker.Type)
	}
}

// awaitOwnWrite keeps every call back while the read is older than our last write, which the
// resource's etag shows. Acting on such a read could, for example, resize a pool whose
// autoscaler we have just turned on.
func (p *Plan) awaitOwnWrite(etag string) {
	for _, h := range p.Journal.Calls {
		if h.Etag != "" && h.Etag == etag && p.Input.Now.Before(h.RetryAt) {
			p.waitFor("GKE to show the last change")
			p.retrySoon()
		}
	}
}

// awaitFinalizers keeps a deleted object's resource until other controllers are done with it.
func (p *Plan) awaitFinalizers() {
	if p.awaitsFinalizers() {
		p.waitFor("other controllers to remove their finalizers: %s", strings.Join(p.Input.Finalizers, ", "))
	}
}

func (p *Plan) awaitsFinalizers() bool { return p.Input.Deleting && len(p.Input.Finalizers) > 0 }
