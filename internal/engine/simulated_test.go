package engine_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/test/rows"
)

// A simulatedPool is a NodePool that the engine takes to the GKE simulator, with no API server.
type simulatedPool struct {
	*rows.Resource
	t   *testing.T
	sim *gkesim.Sim
}

func newSimulatedPool(t *testing.T) simulatedPool {
	t.Helper()
	world := rows.NewWorld(t)
	return simulatedPool{Resource: world.Resource(t, fields.NodePool(), "web"), t: t, sim: world.Sim}
}

// parse reads the entries of a YAML map, without its braces.
func (p simulatedPool) parse(entries string) fields.Doc {
	p.t.Helper()
	return rows.Parse(p.t, "{"+entries+"}")
}

func (p simulatedPool) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p simulatedPool) converge(forProvider string) rows.Outcome {
	p.t.Helper()
	return p.Converge(p.t, p.parse(forProvider))
}

// wantCalls converges on a spec, and checks the requests that it took; see rows.Describe.
func (p simulatedPool) wantCalls(forProvider, want string) {
	p.t.Helper()
	if got := rows.Describe(p.converge(forProvider).Requests); got != want {
		p.t.Errorf("{%s} sent %q, want %q", forProvider, got, want)
	}
}

// wantValue checks the value at a path against YAML.
func (p simulatedPool) wantValue(doc fields.Doc, path, want string) {
	p.t.Helper()
	var got any
	encoded, err := yaml.Marshal(doc.Get(path))
	p.must(err)
	p.must(yaml.Unmarshal(encoded, &got))
	var wanted any
	p.must(yaml.Unmarshal([]byte(want), &wanted))
	if diff := cmp.Diff(wanted, got); diff != "" {
		p.t.Errorf("%s: -want +got:\n%s", path, diff)
	}
}

func TestABudgetCountsWhatACallTakesOut(t *testing.T) {
	const (
		newMachine  = `nodeConfig: {machineType: e2-standard-4}`
		halfAtATime = `nodeCount: 3, upgradeSettings: {strategy: BLUE_GREEN, blueGreenSettings: {standardRolloutPolicy: {batchPercentage: 0.5}}}`
	)
	// A pool has three zones, unless its spec names others.
	cases := map[string]struct{ spec, edit, budgets, says string }{
		"SurgeAndUnavailable": {
			spec: `nodeCount: 3, upgradeSettings: {maxSurge: 2, maxUnavailable: 1}`, edit: newMachine,
			budgets: `{nodes: "2"}`, says: "allows 2 nodes out at once and the change takes out 3",
		},
		"ParentReasonIsStricter": {
			spec: `nodeCount: 3`, edit: `nodeConfig: {imageType: UBUNTU_CONTAINERD}`,
			budgets: `{nodes: "5", reasons: [Image]}, {nodes: "0", reasons: [Drifted]}`, says: "budgets[1]",
		},
		"OneCallTwoReasons": {
			spec: `nodeCount: 1`, edit: `nodeConfig: {machineType: e2-standard-4, diskSizeGb: 200}`,
			budgets: `{nodes: "0", reasons: [Disk]}`, says: "nodeConfig.diskSizeGb, nodeConfig.machineType: held",
		},
		"BlueGreenBatch": {
			spec: halfAtATime, edit: newMachine,
			budgets: `{nodes: "30%"}`, says: "allows 3 nodes out at once and the change takes out 4",
		},
		"BlueGreenBatchOfAtLeastOne": {
			spec: `nodeCount: 1, upgradeSettings: {strategy: BLUE_GREEN, blueGreenSettings: {standardRolloutPolicy: {batchPercentage: 0.1}}}`, edit: newMachine,
			budgets: `{nodes: "0"}`, says: "takes out 1",
		},
		"WhatSurgesInABlueGreenPool": {
			spec: halfAtATime, edit: `nodeConfig: {kubeletConfig: {podPidsLimit: 2048}}`,
			budgets: `{nodes: "0"}`, says: "takes out 1",
		},
		"Shrink": {
			spec: `nodeCount: 3`, edit: `nodeCount: 1`,
			budgets: `{nodes: "5", reasons: [Resize]}`, says: "takes out 6",
		},
		"DroppedZone": {
			spec: `nodeCount: 2, nodeLocations: [us-central1-a, us-central1-b]`, edit: `nodeLocations: [us-central1-a]`,
			budgets: `{nodes: "1", reasons: [Zones]}`, says: "takes out 2",
		},
		"UnknownTimeZone": {
			spec: `nodeCount: 1`, edit: newMachine,
			budgets: `{nodes: "9", schedule: "0 9 * * *", duration: 1h, timeZone: Europe/Atlantis}`, says: "Europe/Atlantis",
		},
		"ScheduleThatNeverFires": {
			spec: `nodeCount: 1`, edit: newMachine,
			budgets: `{nodes: "9", schedule: "0 9 31 2 *", duration: 1h}`, says: "cannot be applied",
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			pool := newSimulatedPool(t)
			pool.must(yaml.UnmarshalStrict([]byte("["+tc.budgets+"]"), &pool.Disruption.Budgets))
			spec := pool.parse(`nodeLocations: [us-central1-a, us-central1-b, us-central1-c]`)
			maps.Copy(spec, pool.parse(tc.spec))
			pool.Converge(t, spec)

			maps.Copy(spec, pool.parse(tc.edit))
			held := pool.Apply(t, spec)
			if held.DriftedReason != "BudgetBlocked" || !strings.Contains(held.Drifted, tc.says) {
				t.Errorf("Drifted is %s, %q; want BudgetBlocked, and %q", held.DriftedReason, held.Drifted, tc.says)
			}
			if len(held.Requests) > 0 || held.Problem != "" {
				t.Errorf("a held pool sent %s, and has the problem %q", rows.Describe(held.Requests), held.Problem)
			}

			pool.Disruption = shared.Disruption{}
			if sent := pool.Converge(t, spec).Requests; len(sent) != 1 {
				t.Errorf("want one request once the budget has gone, got %s", rows.Describe(sent))
			}
		})
	}
}

