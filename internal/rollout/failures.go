package rollout

import (
	"slices"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gate"
)

// A failure is one that a member reports now, or that this round has noticed.
type failure struct {
	v1alpha1.Failure
	stage int
}

func (f *fleet) newFailure(m *Member, stage int, at string, cause shared.FailureCause, message string) failure {
	return failure{stage: stage, Failure: v1alpha1.Failure{
		Holder: m.Holder, Resource: m.Resource, Stage: f.stages[stage].name, At: at, Cause: cause, Message: message,
	}}
}

// isOf reports whether a failure is a member's. It goes by the resource, since a renamed or restored object has another UID.
func isOf(recorded v1alpha1.Failure, uid, resource string) bool {
	if recorded.Resource != "" && resource != "" {
		return recorded.Resource == resource
	}
	return recorded.UID == uid
}

// findFailures returns the failures that can be seen now, by change ID.
func (f *fleet) findFailures() map[string][]failure {
	found := map[string][]failure{}
	// A journal keeps a failure even if the member has been given another value since, or is being deleted.
	for _, m := range f.governed() {
		for _, reported := range m.failures {
			// The policy does not follow a guest's control plane, and so would never see it recover.
			if target := f.targets[reported.Change]; target != nil && m.counts(target.path) {
				found[target.id] = append(found[target.id], f.newFailure(m.Member, m.stageFor(target.path), reported.At, reported.Cause, reported.Message))
			}
		}
	}
	for _, target := range f.targets {
		found[target.id] = append(found[target.id], f.failuresOfParticipants(target)...)
	}
	for _, slot := range f.Status.Slots {
		if !f.hasVanished(slot) {
			continue
		}
		vanished := v1alpha1.Failure{Holder: slot.Holder, Resource: slot.Resource, At: formatTime(f.Now), Cause: shared.CauseVanished}
		for _, id := range slot.Changes {
			found[id] = append(found[id], failure{Failure: vanished, stage: noStage})
		}
	}
	return found
}

// noStage is the stage of a failure whose member is gone.
const noStage = -1

// failuresOfParticipants returns the participants that have broken, and the followers that have failed at their version.
func (f *fleet) failuresOfParticipants(target *targetValue) []failure {
	// A follower's own change is halted in any case. The control planes' needs a halt only if one has yet to take it.
	countsFollowers := target.isUnderWay() || target.halt.State != NoHalt
	var found []failure
	for stage := range target.stages {
		for _, p := range target.stages[stage].participants {
			reported, hasFailed := p.failureAt(p.value.ID)
			switch {
			case p.isFollower && !countsFollowers:
			case hasFailed && p.isFollower:
				found = append(found, f.newFailure(p.Member, stage, reported.At, reported.Cause, reported.Message))
			case !hasFailed && f.brokeBeforeProof(target, stage, p):
				found = append(found, f.newFailure(p.Member, stage, p.report.BrokenSince, shared.CauseBroke, ""))
			}
		}
	}
	return found
}

// brokeBeforeProof reports whether a participant is broken, and its value may be to blame. A value
// that the member has always had is not, because no roll-out brought it.
func (f *fleet) brokeBeforeProof(target *targetValue, stage int, p participant) bool {
	if !p.isBroken() || p.value.State != shared.ValueDone || len(p.value.Previous) == 0 {
		return false
	}
	since := parseTime(p.value.Since)
	brokeSoon := !parseTime(p.report.BrokenSince).After(since.Add(f.stages[stage].soak))
	// The break may have been seen only long after it happened, as when the provider was down.
	proof := target.stages[stage].proof
	wasOnTrial := target.hasProof && proof.state != v1alpha1.StageProven && (!proof.since.IsZero() || !since.Before(target.beganAt))
	return brokeSoon || wasOnTrial
}

// hasVanished reports whether a slot's holder has gone while its operation ran, and no other object has taken its resource over.
func (f *fleet) hasVanished(slot v1alpha1.Slot) bool {
	if slot.State != v1alpha1.Running || f.objects[slot.UID] != nil {
		return false
	}
	for _, m := range f.objects {
		// An object that only watches the resource knows nothing of the operation.
		knowsOutcome := m.usesSlot() || len(m.failures) > 0 || slices.ContainsFunc(slot.Changes, func(id string) bool { return m.value(id).State == shared.ValueDone })
		if m.Resource == slot.Resource && slot.Resource != "" && knowsOutcome {
			return false
		}
	}
	return true
}

// acknowledgeFailures tells each object which of its failures all its policies have dealt with. Until
// then the object keeps a failure even at a value that it no longer has, or a revert could hide it.
func acknowledgeFailures(fleets []*fleet, objects []*Member, decisions map[string]*gate.RolloutDecision) {
	for _, m := range objects {
		decision := decisions[m.UID]
		if decision == nil {
			continue
		}
		for _, reported := range m.failures {
			if !slices.ContainsFunc(fleets, func(f *fleet) bool { return f.hasUnstoredHalt(reported.Change) }) {
				decision.KnownFailures = append(decision.KnownFailures, reported)
			}
		}
	}
}

// describeFailure says what a member did. It follows the member's name, or "another member".
func describeFailure(cause shared.FailureCause) string {
	switch cause {
	case shared.CauseCancelled:
		return "had its roll cancelled"
	case shared.CauseRegressed:
		return "saw its workloads get worse"
	case shared.CauseBroke:
		return "broke while it soaked"
	case shared.CauseVanished:
		return "was deleted in mid-roll, so that nobody saw how that ended"
	}
	return "failed at it"
}
