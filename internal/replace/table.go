// Package replace is the state machine of a replacement: building a new pool, the successor,
// for a field that GKE cannot change, and then deleting the old pool.
//
// No phase is stored. It follows from the pools that GKE lists, and from which deletion the
// journal has seen begin, so a crash loses nothing. docs/architecture.md shows the table.
package replace

import "slices"

// A Phase is where a replacement stands.
type Phase string

// The phases.
const (
	// OnePool has no successor.
	OnePool Phase = "OnePool"
	// TwoPools has the old pool and its successor side by side. Either can still be dropped.
	TwoPools Phase = "TwoPools"
	// OldPoolGoing begins when GKE takes the deletion of the old pool. Pods may have moved by
	// then, so there is no way back, whatever the spec comes to say.
	OldPoolGoing Phase = "OldPoolGoing"
	// SuccessorGoing begins when GKE takes the deletion of a successor that is not wanted.
	SuccessorGoing Phase = "SuccessorGoing"
	// TooManyPools has more than two pools with one lineage. The provider never makes a third.
	TooManyPools Phase = "TooManyPools"
)

// An Event is what a pass finds.
type Event string

// The events.
const (
	// NotNeeded means that the spec asks for no new pool, or does not allow one.
	NotNeeded Event = "NotNeeded"
	// Needed means that the spec asks for a new pool, and that one can be built.
	Needed Event = "Needed"
	// Postponed means that the successor would bring a change which is halted, is not
	// accepted yet, or waits for the control plane.
	Postponed Event = "Postponed"
	// SuccessorNotReady means that the successor does not run enough nodes yet.
	SuccessorNotReady Event = "SuccessorNotReady"
	// PodsOnOldPool means that the successor is ready, and that our own drain of the old pool is not over.
	PodsOnOldPool Event = "PodsOnOldPool"
	// PodsOnSuccessor means that the successor is not wanted, and that our own drain of it is not over.
	PodsOnSuccessor Event = "PodsOnSuccessor"
	// Halted means that the course is Cancelled.
	Halted Event = "Halted"
	// SuccessorReady means that the successor can take the old pool's pods.
	SuccessorReady Event = "SuccessorReady"
	// SuccessorUnwanted means that the edit was reverted or changed, or that the successor is too small.
	SuccessorUnwanted Event = "SuccessorUnwanted"
	// DeletionHeld means that a budget or a RolloutPolicy holds the deletion of either pool.
	DeletionHeld Event = "DeletionHeld"
	// DeletionRunning means that GKE is deleting one of the pools.
	DeletionRunning Event = "DeletionRunning"
	// Stuck means that going on could lose nodes or pods, so a person must decide.
	Stuck Event = "Stuck"
)

// An Action is what the provider does about an event.
type Action string

// The actions. In all but the last five, ordinary updates of the pool in service go on.
const (
	Serve           Action = "Serve"
	Postpone        Action = "Postpone"
	CreateSuccessor Action = "CreateSuccessor"
	AwaitSuccessor  Action = "AwaitSuccessor"
	AwaitBudget     Action = "AwaitBudget"
	Stop            Action = "Stop"
	Halt            Action = "Halt"
	DrainOldPool    Action = "DrainOldPool"
	DrainSuccessor  Action = "DrainSuccessor"
	DeleteOldPool   Action = "DeleteOldPool"
	DeleteSuccessor Action = "DeleteSuccessor"
	AwaitDeletion   Action = "AwaitDeletion"
)

// A Transition is one row of the table. Next is the phase once the action is complete.
type Transition struct {
	From   Phase
	On     Event
	Action Action
	Next   Phase
}

// Table is the whole state machine.
var Table = []Transition{
	{OnePool, NotNeeded, Serve, OnePool},
	{OnePool, Postponed, Postpone, OnePool},
	{OnePool, Needed, CreateSuccessor, TwoPools},
	{OnePool, Stuck, Stop, OnePool},

	{TwoPools, SuccessorNotReady, AwaitSuccessor, TwoPools},
	{TwoPools, PodsOnOldPool, DrainOldPool, TwoPools},
	{TwoPools, PodsOnSuccessor, DrainSuccessor, TwoPools},
	{TwoPools, Halted, Halt, TwoPools},
	{TwoPools, SuccessorReady, DeleteOldPool, OldPoolGoing},
	{TwoPools, SuccessorUnwanted, DeleteSuccessor, SuccessorGoing},
	{TwoPools, DeletionHeld, AwaitBudget, TwoPools},
	{TwoPools, Stuck, Stop, TwoPools},

	{OldPoolGoing, DeletionRunning, AwaitDeletion, OnePool},
	{OldPoolGoing, SuccessorNotReady, AwaitSuccessor, OldPoolGoing},
	{OldPoolGoing, PodsOnOldPool, DrainOldPool, OldPoolGoing},
	{OldPoolGoing, SuccessorReady, DeleteOldPool, OldPoolGoing},
	{OldPoolGoing, DeletionHeld, AwaitBudget, OldPoolGoing},
	{OldPoolGoing, Stuck, Stop, OldPoolGoing},

	{SuccessorGoing, DeletionRunning, AwaitDeletion, OnePool},
	{SuccessorGoing, SuccessorUnwanted, DeleteSuccessor, SuccessorGoing},
	{SuccessorGoing, DeletionHeld, AwaitBudget, SuccessorGoing},
	{SuccessorGoing, Stuck, Stop, SuccessorGoing},

	{TooManyPools, Stuck, Stop, TooManyPools},
}

// Next returns the row for an event in a phase. An event that has no row stops the
// replacement, so that a mistake in the caller deletes nothing.
func Next(phase Phase, event Event) Transition {
	at := slices.IndexFunc(Table, func(row Transition) bool { return row.From == phase && row.On == event })
	if at < 0 {
		return Transition{From: phase, On: event, Action: Stop, Next: phase}
	}
	return Table[at]
}

// A Deletion says how far the deletion of one of the two pools has got.
type Deletion uint8

// The stages of a deletion.
const (
	NotBegun Deletion = iota
	// Interrupted is a deletion that GKE has begun, and that has failed.
	Interrupted
	Running
)

// PhaseOf returns the phase for a number of backing pools, and for the deletions of the
// oldest and the second oldest.
func PhaseOf(pools int, old, successor Deletion) Phase {
	switch {
	case pools <= 1:
		return OnePool
	case pools > 2:
		return TooManyPools
	case old == Running:
		return OldPoolGoing
	case successor != NotBegun:
		return SuccessorGoing
	case old == Interrupted:
		return OldPoolGoing
	}
	return TwoPools
}
