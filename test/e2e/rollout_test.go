package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/test/harness"
)

const canaryThenProd = `stages: [{name: canary, selector: {matchLabels: {env: canary}}}, {name: prod}]`

var (
	rolloutBlocked   = harness.Drifted.Because("RolloutBlocked")
	awaitingApproval = harness.Drifted.Because("AwaitingApproval")
	newMachineID     = manifest.ChangeID("nodeConfig.machineType", newMachine)
)

// rolloutPolicy applies a policy over the test's members, and waits until it is in force.
func rolloutPolicy(e *harness.Env, name, spec string) *harness.Object {
	policy := e.Apply(`{apiVersion: fleet.provider-gke.dev/v1alpha1, kind: RolloutPolicy, metadata: {name: "${id}-` + name + `"},
		spec: {selector: {matchLabels: {fleet: "${id}"}}, ` + spec + `}}`)
	policy.WaitValue("status.observedGeneration", policy.Get().String("metadata.generation"))
	return policy
}

// members applies a pool for each name, whose env is the name less its digits.
func members(e *harness.Env, more string, names ...string) (pools []*harness.Object) {
	for _, name := range names {
		pools = append(pools, e.NodePool(name, `{metadata: {labels: {fleet: "${id}", env: `+strings.TrimRight(name, "0123456789")+`}},
			forProvider: {nodeCount: 2, nodeConfig: {machineType: `+oldMachine+`}}, `+more+`}`))
	}
	for _, pool := range pools {
		pool.WaitSettled()
	}
	return pools
}

func waitRolling(pool *harness.Object) { pool.WaitValue("status.roll.state", "Running") }

func waitMachine(e *harness.Env, machine string, pools ...*harness.Object) {
	for _, pool := range pools {
		e.WaitLive(pool.Ref(), "config.machineType", machine)
		pool.WaitSettled()
	}
}

func TestOnePoolInAClusterAtATime(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(t *testing.T, e *harness.Env) {
		policy := rolloutPolicy(e, "one", `namespaces: ["${namespace}"], budgets: [{rolls: "1", per: cluster}]`)
		e.AddCluster("other", e.Location)
		elsewhere := e.NodePool("far", `{metadata: {labels: {fleet: "${id}"}}, forProvider: {cluster: other, nodeCount: 1}}`)
		pools := members(e, "", "a", "b", "c")
		elsewhere.WaitSettled()
		e.Sim.Hold(e.Scope())
		setMachine(pools[0], newMachine)
		waitRolling(pools[0])
		for _, pool := range pools[1:] {
			setMachine(pool, newMachine)
			pool.WaitFor(rolloutBlocked.Saying(policy.Name, "spec.budgets[0]"), harness.Synced, harness.Cond{Type: "Reconciling", Status: "True"})
		}
		setMachine(elsewhere, newMachine)
		waitRolling(elsewhere)
		policy.WaitValue("status.progress", "nodeConfig.machineType 0/4")
		e.WaitMetric(2, "provider_gke_rollout_waiting", "policy="+policy.Name)
		e.WaitMetric(1, "provider_gke_node_pool_held", "object_name="+pools[1].Name)
		if table := e.Kubectl("get", "rolloutpolicies", policy.Name); !strings.Contains(strings.Join(strings.Fields(table), " "), "Rolling 4 2 2 nodeConfig.machineType 0/4") {
			t.Errorf("kubectl get shows\n%s", table)
		}

		// Growth and in-place edits never wait.
		pools[1].PatchSpec(`{forProvider: {nodeCount: 3}}`)
		e.WaitUntil("the pool is resized", func() bool { return len(e.Writes().Of(gkesim.PoolsSetSize)) == 1 })

		// Neither a lost status nor a quiet wait lets a second one go.
		policy.PatchStatus(`{observedGeneration: null, slots: null, changes: null}`)
		policy.WaitValue("status.slots[0].state", "Running")
		version := policy.Get().String("metadata.resourceVersion")
		e.NoWrites(3)
		policy.Want("metadata.resourceVersion", `"`+version+`"`)

		e.Sim.Release(e.Scope())
		waitMachine(e, newMachine, pools...)
		policy.WaitValue("status.state", "Idle")
		policy.WaitEvent("ChangeComplete", newMachineID)
	})
}