func TestASizeThatIsNotOursIsLeftAlone(t *testing.T) {
	const autoscaling = `autoscaling: {minNodeCount: 1, maxNodeCount: 9}`
	cases := map[string]struct{ spec, init, inGKE, editedSpec, editedInit, calls string }{
		"AutoscalingTurnedOnInGKE": {
			spec: `nodeCount: 1`, inGKE: `autoscaling: {enabled: true, minNodeCount: 1, maxNodeCount: 9}`, editedSpec: `nodeCount: 2`, calls: rows.None,
		},
		"AutoscalingTurnedOnInTheSpec": {spec: `nodeCount: 1`, editedSpec: `nodeCount: 3, ` + autoscaling, calls: "nodePools.setAutoscaling autoscaling"},
		"IgnoreNodeCountChanges": {
			spec: `nodeCount: 1, ignoreNodeCountChanges: true`, editedSpec: `nodeCount: 2, ignoreNodeCountChanges: true`, calls: rows.None,
		},
		"InitialNodeCount":        {spec: `initialNodeCount: 1`, inGKE: `initialNodeCount: 5`, editedSpec: `initialNodeCount: 2`, calls: rows.None},
		"NodeCountInInitProvider": {init: `nodeCount: 1`, editedInit: `nodeCount: 2`, calls: rows.None},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			pool := newSimulatedPool(t)
			pool.Init = pool.parse(tc.init)
			pool.converge(tc.spec)
			pool.must(pool.sim.Patch(pool.Ref, pool.parse(tc.inGKE)))
			pool.must(pool.sim.Autoscale(pool.Ref, 5))

			pool.Init = pool.parse(tc.editedInit)
			pool.wantCalls(tc.editedSpec, tc.calls)
			if nodes := pool.sim.Nodes(pool.Ref); nodes != 5 {
				t.Errorf("the pool has %d nodes, want 5", nodes)
			}
		})
	}
}

func TestAnotherSpellingIsNoChange(t *testing.T) {
	pool := newSimulatedPool(t)
	pool.sim.Configure(gkesim.Ref{Project: rows.Project}, gkesim.Settings{ReorderLists: true})
	created := pool.converge(`nodeCount: 1, nodeLocations: [us-central1-c, us-central1-a],
  nodeConfig: {imageType: cos_containerd, oauthScopes: [monitoring, logging-write], metadata: {owner: a}}`)
	if len(created.Requests) != 1 {
		t.Fatalf("want only the creation, got %s", rows.Describe(created.Requests))
	}
	pool.wantValue(created.Requests[0].Body, "nodePool.config.oauthScopes", `["https://www.googleapis.com/auth/monitoring", "https://www.googleapis.com/auth/logging.write"]`)
	pool.wantValue(created.Observed, "nodeLocations", "[us-central1-a, us-central1-c]")
	pool.wantValue(created.Observed, "nodeConfig.imageType", "COS_CONTAINERD")

	pool.wantCalls(`nodeCount: 1, nodeLocations: [us-central1-a, us-central1-c],
  nodeConfig: {imageType: cos_containerd, oauthScopes: [logging-write, monitoring], metadata: {owner: a}}`, rows.None)
}

