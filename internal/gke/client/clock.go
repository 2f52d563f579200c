package client

import (
	"context"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

// A forwardClock follows another clock, but takes a step back as no step at all.
//
// The client keeps times only to measure ages and waits. After a step back, an old
// read would otherwise pass for new, and a cooldown would last until the clock had
// caught up. A step forward is harmless: it makes everything expire early.
type forwardClock struct {
	clock.Clock

	mu          sync.Mutex
	lastReading time.Time
	// setBack is the sum of the other clock's steps back.
	setBack time.Duration
}

// Now never returns an earlier time than it did before.
func (c *forwardClock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	reading := c.Clock.Now()
	if reading.Before(c.lastReading) {
		c.setBack += c.lastReading.Sub(reading)
	}
	c.lastReading = reading
	return reading.Add(c.setBack)
}

// Since returns how long ago an earlier result of Now was.
func (c *forwardClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// Until returns the time left until t, which must be derived from Now.
func (c *forwardClock) Until(t time.Time) time.Duration { return t.Sub(c.Now()) }

// withTimeout is context.WithTimeout on this clock. After the timeout, the cause of the
// context's end is context.DeadlineExceeded.
func (c *forwardClock) withTimeout(parent context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	timer := c.NewTimer(timeout)
	go func() {
		select {
		case <-timer.C():
			cancel(context.DeadlineExceeded)
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

// untilRealDate returns the time left until a date that came from outside, such as a
// token's expiry. Such a date is in real time, whatever the client's clock shows. So it
// is turned into a duration when it arrives, and the client's clock counts that down.
func untilRealDate(date time.Time) time.Duration { return time.Until(date) }
