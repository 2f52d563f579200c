package e2e

import (
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/test/harness"
)

func successorOf(e *harness.Env, pool *harness.Object, step string) gkesim.Ref {
	return e.PoolRef(pool.WaitValue("status.replacement.step", step).String("status.replacement.successor"))
}

func TestReplacementMeetsRealLife(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(*testing.T, *harness.Env){
		"ASuccessorThatHasGrownIsHeld": func(_ *testing.T, e *harness.Env) {
			pool := replaceablePool(e)
			pool.PatchSpec(`{forProvider: {maxPodsPerNode: 64}, disruption: {budgets: [{nodes: "0"}]}}`)
			e.Must(e.Sim.Autoscale(successorOf(e, pool, "WaitingForBudget"), 20))
			e.Must(e.Sim.Autoscale(pool.Ref(), 1))
			pool.PatchSpec(`{forProvider: {maxPodsPerNode: 16}}`)
			pool.WaitFor(budgetBlocked.Saying("takes out 20"))
			e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsCreate)
		},
		"TheSuccessorIsDeletedByHand": func(t *testing.T, e *harness.Env) {
			pool, _ := replaceUpToTheDelete(e)
			e.Inject(gkesim.Fault{Match: gkesim.Match{Method: gkesim.PoolsCreate}, Kind: gkesim.FaultDenied})
			e.Must(e.Sim.Delete(successorOf(e, pool, "DeletingPredecessor")))
			e.WaitLive(pool.Ref(), "autoscaling.maxNodeCount", "9")
			pool.WaitFor(harness.NotSynced.Saying("cannot create the successor"))
			wantNodes(t, e, pool, 5)
		},
		"OurOwnStopIsNoDrift": func(t *testing.T, e *harness.Env) {
			pool := replaceablePool(e)
			e.Inject(gkesim.Fault{Match: gkesim.Match{Method: gkesim.PoolsDelete}, Kind: gkesim.FaultDenied})
			pool.PatchSpec(replaceEdit)
			s := pool.WaitFor(harness.NotSynced.Saying("cannot delete pool"), harness.Drifted.Saying("stopped the autoscaler", "1 to 9 nodes"))
			if s.Has("status.drift.fields[1]") || s.Has("status.atProvider.autoscaling") {
				t.Errorf("got the status %s", s.String("status"))
			}
			pool.PatchSpec(keepResource)
			pool.WaitFor(harness.NotSynced.Saying("stopped the autoscaler", "add Update"))
		},
		"AStockOutLeavesTheOldPoolAlone": func(t *testing.T, e *harness.Env) {
			pool := replaceablePool(e)
			e.Sim.StockOut(e.ClusterRef(), "", "ERROR")
			pool.PatchSpec(`{forProvider: {maxPodsPerNode: 64, nodeConfig: {machineType: n2-standard-8}}}`)
			broken := successorOf(e, pool, "Stopped")
			e.NoWrites(3)
			defer e.Sim.Hook(gkesim.Match{Ref: broken, Method: gkesim.PoolsDelete}, func(gkesim.Phase, gkesim.Request) { e.Sim.Restock(e.ClusterRef()) })()
			pool.PatchSpec(`{forProvider: {nodeConfig: {machineType: e2-standard-8}}}`)
			pool.WaitSettled()
			e.WantLive(replaceSurvivor(t, e, e.ClusterRef()), "config.machineType", "e2-standard-8")
			if facts := e.Sim.Facts(e.Scope()); facts.Rolled != 0 || facts.Created != 3 {
				t.Errorf("got %+v, want no roll and a second successor", facts)
			}
		},
		"OrphanedDuringTheHandover": func(t *testing.T, e *harness.Env) {
			pool, _ := replaceUpToTheDelete(e)
			successor := successorOf(e, pool, "DeletingPredecessor")
			pool.Annotate("crossplane.io/paused", "true")
			pool.PatchSpec(`{managementPolicies: [Observe, Update]}`)
			pool.Delete()
			pool.Annotate("crossplane.io/paused", "")
			pool.WaitGone()
			e.WantLive(pool.Ref(), "autoscaling.maxNodeCount", "9")
			pool.WaitEvent("Warning LeftBehind", successor.Pool)
			gcWaitVerdict(e.Track(e.Object("v1", "ConfigMap", localstack.Namespace, gcEntries(t, e)[successor.Pool].Name)), "a replacement was not finished")
		},
		"OrphanedWithNoRightToWrite": func(t *testing.T, e *harness.Env) {
			pool, _ := replaceUpToTheDelete(e)
			pool.PatchSpec(keepResource)
			pool.DeleteAndWait()
			e.WantLive(pool.Ref(), "autoscaling.enabled", "null")
			pool.WaitEvent("Warning LeftBehind", "1 to 9 nodes", "still off")
			gcWaitVerdict(e.Track(e.Object("v1", "ConfigMap", localstack.Namespace, gcEntries(t, e)[pool.Name].Name)), "1 to 9 nodes")
		},
		"SpotNodesThatDoNotRun": func(t *testing.T, e *harness.Env) {
			pool := replaceablePool(e)
			pool.PatchSpec(replaceHeldEdit)
			e.Must(e.Sim.Preempt(successorOf(e, pool, "WaitingForBudget"), 1))
			pool.PatchSpec(`{disruption: {budgets: null}}`)
			pool.WaitFor(harness.Synced, harness.Drifted.Saying("runs 1 of its 5 nodes"))
			e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsCreate)
			e.Sim.Restock(e.ClusterRef())
			pool.WaitSettled()
			replaceSurvivor(t, e, e.ClusterRef())
		},
		"NoWayBackOnceTheDrainHasBegun": func(t *testing.T, e *harness.Env) {
			pool, allow := replaceUpToTheDelete(e)
			successor := successorOf(e, pool, "DeletingPredecessor")
			e.Sim.Hold(pool.Ref())
			allow()
			e.WaitLive(pool.Ref(), "status", "STOPPING")
			pool.PatchSpec(replaceRevert)
			e.Sim.Fail(pool.Ref(), "A pod could not be evicted.")
			e.Sim.Release(pool.Ref())
			pool.WaitSettled()
			e.WantLive(replaceSurvivor(t, e, e.ClusterRef()), "maxPodsConstraint.maxPodsPerNode", `"32"`)
			if left := replaceSurvivor(t, e, e.ClusterRef()); left == pool.Ref() || left == successor {
				t.Errorf("%s is left; want the first replacement finished, and then a second", left.Pool)
			}
		},
		"ThreeZonesBecomeOne": func(_ *testing.T, e *harness.Env) {
			pool := e.NodePool("web", replaceableSpec)
			pool.PatchSpec(`{forProvider: {nodeLocations: [us-central1-a, us-central1-b, us-central1-c]}}`)
			pool.WaitSettled()
			e.Must(e.Sim.Autoscale(pool.Ref(), 7))
			writes := e.Writes().Methods()
			pool.PatchSpec(`{forProvider: {maxPodsPerNode: 64, nodeLocations: [us-central1-a]}}`)
			pool.WaitFor(harness.NotSynced.Saying("21 nodes", "only 9"))
			e.NoWrites(2)
			e.WantWrites(writes...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, harness.New(t, harness.Namespaced))
		})
	}
}
