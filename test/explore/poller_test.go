package explore

import (
	"time"

	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/observe"
	"github.com/providergke/provider-gke/internal/status"
	"github.com/providergke/provider-gke/test/explore/judge"
)

// This file models idle.go and poller.go of the package lifecycle.

// sharedAge is how old a shared read may be.
const sharedAge = judge.Poll * 9 / 10

// A shortcut is something that the poller does for an idle pool.
type shortcut string

const (
	sparesPass     shortcut = "the poller spares a pass"
	wakesForGKE    shortcut = "the poller wakes a pool that has changed in GKE"
	wakesForBudget shortcut = "the poller wakes a pool whose budget has ended"
	wakesForTwin   shortcut = "the poller wakes a pool for another object that names it"
)

var allShortcuts = []shortcut{sparesPass, wakesForGKE, wakesForBudget, wakesForTwin}

// idleInputs are what a pass with nothing to do has depended on, beside the object.
type idleInputs struct {
	target      gke.Name
	fingerprint uint64
	// budgetsChangeAt is zero if no budget starts or ends.
	budgetsChangeAt time.Time
}

// leaveToPoller hands over a pool whose pass has found nothing to do.
func (w *world) leaveToPoller(o *object, last engine.Outcome) {
	made := last.Plan
	if last.Err != nil || made == nil || made.Pool == nil || !made.Idle() || made.Input.Fingerprint() == observe.NoFingerprint {
		return
	}
	o.idle = &idleInputs{target: last.Target, fingerprint: made.Input.Fingerprint(), budgetsChangeAt: made.Pool.BudgetsChangeAt}
	o.wake = o.idle.nextPoll()
}

func (i *idleInputs) nextPoll() time.Time {
	now := time.Now()
	return earliest(now.Add(status.Schedule{Now: now, Poll: judge.Poll}.UntilPoll(i.target)), i.budgetsChangeAt)
}

// staysIdle polls for an idle pool, and reports whether the pool can do without a pass.
func (w *world) staysIdle(o *object) bool {
	idle := o.idle
	if idle == nil {
		return false
	}
	e := engine.Engine{GKE: w.client(o.Account), SharedAge: sharedAge}
	if w.pods != nil {
		e.ClusterAPI = w.clusterAPI
	}
	fingerprint, err := e.Fingerprint(w.ctx, idle.target)
	switch {
	case err != nil:
		// Only a pass can put the failure in status.
	case fingerprint != idle.fingerprint:
		w.shortcuts[wakesForGKE] = true
	case !idle.budgetsChangeAt.IsZero() && !time.Now().Before(idle.budgetsChangeAt):
		w.shortcuts[wakesForBudget] = true
	default:
		w.shortcuts[sparesPass] = true
		o.wake = idle.nextPoll()
		return true
	}
	o.idle = nil
	return false
}

// wakeIdlersOfSamePool wakes the other objects of a pool, since their claims depend on an object that has changed.
func (w *world) wakeIdlersOfSamePool(changed *object) {
	for _, o := range w.objects {
		if o != changed && o.idle != nil && overlap(o.pinnedNames(), changed.pinnedNames()) {
			w.shortcuts[wakesForTwin] = true
			o.wakeNow()
		}
	}
}
