package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

const (
	replaceableSpec = `
		forProvider: {maxPodsPerNode: 32, autoscaling: {minNodeCount: 1, maxNodeCount: 9}}
		disruption: {replacePolicy: CreateBeforeDelete}`
	replaceEdit     = `{forProvider: {maxPodsPerNode: 64}}`
	replaceRevert   = `{forProvider: {maxPodsPerNode: 32}}`
	replaceHeldEdit = `{forProvider: {maxPodsPerNode: 64}, disruption: {budgets: [{nodes: "4", reasons: [Replacement]}]}}`
)

// replaceablePool returns a settled pool that the autoscaler has grown to 5 nodes.
func replaceablePool(e *harness.Env) *harness.Object {
	pool := e.NodePool("web", replaceableSpec)
	pool.WaitSettled()
	e.Must(e.Sim.Autoscale(pool.Ref(), 5))
	pool.WaitValue("status.capacity.nodes", "5")
	return pool
}

// replaceGuard fails the test if a cluster ever has three pools, or fewer nodes
// in service than it has now.
func replaceGuard(t *testing.T, e *harness.Env, cluster gkesim.Ref) (lift func()) {
	t.Helper()
	floor := e.Sim.Nodes(cluster)
	lift = e.Sim.Hook(gkesim.Match{Ref: cluster, Writes: true}, func(phase gkesim.Phase, r gkesim.Request) {
		if phase != gkesim.After {
			return
		}
		pools, serving := e.Sim.Pools(cluster), int64(0)
		for _, ref := range pools {
			doc, _ := e.Sim.Get(ref)
			leaving := r.Method == gkesim.PoolsDelete && r.Pool == ref.Pool
			if !leaving && (doc["status"] == "RUNNING" || doc["status"] == "RECONCILING") {
				serving += e.Sim.Nodes(ref)
			}
		}
		if len(pools) > 2 || serving < floor {
			t.Errorf("after %s of %s there are %d pools with %d nodes in service; it began with %d", r.Method, r.Pool, len(pools), serving, floor)
		}
	})
	t.Cleanup(lift)
	return lift
}

// replaceSurvivor returns the cluster's only pool.
func replaceSurvivor(t *testing.T, e *harness.Env, cluster gkesim.Ref) gkesim.Ref {
	t.Helper()
	pools := e.Sim.Pools(cluster)
	if len(pools) != 1 {
		t.Fatalf("want exactly one pool, got %v", pools)
	}
	return pools[0]
}

func TestReplacementKeepsSizeAndSettings(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(t *testing.T, e *harness.Env) {
		pool := replaceablePool(e)
		id := pool.Get().String("status.atProvider.id")
		e.ChangeInGKE(pool.Ref(), `{config: {labels: {added: by-hand}}}`)
		lift := replaceGuard(t, e, e.ClusterRef())

		e.Sim.Hold(e.ClusterRef())
		pool.PatchSpec(`{forProvider: {maxPodsPerNode: 64, nodeConfig: {machineType: e2-standard-4, diskSizeGb: 50}}}`)
		pool.WaitValue("status.replacement.step", "WaitingForSuccessor")
		pool.WaitFor(harness.Ready, harness.Synced, harness.Drifted.Because("Updating"))
		pool.Want("status.poolName", pool.Name)
		e.Sim.Release(e.ClusterRef())
		pool.WaitSettled()

		next := replaceSurvivor(t, e, e.ClusterRef())
		e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsCreate, gkesim.PoolsSetAutoscaling, gkesim.PoolsUpdate, gkesim.PoolsDelete)
		e.Check(e.Writes().Of(gkesim.PoolsUpdate).LastBody().Is("nodeDrainConfig.respectPdbDuringNodePoolDeletion", "true"))
		e.WantLive(next, "maxPodsConstraint.maxPodsPerNode", `"64"`)
		e.WantLive(next, "config.machineType", "e2-standard-4")
		e.WantLive(next, "config.diskSizeGb", "50")
		e.WantLive(next, "config.labels.added", "by-hand")
		e.WantLive(next, "autoscaling.enabled", "true")
		pool.Want("status.capacity.nodes", "5")
		pool.Want("status.poolName", next.Pool)
		pool.Want("status.replacement", "null")
		pool.Want("status.atProvider.id", id)
		pool.Want("metadata.annotations[crossplane.io/external-name]", pool.Name)
		pool.Quiet()

		// The successor is an ordinary pool: it can be edited, replaced and deleted.
		pool.PatchSpec(`{forProvider: {maxPodsPerNode: 16, nodeConfig: {resourceLabels: {cost: a}, labels: {team: a}}}}`)
		pool.WaitSettled()
		third := replaceSurvivor(t, e, e.ClusterRef())
		if third == next {
			t.Errorf("pool %s was not replaced a second time", next.Pool)
		}
		e.WantLive(third, "config.labels.team", "a")
		lift()
		pool.DeleteAndWait()
		if left := e.Sim.Pools(e.ClusterRef()); len(left) > 0 {
			t.Errorf("deleting the object left %v", left)
		}
	})
}

