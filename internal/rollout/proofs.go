package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
)

// These bound status.proofs. A proof that does not fit is worked out from the sightings alone, and so does not outlast a restart.
const (
	maxProofs           = 50
	maxProofsOfComplete = 10
)

// A stageProof is the working form of a v1alpha1.StageProof.
type stageProof struct {
	state v1alpha1.ProofState
	// since is zero until the soak has begun to count.
	since, watchedUntil time.Time
	// blind says why the soak tells nothing of workloads. It is "" if it does.
	blind v1alpha1.Blindness

	// The rest says why a soak does not count now.

	// unwatched is the first participant that is unhealthy, paused or unread.
	unwatched *Member
	// lacksNodes is set if all are well, but none has a node that runs the value.
	lacksNodes bool
}

// recallProofs reads the stored proofs into the target values.
func (f *fleet) recallProofs() {
	for _, target := range f.targets {
		target.beganAt = f.Now.Truncate(time.Second)
		for i := range target.stages {
			target.stages[i].proof.state = v1alpha1.StageUnproven
		}
	}
	for _, stored := range f.Status.Proofs {
		target := f.targets[stored.Change]
		target.hasProof, target.beganAt = true, parseTime(stored.BeganAt)
		for _, s := range stored.Stages {
			if i := f.stageNamed(s.Name); i >= 0 {
				target.stages[i].proof = recallStage(s, f.stages[i])
			}
		}
	}
	f.migrateProofs()
}

func recallStage(stored v1alpha1.StageProof, s stage) stageProof {
	proof := stageProof{state: v1alpha1.StageSoaking, since: parseTime(stored.Since), watchedUntil: parseTime(stored.WatchedUntil), blind: stored.Blind}
	// The stage may have been made stricter since.
	isLongEnough := proof.watchedUntil.Sub(proof.since) >= s.soak.Truncate(time.Second)
	isVoid := s.requiresWorkloads && proof.blind != ""
	if stored.State == v1alpha1.StageProven && !proof.since.IsZero() && isLongEnough && !isVoid {
		proof.state = v1alpha1.StageProven
	}
	return proof
}

// updateProofs moves every proof on, and picks those to store.
func (f *fleet) updateProofs() {
	var underWay, complete []*targetValue
	for _, target := range f.sortedTargets() {
		isOpen := target.isUnderWay() || target.isHalted()
		if !isOpen && !target.hasProof {
			continue
		}
		for i := range target.stages {
			f.updateStage(target, i)
		}
		switch {
		case isOpen:
			underWay = append(underWay, target)
		case f.mayNeedProofLater(target):
			complete = append(complete, target)
		}
	}

	// A record that is stored keeps its place. Of the complete ones, the newest stay.
	slices.SortStableFunc(underWay, func(a, b *targetValue) int { return trueFirst(a.hasProof, b.hasProof) })
	slices.SortStableFunc(complete, func(a, b *targetValue) int { return b.beganAt.Compare(a.beganAt) })
	kept := slices.Concat(underWay, complete[:min(len(complete), maxProofsOfComplete)])
	for _, target := range kept[:min(len(kept), maxProofs)] {
		f.proofs = append(f.proofs, f.proofRecord(target))
	}
	slices.SortFunc(f.proofs, func(a, b v1alpha1.Proof) int { return cmp.Compare(a.Change, b.Change) })
}

// mayNeedProofLater reports whether a value that nobody has ahead of them is still worth a record.
// A member may break during a soak, and a later stage's edit may be yet to arrive.
func (f *fleet) mayNeedProofLater(target *targetValue) bool {
	for i := range target.stages {
		proof := target.stages[i].proof
		isSoaking := proof.state == v1alpha1.StageSoaking && !proof.lacksNodes && !f.isVoid(target, i)
		servesLaterStage := proof.state == v1alpha1.StageProven && i < len(f.stages)-1
		if f.stages[i].soak > 0 && (isSoaking || servesLaterStage) {
			return true
		}
	}
	return false
}

func (f *fleet) proofRecord(target *targetValue) v1alpha1.Proof {
	record := v1alpha1.Proof{Change: target.id, BeganAt: formatTime(target.beganAt)}
	for i := range target.stages {
		if proof := target.stages[i].proof; !proof.since.IsZero() {
			record.Stages = append(record.Stages, v1alpha1.StageProof{
				Name: f.stages[i].name, State: proof.state, Since: formatTime(proof.since), WatchedUntil: formatTime(proof.watchedUntil),
				Blind: proof.blind,
			})
		}
	}
	return record
}

// apply moves the proof through its table. A proof that ends forgets what it has seen.
func (p *stageProof) apply(event ProofEvent) {
	p.state = next(ProofTable, p.state, event)
	if p.state == v1alpha1.StageUnproven {
		p.since, p.watchedUntil, p.blind = time.Time{}, time.Time{}, ""
	}
}

func (f *fleet) updateStage(target *targetValue, stage int) {
	s := &target.stages[stage]
	switch {
	case len(s.unfinished) > 0:
		s.proof.apply(MemberUnfinished)
	case s.holders > 0:
		s.proof.apply(AllFinished)
	case s.proof.state != v1alpha1.StageUnproven && f.isWithdrawn(target, stage):
		s.proof.apply(ValueWithdrawn)
	default:
		s.proof.apply(ValueAbsent)
	}
	if s.proof.state == v1alpha1.StageSoaking {
		s.proof.blind = s.blindness()
		f.watchSoak(target, stage)
	}
}

