package client

import (
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

// A cooldown is a time during which the client repeats a refusal, instead of asking
// again. The zero cooldown is over.
type cooldown struct {
	cause *gke.Error
	until time.Time
}

// refusal returns the cause, with a RetryAfter of at least the time that is left. It
// returns nil once the cooldown is over.
func (c cooldown) refusal(now time.Time) *gke.Error {
	if !now.Before(c.until) {
		return nil
	}
	return notSent(c.cause, jitter(c.until.Sub(now)))
}

// notSent returns a copy of cause, as the answer to a request that cause kept from being sent.
func notSent(cause *gke.Error, retryAfter time.Duration) *gke.Error {
	answer := *cause
	answer.NotSent = true
	answer.RetryAfter = retryAfter
	return &answer
}
