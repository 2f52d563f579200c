package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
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
		if countMembers(entry) == 0 || neverUnderWay {
			continue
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
		holder := f.objects[slot.UID]
		if !f.Governs(holder.Namespace, holder.Labels) {
			continue // A former member keeps its slot, but is in no stage.
		}
		for _, id := range slot.Changes {
			stages[id] = max(stages[id], f.StageOf(holder.Labels))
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
	entry := v1alpha1.Change{ID: target.id, Path: target.path, Value: target.value}
	for _, t := range target.stages {
		entry.Done += t.done
		entry.Rolling += t.rolling
		entry.Waiting += t.waiting
		entry.Failed += t.failed
	}

	current := slices.IndexFunc(target.stages, func(t tally) bool { return t.unfinished() > 0 })
	if current < 0 {
		entry.State = v1alpha1.Complete
		return entry
	}
	s := f.summarize(target, current)
	entry.State = s.state
	entry.Stage = f.stages[s.stage].name
	entry.Message = s.message
	entry.Until = formatTime(s.until)
	return entry
}

// A summary says what an incomplete target value is doing or waiting for. Its message
// is only shown in the policy's status, so unlike a refusal's it may name a member.
type summary struct {
	state   v1alpha1.State
	stage   int
	message string
	until   time.Time
}

// summarize describes a target value. current is the first stage that has not finished the value.
func (f *fleet) summarize(target *targetValue, current int) summary {
	t := target.stages[current]
	rollingStage := slices.IndexFunc(target.stages, func(t tally) bool { return t.rolling > 0 })

	// Returning members need no proof, so the stage can only be closed to other waiting members.
	var closed *refusal
	if t.waiting > t.returning {
		closed = f.refuseIfStageClosed(target, current)
	}

	switch {
	case target.haltedBy != nil:
		message := target.haltedBy.String() + " failed at it, was cancelled, or broke while it soaked; its conditions say which. " +
			"It goes on once that member runs it in good health, or has another value"
		return summary{state: v1alpha1.Halted, stage: target.haltedBy.stage, message: message}
	case rollingStage >= 0:
		return summary{state: v1alpha1.Rolling, stage: rollingStage}
	case f.refuseIfStopped() != nil:
		return summary{state: v1alpha1.Paused, stage: current}
	case closed != nil && closed.state == v1alpha1.Waiting:
		// Every earlier stage has finished the value, so the wait can only be for an outdated report.
		message := fmt.Sprintf("%s has yet to be read as it is now; see its conditions, or approve the change", f.unreported[closed.stage])
		return summary{state: v1alpha1.Waiting, stage: closed.stage, message: message}
	case closed != nil:
		return summary{state: closed.state, stage: closed.stage, message: closed.message, until: closed.until}
	case target.overBudget != nil:
		return summary{state: v1alpha1.Waiting, stage: current, message: target.overBudget.message, until: target.overBudget.until}
	}
	message := t.firstUnfinished.String() + " has yet to start; its Drifted condition says why"
	return summary{state: v1alpha1.Waiting, stage: current, message: message}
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
