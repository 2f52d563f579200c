package rollouts

import (
	"context"
	"time"

	kerrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providergke/provider-gke/internal/backoff"
	"github.com/providergke/provider-gke/internal/rollout"
)

const (
	// minRest and maxRest bound the rest after each turn of the loop.
	minRest = 50 * time.Millisecond
	maxRest = time.Second

	// firstRetryWait and maxRetryWait bound the backoff after a turn that failed.
	firstRetryWait = 50 * time.Millisecond
	maxRetryWait   = 30 * time.Second
)

// A loopState is what the loop remembers from one turn to the next.
type loopState struct {
	// roundDue is when a round must run even if no policy or object changes, or zero for never.
	roundDue time.Time
	// slotsRequested is set if any member requested a slot in the last round.
	slotsRequested bool
	// failures counts the turns in a row that have failed.
	failures int
}

// withRoundDueBy returns the state with a round due at a given time, unless one is due sooner.
func (s loopState) withRoundDueBy(at time.Time) loopState {
	if s.roundDue.IsZero() || at.Before(s.roundDue) {
		s.roundDue = at
	}
	return s
}

// signalLoop makes the loop take another turn. It never blocks.
func (r *Rollouts) signalLoop() { signal(r.wakeLoop) }

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default: // A signal is already pending.
	}
}

func (r *Rollouts) onPolicyChange() {
	r.policyChanged.Store(true)
	r.signalLoop()
	signal(r.wakeStops)
}

// run is the controller's loop. It takes a turn after each signal, and when its timer
// fires. A turn runs a round only if the round could decide something new.
func (r *Rollouts) run(ctx context.Context) {
	var state loopState
	timer := r.clock.NewTimer(r.pollInterval)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.wakeLoop:
		case <-timer.C():
		}

		started := r.clock.Now()
		next, err := r.turn(ctx, state)
		if err != nil {
			state.failures++
			r.logFailure(ctx, err)
		} else {
			state = next
		}
		timer.Reset(r.waitAfter(state))
		r.rest(ctx, r.clock.Now().Sub(started))
	}
}

// turn takes in what the watches have seen, runs a round if one is needed, and returns the next state.
func (r *Rollouts) turn(ctx context.Context, last loopState) (loopState, error) {
	// The flag is cleared before the policies are read, so that a change in between is not lost.
	policyChanged := r.policyChanged.Swap(false)
	policies, whyUnknown := r.policies.current()
	if len(policies) == 0 || whyUnknown != "" {
		r.publish(rollout.Decision{})
		r.members.stop()
		return loopState{}, nil
	}

	members, err := r.members.refresh(ctx)
	if err != nil {
		return loopState{}, err
	}

	if policyChanged {
		// A new policy's first round lists every object, which can take seconds. A stop does not wait for that.
		r.decisions.wakeNewlyStopped(policies, r.members.byUID)
	}

	retrying := last.failures > 0
	timeIsUp := !last.roundDue.IsZero() && !r.clock.Now().Before(last.roundDue)
	switch {
	case policyChanged, members.changed, retrying, timeIsUp:
		return r.round(ctx)
	case members.resized && last.slotsRequested:
		// A new size can make room in a percentage budget. But in a large fleet an autoscaler
		// resizes some pool every second, and sizes are only read once in a poll interval
		// anyway. So all the resizes of one poll interval share a round.
		return last.withRoundDueBy(r.clock.Now().Add(r.pollInterval)), nil
	}
	return last, nil
}

// round decides for all policies, stores their statuses, and tells the members.
func (r *Rollouts) round(ctx context.Context) (loopState, error) {
	r.statusWrites.Lock()
	defer r.statusWrites.Unlock()
	d, err := rollout.Round(ctx, r.store, r.members.byUID, rollout.Moment{Now: r.clock.Now(), Poll: r.pollInterval, Sighting: r.sightings.Of})
	if err != nil {
		return loopState{}, err
	}
	r.publish(d)
	return loopState{roundDue: d.Next, slotsRequested: d.SlotsRequested}, nil
}

func (r *Rollouts) publish(d rollout.Decision) {
	r.metrics.Observe(d.Statuses)
	r.decisions.publish(d.RolloutDecisions, r.members.byUID)
}

// logFailure logs a failed turn, unless the cause is a conflict or a shutdown, which are routine.
func (r *Rollouts) logFailure(ctx context.Context, err error) {
	if kerrors.IsConflict(err) || ctx.Err() != nil {
		return
	}
	r.log.Info("Cannot decide on roll-outs; no new disruption starts until this passes", "error", err)
}

// waitAfter returns how long the loop waits for a signal before it takes a turn anyway.
// Even when a round is due much later, the loop looks at the clock once in each poll
// interval. A timer does not notice if the clock jumps, so the round could be late otherwise.
func (r *Rollouts) waitAfter(state loopState) time.Duration {
	switch {
	case state.failures > 0:
		return backoff.After(state.failures, firstRetryWait, maxRetryWait)
	case state.roundDue.IsZero():
		return r.pollInterval
	}
	return min(r.pollInterval, state.roundDue.Sub(r.clock.Now()))
}

// rest pauses the loop for twice as long as its last turn took, within minRest and
// maxRest. So a burst of edits is decided in one round, and rounds of up to half a
// second take at most a third of a core.
func (r *Rollouts) rest(ctx context.Context, turnTook time.Duration) {
	length := min(max(2*turnTook, minRest), maxRest)
	select {
	case <-ctx.Done():
	case <-r.clock.After(length):
	}
}
