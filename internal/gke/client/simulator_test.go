package client

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/oauth2"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

const account = "a@p.iam.gserviceaccount.com"

// simTokens asks the simulator for a new token each time, and counts them.
type simTokens struct {
	sim   *gkesim.Sim
	asked int
}

func (s *simTokens) Token() (*oauth2.Token, error) {
	s.asked++
	return &oauth2.Token{AccessToken: s.sim.Token(account)}, nil
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func refOf(name gke.Name) gkesim.Ref {
	n := name.InCluster()
	return gkesim.Ref{Project: n.Project, Location: n.Location, Cluster: n.Cluster, Pool: name.PoolID()}
}

// simulated returns a client of a simulator whose clusters each have that many one-node pools.
func simulated(tb testing.TB, pools int, clusters ...gke.ClusterName) (*gkesim.Sim, *Client, *simTokens) {
	tb.Helper()
	sim, err := gkesim.Start("", gkesim.Options{})
	must(tb, err)
	tb.Cleanup(sim.Close)
	for _, cluster := range clusters {
		must(tb, sim.AddCluster(refOf(cluster), nil))
		for i := range pools {
			must(tb, sim.AddPool(refOf(cluster.Pool(fmt.Sprint("pool-", i))), gkesim.Doc{"initialNodeCount": 1.0}))
		}
	}
	source := &simTokens{sim: sim}
	shared := NewShared(Options{Endpoints: Endpoints{Container: sim.ContainerEndpoint(), Compute: sim.ComputeEndpoint()}, Poll: time.Hour})
	c, err := NewClient(tb.Context(), Config{TokenSource: source, Shared: shared})
	must(tb, err)
	return sim, c, source
}

// observe reads what a controller does for one quiet pool, and returns its nodes.
func observe(tb testing.TB, c *Client, cluster gke.ClusterName, i int) (nodes int64) {
	tb.Helper()
	pools, err := c.Pools(tb.Context(), cluster, time.Hour)
	must(tb, err)
	sizes, err := c.GroupSizes(tb.Context(), pools[i].Groups, time.Hour)
	must(tb, err)
	must(tb, ignore(c.Machine(tb.Context(), cluster.Project, pools[i].Groups[0].Zone, "e2-medium")))
	for _, size := range sizes {
		nodes += size.Running
	}
	return nodes
}

func TestAFleetCostsFewRequests(t *testing.T) {
	var clusters []gke.ClusterName
	for i := range 12 {
		clusters = append(clusters, clusterIn("p", "us-central1", fmt.Sprint("c-", i)))
	}
	sim, c, source := simulated(t, 50, clusters...)
	for _, cluster := range clusters {
		for i := range 50 {
			if nodes := observe(t, c, cluster, i); nodes != 3 {
				t.Fatalf("%v, pool %d: got %d nodes, want one in each of three zones", cluster, i, nodes)
			}
		}
	}
	// Each zone's 600 groups take two pages. With the token, 20 requests serve 600 pools.
	want := map[gkesim.Method]int{gkesim.PoolsList: 12, gkesim.GroupsList: 6, gkesim.MachineTypesGet: 1}
	if diff := cmp.Diff(want, sim.Counts(gkesim.Match{})); diff != "" || source.asked != 1 {
		t.Errorf("%d tokens; requests: -want, +got:\n%s", source.asked, diff)
	}
}

func TestAPoolIsCreatedResizedUpdatedAndDeleted(t *testing.T) {
	sim, c, source := simulated(t, 0, clusterA)
	finish := func(method fields.Method, body fields.Doc) *gke.Operation {
		t.Helper()
		op, err := write(t, c, gke.Request{Method: method, Target: poolA0, Body: body})
		must(t, err)
		op, err = c.Operation(t.Context(), clusterA, op.Name)
		must(t, err)
		if !op.Done || op.Cluster != "a" || op.Pool != "pool-0" {
			t.Fatalf("%s: got %+v", method, op)
		}
		return op
	}
	create := fields.Doc{"nodePool": fields.Doc{"name": "pool-0", "initialNodeCount": 2}}
	finish(fields.CreateNodePool, create)
	wantKind(t, gke.AlreadyExists, ignore(write(t, c, gke.Request{Method: fields.CreateNodePool, Target: poolA0, Body: create})))
	before := observe(t, c, clusterA, 0)

	sim.ExpireTokens(account)
	finish(fields.SetNodePoolSize, fields.Doc{"nodeCount": 0})
	if after := observe(t, c, clusterA, 0); before != 2 || after != 0 || source.asked != 2 {
		t.Errorf("got %d nodes, then %d, with %d tokens; want 2, 0 and 2", before, after, source.asked)
	}

	wantKind(t, gke.Stale, ignore(write(t, c, gke.Request{Method: fields.UpdateNodePool, Target: poolA0, Body: fields.Doc{"diskSizeGb": 50, "etag": "old"}})))
	sim.FailNext(refOf(poolA0), "No room.")
	if op := finish(fields.UpdateNodePool, fields.Doc{"diskSizeGb": 50}); op.Failure != "No room." {
		t.Errorf("got failure %q", op.Failure)
	}

	last := finish(fields.DeleteNodePool, nil)
	ops, err := c.Operations(t.Context(), clusterA, gke.Fresh)
	if err != nil || len(ops) != 4 || !cmp.Equal(last, ops[0]) {
		t.Errorf("got %v, %v; want four operations, the delete first", ops, err)
	}
	for _, clusterMissing := range []bool{false, true} {
		if _, err := c.Pool(t.Context(), poolA0); gke.KindOf(err) != gke.NotFound || gke.IsClusterMissing(err) != clusterMissing {
			t.Errorf("got %v, want NotFound with the cluster missing: %t", err, clusterMissing)
		}
		_ = sim.Delete(refOf(clusterA))
	}
}

func TestSimulatedFaultsAreClassifiedAndNoWriteIsRepeated(t *testing.T) {
	for name, tc := range map[string]struct {
		fault gkesim.Fault
		want  gke.Kind
	}{
		"Outage":       {gkesim.Fault{}, gke.Unavailable},
		"Rate":         {gkesim.Fault{Status: 429, RetryAfter: time.Minute}, gke.Throttled},
		"Denied":       {gkesim.Fault{Kind: gkesim.FaultDenied}, gke.Denied},
		"LostReply":    {gkesim.Fault{Kind: gkesim.FaultLostReply}, gke.Unavailable},
		"Truncated":    {gkesim.Fault{Kind: gkesim.FaultTruncated}, gke.Unavailable},
		"ExpiredToken": {gkesim.Fault{Kind: gkesim.FaultExpiredToken}, gke.Unauthenticated},
	} {
		t.Run(name, func(t *testing.T) {
			sim, c, _ := simulated(t, 1, clusterA)
			pool, err := c.Pool(t.Context(), poolA0) // Leaves a connection, on which Go retries more readily.
			must(t, err)
			must(t, ignore(sim.Inject(tc.fault)))
			if e := gke.AsError(resize(t, c, poolA0)); e == nil || e.Kind != tc.want || e.NotSent {
				t.Errorf("write: got %#v, want %v", e, tc.want)
			}
			if n := sim.Count(gkesim.Match{Writes: true}); n != 1 && tc.want != gke.Unauthenticated {
				t.Errorf("the write was sent %d times", n)
			}
			wantKind(t, tc.want, ignore(c.Pools(t.Context(), clusterA, gke.Fresh)))
			wantKind(t, tc.want, ignore(c.GroupSizes(t.Context(), pool.Groups, poll)))
		})
	}
}

func TestABusyClusterIsAskedOnce(t *testing.T) {
	for _, bare := range []bool{false, true} {
		sim, c, _ := simulated(t, 12, clusterA, clusterB)
		sim.Configure(gkesim.Ref{}, gkesim.Settings{BareConflicts: bare})
		must(t, sim.Busy(refOf(clusterA)))
		upgrade := sim.Operations(gkesim.Ref{})[0].Name
		for i := range 12 {
			if e := gke.AsError(resize(t, c, clusterA.Pool(fmt.Sprint("pool-", i)))); e == nil || e.Kind != gke.Busy || e.Blocker != upgrade {
				t.Errorf("got %#v, want Busy with %s", e, upgrade)
			}
		}
		must(t, resize(t, c, clusterB.Pool("pool-0")))
		want := map[gkesim.Method]int{gkesim.PoolsSetSize: 2, gkesim.OperationsGet: 1}
		if diff := cmp.Diff(want, sim.Counts(gkesim.Match{})); diff != "" {
			t.Errorf("-want, +got:\n%s", diff)
		}
	}
}

// BenchmarkPools lists 50 of the simulator's pools from memory, so that only
// the client's own work is timed.
func BenchmarkPools(b *testing.B) {
	_, c, _ := simulated(b, 50, clusterA)
	pools, err := c.Pools(b.Context(), clusterA, gke.Fresh)
	must(b, err)
	list := string(pools[0].JSON)
	for _, p := range pools[1:] {
		list += "," + string(p.JSON)
	}
	g := &google{routes: routes{}}
	g.on(listA, ok(`{"nodePools":[%s]}`, list))
	c.shared.transport = g
	for name, previous := range map[string][]*gke.Pool{"Unchanged": pools, "AllNew": nil} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(b, ignore(c.listPools(b.Context(), clusterA, previous)))
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*len(pools)), "µs/pool")
		})
	}
}
