package e2e

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/test/harness"
)

const (
	fleetClusters, fleetPoolsPerCluster = 4, 20
	fleetHopeless                       = 5
	fleetPoll                           = 2 * time.Second
)

// A fleet is 80 autoscaled pools in regional clusters, on a stack of its own.
type fleet struct {
	*harness.Env
	t *testing.T
	// pools are in order of cluster. The last few start with an image type that GKE refuses.
	pools []*harness.Object
	// outsider has a credential and a cluster of its own.
	outsider *harness.Object
	edits    int
}

func TestALargeFleet(t *testing.T) {
	t.Parallel()
	f := &fleet{t: t, Env: harness.Private(t, localstack.Options{}, harness.Location("us-central1"), harness.NoCluster)}
	// The parts share the fleet, since making it is most of the cost.
	f.build()
	f.hopelessCreatesBackOff()
	f.quietPollsAreCheap()
	f.changesAreSeenWithinTwoPolls()
	f.addOutsider()
	f.throttlingIsNotAbsence()
	f.hangsDelayNobodyElse()
}

func (f *fleet) cluster(i int) gkesim.Ref {
	return gkesim.Ref{Project: f.Project, Location: f.Location, Cluster: fmt.Sprint("c", i)}
}

func (f *fleet) ref(pool int) gkesim.Ref {
	return f.cluster(pool / fleetPoolsPerCluster).WithPool(f.pools[pool].Name)
}

func (f *fleet) firstHopeless() int { return fleetClusters*fleetPoolsPerCluster - fleetHopeless }

func (f *fleet) build() {
	for i := range fleetClusters * fleetPoolsPerCluster {
		cluster, image := f.cluster(i/fleetPoolsPerCluster).Cluster, "COS_CONTAINERD"
		if i%fleetPoolsPerCluster == 0 {
			f.AddCluster(cluster, f.Location)
		}
		if i >= f.firstHopeless() {
			image = "NO_SUCH_IMAGE"
		}
		f.pools = append(f.pools, f.NodePool(fmt.Sprint("p", i), fmt.Sprintf(
			`{forProvider: {project: "${project}", cluster: %s, autoscaling: {minNodeCount: 0, maxNodeCount: 3}, nodeConfig: {machineType: e2-medium, imageType: %s}}}`, cluster, image)))
		// Taking a pool over costs the API server half of what creating it does.
		if i < (fleetClusters-1)*fleetPoolsPerCluster {
			f.Must(f.Sim.AddPool(f.ref(i), f.Doc(`{autoscaling: {enabled: true, maxNodeCount: 3}, config: {machineType: e2-medium}}`)))
		}
	}
	f.Provider().Start(harness.Flags("--poll=" + fleetPoll.String()))
	for _, pool := range f.pools[:f.firstHopeless()] {
		pool.WaitSettled()
	}
}

func (f *fleet) hopelessCreatesBackOff() {
	const tries = 5
	for i := f.firstHopeless(); i < len(f.pools); i++ {
		f.pools[i].WaitFor(harness.NotSynced.Saying("NO_SUCH_IMAGE"))
		f.WaitUntil("the create was tried a few times", func() bool { return len(f.Sim.Writes(f.ref(i))) >= tries })
		// Each wait is twice the last, from a quarter of a poll, less a quarter for jitter.
		creates := f.Sim.Writes(f.ref(i))
		for n := 1; n < len(creates); n++ {
			if waited, least := creates[n].Time.Sub(creates[n-1].Time), min(fleetPoll/4<<(n-1), 15*fleetPoll)*2/3; waited < least {
				f.t.Errorf("create %d of %s came after %s, want at least %s", n+1, f.pools[i].Name, waited, least)
			}
		}
	}

	// A corrected spec does not sit out the back-off: the first pass to see it creates.
	corrected := f.firstHopeless()
	var created atomic.Int64
	defer f.Sim.Hook(gkesim.Match{Ref: f.ref(corrected), Method: gkesim.PoolsCreate}, func(gkesim.Phase, gkesim.Request) {
		created.Store(int64(f.pools[corrected].Polls()))
	})()
	const correction = `{forProvider: {nodeConfig: {imageType: COS_CONTAINERD}}}`
	f.pools[corrected].PatchSpec(correction)
	edited := f.pools[corrected].Polls()
	f.pools[corrected].WaitSettled()
	// A poll may start before the provider's cache has the edit.
	if passes := int(created.Load()) - edited; passes > 2 {
		f.t.Errorf("the corrected pool was created in pass %d after the edit, want at once", passes)
	}
	for _, pool := range f.pools[corrected+1:] {
		pool.PatchSpec(correction)
	}
	f.settle()
}

// settle waits until every pool is settled, and the last event has been written.
func (f *fleet) settle() {
	for _, pool := range f.pools {
		pool.WaitSettled()
	}
	f.WaitUntil("a poll passes without a Kubernetes write", func() bool {
		before := len(f.KubeRequests().Writes())
		f.waitPolls(1)
		return len(f.KubeRequests().Writes()) == before
	})
}

