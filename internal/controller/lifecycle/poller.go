package lifecycle

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/rollout"
)

// A Poller polls GKE on behalf of the NodePools that have nothing to do, a cluster at a time. Such a NodePool
// is in no queue. The Poller wakes it, by putting it back in its controller's queue, only when
// something that its last pass depended on has changed.
type Poller struct {
	nodePools *objectindex.Index
	connector *connection.Connector
	clock     clock.Clock
	log       logr.Logger

	mu sync.Mutex
	// ctx is the manager's. It is nil until the manager has started the Poller.
	ctx context.Context

	// Each idler is in all three of these maps.
	idlers map[reconcile.Request]*idler
	// groups has one goroutine for each key, which removes the key once the group is empty.
	groups map[pollGroup]map[*idler]bool
	// byName files each idler under its pool's external name, and under its successors' names.
	byName map[gke.PoolName][]*idler
}

// A pollGroup is what the NodePools have in common that one list from GKE can serve.
type pollGroup struct {
	cluster         gke.ClusterName
	config          connection.ConfigRef
	connection      *connection.Connection
	poll, sharedAge time.Duration
}

// An idler is a NodePool that the Poller watches over.
type idler struct {
	idleInputs
	ref   objectindex.Ref
	group pollGroup
	names []gke.PoolName
	// report is its status.rollout, which stays true for as long as nothing changes.
	report *shared.Rollout
	// reconciler is the one whose queue the NodePool goes back to.
	reconciler *reconciler
	// clusterAPI is nil if the NodePool's workload checks are off.
	clusterAPI engine.ClusterAPI
}

func (i *idler) request() reconcile.Request {
	return reconcile.Request{NamespacedName: i.ref.ObjectKey}
}

// isOlderThan reports whether the object may have changed since the idler's last pass.
func (i *idler) isOlderThan(mg shared.Managed) bool {
	order, err := resourceversion.CompareResourceVersion(i.resourceVersion, mg.GetResourceVersion())
	return err != nil || order < 0
}

// NewPoller returns a Poller that runs with mgr.
func NewPoller(mgr manager.Manager, nodePools *objectindex.Index, connector *connection.Connector, c clock.Clock) (*Poller, error) {
	p := &Poller{
		nodePools: nodePools, connector: connector, clock: c, log: mgr.GetLogger().V(1),
		idlers: map[reconcile.Request]*idler{}, groups: map[pollGroup]map[*idler]bool{}, byName: map[gke.PoolName][]*idler{},
	}
	nodePools.OnChange(p.objectChanged)
	return p, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.ctx = ctx
		return nil
	}))
}

// add takes over the polls of a NodePool, and reports whether it did.
func (p *Poller) add(ctx context.Context, i *idler) bool {
	if started := p.register(i); !started {
		return false
	}
	// From here on, objectChanged sees every change. A change during the pass itself came too early for that.
	mg, err := p.nodePools.Get(ctx, i.ref)
	if err != nil || mg == nil || i.isOlderThan(mg) {
		p.remove(i.request())
		return false
	}
	return true
}

// register enters an idler in the maps, unless the Poller has yet to start.
func (p *Poller) register(i *idler) (started bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx == nil {
		return false
	}
	if p.groups[i.group] == nil {
		p.groups[i.group] = map[*idler]bool{}
		go p.pollUntilEmpty(p.ctx, i.group)
	}
	p.groups[i.group][i] = true
	p.idlers[i.request()] = i
	for _, name := range i.names {
		p.byName[name] = append(p.byName[name], i)
	}
	return true
}

// remove stops polling for a NodePool, if the Poller has it.
func (p *Poller) remove(req reconcile.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := p.idlers[req]; i != nil {
		p.unregister(i)
	}
}

// unregister takes an idler out of the maps. The caller holds the lock.
func (p *Poller) unregister(i *idler) {
	delete(p.idlers, i.request())
	delete(p.groups[i.group], i)
	for _, name := range i.names {
		p.byName[name] = slices.DeleteFunc(p.byName[name], func(other *idler) bool { return other == i })
		if len(p.byName[name]) == 0 {
			delete(p.byName, name)
		}
	}
}

