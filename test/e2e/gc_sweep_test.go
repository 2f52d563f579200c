package e2e

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/test/harness"
)

func TestSweepModesAndFailedLists(t *testing.T) {
	e := harness.New(t)
	provider := e.Provider()
	stamped, stampedEntry := gcPool(t, e, "stamped", gcOptedIn)
	plain, plainEntry := gcPool(t, e, "plain", gcPlain)

	provider.Restart(gcFlags("off", "100ms"))
	gcForgetOtherTests(t, e)
	gcLose(t, e, stamped)
	gcLose(t, e, plain)
	e.WaitPolls(4)
	stampedEntry.Want("data.verdict", "null")
	if _, found := e.Metrics().Sum("provider_gke_orphaned_node_pools"); found {
		t.Error("--gc=off still has the gauge")
	}

	// With an hour between sweeps, only the one at start can find these.
	provider.Restart(gcFlags("report", "1h"))
	gcWaitVerdict(stampedEntry, "without --gc=delete")
	gcWaitVerdict(plainEntry, "created without the annotation")
	e.WaitMetric(2, "provider_gke_orphaned_node_pools")

	provider.Stop()
	remove := e.HookKube(localstack.KubeHook{Before: func(r localstack.KubeRequest) int {
		if r.Verb == "list" && r.Resource == "nodepools" && r.Group == "container.gcp.m.upbound.io" {
			return 500
		}
		return 0
	}})
	provider.Start(gcFlags("delete", "300ms"))
	gcWantNoDeletion(t, e)
	if n, _ := e.Metrics().Sum("provider_gke_failed_sweeps_total"); n < 3 {
		t.Errorf("%v sweeps are counted as failed, want every one", n)
	}

	remove()
	stampedEntry.WaitGone()
	e.WaitMetric(1, "provider_gke_collected_node_pools_total")
	e.WaitMetric(1, "provider_gke_orphaned_node_pools")
	if diff := cmp.Diff([]gkesim.Ref{plain.Ref()}, e.Sim.Pools(e.Scope())); diff != "" {
		t.Errorf("pools: -want +got:\n%s", diff)
	}
}

func TestSweepDeletesAtMostFivePerInterval(t *testing.T) {
	e := harness.New(t)
	var pools []*harness.Object
	for i := range 7 {
		pools = append(pools, e.NodePool(fmt.Sprint("p", i), gcOptedIn))
	}
	for _, pool := range pools {
		pool.WaitSettled()
	}
	bystander, bystanderEntry := gcPool(t, e, "bystander", gcPlain)
	e.Provider().Stop()
	for _, pool := range pools {
		pool.Strip()
	}
	e.Provider().Start(gcFlags("delete", "1h"))
	e.WaitMetric(5, "provider_gke_collected_node_pools_total")

	// The sweep that this sets off comes after every deadline, and reaches the newest entry last.
	e.WaitPolls(4)
	gcLose(t, e, bystander)
	gcWaitVerdict(bystanderEntry, "Kept")
	if n := len(e.Writes().Of(gkesim.PoolsDelete)); n != 5 {
		t.Errorf("%d pools were deleted, want 5", n)
	}
}

func TestSweepDeletesNothingWhileACRDIsMissing(t *testing.T) {
	t.Parallel()
	e := harness.Private(t, localstack.Options{WithoutCRDs: []string{"nodepools.container.gcp.m.upbound.io"}})
	e.Provider().Start(gcFlags("delete", "300ms"))
	pool, entry := gcPool(t, e, "web", gcOptedIn)

	conflictingOwner := gcClaimant(e, "rival", pool, false, `forProvider: {nodeCount: 2}`)
	conflictingOwner.WaitFor(harness.NotSynced.Saying(`NodePool "` + pool.Name + `"`))
	conflictingOwner.DeleteAndWait()

	gcLose(t, e, pool)
	gcWaitVerdict(entry, "the CRD of NodePool.container.gcp.m.upbound.io is missing")
	gcWantNoDeletion(t, e)
}

