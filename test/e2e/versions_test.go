package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

var waitingForControlPlane = harness.Drifted.Because("WaitingForControlPlane")

// adoptCluster manages the test's own cluster.
func adoptCluster(e *harness.Env) *harness.Object {
	cluster := e.Cluster("c", `{metadata: {annotations: {crossplane.io/external-name: "${cluster}"}}, forProvider: {}}`)
	cluster.WaitSettled()
	return cluster
}

func TestAPoolWaitsForItsControlPlane(t *testing.T) {
	t.Parallel()
	for _, otherwise := range []bool{false, true} {
		t.Run(fmt.Sprint("AliasLeads=", otherwise), func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			e.Sim.Configure(e.Scope(), gkesim.Settings{AliasLeads: otherwise})
			e.ChangeInGKE(e.ClusterRef(), `{currentMasterVersion: 1.32.4-gke.100}`)
			pool := e.NodePool("web", gcPlain)
			pool.WaitSettled()
			pool.PatchSpec(`{forProvider: {version: "1.33"}}`)
			fresh := e.NodePool("new", `{forProvider: {version: "1.33"}}`)
			pool.WaitFor(waitingForControlPlane.Saying("1.32.4-gke.100"), harness.Synced, harness.Cond{Type: "Reconciling", Status: "True"})
			fresh.WaitFor(harness.NotReady.Saying("ahead of the control plane"), harness.Synced)

			// The first of two steps is not enough.
			e.ChangeInGKE(e.ClusterRef(), `{currentMasterVersion: 1.33.1-gke.1100, currentEmulatedVersion: "1.32"}`)
			pool.WaitValue("status.upgrade.controlPlaneVersion", "1.33.1-gke.1100")
			e.NoWrites(2)
			e.WantWrites(create)

			e.ChangeInGKE(e.ClusterRef(), `{currentEmulatedVersion: null}`)
			for _, o := range []*harness.Object{pool, fresh} {
				o.WaitSettled()
				e.WantLive(o.Ref(), "version", "1.33.1-gke.1100")
			}
			if len(e.Writes()) != 3 {
				t.Errorf("got the writes\n%s", e.Writes())
			}
		})
	}
}

func TestANewerPatchWaitsWhetherOrNotGKEWouldTakeIt(t *testing.T) {
	t.Parallel()
	for _, takes := range []bool{false, true} {
		e := harness.New(t)
		e.Sim.Configure(e.Scope(), gkesim.Settings{PatchMayLead: takes})
		e.AddPool("${id}-web", "")
		pool := e.NodePool("web", `{forProvider: {}}`)
		pool.WaitSettled()
		pool.PatchSpec(`{forProvider: {version: 1.33.9-gke.1}}`)
		pool.WaitFor(waitingForControlPlane)
		e.WantWrites()
	}
}

func TestAClusterStepsThroughMinorsAndItsPoolsFollow(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.ChangeInGKE(e.ClusterRef(), `{currentMasterVersion: 1.30.14-gke.800}`)
	pool := e.NodePool("web", gcPlain)
	pool.WaitSettled()
	cluster := adoptCluster(e)
	cluster.PatchSpec(`{forProvider: {minMasterVersion: "1.35"}}`)
	cluster.WaitFor(harness.Drifted.Because("WaitingForNodePools").Saying("cannot go to 1.33", pool.Name, "followControlPlane"))
	e.NoWrites(2)

	if err := pool.TryPatchSpec(`{disruption: {followControlPlane: true}, forProvider: {version: "1.32"}}`); err == nil || !strings.Contains(err.Error(), "spec.forProvider.version") {
		t.Errorf("a version beside followControlPlane: got %v", err)
	}
	pool.PatchSpec(`{disruption: {followControlPlane: true, budgets: [{nodes: "0"}]}}`)
	cluster.WaitFor(harness.Cond{Type: "Stalled", Status: "True"}.Saying(pool.Name, "follows the control plane, but is stalled"))
	cluster.WaitEvent("minMasterVersion from 1.30.14-gke.800 to 1.31,")
	pool.PatchSpec(`{disruption: {budgets: null}}`)
	e.WaitLive(pool.Ref(), "version", "1.35.5-gke.1400")
	cluster.WaitSettled()
	pool.WaitSettled()
	pool.Want("spec.forProvider.version", "null")
	var steps []string
	for _, w := range e.Writes().Of(gkesim.ClustersUpdate) {
		if w.Status == 200 {
			steps = append(steps, harness.Doc(w.Doc()).String("update.desiredMasterVersion"))
		}
	}
	if !slices.Equal(steps, []string{"1.31", "1.32", "1.33", "1.34", "1.35"}) {
		t.Errorf("the control plane went through %v", steps)
	}
}