func TestAPercentageFollowsTheAutoscaler(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	policy := rolloutPolicy(e, "tenth", `budgets: [{nodes: 10%}]`)
	scaled := e.NodePool("scaled", `{metadata: {labels: {fleet: "${id}"}}, forProvider: {initialNodeCount: 2, autoscaling: {minNodeCount: 1, maxNodeCount: 50}}}`)
	pool := e.NodePool("wide", `{metadata: {labels: {fleet: "${id}"}},
		forProvider: {nodeCount: 2, nodeConfig: {machineType: `+oldMachine+`}, upgradeSettings: {maxSurge: 0, maxUnavailable: 2}}}`)
	scaled.WaitSettled()
	pool.WaitSettled()
	setMachine(pool, newMachine)
	pool.WaitFor(rolloutBlocked.Saying(policy.Name, "allows 1 node out"))
	e.NoWrites(2)

	e.Must(e.Sim.Autoscale(scaled.Ref(), 18))
	waitMachine(e, newMachine, pool)
}

func TestAChangeNeedsProofOrApproval(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	policy := rolloutPolicy(e, "web", `stages: [{name: canary, selector: {matchLabels: {env: canary}}, soak: 1h}, {name: prod}]`)
	pools := members(e, "", "canary", "prod")
	canary, prod := pools[0], pools[1]

	// Prod's edit comes first, and the canary's silence proves nothing.
	setMachine(prod, newMachine)
	prod.WaitFor(awaitingApproval.Saying("no member of stage canary", newMachineID), harness.Synced, harness.Cond{Type: "Stalled", Status: "True"})
	setMachine(canary, newMachine)
	prod.WaitFor(rolloutBlocked.Saying("soaks in stage canary until"))
	policy.WaitValue("status.changes[0].state", "Soaking")
	e.WantWrites(create, create, update)

	e.Must(e.Sim.SetStatus(canary.Ref(), "ERROR", "the nodes do not register"))
	prod.WaitFor(rolloutBlocked.Saying("halted"))
	e.Must(e.Sim.SetStatus(canary.Ref(), "RUNNING", ""))
	policy.Patch(`{spec: {stages: [{name: canary, selector: {matchLabels: {env: canary}}, soak: 2s}, {name: prod}]}}`)
	waitMachine(e, newMachine, prod)
	policy.WaitEvent("StageStarted", "canary")
	policy.WaitEvent("StageStarted", "prod")

	// Going back skips the stages.
	setMachine(prod, oldMachine)
	waitMachine(e, oldMachine, prod)

	// An approval is for one value, and waives no pause.
	setMachine(prod, "e2-standard-8")
	policy.Patch(`{spec: {approved: [{stage: prod, change: "` + newMachineID + `"}]}}`)
	policy.WaitEvent("spec.approved[0] has no effect")
	prod.WaitFor(awaitingApproval)
	policy.Patch(`{spec: {paused: true, approved: [{stage: prod, change: "` + manifest.ChangeID("nodeConfig.machineType", "e2-standard-8") + `"}]}}`)
	prod.WaitFor(rolloutBlocked.Saying("paused"))
	policy.Patch(`{spec: {paused: false}}`)
	waitMachine(e, "e2-standard-8", prod)
}

