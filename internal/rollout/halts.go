package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
)

// These bound status.halts.
const (
	// maxStandingHalts is how many halts make a policy refuse everything. Halts beyond maxHalts are not
	// stored, and last for as long as their members report the failure.
	maxStandingHalts = 50
	maxHalts         = 2 * maxStandingHalts
	// maxListedFailures is for all halts together. Each halt lists its first failure in any case.
	maxListedFailures = 100
)

// updateHalts moves every halt on, and picks those to store.
func (f *fleet) updateHalts() {
	failures := f.findFailures()
	f.migrateHalts(failures)

	targets := f.sortedTargets()
	room := maxListedFailures
	for _, target := range targets {
		room -= len(target.halt.Failures)
	}
	for _, target := range targets {
		listed := len(target.halt.Failures)
		f.updateHalt(target, failures[target.id], max(listed+room, listed, 1))
		room -= len(target.halt.Failures) - listed
		if target.halt.State != NoHalt {
			f.halts = append(f.halts, target.halt)
		}
	}

	// What is cut must be safe to lose: first a resumed halt, which would come back, and then the newest.
	slices.SortStableFunc(f.halts, func(a, b v1alpha1.Halt) int {
		return cmp.Or(trueFirst(a.State == v1alpha1.HaltStands, b.State == v1alpha1.HaltStands), cmp.Compare(a.HaltedAt, b.HaltedAt))
	})
	f.halts = f.halts[:min(len(f.halts), maxHalts)]
}

// updateHalt finds the events of one halt. current are the failures that can be seen now, and maxListed is how many the halt may list.
func (f *fleet) updateHalt(target *targetValue, current []failure, maxListed int) {
	halt := &target.halt
	if halt.State == NoHalt && len(current) == 0 {
		return
	}
	halt.Path, halt.Value = target.path, target.value
	apply := func(event HaltEvent) { halt.State = next(HaltTable, halt.State, event) }

	// This comes before the new failures, since whoever resumed cannot have known of those.
	if f.isResumed(*halt) {
		apply(PersonResumed)
	}
	if halt.State == v1alpha1.HaltResumed {
		halt.Failures = slices.DeleteFunc(halt.Failures, func(recorded v1alpha1.Failure) bool {
			return !slices.ContainsFunc(current, func(c failure) bool { return isOf(recorded, c.UID, c.Resource) })
		})
	}
	for _, c := range current {
		if isOnRecord(*halt, c.Failure) {
			continue
		}
		f.recordFailure(halt, c.Failure, maxListed)
		apply(NewFailure)
		if c.stage != noStage {
			target.stages[c.stage].proof.apply(MemberFailed)
		}
	}

	halt.Failures = slices.DeleteFunc(halt.Failures, func(recorded v1alpha1.Failure) bool {
		// While some failures are not listed, the first stays as the halt's explanation.
		return halt.OmittedUntil == "" && f.hasRecovered(target, recorded)
	})
	target.wantedBy = f.findWantedBy(target)
	switch {
	case target.wantedBy == nil:
		apply(Unwanted)
	case halt.State == v1alpha1.HaltStands && len(halt.Failures) == 0:
		apply(Recovered)
	case len(current) == 0:
		apply(FailuresGone)
	}
	if halt.State == NoHalt {
		halt.Failures = nil
	}
}

func (f *fleet) isResumed(halt v1alpha1.Halt) bool {
	return slices.ContainsFunc(f.Spec.Resumed, func(r v1alpha1.Resumption) bool { return resumes(r, halt) })
}

func resumes(r v1alpha1.Resumption, halt v1alpha1.Halt) bool {
	return normalize(r.Change) == halt.Change && isSameInstant(r.HaltedAt, halt.HaltedAt)
}

func isSameInstant(a, b string) bool {
	return !parseTime(a).IsZero() && parseTime(a).Equal(parseTime(b))
}

func indexOfFailure(halt v1alpha1.Halt, uid, resource string) int {
	return slices.IndexFunc(halt.Failures, func(recorded v1alpha1.Failure) bool { return isOf(recorded, uid, resource) })
}

// isOnRecord reports whether a halt knows of a failure. A stale copy of a member may show an earlier one than is listed.
func isOnRecord(halt v1alpha1.Halt, c v1alpha1.Failure) bool {
	knownUntil := halt.OmittedUntil
	at := indexOfFailure(halt, c.UID, c.Resource)
	if at >= 0 {
		knownUntil = halt.Failures[at].At
	}
	return (at >= 0 || halt.OmittedUntil != "") && !parseTime(c.At).After(parseTime(knownUntil))
}

// recordFailure adds a new failure to a halt.
func (f *fleet) recordFailure(halt *v1alpha1.Halt, c v1alpha1.Failure, maxListed int) {
	at := indexOfFailure(*halt, c.UID, c.Resource)
	// A retry that fails is no news to whoever has read the halt. Their resume must still match when it has been merged.
	if at < 0 || halt.State != v1alpha1.HaltStands {
		halt.HaltedAt = f.newHaltTime(*halt)
	}
	switch {
	case at >= 0:
		halt.Failures[at] = c
	case len(halt.Failures) < maxListed:
		halt.Failures = append(halt.Failures, c)
	default:
		latest := later(later(parseTime(halt.OmittedUntil), parseTime(c.At)), f.Now)
		halt.OmittedUntil = latest.UTC().Format(time.RFC3339Nano)
	}
}

