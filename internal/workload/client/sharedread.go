package client

import (
	"context"
	"errors"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
	gkeclient "github.com/providergke/provider-gke/internal/gke/client"
	"github.com/providergke/provider-gke/internal/workload"
)

// forever is a patience that outlasts any read.
const forever = 24 * time.Hour

// A sharedRead serves many callers from one read. At most one read runs at a time.
type sharedRead[Epoch comparable, Value any] struct {
	// last and running may be nil.
	last, running *read[Epoch, Value]
}

// A read is one visit to a cluster. Its result is complete once done is closed.
type read[Epoch comparable, Value any] struct {
	// epoch names the state of the cluster's pools when the read began. It serves no caller who has seen another.
	epoch Epoch
	// began and took are in real time, and endedAt is by the client's clock.
	began   time.Time
	took    time.Duration
	endedAt time.Time

	value Value
	err   error
	done  chan struct{}
}

// serves reports whether a finished read, which may be nil, can answer a caller.
func (r *read[Epoch, Value]) serves(o Options, epoch Epoch, maxAge time.Duration) bool {
	if r == nil {
		return false
	}
	age := o.Clock.Since(r.endedAt)
	if age < 0 {
		// The clock has been set back, so the age is unknown.
		return false
	}
	if r.err == nil {
		return r.epoch == epoch && age < maxAge
	}
	// A failure stands for a while even for a caller who wants a fresh read. Otherwise a change
	// would wait for a hanging cluster once in each of its passes.
	return age < max(maxAge, o.Poll/2, r.took)
}

// start returns the running read, and begins one if there is none. The caller holds c.mu.
func (s *sharedRead[Epoch, Value]) start(ctx context.Context, c *Client, epoch Epoch, get func(context.Context) (Value, error)) *read[Epoch, Value] {
	if s.running != nil {
		return s.running
	}
	r := &read[Epoch, Value]{epoch: epoch, began: time.Now(), done: make(chan struct{})}
	s.running = r
	go func() {
		defer close(r.done)
		// The read outlives the caller who started it, because others wait for it too.
		value, err := get(gkeclient.WhenSlow(context.WithoutCancel(ctx), func() {}))

		c.mu.Lock()
		defer c.mu.Unlock()
		r.value, r.err, r.took, r.endedAt = value, err, time.Since(r.began), c.options.Clock.Now()
		s.running = nil
		if gke.KindOf(err) != gke.Pending {
			s.last = r
		}
	}()
	return r
}

// await blocks until done is closed, or a wait that has begun has outlasted the patience. A pass that waits long is detached.
func await(ctx context.Context, done <-chan struct{}, began time.Time, patience time.Duration) error {
	slow := time.NewTimer(gkeclient.SlowAfter - time.Since(began))
	defer slow.Stop()
	givenUp := time.NewTimer(patience - time.Since(began))
	defer givenUp.Stop()
	for {
		select {
		case <-done:
			return nil
		case <-slow.C:
			gkeclient.NotifySlow(ctx)
		case <-givenUp.C:
			return errPending
		case <-ctx.Done():
			// This says nothing of the cluster, so it must not pass for a cluster that cannot be reached.
			return errPending
		}
	}
}

var errPending = &gke.Error{Kind: gke.Pending, Message: "waiting for the cluster's API to answer", NotSent: true}

// Census counts a cluster's Nodes. If the last read has failed, nobody waits for the next one:
// callers get that failure until the next read has ended.
func (c *Client) Census(ctx context.Context, cluster gke.ClusterName, request workload.CensusRequest) (workload.Census, error) {
	if c.options.Patient {
		request.Patience = forever
	}
	c.mu.Lock()
	state := c.stateOf(cluster)
	state.notePools(request.Pools)
	if request.MaxAge <= gke.Fresh {
		state.changes++
	}
	changes, last := state.changes, state.census.last
	if last.serves(c.options, changes, request.MaxAge) {
		c.mu.Unlock()
		return last.value, last.err
	}
	running := c.startCensus(ctx, state)
	c.mu.Unlock()
	if last != nil && last.err != nil && !c.options.Patient {
		return nil, last.err
	}

	for {
		if err := await(ctx, running.done, running.began, request.Patience); err != nil {
			return nil, err
		}
		if running.err != nil || running.epoch >= changes {
			return running.value, running.err
		}
		c.mu.Lock()
		running = c.startCensus(ctx, state)
		c.mu.Unlock()
	}
}

