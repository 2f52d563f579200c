package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

func wantCapacityMessage(pool *harness.Object, parts ...string) {
	pool.Eventually(func(s harness.Snapshot) error {
		for _, part := range parts {
			if message := s.String("status.capacity.message"); !strings.Contains(message, part) {
				return fmt.Errorf("status.capacity.message lacks %q: %s", part, message)
			}
		}
		return nil
	})
}

func TestABrokenPoolIsHeardOf(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := e.NodePool("web", `{forProvider: {nodeCount: 1, nodeConfig: {machineType: n1-standard-4, guestAccelerator: [{type: nvidia-tesla-t4, count: 2}]}}}`)
	pool.WaitSettled()
	e.WaitMetric(1, "provider_gke_node_pool_healthy", statusLabels(pool)...)

	e.Sim.StockOut(e.Scope(), "", "")
	pool.PatchSpec(`{forProvider: {nodeCount: 3}}`)
	pool.WaitEvent("Warning Broken", "stock-out in us-central1-a", "another zone")
	e.WaitMetric(0, "provider_gke_node_pool_healthy", statusLabels(pool)...)
	wantCapacityMessage(pool, "1 of the 3 nodes are running")
	pool.Want("status.capacity.runningNodes", "1")
	pool.Want("status.capacity.gpus", "6")

	e.Sim.Restock(e.Scope())
	pool.WaitEvent("Normal Recovered")
	e.WaitMetric(1, "provider_gke_node_pool_healthy", statusLabels(pool)...)
	if broke := pool.CountEvents("Warning Broken"); broke != 1 {
		t.Errorf("got %d warnings for one break", broke)
	}
}

func TestAnAutoscalerThatGetsNoMachinesIsHeardOf(t *testing.T) {
	t.Parallel()
	for code, says := range map[string]string{"QUOTA_EXCEEDED": "a quota in us-central1-a", "IP_SPACE_EXHAUSTED": "addresses in us-central1-a"} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			e.Sim.Configure(e.Scope(), gkesim.Settings{OldestErrorFirst: code == "QUOTA_EXCEEDED"})
			pool := e.NodePool("web", `{forProvider: {autoscaling: {minNodeCount: 2, maxNodeCount: 9}}}`)
			pool.WaitSettled()
			e.Must(e.Sim.Autoscale(pool.Ref(), 1))
			wantCapacityMessage(pool, "below its minimum of 2", "only for pods that need them")
			if asked := len(e.Reads().Of(gkesim.GroupsListErrors)); asked > 0 {
				t.Errorf("asked %d times about a stable group", asked)
			}
			e.Must(e.Sim.FailScaleUp(pool.Ref(), "INTERNAL_ERROR"))
			e.Must(e.Sim.FailScaleUp(pool.Ref(), code))
			wantCapacityMessage(pool, code, says)
			pool.WaitEvent("Warning MachinesUnavailable")
			e.Sim.Restock(e.Scope())
			pool.WaitValue("status.capacity.message", "null")
			e.WantWrites(create)
		})
	}
}

func TestAnEditedRefIsSaidToHaveNoEffect(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Namespaced)
	first, second := adoptCluster(e), e.Cluster("other", `{forProvider: {removeDefaultNodePool: true}}`)
	pool := e.NodePool("web", `{forProvider: {cluster: null, clusterRef: {name: `+first.Name+`}}}`)
	second.WaitSettled()
	e.Check(pool.WaitSettled().Is("status.findings", "null"))
	for _, name := range []string{second.Name, "absent"} {
		pool.PatchSpec(`{forProvider: {clusterRef: {name: ` + name + `}}}`)
		pool.WaitFor(harness.InSync.Saying("clusterRef", name, "has no effect"))
	}
	pool.PatchSpec(`{forProvider: {clusterRef: {name: ` + first.Name + `}}}`)
	pool.WaitValue("status.findings", "null")
}
