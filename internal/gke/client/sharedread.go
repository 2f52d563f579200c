package client

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/providergke/provider-gke/internal/backoff"
	"github.com/providergke/provider-gke/internal/gke"
)

// A readKey names what is read. The limiter counts the callers that wait for it by its String.
type readKey interface {
	comparable
	fmt.Stringer
}

// A getFunc asks Google for the value of key. It is given the previous value, or the zero
// value, so that it can reuse the parts that have not changed.
type getFunc[K readKey, V any] func(ctx context.Context, key K, previous V) (V, error)

// A sharedRead serves many callers from one fetch for each key.
//
// At most one fetch of a key runs at a time. Some callers cannot use the running fetch,
// because it started before a change that they must see. They share one more fetch, which
// is queued behind it.
type sharedRead[K readKey, V any] struct {
	client *Client
	get    getFunc[K, V]

	mu     sync.Mutex // guards the fields of every readState
	states *expiringMap[K, *readState[V]]
}

// A readState is all that a sharedRead knows of one key.
type readState[V any] struct {
	last readResult[V]
	// running and queued may be nil. A fetch is queued only while another is running.
	running, queued *fetch[V]
	// corrections is keyed by the name of the item that is corrected.
	corrections map[string]correction[V]
}

// A fetch is one run of a getFunc, which callers can wait for.
type fetch[V any] struct {
	// result is complete once done is closed.
	result readResult[V]
	done   chan struct{}
}

// A readResult is how a fetch ended. The zero result is reused for no caller.
type readResult[V any] struct {
	value V
	err   error
	// began is the place of the fetch's start in the order of the client's events. It is compared
	// with the places of writes, and startedAt and endedAt with the clock.
	began              sequenceNumber
	startedAt, endedAt time.Time
	// transientFailures counts the fetches in a row, up to this one, that were Unavailable or Throttled.
	transientFailures int
}

// A correction is newer knowledge of one item in a list, from a request for that item alone.
type correction[V any] struct {
	// began places the start of that request among the client's other events.
	began sequenceNumber
	// apply returns a corrected copy. Callers may still be reading the original list.
	apply func(list V) V
}

func newSharedRead[K readKey, V any](c *Client, get getFunc[K, V]) *sharedRead[K, V] {
	return &sharedRead[K, V]{client: c, get: get, states: newExpiringMap[K, *readState[V]](c.shared)}
}

func newFetch[V any]() *fetch[V] { return &fetch[V]{done: make(chan struct{})} }

// read returns a result no older than maxAge, from a fetch that began after lastChange.
// The exception is a transient failure, which every caller gets for a short pause.
func (s *sharedRead[K, V]) read(ctx context.Context, key K, maxAge time.Duration, lastChange sequenceNumber) readResult[V] {
	if maxAge <= gke.Fresh {
		// A fresh read treats this very moment as a change, so no earlier fetch will do.
		lastChange = s.client.sequence.next()
	}
	found := s.findOrStart(ctx, key, maxAge, lastChange)
	if found.fetch == nil {
		return found.result
	}
	leave, err := s.client.limiter.enter(key.String())
	if err != nil {
		// The fetch goes on, so its result may be there when the caller asks again.
		return readResult[V]{err: err}
	}
	defer leave()
	if err := s.client.limiter.await(ctx, found.waitingSince, found.fetch.done); err != nil {
		return readResult[V]{err: err}
	}
	return found.fetch.result
}

// prefetch starts the fetch that a read with this maxAge would wait for, and does not wait.
func (s *sharedRead[K, V]) prefetch(ctx context.Context, key K, maxAge time.Duration) {
	s.findOrStart(ctx, key, maxAge, beforeAll)
}

// A resultOrFetch is a result that a caller can have at once, or else the fetch that it must wait for.
type resultOrFetch[V any] struct {
	result readResult[V]
	fetch  *fetch[V]
	// waitingSince is when the running fetch started, even if the caller waits for the queued one.
	// The limiter measures from there how slow Google is.
	waitingSince time.Time
}

func (s *sharedRead[K, V]) findOrStart(ctx context.Context, key K, maxAge time.Duration, lastChange sequenceNumber) resultOrFetch[V] {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.states.get(key)
	if state == nil {
		state = &readState[V]{}
	}
	if state.last.reusable(s.client.timing, maxAge, lastChange) {
		return resultOrFetch[V]{result: state.last.withRemainingRetryAfter(s.client.timing)}
	}
	if state.running == nil {
		s.start(ctx, key, state, newFetch[V]())
		s.states.put(key, state)
	}
	running := state.running.result
	if running.began > lastChange {
		return resultOrFetch[V]{fetch: state.running, waitingSince: running.startedAt}
	}
	if state.queued == nil {
		state.queued = newFetch[V]()
	}
	return resultOrFetch[V]{fetch: state.queued, waitingSince: running.startedAt}
}