func TestACanaryThatFailsHaltsItsChangeAndIsReverted(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	policy := rolloutPolicy(e, "web", `budgets: [{rolls: "1"}], `+canaryThenProd)
	pools := members(e, "disruption: {maxRollAttempts: 1}", "canary1", "canary2", "prod")
	e.Sim.Hold(pools[0].Ref())
	setMachine(pools[0], newMachine)
	waitRolling(pools[0])
	for _, pool := range pools[1:] {
		setMachine(pool, newMachine)
		pool.WaitFor(rolloutBlocked)
	}
	e.Sim.Advance(pools[0].Ref(), 1)
	e.Sim.Fail(pools[0].Ref(), stockOut)
	e.Sim.Release(pools[0].Ref())
	for _, pool := range pools[1:] {
		pool.WaitFor(rolloutBlocked.Saying("halted"), harness.Cond{Type: "Stalled", Status: "True"})
	}
	policy.WaitEvent("ChangeHalted", pools[0].Name)
	e.WaitMetric(1, "provider_gke_rollout_changes", "policy="+policy.Name, "state=Halted")

	// No other change is halted, and it travels without the halted one.
	pools[1].PatchSpec(`{forProvider: {nodeConfig: {imageType: UBUNTU_CONTAINERD}}}`)
	e.WaitLive(pools[1].Ref(), "config.imageType", "UBUNTU_CONTAINERD")
	e.WantLive(pools[1].Ref(), "config.machineType", oldMachine)

	// The commit is reverted, and the policy pruned. The revert reaches the failed pool first.
	policy.Delete()
	setMachine(pools[0], oldMachine)
	waitMachine(e, oldMachine, pools[0])
	policy.WaitFor(harness.NotReady.Saying("To force it away"))
	policy.PatchStatus(`{observedGeneration: null, halts: null, changes: null}`)
	policy.WaitValue("status.halts[0].failures[0].name", pools[0].Name)
	pools[1].WaitFor(rolloutBlocked.Saying("halted"))

	setMachine(pools[1], oldMachine)
	setMachine(pools[2], oldMachine)
	waitMachine(e, oldMachine, pools...)
	policy.WaitGone()
	e.WantWrites(create, create, create, update, update, rollback)
}

func TestTheQuarterlyUpgrade(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Namespaced)
	envs := []string{"dev", "staging", "prod"}
	rolloutPolicy(e, "upgrade", `namespaces: ["${namespace}"], stages: [{name: dev, selector: {matchLabels: {env: dev}}, soak: 1s}, {name: staging, selector: {matchLabels: {env: staging}}}, {name: prod}]`)
	var clusters, pools []*harness.Object
	for _, env := range envs {
		e.AddCluster(e.ID+"-"+env, e.Location)
		labels := `metadata: {labels: {fleet: "${id}", env: ` + env + `}}`
		clusters = append(clusters, e.Cluster(env, `{`+labels+`, forProvider: {minMasterVersion: "1.33"}}`))
		pools = append(pools, e.NodePool(env, `{`+labels+`, forProvider: {cluster: "${id}-`+env+`", nodeCount: 1}, disruption: {followControlPlane: true}}`))
	}
	for _, o := range slices.Concat(clusters, pools) {
		o.WaitSettled()
	}
	for i, cluster := range slices.Backward(clusters) {
		if cluster.PatchSpec(`{forProvider: {minMasterVersion: "1.34"}}`); i > 0 {
			cluster.WaitFor(awaitingApproval)
		}
	}
	for _, pool := range pools {
		pool.WaitValue("status.atProvider.version", "1.34.3-gke.1300")
	}
	var order []string
	for _, w := range e.Writes() {
		env := strings.TrimPrefix(w.Cluster, e.ID+"-")
		order = append(order, env+" "+string(w.Method))
	}
	want := "dev clusters.update, dev nodePools.update, staging clusters.update, staging nodePools.update, prod clusters.update, prod nodePools.update"
	if got := strings.Join(order[len(pools):], ", "); got != want {
		t.Errorf("after the pools were created, the order was %s", got)
	}
}

func TestAPoolsFreezeHoldsItsClusterAndAsksForAnExclusion(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.NoCluster)
	e.AddCluster(e.ID+"-c", e.Location)
	until := time.Now().Add(48 * time.Hour).UTC().Format(time.RFC3339)
	policy := rolloutPolicy(e, "freeze", `namespaces: ["*"], budgets: [{rolls: "0", until: "`+until+`"}]`)
	cluster := e.Cluster("c", `{}`)
	e.NodePool("web", `{metadata: {labels: {fleet: "${id}"}}, forProvider: {cluster: "${id}-c", nodeCount: 1}}`).WaitSettled()
	policy.WaitValue("status.state", "Frozen")
	policy.WaitEvent("No maintenance exclusion", cluster.Name)

	cluster.PatchSpec(`{forProvider: {enableIntranodeVisibility: true, maintenancePolicy: {dailyMaintenanceWindow: {startTime: "03:00"},
		maintenanceExclusion: [{exclusionName: freeze, startTime: "` + time.Now().UTC().Format(time.RFC3339) + `", endTime: "` + until + `"}]}}}`)
	cluster.WaitFor(rolloutBlocked.Saying(policy.Name, "allows nothing until "+until))
	policy.WaitValue("status.warnings", "null")

	policy.PatchSpec(`{budgets: null}`)
	e.WaitLive(cluster.Ref(), "networkConfig.enableIntraNodeVisibility", "true")
}

