package replace_test

import (
	"testing"

	"github.com/providergke/provider-gke/internal/replace"
)

// test/docs checks each row against the table in docs/architecture.md. These tests are of the whole.

func TestThePhaseFollowsFromThePoolsAndTheirDeletions(t *testing.T) {
	for name, tc := range map[string]struct {
		pools          int
		old, successor replace.Deletion
		want           replace.Phase
	}{
		"NoSuccessor":                    {pools: 1, want: replace.OnePool},
		"SideBySide":                     {pools: 2, want: replace.TwoPools},
		"AThirdPool":                     {pools: 3, old: replace.Running, want: replace.TooManyPools},
		"TheOldPoolIsBeingDeleted":       {pools: 2, old: replace.Running, want: replace.OldPoolGoing},
		"TheOldPoolsDeletionHasFailed":   {pools: 2, old: replace.Interrupted, want: replace.OldPoolGoing},
		"TheSuccessorIsBeingDeleted":     {pools: 2, successor: replace.Running, want: replace.SuccessorGoing},
		"TheSuccessorsDeletionHasFailed": {pools: 2, successor: replace.Interrupted, want: replace.SuccessorGoing},
		"APersonDeletesTheSuccessor":     {pools: 2, old: replace.Interrupted, successor: replace.Running, want: replace.SuccessorGoing},
		"APersonDeletesTheOldPool":       {pools: 2, old: replace.Running, successor: replace.Interrupted, want: replace.OldPoolGoing},
	} {
		if got := replace.PhaseOf(tc.pools, tc.old, tc.successor); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestOnceOnePoolIsGoingTheOtherIsNeverDeleted(t *testing.T) {
	for _, row := range replace.Table {
		if got := replace.Next(replace.OldPoolGoing, row.On).Action; got == replace.DeleteSuccessor {
			t.Errorf("%s deletes the successor while the old pool is going", row.On)
		}
		if got := replace.Next(replace.SuccessorGoing, row.On).Action; got == replace.DeleteOldPool {
			t.Errorf("%s deletes the old pool while the successor is going", row.On)
		}
	}
}

func TestAnEventWithNoRowStopsTheReplacement(t *testing.T) {
	if got := replace.Next(replace.OnePool, replace.SuccessorReady); got.Action != replace.Stop || got.Next != replace.OnePool {
		t.Errorf("got %+v", got)
	}
}
