package e2e

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

func TestAPoolIsBornBroken(t *testing.T) {
	t.Parallel()
	endings := map[string]func(*testing.T, *harness.Env, *harness.Object){
		"CapacityReturns": func(_ *testing.T, e *harness.Env, pool *harness.Object) {
			e.Sim.Restock(e.Scope())
			pool.WaitSettled()
			e.WantWrites(gkesim.PoolsCreate)
		},
		"TheZoneIsDropped": func(_ *testing.T, e *harness.Env, pool *harness.Object) {
			pool.PatchSpec(`{forProvider: {nodeLocations: [us-central1-a]}}`)
			e.WaitUntil("the update is tried", func() bool { return len(e.Writes()) > 1 })
			e.Check(e.Writes()[:2].Of(gkesim.PoolsUpdate).LastBody().Is("locations", "[us-central1-a]"))
		},
		"TheObjectIsDeleted": func(t *testing.T, e *harness.Env, pool *harness.Object) {
			pool.DeleteAndWait()
			e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsUpdate, gkesim.PoolsDelete)
			wantPools(t, e)
		},
	}
	for _, status := range []string{"ERROR", "RUNNING_WITH_ERROR"} {
		for name, end := range endings {
			t.Run(status+"/"+name, func(t *testing.T) {
				t.Parallel()
				e := harness.New(t, harness.Location("us-central1"))
				e.Sim.StockOut(e.Scope(), "us-central1-b", status)
				pool := e.NodePool("web", `{forProvider: {nodeCount: 1, nodeLocations: [us-central1-a, us-central1-b]}}`)
				pool.WaitFor(harness.NotReady.Saying(status, "us-central1-b"))
				e.NoWrites(4)
				e.WantWrites(gkesim.PoolsCreate)
				end(t, e, pool)
			})
		}
	}
}

func TestManyPoolsWaitForOneBusyCluster(t *testing.T) {
	t.Parallel()
	const count, atOnce, polls = 12, 5, 6
	e := harness.New(t)
	busy := e.ClusterRef()
	e.Must(e.Sim.Busy(busy))
	e.Sim.Configure(busy, gkesim.Settings{MaxOperations: atOnce, OperationDuration: 2 * harness.Poll})
	upgrade := e.Sim.Operations(busy)[0].Name
	var pools []*harness.Object
	for i := range count {
		pools = append(pools, e.NodePool(fmt.Sprint("p", i), `{forProvider: {nodeCount: 1}}`))
	}
	for _, pool := range pools {
		pool.WaitFor(harness.Synced, harness.NotReady.Saying("Waiting for", upgrade))
	}

	e.AddCluster("idle", e.Location)
	e.NodePool("elsewhere", `{forProvider: {cluster: idle, nodeCount: 1}}`).WaitSettled()

	// By now the back-off has grown to about a poll, with jitter.
	e.WaitPolls(2)
	before, start := len(e.Sim.Writes(busy)), e.Polls()
	e.WaitPolls(polls)
	if refused, most := len(e.Sim.Writes(busy))-before, 2*count*(e.Polls()-start); refused > most {
		t.Errorf("GKE refused %d calls, want at most %d: two for each pool and poll", refused, most)
	}

	e.Sim.Release(busy)
	for _, pool := range pools {
		pool.WaitSettled()
		if got := e.Sim.Facts(pool.Ref()); got != (gkesim.Facts{Created: 1}) {
			t.Errorf("GKE did %+v to %s, want one create", got, pool.Name)
		}
		if warnings := pool.CountEvents("Warning"); warnings > 0 {
			t.Errorf("%s got %d warnings, though waiting is not failing", pool.Name, warnings)
		}
	}
}

func TestDeletionEndsOnlyOnProof(t *testing.T) {
	t.Parallel()
	const byReference = `{forProvider: {clusterRef: {name: "${id}-c"}, nodeCount: 1}}`
	start := func(t *testing.T) (e *harness.Env, cluster, pool *harness.Object) {
		t.Parallel()
		e = harness.New(t)
		cluster = e.Cluster("c", `{metadata: {annotations: {crossplane.io/external-name: "${cluster}"}}, managementPolicies: [Observe]}`)
		cluster.WaitFor(harness.Ready)
		pool = e.NodePool("web", byReference)
		pool.WaitSettled()
		return e, cluster, pool
	}

	t.Run("TheClusterAndItsObjectAreGone", func(t *testing.T) {
		e, cluster, pool := start(t)
		cluster.DeleteAndWait()
		// The object goes first: a pool that it still wanted would be tried again.
		pool.Annotate("crossplane.io/paused", "true")
		pool.WaitFor(harness.NotSynced.Because("ReconcilePaused"))
		e.Must(e.Sim.Delete(e.ClusterRef()))
		pool.Delete()
		pool.Annotate("crossplane.io/paused", "")
		pool.WaitGone()
		e.WantWrites(gkesim.PoolsCreate)
	})

	t.Run("ThePoolGoesBetweenReadAndDelete", func(t *testing.T) {
		e, _, pool := start(t)
		vanish := sync.OnceValue(func() error { return e.Sim.Delete(pool.Ref()) })
		defer e.Sim.Hook(gkesim.Match{Ref: e.Scope(), Method: gkesim.PoolsDelete}, func(gkesim.Phase, gkesim.Request) { e.Check(vanish()) })()
		pool.DeleteAndWait()
		e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsUpdate, gkesim.PoolsDelete)
		if status := e.Writes().Of(gkesim.PoolsDelete)[0].Status; status != http.StatusNotFound {
			t.Errorf("the delete got %d, want the 404 that this test is about", status)
		}
	})

	t.Run("TheReferenceNeverResolved", func(t *testing.T) {
		t.Parallel()
		e := harness.New(t)
		pool := e.NodePool("web", byReference)
		pool.WaitFor(harness.NotSynced.Saying(e.ID + "-c"))
		pool.DeleteAndWait()
		if calls := append(e.Reads(), e.Writes()...); len(calls) > 0 {
			t.Errorf("want no call, got:\n%s", calls)
		}
	})

	for _, status := range []int{http.StatusServiceUnavailable, http.StatusForbidden, http.StatusTooManyRequests} {
		t.Run(fmt.Sprint("GKEAnswers", status), func(t *testing.T) {
			e, _, pool := start(t)
			lift := e.Inject(gkesim.Fault{Status: status})
			pool.Delete()
			pool.WaitFor(harness.NotSynced)
			e.WaitPolls(4)
			if !pool.Exists() {
				t.Fatal("the finalizer went without proof that the pool had")
			}
			lift()
			pool.WaitGone()
			wantPools(t, e)
			e.WantLive(e.ClusterRef(), "status", "RUNNING")
		})
	}
}
