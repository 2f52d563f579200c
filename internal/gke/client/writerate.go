package client

import (
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/providergke/provider-gke/internal/gke"
)

const (
	// maxReservationWait is how far ahead a write can be reserved.
	maxReservationWait = 10 * time.Minute
	// reservationLife is how long a reservation stays good after it is due.
	reservationLife = 30 * time.Second
)

// A writeRateLimiter keeps the writes of a process under a rate, for each project that is
// charged for them.
//
// A target that must wait gets a reservation: a time from which its next write is allowed,
// and which is counted against the rate at once. Without reservations, whoever happened to
// ask at the right moment would go first, and a target could wait for ever.
type writeRateLimiter struct {
	timing

	perMinute int

	mu sync.Mutex
	// projects holds a token bucket for each project that is charged.
	projects *expiringMap[string, *rate.Limiter]
	// reservations holds the time at which each target's reservation is due.
	reservations *expiringMap[gke.Name, time.Time]
}

func newWriteRateLimiter(s *Shared, perMinute int) *writeRateLimiter {
	return &writeRateLimiter{
		timing:       s.timing,
		perMinute:    perMinute,
		projects:     newExpiringMap[string, *rate.Limiter](s),
		reservations: newExpiringMap[gke.Name, time.Time](s),
	}
}

// check returns nil if a write to target is allowed now, and does not count it. Otherwise
// it returns Throttled, and reserves a write for target.
func (l *writeRateLimiter) check(project string, target gke.Name) *gke.Error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.refuseOrAllow(project, target, l.clock.Now())
}

// spend is check for a write that is about to be sent. It counts the write if it is allowed.
func (l *writeRateLimiter) spend(project string, target gke.Name) *gke.Error {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.clock.Now()
	if refusal := l.refuseOrAllow(project, target, now); refusal != nil {
		return refusal
	}
	if _, reserved := l.reservation(target, now); reserved {
		l.reservations.remove(target) // The write was counted when it was reserved.
		return nil
	}
	l.countWrite(project, now, 0)
	return nil
}

func (l *writeRateLimiter) refuseOrAllow(project string, target gke.Name, now time.Time) *gke.Error {
	if due, reserved := l.reservation(target, now); reserved {
		return l.refusal(project, due.Sub(now))
	}
	missingTokens := 1 - l.bucket(project).TokensAt(now)
	wait := time.Duration(missingTokens * float64(time.Minute) / float64(l.perMinute))
	if wait > 0 && wait <= maxReservationWait {
		l.countWrite(project, now, wait)
		l.reservations.putLonger(target, now.Add(wait), wait)
	}
	return l.refusal(project, wait)
}

// reservation returns when target's reservation is due, if it has one that is still good.
func (l *writeRateLimiter) reservation(target gke.Name, now time.Time) (due time.Time, reserved bool) {
	due = l.reservations.get(target)
	return due, !due.IsZero() && now.Sub(due) < reservationLife
}

// bucket returns a project's token bucket, or a full one if the project has not written lately.
func (l *writeRateLimiter) bucket(project string) *rate.Limiter {
	if bucket := l.projects.get(project); bucket != nil {
		return bucket
	}
	perSecond := rate.Limit(l.perMinute) / 60
	// The burst comes on top of the rate. By default that is 480 and 96, under GKE's 600.
	burst := max(l.perMinute/5, 1)
	return rate.NewLimiter(perSecond, burst)
}

// countWrite takes a token from a project's bucket, for a write that is allowed after wait.
func (l *writeRateLimiter) countWrite(project string, now time.Time, wait time.Duration) {
	bucket := l.bucket(project)
	bucket.ReserveN(now, 1)
	l.projects.putLonger(project, bucket, wait)
}

// refusal returns the error for a write that must wait, or nil if the wait is over.
func (l *writeRateLimiter) refusal(project string, wait time.Duration) *gke.Error {
	if wait <= 0 {
		return nil
	}
	charged := "the credentials' own project"
	if project != "" {
		charged = "project " + project
	}
	return &gke.Error{
		Kind:       gke.Throttled,
		Message:    fmt.Sprintf("waiting to stay within %d GKE writes a minute, charged to %s", l.perMinute, charged),
		RetryAfter: max(wait, l.retryDelay()),
		NotSent:    true,
	}
}