// start runs a fetch in the background. The caller must hold s.mu.
func (s *sharedRead[K, V]) start(ctx context.Context, key K, state *readState[V], f *fetch[V]) {
	// The fetch outlives the caller who started it, because others wait for it too.
	ctx = context.WithoutCancel(ctx)
	f.result.began = s.client.sequence.next()
	f.result.startedAt = s.client.clock.Now()
	state.running = f
	previous := state.last.value
	go func() {
		defer close(f.done)
		value, err := s.get(ctx, key, previous)
		s.finish(ctx, key, state, value, err)
	}()
}

// finish completes the running fetch with what Google answered, and starts the queued fetch.
func (s *sharedRead[K, V]) finish(ctx context.Context, key K, state *readState[V], value V, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	result := &state.running.result
	result.value, result.err, result.endedAt = value, err, s.client.clock.Now()
	state.running = nil
	if !refusedByClient(err) {
		state.remember(result)
	}
	// The state is kept for another retention time, plus any Retry-After. But a state that has
	// expired during the fetch has missed corrections since, and is not put back.
	if s.states.get(key) == state {
		s.states.putLonger(key, state, retryAfterOf(err))
	}
	if queued := state.queued; queued != nil {
		state.queued = nil
		s.start(ctx, key, state, queued)
	}
}

// refusedByClient reports whether a fetch was stopped by one of the client's own limits or
// cooldowns. Google was not asked, so the last result is still the best that is known.
func refusedByClient(err error) bool {
	kind := gke.KindOf(err)
	return kind == gke.Pending || (kind == gke.Throttled && gke.AsError(err).NotSent)
}

func retryAfterOf(err error) time.Duration {
	if err == nil {
		return 0
	}
	return gke.AsError(err).RetryAfter
}

// remember makes result the last result. It first applies the corrections that are newer
// than result, and forgets the older corrections, which result already shows.
func (state *readState[V]) remember(result *readResult[V]) {
	if kind := gke.KindOf(result.err); kind == gke.Unavailable || kind == gke.Throttled {
		result.transientFailures = state.last.transientFailures + 1
	}
	for item, correction := range state.corrections {
		switch {
		case correction.began < result.began:
			delete(state.corrections, item)
		case result.err == nil:
			result.value = correction.apply(result.value)
		}
	}
	state.last = *result
}

// correct corrects one item in every list of key that began before the correction did,
// whether the list is cached or still in flight. Otherwise a caller who has seen the item
// by itself could later see an older state of it in the list.
func (s *sharedRead[K, V]) correct(key K, item string, newer correction[V]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.states.get(key)
	if state == nil || state.corrections[item].began > newer.began {
		return
	}
	if state.corrections == nil {
		state.corrections = map[string]correction[V]{}
	}
	state.corrections[item] = newer
	hasList := state.last.began != beforeAll && state.last.err == nil
	if hasList && state.last.began < newer.began {
		state.last.value = newer.apply(state.last.value)
	}
}

// peek returns the last result of key however old it is, or the zero result. It starts no fetch.
func (s *sharedRead[K, V]) peek(key K) readResult[V] {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.states.get(key)
	if state == nil {
		return readResult[V]{}
	}
	return state.last
}

// reusable reports whether r may answer a caller in place of a new fetch.
func (r readResult[V]) reusable(t timing, maxAge time.Duration, lastChange sequenceNumber) bool {
	now := t.clock.Now()
	age := now.Sub(r.endedAt)
	if r.transientFailures > 0 {
		// Such a failure claims nothing about the resource, so even a fresh read takes it.
		return age < r.pauseAfterFailure(t, maxAge)
	}
	// Changes are forgotten after the retention time. A fetch that started longer ago
	// than that could predate a change without lastChange showing it.
	changesAreKnown := now.Sub(r.startedAt) < t.retention()
	return age < maxAge && r.began > lastChange && changesAreKnown
}

// pauseAfterFailure returns how long a transient failure is repeated before the next fetch.
// The pause doubles with each failure in a row, up to half of the age that the caller accepts.
func (r readResult[V]) pauseAfterFailure(t timing, maxAge time.Duration) time.Duration {
	longest := min(maxAge/2, t.retention())
	pause := backoff.After(r.transientFailures, t.retryDelay(), longest)
	return max(pause, t.retryDelay(), retryAfterOf(r.err))
}

// withRemainingRetryAfter returns r with only what is left of its error's RetryAfter. The error is
// marked as not sent, since this caller's own request has not been.
func (r readResult[V]) withRemainingRetryAfter(t timing) readResult[V] {
	if retryAfter := retryAfterOf(r.err); retryAfter > 0 {
		remaining := max(retryAfter-t.clock.Since(r.endedAt), 0)
		r.err = notSent(gke.AsError(r.err), jitter(remaining))
	}
	return r
}