func TestReplacementWaitsForItsBudget(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := replaceablePool(e)
	replaceGuard(t, e, e.ClusterRef())
	pool.PatchSpec(replaceHeldEdit)
	pool.WaitFor(harness.Ready, harness.Synced, budgetBlocked.Saying("allows 4", "takes out 5"))
	idle := e.PoolRef(pool.WaitValue("status.replacement.step", "WaitingForBudget").String("status.replacement.successor"))

	pool.PatchSpec(`{forProvider: {nodeConfig: {labels: {team: a}}}}`)
	e.WaitLive(pool.Ref(), "config.labels.team", "a")
	e.WantLive(pool.Ref(), "autoscaling.enabled", "true")

	// The idle successor's autoscaler shrinks it. It is built again, not resized.
	e.Must(e.Sim.Autoscale(idle, 1))
	pool.PatchSpec(`{disruption: {budgets: null}}`)
	pool.WaitSettled()
	next := replaceSurvivor(t, e, e.ClusterRef())
	e.WantLive(next, "config.labels.team", "a")
	if nodes, resized := e.Sim.Nodes(next), e.Sim.Facts(e.Scope()).Resized; nodes != 5 || resized != 0 {
		t.Errorf("got %d nodes after %d resizes, want 5 after none", nodes, resized)
	}
}

func TestReplacementStopsAtAStockOut(t *testing.T) {
	t.Parallel()
	for _, recovers := range []bool{true, false} {
		t.Run(fmt.Sprint("recovers=", recovers), func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			pool := replaceablePool(e)
			replaceGuard(t, e, e.ClusterRef())
			e.Sim.StockOut(e.ClusterRef(), "", "ERROR")
			pool.PatchSpec(replaceEdit)
			pool.WaitFor(harness.Ready, harness.NotSynced.Saying("successor", "STOCKOUT"))
			pool.Want("status.replacement.step", "Stopped")
			e.NoWrites(3)
			e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsCreate)

			if recovers {
				e.Sim.Restock(e.ClusterRef())
			} else {
				pool.PatchSpec(replaceRevert)
			}
			pool.WaitValue("status.replacement", "null")
			pool.WaitSettled()
			if kept := replaceSurvivor(t, e, e.ClusterRef()) == pool.Ref(); kept == recovers {
				t.Errorf("the old pool was kept: %v", kept)
			}
			pool.WaitFor(harness.Cond{Type: "LastAsyncOperation", Status: "True"})
		})
	}
}

func TestReplacementFollowsAChangeOfMind(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		edit, pods string
		created    int
	}{
		"Reverted":              {edit: `{forProvider: {maxPodsPerNode: 32}, disruption: {budgets: [{nodes: "5"}]}}`, pods: `"32"`, created: 2},
		"RevertedWithItsPolicy": {edit: `{forProvider: {maxPodsPerNode: 32}, disruption: null}`, pods: `"32"`, created: 2},
		"ChangedAgain":          {edit: `{forProvider: {maxPodsPerNode: 16}, disruption: {budgets: null}}`, pods: `"16"`, created: 3},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			pool := replaceablePool(e)
			replaceGuard(t, e, e.ClusterRef())
			pool.PatchSpec(replaceHeldEdit)
			pool.WaitValue("status.replacement.step", "WaitingForBudget")
			pool.PatchSpec(tc.edit)
			pool.WaitValue("status.replacement", "null")
			pool.WaitSettled()
			left := replaceSurvivor(t, e, e.ClusterRef())
			e.WantLive(left, "maxPodsConstraint.maxPodsPerNode", tc.pods)
			e.WantLive(left, "autoscaling.enabled", "true")
			if created := e.Sim.Facts(e.Scope()).Created; created != tc.created {
				t.Errorf("%d pools were created, want %d", created, tc.created)
			}
		})
	}
}