func TestAMemberThatLeavesInMidRoll(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*harness.Object){
		"Deleted":    (*harness.Object).Delete,
		"Paused":     func(o *harness.Object) { o.Annotate("crossplane.io/paused", "true") },
		"Relabelled": func(o *harness.Object) { o.Patch(`{metadata: {labels: {fleet: null}}}`) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			policy := rolloutPolicy(e, "one", `budgets: [{rolls: "1"}]`)
			pools := members(e, "", "a", "b")
			e.Sim.Hold(pools[0].Ref())
			setMachine(pools[0], newMachine)
			waitRolling(pools[0])
			setMachine(pools[1], newMachine)
			pools[1].WaitFor(rolloutBlocked)

			leave(pools[0])
			if name == "Deleted" {
				e.WaitUntil("the deletion has cancelled the roll", func() bool { return len(e.Writes().Of(gkesim.OperationsCancel)) > 0 })
			}
			e.WaitPolls(3)
			e.WantLive(pools[1].Ref(), "config.machineType", oldMachine)
			policy.Want("status.slots[0].name", pools[0].Name)
			if name == "Deleted" {
				// GKE holds the next step of the deletion, or the object might be gone before the policy has seen its roll end.
				e.Sim.Finish(pools[0].Ref())
				policy.WaitValue("status.halts[0].failures[0].cause", "Cancelled")
			}
			if e.Sim.Release(pools[0].Ref()); name == "Paused" {
				policy.WaitEvent(pools[0].Name, "keeps its slot")
				pools[0].Annotate("crossplane.io/paused", "false")
			}
			if name == "Deleted" {
				halt := policy.WaitValue("status.halts[0].failures[0].cause", "Cancelled")
				pools[0].WaitGone()
				haltedAt := halt.String("status.halts[0].haltedAt")
				policy.PatchSpec(`{resumed: [{change: "` + newMachineID + `", haltedAt: "` + haltedAt + `"}]}`)
			}
			waitMachine(e, newMachine, pools[1])
			policy.WaitValue("status.slots", "null")
		})
	}
}

func TestTheStrictestOfOverlappingPoliciesWins(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	loose := rolloutPolicy(e, "loose", `budgets: [{rolls: "100%"}]`)
	strict := rolloutPolicy(e, "strict", `budgets: [{nodes: "1"}, {rolls: "0", reasons: [Disk]}]`)
	pools := members(e, "", "a", "b", "c")

	// One that can never start holds no slot.
	pools[0].PatchSpec(`{forProvider: {nodeConfig: {diskSizeGb: 200}}}`)
	pools[0].WaitFor(rolloutBlocked.Saying(strict.Name, "spec.budgets[1] allows nothing"), harness.Cond{Type: "Stalled", Status: "True"})
	e.Sim.Hold(e.Scope())
	setMachine(pools[1], newMachine)
	waitRolling(pools[1])
	setMachine(pools[2], newMachine)
	pools[2].WaitFor(rolloutBlocked.Saying(strict.Name))
	loose.WaitValue("status.rolling", "1")

	strict.Strip()
	waitRolling(pools[0])
	waitRolling(pools[2])
	loose.Strip()
	pools[0].WaitValue("status.rollout", "null")
}

