package lifecycle

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/feature"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/backoff"
	"github.com/providergke/provider-gke/internal/claims"
	"github.com/providergke/provider-gke/internal/controller/adapter"
	"github.com/providergke/provider-gke/internal/controller/references"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	gkeclient "github.com/providergke/provider-gke/internal/gke/client"
	"github.com/providergke/provider-gke/internal/inventory"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/metrics"
	"github.com/providergke/provider-gke/internal/policy"
	"github.com/providergke/provider-gke/internal/status"
)

// The priorities of the controller's queue.
const (
	// urgent is for an object that has work under way. It is the priority of a user's edit.
	urgent = 0
	// routine is for polls, which wait for everything urgent.
	routine = handler.LowPriority
)

// A reconciler makes the passes over the objects of one kind in one scope.
type reconciler struct {
	Options
	// name is the controller's, for logs.
	name     string
	kind     Kind
	client   client.Client
	claims   *claims.Claims
	runtime  *adapter.Runtime
	resolver *references.Resolver
	crd      *crdReader
	// detacher frees the worker of a pass that waits long, and has the controller's queue.
	detacher *detacher

	// memos holds what the process keeps of each object between passes: a *memo, by NamespacedName.
	memos sync.Map
}

// reconcile loads an object, runs the engine on it inside crossplane-runtime's reconciler, stores
// the status, and says when to come back. It calls slow if it has had to wait long for Google.
func (r *reconciler) reconcile(ctx context.Context, req reconcile.Request, slow func()) (reconcile.Result, error) {
	if r.kind.Table == fields.NodePool() {
		// This pass decides anew whether the poller may stand in for the next ones.
		r.Poller.remove(req)
	}
	loaded, err := adapter.Load(ctx, r.client, r.kind.GVK, req.NamespacedName)
	if kerrors.IsNotFound(err) {
		r.forget(req)
		return reconcile.Result{}, nil
	}
	if err != nil {
		return reconcile.Result{}, err
	}

	p := r.newPass(req, loaded)
	p.freeWorker = slow
	if p.memo.shouldWaitForCache(loaded.GetResourceVersion()) {
		p.memo.waitsForCache++
		longest := max(p.engine.Retry.Follow(), time.Second)
		return reconcile.Result{RequeueAfter: backoff.After(p.memo.waitsForCache, status.Soon, longest)}, nil
	}
	defer p.finish()

	whenSlow := sync.OnceFunc(func() {
		slow()
		p.sayNotReadYet(ctx)
	})
	// Three things can go wrong. p.outcome.Err is the engine's failure, and result.Failure is
	// crossplane-runtime's; conclude puts both in status. err is a failure to talk to the API
	// server, which the controller logs and retries.
	result, err := r.runtime.Run(gkeclient.WhenSlow(ctx, whenSlow), loaded, p)
	wasLetGo := meta.WasDeleted(loaded) && !meta.FinalizerExists(loaded, managed.FinalizerName)
	if wasLetGo && !result.Again && result.Failure == "" {
		r.forget(req)
		return reconcile.Result{}, err
	}

	p.conclude(ctx, result)
	found := metrics.Resource{Path: loaded.Stored.ObservedID(), Build: inventory.BuildOf(loaded.Stored)}
	r.Metrics.Observe(r.metricsKey(req), found, shared.PoolStatusOf(loaded.Stored), string(loaded.Stored.GetCondition(status.TypeDrifted).Reason))
	if err := errors.Join(err, p.updateLedger(ctx)); err != nil {
		return reconcile.Result{}, err
	}
	isRefusedForGood := result.Final && p.statusIsStored
	if isRefusedForGood || (p.policy.Paused && p.outcome.Err == nil) {
		// Only an edit can change anything, and an edit starts a pass by itself.
		return reconcile.Result{}, nil
	}
	if leftToPoller := p.leaveToPoller(ctx); leftToPoller {
		return p.requeueForBudgets(), nil
	}
	return p.requeue(), nil
}

