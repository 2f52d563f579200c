package roll

import "slices"

// An Event is something that can move a roll to another phase.
type Event string

// What GKE reports of the roll's operation.
const (
	OperationSucceeded Event = "OperationSucceeded"
	OperationFailed    Event = "OperationFailed"
	OperationCancelled Event = "OperationCancelled"
	// OperationAborting means that the operation still runs, and has been asked to stop.
	OperationAborting Event = "OperationAborting"
)

// What a person asks, by annotation or in the spec.
const (
	CancelOrdered   Event = "CancelOrdered"
	RollbackOrdered Event = "RollbackOrdered"
	Resumed         Event = "Resumed"
	// RegressionAccepted means that a person has accepted what the roll does to workloads.
	RegressionAccepted Event = "RegressionAccepted"
	// Edited means that the spec asks for other values of the roll's fields than when the roll stopped.
	Edited Event = "Edited"
	// Reverted means that the spec asks for a value that the old nodes have.
	Reverted Event = "Reverted"
	// RevertRenewed is Reverted, where a person has resumed too, or has made the revert since the stop.
	RevertRenewed Event = "RevertRenewed"
	// StopWithdrawn means that nothing asks any longer for a running operation to stop.
	StopWithdrawn Event = "StopWithdrawn"
	// GivenUp means that the nodes are to stay as they are. Either the spec no longer sets the
	// roll's fields, or a person has resumed a revert for which GKE gives no rollback.
	GivenUp Event = "GivenUp"
)

// What the provider finds by itself.
const (
	// AttemptsUsedUp and AttemptsLeft compare a roll's failures with maxRollAttempts.
	AttemptsUsedUp Event = "AttemptsUsedUp"
	AttemptsLeft   Event = "AttemptsLeft"
	// RegressionFound means that the roll has made workloads worse.
	RegressionFound Event = "RegressionFound"
	// UndoDue means that the regression still stands, and that onRegression is Rollback.
	UndoDue Event = "UndoDue"
	// NothingAsked is the event of a stopped roll of which nobody asks anything. A phase with no row for it is a halt.
	NothingAsked Event = "NothingAsked"
)

// A Transition is one row of the table: each of the events takes each of the phases to the next one.
type Transition struct {
	From []Phase
	On   []Event
	Next Phase
}

func from(phases ...Phase) []Phase { return phases }

func on(events ...Event) []Event { return events }

// Table is the whole state machine. An event that has no row for a phase changes nothing.
//
// A row that leads from a stopped phase to Rolling or RollingBack takes a request to GKE. That
// request must still pass the gate, and the phase changes only once GKE has taken it. So an edit
// that is refused, and then taken back, leaves a halt as it was.
var Table = []Transition{
	// GKE runs the roll.
	{from(Rolling, Cancelling, Reverting, Retreating), on(OperationSucceeded), Over},
	{from(Rolling, Reverting), on(OperationFailed), Failed},
	{from(Rolling), on(OperationCancelled), Cancelled},
	{from(Rolling), on(OperationAborting), Cancelling},
	{from(Rolling, Cancelling, Reverting, Retreating), on(CancelOrdered, RollbackOrdered), Cancelling},
	{from(Rolling, Cancelling), on(Reverted), Reverting},
	{from(Cancelling, Reverting, Retreating), on(StopWithdrawn), Rolling},
	// GKE may report another error for an operation that was being cancelled. The cancel still stands.
	{from(Cancelling), on(OperationCancelled, OperationFailed), Cancelled},
	// The provider's own cancel is no person's decision, so it halts nothing.
	{from(Reverting), on(OperationCancelled), Interrupted},
	// A roll that a person is stopping has no row here, since a person's stop is final.
	{from(Rolling, Reverting), on(RegressionFound), Retreating},
	{from(Retreating), on(OperationCancelled, OperationFailed), Regressed},

	// The roll has stopped.
	{from(Failed), on(AttemptsUsedUp), Exhausted},
	{from(Exhausted), on(AttemptsLeft), Failed},
	{from(Failed, Exhausted, Interrupted, Regressed), on(CancelOrdered), Cancelled},
	{from(Failed, Exhausted, Interrupted), on(RegressionFound), Regressed},
	{from(Regressed), on(UndoDue), RollingBack},
	{from(Regressed), on(RegressionAccepted), Rolling},
	{from(Failed, Interrupted), on(NothingAsked), Rolling},
	{from(Failed, Exhausted, Cancelled, Interrupted, Regressed), on(Resumed, Edited), Rolling},
	{from(Failed, Exhausted, Cancelled, Interrupted, Regressed), on(RollbackOrdered, Reverted, RevertRenewed), RollingBack},
	{from(Failed, Exhausted, Cancelled, Interrupted, Regressed), on(GivenUp), Over},

	// GKE runs a rollback.
	{from(RollingBack, CancellingRollback), on(OperationSucceeded), RolledBack},
	{from(RollingBack), on(OperationFailed), RollbackFailed},
	{from(RollingBack), on(OperationCancelled), RollbackCancelled},
	{from(RollingBack, CancellingRollback), on(CancelOrdered, OperationAborting), CancellingRollback},
	{from(CancellingRollback), on(StopWithdrawn), RollingBack},
	{from(CancellingRollback), on(OperationCancelled, OperationFailed), RollbackCancelled},

	// A rollback has stopped. The revert that began a halted rollback does not start it again.
	{from(RollbackFailed), on(AttemptsUsedUp), RollbackExhausted},
	{from(RollbackExhausted), on(AttemptsLeft), RollbackFailed},
	{from(RollbackFailed, RollbackExhausted), on(CancelOrdered), RollbackCancelled},
	{from(RollbackFailed), on(NothingAsked, Reverted, UndoDue), RollingBack},
	{from(RollbackFailed, RollbackExhausted), on(RegressionAccepted), Rolling},
	{from(RollbackFailed, RollbackExhausted, RollbackCancelled), on(Resumed, Edited), Rolling},
	{from(RollbackFailed, RollbackExhausted, RollbackCancelled), on(RollbackOrdered, RevertRenewed), RollingBack},
	{from(RollbackFailed, RollbackExhausted, RollbackCancelled), on(GivenUp), Over},

	// A rollback has finished.
	{from(RolledBack), on(Resumed, Edited, RegressionAccepted), Rolling},
	{from(RolledBack), on(Reverted, RevertRenewed, GivenUp), Over},
}

// Next returns the phase after an event, and whether the table has a row for the two.
// Without a row, the phase stays.
func Next(phase Phase, event Event) (next Phase, found bool) {
	for _, row := range Table {
		if slices.Contains(row.From, phase) && slices.Contains(row.On, event) {
			return row.Next, true
		}
	}
	return phase, false
}

// Takes reports whether an event has any effect in the phase.
func (p Phase) Takes(event Event) bool {
	_, found := Next(p, event)
	return found
}
