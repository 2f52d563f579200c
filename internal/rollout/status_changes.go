package rollout

import (
	"cmp"
	"slices"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
)

// These bound status.changes, which has one entry for each target value.
const (
	maxListedChanges  = 50
	maxListedComplete = 5
)

// listChanges returns status.changes, the most urgent entry first, and how many
// incomplete entries did not fit.
func (f *fleet) listChanges() (entries []v1alpha1.Change, omitted int64) {
	slotStages := f.lastStagesWithSlot()
	for _, target := range f.targets {
		entry := f.entryFor(target)
		stored, wasListed := findChange(f.Status.Changes, target.id)

		// A complete value is only news if the status has shown it under way.
		neverUnderWay := entry.State == v1alpha1.Complete && !wasListed
		if (countMembers(entry) == 0 && !target.isHalted()) || neverUnderWay {
			continue
		}

		// The proofs of a complete value may be gone.
		if entry.State == v1alpha1.Complete {
			entry.Blind = cmp.Or(entry.Blind, stored.Blind)
		}

		// Reached only moves forward, so that it outlasts the slot that moved it.
		reached := f.stageNamed(stored.Reached)
		if stage, found := slotStages[target.id]; found {
			reached = max(reached, stage)
		}
		if reached >= 0 {
			entry.Reached = f.stages[reached].name
		}
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, f.compareEntries)
	return truncateChanges(entries)
}

// lastStagesWithSlot returns, by change ID, the last stage in which a member holds a slot for that ID.
func (f *fleet) lastStagesWithSlot() map[string]int {
	stages := map[string]int{}
	for _, slot := range f.slots {
		holder, isGoverned := f.staged[slot.UID]
		if !isGoverned {
			continue // A former member keeps its slot, but is in no stage.
		}
		for _, id := range slot.Changes {
			stages[id] = max(stages[id], holder.stageFor(holder.value(id).Path))
		}
	}
	return stages
}

// compareEntries sorts the most urgent entry first. Complete entries keep their order
// from the stored status. An entry that has just completed was ahead of all complete
// entries there, so the newest come first and the oldest are cut.
func (f *fleet) compareEntries(a, b v1alpha1.Change) int {
	if a.State == v1alpha1.Complete && b.State == v1alpha1.Complete {
		return cmp.Compare(indexOfChange(f.Status.Changes, a.ID), indexOfChange(f.Status.Changes, b.ID))
	}
	return cmp.Or(compareUrgency(a.State, b.State), cmp.Compare(a.Path, b.Path), cmp.Compare(a.ID, b.ID))
}

// truncateChanges cuts sorted entries to the bounds, and counts the incomplete entries that it cut.
func truncateChanges(sorted []v1alpha1.Change) (kept []v1alpha1.Change, omitted int64) {
	incomplete := countIncomplete(sorted)
	if incomplete > maxListedChanges {
		return sorted[:maxListedChanges], int64(incomplete - maxListedChanges)
	}
	return sorted[:min(len(sorted), incomplete+maxListedComplete, maxListedChanges)], 0
}

// entryFor returns the entry of status.changes for a target value, all but its Reached field.
func (f *fleet) entryFor(target *targetValue) v1alpha1.Change {
	entry := v1alpha1.Change{ID: target.id, Path: target.path, Value: target.value, State: v1alpha1.Complete, Blind: f.describeBlindness(target)}
	for i := range target.stages {
		s := &target.stages[i]
		broken := countBroken(s, target.halt)
		entry.Done += s.done - broken
		entry.Rolling += s.rolling
		entry.Waiting += s.waiting
		entry.Failed += s.failed + broken
		entry.SameCall = append(entry.SameCall, s.sameCall...)
	}
	slices.Sort(entry.SameCall)
	entry.SameCall = slices.Compact(entry.SameCall)
	entry.SameCall = entry.SameCall[:min(len(entry.SameCall), maxSameCall)]

	switch {
	case target.isHalted():
		entry.State, entry.Stage, entry.Message = v1alpha1.Halted, target.halt.Failures[0].Stage, f.describeHalt(target)
	case target.isUnderWay():
		wait := f.summarize(target)
		entry.State, entry.Stage, entry.Until, entry.NeedsSkip = wait.state, f.stages[wait.stage].name, formatTime(wait.until), wait.needsSkip
		entry.Message = wait.message
		if wait.detail != "" {
			entry.Message += ": " + wait.detail
		}
	}
	return entry
}

// countBroken counts the members of a stage that run a value, and have halted it by breaking.
func countBroken(s *stageProgress, halt v1alpha1.Halt) int64 {
	var broken int64
	for _, p := range s.participants {
		if p.isBroken() && !p.isFollower && p.value.State == shared.ValueDone && indexOfFailure(halt, p.UID, p.Resource) >= 0 {
			broken++
		}
	}
	return broken
}

// summarize says what a target value that is under way is doing, or waiting for. The message
// is only shown in the policy's status, so it may name a member.
func (f *fleet) summarize(target *targetValue) *refusal {
	current := target.firstUnfinishedStage()
	s := &target.stages[current]
	rollingStage := slices.IndexFunc(target.stages, func(s stageProgress) bool { return s.rolling > 0 })
	deadlockedStage := slices.IndexFunc(target.stages, func(s stageProgress) bool { return s.deadlock != nil })

	// Returning members need no proof, so the stage can only be closed to other waiting members.
	var closed *refusal
	if s.waiting > s.returning {
		closed = f.refuseIfStageClosed(target, current)
	}

	switch {
	case deadlockedStage >= 0:
		return &refusal{state: v1alpha1.Stalled, stage: deadlockedStage, message: describeDeadlock(target.stages[deadlockedStage].deadlock)}
	case rollingStage >= 0:
		return &refusal{state: v1alpha1.Rolling, stage: rollingStage}
	case f.refuseIfStopped() != nil:
		return &refusal{state: v1alpha1.Paused, stage: current}
	case closed != nil:
		return closed
	case target.overBudget != nil:
		return &refusal{state: v1alpha1.Waiting, stage: current, message: target.overBudget.message, until: target.overBudget.until}
	}

	first := s.unfinished[0]
	message := first.String() + " has yet to start; its Drifted condition says why"
	if first.value.State == shared.ValueFailed {
		message = first.String() + " has failed at it, and later stages wait for it; its Drifted condition says how it goes on"
	}
	return &refusal{state: v1alpha1.Waiting, stage: current, message: message}
}

// indexOfChange returns the position of a change ID in status.changes, or -1.
func indexOfChange(entries []v1alpha1.Change, id string) int {
	return slices.IndexFunc(entries, func(c v1alpha1.Change) bool { return c.ID == id })
}

// findChange returns the entry of status.changes for a change ID, or the zero value and false.
func findChange(entries []v1alpha1.Change, id string) (v1alpha1.Change, bool) {
	i := indexOfChange(entries, id)
	if i < 0 {
		return v1alpha1.Change{}, false
	}
	return entries[i], true
}

// countMembers returns how many members have an entry's target value.
func countMembers(entry v1alpha1.Change) int64 {
	return entry.Done + entry.Rolling + entry.Waiting + entry.Failed
}

func countIncomplete(entries []v1alpha1.Change) int {
	n := 0
	for _, entry := range entries {
		if entry.State != v1alpha1.Complete {
			n++
		}
	}
	return n
}
