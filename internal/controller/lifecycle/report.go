package lifecycle

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/config/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/plan"
)

// The conditions that we set, beside Ready and Synced.
const (
	TypeDrifted            xpv2.ConditionType = "Drifted"
	TypeLastAsyncOperation xpv2.ConditionType = "LastAsyncOperation"
	TypeTest               xpv2.ConditionType = "Test"
)

// annotationTest is how uptest asks for the Test condition.
const annotationTest = "upjet.upbound.io/test"

// report completes the object's status, and returns the events that are due if
// it turns out to have changed.
func (r *reconciler) report(p *Pass) ([]event.Event, error) {
	// What the managed reconciler concluded stands if there is no plan, or if it
	// failed at something of its own.
	synced := p.Object.GetCondition(xpv2.TypeSynced)
	if kerrors.IsConflict(p.err) {
		return nil, p.err
	}
	var d Description
	if p.plan != nil {
		d = p.snapshot.Describe()
		p.wake = d.Wake
		if err := r.describe(p, d); err != nil {
			return nil, err
		}
		if p.err == nil && !p.failedElsewhere() {
			synced = xpv2.ReconcileSuccess()
			if problem := p.plan.Problem(); problem != "" {
				synced = xpv2.ReconcileError(errors.New(problem))
			}
		}
	}
	p.mark(synced)
	if tracker, ok := p.Object.StatusValue().(interface{ SetObservedGeneration(int64) }); ok {
		tracker.SetObservedGeneration(p.Object.GetGeneration())
	}
	return p.news(d), nil
}

func (r *reconciler) describe(p *Pass, d Description) error {
	status := p.Object.SharedStatus()
	status.Operation = nil
	if op := p.plan.Running(); op != nil {
		status.Operation = &shared.Operation{Name: op.Name, Type: op.Type, Progress: progress(op)}
	}
	p.mark(p.ready(d))
	p.markLastOperation()

	atProvider := fields.Doc{}
	if p.plan.Exists {
		atProvider = plan.AtProvider(r.kind.Table(), p.plan.Observed, p.Input.Spec)
		maps.Copy(atProvider, d.AtProvider)
		atProvider["id"], atProvider["project"], atProvider["location"] = fullName(p.Target), p.Target.Project, p.Target.Location
		if status.Operation != nil {
			atProvider["operation"] = status.Operation.Name
		}
	}
	reflect.ValueOf(p.Object.Observation()).Elem().SetZero()
	if err := fromDoc(atProvider, p.Object.Observation()); err != nil {
		return err
	}
	if !p.Input.Deleting {
		p.markDrift(r.kind.Table(), d)
		p.markTest()
	}
	return nil
}

func progress(op *gke.Operation) string {
	if op.Stage != "" || op.NodesTotal == 0 {
		return op.Stage
	}
	return fmt.Sprintf("%d / %d nodes", min(op.NodesDone, op.NodesTotal), op.NodesTotal)
}

func (p *Pass) ready(d Description) xpv2.Condition {
	switch {
	case p.Input.Deleting, d.Status == gke.StatusStopping:
		return xpv2.Deleting().WithMessage(p.plan.WaitingMessage())
	case !p.plan.Exists && !p.Input.Allowed.Create:
		return xpv2.Unavailable().WithMessage(fullName(p.Target) + " does not exist")
	case !p.plan.Exists, d.Status == gke.StatusProvisioning:
		return xpv2.Creating().WithMessage(p.plan.WaitingMessage())
	case d.Status == gke.StatusRunning, d.Status == gke.StatusReconciling:
		return xpv2.Available()
	}
	return xpv2.Unavailable().WithMessage(fmt.Sprintf("GKE reports %s: %s", d.Status, cmp.Or(d.Problem, "no reason given")))
}

func (p *Pass) markDrift(t *fields.Table, d Description) {
	status := p.Object.SharedStatus()
	if !p.plan.Exists {
		status.Drift = nil
		if p.Stored.GetCondition(TypeDrifted).Reason != "" {
			reason := plan.ReasonUpdatesNotAllowed
			if p.Input.Allowed.Create {
				reason = plan.ReasonUpdating
			}
			p.mark(condition(TypeDrifted, true, reason, "Deleted in GKE: "+fullName(p.Target)))
		}
		return
	}
	before := func() fields.Doc {
		doc, _ := toDoc(p.Stored.Observation()) // Without it, origins stay unknown.
		return plan.NewSpec(t, doc, nil).For
	}
	status.Drift = p.plan.Drift(before, p.Stored.SharedStatus().Drift)
	status.Drift.Nodes = d.DriftedNodes
	reason, message := p.plan.Drifted(status.Drift)
	p.mark(condition(TypeDrifted, reason != plan.ReasonInSync, reason, message))
}

func (p *Pass) markLastOperation() {
	journal := p.Input.Journal
	if verb, failure := journal.Failure(); failure != "" {
		p.mark(condition(TypeLastAsyncOperation, false, "Async"+verb+"Failure", failure))
		return
	}
	// The pass that saw the operation end may not have got to write status.
	wrote := p.Ended != nil || p.Stored.GetCondition(TypeLastAsyncOperation).Reason != "" || !meta.GetExternalCreateSucceeded(p.Object).IsZero()
	if wrote && p.plan.Exists && journal.Settled() {
		p.mark(condition(TypeLastAsyncOperation, true, "Success", ""))
	}
}

// markTest tells uptest that the resource is ready and that nothing differs.
func (p *Pass) markTest() {
	if p.Object.GetAnnotations()[annotationTest] != "true" {
		return
	}
	if p.Object.GetCondition(xpv2.TypeReady).Status == corev1.ConditionTrue && p.Object.GetCondition(TypeDrifted).Status == corev1.ConditionFalse {
		p.mark(condition(TypeTest, true, "UpToDate", ""))
		return
	}
	p.mark(condition(TypeTest, false, "NotUpToDate", "See the Ready and Drifted conditions"))
}

func condition(t xpv2.ConditionType, holds bool, reason, message string) xpv2.Condition {
	c := xpv2.Condition{Type: t, Status: corev1.ConditionFalse, Reason: xpv2.ConditionReason(reason), Message: message, LastTransitionTime: metav1.Now()}
	if holds {
		c.Status = corev1.ConditionTrue
	}
	return c
}

// maxMessageLength keeps a condition readable, whatever GKE or a spec holds.
const maxMessageLength = 4096

// mark sets a condition. It keeps the stored time unless the status changed,
// whatever the managed reconciler set in between.
func (p *Pass) mark(c xpv2.Condition) {
	if len(c.Message) > maxMessageLength {
		c.Message = strings.ToValidUTF8(c.Message[:maxMessageLength], "") + "... (cut)"
	}
	c.ObservedGeneration = p.Object.GetGeneration()
	if stored := p.Stored.GetCondition(c.Type); stored.Status == c.Status && stored.Reason != "" {
		c.LastTransitionTime = stored.LastTransitionTime
	}
	// SetConditions would keep a condition that differs only in its time.
	p.Object.SetConditions(xpv2.Condition{Type: c.Type}, c)
}