// isWithdrawn reports whether a stage that no longer has a value must not go on vouching for it. A stage
// that has moved on to a newer value, or lost its pools, has still run it. But a revert is someone's verdict.
func (f *fleet) isWithdrawn(target *targetValue, stage int) bool {
	hasGoneBack := func(m stagedMember) bool { return m.stageFor(target.path) == stage && m.valueAt(target.path).Returning }
	return !target.isUnderWay() || slices.ContainsFunc(f.governed(), hasGoneBack)
}

// A span is a time in which a participant has been seen to run a value without trouble.
type span struct {
	since time.Time
	// seenAt is the time of the last read, and certainUntil the oldest state that this read may have shown.
	seenAt, certainUntil time.Time
}

// covers reports whether the span is as long as a soak.
func (s span) covers(soak time.Duration) bool {
	return soak == 0 || s.certainUntil.Sub(s.since) >= soak
}

// watchedSpan returns false if a participant is unhealthy, or nobody is looking at it now.
func (f *fleet) watchedSpan(p participant, stored stageProof) (span, bool) {
	sighting := f.Sighting(p.UID)
	isRead := p.reportIsCurrent() && !p.Paused && p.value.State == shared.ValueDone
	looksWell := p.report.Health == shared.Healthy || p.report.Health == shared.Empty
	if !isRead || !looksWell || !sighting.isWell(f.Now) {
		return span{}, false
	}

	wellSince := sighting.WellSince
	// After a restart, the stored proof says how long the last process has watched.
	takesOverWatch := wellSince.Equal(sighting.FirstAt) && wellSince.Sub(stored.watchedUntil) <= sighting.MaxGap
	if takesOverWatch && !stored.since.IsZero() {
		// The stored start is from before any trouble that the last process saw. Only the report tells of that.
		wellSince = earlier(wellSince, later(stored.since, parseTime(p.report.HealthySince)))
	}
	return span{
		since:        later(wellSince, parseTime(p.value.Since)).Truncate(time.Second),
		seenAt:       sighting.SeenAt,
		certainUntil: sighting.SeenAt.Add(-sighting.MaxAge),
	}, true
}

// spanOfStage returns the span in which all participants have been well, and one of them has had nodes.
// If there is none, it notes in the proof why.
func (f *fleet) spanOfStage(s *stageProgress) (span, bool) {
	var all span
	var withNodesSince time.Time
	for _, p := range s.participants {
		one, isWatched := f.watchedSpan(p, s.proof)
		if !isWatched {
			s.proof.unwatched = p.Member
			return span{}, false
		}
		all = span{since: later(all.since, one.since), seenAt: earlier(all.seenAt, one.seenAt), certainUntil: earlier(all.certainUntil, one.certainUntil)}
		if !p.isFollower {
			withNodesSince = earlier(withNodesSince, parseTime(p.report.HealthySince))
		}
	}
	s.proof.lacksNodes = withNodesSince.IsZero()
	// The start never moves back, as it would when the member that had restarted the soak is deleted.
	all.since = later(later(all.since, withNodesSince), s.proof.since)
	return all, !s.proof.lacksNodes
}

// watchSoak brings a soak up to date with the sightings, and sets the time of the next look.
func (f *fleet) watchSoak(target *targetValue, stage int) {
	s := &target.stages[stage]
	proof, soak := &s.proof, f.stages[stage].soak
	watched, counts := f.spanOfStage(s)
	// A soak that trouble has ended is stored with no watchedUntil. It starts again even if the
	// unhealthy member is reverted or deleted, and so is never seen to recover. A soak that
	// is void likewise starts only when the first pods come.
	isVoid := f.isVoid(target, stage)
	if isVoid || slices.ContainsFunc(s.participants, func(p participant) bool { return p.report.Health == shared.Unhealthy }) {
		proof.watchedUntil = time.Time{}
		if proof.since.IsZero() {
			// The trouble was there from the start. Only a proof that has a start is stored.
			proof.since = f.Now.Truncate(time.Second)
		}
	}
	if !proof.since.IsZero() && proof.watchedUntil.IsZero() {
		watched.since = later(watched.since, f.Now.Truncate(time.Second))
	}
	switch {
	case proof.lacksNodes:
		proof.since, proof.watchedUntil = time.Time{}, time.Time{}
		return
	case isVoid:
		return
	case !counts:
		// A read that changes no status starts no round.
		f.decideAgainBy(f.Now.Add(f.Poll / 2))
		return
	case watched.covers(soak) && !s.awaitsEvidence() && f.unreported[stage] == nil: // An unread member may be yet to take the value.
		proof.since, proof.watchedUntil = watched.since, later(watched.seenAt, watched.since)
		proof.apply(SoakWatched)
		return
	}

	// Storing watchedUntil is what lets a soak outlast a quick restart. Once in half a poll is enough for that.
	if !watched.since.Equal(proof.since) || watched.seenAt.Sub(proof.watchedUntil) >= max(f.Poll/2, time.Second) {
		proof.since, proof.watchedUntil = watched.since, later(watched.seenAt, watched.since)
	}
	f.decideAgainBy(earlier(f.Now.Add(f.Poll), later(proof.since.Add(soak), f.Now.Add(f.Poll/4))))
}
