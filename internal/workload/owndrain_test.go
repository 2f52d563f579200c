package workload

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOurOwnDrainAwaitsBudgetsAndTakesReplicasInTurn(t *testing.T) {
	got := UnderOwnDrain([]Impact{
		{Effect: Stranded, Why: "needs 3 CPUs"},
		{Effect: Blocked, Why: "has two PodDisruptionBudgets"},
		{Effect: Interrupted, Why: "has one replica"},
		{Effect: Interrupted, Why: allOnOneNode},
		{Effect: Interrupted, Why: "its budget allows no eviction now" + gkesPatience},
	})
	want := []Impact{
		{Effect: Stranded, Why: "needs 3 CPUs"},
		{Effect: Awaited, Why: "has two PodDisruptionBudgets"},
		{Effect: Awaited, Why: "its budget allows no eviction now"},
		{Effect: Interrupted, Why: "has one replica"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
