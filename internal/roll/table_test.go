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
	if want := []roll.Phase{roll.Exhausted, roll.Cancelled, roll.Regressed, roll.RollbackExhausted, roll.RollbackCancelled, roll.RolledBack}; !slices.Equal(halts, want) {
		t.Errorf("the halts are %v, want %v", halts, want)
	}
	// AttemptsLeft follows from an edit of maxRollAttempts.
	byAPerson := []roll.Event{
		roll.CancelOrdered, roll.RollbackOrdered, roll.Resumed, roll.Edited, roll.Reverted, roll.RevertRenewed, roll.GivenUp, roll.AttemptsLeft,
		roll.RegressionAccepted,
	}
	var byTheProvider []string
	for _, row := range roll.Table {
		for _, event := range row.On {
			for _, phase := range row.From {
				if phase.IsHalted() && !slices.Contains(byAPerson, event) {
					byTheProvider = append(byTheProvider, string(phase)+" to "+string(row.Next))
				}
			}
		}
	}
	// These only take harmful values off the nodes, and neither overrules a person's cancel.
	if want := []string{"Exhausted to Regressed", "Regressed to RollingBack"}; !slices.Equal(byTheProvider, want) {
		t.Errorf("the provider moves a halted roll from %v, want %v", byTheProvider, want)
	}
}
