package lifecycle

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/plan"
)

// soon is the wait when only the cache has to catch up.
const soon = 20 * time.Millisecond

// next says when to come back. Polls go at a low priority, so that edits and
// operations are served ahead of them.
func (r *reconciler) next(req reconcile.Request, m *memo) reconcile.Result {
	p := m.pass
	pace, urgent := p.Input.Pace, 0
	if p.unchanged && !p.failedElsewhere() {
		return reconcile.Result{RequeueAfter: untilPoll(p, time.Now()), Priority: new(handler.LowPriority)}
	}
	if p.plan == nil || p.err != nil || p.failedElsewhere() {
		m.strikes++
		wait := pace.Patience(m.strikes)
		if p.err != nil {
			wait = max(wait, gke.AsError(p.err).RetryAfter)
		}
		if gke.KindOf(p.err) == gke.Pending {
			wait = max(gke.AsError(p.err).RetryAfter, pace.Follow())
		} else if r.GlobalRateLimiter != nil {
			wait = max(wait, r.GlobalRateLimiter.When(req.String()))
		}
		return reconcile.Result{RequeueAfter: wait, Priority: new(handler.LowPriority)}
	}
	m.strikes = 0

	now := time.Now()
	wait, priority := untilPoll(p, now), handler.LowPriority
	sooner := func(d time.Duration) {
		if d < wait {
			wait, priority = max(d, soon), urgent
		}
	}
	if p.plan.Impatient() {
		sooner(pace.Follow())
	}
	if !p.plan.RetryAt.IsZero() {
		sooner(p.plan.RetryAt.Sub(now))
	}
	if p.wake > 0 {
		sooner(p.wake)
	}
	return reconcile.Result{RequeueAfter: wait, Priority: &priority}
}

// untilPoll spreads clusters over the poll interval, but keeps the pools of one
// close together, so that one list serves them all while it is still new.
func untilPoll(p *Pass, now time.Time) time.Duration {
	phase := time.Duration(float64(p.poll) * (plan.Spread(p.Target.ClusterName.String()) + plan.Spread(p.Input.Pace.Seed)/20))
	return p.poll - (time.Duration(now.UnixNano())-phase)%p.poll
}