// newHaltTime returns the present time, or the next second that no entry of spec.resumed has for the change.
func (f *fleet) newHaltTime(halt v1alpha1.Halt) string {
	for at := f.Now; ; at = at.Add(time.Second) {
		halt.HaltedAt = formatTime(at)
		if !f.isResumed(halt) {
			return halt.HaltedAt
		}
	}
}

// hasRecovered reports whether a member that failed has since run the value in good health for its stage soak.
func (f *fleet) hasRecovered(target *targetValue, recorded v1alpha1.Failure) bool {
	for stage := range target.stages {
		s := &target.stages[stage]
		for _, p := range s.participants {
			_, stillFails := p.failureAt(p.value.ID)
			isUndecided := p.value.State != shared.ValueDone || p.value.Workloads == shared.EvidencePending
			if !isOf(recorded, p.UID, p.Resource) || stillFails || isUndecided {
				continue
			}
			// A read that changes no status starts no round.
			f.decideAgainBy(f.Now.Add(f.Poll / 2))
			watched, isWatched := f.watchedSpan(p, s.proof)
			watched.since = later(later(watched.since, parseTime(p.report.HealthySince)), parseTime(recorded.At))
			if isWatched && p.report.Health == shared.Healthy && watched.covers(f.stages[stage].soak) {
				return true
			}
		}
	}
	return false
}

// findWantedBy returns a member that asks for a target value, or may, or nil if none does. It leaves
// out a member that ran the value before this roll-out began, whose manifest no revert would touch.
func (f *fleet) findWantedBy(target *targetValue) *Member {
	for i := range target.stages {
		for _, p := range target.stages[i].participants {
			tookItNow := p.hasChanged() && !parseTime(p.value.Since).Before(target.beganAt)
			hasFailed := indexOfFailure(target.halt, p.UID, p.Resource) >= 0
			if hasFailed || (!p.isFollower && (p.value.State != shared.ValueDone || tookItNow)) {
				return p.Member
			}
		}
	}
	return cmp.Or(target.wouldTake, cmp.Or(f.unreported...))
}

// hasUnstoredHalt reports whether a change ID is halted, and the status has had no room for that.
func (f *fleet) hasUnstoredHalt(id string) bool {
	target := f.targets[id]
	return target != nil && target.isHalted() && !slices.ContainsFunc(f.halts, func(h v1alpha1.Halt) bool { return h.Change == id })
}

// refuseIfTooManyHalts refuses every request once the status could not keep many more halts.
func (f *fleet) refuseIfTooManyHalts() *refusal {
	// The standing halts come first.
	if len(f.halts) < maxStandingHalts || f.halts[maxStandingHalts-1].State != v1alpha1.HaltStands {
		return nil
	}
	message := fmt.Sprintf("it has halted %d changes or more, and lets nothing start until some are reverted or resumed", maxStandingHalts)
	return &refusal{state: v1alpha1.Halted, stalled: true, message: message}
}

// refuseIfHalted keeps a halted value from every member that has not failed at it. Without
// this rule, a value that broke one member would go on to break the rest.
func (f *fleet) refuseIfHalted(target *targetValue, m *Member) *refusal {
	if !target.isHalted() || indexOfFailure(target.halt, m.UID, m.Resource) >= 0 {
		return nil
	}
	what := describeFailure(target.halt.Failures[0].Cause)
	return &refusal{state: v1alpha1.Halted, stalled: true, message: "change " + target.id + " is halted, as another member " + what + "; the policy's status names that one"}
}

// describeHalt says who failed, when and why, and what ends the halt.
func (f *fleet) describeHalt(target *targetValue) string {
	halt := target.halt
	first := halt.Failures[0]
	text := first.String() + " " + describeFailure(first.Cause)
	if at := formatTime(parseTime(first.At)); at != "" {
		text += ", at " + at
	}
	if first.Message != "" {
		text += ": " + strings.TrimSuffix(first.Message, ".")
	}

	recovery := "when the failed member has run it in good health for its stage's soak, "
	switch {
	case halt.OmittedUntil != "":
		text += ". More members have failed than status.halts lists"
		recovery = ""
	case len(halt.Failures) > 1:
		text += fmt.Sprintf(". status.halts lists %d members in all", len(halt.Failures))
		recovery = "when each failed member has run it in good health for its stage's soak, "
	}

	wantedBy := target.wantedBy.String() + " does"
	if !target.wantedBy.reportIsCurrent() {
		wantedBy = target.wantedBy.String() + " may, and has yet to be read"
	}
	return fmt.Sprintf("%s. The halt ends when no member asks for the value (%s), %sor with: kubectl gke-pools resume %s %s",
		text, wantedBy, recovery, f.Name, target.id)
}
