package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

// supportedPolicies are all the combinations that crossplane-runtime accepts.
var supportedPolicies = [][]string{
	{},
	{"*"},
	{"Observe"},
	{"Observe", "Create"},
	{"Observe", "Update"},
	{"Observe", "Delete"},
	{"Observe", "LateInitialize"},
	{"Observe", "Create", "Update"},
	{"Observe", "Create", "Delete"},
	{"Observe", "Create", "LateInitialize"},
	{"Observe", "Update", "LateInitialize"},
	{"Observe", "Create", "Update", "Delete"},
	{"Observe", "Create", "Update", "LateInitialize"},
	{"Observe", "Create", "Delete", "LateInitialize"},
	{"Observe", "Create", "Update", "Delete", "LateInitialize"},
}

// A policyCase is one object, whose pool is either missing or has another maximum.
type policyCase struct {
	policies       []string
	orphan, exists bool
	pool           *harness.Object
}

func (c policyCase) allows(action string) bool {
	return slices.Contains(c.policies, action) || slices.Contains(c.policies, "*")
}

func (c policyCase) observed() bool { return c.allows("Observe") && (c.exists || c.allows("Create")) }

// deletes follows Crossplane: Orphan overrides "*", but not a Delete that is spelt out.
func (c policyCase) deletes() bool {
	return c.observed() && (slices.Contains(c.policies, "Delete") || c.allows("*") && !c.orphan)
}

func (c policyCase) wantWrites() (writes []gkesim.Method) {
	if !c.exists && c.allows("Create") {
		writes = append(writes, gkesim.PoolsCreate)
	}
	if c.exists && c.allows("Update") {
		writes = append(writes, gkesim.PoolsSetAutoscaling)
	}
	if c.deletes() && c.allows("Update") {
		// It makes GKE respect PodDisruptionBudgets.
		writes = append(writes, gkesim.PoolsUpdate)
	}
	if c.deletes() {
		writes = append(writes, gkesim.PoolsDelete)
	}
	return writes
}

func (c policyCase) waitDone() {
	switch {
	case len(c.policies) == 0:
		c.pool.WaitFor(harness.NotSynced.Because("ReconcilePaused"))
	case !c.observed() && len(c.policies) == 1:
		c.pool.WaitFor(harness.NotSynced.Saying("does not exist"))
	case !c.observed():
		c.pool.WaitFor(harness.Cond{Type: "Synced"})
	case c.exists && !c.allows("Update"):
		c.pool.WaitFor(harness.Ready, harness.Synced, harness.Drifted.Because("UpdatesNotAllowed"))
	default:
		c.pool.WaitSettled()
	}
}

func TestEveryManagementPolicy(t *testing.T) {
	t.Parallel()
	// Package policy has every combination in each scope and with Orphan. These show that its answer is used.
	some := [][]string{{}, {"*"}, {"Observe"}, {"Observe", "Create", "Update", "Delete"}}
	for name, tc := range map[string]struct {
		deletionPolicy string
		policies       [][]string
	}{"Delete": {"Delete", supportedPolicies}, "Orphan": {"Orphan", some}, "Namespaced": {"null", some}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			e.Namespaced = name == "Namespaced" // That scope has no deletionPolicy.
			cases := applyPolicyCases(e, tc.deletionPolicy, tc.policies)
			for _, c := range cases {
				c.waitDone()
			}
			e.NoWrites(3)

			for _, c := range cases {
				got := c.pool.Get()
				if lateInitialized := got.Has("spec.forProvider.project"); lateInitialized != (c.observed() && c.allows("LateInitialize")) {
					t.Errorf("%v, pool exists=%t: project was late-initialized=%t", c.policies, c.exists, lateInitialized)
				}
				if ready := got.Meets(harness.Ready) == nil; ready != c.observed() {
					t.Errorf("%v, pool exists=%t: Ready=%t", c.policies, c.exists, ready)
				}
				c.pool.Delete()
			}
			for _, c := range cases {
				c.pool.WaitGone()
				if got := harness.Calls(e.Sim.Writes(c.pool.Ref())).Methods(); !slices.Equal(got, c.wantWrites()) {
					t.Errorf("%v, pool exists=%t: GKE saw %v, want %v", c.policies, c.exists, got, c.wantWrites())
				}
				if _, left := e.Sim.Get(c.pool.Ref()); left != ((c.exists || c.allows("Create")) && !c.deletes()) {
					t.Errorf("%v, pool exists=%t: pool left in GKE=%t", c.policies, c.exists, left)
				}
			}
		})
	}
}