func TestSweepWithDeletionOn(t *testing.T) {
	harness.New(t).Provider().Restart(gcFlags("delete", "500ms"))
	run := func(name string, test func(*testing.T, *harness.Env)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, harness.New(t))
		})
	}
	run("Collected", gcTestCollected)
	run("EntryOfAPoolThatIsGone", func(t *testing.T, e *harness.Env) {
		pool, entry := gcPool(t, e, "web", gcPlain)
		gcLose(t, e, pool)
		gcWaitVerdict(entry, "Kept")
		e.Must(e.Sim.Delete(pool.Ref()))
		entry.WaitGone()
	})
	run("RefusedDeletion", func(t *testing.T, e *harness.Env) {
		pool, entry := gcPool(t, e, "web", gcOptedIn)
		allow := e.Inject(gkesim.Fault{Match: gkesim.Match{Method: gkesim.PoolsDelete}, Kind: gkesim.FaultDenied})
		gcLose(t, e, pool)
		gcWaitVerdict(entry, "the last attempt failed")
		e.WantLive(pool.Ref(), "nodeDrainConfig.respectPdbDuringNodePoolDeletion", "true")
		allow()
		entry.WaitGone()
		if pools := e.Sim.Pools(e.Scope()); len(pools) > 0 {
			t.Errorf("the entry is gone and %v is not", pools)
		}
	})
	run("NeverOurs", func(t *testing.T, e *harness.Env) {
		e.AddPool("${id}-old", `{initialNodeCount: 2, config: {resourceLabels: {provider-gke-owner: elsewhere}}}`)
		adopter := e.NodePool("old", gcOptedIn)
		adopter.WaitSettled()
		gcLose(t, e, adopter)
		gcWantNoDeletion(t, e)
		if entries := gcEntries(t, e); len(entries) > 0 {
			t.Errorf("a pool that we did not create has an entry: %v", entries)
		}
	})
	run("Replacement", gcTestReplacement)
	for name, tc := range gcKeptCases {
		run("Kept/"+name, func(t *testing.T, e *harness.Env) {
			pool, entry := gcPool(t, e, "web", gcOptedIn)
			tc.before(t, e, pool, entry)
			gcLose(t, e, pool)
			gcWaitVerdict(entry, tc.verdict)
			gcWantNoDeletion(t, e)
		})
	}
	for name, damage := range map[string]string{"NewerFormat": `{format: "2"}`, "MissingKey": `{paused: null}`, "OtherPool": `{pool: other}`} {
		run("Unreadable/"+name, func(t *testing.T, e *harness.Env) {
			pool, entry := gcPool(t, e, "web", gcOptedIn)
			entry.Patch(`{data: ` + damage + `}`)
			version := entry.Get().String("metadata.resourceVersion")
			entry.WaitEvent("Warning UnreadableLedgerEntry")
			gcLose(t, e, pool)
			gcWantNoDeletion(t, e)
			entry.Want("metadata.resourceVersion", `"`+version+`"`)
			if n, _ := e.Metrics().Sum("provider_gke_unreadable_ledger_entries"); n < 1 || entry.CountEvents("Unreadable") != 1 {
				t.Errorf("the gauge is %v and there are %d events, want one", n, entry.CountEvents("Unreadable"))
			}
		})
	}
	for name, tc := range map[string]gcInterleaving{
		"DuringTheLastRead":             {namespaced: true},
		"PausedDuringTheLastRead":       {paused: true},
		"AfterTheLastList":              {afterList: true},
		"PausedElsewhereAfterTheList":   {afterList: true, paused: true, namespaced: true},
		"DismissedDuringTheLastReading": {dismiss: true},
	} {
		run("Reappears/"+name, tc.test)
	}
}

