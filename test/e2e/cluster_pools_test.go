package e2e

import (
	"cmp"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

const userDefaultPool = `{metadata: {annotations: {crossplane.io/external-name: default-pool}},
	forProvider: {clusterRef: {name: "${id}-c"}, nodeCount: 2, nodeConfig: {machineType: e2-standard-4}}}`

// The provider is killed as GKE takes each write, so it never learns the outcome.
func TestTheBootstrapPoolGoesOnceAcrossKills(t *testing.T) {
	e := harness.New(t, harness.NoCluster)
	provider := e.Provider()
	revive := func() {
		e.WaitUntil("the provider is killed", func() bool { return !provider.Running() })
		provider.Start()
	}
	for _, method := range []gkesim.Method{gkesim.ClustersCreate, gkesim.PoolsDelete, gkesim.ClustersDelete} {
		t.Cleanup(e.Sim.Hook(gkesim.Match{Ref: e.Scope(), Method: method}, func(phase gkesim.Phase, _ gkesim.Request) {
			if phase == gkesim.After {
				provider.Kill()
			}
		}))
	}
	cluster := e.Cluster("c", `{forProvider: {deletionProtection: false, initialNodeCount: 1, removeDefaultNodePool: true,
		nodeVersion: "1.33", nodeConfig: {machineType: e2-small}}}`)
	revive()
	revive()
	cluster.WaitSettled()
	wantPools(t, e)

	// The cluster's own node settings now mirror the user's pool.
	pool := e.NodePool("mine", userDefaultPool)
	pool.WaitSettled()
	cluster.WaitValue("status.atProvider.nodePool[0].nodeConfig.machineType", "e2-standard-4")
	// Our annotations are not what keeps the pool safe.
	provider.Stop()
	cluster.Annotate("provider-gke/journal", "")
	cluster.Annotate("provider-gke/managed-fields", "")
	provider.Start()
	cluster.Quiet()
	wantPools(t, e, "default-pool")

	pool.ForceDelete()
	cluster.Delete()
	revive()
	cluster.WaitGone()
	e.WantWrites(gkesim.ClustersCreate, gkesim.PoolsDelete, gkesim.PoolsCreate, gkesim.ClustersDelete)
}

func TestAUsersDefaultPoolAppliedWithItsCluster(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.NoCluster)
	pool := e.NodePool("mine", userDefaultPool)
	cluster := e.Cluster("c", `{forProvider: {removeDefaultNodePool: true}}`)
	cluster.WaitSettled()
	pool.WaitSettled()
	cluster.QuietFor(5)
	e.WantWrites(gkesim.ClustersCreate, gkesim.PoolsDelete, gkesim.PoolsCreate)
	e.WantLive(cluster.Ref().WithPool("default-pool"), "config.machineType", "e2-standard-4")
}

func TestRemoveDefaultNodePoolSetLater(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		// adopted clusters exist before their object; recreated pools are a namesake of the first.
		adopted, recreated, removed bool
		edit                        string
	}{
		"OurCluster":     {removed: true},
		"ANamesake":      {recreated: true},
		"TakenOverOne":   {adopted: true},
		"InInitProvider": {edit: `{initProvider: {removeDefaultNodePool: true}}`},
		"WithoutDelete":  {edit: `{forProvider: {removeDefaultNodePool: true}, managementPolicies: [Observe, Update]}`},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t, harness.NoCluster)
			if tc.adopted {
				e.Must(e.Sim.AddPool(e.AddCluster("${id}-c", e.Location).WithPool("default-pool"), nil))
			}
			cluster := e.Cluster("c", `{forProvider: {}}`)
			cluster.WaitSettled()
			if first := cluster.Ref().WithPool("default-pool"); tc.recreated {
				cluster.WaitPolls(2)
				e.Must(e.Sim.Delete(first))
				e.Must(e.Sim.AddPool(first, nil))
				cluster.WaitPolls(2)
			}
			cluster.PatchSpec(cmp.Or(tc.edit, `{forProvider: {removeDefaultNodePool: true}}`))
			if tc.removed {
				cluster.WaitValue("status.atProvider.nodePool", "null")
				wantPools(t, e)
				return
			}
			cluster.WaitFor(harness.Ready, harness.InSync.Saying("default-pool is kept"))
			cluster.QuietFor(3)
			wantPools(t, e, "default-pool")
		})
	}
}

