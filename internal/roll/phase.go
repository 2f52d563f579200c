// Package roll is the state machine of a roll: an update that rebuilds the nodes of a pool.
//
// GKE cannot say whether a pool is half rolled, or why a roll stopped. So the journal stores
// a Phase for each unfinished roll, and only Next moves it. docs/architecture.md shows the table.
package roll

import (
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
)

// A Phase is where a roll stands. The journal stores these names.
type Phase string

// The phases in which GKE runs the roll.
const (
	// Rolling rebuilds the nodes with the new values.
	Rolling Phase = "Rolling"
	// Cancelling is a roll that a person is stopping, with an annotation or in GKE.
	Cancelling Phase = "Cancelling"
	// Reverting is a roll that the provider is stopping, because the spec has gone back to the old values.
	Reverting Phase = "Reverting"
	// Retreating is a roll that the provider is stopping, because it makes workloads worse.
	Retreating Phase = "Retreating"
)

// The phases in which the roll has stopped, with old and new nodes side by side.
const (
	// Failed is tried again after a backoff.
	Failed Phase = "Failed"
	// Exhausted has failed as often as maxRollAttempts allows.
	Exhausted Phase = "Exhausted"
	// Cancelled was stopped by a person.
	Cancelled Phase = "Cancelled"
	// Interrupted was stopped by the provider, for a revert.
	Interrupted Phase = "Interrupted"
	// Regressed was stopped by the provider, because it made workloads worse.
	Regressed Phase = "Regressed"
)

// The phases in which GKE runs a rollback.
const (
	// RollingBack gives the rebuilt nodes their old values again.
	RollingBack Phase = "RollingBack"
	// CancellingRollback is a rollback that a person is stopping.
	CancellingRollback Phase = "CancellingRollback"
)

// The phases in which a rollback has stopped part-way. Each is like its namesake above.
const (
	RollbackFailed    Phase = "RollbackFailed"
	RollbackExhausted Phase = "RollbackExhausted"
	RollbackCancelled Phase = "RollbackCancelled"
)

// The phases in which all nodes agree again.
const (
	// RolledBack has every node on the old values, while the spec does not ask for those.
	RolledBack Phase = "RolledBack"
	// Over is never stored: the journal forgets the roll.
	Over Phase = "Over"
)

// Phases lists every phase that can be stored.
var Phases = []Phase{
	Rolling, Cancelling, Reverting, Retreating,
	Failed, Exhausted, Cancelled, Interrupted, Regressed,
	RollingBack, CancellingRollback,
	RollbackFailed, RollbackExhausted, RollbackCancelled,
	RolledBack,
}

func (p Phase) in(phases ...Phase) bool { return slices.Contains(phases, p) }

// IsRunning reports whether GKE is at work on the roll or on its rollback.
func (p Phase) IsRunning() bool {
	return p.in(Rolling, Cancelling, Reverting, Retreating, RollingBack, CancellingRollback)
}

// IsRollback reports whether the roll's latest operation is a rollback, running or ended.
func (p Phase) IsRollback() bool {
	return p.in(RollingBack, CancellingRollback, RollbackFailed, RollbackExhausted, RollbackCancelled, RolledBack)
}

// IsBeingCancelled reports whether the running operation is being stopped for good, by a person or for a regression.
func (p Phase) IsBeingCancelled() bool { return p.in(Cancelling, Retreating, CancellingRollback) }

// IsHalted reports whether the roll has stopped, and stays so until a person acts.
func (p Phase) IsHalted() bool { return !p.IsRunning() && !p.Takes(NothingAsked) }

// State returns the phase as status.roll.state shows it. A running blue-green roll may be shown
// as Soaking instead, which only GKE can tell.
func (p Phase) State() shared.RollState {
	switch {
	case p.IsRunning() && p.IsRollback():
		return shared.RollRollingBack
	case p.IsRunning():
		return shared.RollRunning
	case p.in(Failed, Exhausted, RollbackFailed, RollbackExhausted):
		return shared.RollFailed
	}
	return shared.RollCancelled
}