func applyPolicyCases(e *harness.Env, deletionPolicy string, combinations [][]string) (cases []policyCase) {
	for i, policies := range combinations {
		for _, exists := range []bool{false, true} {
			name := fmt.Sprintf("p%d-%t", i, exists)
			if exists {
				e.AddPool("${id}-"+name, `{initialNodeCount: 1, autoscaling: {enabled: true, minNodeCount: 1, maxNodeCount: 3}}`)
			}
			pool := e.NodePool(name, fmt.Sprintf(`
				managementPolicies: %s
				deletionPolicy: %s
				forProvider: {autoscaling: {minNodeCount: 1, maxNodeCount: 5}}`,
				strings.ReplaceAll(fmt.Sprintf("%q", policies), " ", ", "), deletionPolicy))
			cases = append(cases, policyCase{policies: policies, orphan: deletionPolicy == "Orphan", exists: exists, pool: pool})
		}
	}
	return cases
}

func TestUnsupportedPoliciesDoNothing(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := e.NodePool("web", `{managementPolicies: [Create, Delete], forProvider: {nodeCount: 1}}`)
	pool.WaitFor(harness.NotSynced.Saying("managementPolicies", "not supported"))
	e.WantWrites()

	pool.PatchSpec(`{managementPolicies: ["*"]}`)
	pool.WaitSettled()
	e.WantWrites(gkesim.PoolsCreate)
}

func TestImportByExternalName(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Namespaced)
	old := e.AddPool("old", `
		initialNodeCount: 4
		autoscaling: {enabled: true, minNodeCount: 2, maxNodeCount: 8}
		config: {machineType: e2-standard-2, labels: {team: a}}`)
	pool := e.NodePool("imported", `
		metadata: {annotations: {crossplane.io/external-name: old}}
		forProvider: {cluster: "${clusterPath}", nodeConfig: {machineType: e2-standard-2}}`)
	pool.WaitSettled()
	pool.Quiet()
	e.WantWrites()
	pool.Want("status.atProvider.id", "${clusterPath}/nodePools/old")
	pool.Want("status.atProvider.nodeConfig.labels", "{team: a}")
	pool.Want("status.atProvider.autoscaling.maxNodeCount", "8")
	pool.Want("status.capacity.nodes", "4")

	pool.PatchSpec(`{forProvider: {autoscaling: {minNodeCount: 2, maxNodeCount: 9}}}`)
	pool.WaitSettled()
	e.WantLive(old, "autoscaling.maxNodeCount", "9")
	pool.DeleteAndWait()
	e.WantWrites(gkesim.PoolsSetAutoscaling, gkesim.PoolsUpdate, gkesim.PoolsDelete)
	wantPools(t, e)
}

func TestPauseStopsEveryCall(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	const paused = "crossplane.io/paused"
	pool := e.NodePool("web", `{forProvider: {nodeCount: 1}}`)
	pool.WaitSettled()

	pool.Annotate(paused, "true")
	pool.PatchSpec(`{forProvider: {nodeCount: 2}}`)
	pool.WaitFor(harness.NotSynced.Because("ReconcilePaused"))
	e.WaitPolls(1) // A shared read that began before the pause may still be on its way.
	reads := len(e.Reads())
	e.NoWrites(3)
	if calls := e.Reads()[reads:]; len(calls) > 0 {
		t.Errorf("a paused pool was read:\n%s", calls)
	}

	pool.Annotate(paused, "false")
	pool.WaitSettled()
	wantNodes(t, e, pool, 2)

	pool.Annotate(paused, "true")
	pool.Delete()
	e.NoWrites(3)
	if !pool.Exists() {
		t.Fatal("a paused object lost its finalizer")
	}
	pool.Annotate(paused, "")
	pool.WaitGone()
	e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsSetSize, gkesim.PoolsUpdate, gkesim.PoolsDelete)
}
