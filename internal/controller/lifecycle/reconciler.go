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
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/backoff"
	"github.com/providergke/provider-gke/internal/claims"
	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/controller/adapter"
	"github.com/providergke/provider-gke/internal/controller/references"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	gkeclient "github.com/providergke/provider-gke/internal/gke/client"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/metrics"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/policy"
	"github.com/providergke/provider-gke/internal/status"
)

type reconciler struct {
	Options
	name     string
	detacher *detacher
	kind     Kind
	client   client.Client
	claims   *claims.Claims
	runtime  *adapter.Runtime
	resolver *references.Resolver
	crd      *crdReader

	// memos holds a *memo for each object, by name.
	memos sync.Map
}

// A memo is the little that is kept between passes. Losing it is harmless.
// Passes of one object never overlap, so it needs no lock.
type memo struct {
	// written is the object's resourceVersion after our last write, and waits counts
	// the passes put off because the cache was older than that.
	written string
	waits   int
	// failures counts the passes in a row that were cut short.
	failures int
	search   engine.Search
	// worked is the last connection that read the resource, and config its ProviderConfig.
	worked *connection.Connection
	config connection.ConfigRef
	// notes tell of the Refs that had no effect at the generation checked.
	notes   []plan.Finding
	checked int64
	deleted deletionSeen
	// idle is what the last pass depended on, if it found nothing to do or to write.
	idle inputs
}

// deletionSeen says when a pass first saw that the object with this UID was deleted, and
// which heir has been woken for it.
type deletionSeen struct {
	uid  types.UID
	at   time.Time
	heir objectindex.Ref
}

// inputs are all that an idle pass depends on.
type inputs struct {
	version     string
	connection  *connection.Connection
	target      gke.Name
	fingerprint uint64
	decision    *gate.RolloutDecision
	// until is when a budget next starts or ends; zero if none does.
	until time.Time
}

func (i inputs) over(now time.Time) bool { return !i.until.IsZero() && !now.Before(i.until) }

// maxWaitsForCache bounds how often a pass is put off, as a restored etcd can run backwards. A
// write that rests on an old copy is refused, which would add to the load that keeps the cache behind.
const maxWaitsForCache = 16

