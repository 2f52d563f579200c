package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/controller/adapter"
	"github.com/providergke/provider-gke/internal/controller/references"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/status"
)

// annotationTest is how uptest asks for the Test condition.
const annotationTest = "upjet.upbound.io/test"

var errConflict = errors.New("the object has changed")

// conclude adds the result of crossplane-runtime to the outcome, and writes status if there is anything to say.
func (p *pass) conclude(ctx context.Context, result adapter.Result) {
	o := &p.outcome
	switch {
	case result.Again || kerrors.IsConflict(o.Err):
		// The next pass starts from the newer object.
		o.Err = errConflict
		return
	case gke.KindOf(cmp.Or(o.Err, result.Cause)) == gke.Pending:
		// Google's answer is still on its way. Nothing has failed, and nothing new is known.
		o.Err = cmp.Or(o.Err, result.Cause)
		p.sayNotReadYet(ctx)
		return
	case errors.Is(result.Cause, errNotYet):
		// The plan's findings say what the deleted object waits for.
	case result.Failure != "":
		o.Err = findingOf(result)
	case p.unchanged:
		p.noteSighting(p.object.Stored.SharedStatus().Rollout)
		return
	}

	wasIdle := p.memo.idle.resourceVersion == p.object.GetResourceVersion()
	p.memo.idle = idleInputs{}
	changed, err := p.saveStatus(ctx, result.Reason)
	o.Err = errors.Join(o.Err, client.IgnoreNotFound(err))
	p.statusIsStored = client.IgnoreNotFound(err) == nil
	// Status is an input of the next plan. So after a change of status, one more pass must show
	// that it stands, unless the object was idle and the status has only followed GKE.
	if !changed || wasIdle {
		p.rememberIfIdle()
	}
}

// findingOf explains a failure of crossplane-runtime's own, or of Connect or Release.
func findingOf(result adapter.Result) plan.Finding {
	f := plan.Finding{Severity: plan.Retrying, Reason: cmp.Or(plan.Reason(result.Reason), plan.CannotObserve), Message: result.Failure}
	cause, _ := errors.AsType[plan.Finding](result.Cause)
	switch {
	case result.Final, cause.Severity == plan.Stalled:
		f.Severity = plan.Stalled
	case references.IsWaiting(result.Cause):
		f.Severity = plan.Waiting
	}
	return f
}

// sayNotReadYet gives a new object a condition while Google keeps its first pass waiting.
func (p *pass) sayNotReadYet(ctx context.Context) {
	if mg := p.object.Managed; len(p.object.Stored.CrossplaneStatus().Conditions) == 0 {
		mg.CrossplaneStatus().Conditions = status.Unread(mg.GetGeneration(), p.Clock.Now())
		_ = p.object.SaveStatusEarly(ctx) // The pass goes on to write the real one.
	}
}

// saveStatus writes the status that follows from the outcome, and sends an event for each thing that
// it says anew. failure is the reason that crossplane-runtime gave to an error of its own, or "".
func (p *pass) saveStatus(ctx context.Context, failure string) (changed bool, err error) {
	mg, stored := p.object.Managed, p.object.Stored
	in := status.Input{
		Outcome: p.outcome, Previous: status.Status{PoolStatus: shared.PoolStatusOf(stored), Conditions: stored.CrossplaneStatus().Conditions},
		Generation: mg.GetGeneration(), Now: p.Clock.Now(), Deleting: meta.WasDeleted(mg), Paused: p.policy.Paused,
		Created: !meta.GetExternalCreateSucceeded(mg).IsZero(), Test: mg.GetAnnotations()[annotationTest] == "true",
	}
	if in.Plan != nil && len(in.Plan.Changes) > 0 {
		in.Previous.AtProvider, _ = object.ToDoc(stored.Observation()) // Without it, status does not say who caused a difference.
	}
	// Status shows only the entries that have been stored, and those even if this pass was cut short.
	outbox := objectindex.History(stored)
	in.History = outbox.Unshown()
	p.logHistory(in.History)
	next := status.Of(in)
	if in.Plan != nil {
		// This comes before the write, which may start a round.
		p.noteSighting(next.Rollout)
	}

	mg.CrossplaneStatus().Conditions, *mg.SharedStatus() = next.Conditions, next.Status
	if pool := p.nodePool(); pool != nil {
		*pool.SharedPoolStatus() = next.PoolStatus
	}
	mg.CrossplaneStatus().SetObservedGeneration(mg.GetGeneration())
	if token, asked := meta.GetReconcileRequest(mg); asked && in.Plan != nil {
		mg.CrossplaneStatus().SetLastHandledReconcileAt(token)
	}
	if next.AtProvider != nil {
		reflect.ValueOf(mg.Observation()).Elem().SetZero()
		if err := object.FromDoc(next.AtProvider, mg.Observation()); err != nil {
			return false, err
		}
	}
	// The events are worked out first, since the write reads the API server's reply into the object, and so into next.
	events := status.Transitions(in, next, failure)
	changed, err = p.object.SaveStatus(ctx)
	if changed {
		p.emit(events...)
	}
	return changed, err
}

func (p *pass) emit(events ...status.Event) {
	for _, e := range events {
		out := event.Normal(event.Reason(e.Reason), e.Message, "external-name", meta.GetExternalName(p.object))
		if e.Warning {
			out.Type = event.TypeWarning
		}
		p.runtime.Events.Event(p.object.Managed, out)
	}
}
