package lifecycle

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/controller/adapter"
	"github.com/providergke/provider-gke/internal/controller/references"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/status"
)

// annotationTest is how uptest asks for the Test condition.
const annotationTest = "upjet.upbound.io/test"

var errConflict = errors.New("the object has changed")

// conclude adds the runtime's result to the outcome, and writes status.
func (p *pass) conclude(ctx context.Context, result adapter.Result) {
	o := &p.outcome
	switch {
	case result.Again || kerrors.IsConflict(o.Err):
		o.Err = errConflict
		return
	case gke.KindOf(cmp.Or(o.Err, result.Cause)) == gke.Pending:
		// Nothing has failed, and nothing is known.
		o.Err = cmp.Or(o.Err, result.Cause)
		p.sayUnread(ctx)
		return
	case errors.Is(result.Cause, errNotYet):
	case result.Failure != "":
		f := plan.Finding{Severity: plan.Retrying, Reason: plan.Reason(cmp.Or(result.Reason, string(plan.CannotObserve))), Message: result.Failure}
		if stall, ok := errors.AsType[plan.Finding](result.Cause); result.Final || (ok && stall.Severity == plan.Stalled) {
			f.Severity = plan.Stalled
		} else if references.IsWaiting(result.Cause) {
			f.Severity = plan.Waiting
		}
		o.Err = f
	case p.unchanged:
		return
	}
	// A status that only follows GKE needs no second pass to show that it stands.
	wasIdle := p.memo.idle.version == p.object.GetResourceVersion()
	p.memo.idle = inputs{}
	changed, err := p.saveStatus(ctx, result.Reason)
	if o.Err = errors.Join(o.Err, client.IgnoreNotFound(err)); o.Err == nil && (!changed || wasIdle) && o.Plan != nil && o.Plan.Idle() && o.Plan.Pool != nil {
		p.memo.idle = inputs{p.object.GetResourceVersion(), p.connection, o.Target, o.Fingerprint, p.decision, o.Plan.Pool.BudgetsChangeAt}
	}
}

// sayUnread gives a new object a condition while Google keeps its first pass waiting.
func (p *pass) sayUnread(ctx context.Context) {
	if mg := p.object.Managed; len(p.object.Stored.CrossplaneStatus().Conditions) == 0 {
		mg.CrossplaneStatus().Conditions = status.Unread(mg.GetGeneration(), p.Clock.Now())
		_ = p.object.SaveStatusEarly(ctx) // The pass goes on to write the real one.
	}
}

func (p *pass) saveStatus(ctx context.Context, failure string) (changed bool, err error) {
	mg, stored := p.object.Managed, p.object.Stored
	in := status.Input{
		Outcome: p.outcome, Previous: status.Status{PoolStatus: shared.PoolStatusOf(stored), Conditions: stored.CrossplaneStatus().Conditions},
		Generation: mg.GetGeneration(), Now: p.Clock.Now(), Deleting: meta.WasDeleted(mg), Paused: p.policy.Paused,
		Created: !meta.GetExternalCreateSucceeded(mg).IsZero(), Test: mg.GetAnnotations()[annotationTest] == "true",
	}
	if in.Plan != nil && len(in.Plan.Changes) > 0 {
		in.Previous.AtProvider, _ = toDoc(stored.Observation()) // Without it, origins stay unknown.
	}
	next := status.Of(in)

	mg.CrossplaneStatus().Conditions, *mg.SharedStatus() = next.Conditions, next.Status
	if pool := p.pool(); pool != nil {
		*pool.SharedPoolStatus() = next.PoolStatus
	}
	mg.CrossplaneStatus().SetObservedGeneration(mg.GetGeneration())
	if token, asked := meta.GetReconcileRequest(mg); asked && in.Plan != nil {
		mg.CrossplaneStatus().SetLastHandledReconcileAt(token)
	}
	if next.AtProvider != nil {
		reflect.ValueOf(mg.Observation()).Elem().SetZero()
		if err := fromDoc(next.AtProvider, mg.Observation()); err != nil {
			return false, err
		}
	}
	// Writing status reads the reply into the object, and so into next.
	events := status.Transitions(in, next, failure)
	if changed, err = p.object.SaveStatus(ctx); changed {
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

func toDoc(typed any) (doc fields.Doc, err error) {
	if err := convert(typed, &doc); err != nil {
		return nil, fmt.Errorf("cannot read the object: %w", err)
	}
	return doc, nil
}

func fromDoc(doc fields.Doc, typed any) error {
	if err := convert(doc, typed); err != nil {
		return fmt.Errorf("cannot fill in the object: %w", err)
	}
	return nil
}

func convert(from, to any) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, to)
}
