package plan

import (
	"cmp"
	"hash/fnv"
	"time"
)

// Pace derives every wait from the poll interval.
type Pace struct {
	Poll time.Duration
	// BaseDelay and MaxDelay, if set, replace the bounds of the backoff.
	BaseDelay, MaxDelay time.Duration
	// Seed spreads the waits of different objects.
	Seed string
}

// Follow is how often a running operation is looked at.
func (p Pace) Follow() time.Duration {
	return min(max(p.Poll/12, 50*time.Millisecond), 5*time.Second)
}

// Patience is the wait after the nth passing obstacle in a row.
func (p Pace) Patience(n int) time.Duration {
	return p.grow(cmp.Or(p.BaseDelay, p.Follow()), cmp.Or(p.MaxDelay, p.Poll), n)
}

// Backoff is the wait after the nth failed write in a row.
func (p Pace) Backoff(n int) time.Duration {
	return p.grow(cmp.Or(p.BaseDelay, p.Poll/4), cmp.Or(p.MaxDelay, 15*p.Poll), n)
}

func (p Pace) grow(wait, limit time.Duration, n int) time.Duration {
	for ; n > 1 && wait < limit; n-- {
		wait *= 2
	}
	wait = min(wait, limit)
	return wait - time.Duration(float64(wait/4)*Spread(p.Seed))
}

// Spread maps a name to a number in [0, 1), evenly and repeatably.
func Spread(name string) float64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(name))
	// FNV alone keeps names that differ in their last letter close together.
	return float64((h.Sum64()*0x9e3779b97f4a7c15)>>11) / (1 << 53)
}
