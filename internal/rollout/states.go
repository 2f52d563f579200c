package rollout

import (
	"slices"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
)

// Each target value has one halt, and one proof for each stage. This file has their state
// machines. halts.go and proofs.go find the events. An event with no row changes nothing.

// A Transition is one row of a state machine: each of the events takes the state to the next one.
type Transition[State, Event ~string] struct {
	From State
	On   []Event
	Next State
}

func next[State, Event ~string](table []Transition[State, Event], from State, event Event) State {
	for _, row := range table {
		if row.From == from && slices.Contains(row.On, event) {
			return row.Next
		}
	}
	return from
}

// NoHalt is the state of a target value that has no entry in status.halts.
const NoHalt v1alpha1.HaltState = "NoHalt"

// A HaltEvent is something that can begin or end a halt.
type HaltEvent string

// The events of a halt.
const (
	// NewFailure is a failure that the halt does not have on record.
	NewFailure HaltEvent = "NewFailure"
	// Unwanted means that no member asks for the value any more.
	Unwanted HaltEvent = "Unwanted"
	// Recovered means that each member that failed has run the value in good health for its stage soak.
	Recovered HaltEvent = "Recovered"
	// PersonResumed means that spec.resumed names the halt.
	PersonResumed HaltEvent = "PersonResumed"
	// FailuresGone means that no member still reports a failure at the value.
	FailuresGone HaltEvent = "FailuresGone"
)

// HaltTable is the state machine of a halt.
var HaltTable = []Transition[v1alpha1.HaltState, HaltEvent]{
	{NoHalt, []HaltEvent{NewFailure}, v1alpha1.HaltStands},
	{v1alpha1.HaltStands, []HaltEvent{Unwanted, Recovered}, NoHalt},
	{v1alpha1.HaltStands, []HaltEvent{PersonResumed}, v1alpha1.HaltResumed},
	{v1alpha1.HaltResumed, []HaltEvent{NewFailure}, v1alpha1.HaltStands},
	{v1alpha1.HaltResumed, []HaltEvent{Unwanted, FailuresGone}, NoHalt},
}

// A ProofEvent is something that can move one stage's proof of one target value.
type ProofEvent string

// The events of a proof.
const (
	// AllFinished means that every member of the stage that has the value runs it.
	AllFinished ProofEvent = "AllFinished"
	// SoakWatched means that they have all been seen in good health for the stage soak.
	SoakWatched ProofEvent = "SoakWatched"
	// MemberUnfinished means that a member has yet to take the value, or is taking it.
	MemberUnfinished ProofEvent = "MemberUnfinished"
	// MemberFailed is a new failure in the stage.
	MemberFailed ProofEvent = "MemberFailed"
	// ValueAbsent means that no member of the stage has the value now.
	ValueAbsent ProofEvent = "ValueAbsent"
	// ValueWithdrawn is ValueAbsent after a revert, or once no member at all has the value ahead of it.
	ValueWithdrawn ProofEvent = "ValueWithdrawn"
)

// ProofTable is the state machine of a proof.
var ProofTable = []Transition[v1alpha1.ProofState, ProofEvent]{
	{v1alpha1.StageUnproven, []ProofEvent{AllFinished}, v1alpha1.StageSoaking},
	{v1alpha1.StageSoaking, []ProofEvent{SoakWatched}, v1alpha1.StageProven},
	{v1alpha1.StageSoaking, []ProofEvent{MemberUnfinished, MemberFailed, ValueAbsent, ValueWithdrawn}, v1alpha1.StageUnproven},
	{v1alpha1.StageProven, []ProofEvent{MemberUnfinished, MemberFailed, ValueWithdrawn}, v1alpha1.StageUnproven},
}
