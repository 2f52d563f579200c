package client

import (
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const maxRequestTimeout = 30 * time.Second

// timing is the client's clock, and the waits that follow from the poll interval.
type timing struct {
	clock *forwardClock
	poll  time.Duration
}

// requestTimeout bounds one request, with the reading of its reply.
func (t timing) requestTimeout() time.Duration {
	return clamp(t.poll/2, 5*time.Second, maxRequestTimeout)
}

// retryDelay is the shortest pause before something that failed or stalled is tried again.
func (t timing) retryDelay() time.Duration {
	return clamp(t.poll/12, 50*time.Millisecond, 5*time.Second)
}

// retention is how long reads and changes are remembered.
func (t timing) retention() time.Duration { return max(4*t.poll, time.Minute) }

func clamp(wait, shortest, longest time.Duration) time.Duration {
	return min(max(wait, shortest), longest)
}

// jitter lengthens a wait by up to half, so that callers who were refused together
// do not return together.
func jitter(d time.Duration) time.Duration { return wait.Jitter(d, 0.5) }