func TestWhatGKEAddsToAGPUPoolIsKept(t *testing.T) {
	const (
		team = `{key: team, value: ml, effect: NO_SCHEDULE}`
		tier = `{key: tier, value: batch, effect: NO_EXECUTE}`
		gpu  = `{key: nvidia.com/gpu, value: present, effect: NO_SCHEDULE}`
	)
	spec := func(taints, driver string) string {
		return `nodeCount: 1, nodeConfig: {machineType: g2-standard-4, taint: [` + taints + `], guestAccelerator: [{type: nvidia-l4, count: 1, ` + driver + `}]}`
	}
	pool := newSimulatedPool(t)
	pool.wantValue(pool.converge(spec(team, "")).Observed, "nodeConfig.effectiveTaints", "["+team+","+gpu+"]")
	pool.wantCalls(spec(team, ""), rows.None)

	pool.wantCalls(spec(team+","+tier, ""), "nodePools.update taints")
	pool.wantValue(pool.Live(), "config.taints", "["+team+","+tier+","+gpu+"]")

	pool.wantCalls(spec(team+","+tier, "gpuDriverInstallationConfig: {gpuDriverVersion: LATEST}"), "nodePools.update accelerators")
	pool.wantValue(fields.AsDoc(pool.Live().Items("config.accelerators")[0]), "gpuDriverInstallationConfig.gpuDriverVersion", "LATEST")
}

func TestWhatWasNeverSetIsLeftToGKE(t *testing.T) {
	const secureBoot = `nodeCount: 1, nodeConfig: {shieldedInstanceConfig: {enableSecureBoot: true}}, `
	pool := newSimulatedPool(t)
	pool.converge(secureBoot + `management: {autoRepair: false}`)
	// Setting one field of a block must not turn off the other, which GKE would have left on.
	pool.wantValue(pool.Live(), "management", "{autoUpgrade: true}")
	pool.wantValue(pool.Live(), "config.shieldedInstanceConfig", "{enableSecureBoot: true, enableIntegrityMonitoring: true}")

	pool.must(pool.sim.Patch(pool.Ref, pool.parse(`management: {autoUpgrade: null},
  config: {machineType: n2-standard-4, labels: {theirs: x}, tags: [theirs], taints: [{key: k, value: v, effect: NO_SCHEDULE}]}`)))
	pool.wantCalls(secureBoot+`management: {autoRepair: false}`, rows.None)

	pool.wantCalls(secureBoot+`management: {autoRepair: true}`, "nodePools.setManagement management")
	pool.wantValue(pool.Live(), "management", "{autoRepair: true}")
}

func TestSomeFieldsKeepTheirValueWhenRemoved(t *testing.T) {
	pool := newSimulatedPool(t)
	pool.converge(`nodeCount: 2, version: "1.33", maxPodsPerNode: 32, nodeLocations: [us-central1-b], nodeConfig: {machineType: e2-standard-4}`)
	pool.wantCalls(``, rows.None)
}

func TestMovingAFieldToInitProviderReleasesIt(t *testing.T) {
	const moved = `autoscaling: {minNodeCount: 1, maxNodeCount: 3}, nodeConfig: {labels: {team: a}, tags: [web]}`
	pool := newSimulatedPool(t)
	pool.converge(moved)
	pool.Init = pool.parse(moved)
	pool.wantCalls(``, rows.None)
	pool.Init = nil
	pool.wantCalls(``, rows.None)
}

func TestWhatACombinedRequestLeavesIsSentAlone(t *testing.T) {
	const both = `machineType: e2-standard-4, imageType: UBUNTU_CONTAINERD`
	project := gkesim.Ref{Project: rows.Project}
	cases := map[string]struct {
		strategy, nodeConfig string
		arrange              func(*gkesim.Sim)
		// sizes are how many fields each update holds, beside its etag.
		sizes []int
	}{
		"OnlyAPartIsApplied": {"SURGE", both, func(sim *gkesim.Sim) { sim.Configure(project, gkesim.Settings{FirstFieldOnly: true}) }, []int{2, 1}},
		"TheOperationFails":  {"SURGE", both, func(sim *gkesim.Sim) { sim.FailNext(project, "") }, []int{2, 1, 1}},
		"BlueGreenAndSurge":  {"BLUE_GREEN", both + `, gvnic: {enabled: true}`, func(*gkesim.Sim) {}, []int{2, 1}},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			base := `nodeCount: 6, upgradeSettings: {strategy: ` + tc.strategy + `}, `
			pool := newSimulatedPool(t)
			pool.converge(base + `nodeConfig: {machineType: e2-standard-2}`)
			tc.arrange(pool.sim)

			sent := pool.converge(base + `nodeConfig: {` + tc.nodeConfig + `}`).Requests
			var sizes []int
			for _, request := range sent {
				body := request.Body.Clone()
				delete(body, "etag")
				sizes = append(sizes, len(body))
			}
			if !slices.Equal(sizes, tc.sizes) {
				t.Errorf("got %s, want updates of %v fields", rows.Describe(sent), tc.sizes)
			}
		})
	}
}