func (r *reconciler) newPass(req reconcile.Request, loaded *adapter.Object) *pass {
	p := &pass{
		reconciler: r,
		object:     loaded,
		memo:       r.memoOf(req),
		policy:     policy.Of(loaded.Managed, r.Features.Enabled(feature.EnableBetaManagementPolicies)),
		poll:       r.PollInterval,
	}
	if asked, isSet := meta.GetPollInterval(loaded); isSet {
		// The annotation cannot go below minPollInterval, unless --poll itself does.
		shortest := min(minPollInterval, r.PollInterval)
		p.poll = max(asked, shortest)
	}
	p.engine = engine.Engine{
		Host:     p,
		TakeSlot: p.takeSlot,
		Clock:    r.Clock,
		// Backoffs follow --poll. An object that asks to be polled daily must not retry that slowly.
		Retry: journal.RetryPolicy{Poll: r.PollInterval, Seed: req.String()},
		// Slightly less than a poll, so that each poll sees a new list.
		SharedAge: min(p.poll, r.PollInterval) * 9 / 10,
	}
	return p
}

func (r *reconciler) memoOf(req reconcile.Request) *memo {
	found, known := r.memos.Load(req.NamespacedName)
	if !known {
		found, _ = r.memos.LoadOrStore(req.NamespacedName, &memo{})
	}
	return found.(*memo) // The map holds nothing else.
}

func (r *reconciler) metricsKey(req reconcile.Request) metrics.Object {
	return metrics.Object{Kind: r.kind.GVK.Kind, Namespace: req.Namespace, Name: req.Name}
}

// forget drops all that the process holds of an object that has gone.
func (r *reconciler) forget(req reconcile.Request) {
	r.memos.Delete(req.NamespacedName)
	r.Metrics.Forget(r.metricsKey(req))
}

// finish comes at the end of every pass, however that ends.
func (p *pass) finish() {
	// The event for a write comes after the events of status, which say what led to the write.
	// A drain has too many steps for an event each. The recorder would drop the warnings that follow.
	if sent := p.outcome.Sent; sent != nil && sent.Err == nil && !sent.Request.Method.WritesToCluster() {
		p.emit(status.Started(sent))
	}

	p.memo.waitsForCache = 0
	// Written is the resourceVersion after this pass's last write, or "" if it wrote nothing. A pass
	// that only met a conflict keeps the older version, since the cache may still be behind that.
	onlyMetConflict := p.object.Written == "" && errors.Is(p.outcome.Err, errConflict)
	if !onlyMetConflict {
		p.memo.lastWritten = p.object.Written
	}
}

// requeue says when the object's next pass is due.
func (p *pass) requeue() reconcile.Result {
	failed := p.outcome.Err != nil
	if failed {
		p.memo.failures++
	} else {
		p.memo.failures = 0
	}

	now := p.Clock.Now()
	wait, isUrgent := status.Schedule{Now: now, Retry: p.engine.Retry, Poll: p.poll, Failures: p.memo.failures}.Next(p.outcome)
	// Waiting for Google's answer is no failure, so --max-reconcile-rate does not apply to it.
	if failed && gke.KindOf(p.outcome.Err) != gke.Pending && p.GlobalRateLimiter != nil {
		wait = max(wait, p.GlobalRateLimiter.When(client.ObjectKeyFromObject(p.object).String()))
	}
	// A pass that found nothing changed has no plan, so the schedule cannot know of the budgets.
	if at := p.memo.idle.budgetsChangeAt; p.unchanged && !at.IsZero() {
		wait = min(wait, max(at.Sub(now), status.Soon))
	}

	if isUrgent {
		return reconcile.Result{RequeueAfter: wait, Priority: new(urgent)}
	}
	return reconcile.Result{RequeueAfter: wait, Priority: new(routine)}
}

// requeueForBudgets is for an object that the poller watches over. It needs a pass of its own
// only when one of its budgets starts or ends.
func (p *pass) requeueForBudgets() reconcile.Result {
	at := p.memo.idle.budgetsChangeAt
	if at.IsZero() {
		return reconcile.Result{}
	}
	// A whole fleet may share that time. The objects whose changes are held until then go first.
	priority := routine
	if p.object.Stored.GetCondition(status.TypeDrifted).Reason == status.ReasonBudgetBlocked {
		priority = urgent
	}
	return reconcile.Result{RequeueAfter: max(at.Sub(p.Clock.Now()), status.Soon), Priority: &priority}
}