func TestAReplacementHoldsASlotFromBeforeItsSuccessor(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	policy := rolloutPolicy(e, "one", `budgets: [{rolls: "1"}]`)
	pools := members(e, "disruption: {replacePolicy: CreateBeforeDelete}", "a", "b")
	e.Sim.Hold(e.Scope())
	pools[0].PatchSpec(`{forProvider: {maxPodsPerNode: 32, autoscaling: {maxNodeCount: 5}}}`)
	e.WaitUntil("the autoscaler is turned on", func() bool { return e.Sim.Finish(e.Scope()) > 0 })
	policy.WaitValue("status.slots[0].state", "Running")
	pools[1].PatchSpec(`{forProvider: {maxPodsPerNode: 32}}`)
	if s := pools[1].WaitFor(rolloutBlocked); s.Has("status.replacement") {
		t.Errorf("a replacement that waits for a slot shows as %v", s.Value("status.replacement"))
	}
	e.Sim.Release(e.Scope())
	for _, pool := range pools {
		pool.WaitValue("status.atProvider.maxPodsPerNode", "32")
		pool.WaitSettled()
	}
	var order []string
	for _, w := range e.Writes()[2:] {
		if w.Method == create || w.Method == gkesim.PoolsDelete {
			order = append(order, string(w.Method))
		}
	}
	if got := strings.Join(order, " "); got != "nodePools.create nodePools.delete nodePools.create nodePools.delete" || len(e.Writes().Of(gkesim.PoolsSetAutoscaling)) != 2 {
		t.Errorf("got the writes\n%s", e.Writes())
	}
}

func TestATenantOutsideTheNamespacesCountsForNothing(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	policy := rolloutPolicy(e, "web", `namespaces: [another], budgets: [{rolls: "1"}], `+canaryThenProd)
	pools := members(e, "", "canary", "prod")
	e.Namespaced = true
	tenant := members(e, "", "canary9")[0]
	setMachine(tenant, newMachine)
	waitMachine(e, newMachine, tenant)
	tenant.Want("status.rollout", "null")
	setMachine(pools[1], newMachine)
	pools[1].WaitFor(awaitingApproval)

	e.Sim.Hold(tenant.Ref())
	setMachine(tenant, oldMachine)
	waitRolling(tenant)
	setMachine(pools[0], newMachine)
	waitMachine(e, newMachine, pools...)
	policy.Want("status.members", "2")
	policy.WaitEvent("spec.namespaces does not list")
}

func TestMalformedPoliciesAreRefusedOrHold(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	const selector = `selector: {matchLabels: {fleet: "${id}"}}, `
	for spec, field := range map[string]string{
		`paused: true`:                        "spec.selector",
		`selector: {matchLabels: {"a b": c}}`: "spec.selector.matchLabels",
		`selector: {matchLabels: {a: "b c"}}`: "spec.selector.matchLabels",
		`selector: {matchExpressions: [{key: a, operator: Is, values: [b]}]}`: "operator",
		`selector: {matchExpressions: [{key: a, operator: In}]}`:              "need values",
		selector + `budgets: [{rolls: some}]`:                                 "spec.budgets[0].rolls",
		selector + `budgets: [{nodes: "120%"}]`:                               "spec.budgets[0].nodes",
		selector + `budgets: [{per: Cluster}]`:                                "set rolls or nodes",
		selector + `budgets: [{rolls: "1", per: Zone}]`:                       "spec.budgets[0].per",
		selector + `budgets: [{rolls: "0", schedule: "@daily"}]`:              "needs a duration",
		selector + `namespaces: ["*"], stages: [{name: a}]`:                   "must list its namespaces",
		selector + `resumed: [{change: a, haltedAt: today}]`:                  "spec.resumed[0].haltedAt",
		selector + `stages: [{name: a, soak: 2d}]`:                            "spec.stages[0].soak",
		selector + `stages: [{name: a}, {name: a}]`:                           "a name of its own",
		selector + `stages: [{name: a, selector: {matchLabels: {"-": b}}}]`:   "spec.stages[0].selector",
		selector + `stages: [{name: a, approval: Never}]`:                     "spec.stages[0].approval",
	} {
		_, err := e.TryApply(fmt.Sprintf(`{apiVersion: fleet.provider-gke.dev/v1alpha1, kind: RolloutPolicy, metadata: {name: "${id}"}, spec: {%s}}`, spec))
		if err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("%s: got %v, want a refusal that says %q", spec, err, field)
		}
	}

	policy := rolloutPolicy(e, "zone", `budgets: [{rolls: "0", schedule: "@daily", duration: 1s, timeZone: Europe/Nowhere}], `+canaryThenProd)
	pool := members(e, "", "prod")[0]
	setMachine(pool, newMachine)
	pool.WaitFor(rolloutBlocked.Saying("cannot be applied", "Europe/Nowhere"))
	policy.WaitFor(harness.NotReady.Saying("spec.budgets[0]"))
	policy.WaitEvent("Stage canary has no member")
	e.WantWrites(create)
}