// replaceUpToTheDelete leaves a pool of 5 nodes with its autoscaler stopped and its
// deletion denied. The limits come from initProvider, so only the successor still knows them.
func replaceUpToTheDelete(e *harness.Env) (pool *harness.Object, allow func()) {
	pool = e.NodePool("web", `
		forProvider: {maxPodsPerNode: 32, nodeCount: 1}
		initProvider: {autoscaling: {minNodeCount: 1, maxNodeCount: 9}}
		disruption: {replacePolicy: CreateBeforeDelete}`)
	pool.WaitSettled()
	e.Must(e.Sim.Autoscale(pool.Ref(), 5))
	allow = e.Inject(gkesim.Fault{Match: gkesim.Match{Ref: pool.Ref(), Method: gkesim.PoolsDelete}, Kind: gkesim.FaultDenied})
	pool.PatchSpec(replaceEdit)
	pool.WaitFor(harness.NotSynced.Saying("cannot delete pool"))
	e.WantLive(pool.Ref(), "autoscaling.enabled", "null")
	return pool, allow
}

func TestReplacementStoppedLateGivesTheAutoscalerBack(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*harness.Env, *harness.Object){
		"PolicyRemoved": func(_ *harness.Env, pool *harness.Object) { pool.PatchSpec(`{disruption: null}`) },
		"BudgetAdded":   func(_ *harness.Env, pool *harness.Object) { pool.PatchSpec(replaceHeldEdit) },
		"SuccessorBroken": func(e *harness.Env, pool *harness.Object) {
			e.Must(e.Sim.SetStatus(e.PoolRef(pool.Get().String("status.replacement.successor")), "ERROR", "broken"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			pool, _ := replaceUpToTheDelete(e)
			pool.Want("status.capacity.sizeOwner", "Autoscaler")
			stop(e, pool)
			e.WaitLive(pool.Ref(), "autoscaling.enabled", "true")
			e.NoWrites(3)
			e.WantLive(pool.Ref(), "autoscaling.maxNodeCount", "9")
			if nodes, resized := e.Sim.Nodes(pool.Ref()), e.Sim.Facts(e.Scope()).Resized; nodes != 5 || resized != 0 {
				t.Errorf("got %d nodes after %d resizes, want 5 after none", nodes, resized)
			}
		})
	}
}

func TestAHeldReplacementLeavesTheAutoscalerToItsOwner(t *testing.T) {
	t.Parallel()
	hold := func(pool *harness.Object) {
		pool.WaitSettled()
		pool.PatchSpec(replaceHeldEdit)
		pool.WaitValue("status.replacement.step", "WaitingForBudget")
	}
	t.Run("TurnedOffInGKE", func(t *testing.T) {
		t.Parallel()
		e := harness.New(t)
		pool := e.NodePool("web", `{forProvider: {maxPodsPerNode: 32}, initProvider: {nodeCount: 5, autoscaling: {maxNodeCount: 9}}, disruption: {replacePolicy: CreateBeforeDelete}}`)
		hold(pool)
		e.ChangeInGKE(pool.Ref(), `{autoscaling: null}`)
		pool.WaitValue("status.atProvider.autoscaling", "null")
		e.NoWrites(3)
		e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsCreate)
	})
	t.Run("RemovedFromTheSpec", func(t *testing.T) {
		t.Parallel()
		e := harness.New(t)
		pool := replaceablePool(e)
		hold(pool)
		pool.PatchSpec(`{forProvider: {autoscaling: null, nodeCount: 7}}`)
		pool.WaitValue("status.capacity.nodes", "7")
		e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsCreate, gkesim.PoolsSetAutoscaling, gkesim.PoolsSetSize)
	})
}

