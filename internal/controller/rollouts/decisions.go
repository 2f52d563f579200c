package rollouts

import (
	"reflect"
	"sync"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/rollout"
)

// actingPriority is the work queue priority of an object that has a call to make on its
// new decision. The default priority is 0.
const actingPriority = 10

type workQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// A queueKey identifies the controller of one kind in one scope.
type queueKey struct {
	kind       string
	namespaced bool
}

// A decisionBoard is where the loop leaves each member's decision for the member's
// controller to read. The zero value is ready for use.
type decisionBoard struct {
	mu sync.RWMutex
	// byUID holds the decisions of the last round. The map is replaced, never modified.
	byUID map[string]*gate.RolloutDecision
	// queues holds the work queue of each controller that has started.
	queues map[queueKey]workQueue
}

// subscribe has a controller's objects woken when their decisions change.
func (b *decisionBoard) subscribe(key queueKey, q workQueue) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.queues == nil {
		b.queues = map[queueKey]workQueue{}
	}
	b.queues[key] = q
}

// get returns an object's decision from the last round, or nil if the round had none for it.
func (b *decisionBoard) get(uid string) *gate.RolloutDecision {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.byUID[uid]
}

// publish replaces the decisions, and wakes each object whose decision has changed.
// Both maps are by UID, and the board takes over the map of decisions.
func (b *decisionBoard) publish(decisions map[string]*gate.RolloutDecision, objects map[string]*rollout.Member) {
	var changed []*rollout.Member
	for uid, m := range objects {
		previous := b.get(uid)
		switch {
		case !reflect.DeepEqual(previous, decisions[uid]):
			changed = append(changed, m)
		case previous != nil:
			// An unchanged decision keeps its pointer, so that a reader can compare pointers.
			decisions[uid] = previous
		}
	}

	// The decisions are replaced first, so that a woken object finds its new decision.
	b.mu.Lock()
	b.byUID = decisions
	b.mu.Unlock()

	for _, m := range changed {
		b.wake(m, decisions[m.UID])
	}
}

// wakeNewlyStopped wakes each object that has a roll to cancel for a stop which no round has dealt with yet.
func (b *decisionBoard) wakeNewlyStopped(policies []*rollout.Policy, objects map[string]*rollout.Member) {
	for uid, m := range objects {
		decision := b.get(uid)
		knowsOfStop := decision != nil && decision.Stopped
		if m.IsDisrupting() && !knowsOfStop && rollout.IsStopped(policies, m.Namespace, m.Labels) {
			b.wake(m, &gate.RolloutDecision{Stopped: true})
		}
	}
}

// wake asks for a reconcile of an object. An object with a slot to use or a roll to cancel
// goes ahead of the thousands that only have a new refusal to show.
func (b *decisionBoard) wake(m *rollout.Member, decision *gate.RolloutDecision) {
	b.mu.RLock()
	q, started := b.queues[queueKey{kind: m.Kind, namespaced: m.Namespace != ""}]
	b.mu.RUnlock()
	if !started {
		return // A controller reconciles all its objects when it starts.
	}

	request := reconcile.Request{NamespacedName: refOf(m.Holder).ObjectKey}
	isGranted := decision != nil && decision.Grant != nil
	mustCancel := decision != nil && decision.Stopped && m.IsDisrupting()
	prioritized, hasPriorities := q.(priorityqueue.PriorityQueue[reconcile.Request])
	if (isGranted || mustCancel) && hasPriorities {
		prioritized.AddWithOpts(priorityqueue.AddOpts{Priority: new(actingPriority)}, request)
		return
	}
	q.Add(request)
}
