package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

// waitHold waits until an object is held, checks that it writes nothing, and returns the token.
func waitHold(e *harness.Env, o *harness.Object, reason string) string {
	s := o.WaitFor(harness.Drifted.Because(reason), harness.Cond{Type: "Stalled", Status: "True", Reason: reason})
	o.WaitEvent("Warning " + reason)
	e.NoWrites(2)
	for i := 0; s.Has(fmt.Sprintf("status.findings[%d]", i)); i++ {
		if token := s.String(fmt.Sprintf("status.findings[%d].accept", i)); token != "" {
			return token
		}
	}
	return ""
}

func TestGKEsUpgradeOfAPinnedPoolIsNotUndone(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	const older = "1.32.10-gke.50"
	pool := e.NodePool("web", `{forProvider: {nodeCount: 1, version: "1.32", management: {autoUpgrade: false}}}`)
	pool.WaitSettled()
	e.ChangeInGKE(pool.Ref(), `{version: `+gkesim.DefaultVersion+`}`)
	pool.Annotate(shared.AnnotationAccept, waitHold(e, pool, "WouldDowngrade"))
	e.WaitLive(pool.Ref(), "version", older)
	pool.WaitSettled()
	pool.WaitPolls(1)

	// The token stays, as it would in Git.
	e.ChangeInGKE(pool.Ref(), `{version: `+gkesim.DefaultVersion+`}`)
	waitHold(e, pool, "WouldDowngrade")
	e.WantWrites(create, update)
}

func TestAPersonsRollbackOfTheControlPlaneIsNotUndone(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	cluster := e.Cluster("c", `{forProvider: {enableAutopilot: true, minMasterVersion: "1.34"}}`)
	upgraded := cluster.WaitSettled().String("status.upgrade.controlPlaneVersion")
	e.ChangeInGKE(cluster.Ref(), `{currentMasterVersion: `+gkesim.DefaultVersion+`}`)
	cluster.Annotate(shared.AnnotationAccept, waitHold(e, cluster, "RolledBackInGKE"))
	e.WaitLive(cluster.Ref(), "currentMasterVersion", upgraded)
	cluster.WaitSettled()
}

func TestRemovingAutoscalingKeepsTheSize(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := e.NodePool("web", `{forProvider: {nodeCount: 1, autoscaling: {maxNodeCount: 30}}}`)
	pool.WaitSettled()
	e.Must(e.Sim.Autoscale(pool.Ref(), 20))
	pool.PatchSpec(`{forProvider: {autoscaling: null}}`)
	waitHold(e, pool, "StaleNodeCount")
	e.WantWrites(create, gkesim.PoolsSetAutoscaling)

	pool.PatchSpec(`{forProvider: {nodeCount: 18}}`)
	pool.WaitSettled()
	pool.Want("status.capacity.nodes", "18")
}

func TestAClustersZonesSpareAPoolWithItsOwn(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Location("us-central1"))
	cluster := e.Cluster("c", `{metadata: {annotations: {crossplane.io/external-name: "${cluster}"}}}`)
	pool := e.NodePool("web", `{forProvider: {nodeCount: 1, nodeLocations: [us-central1-a, us-central1-b, us-central1-c]}}`)
	cluster.WaitSettled()
	pool.WaitSettled()
	cluster.PatchSpec(`{forProvider: {nodeLocations: [us-central1-a, us-central1-b]}}`)
	waitHold(e, cluster, "OverridesPools")
	e.WantWrites(create)
}

func TestAFollowingPoolWaitsOutAnExclusion(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	const patch = "1.33.9-gke.100"
	cluster := e.Cluster("c", `{metadata: {annotations: {crossplane.io/external-name: "${cluster}"}}, forProvider: {minMasterVersion: "1.33"}}`)
	pool := e.NodePool("web", `{forProvider: {nodeCount: 1}, disruption: {followControlPlane: true}}`)
	cluster.WaitSettled()
	pool.WaitSettled()

	day := func(n int) string { return time.Now().UTC().AddDate(0, 0, n).Format(time.RFC3339) }
	e.ChangeInGKE(e.ClusterRef(), `{currentMasterVersion: `+patch+`, maintenancePolicy: {window: {maintenanceExclusions: {freeze: {
		startTime: "`+day(-1)+`", endTime: "`+day(9)+`", maintenanceExclusionOptions: {scope: NO_MINOR_OR_NODE_UPGRADES}}}}}}`)
	pool.WaitFor(harness.Synced, harness.Drifted.Because("MaintenanceExclusion").Saying("freeze"))
	e.NoWrites(2)

	cluster.PatchSpec(`{forProvider: {minMasterVersion: ` + patch + `}}`)
	e.WaitLive(pool.Ref(), "version", patch)
}

func TestAFieldThatStaysAfterItsRemovalIsNamed(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := e.NodePool("web", `{forProvider: {nodeCount: 1, nodeConfig: {diskType: pd-ssd}}}`)
	pool.WaitSettled()
	pool.PatchSpec(`{forProvider: {nodeConfig: {diskType: null}}}`)
	pool.WaitEvent("Normal NoLongerManaged", "nodeConfig.diskType")
	e.WantWrites(create)
}

func TestARevertedMachineNeverServes(t *testing.T) {
	t.Parallel()
	for name, revert := range map[string]string{"ToTheOldValue": "e2-medium", "ByRemovingTheLine": "null"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			pool := e.NodePool("web", `{forProvider: {nodeCount: 2, maxPodsPerNode: 32},
				disruption: {replacePolicy: CreateBeforeDelete, budgets: [{nodes: "0", reasons: [MachineType]}]}}`)
			pool.WaitSettled()
			pool.PatchSpec(`{forProvider: {maxPodsPerNode: 64, nodeConfig: {machineType: e2-standard-8}}}`)
			pool.WaitValue("status.replacement.step", "WaitingForBudget")

			setMachine(pool, revert)
			pool.WaitValue("status.replacement", "null")
			serving := e.PoolRef(pool.WaitSettled().String("status.poolName"))
			e.WantLive(serving, "config.machineType", "e2-medium")
			e.WantLive(serving, "maxPodsConstraint.maxPodsPerNode", `"64"`)
			if rolled := e.Sim.Facts(e.ClusterRef()); rolled.Created != 3 {
				t.Errorf("got %+v, want the first pool and two successors", rolled)
			}
		})
	}
}
