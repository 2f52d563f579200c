package status

import (
	"time"

	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/plan"
)

// Soon is the shortest wait, enough for a cache to catch up.
const Soon = 20 * time.Millisecond

// A Schedule is what the time of an object's next pass depends on, beside the outcome.
type Schedule struct {
	Now   time.Time
	Retry journal.RetryPolicy
	// Poll is the object's own interval.
	Poll time.Duration
	// Failures counts the passes in a row that were cut short, this one included.
	Failures int
}

// Next says when to come back. Only an urgent pass goes ahead of other objects' polls.
func (s Schedule) Next(o engine.Outcome) (wait time.Duration, urgent bool) {
	if e := gke.AsError(o.Err); e != nil && e.Kind == gke.Pending {
		return max(e.RetryAfter, s.Retry.Follow()), false
	} else if e != nil {
		return max(e.RetryAfter, s.Retry.AfterObstacle(s.Failures)), false
	}
	wait = s.UntilPoll(o.Target)
	p := o.Plan
	if p == nil {
		return wait, false
	}
	times := []time.Time{p.RetryAt, p.Find(plan.BudgetBlocked).Until}
	if p.UnderWay() {
		times = append(times, s.Now.Add(s.Retry.Follow()))
	}
	if sent := o.Sent; sent != nil && sent.Err == nil && len(sent.Patches) > 0 {
		// A patch has its effect at once, and the evictions that follow it need not wait.
		times = append(times, s.Now.Add(s.Retry.Follow()/4))
	}
	if p.Health != nil {
		times = append(times, p.Health.LookAt)
	}
	if p.Pool != nil {
		times = append(times, p.Pool.BudgetsChangeAt)
	}
	for _, at := range times {
		if !at.IsZero() && at.Sub(s.Now) < wait {
			wait, urgent = max(at.Sub(s.Now), Soon), true
		}
	}
	return wait, urgent
}

// UntilPoll spreads clusters over the poll interval, but keeps the pools of one
// close together, so that one list serves them all while it is still new.
func (s Schedule) UntilPoll(target gke.Name) time.Duration {
	share := journal.Spread(s.Retry.Seed) / 20
	if target != nil {
		share += journal.Spread(target.InCluster().String())
	}
	return s.Poll - (time.Duration(s.Now.UnixNano())-time.Duration(float64(s.Poll)*share))%s.Poll
}