// waitPolls waits until every pool has had n more whole polls.
func (f *fleet) waitPolls(n int) {
	var before []int
	for _, pool := range f.pools {
		before = append(before, pool.Polls())
	}
	for i, pool := range f.pools {
		f.WaitUntil(pool.Name+" is polled", func() bool { return pool.Polls() > before[i]+n })
	}
}

func (f *fleet) quietPollsAreCheap() {
	// The empty match counts token requests too.
	started, cloud, kube := time.Now(), f.Sim.Counts(gkesim.Match{}), len(f.KubeRequests())
	f.waitPolls(6)
	made, total := f.Sim.Counts(gkesim.Match{}), 0
	polls := float64(time.Since(started)) / float64(fleetPoll)
	for method := range made {
		made[method] -= cloud[method]
		total += made[method]
	}
	cost := float64(total) / polls / float64(len(f.pools))
	f.t.Logf("%.3f cloud requests per pool and poll, over %.1f polls: %v", cost, polls, made)
	// A poll may have begun just before the count.
	const zones = 3
	lists, pages, most := made[gkesim.PoolsList], made[gkesim.GroupsList], int(math.Ceil(polls))+1
	if lists == 0 || pages == 0 || lists > fleetClusters*most || pages > zones*most || total-lists-pages > most/2 {
		f.t.Error("want, for each poll, one list for each cluster, one page for each zone, and nothing else that repeats")
	}
	// With no request at all, none can grow with the fleet. Watches are renewed now and then.
	requests := f.KubeRequests()[kube:].Where(func(r localstack.KubeRequest) bool { return r.Verb != "watch" && r.Resource != "leases" })
	if len(requests) > 0 {
		f.t.Errorf("quiet polls made Kubernetes requests: %v, first %s", requests.ByVerb(), requests[0])
	}
}

func (f *fleet) changesAreSeenWithinTwoPolls() {
	for i, change := range []struct {
		name string
		make func(gkesim.Ref) error
		seen func(*harness.Object)
	}{
		{"a new size", func(r gkesim.Ref) error { return f.Sim.Autoscale(r, 2) }, func(o *harness.Object) { o.WaitValue("status.capacity.nodes", "6") }},
		{"a new version", func(r gkesim.Ref) error { return f.Sim.AutoUpgrade(r, "1.33.9-gke.1") }, func(o *harness.Object) { o.WaitValue("status.atProvider.version", "1.33.9-gke.1") }},
		{"a deletion", f.Sim.Delete, func(o *harness.Object) { o.WaitEvent("Deleted in GKE") }},
	} {
		pool := f.pools[i]
		var reported atomic.Int64
		unhook := f.HookKube(localstack.KubeHook{Before: func(r localstack.KubeRequest) int {
			if r.Name == pool.Name && r.Subresource == "status" {
				reported.CompareAndSwap(0, int64(pool.Polls()))
			}
			return 0
		}})
		// Just after a poll is the worst time.
		pool.WaitPolls(0)
		f.Must(change.make(f.ref(i)))
		changed := pool.Polls()
		change.seen(pool)
		unhook()
		if polls := int(reported.Load()) - changed; reported.Load() == 0 || polls > 2 {
			f.t.Errorf("%s reached status in poll %d, want within two", change.name, polls)
		}
		pool.WaitSettled()
	}
}

func (f *fleet) addOutsider() {
	credentialsSecret(f.Env, "outsider", googleKey(f.Env, "outsider"))
	credentialsConfig(f.Env, "outsider", credentialsIn("Secret", "outsider"))
	f.AddCluster(f.ClusterName, f.Location)
	f.outsider = credentialsPool(f.Env, "outsider")
	f.outsider.WaitSettled()
}

// edit changes a pool's label, and waits until GKE has it.
func (f *fleet) edit(pool *harness.Object, ref gkesim.Ref) {
	f.edits++
	value := fmt.Sprint("v", f.edits)
	pool.PatchSpec(`{forProvider: {nodeConfig: {labels: {edit: ` + value + `}}}}`)
	f.WaitLive(ref, "config.labels.edit", value)
}

func (f *fleet) throttlingIsNotAbsence() {
	lift := f.Inject(gkesim.Fault{Match: gkesim.Match{Identity: localstack.Identity, Reads: true}, Status: http.StatusTooManyRequests})
	f.pools[0].WaitFor(harness.NotSynced)
	f.edit(f.outsider, f.outsider.Ref())
	writes := len(f.Writes())
	f.waitPolls(2)
	for _, pool := range f.pools {
		if s := pool.Get(); s.Meets(harness.Ready) != nil || !s.Has("status.atProvider.id") {
			f.t.Fatalf("a 429 made %s look missing: %s", pool.Name, s.String("status.conditions"))
		}
	}

	// Now only some clusters are in trouble, and another on the same credential is served.
	f.Inject(gkesim.Fault{Match: gkesim.Match{Ref: f.cluster(0)}, Status: http.StatusTooManyRequests})
	f.Inject(gkesim.Fault{Match: gkesim.Match{Ref: f.cluster(1)}, Status: http.StatusServiceUnavailable})
	lift()
	last := len(f.pools) - 1
	f.edit(f.pools[last], f.ref(last))
	if got := f.Writes()[writes:]; len(got) != 1 {
		f.t.Errorf("want only the edit's write, got:\n%s", got)
	}
	f.pools[0].WaitFor(harness.NotSynced)
	f.Sim.ClearFaults(f.Scope())
	f.settle()
}

