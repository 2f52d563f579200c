package judge

import (
	"maps"
	"slices"
	"time"
)

// A failure surely halts a change under one policy, until one of the three endings may have happened.
type failure struct {
	news
	by *history
	// of is what the member failed at. For a following pool that is not the change of its Cluster, which it halts too.
	of Change
	// began is when the member started on the value.
	began time.Time
	// freesSlot is set for the failure of an operation.
	freesSlot bool
	// unrecorded is set if the policy lost its status before the providers had to know of the failure.
	unrecorded bool
	// anew is the member's soak of the value since the failure.
	anew soak
}

// A changeHistory is what the judge remembers of a change, whatever the policy.
type changeHistory struct {
	Change
	// suspects may have halted the change, for all that the judge can tell.
	suspects map[*history]bool
	// wantedAt is when a member last asked for the value, or could have seemed to.
	wantedAt time.Time
}

func (j *Fleet) track(c Change) *changeHistory {
	for _, known := range j.changes {
		if known.Change == c {
			return known
		}
	}
	known := &changeHistory{Change: c, suspects: map[*history]bool{}, wantedAt: time.Now()}
	j.changes = append(j.changes, known)
	return known
}

// haltedBy returns the changes that halt if a member fails at a value.
func (j *Fleet) haltedBy(h *history, c Change) []Change {
	if h.Follows && c.Field == VersionField {
		return []Change{c, {VersionField, controlPlanePath, c.Value}}
	}
	return []Change{c}
}

// suspect notes that a provider may blame a member for any value that it has been edited to.
func (j *Fleet) suspect(h *history, more ...Change) {
	for f, a := range h.asks {
		if a.edits > 0 {
			more = append(more, h.wanted(Field(f)), h.Change(Field(f), h.runs[f]))
		}
	}
	for _, d := range j.running {
		if d.by == h {
			more = append(more, d.changes...)
		}
	}
	for _, c := range more {
		for _, halted := range j.haltedBy(h, c) {
			j.track(halted).suspects[h] = true
		}
	}
}

// failedAt takes in an operation that has ended in an error or a cancel, or whose object has gone.
func (j *Fleet) failedAt(d *disruption) {
	h := d.by
	j.troubled = true
	j.suspect(h, d.changes...)
	for _, c := range d.changes {
		h.tried[c] = true
		h.asks[c.Field].isRetry = h.wants(c) && !h.asks[c.Field].at.After(d.began)
		for _, r := range j.policies {
			j.halt(r, failure{news: news{at: time.Now()}, by: h, of: c, began: d.began, freesSlot: true, unrecorded: slices.Contains(d.unrecordedIn, r.Name)})
		}
	}
	j.dropUnrecordedFailures(h)
}

// brokeDown takes in that the providers must know that a member is broken.
func (j *Fleet) brokeDown(h *history) {
	for f := range h.runs {
		s := h.spell(Field(f))
		if s == nil || !s.isNew || !h.surelyHas(s.Change) || h.everObserved || h.asks[f].at.After(s.from) {
			continue
		}
		for _, r := range j.policies {
			if r.Stages > 0 && !j.soak(r, r.stageOf(h.Member), s.Change).proven {
				j.halt(r, failure{news: *h.broken, by: h, of: s.Change, began: s.from})
			}
		}
	}
}

func (j *Fleet) halt(r *governor, f failure) {
	// A provider may know of a cancel before the operation ends.
	if _, isRepeat := f.by.firstTrouble[f.of]; !isRepeat {
		f.by.firstTrouble[f.of] = f.began
	}
	if !r.Governs(f.by.Member) {
		return
	}
	for _, c := range j.haltedBy(f.by, f.of) {
		clusterAsksForIt := func(h *history) bool {
			return h.Ref.Cluster == f.by.Ref.Cluster && r.Governs(h.Member) && h.surelyHas(c)
		}
		if c == f.of || slices.ContainsFunc(j.members, clusterAsksForIt) {
			r.halts[c] = append(r.halts[c], new(f))
		}
	}
}

func (r *governor) dropFailures(drop func(Change, *failure) bool) {
	for c, failures := range r.halts {
		r.halts[c] = slices.DeleteFunc(failures, func(f *failure) bool { return drop(c, f) })
	}
	maps.DeleteFunc(r.halts, func(_ Change, failures []*failure) bool { return len(failures) == 0 })
}

// updateHalts ends each failure whose value nobody asks for, or whose member has soaked the value anew.
func (j *Fleet) updateHalts(r *governor) {
	r.dropFailures(func(c Change, f *failure) bool {
		f.known = f.known || f.by.wasWatched(f.at, j.grace)
		j.advance(&f.anew, []*history{f.by}, f.of, r.Soak)
		isAsked := slices.ContainsFunc(j.members, func(h *history) bool { return r.Governs(h.Member) && f.isKeptBy(h, c) })
		return f.anew.proven || !isAsked
	})
}

// isKeptBy reports whether a member surely counts as asking for a halted value. One that already
// ran the value when the failed member began on it may not.
func (f *failure) isKeptBy(h *history, c Change) bool {
	if !h.wants(c) || (h.Follows && c.Field == VersionField && !h.asks[c.Field].known) {
		return false
	}
	return !h.isRunning(c) || h == f.by || h.spell(c.Field).from.After(f.began)
}

// Resumed takes in that a person has ended the halt of a change that was found at a time. That covers
// each member that had failed by then, with the retries that it has begun until now.
func (j *Fleet) Resumed(policy string, c Change, haltedAt time.Time) {
	j.policy(policy).resumed[c] = true
	j.policy(policy).dropFailures(func(halted Change, f *failure) bool {
		// Status has whole seconds.
		return halted == c && f.by.firstTrouble[f.of].Before(haltedAt.Add(time.Second))
	})
}

// StatusLost takes in that a policy was restored from a backup, with its metadata but no status.
func (j *Fleet) StatusLost(policy string) {
	j.troubled = true
	for _, d := range j.running {
		d.unrecordedIn = append(d.unrecordedIn, policy)
	}
	for _, failures := range j.policy(policy).halts {
		for _, f := range failures {
			f.unrecorded = f.unrecorded || !f.known
		}
	}
	for _, h := range j.members {
		j.dropUnrecordedFailures(h)
	}
}

// dropUnrecordedFailures forgets the failures of which nothing may be left to read: the policy has
// lost the slot, and the member has gone, or has given the value up, before a provider had to know.
func (j *Fleet) dropUnrecordedFailures(h *history) {
	for _, r := range j.policies {
		r.dropFailures(func(_ Change, f *failure) bool { return f.by == h && f.unrecorded && !f.known && !h.wants(f.of) })
	}
}

// forgetUnwantedChanges clears the suspects of each change that the providers must have seen nobody ask for.
func (j *Fleet) forgetUnwantedChanges() {
	for _, change := range j.changes {
		if len(change.suspects) == 0 || len(j.running) > 0 || slices.ContainsFunc(j.members, func(h *history) bool { return h.wants(change.Change) }) {
			change.wantedAt = time.Now()
		}
		if !slices.ContainsFunc(j.members, func(h *history) bool { return !h.wasWatched(change.wantedAt, j.sight()) }) {
			clear(change.suspects)
		}
	}
}

// Changes returns all that any member has been edited to.
func (j *Fleet) Changes() (all []Change) {
	for _, change := range j.changes {
		all = append(all, change.Change)
	}
	return all
}
