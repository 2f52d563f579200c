package e2e

import (
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/lab"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/internal/dev/localstack/demo"
	"github.com/providergke/provider-gke/test/harness"
)

// TestDemo runs what make demo does, with the manifest and the kubectl commands unchanged.
// It runs alone, since its plan would take other tests' objects for deleted.
func TestDemo(t *testing.T) {
	e := harness.New(t, harness.NoCluster)
	for _, name := range []string{"nodepool", demo.NewName, lab.ShopPoolName} {
		e.Track(e.Object("container.gcp.upbound.io/v1beta1", "NodePool", "", name))
	}
	e.Must(e.Sim.AddCluster(demo.Cluster, nil))

	var out strings.Builder
	if err := demo.RunWithShop(t.Context(), e.Stack, &out); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	ofShop := []string{"Stranded shop/Deployment/checkout", "leaves the old pool", "is Ready on the new pool", "ok: Fewest Ready pods of checkout's 2: 1"}
	if lab.Available() != nil {
		ofShop = []string{"This part is left out"}
	}
	for _, row := range append(ofShop, "1 / 12 (8%)", "5 / 12 (41%)", "5 / 10 (50%)") {
		if !strings.Contains(out.String(), row) {
			t.Errorf("the demo never showed %q:\n%s", row, &out)
		}
	}
}

// TestDemoFleet runs what make demo-fleet does. It has a control plane of its own, since
// the demo leaves its objects behind.
func TestDemoFleet(t *testing.T) {
	t.Parallel()
	e := harness.Private(t, localstack.Options{})
	e.Provider().Start()

	var out strings.Builder
	if err := demo.RunFleet(t.Context(), e.Stack, &out); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	ofBadCommit := []string{"CrashLoopBackOff", "RolloutPolicy web: Halted", "ok: imageType of canary in GKE: COS_CONTAINERD"}
	if lab.Available() != nil {
		ofBadCommit = []string{"This part is left out"}
	}
	for _, line := range append(ofBadCommit, "Order: canary (1 of 1) -> soak 3s -> prod (2 of 2)", "nodepool/prod-a, nodepool/prod-b") {
		if !strings.Contains(out.String(), line) {
			t.Errorf("the demo never showed %q:\n%s", line, &out)
		}
	}
}

func TestDemoStoryInEachScope(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(t *testing.T, e *harness.Env) {
		pool := e.NodePool("web", `
			initProvider: {initialNodeCount: 1}
			forProvider:
			  autoscaling: {minNodeCount: 1, maxNodeCount: 12}
			  management: {autoRepair: true, autoUpgrade: true}
			  maxPodsPerNode: 32
			  nodeConfig: {machineType: e2-medium}`)
		pool.WaitSettled()
		pool.WaitValue("status.capacity.nodes", "1")
		pool.Want("metadata.annotations[crossplane.io/external-name]", "${id}-web")
		pool.Want("status.atProvider.id", "${clusterPath}/nodePools/${id}-web")
		e.WantLive(pool.Ref(), "maxPodsConstraint.maxPodsPerNode", `"32"`)

		e.Must(e.Sim.Autoscale(pool.Ref(), 5))
		pool.WaitValue("status.capacity.nodes", "5")
		pool.PatchSpec(`{forProvider: {autoscaling: {maxNodeCount: 10}}}`)
		pool.WaitSettled()
		e.WantLive(pool.Ref(), "autoscaling.maxNodeCount", "10")
		pool.Quiet()

		wantNodes(t, e, pool, 5)
		pool.Want("spec.forProvider.nodeCount", "null")
		pool.Want("spec.forProvider.initialNodeCount", "null")

		pool.DeleteAndWait()
		wantPools(t, e)
		e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsSetAutoscaling, gkesim.PoolsUpdate, gkesim.PoolsDelete)
	})
}