func TestReplacementRevertedLateGivesTheAutoscalerBack(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool, allow := replaceUpToTheDelete(e)
	pool.PatchSpec(replaceRevert)
	pool.WaitValue("status.replacement", "null")
	allow()
	pool.WaitSettled()
	e.WantLive(replaceSurvivor(t, e, e.ClusterRef()), "autoscaling.maxNodeCount", "9")
	if nodes := e.Sim.Nodes(pool.Ref()); nodes != 5 {
		t.Errorf("the old pool has %d nodes, want 5", nodes)
	}
}

func TestReplacementDeletedMidway(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := replaceablePool(e)
	pool.PatchSpec(replaceHeldEdit)
	pool.WaitValue("status.replacement.step", "WaitingForBudget")
	pool.DeleteAndWait()
	if left := e.Sim.Pools(e.ClusterRef()); len(left) > 0 {
		t.Errorf("deleting the object left %v", left)
	}
}

func TestReplacementResumesFromGitAlone(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := replaceablePool(e)
	replaceGuard(t, e, e.ClusterRef())
	pool.PatchSpec(replaceHeldEdit)
	pool.WaitValue("status.replacement.step", "WaitingForBudget")

	// Once with both pools there, and once with only the successor.
	for _, unfinished := range []bool{true, false} {
		pool.ForceDelete()
		pool = e.NodePool("web", strings.Replace(replaceableSpec, "32", "64", 1))
		if unfinished {
			pool.Annotate(shared.AnnotationAccept, waitHold(e, pool, "AdoptionDiffers"))
		}
		pool.WaitSettled()
		pool.Want("status.poolName", replaceSurvivor(t, e, e.ClusterRef()).Pool)
		e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsCreate, gkesim.PoolsSetAutoscaling, gkesim.PoolsUpdate, gkesim.PoolsDelete)
	}
}

func TestReplacementThatLostItsLabelsIsNotDuplicated(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := replaceablePool(e)
	pool.PatchSpec(replaceEdit)
	next := e.PoolRef(pool.WaitSettled().String("status.poolName"))
	e.ChangeInGKE(next, `{config: {resourceLabels: {provider-gke-lineage: null}}}`)
	pool.WaitFor(harness.NotSynced.Saying(next.Pool, "provider-gke-lineage"))
	e.NoWrites(3)
	e.ChangeInGKE(next, `{config: {resourceLabels: {provider-gke-lineage: `+pool.Name+`}}}`)
	pool.WaitSettled()
	replaceSurvivor(t, e, e.ClusterRef())
}

func TestReplacementOfLongNames(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	for _, last := range []string{"a", "b"} {
		name := strings.Repeat("x", 39) + last
		pool := e.NodePool(last, replaceableSpec+"\n\t\tmetadata: {annotations: {crossplane.io/external-name: "+name+"}}")
		pool.WaitSettled()
		pool.PatchSpec(replaceEdit)
		if got := pool.WaitSettled().String("status.poolName"); got == name || len(got) > 40 {
			t.Errorf("the successor of %s is called %s", name, got)
		}
	}
	if pools := e.Sim.Pools(e.ClusterRef()); len(pools) != 2 {
		t.Errorf("want a pool for each object, got %v", pools)
	}
}

func TestReplacementIsRefused(t *testing.T) {
	t.Parallel()
	cases := map[string]struct{ spec, patch, says string }{
		"Orphan":        {patch: `deletionPolicy: Orphan`, says: "Orphan"},
		"FixedPodRange": {spec: `networkConfig: {createPodRange: true, podRange: pods-a, podIpv4CidrBlock: 10.9.0.0/20}`, patch: `deletionPolicy: Delete`, says: "createPodRange"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			pool := e.NodePool("web", `{forProvider: {maxPodsPerNode: 32, nodeCount: 1, `+tc.spec+`}, disruption: {replacePolicy: CreateBeforeDelete}}`)
			pool.WaitSettled()
			pool.PatchSpec(`{forProvider: {maxPodsPerNode: 64, nodeCount: 2}, ` + tc.patch + `}`)
			pool.WaitFor(harness.Ready, harness.NotSynced.Saying("maxPodsPerNode", tc.says), harness.Drifted.Because("ReplacementRequired"))
			e.NoWrites(2)
			e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsSetSize)
		})
	}
}
