// Package rollouts is the RolloutPolicy controller. It runs one round for all
// policies whenever something that they depend on changes, and wakes the members.
package rollouts

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/controller"
	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/prometheus/client_golang/prometheus"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/backoff"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/metrics"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/rollout"
)

const (
	// A round is followed by a rest of twice its length, but at least minRest, so
	// that a burst of changes is decided on at once and rounds take a third of a core at most.
	minRest, maxRest = 50 * time.Millisecond, time.Second
	maxRetryWait     = 30 * time.Second
	grantedPriority  = 10
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// A queueKey is a kind in one scope.
type queueKey struct {
	kind       string
	namespaced bool
}

// Rollouts is the controller, and what the members' controllers ask of it.
type Rollouts struct {
	log      logging.Logger
	clock    clock.Clock
	poll     time.Duration
	store    store
	metrics  *metrics.Rollouts
	policies policyWatch
	members  memberWatch
	// due has room for one signal. policyChanged is set if a round is due whatever the members say.
	due           chan struct{}
	policyChanged atomic.Bool
	// writing keeps this process's own writes to the policies from conflicting.
	writing sync.Mutex

	// standings are those of the last round. An unchanged one keeps its pointer.
	decisions atomic.Pointer[map[string]*gate.RolloutDecision]
	queues    sync.Map
}

// Setup adds the controller. Without a policy it reads no object and keeps nothing.
func Setup(mgr manager.Manager, o controller.Options, pools, clusters *objectindex.Index, now clock.Clock, registry prometheus.Registerer) (*Rollouts, error) {
	r := &Rollouts{log: o.Logger.WithValues("controller", "rollouts"), clock: now, poll: o.PollInterval, due: make(chan struct{}, 1)}
	r.store = store{
		client: mgr.GetClient(), live: mgr.GetAPIReader(), events: event.NewAPIRecorder(mgr.GetEventRecorderFor("rollouts")),
		indexes: map[string]*objectindex.Index{fields.NodePool().Kind: pools, fields.Cluster().Kind: clusters},
	}
	r.decisions.Store(&map[string]*gate.RolloutDecision{})
	r.policies.loaded, r.policies.unknown = make(chan struct{}), "the provider has yet to read the RolloutPolicies"
	r.policies.changed = func() {
		r.policyChanged.Store(true)
		r.signal()
	}
	r.members.setup(r.store.indexes, r.signal)
	var err error
	r.metrics, err = metrics.NewRollouts(registry)
	return r, errors.Join(err, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		go r.policies.start(ctx, mgr, func(start func()) { o.Gate.Register(start, v1alpha1.RolloutPolicyGroupVersionKind) })
		r.run(ctx)
		return nil
	})))
}

func (r *Rollouts) signal() {
	select {
	case r.due <- struct{}{}:
	default:
	}
}

func (r *Rollouts) run(ctx context.Context) {
	var last rollout.Decision
	// The timer is only a way to look at the clock, which tests may move.
	timer := time.NewTimer(r.poll)
	defer timer.Stop()
	for failures := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-r.due:
		case <-timer.C:
		}
		started := time.Now()
		next, err := r.round(ctx, last, failures > 0)
		wait := r.poll
		if failures++; err == nil {
			if last, failures = next, 0; !last.Next.IsZero() {
				wait = min(wait, last.Next.Sub(r.clock.Now()))
			}
		} else if wait = backoff.After(failures, minRest, maxRetryWait); !kerrors.IsConflict(err) && ctx.Err() == nil {
			r.log.Info("Cannot decide on roll-outs; no new disruption starts until this passes", "error", err)
		}
		timer.Reset(wait)
		select {
		case <-ctx.Done():
		case <-time.After(min(max(2*time.Since(started), minRest), maxRest)):
		}
	}
}

