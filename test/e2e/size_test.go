package e2e

import (
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

func TestTheAutoscalerOwnsTheSize(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		nodeCount string
		warnings  int
	}{"WithNodeCount": {"1", 1}, "WithoutNodeCount": {"null", 0}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			pool := e.NodePool("web", `{forProvider: {nodeCount: `+tc.nodeCount+`, autoscaling: {minNodeCount: 1, maxNodeCount: 9}}}`)
			pool.WaitSettled()
			for _, size := range []int64{6, 2} {
				e.Must(e.Sim.Autoscale(pool.Ref(), size))
				wantNodes(t, e, pool, size)
			}
			pool.PatchSpec(`{forProvider: {nodeConfig: {labels: {team: a}}}}`)
			pool.WaitSettled()
			pool.Quiet()

			e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsUpdate)
			e.WantLive(pool.Ref(), "config.labels.team", "a")
			wantNodes(t, e, pool, 2)
			pool.Want("status.atProvider.nodeCount", "2")
			pool.Want("status.capacity.sizeOwner", "Autoscaler")
			pool.Want("spec.forProvider.nodeCount", tc.nodeCount)
			// Events arrive in order, but may trail far behind status.
			pool.WaitEvent("DriftCleared")
			if got := pool.CountEvents("Warning", "nodeCount"); got != tc.warnings {
				t.Errorf("got %d warnings about nodeCount, want %d", got, tc.warnings)
			}
		})
	}
}

func TestAutoscalingEditsDoOnlyWhatWasAsked(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Location("us-central1"))
	pool := e.NodePool("web", `{forProvider: {autoscaling: {totalMinNodeCount: 0, totalMaxNodeCount: 9, locationPolicy: BALANCED}}}`)
	pool.WaitSettled()
	e.Must(e.Sim.Autoscale(pool.Ref(), 3, 2, 1))
	wantNodes(t, e, pool, 6)

	pool.PatchSpec(`{forProvider: {autoscaling: {locationPolicy: ANY}}}`)
	pool.WaitSettled()
	sent := e.Writes().LastBody()
	for field, want := range map[string]string{"enabled": "true", "totalMaxNodeCount": "9", "locationPolicy": "ANY", "minNodeCount": "null", "maxNodeCount": "null"} {
		e.Check(sent.Is("autoscaling."+field, want))
	}

	pool.PatchSpec(`{forProvider: {autoscaling: null}}`)
	pool.WaitSettled()
	e.WantLive(pool.Ref(), "autoscaling.enabled", "null")
	pool.Quiet()
	e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsSetAutoscaling, gkesim.PoolsSetAutoscaling)
	wantNodes(t, e, pool, 6)
	pool.Want("status.capacity.sizeOwner", "None")
}

func TestNodeCountIsEnforcedPerZoneWithoutAutoscaling(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Location("us-central1"))
	pool := e.NodePool("web", `{forProvider: {nodeCount: 2}}`)
	pool.WaitSettled()
	wantNodes(t, e, pool, 6)
	pool.Want("status.capacity.sizeOwner", "Spec")

	e.Must(e.Sim.Autoscale(pool.Ref(), 4))
	e.WaitUntil("the resize is undone", func() bool { return e.Sim.Nodes(pool.Ref()) == 6 })
	pool.PatchSpec(`{forProvider: {nodeCount: 0}}`)
	pool.WaitSettled()
	wantNodes(t, e, pool, 0)
	pool.Quiet()
	e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsSetSize, gkesim.PoolsSetSize)
}
