package journal

import (
	"cmp"
	"hash/fnv"
	"time"

	"github.com/providergke/provider-gke/internal/backoff"
)

// longestPolls is the longest backoff, in poll intervals. It is also how long GKE may defer
// a call, with no operation to explain that, before the call counts as failing.
const longestPolls = 15

// A RetryPolicy derives every wait from the poll interval.
type RetryPolicy struct {
	Poll time.Duration
	// BaseDelay and MaxDelay, if set, replace the bounds of the backoff.
	BaseDelay, MaxDelay time.Duration
	// Seed names the object. It keeps objects that failed together from retrying together.
	Seed string
}

// Follow is how often a running operation is read: twelve times a poll, within bounds.
func (p RetryPolicy) Follow() time.Duration {
	return min(max(p.Poll/12, 50*time.Millisecond), 5*time.Second)
}

// AfterObstacle is the wait after the nth passing obstacle in a row.
func (p RetryPolicy) AfterObstacle(n int) time.Duration {
	return p.spread(backoff.After(n, cmp.Or(p.BaseDelay, p.Follow()), cmp.Or(p.MaxDelay, p.Poll)))
}

// AfterFailure is the wait after the nth failed write in a row.
func (p RetryPolicy) AfterFailure(n int) time.Duration {
	return p.spread(backoff.After(n, cmp.Or(p.BaseDelay, p.Poll/4), p.longest()))
}

func (p RetryPolicy) longest() time.Duration { return cmp.Or(p.MaxDelay, longestPolls*p.Poll) }

// spread shortens a wait by up to a quarter, and always by the same share for one object.
func (p RetryPolicy) spread(wait time.Duration) time.Duration {
	return wait - time.Duration(float64(wait/4)*Spread(p.Seed))
}

// Spread maps a name to a number in [0, 1), evenly and repeatably.
func Spread(name string) float64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(name))
	// FNV alone keeps names that differ in their last letter close together. Multiplying by
	// 2^64 over the golden ratio scatters them, and the top 53 bits fit a float64.
	return float64((h.Sum64()*0x9e3779b97f4a7c15)>>11) / (1 << 53)
}