func gcTestCollected(t *testing.T, e *harness.Env) {
	e.Namespaced = true
	// The waiver leaves the deletion as the only operation for the simulator to hold.
	pool, entry := gcPool(t, e, "web", `{metadata: {annotations: {provider-gke/collect: "true"}},
		forProvider: {nodeCount: 2, nodeDrainConfig: [{respectPdbDuringNodePoolDeletion: false}]}}`)
	neighbour, _ := gcPool(t, e, "neighbour", gcOptedIn)
	e.WantLive(pool.Ref(), gcStamp, `"`+entry.Get().String("data.nonce")+`"`)
	// The same name in another cluster is another pool.
	e.AddCluster("other", e.Location)
	gcClaimant(e, "namesake", pool, true, `forProvider: {cluster: other}`)

	e.Sim.Hold(e.Scope())
	lost := time.Now()
	gcLose(t, e, pool)
	entry.WaitEvent("OrphanedNodePool", "Will be deleted after")
	entry.WaitEvent("Normal CollectedNodePool")
	gcWaitVerdict(entry, "Being deleted")
	e.WaitPolls(3)
	e.Sim.Release(e.Scope())
	entry.WaitGone()
	terminal{t, e}.want("history", 0, `sweep/\S+ +Delete started .*pool `+pool.Ref().Path()+`; its owner`)

	deletions := e.Writes().Of(gkesim.PoolsDelete)
	if len(deletions) != 1 || deletions[0].Time.Sub(lost) < gcGrace {
		t.Errorf("want one deletion, a grace period after %s; got %+v", lost, deletions)
	}
	if diff := cmp.Diff([]gkesim.Ref{neighbour.Ref()}, e.Sim.Pools(e.Scope())); diff != "" {
		t.Errorf("pools: -want +got:\n%s", diff)
	}
}

func gcTestReplacement(t *testing.T, e *harness.Env) {
	pool, _ := gcPool(t, e, "web", gcOptedIn)
	pool.PatchSpec(`{disruption: {replacePolicy: CreateBeforeDelete, budgets: [{nodes: "0"}]}, forProvider: {nodeConfig: {spot: true}}}`)
	pool.WaitValue("status.replacement.step", "WaitingForBudget")
	gcWantNoDeletion(t, e)

	// Rebuilt from Git, the object knows nothing of the successor's name.
	rebuilt := gcClaimant(e, "rebuilt", pool, true, `forProvider: {nodeCount: 2}`)
	gcLose(t, e, pool)
	entries := gcEntries(t, e)
	if len(entries) != 2 {
		t.Fatalf("want an entry for each member, got %v", entries)
	}
	for _, entry := range entries {
		gcWaitVerdict(e.Object("v1", "ConfigMap", entry.Namespace, entry.Name), rebuilt.Name+`" may point at it`)
	}
	gcWantNoDeletion(t, e)

	rebuilt.Strip()
	e.WaitUntil("both members are collected", func() bool { return len(e.Sim.Pools(e.Scope())) == 0 })
}

// gcKeptCases each change one thing about a pool that would be collected.
var gcKeptCases = map[string]struct {
	before  func(t *testing.T, e *harness.Env, pool, entry *harness.Object)
	verdict string
}{
	"ConsentWithdrawn": {
		func(_ *testing.T, _ *harness.Env, pool, _ *harness.Object) { pool.Annotate("provider-gke/collect", "") },
		"no longer had the annotation",
	},
	"Orphan": {
		func(_ *testing.T, _ *harness.Env, pool, _ *harness.Object) {
			pool.PatchSpec(`{deletionPolicy: Orphan}`)
		},
		"policies did not allow deletion",
	},
	"NoDeletePolicy": {
		func(_ *testing.T, _ *harness.Env, pool, _ *harness.Object) {
			pool.PatchSpec(`{managementPolicies: [Observe, Create, Update]}`)
		},
		"policies did not allow deletion",
	},
	"Paused": {
		func(_ *testing.T, _ *harness.Env, pool, entry *harness.Object) {
			pool.Annotate("crossplane.io/paused", "true")
			entry.WaitValue("data.paused", `"true"`)
		},
		"was paused",
	},
	"AnotherNonce": {
		func(_ *testing.T, e *harness.Env, pool, _ *harness.Object) {
			e.ChangeInGKE(pool.Ref(), `{config: {resourceLabels: {provider-gke-owner: another-control-plane}}}`)
		},
		"is not the one in this entry",
	},
	"StampRemoved": {
		func(_ *testing.T, e *harness.Env, pool, _ *harness.Object) {
			e.ChangeInGKE(pool.Ref(), `{config: {resourceLabels: {provider-gke-owner: null}}}`)
		},
		"is not the one in this entry",
	},
	"FromABackup": {
		func(t *testing.T, e *harness.Env, _, entry *harness.Object) {
			backup := entry.Get().Unstructured()
			entry.DeleteAndWait()
			backup.SetResourceVersion("")
			e.Must(e.Client.Create(t.Context(), backup))
		},
		"restored from a backup",
	},
	"ProviderConfigGone": {
		func(_ *testing.T, e *harness.Env, pool, _ *harness.Object) {
			e.Object("gcp.upbound.io/v1beta1", "ProviderConfig", "", e.ID).Strip()
			pool.WaitFor(harness.NotSynced)
		},
		"cannot be read",
	},
	"Denied": {
		func(_ *testing.T, e *harness.Env, _, _ *harness.Object) {
			e.Inject(gkesim.Fault{Match: gkesim.Match{Method: gkesim.PoolsGet}, Kind: gkesim.FaultDenied})
		},
		"cannot be read",
	},
	"ClaimantWaitsForAReference": {
		func(_ *testing.T, e *harness.Env, pool, _ *harness.Object) {
			e.Namespaced = true
			gcClaimant(e, "new", pool, false, `forProvider: {clusterRef: {name: later}}`)
		},
		"may point at it",
	},
	"ClaimantGivesTheProjectNumber": {
		func(_ *testing.T, e *harness.Env, pool, _ *harness.Object) {
			gcClaimant(e, "new", pool, true, `forProvider: {project: "123456789012"}`)
		},
		"may point at it",
	},
}

