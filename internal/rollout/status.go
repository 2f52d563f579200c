package rollout

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
)

// maxListedSlots bounds status.slots. A policy can have more than MaxSlots slots if
// members began to disrupt without a grant. The slots that the status leaves out
// still count, because each decision finds them again in the members' journals.
const maxListedSlots = 2 * MaxSlots

// The types of a policy's conditions.
const (
	conditionReady   = "Ready"
	conditionStalled = "Stalled"
)

// status returns the policy's new status. Call it after the queue has been served.
func (f *fleet) status() v1alpha1.RolloutPolicyStatus {
	s := v1alpha1.RolloutPolicyStatus{
		ObservedGeneration: f.Generation,
		Conditions:         f.conditions(),
		Members:            int64(len(f.members)),
		Rolling:            int64(len(f.slots)),
		Halts:              f.halts,
		Proofs:             f.proofs,
		Slots:              f.listSlots(),
	}

	stages := f.stageStatuses()
	for _, stage := range stages {
		s.Waiting += stage.Waiting
	}
	// This leaves out the unnamed stage of a policy whose spec has no stages.
	s.Stages = stages[:len(f.Spec.Stages)]

	s.Changes, s.OmittedChanges = f.listChanges()
	s.Warnings = f.warnings(s)
	s.State = f.policyState(s)
	s.Progress = progress(s)
	f.addHistory(&s)
	return s
}

func (f *fleet) stageStatuses() []v1alpha1.StageStatus {
	statuses := make([]v1alpha1.StageStatus, len(f.stages))
	for i, stage := range f.stages {
		statuses[i].Name = stage.name
	}
	for _, m := range f.members {
		s := &statuses[m.stage]
		s.Members++
		switch {
		case f.holdsSlot(m.Member):
			s.Rolling++
		case m.isWaiting():
			s.Waiting++
		}
	}
	for _, guest := range f.guests {
		s := &statuses[guest.latestStage()]
		awaitsValue := func(v shared.RolloutValue) bool { return v.State.IsUnfinished() && guest.counts(v.Path) }
		switch {
		case f.holdsSlot(guest.Member):
			s.Rolling++
		case slices.ContainsFunc(guest.values(), awaitsValue):
			s.Waiting++
		}
	}
	return statuses
}

func (f *fleet) listSlots() []v1alpha1.Slot {
	slots := slices.SortedFunc(maps.Values(f.slots), func(a, b v1alpha1.Slot) int { return compareHolders(a.Holder, b.Holder) })
	return slots[:min(len(slots), maxListedSlots)]
}

// policyState sums up the rest of a status in one word.
func (f *fleet) policyState(s v1alpha1.RolloutPolicyStatus) v1alpha1.State {
	stopped, isFrozen := f.refuseIfStopped(), f.isFrozen()
	needsPerson := len(s.Changes) > 0 && (s.Changes[0].State == v1alpha1.Halted || s.Changes[0].State == v1alpha1.Stalled)
	switch {
	case stopped != nil:
		return stopped.state
	case isFrozen && !needsPerson:
		return v1alpha1.Frozen
	case countIncomplete(s.Changes) > 0:
		return s.Changes[0].State // The most urgent entry is first.
	case s.Rolling > 0:
		return v1alpha1.Rolling
	case s.Waiting > 0:
		return v1alpha1.Waiting
	}
	return v1alpha1.Idle
}

// progress describes the most urgent target value in a line, such as "version 6/30 in
// prod (+2 more)". It returns "" if every target value is complete.
func progress(s v1alpha1.RolloutPolicyStatus) string {
	incomplete := countIncomplete(s.Changes)
	if incomplete == 0 {
		return ""
	}
	first := s.Changes[0]
	text := fmt.Sprintf("%s %d/%d", first.Path, first.Done, countMembers(first))
	if first.Stage != "" {
		text += " in " + first.Stage
	}
	others := int64(incomplete-1) + s.OmittedChanges
	if others > 0 {
		text += fmt.Sprintf(" (+%d more)", others)
	}
	return text
}

// conditions returns Ready, and also Stalled while the spec cannot be applied or policies wait for each
// other. It starts from the stored conditions, so that an unchanged condition keeps its transition time.
func (f *fleet) conditions() []metav1.Condition {
	conditions := slices.Clone(f.Status.Conditions)
	set := func(conditionType string, status metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&conditions, metav1.Condition{
			Type:               conditionType,
			Status:             status,
			Reason:             reason,
			Message:            message,
			ObservedGeneration: f.Generation,
			LastTransitionTime: metav1.NewTime(f.Now),
		})
	}
	if f.Problem != nil {
		message := f.Problem.Error() + "; the members are held until this is corrected"
		set(conditionReady, metav1.ConditionFalse, "InvalidSpec", message)
		set(conditionStalled, metav1.ConditionTrue, "InvalidSpec", message)
		return conditions
	}

	if why := f.whyItStays(); why != "" {
		set(conditionReady, metav1.ConditionFalse, "Deleting", why)
	} else {
		set(conditionReady, metav1.ConditionTrue, "Available", "")
	}
	if circle := f.deadlock(); circle != nil {
		set(conditionStalled, metav1.ConditionTrue, "PoliciesConflict", describeDeadlock(circle))
	} else {
		meta.RemoveStatusCondition(&conditions, conditionStalled)
	}
	return conditions
}