// hangsDelayNobodyElse leaves more pools without an answer than there are workers.
// If they held those, nothing could move until a request timed out and was repeated.
func (f *fleet) hangsDelayNobodyElse() {
	last := len(f.pools) - 1
	var lists []gkesim.Match
	for i := range fleetClusters - 1 {
		lists = append(lists, gkesim.Match{Ref: f.cluster(i), Method: gkesim.PoolsList})
	}
	for _, c := range []struct {
		hanging []gkesim.Match
		pool    *harness.Object
		ref     gkesim.Ref
	}{
		{lists, f.pools[last], f.ref(last)},
		{[]gkesim.Match{{Method: gkesim.AuthToken, Identity: localstack.Identity}}, f.outsider, f.outsider.Ref()},
	} {
		f.Provider().Stop()
		var ids []int
		for _, match := range c.hanging {
			id, err := f.Sim.Inject(gkesim.Fault{Match: match, Kind: gkesim.FaultHang})
			f.Must(err)
			ids = append(ids, id)
		}
		// This poll gives requests their longest time-out. The rate is also the number of workers.
		f.Provider().Start(harness.Flags("--poll=1m", fmt.Sprint("--max-reconcile-rate=", 2*fleetPoolsPerCluster)))
		f.WaitUntil("the requests hang", func() bool { return !slices.ContainsFunc(ids, func(id int) bool { return f.Sim.Fired(id) == 0 }) })
		f.edit(c.pool, c.ref)
		for i, id := range ids {
			if sent := f.Sim.Fired(id); sent != 1 {
				f.t.Errorf("%s was sent %d times before another pool's edit reached GKE, want once", c.hanging[i].Method, sent)
			}
			f.Sim.Remove(id)
		}
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	retryAfter := max(3*time.Second, 4*harness.Poll)
	for _, method := range []gkesim.Method{gkesim.PoolsList, gkesim.PoolsCreate, gkesim.OperationsGet, gkesim.GroupsList} {
		t.Run(string(method), func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			match := gkesim.Match{Ref: e.Scope(), Method: method}
			e.Inject(gkesim.Fault{Match: match, Status: http.StatusTooManyRequests, RetryAfter: retryAfter, Count: 1})
			pool := e.NodePool("web", `{forProvider: {nodeCount: 1}}`)
			e.WaitUntil("the call is repeated", func() bool { return e.Sim.Count(match) > 1 })
			calls := e.Sim.Requests(match)
			if waited := calls[1].Time.Sub(calls[0].Time); waited < retryAfter {
				t.Errorf("the call was repeated after %s, want at least %s", waited, retryAfter)
			}
			pool.WaitSettled()
		})
	}
}

func TestAThrottledClusterDelaysNoOther(t *testing.T) {
	t.Parallel()
	for name, match := range map[string]gkesim.Match{"Reads": {Reads: true}, "Writes": {Writes: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			match.Ref = e.AddCluster("throttled", e.Location)
			// Longer than any test waits.
			e.Inject(gkesim.Fault{Match: match, Status: http.StatusTooManyRequests, RetryAfter: 15 * time.Minute})
			e.NodePool("held", `{forProvider: {cluster: throttled, nodeCount: 1}}`)
			e.WaitUntil("the cluster is throttled", func() bool { return e.Sim.Count(match) > 0 })

			e.NodePool("web", `{forProvider: {nodeCount: 1}}`).WaitSettled()
			if calls := e.Sim.Count(match); calls != 1 {
				t.Errorf("the throttled cluster got %d such calls, want no more after the first", calls)
			}
		})
	}
}

func TestWritesAreLimitedPerChargedProject(t *testing.T) {
	const perMinute, burst, pools = 10, 2, 16
	e, other := harness.New(t), harness.New(t)
	e.Provider().Restart(harness.Flags(fmt.Sprint("--max-write-rate=", perMinute)))
	started := time.Now()
	for i := range pools {
		e.NodePool(fmt.Sprint("p", i), `{forProvider: {nodeCount: 1}}`)
	}
	e.WaitUntil("the burst is spent", func() bool { return len(e.Writes()) >= burst })

	// This key's account is in the other project, so its writes are charged there.
	credentialsSecret(other, "key", googleKey(other, "web"))
	credentialsConfig(other, "web", credentialsIn("Secret", "key"))
	credentialsPool(other, "web").WaitSettled()
	if len(e.Writes()) == pools {
		t.Error("the other project's pool came last, as if it had queued with these")
	}
	e.WaitUntil("a write follows the burst", func() bool { return len(e.Writes()) > burst })
	for i, write := range e.Writes() {
		if after, least := write.Time.Sub(started), time.Duration(i+1-burst)*time.Minute/perMinute; after < least {
			t.Errorf("write %d came after %s, want at least %s", i+1, after, least)
		}
	}
}
