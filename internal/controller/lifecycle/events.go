package lifecycle

import (
	"cmp"
	"errors"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/internal/controller/references"
)

// Reasons of our own events.
const (
	ReasonDriftDetected  event.Reason = "DriftDetected"
	ReasonDriftCleared   event.Reason = "DriftCleared"
	ReasonDisruptionHeld event.Reason = "DisruptionHeld"
	ReasonNodeCountSeed  event.Reason = "NodeCountNotEnforced"
	ReasonNotSynced      event.Reason = "NotSynced"
)

// Reasons that the managed reconciler gives to the errors we return to it.
const (
	reasonCannotObserve event.Reason = "CannotObserveExternalResource"
	reasonCannotCreate  event.Reason = "CannotCreateExternalResource"
	reasonCannotUpdate  event.Reason = "CannotUpdateExternalResource"
	reasonCannotDelete  event.Reason = "CannotDeleteExternalResource"
)

// A recorder holds back the managed reconciler's warnings, which it repeats on
// every retry. news gives one when the Synced condition changes instead.
type recorder struct {
	event.Recorder
	r *reconciler
}

func (rec recorder) Event(o runtime.Object, e event.Event) {
	if object, ok := o.(client.Object); ok && e.Type == event.TypeWarning {
		rec.r.passOf(object).reason = e.Reason
		return
	}
	rec.Recorder.Event(o, e)
}

func (rec recorder) WithAnnotations(keysAndValues ...string) event.Recorder {
	return recorder{rec.Recorder.WithAnnotations(keysAndValues...), rec.r}
}

// failedElsewhere reports whether the managed reconciler met an error that did
// not come from us, such as a connection Secret that it may not write.
func (p *Pass) failedElsewhere() bool {
	switch p.reason {
	case "", reasonCannotObserve, reasonCannotCreate, reasonCannotUpdate, reasonCannotDelete:
		return false
	}
	return true
}

// news returns an event for each thing that status says now and did not before.
func (p *Pass) news(d Description) []event.Event {
	var events []event.Event
	synced, wasSynced := p.Object.GetCondition(xpv2.TypeSynced), p.Stored.GetCondition(xpv2.TypeSynced)
	if synced.Reason == xpv2.ReasonReconcileError && synced.Message != wasSynced.Message && !references.IsWaiting(p.err) {
		reason := cmp.Or(p.reason, ReasonNotSynced)
		if reason == reasonCannotObserve && p.plan != nil {
			reason = ReasonNotSynced
		}
		events = append(events, event.Warning(reason, errors.New(synced.Message)))
	}

	drifted, was := p.Object.GetCondition(TypeDrifted), p.Stored.GetCondition(TypeDrifted)
	if drifted.Status == corev1.ConditionTrue && was.Status != corev1.ConditionTrue {
		events = append(events, event.Normal(ReasonDriftDetected, drifted.Message))
	}
	if drifted.Status == corev1.ConditionFalse && was.Status == corev1.ConditionTrue {
		events = append(events, event.Normal(ReasonDriftCleared, "GKE matches the manifest again"))
	}
	isNew := func(text string) bool {
		return strings.Contains(drifted.Message, text) && !strings.Contains(was.Message, text)
	}
	if p.plan != nil && p.plan.Hold != nil && isNew(p.plan.Hold.Headline()) {
		events = append(events, event.Normal(ReasonDisruptionHeld, "A change is "+p.plan.Hold.String()))
	}
	if isNew(d.Warning) {
		events = append(events, event.Warning(ReasonNodeCountSeed, errors.New(d.Warning)))
	}
	return events
}
