package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/providergke/provider-gke/test/harness"
)

// wantNodes checks a pool's size in GKE, and that status comes to show it.
func wantNodes(t *testing.T, e *harness.Env, pool *harness.Object, want int64) {
	t.Helper()
	if got := e.Sim.Nodes(pool.Ref()); got != want {
		t.Fatalf("%s has %d nodes in GKE, want %d", pool.Name, got, want)
	}
	pool.WaitValue("status.capacity.nodes", fmt.Sprint(want))
}

// wantPools checks the names of all pools in the test's project.
func wantPools(t *testing.T, e *harness.Env, want ...string) {
	t.Helper()
	var got []string
	for _, ref := range e.Sim.Pools(e.Scope()) {
		got = append(got, ref.Pool)
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("GKE has the pools %q, want %q", got, want)
	}
}
