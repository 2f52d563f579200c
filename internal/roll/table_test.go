package roll_test

import (
	"slices"
	"testing"

	"github.com/providergke/provider-gke/internal/roll"
)

// test/docs checks each row against the table in docs/architecture.md. These tests are of the whole.

func TestNoPhaseHasTwoRowsForOneEvent(t *testing.T) {
	type pair struct {
		roll.Phase
		roll.Event
	}
	seen := map[pair]bool{}
	for _, row := range roll.Table {
		for _, phase := range row.From {
			for _, event := range row.On {
				if seen[pair{phase, event}] {
					t.Errorf("%s has two rows for %s", phase, event)
				}
				seen[pair{phase, event}] = true
			}
		}
	}
}

func TestEveryPhaseCanBeReachedAndLeft(t *testing.T) {
	for _, phase := range roll.Phases {
		if !leadsTo(roll.Rolling, phase) || !leadsTo(phase, roll.Over) {
			t.Errorf("%s is not on a way from Rolling to Over", phase)
		}
	}
}

func leadsTo(start, goal roll.Phase) bool {
	reached := []roll.Phase{start}
	for i := 0; i < len(reached); i++ {
		for _, row := range roll.Table {
			if slices.Contains(row.From, reached[i]) && !slices.Contains(reached, row.Next) {
				reached = append(reached, row.Next)
			}
		}
	}
	return slices.Contains(reached, goal)
}

func TestEveryEndOfAnOperationStopsARunningPhase(t *testing.T) {
	for _, phase := range roll.Phases {
		for _, end := range []roll.Event{roll.OperationSucceeded, roll.OperationFailed, roll.OperationCancelled} {
			if next, found := roll.Next(phase, end); found != phase.IsRunning() || next.IsRunning() {
				t.Errorf("%s takes %s to %s", end, phase, next)
			}
		}
	}
}

func TestOnlyAPersonLiftsAHalt(t *testing.T) {
	halts := slices.DeleteFunc(slices.Clone(roll.Phases), func(p roll.Phase) bool { return !p.IsHalted() })
	if want := []roll.Phase{roll.Exhausted, roll.Cancelled, roll.RollbackExhausted, roll.RollbackCancelled, roll.RolledBack}; !slices.Equal(halts, want) {
		t.Errorf("the halts are %v, want %v", halts, want)
	}
	// AttemptsLeft follows from an edit of maxRollAttempts.
	byAPerson := []roll.Event{
		roll.CancelOrdered, roll.RollbackOrdered, roll.Resumed, roll.Edited, roll.Reverted, roll.RevertRenewed, roll.GivenUp, roll.AttemptsLeft,
	}
	for _, row := range roll.Table {
		for _, event := range row.On {
			if slices.ContainsFunc(row.From, roll.Phase.IsHalted) && !slices.Contains(byAPerson, event) {
				t.Errorf("%s moves one of %v, which is halted", event, row.From)
			}
		}
	}
}