// wake gives NodePools back to their controllers. It skips any that has had a pass in the meantime.
func (p *Poller) wake(idlers ...*idler) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, i := range idlers {
		if p.idlers[i.request()] == i {
			p.unregister(i)
			i.reconciler.detacher.queue.AddWithOpts(priorityqueue.AddOpts{Priority: new(routine)}, i.request())
		}
	}
}

// objectChanged wakes a NodePool that has changed or gone. It also wakes the other NodePools that
// name the same pool, since their claims and ledger entries depend on this one.
func (p *Poller) objectChanged(mg shared.Managed, gone bool) {
	ref, names := objectindex.RefOf(mg), objectindex.PinnedPools(mg)
	var toWake []*idler

	p.mu.Lock()
	if own := p.idlers[reconcile.Request{NamespacedName: ref.ObjectKey}]; own != nil && (gone || own.isOlderThan(mg)) {
		toWake = append(toWake, own)
	}
	for _, name := range names {
		for _, other := range p.byName[name] {
			if other.ref != ref {
				toWake = append(toWake, other)
			}
		}
	}
	p.mu.Unlock()

	p.wake(toWake...)
}

// pollBatches is at how many moments of an interval the clusters are polled. That spreads their requests.
// A moment for each cluster would cost more, as waking an idle process takes more CPU than a poll does.
const pollBatches = 20

// untilBatch returns how long it is until a cluster's batch is next polled. The batch is the last one before
// the passes that status.Schedule plans for the cluster's other objects, so that one list serves those too.
func untilBatch(now time.Time, poll time.Duration, cluster gke.ClusterName) time.Duration {
	batch := int(journal.Spread(cluster.String()) * pollBatches)
	offset := poll / pollBatches * time.Duration(batch)
	return poll - (time.Duration(now.UnixNano())-offset)%poll
}

// pollUntilEmpty polls one group once in each interval.
func (p *Poller) pollUntilEmpty(ctx context.Context, group pollGroup) {
	for {
		timer := p.clock.NewTimer(untilBatch(p.clock.Now(), group.poll, group.cluster))
		select {
		case <-ctx.Done():
			timer.Stop()
			return
		case <-timer.C():
		}
		idlers := p.idlersOrClose(group)
		if len(idlers) == 0 {
			return
		}
		p.poll(ctx, group, idlers)
	}
}

// idlersOrClose returns a group's idlers. It removes a group that has none, so that the next idler starts a new goroutine.
func (p *Poller) idlersOrClose(group pollGroup) []*idler {
	p.mu.Lock()
	defer p.mu.Unlock()
	idlers := slices.Collect(maps.Keys(p.groups[group]))
	if len(idlers) == 0 {
		delete(p.groups, group)
	}
	return idlers
}

// poll reads a group's cluster once, and wakes each NodePool for which something has changed.
// If anything fails, it wakes them all: only a pass can put the failure in an object's status.
func (p *Poller) poll(ctx context.Context, group pollGroup, idlers []*idler) {
	current, err := p.connector.Open(ctx, group.config)
	if err != nil || current != group.connection {
		p.wake(idlers...)
		return
	}

	// A fingerprint covers a pool as GKE shows it, its size, its Nodes and its upgrade information. Taking one only reads.
	e := engine.Engine{GKE: group.connection.Client, SharedAge: group.sharedAge}
	for _, i := range idlers {
		e.ClusterAPI = i.clusterAPI
		fingerprint, err := e.Fingerprint(ctx, i.target)
		switch {
		case gke.KindOf(err) == gke.Pending:
			// Google is slow, and nothing has failed. The next poll finds the answer.
			return
		case err != nil:
			p.wake(idlers...)
			return
		case fingerprint != i.fingerprint, i.budgetsHaveChanged(p.clock.Now()):
			p.wake(i)
		case !p.connector.Tracks(ctx, i.ref.Namespace, i.ref.UID):
			// Someone has deleted the object's ProviderConfigUsage, which only a pass creates again.
			p.wake(i)
		default:
			p.noteUnchanged(i)
		}
	}
}

func (p *Poller) noteUnchanged(i *idler) {
	if i.report != nil {
		i.reconciler.Rollouts.Saw(i.ref.UID, rollout.Read{At: p.clock.Now(), Poll: i.group.poll, MaxAge: i.group.sharedAge}, i.report)
	}
	if p.log.Enabled() {
		p.log.Info("Unchanged", "controller", i.reconciler.name, "request", i.request())
	}
}