// reconcile loads an object, runs the engine on it inside the runtime, stores the
// status and says when to come back.
func (r *reconciler) reconcile(ctx context.Context, req reconcile.Request, slow func()) (reconcile.Result, error) {
	if r.kind.Table == fields.NodePool() {
		r.Poller.remove(req)
	}
	object, err := adapter.Load(ctx, r.client, r.kind.GVK, req.NamespacedName)
	if err != nil {
		if kerrors.IsNotFound(err) {
			r.forget(req)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	p := r.newPass(req, object)
	if order, err := resourceversion.CompareResourceVersion(object.GetResourceVersion(), p.memo.written); err == nil && order < 0 && p.memo.waits < maxWaitsForCache {
		p.memo.waits++
		return reconcile.Result{RequeueAfter: backoff.After(p.memo.waits, status.Soon, max(p.engine.Retry.Follow(), time.Second))}, nil
	}
	defer func() {
		// It follows the events of status, which say what led to it.
		if sent := p.outcome.Sent; sent != nil && sent.Err == nil {
			p.emit(status.Started(sent))
		}
		if p.memo.waits = 0; object.Written != "" || !errors.Is(p.outcome.Err, errConflict) {
			p.memo.written = object.Written
		}
	}()

	result, err := r.runtime.Run(gkeclient.WhenSlow(ctx, sync.OnceFunc(func() {
		slow()
		p.sayUnread(ctx)
	})), object, p)
	if meta.WasDeleted(object) && !meta.FinalizerExists(object, managed.FinalizerName) && !result.Again && result.Failure == "" {
		r.forget(req)
		return reconcile.Result{}, err
	}
	p.conclude(ctx, result)
	r.Metrics.Observe(r.metricsKey(req), shared.PoolStatusOf(object.Stored), string(object.Stored.GetCondition(status.TypeDrifted).Reason))
	if err = errors.Join(err, p.updateLedger(ctx)); err != nil || result.Final || (p.policy.Paused && p.outcome.Err == nil) {
		return reconcile.Result{}, err
	}
	if p.leaveToPoller(ctx) {
		return p.requeueForBudgets(), nil
	}
	return p.requeue(), nil
}

// leaveToPoller hands over a pool whose next pass would only compare fingerprints.
func (p *pass) leaveToPoller(ctx context.Context) bool {
	idle, mg := p.memo.idle, p.object.Stored
	if idle.fingerprint == 0 || p.outcome.Err != nil || p.resolver.ResolvesAgain(mg) || adapter.PublishesDetails(mg) {
		return false
	}
	p.memo.failures = 0
	return p.Poller.add(ctx, &idler{
		inputs: idle, ref: objectindex.RefOf(mg), names: objectindex.PinnedPools(mg), wakesIn: p.reconciler,
		key: pollKey{idle.target.InCluster(), connection.RefOf(mg), p.connection, p.poll, p.engine.SharedAge},
	})
}

func (p *pass) requeueForBudgets() reconcile.Result {
	if p.memo.idle.until.IsZero() {
		return reconcile.Result{}
	}
	// A whole fleet may share the boundary, and only those that it holds are in a hurry.
	result := reconcile.Result{RequeueAfter: max(p.memo.idle.until.Sub(p.Clock.Now()), status.Soon), Priority: new(handler.LowPriority)}
	if p.object.Stored.GetCondition(status.TypeDrifted).Reason == status.ReasonBudgetBlocked {
		result.Priority = new(0)
	}
	return result
}

func (r *reconciler) newPass(req reconcile.Request, object *adapter.Object) *pass {
	found, known := r.memos.Load(req.NamespacedName)
	if !known {
		found, _ = r.memos.LoadOrStore(req.NamespacedName, &memo{})
	}
	p := &pass{reconciler: r, object: object, poll: r.PollInterval, policy: policy.Of(object.Managed, r.Features.Enabled(feature.EnableBetaManagementPolicies))}
	p.memo, _ = found.(*memo)
	if d, ok := meta.GetPollInterval(object); ok {
		p.poll = max(d, min(minPollInterval, r.PollInterval))
	}
	p.engine = engine.Engine{
		Host: p, TakeSlot: p.takeSlot, Clock: r.Clock, Retry: journal.RetryPolicy{Poll: r.PollInterval, Seed: req.String()},
		// Slightly less than a poll, so that each poll sees a new list.
		SharedAge: min(p.poll, r.PollInterval) * 9 / 10,
	}
	return p
}

func (r *reconciler) metricsKey(req reconcile.Request) metrics.Object {
	return metrics.Object{Kind: r.kind.GVK.Kind, Namespace: req.Namespace, Name: req.Name}
}

func (r *reconciler) forget(req reconcile.Request) {
	r.memos.Delete(req.NamespacedName)
	r.Metrics.Forget(r.metricsKey(req))
}

func (p *pass) requeue() reconcile.Result {
	failed := p.outcome.Err != nil
	if p.memo.failures++; !failed {
		p.memo.failures = 0
	}
	wait, urgent := status.Schedule{Now: p.Clock.Now(), Retry: p.engine.Retry, Poll: p.poll, Failures: p.memo.failures}.Next(p.outcome)
	if failed && gke.KindOf(p.outcome.Err) != gke.Pending && p.GlobalRateLimiter != nil {
		wait = max(wait, p.GlobalRateLimiter.When(p.engine.Retry.Seed))
	}
	if until := p.memo.idle.until; p.unchanged && !until.IsZero() {
		wait = min(wait, max(until.Sub(p.Clock.Now()), status.Soon))
	}
	if urgent {
		return reconcile.Result{RequeueAfter: wait, Priority: new(0)}
	}
	return reconcile.Result{RequeueAfter: wait, Priority: new(handler.LowPriority)}
}