// round decides again, unless nothing that the last decision rests on has changed.
func (r *Rollouts) round(ctx context.Context, last rollout.Decision, again bool) (rollout.Decision, error) {
	again = r.policyChanged.Swap(false) || again || (!last.Next.IsZero() && !r.clock.Now().Before(last.Next))
	if all, unknown := r.policies.current(); len(all) == 0 || unknown != "" {
		r.publish(rollout.Decision{})
		r.members.stop()
		return rollout.Decision{}, nil
	}
	changed, resized, err := r.members.refresh(ctx)
	if err != nil || (!changed && !again) {
		// Sizes are only known to within a poll, and a large fleet has a new one every second.
		if due := r.clock.Now().Add(r.poll); resized && last.Asked && (last.Next.IsZero() || due.Before(last.Next)) {
			last.Next = due
		}
		return last, err
	}
	r.writing.Lock()
	defer r.writing.Unlock()
	d, err := rollout.Round(ctx, r.store, r.members.all, r.clock.Now())
	if err == nil {
		r.publish(d)
	}
	return rollout.Decision{Asked: d.Asked, Next: d.Next}, err
}

// publish wakes each object whose standing has changed.
func (r *Rollouts) publish(d rollout.Decision) {
	r.metrics.Observe(d.Statuses)
	before := *r.decisions.Load()
	var woken []*rollout.Member
	for uid, m := range r.members.all {
		if was, is := before[uid], d.RolloutDecisions[uid]; !reflect.DeepEqual(was, is) {
			woken = append(woken, m)
		} else if is != nil {
			d.RolloutDecisions[uid] = was
		}
	}
	r.decisions.Store(&d.RolloutDecisions)
	for _, m := range woken {
		if q, started := r.queues.Load(queueKey{m.Kind, m.Namespace != ""}); started {
			is := d.RolloutDecisions[m.UID]
			wake(q.(queue), reconcile.Request{NamespacedName: refOf(m.Holder).ObjectKey}, is != nil && is.Grant != nil) // Source stores only queues.
		}
	}
}

// wake puts whoever has a slot ahead of the thousands that only have news to show.
func wake(q queue, request reconcile.Request, granted bool) {
	if ranked, ok := q.(priorityqueue.PriorityQueue[reconcile.Request]); ok && granted {
		ranked.AddWithOpts(priorityqueue.AddOpts{Priority: new(grantedPriority)}, request)
		return
	}
	q.Add(request)
}

// Source wakes the objects of one kind in one scope.
func (r *Rollouts) Source(kind string, namespaced bool) source.Source {
	return source.Func(func(_ context.Context, q queue) error {
		r.queues.Store(queueKey{kind, namespaced}, q)
		return nil
	})
}

// RolloutDecision returns where an object stands, or nil if no policy governs it. It goes by
// the object's labels as they are now, which the last round may not have seen.
func (r *Rollouts) RolloutDecision(ctx context.Context, mg shared.Managed) *gate.RolloutDecision {
	select {
	case <-r.policies.loaded:
	case <-ctx.Done():
	}
	all, unknown := r.policies.current()
	if unknown != "" {
		return &gate.RolloutDecision{Unknown: unknown}
	}
	var names []string
	for _, p := range all {
		if p.Governs(mg.GetNamespace(), mg.GetLabels()) {
			names = append(names, p.Name)
		}
	}
	if decided := (*r.decisions.Load())[string(mg.GetUID())]; names == nil {
		return nil
	} else if decided != nil && slices.Equal(decided.Policies, names) {
		return decided
	}
	return &gate.RolloutDecision{Policies: names}
}

// TakeSlot makes an object's grant final. See rollout.Start.
func (r *Rollouts) TakeSlot(ctx context.Context, mg shared.Managed, decision *gate.RolloutDecision, d shared.SlotRequest) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	err := rollout.Start(ctx, r.store, decision.Policies, string(mg.GetUID()), d)
	if err != nil && !errors.Is(err, rollout.ErrNoSlot) {
		r.log.Info("Cannot take a slot", "object", holderOf(mg).String(), "error", err)
	}
	return err
}