// A gcInterleaving halts the sweep within its last checks before a deletion,
// and brings the pool's object back at that moment.
type gcInterleaving struct{ afterList, paused, namespaced, dismiss bool }

func (tc gcInterleaving) test(t *testing.T, e *harness.Env) {
	pool, entry := gcPool(t, e, "web", gcOptedIn)
	var (
		mu      sync.Mutex
		reads   int
		armed   bool
		due     bool
		halted  atomic.Bool
		reached = make(chan struct{})
		resume  = make(chan struct{})
	)
	release := sync.OnceFunc(func() { close(resume) })
	defer release()
	// A sweep lists the objects and reads the pool. To delete it, it reads it a
	// second time and lists again.
	count := func(isList bool) {
		mu.Lock()
		defer mu.Unlock()
		if !isList && armed {
			reads++
		}
		due = due || (reads == 2 && isList == tc.afterList)
		if isList {
			reads = 0
		}
	}
	haltIfDue := func() {
		mu.Lock()
		halt := due
		mu.Unlock()
		if halt && !halted.Swap(true) {
			close(reached)
			<-resume
		}
	}
	t.Cleanup(e.Sim.Hook(gkesim.Match{Ref: e.Scope(), Method: gkesim.PoolsGet}, func(phase gkesim.Phase, _ gkesim.Request) {
		if phase == gkesim.After {
			count(false)
			if !tc.afterList {
				haltIfDue()
			}
		}
	}))
	// Lists are counted on the way in, since another case may hold one on its way out.
	onList := func(do func()) func(localstack.KubeRequest) int {
		return func(r localstack.KubeRequest) int {
			if r.Verb == "list" && r.Resource == "nodepools" && r.Group == "container.gcp.m.upbound.io" {
				do()
			}
			return 0
		}
	}
	hook := localstack.KubeHook{Before: onList(func() { count(true) })}
	if tc.afterList {
		hook.After = onList(haltIfDue)
	}
	e.HookKube(hook)
	mu.Lock()
	armed = true
	mu.Unlock()
	gcLose(t, e, pool)
	e.WaitUntil("the sweep is about to delete", func() bool {
		select {
		case <-reached:
			return true
		default:
			return false
		}
	})
	gcWaitVerdict(entry, "Will be deleted")

	if tc.dismiss {
		entry.Delete()
	} else {
		e.Namespaced = tc.namespaced
		back := gcClaimant(e, "back", pool, tc.paused, `forProvider: {nodeCount: 2}`)
		if tc.afterList {
			// From here on, only the provider's watch can tell it.
			e.WaitUntil("the provider has seen the object", func() bool { return back.Passes() > 0 })
		}
	}
	release()
	gcWantNoDeletion(t, e)
}