func TestAPoolFollowsEachVersionThatArrivesDuringItsRoll(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.ChangeInGKE(e.ClusterRef(), `{currentMasterVersion: 1.31.9-gke.900}`)
	pool := e.NodePool("web", `{forProvider: {nodeCount: 1}, disruption: {followControlPlane: true}}`)
	pool.WaitSettled()
	e.Sim.Hold(pool.Ref())
	e.ChangeInGKE(e.ClusterRef(), `{currentMasterVersion: 1.32.10-gke.50}`)
	pool.WaitValue("status.roll.state", "Running")
	e.ChangeInGKE(e.ClusterRef(), `{currentMasterVersion: `+gkesim.DefaultVersion+`}`)
	pool.WaitValue("status.upgrade.controlPlaneVersion", gkesim.DefaultVersion)
	e.Sim.Release(pool.Ref())
	e.WaitLive(pool.Ref(), "version", gkesim.DefaultVersion)
	pool.WaitSettled()
	e.WantWrites(create, update, update)
}

func TestALoweredVersionIsExplained(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := e.NodePool("web", `{forProvider: {version: "1.33", management: {autoUpgrade: true}}}`)
	pool.WaitSettled()
	pool.PatchSpec(`{forProvider: {version: "1.32"}}`)
	pool.WaitFor(harness.InSync.Saying("changes nothing", "management.autoUpgrade to false"))
	pool.PatchSpec(`{forProvider: {version: "1.33"}}`)
	pool.WaitSettled()
	pool.PatchSpec(`{forProvider: {version: "1.32", management: {autoUpgrade: false}}}`)
	e.WaitLive(pool.Ref(), "version", "1.32.10-gke.50")
}

func TestUpgradeInformationIsReadOnceAndIsOptional(t *testing.T) {
	t.Parallel()
	for _, missing := range []bool{false, true} {
		t.Run(fmt.Sprint("Missing=", missing), func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			end := time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC)
			e.Sim.Configure(e.Scope(), gkesim.Settings{NoUpgradeInfo: missing, EndOfSupport: end.Format(time.RFC3339)})
			objects := []*harness.Object{e.NodePool("a", `{forProvider: {version: 1.33.1-gke.1100}}`), e.NodePool("b", `{forProvider: {version: 1.33.1-gke.1100}}`), adoptCluster(e)}
			for i, o := range objects {
				o.WaitSettled()
				o.WaitValue("status.upgrade.controlPlaneVersion", gkesim.DefaultVersion)
				if !missing {
					o.WaitValue("status.upgrade.autoUpgradeTarget", []string{gkesim.DefaultVersion, gkesim.DefaultVersion, "1.34.3-gke.1300"}[i])
					e.WaitMetric(float64(end.Unix()), "provider_gke_end_of_standard_support_time_seconds", statusLabels(o)...)
				}
			}
			objects[0].Quiet()
			if pools, clusters := len(e.Reads().Of(gkesim.PoolsUpgradeInfo)), len(e.Reads().Of(gkesim.ClustersUpgradeInfo)); pools != 1 || clusters != 1 {
				t.Errorf("asked %d times about the pools, and %d about the cluster", pools, clusters)
			}
		})
	}
}

func TestBudgetsHoldAClustersEdits(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Location("us-central1"), harness.Namespaced)
	held := harness.Drifted.Because("BudgetBlocked")
	pool := e.NodePool("web", `{forProvider: {nodeCount: 2}, disruption: {budgets: [{nodes: "0"}]}}`)
	pool.WaitSettled()
	cluster := adoptCluster(e)
	cluster.PatchSpec(`{forProvider: {nodeLocations: [us-central1-a], resourceLabels: {team: a}}}`)
	cluster.WaitFor(held.Saying(pool.Name, "takes out 4"), harness.Synced)
	e.WantLive(e.ClusterRef(), "resourceLabels.team", "a")

	cluster.PatchSpec(`{disruption: {budgets: [{nodes: "50%", reasons: [Zones]}]}}`)
	pool.PatchSpec(`{disruption: {budgets: [{nodes: "0", reasons: [NodeConfig]}]}}`)
	cluster.WaitFor(held.Saying("allows 3 nodes"))
	e.NoWrites(2)
	wantNodes(t, e, pool, 6)

	cluster.PatchSpec(`{disruption: {budgets: [{nodes: "4"}]}, forProvider: {enableShieldedNodes: false}}`)
	pool.WaitValue("status.capacity.nodes", "2")
	cluster.WaitFor(held.Saying("enableShieldedNodes", pool.Name))
	if err := cluster.TryPatchSpec(`{disruption: {budgets: [{nodes: lots}]}}`); err == nil {
		t.Error("a malformed budget was accepted")
	}
}
