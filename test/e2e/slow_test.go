package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

func TestASlowPassSaysSo(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	answer := make(chan struct{})
	remove := e.Sim.Hook(gkesim.Match{Ref: e.Scope()}, func(gkesim.Phase, gkesim.Request) { <-answer })
	pool := e.NodePool("web", gcPlain)
	pool.WaitFor(harness.Cond{Type: "Reconciling", Status: "True", Reason: "Observing"})
	remove()
	close(answer)
	if s := pool.WaitSettled(); len(s.Condition("Reconciling")) > 0 {
		t.Errorf("it is still %v", s.Condition("Reconciling"))
	}
	e.WantWrites(create)
}

func TestTooManyLabelsAreRefusedAndTheResizeGoes(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := e.NodePool("web", gcPlain)
	pool.WaitSettled()
	var labels strings.Builder
	for i := range 12_000 {
		fmt.Fprintf(&labels, "example-label-%d: v, ", i)
	}
	pool.PatchSpec(`{forProvider: {nodeCount: 3, nodeConfig: {labels: {` + labels.String() + `}}}}`)
	pool.WaitFor(harness.NotSynced.Saying("nodeConfig.labels: has 12000 entries, and the limit is 2000"))
	pool.WaitValue("status.capacity.nodes", "3")
	e.WantWrites(create, gkesim.PoolsSetSize)
}

func TestAQuietPollWakesNoObject(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	rolloutPolicy(e, "all", `budgets: [{rolls: "1"}]`)
	pools := members(e, `disruption: {budgets: [{nodes: "0", schedule: "0 0 29 2 *", duration: 1m}]}`, "a", "b")
	pools[0].WaitPolls(3)
	pools[1].WaitPolls(1)
	woken, requests := pools[0].Passes(), len(pools[0].KubeRequests())

	// Nor does a neighbour's change.
	e.ChangeInGKE(pools[1].Ref(), `{config: {tags: [new]}}`)
	pools[1].WaitValue("status.atProvider.nodeConfig.tags", "[new]")
	pools[0].WaitPolls(5)
	pools[0].WaitSettled()
	e.WantWrites(create, create)
	if woken, requests = pools[0].Passes()-woken, len(pools[0].KubeRequests())-requests; woken != 0 || requests != 0 {
		t.Errorf("a quiet pool had %d passes, and cost %d requests to Kubernetes", woken, requests)
	}
}
