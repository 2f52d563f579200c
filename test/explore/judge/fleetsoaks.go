package judge

import (
	"slices"
	"time"
)

// longestGap is for how long a soak may go unwatched without starting again.
const longestGap = 5 * Poll

type stageChange struct {
	stage int
	Change
}

// A soak is the longest that some members may have been seen to run a value in good health.
// No provider that keeps the rules can have counted more.
type soak struct {
	// since is zero unless the soak has begun.
	since time.Time
	// unseen is set while no read can show that the members are healthy. The soak cannot end then.
	unseen bool
	proven bool
	// interrupted is set once bad health, or a gap in watching, has held it up.
	interrupted bool
}

// A showing is what a member that runs a value means for a soak now.
type showing int

const (
	// mayLookHealthy includes a break, or a gap, that is younger than a shared read.
	mayLookHealthy showing = iota
	// showsNothing may yet turn out to be a gap or a break that is too short to count.
	showsNothing
	restartsSoak
)

func (j *Fleet) showing(h *history) showing {
	var hiddenFor time.Duration
	if h.hiders > 0 {
		hiddenFor = time.Since(h.hiddenSince)
	}
	switch {
	case h.broken.isKnown(), h.starved.isKnown(), hiddenFor > longestGap+j.staleness():
		return restartsSoak
	case h.broken.isOlderThan(j.staleness()), h.starved.isOlderThan(j.staleness()), hiddenFor > j.staleness():
		return showsNothing
	}
	return mayLookHealthy
}

// advance brings a soak up to now. Any of the members that runs the value may vouch for it,
// and any that surely has the value can hold it up.
func (j *Fleet) advance(s *soak, members []*history, c Change, length time.Duration) {
	// Status has whole seconds.
	isOver := func() bool { return !s.since.IsZero() && !s.unseen && time.Since(s.since)+time.Second >= length }
	s.proven = s.proven || isOver()
	if s.proven {
		return
	}

	best, worst, isAwaited := restartsSoak, mayLookHealthy, false
	for _, h := range members {
		isAwaited = isAwaited || h.owes(c)
		if h.pruned || !h.isRunning(c) {
			continue
		}
		shown := j.showing(h)
		best = min(best, shown)
		if h.surelyHas(c) {
			worst = max(worst, shown)
		}
		s.interrupted = s.interrupted || shown != mayLookHealthy
	}
	shown := max(best, worst)
	s.unseen = shown != mayLookHealthy
	switch {
	case isAwaited, shown == restartsSoak:
		s.since = time.Time{}
	case s.since.IsZero():
		s.since = time.Now()
	}
	s.proven = isOver()
}

// stage returns the objects that a policy has in a stage, as far as a change goes.
func (j *Fleet) stage(r *governor, stage int, c Change) (members []*history) {
	for _, h := range j.members {
		if r.stageOf(h.Member) == stage && j.mayGovern(r, h, c) {
			members = append(members, h)
		}
	}
	return members
}

func (j *Fleet) updateSoaks(r *governor) {
	for _, change := range j.changes {
		for stage := range r.Stages {
			j.soak(r, stage, change.Change)
		}
	}
}

// soak returns a stage's soak of a value, as of now.
func (j *Fleet) soak(r *governor, stage int, c Change) *soak {
	key, members := stageChange{stage, c}, j.stage(r, stage, c)
	s := r.soaks[key]
	if s == nil {
		s = &soak{}
		r.soaks[key] = s
		// The stage may have run the value from the start, before anyone was edited to it.
		for _, h := range members {
			if h.Change(c.Field, h.First()[c.Field]) == c {
				s.since = h.spells[0].from
			}
		}
	}
	vouches := func(h *history) bool {
		return slices.ContainsFunc(h.spells, func(ran *spell) bool { return ran.Change == c && !ran.reverted })
	}
	if !slices.ContainsFunc(members, vouches) {
		*s = soak{}
		return s
	}
	j.advance(s, members, c, r.Soak)
	return s
}