// notePools outdates the census if a pool is no longer as callers last described it.
func (s *clusterState) notePools(pools map[string]string) {
	for name, now := range pools {
		before, isKnown := s.pools[name]
		if isKnown && before == now {
			continue
		}
		s.pools[name] = now
		last := s.census.last
		isNewerThanCensus := now != "" && last != nil && len(last.value[name]) == 0
		if isKnown || isNewerThanCensus {
			s.changes++
		}
	}
}

// startCensus returns the running count of a cluster's Nodes. The caller holds c.mu.
func (c *Client) startCensus(ctx context.Context, state *clusterState) *read[int, workload.Census] {
	if state.census.running == nil {
		c.keep(state)
	}
	return state.census.start(ctx, c, state.changes, func(ctx context.Context) (workload.Census, error) {
		return c.readNodes(ctx, state, nil)
	})
}

// Summary returns a cluster's Nodes, pods and all that decides where those can run, from a read no older
// than maxAge. The epoch is any text that changes when an operation of GKE's has moved pods.
func (c *Client) Summary(ctx context.Context, cluster gke.ClusterName, epoch string, maxAge time.Duration) (*workload.Summary, error) {
	c.mu.Lock()
	state := c.stateOf(cluster)
	probe := state.census.running
	c.mu.Unlock()
	// If the cluster hangs, a second visit beside the running one would only make the wait longer.
	if probe != nil {
		if err := await(ctx, probe.done, probe.began, forever); err != nil {
			return nil, err
		}
	}

	for {
		c.mu.Lock()
		if census := state.census.last; census != nil && census.err != nil && census.serves(c.options, census.epoch, maxAge) {
			c.mu.Unlock()
			return nil, census.err
		}
		if last := state.summary.last; last.serves(c.options, epoch, maxAge) {
			c.mu.Unlock()
			return last.value, last.err
		}
		running := state.summary.start(ctx, c, epoch, func(ctx context.Context) (*workload.Summary, error) { return c.summarise(ctx, state) })
		c.mu.Unlock()

		if err := await(ctx, running.done, running.began, forever); err != nil {
			return nil, err
		}
		if running.err != nil || running.epoch == epoch {
			return running.value, running.err
		}
	}
}

// summarise reads all that a Summary has. The Nodes among that also serve as a census.
func (c *Client) summarise(ctx context.Context, state *clusterState) (*workload.Summary, error) {
	c.mu.Lock()
	c.keep(state)
	counted := &read[int, workload.Census]{epoch: state.changes, began: time.Now()}
	c.mu.Unlock()

	builder := workload.NewBuilder()
	counted.value, counted.err = c.readNodes(ctx, state, builder)
	counted.took, counted.endedAt = time.Since(counted.began), c.options.Clock.Now()
	if gke.KindOf(counted.err) != gke.Pending {
		c.mu.Lock()
		state.census.last = counted
		c.mu.Unlock()
	}
	if counted.err != nil {
		return nil, counted.err
	}

	if err := c.readWorkloads(ctx, state, builder); err != nil {
		return nil, err
	}
	if !c.options.Patient {
		time.AfterFunc(c.options.Poll, func() { c.dropOldSummary(state) })
	}
	return builder.Summary()
}

// dropOldSummary frees a Summary that is too old to serve anyone, since that of a large cluster takes tens of megabytes.
func (c *Client) dropOldSummary(state *clusterState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := state.summary.last
	if last != nil && last.err == nil && time.Since(last.began.Add(last.took)) > c.options.Poll/2 {
		state.summary.last = nil
	}
}

// isFinal reports whether an error would be the same by every route.
func isFinal(err error) bool { return errors.Is(err, workload.ErrTooLarge) }
