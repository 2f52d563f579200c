package client

import (
	"context"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

const (
	// SlowAfter is how long a request may take before it counts as slow.
	SlowAfter = 750 * time.Millisecond

	// These bound how many callers may wait for Google.
	maxWaitersPerSubject    = 256
	maxWaitersPerCredential = 512

	// maxEarlyWrites is how many writes go to one cluster without waiting for each other.
	// If the cluster is busy, their refusal starts a cooldown that spares the rest from asking.
	maxEarlyWrites = 4
)

type whenSlowKey struct{}

// WhenSlow returns a context under which each call that has waited long for Google calls
// notify, and then goes on waiting. notify runs while the caller is blocked, but on any goroutine.
func WhenSlow(ctx context.Context, notify func()) context.Context {
	return context.WithValue(ctx, whenSlowKey{}, notify)
}

// NotifySlow calls the function of WhenSlow, if the context has one.
func NotifySlow(ctx context.Context) {
	if notify, ok := ctx.Value(whenSlowKey{}).(func()); ok {
		notify()
	}
}

// A concurrencyLimiter bounds how many callers may wait for one credential, since each
// holds the memory of a reconcile. It also bounds them for each subject, so that one slow
// subject leaves room for the others. A subject is the path of what is asked about, such
// as a cluster or a zone.
type concurrencyLimiter struct {
	timing

	patient     bool
	waiters     *semaphore
	earlyWrites *semaphore
}

func newConcurrencyLimiter(s *Shared) *concurrencyLimiter {
	return &concurrencyLimiter{
		timing:      s.timing,
		patient:     s.patient,
		waiters:     newSemaphore(maxWaitersPerSubject, maxWaitersPerCredential),
		earlyWrites: newSemaphore(maxEarlyWrites, maxWaitersPerCredential),
	}
}

// pendingError tells a caller to come back later instead of waiting.
func pendingError(t timing) *gke.Error {
	return &gke.Error{Kind: gke.Pending, Message: "waiting for Google to answer earlier requests", RetryAfter: jitter(t.retryDelay()), NotSent: true}
}

// enter counts the caller as waiting until it calls leave. It returns Pending if too many wait already.
func (l *concurrencyLimiter) enter(subject string) (leave func(), err error) {
	if l.patient {
		return func() {}, nil
	}
	if !l.waiters.tryAcquire(subject) {
		return nil, pendingError(l.timing)
	}
	return func() { l.waiters.release(subject) }, nil
}

// await blocks until done is closed or ctx ends, and calls the function of WhenSlow once the
// wait is slow. The wait counts from since, which is in the past if the caller has joined
// another caller's request.
func (l *concurrencyLimiter) await(ctx context.Context, since time.Time, done <-chan struct{}) error {
	slow := l.clock.NewTimer(SlowAfter - l.clock.Since(since))
	defer slow.Stop()
	for {
		select {
		case <-done:
			return nil
		case <-ctx.Done():
			return gke.Unavailablef("stopped waiting for Google: %v", ctx.Err())
		case <-slow.C():
			NotifySlow(ctx)
		}
	}
}

// runUnshared runs a call that serves only its own caller, who counts as waiting meanwhile.
//
// It waits for the call's end even if ctx ends first, since a writer that left early would
// not learn what it had started. The call must therefore end with ctx by itself.
func runUnshared[V any](ctx context.Context, l *concurrencyLimiter, subject string, call func() (V, error)) (V, error) {
	var value V
	leave, err := l.enter(subject)
	if err != nil {
		return value, err
	}
	defer leave()
	done := make(chan struct{})
	go func() {
		defer close(done)
		value, err = call()
	}()
	_ = l.await(context.WithoutCancel(ctx), l.clock.Now(), done) // It fails only if its context ends.
	return value, err
}

// staggerWrite holds a write back while maxEarlyWrites to its cluster are in flight. If those
// are slow it lets the write go anyway, before the reads that the write rests on grow old.
// The caller must call finished after its write.
func (l *concurrencyLimiter) staggerWrite(ctx context.Context, cluster string) (finished func()) {
	ctx, cancel := l.clock.withTimeout(ctx, SlowAfter)
	defer cancel()
	if err := l.earlyWrites.acquire(ctx, cluster); err != nil {
		return func() {}
	}
	return func() { l.earlyWrites.release(cluster) }
}
