package rollout

import (
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/internal/history"
)

// An Event is a Kubernetes event on a policy.
type Event struct {
	// Warning is set for an event of type Warning. Other events are of type Normal.
	Warning bool
	Reason  string
	Message string
}

// News is what a policy's new status says, and its stored status did not.
type News struct {
	Events []Event
	// History has the new entries, which are for the log.
	History []history.Entry
}

// Events returns an event for each thing that the next status says and the stored status did not.
func Events(stored, next v1alpha1.RolloutPolicyStatus) []Event {
	var events []Event
	if next.State == v1alpha1.Invalid && stored.State != v1alpha1.Invalid {
		// Every condition of an invalid policy has the problem as its message.
		events = append(events, Event{Warning: true, Reason: "InvalidSpec", Message: next.Conditions[0].Message})
	}
	for _, warning := range next.Warnings {
		if !slices.Contains(stored.Warnings, warning) {
			events = append(events, Event{Warning: true, Reason: "CheckPolicy", Message: warning})
		}
	}
	for _, entry := range next.Changes {
		storedEntry, _ := findChange(stored.Changes, entry.ID) // A new entry is compared with the zero value.
		events = append(events, changeEvents(storedEntry, entry)...)
	}
	return events
}

// changeEvents returns the events for one entry of status.changes.
func changeEvents(stored, next v1alpha1.Change) []Event {
	var events []Event
	subject := fmt.Sprintf("Change %s (%s: %s)", next.ID, next.Path, next.Value)
	if next.Reached != "" && next.Reached != stored.Reached {
		events = append(events, Event{Reason: "StageStarted", Message: subject + " has started in stage " + next.Reached})
	}
	if next.State == stored.State {
		return events
	}
	if stored.State == v1alpha1.Halted {
		events = append(events, Event{Reason: "HaltEnded", Message: subject + " is no longer halted"})
	}
	switch next.State {
	case v1alpha1.Halted:
		events = append(events, Event{Warning: true, Reason: "ChangeHalted", Message: subject + " is halted: " + next.Message})
	case v1alpha1.Stalled:
		events = append(events, Event{Warning: true, Reason: "PoliciesConflict", Message: subject + " cannot go on: " + next.Message})
	case v1alpha1.AwaitingApproval:
		events = append(events, Event{Reason: "AwaitingApproval", Message: subject + " waits: " + next.Message})
	case v1alpha1.Complete:
		events = append(events, Event{Reason: "ChangeComplete", Message: fmt.Sprintf("%s is complete on all %d members that have it", subject, next.Done)})
	}
	return events
}