func TestOtherPoolsAreNotTheClustersBusiness(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.NoCluster)
	cluster := e.Cluster("c", `{forProvider: {initialNodeCount: 1, nodeVersion: "1.33", nodeConfig: {machineType: e2-small}}}`)
	cluster.WaitSettled()
	first := cluster.Ref().WithPool("default-pool")
	e.Must(e.Sim.AddPool(cluster.Ref().WithPool("other"), e.Doc(`{version: 1.32.4-gke.100, config: {machineType: e2-standard-4}}`)))
	e.Must(e.Sim.Autoscale(first, 4))
	cluster.WaitValue("status.atProvider.nodePool[1].name", "other")
	cluster.QuietFor(3)

	e.Must(e.Sim.Delete(first))
	cluster.WaitValue("status.atProvider.nodePool[0].name", "other")
	cluster.QuietFor(3)
	cluster.WaitFor(harness.InSync.Saying("nodeConfig and nodeVersion apply only at creation"))
	e.WantWrites(gkesim.ClustersCreate)
}

func TestAutopilotClusterAndAPoolAimedAtIt(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.NoCluster, harness.Location("us-central1"), harness.Namespaced)
	cluster := e.Cluster("c", `{forProvider: {enableAutopilot: true, removeDefaultNodePool: true}}`)
	cluster.WaitSettled()
	cluster.WaitValue("spec.forProvider", `{project: "${project}", location: "${location}", enableAutopilot: true, removeDefaultNodePool: true}`)
	cluster.Quiet()
	if n := e.Sim.Count(gkesim.Match{Ref: e.Scope(), Method: "nodePools.*"}); n > 0 {
		t.Errorf("the Cluster made %d pool calls", n)
	}

	pool := e.NodePool("a", `{forProvider: {clusterRef: {name: "${id}-c"}, nodeCount: 1}}`)
	pool.WaitFor(harness.NotSynced.Saying("Autopilot", cluster.Name))
	pool.DeleteAndWait()
	e.WantWrites(gkesim.ClustersCreate)
}

func TestAutopilotWarnsOfAnAccountThatItIgnores(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.NoCluster, harness.Location("us-central1"))
	cluster := e.Cluster("c", `{forProvider: {enableAutopilot: true}}`)
	cluster.WaitSettled()
	cluster.PatchSpec(`{forProvider: {nodeConfig: {serviceAccount: nodes@example.com}}}`)
	cluster.WaitEvent("Warning ServiceAccountUnused", "runs nodes as default")
}

func TestAPoolAppliedWithItsClusterWaitsQuietly(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(t *testing.T, e *harness.Env) {
		t.Helper()
		e.Sim.Hold(e.Scope())
		var pools []*harness.Object
		for name, cluster := range map[string]string{
			"ref":      `clusterRef: {name: "${id}-c"}`,
			"selector": `clusterSelector: {matchLabels: {test: "${id}"}}`,
			"name":     `cluster: "${id}-c"`,
		} {
			// A pool that waited for its own poll would outlast the test.
			pools = append(pools, e.NodePool(name, `{metadata: {annotations: {crossplane.io/poll-interval: 1h}}, forProvider: {nodeCount: 1, `+cluster+`}}`))
		}
		cluster := e.Cluster("c", `{metadata: {labels: {test: "${id}"}}, forProvider: {removeDefaultNodePool: true}}`)
		waitClusterWrite(e, gkesim.ClustersCreate, 1)
		e.WaitPolls(5)
		for _, pool := range pools {
			if pool.Get().Meets(harness.Ready) == nil {
				t.Errorf("%s is ready before its cluster", pool.Name)
			}
			if n := pool.CountEvents("Warning"); n > 0 && !strings.HasSuffix(pool.Name, "-name") {
				t.Errorf("%s got %d warnings while it waited", pool.Name, n)
			}
		}

		e.Sim.Release(e.Scope())
		for _, pool := range pools {
			pool.WaitSettled()
		}
		cluster.WaitSettled()
		wantPools(t, e, e.ID+"-name", e.ID+"-ref", e.ID+"-selector")
		if tries := e.Writes().Of(gkesim.PoolsCreate); len(tries) > 4*len(pools) {
			t.Errorf("waiting cost %d create calls:\n%s", len(tries), tries)
		}
	}, harness.NoCluster)
}
