package client

import (
	"cmp"
	"context"
	"time"

	"github.com/providergke/provider-gke/internal/backoff"
	"github.com/providergke/provider-gke/internal/gke"
)

// A cooldown repeats one of Google's refusals for a while, so that Google need not.
type cooldown struct {
	cause *gke.Error
	until time.Time
	order tick // when it began
	// refusals counts those in a row, and lengthens the next cooldown.
	refusals int
	// advisory means that it only tells the refused when to come back.
	advisory bool
}

func (d cooldown) refusal() *gke.Error {
	if left := time.Until(d.until); left > 0 && !d.advisory {
		return unsent(d.cause, jitter(left))
	}
	return nil
}

// blocker returns the operation in the way, if GKE named one.
func (d cooldown) blocker() string { return cmp.Or(d.cause, &gke.Error{}).Blocker }

// wholeCluster is the key of a cooldown for every write to a cluster. No pool
// can have this name.
func wholeCluster(target gke.Name) gke.Name { return target.InCluster().Pool("*") }

// passBusy returns the refusal in force for target, if any. When the wait for an
// operation has run out, it lets a single write through to see if that has ended.
func (c *Client) passBusy(target gke.Name) *gke.Error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range []gke.Name{target, wholeCluster(target)} {
		d := c.busy.get(key)
		if e := d.refusal(); e != nil {
			return e
		}
		if d.blocker() != "" {
			d.until = time.Now().Add(c.timing.step())
			c.busy.put(key, d)
		}
	}
	return nil
}

// noteWrite begins or ends cooldowns by the result of a write that began at
// order. It returns the error for the writer.
func (c *Client) noteWrite(ctx context.Context, target gke.Name, order tick, e *gke.Error) *gke.Error {
	if e == nil || e.Kind != gke.Busy {
		// Another refusal does not show that GKE is free, but must not use up
		// the turn of a write that could succeed.
		c.endCooldowns(target, func(d cooldown) bool { return d.order < order && (e == nil || !e.NotSent) })
		return e
	}
	key := target
	if c.blocksCluster(ctx, target, e) {
		key = wholeCluster(target)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	d := c.busy.get(key)
	// Writes that were sent together count as one refusal.
	if d.order < order {
		length := max(jitter(backoff.After(d.refusals+1, c.timing.poll/8, c.timing.poll)), e.RetryAfter)
		// Refusals that name no operation may be about one call alone, and never
		// end. Only the first stops other writes, or they might never get a turn.
		advisory := e.Blocker == "" && d.cause != nil && d.blocker() == ""
		d = cooldown{cause: e, until: time.Now().Add(length), order: c.order.next(), refusals: d.refusals + 1, advisory: advisory}
		c.busy.putLonger(key, d, length)
	}
	told := *e
	told.RetryAfter = jitter(max(time.Until(d.until), c.timing.step()))
	return &told
}

// blocksCluster reports whether what refused target would refuse other pools
// too. GKE uses the same words for a busy pool as for a busy cluster, and one
// pool's day-long upgrade must not delay its neighbours.
func (c *Client) blocksCluster(ctx context.Context, target gke.Name, e *gke.Error) bool {
	if e.Blocker == "" {
		return saysBusy.MatchString(e.Message) && !e.NamesPool()
	}
	if c.busy.get(wholeCluster(target)).blocker() == e.Blocker {
		return true
	}
	if c.busy.get(target).blocker() == e.Blocker {
		return false
	}
	op, err := c.getOperation(ctx, target.InCluster(), e.Blocker)
	return err != nil || op.Pool == "" || (target.PoolID() != "" && op.Pool != target.PoolID())
}

// unblock ends the cooldowns that a finished operation may have caused.
func (c *Client) unblock(target gke.Name, operation string) {
	caused := func(d cooldown) bool { return d.blocker() == "" || d.blocker() == operation }
	c.endCooldowns(target, caused)
	c.endCooldowns(target.InCluster(), caused)
}

// endCooldowns ends those of target and of its whole cluster that match.
func (c *Client) endCooldowns(target gke.Name, match func(cooldown) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range []gke.Name{target, wholeCluster(target)} {
		if match(c.busy.get(key)) {
			c.busy.remove(key)
		}
	}
}
