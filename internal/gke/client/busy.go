package client

import (
	"context"
	"time"

	"github.com/providergke/provider-gke/internal/backoff"
	"github.com/providergke/provider-gke/internal/gke"
)

// A busyCooldown holds back the writes to a pool, or to a whole cluster, after GKE has refused
// a write as Busy. It is kept beyond its end, so that the next refusal starts a longer cooldown.
// An answer other than Busy removes it, and so does the end of the operation that was in the way.
type busyCooldown struct {
	cooldown

	began sequenceNumber
	// refusals counts the Busy refusals in a row.
	refusals int
	// advisory means that the cooldown holds back no write. It only sets the RetryAfter
	// of the writes that GKE refuses.
	advisory bool
}

func (b busyCooldown) refusal(now time.Time) *gke.Error {
	if b.advisory {
		return nil
	}
	return b.cooldown.refusal(now)
}

// blocker returns the name of the operation in the way, or "" if GKE named none.
func (b busyCooldown) blocker() string {
	if b.cause == nil {
		return ""
	}
	return b.cause.Blocker
}

// wholeCluster returns the key of the cooldown for every write to target's cluster
// and its pools. No pool can have this name.
func wholeCluster(target gke.Name) gke.Name { return target.InCluster().Pool("*") }

// busyKeys returns the keys of the cooldowns that can hold back a write to target.
func busyKeys(target gke.Name) []gke.Name { return []gke.Name{target, wholeCluster(target)} }

// takeTurnUnlessBusy returns the refusal of a cooldown that holds back a write to target, or nil.
//
// When a cooldown for a named operation has run out, the write that is admitted finds out
// whether the operation has ended. The cooldown is extended a little, so that the other
// writes wait for that answer.
func (c *Client) takeTurnUnlessBusy(target gke.Name) *gke.Error {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.clock.Now()
	for _, key := range busyKeys(target) {
		busy := c.busy.get(key)
		if refusal := busy.refusal(now); refusal != nil {
			return refusal
		}
		if busy.blocker() != "" {
			busy.until = now.Add(c.retryDelay())
			c.busy.put(key, busy)
		}
	}
	return nil
}

// recordBusy starts a cooldown after GKE has refused a write as Busy. It returns the refusal
// with a RetryAfter that outlasts the cooldown.
func (c *Client) recordBusy(ctx context.Context, target gke.Name, writeBegan sequenceNumber, refusal *gke.Error) *gke.Error {
	key := target
	if c.blocksWholeCluster(ctx, target, refusal) {
		key = wholeCluster(target)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	busy := c.busy.get(key)
	// A write that was already in flight when the cooldown began tells nothing new. So
	// writes that were sent together count as one refusal.
	if busy.began < writeBegan {
		busy = c.nextBusyCooldown(busy, refusal)
		c.busy.putLonger(key, busy, c.clock.Until(busy.until))
	}
	answer := *refusal
	answer.RetryAfter = jitter(max(c.clock.Until(busy.until), c.retryDelay()))
	return &answer
}

// nextBusyCooldown returns the cooldown that follows previous, which may be zero. Its length
// doubles with each refusal in a row, from an eighth of a poll to a whole poll.
func (c *Client) nextBusyCooldown(previous busyCooldown, refusal *gke.Error) busyCooldown {
	refusals := previous.refusals + 1
	length := max(jitter(backoff.After(refusals, c.poll/8, c.poll)), refusal.RetryAfter)
	// A refusal that names no operation may be about one call alone, and may never end. Only
	// the first of a series holds back other writes, or those might never be sent.
	previousNamedNone := previous.cause != nil && previous.blocker() == ""
	return busyCooldown{
		cooldown: cooldown{cause: refusal, until: c.clock.Now().Add(length)},
		began:    c.sequence.next(),
		refusals: refusals,
		advisory: refusal.Blocker == "" && previousNamedNone,
	}
}

// blocksWholeCluster reports whether the cause of target's refusal would refuse other pools
// too. GKE uses the same words for a busy pool as for a busy cluster, and one pool's day-long
// upgrade must not delay its neighbours. So the operation that GKE names is read, once.
func (c *Client) blocksWholeCluster(ctx context.Context, target gke.Name, refusal *gke.Error) bool {
	switch refusal.Blocker {
	case "":
		return saysBusy.MatchString(refusal.Message) && !refusal.NamesPool()
	case c.busy.get(wholeCluster(target)).blocker():
		return true
	case c.busy.get(target).blocker():
		return false
	}
	blocker, err := c.getOperation(ctx, target.InCluster(), refusal.Blocker)
	if err != nil {
		return true
	}
	worksOnCluster := blocker.Pool == ""
	// If the operation of one pool refuses another pool, the cluster runs one operation at a time.
	worksOnAnotherPool := target.PoolID() != "" && blocker.Pool != target.PoolID()
	return worksOnCluster || worksOnAnotherPool
}

// busyRefusal returns the refusal of the cooldown under key, or nil. It changes nothing.
func (c *Client) busyRefusal(key gke.Name) *gke.Error {
	return c.busy.get(key).refusal(c.clock.Now())
}

// endBusyBefore ends the cooldowns for target that began before a write did.
func (c *Client) endBusyBefore(target gke.Name, writeBegan sequenceNumber) {
	c.endBusy(target, func(busy busyCooldown) bool { return busy.began < writeBegan })
}

// endBusyCausedBy ends the cooldowns that a finished operation on target may have caused.
func (c *Client) endBusyCausedBy(target gke.Name, operation string) {
	mayHaveCaused := func(busy busyCooldown) bool { return busy.blocker() == "" || busy.blocker() == operation }
	c.endBusy(target, mayHaveCaused)
	c.endBusy(target.InCluster(), mayHaveCaused)
}

func (c *Client) endBusy(target gke.Name, shouldEnd func(busyCooldown) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range busyKeys(target) {
		if shouldEnd(c.busy.get(key)) {
			c.busy.remove(key)
		}
	}
}
