// Package rollouts is the RolloutPolicy controller. Package rollout explains the
// terms, and makes the decisions.
//
// An object can be a member of several policies, and needs a slot from all of them.
// So this controller does not reconcile one policy at a time. It has a single loop,
// which runs a round (see rollout.Round) for all policies whenever a policy or an
// object changes, or a stage soak or a budget's window calls for it.
//
// The controllers of NodePools and Clusters use four methods. Source wakes an object
// when its decision has changed, RolloutDecision returns the decision, TakeSlot
// makes a grant final just before the call to GKE, and Saw tells of each read.
package rollouts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/controller"
	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/metrics"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/rollout"
)

// Rollouts is the RolloutPolicy controller.
type Rollouts struct {
	log logging.Logger
	// clock is the source of every reading of the time and of every timer.
	clock        clock.Clock
	pollInterval time.Duration
	store        rollout.Store
	metrics      *metrics.Rollouts

	policies  *policyWatch
	members   *memberWatch
	decisions decisionBoard
	sightings rollout.Sightings
	pools     *objectindex.Index

	// wakeLoop tells the loop that a watch has seen something. It has room for one
	// signal, so that any number of events during a round cause just one more round.
	wakeLoop chan struct{}
	// wakeStops is the same for the history of stops, which is in one of the configMaps.
	wakeStops  chan struct{}
	configMaps corev1client.ConfigMapInterface
	// policyChanged is set if a policy has changed since the loop last looked.
	policyChanged atomic.Bool
	// statusWrites is held while this process writes a policy's status, so that the
	// loop and the members' controllers do not cause each other conflicts.
	statusWrites sync.Mutex
}

// Setup adds the controller to the manager. While no policy exists, the controller
// reads no NodePool or Cluster and keeps nothing about them. namespace is the provider's own.
func Setup(
	mgr manager.Manager, o controller.Options, namespace string, pools, clusters *objectindex.Index, clk clock.Clock, registry prometheus.Registerer,
) (*Rollouts, error) {
	core, err := corev1client.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	gauges, err := metrics.NewRollouts(registry)
	if err != nil {
		return nil, err
	}
	indexes := indexesByKind{fields.NodePool().Kind: pools, fields.Cluster().Kind: clusters}
	r := &Rollouts{
		log:          o.Logger.WithValues("controller", "rollouts"),
		clock:        clk,
		pollInterval: o.PollInterval,
		store: apiStore{
			client:   mgr.GetClient(),
			uncached: mgr.GetAPIReader(),
			log:      o.Logger,
			events:   event.NewAPIRecorder(mgr.GetEventRecorderFor("rollouts")),
			indexes:  indexes,
		},
		metrics:    gauges,
		pools:      pools,
		wakeLoop:   make(chan struct{}, 1),
		wakeStops:  make(chan struct{}, 1),
		configMaps: core.ConfigMaps(namespace),
	}
	r.policies = newPolicyWatch(clk, r.onPolicyChange)
	r.members = newMemberWatch(indexes, r.signalLoop)

	for _, index := range indexes {
		index.OnChange(func(mg shared.Managed, gone bool) {
			if gone {
				r.sightings.Forget(string(mg.GetUID()))
			}
		})
	}

	whenServed := func(callback func()) { o.Gate.Register(callback, v1alpha1.RolloutPolicyGroupVersionKind) }
	err = mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		go r.policies.run(ctx, mgr, whenServed)
		go r.keepHistoryOfStops(ctx)
		r.run(ctx)
		return nil
	}))
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Source returns the source of events for the controller of one kind in one scope.
// It asks for a reconcile of each object whose decision has changed.
func (r *Rollouts) Source(kind string, namespaced bool) source.Source {
	return source.Func(func(_ context.Context, q workQueue) error {
		r.decisions.subscribe(queueKey{kind: kind, namespaced: namespaced}, q)
		return nil
	})
}

// RolloutDecision returns an object's grant and refusals, or nil if no policy governs the
// object. Just after a start, it waits a few seconds for the policies to be listed.
func (r *Rollouts) RolloutDecision(ctx context.Context, mg shared.Managed) *gate.RolloutDecision {
	r.policies.awaitFirstList(ctx)
	policies, whyUnknown := r.policies.current()
	if whyUnknown != "" {
		return &gate.RolloutDecision{Unknown: whyUnknown}
	}

	// Membership goes by the object's labels as they are now, which the last round may not
	// have seen. Otherwise an object that has just joined a policy could start with no slot.
	governing, err := r.governing(ctx, policies, mg)
	if err != nil {
		return &gate.RolloutDecision{Unknown: err.Error()}
	}
	if len(governing) == 0 {
		return nil
	}

	decision := r.decisions.get(string(mg.GetUID()))
	if decision == nil || !slices.Equal(decision.Policies, governing) {
		// No round has decided for these policies yet. A decision with no grant makes the object wait.
		return &gate.RolloutDecision{Policies: governing, Stopped: rollout.IsStopped(policies, mg.GetNamespace(), mg.GetLabels())}
	}
	return decision
}

// governing returns the names of an object's policies. A Cluster has those of its NodePools too.
func (r *Rollouts) governing(ctx context.Context, policies []*rollout.Policy, mg shared.Managed) ([]string, error) {
	own := rollout.Governing(policies, mg)
	if _, isPool := mg.(shared.NodePool); isPool || len(policies) == 0 {
		return own, nil
	}
	cluster := objectindex.ClusterOf(mg)
	if cluster == "" {
		if len(own) > 0 {
			return own, nil
		}
		// The first pass that finds the cluster stores its name, and must disrupt no pool before that.
		return nil, errors.New("the provider has yet to find the RolloutPolicies of the cluster's pools")
	}

	var pools []shared.Managed
	err := r.pools.WatchBoth(ctx)
	if err == nil {
		pools, err = r.pools.Find(ctx, objectindex.ClusterKey(cluster))
	}
	if err != nil {
		return nil, fmt.Errorf("the provider cannot find the RolloutPolicies of the cluster's pools: %w", err)
	}
	return rollout.Governing(policies, append(pools, mg)...), nil
}

// Saw notes that an object's resource has been read, and what status.rollout says since. Only time with such reads counts for a soak.
func (r *Rollouts) Saw(uid types.UID, read rollout.Read, report *shared.Rollout) {
	r.sightings.Record(string(uid), read, report)
}

// TakeSlot makes an object's grant final. See rollout.Start for when to call it.
func (r *Rollouts) TakeSlot(ctx context.Context, mg shared.Managed, decision *gate.RolloutDecision) error {
	r.statusWrites.Lock()
	defer r.statusWrites.Unlock()
	err := rollout.Start(ctx, r.store, decision.Slots, string(mg.GetUID()))
	// It is routine for a grant to be taken back, so that is not logged.
	if err != nil && !errors.Is(err, rollout.ErrNoSlot) {
		r.log.Info("Cannot take a slot", "object", holderOf(mg).String(), "error", err)
	}
	return err
}
