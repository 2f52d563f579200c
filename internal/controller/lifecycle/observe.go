package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	kerrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/plan"
)

// errNothingToSend keeps the managed reconciler from a create or delete that the
// plan does not call for yet. Nobody sees it: status comes from the plan.
var errNothingToSend = errors.New("nothing to send yet")

// ErrNotOurs from a Kind's Read lets a deleted object go and leaves GKE alone.
var ErrNotOurs = errors.New("the object has no resource of its own")

// resolver notes why references could not be resolved, and what they became.
func (r *reconciler) resolver(inner managed.ReferenceResolver) managed.ReferenceResolver {
	return managed.ReferenceResolverFn(func(ctx context.Context, mg resource.Managed) error {
		p, version := r.passOf(mg), mg.GetResourceVersion()
		p.err = inner.ResolveReferences(ctx, mg)
		if mg.GetResourceVersion() != version {
			mg.SetManagedFields(nil)
			p.Stored = clone(p.Object)
		}
		return p.err
	})
}

func (r *reconciler) connect(ctx context.Context, mg resource.Managed) (managed.ExternalClient, error) {
	p := r.passOf(mg)
	if p.Connection, p.err = r.Connector.Connect(ctx, mg); p.err != nil {
		return nil, p.err
	}
	p.Input.Pace.BaseDelay, p.Input.Pace.MaxDelay = p.Connection.BaseDelay, p.Connection.MaxDelay
	return external{r, p}, nil
}

// external is the managed reconciler's view of a pass.
type external struct {
	*reconciler
	*Pass
}

// Observe reads GKE and plans.
func (e external) Observe(ctx context.Context, _ resource.Managed) (managed.ExternalObservation, error) {
	err := e.observe(ctx)
	if errors.Is(err, ErrNotOurs) {
		return managed.ExternalObservation{}, nil
	}
	if e.unchanged {
		return managed.ExternalObservation{ResourceExists: true, ResourceUpToDate: true}, nil
	}
	var details managed.ConnectionDetails
	if err == nil && e.plan.Exists {
		details, err = e.snapshot.ConnectionDetails()
	}
	if err != nil {
		e.plan, e.err = nil, e.blame(err)
		return managed.ExternalObservation{}, e.err
	}
	gone := e.Input.Deleting && !e.plan.Exists && e.plan.Waiting == ""
	if e.plan.Next == nil && !gone && (e.Input.Deleting || !e.plan.Exists) {
		return managed.ExternalObservation{}, errNothingToSend
	}
	// Whatever step an existing resource needs goes through Update, which the
	// reconciler skips without that policy. Finishing a creation must not wait on it.
	if e.plan.Next != nil && e.plan.Exists && !e.Input.Deleting && !e.Input.Allowed.Update {
		if err := e.send(ctx); kerrors.IsConflict(err) {
			return managed.ExternalObservation{}, err
		}
	}
	return managed.ExternalObservation{ResourceExists: e.plan.Exists, ResourceUpToDate: e.plan.Exists && e.plan.Next == nil, ConnectionDetails: details}, nil
}

func (e external) observe(ctx context.Context) (err error) {
	if e.unchanged, err = e.stillCalm(ctx); err != nil || e.unchanged {
		return err
	}
	if err := e.load(e.kind.Table()); err != nil {
		return err
	}
	if err := e.identify(ctx); err != nil {
		return err
	}
	if err := e.follow(ctx); err != nil {
		return err
	}
	maxAge := e.SharedAge
	if e.requested() {
		e.Input.Journal = e.Input.Journal.Hurry(func(plan.Setback) bool { return true })
		maxAge = gke.Fresh
	}
	if e.Ended != nil {
		maxAge = gke.Fresh
	}
	if err := e.decide(ctx, maxAge); err != nil {
		return err
	}
	for e.neededAge() < maxAge {
		maxAge = e.neededAge()
		if err := e.decide(ctx, maxAge); err != nil {
			return err
		}
	}

	e.remember(e.kind.Pin())
	if e.plan.Next != nil {
		return nil
	}
	// Late-init makes a new generation, which would wipe the setbacks.
	if e.plan.Exists && e.lateInit && !e.Input.Deleting && e.Input.Journal.Settled() {
		if err := e.lateInitialize(); err != nil {
			return err
		}
	}
	return e.save(ctx, e.Pass, true)
}

func (e external) decide(ctx context.Context, maxAge time.Duration) (err error) {
	if e.snapshot, err = e.kind.Read(ctx, e.Pass, maxAge); err != nil {
		return err
	}
	e.Input.Now = time.Now()
	e.plan, err = e.snapshot.Decide(e.Input)
	return err
}

// neededAge is how new the reads must be for the plan to be acted on. Neither a
// write nor news of an absence may rest on a shared read.
func (e external) neededAge() time.Duration {
	ready := e.Stored.GetCondition(xpv2.TypeReady)
	knownAbsent := e.Stored.SharedStatus().Drift == nil && ready.Reason != ""
	switch {
	case e.plan.Writes(), !e.plan.Exists && e.Input.Journal.Write == nil && (e.Input.Deleting || !knownAbsent):
		return gke.Fresh
	case e.plan.Impatient() && e.Input.Running == nil:
		return e.Input.Pace.Follow()
	}
	return e.SharedAge
}

// requested reports whether someone asked for a reconcile that is still owed.
func (e external) requested() bool {
	token, asked := meta.GetReconcileRequest(e.Object)
	tracker, tracks := e.Object.(interface{ GetLastHandledReconcileAt() string })
	return asked && tracks && tracker.GetLastHandledReconcileAt() != token
}

// blame names the credentials in an error that may be theirs.
func (p *Pass) blame(err error) error {
	if kind := gke.KindOf(err); kind != gke.Denied && kind != gke.Unauthenticated {
		return err
	}
	blamed := *gke.AsError(err)
	if !strings.Contains(err.Error(), p.Connection.Source) {
		blamed.Message = fmt.Sprintf("with the credentials of %s: %s", p.Connection.Source, err)
	}
	return &blamed
}
