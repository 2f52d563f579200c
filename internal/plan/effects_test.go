package plan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/observe"
	"github.com/providergke/provider-gke/internal/plan"
)

const (
	evictingTaint = `{for: {nodeConfig: {taint: [{key: a, value: b, effect: NO_EXECUTE}]}}}`
	newImage      = `{for: {nodeConfig: {imageType: UBUNTU_CONTAINERD}}}`
	tpuSlice      = `config: {machineType: ct5p-hightpu-4t}, placementPolicy: {tpuTopology: 2x2x4}`
	autoscalerOn  = `autoscaling: {enabled: true, maxNodeCount: 99}`
)

func blueGreen(policy string) string {
	return `upgradeSettings: {strategy: BLUE_GREEN, blueGreenSettings: {` + policy + `}}`
}

func TestNodesOutAtOnce(t *testing.T) {
	cases := map[string]struct {
		spec, live  string
		nodes, want int64
	}{
		"NewNoExecuteTaint":      {evictingTaint, ``, 6, 6},
		"NewValueOfThatTaint":    {evictingTaint, `config: {taints: [{key: a, value: old, effect: NO_EXECUTE}]}`, 6, 6},
		"NoScheduleTaint":        {`{for: {nodeConfig: {taint: [{key: a, effect: NO_SCHEDULE}]}}}`, ``, 6, 0},
		"BesideAnOldNoExecute":   {`{for: {nodeConfig: {taint: [{key: a, effect: NO_EXECUTE}, {key: b, effect: NO_SCHEDULE}]}}}`, `config: {taints: [{key: a, effect: NO_EXECUTE}]}`, 6, 0},
		"MultiHostSlice":         {newImage, tpuSlice + `, upgradeSettings: {maxSurge: 1}`, 4, 4},
		"SliceKnownByItsLabel":   {newImage, `config: {machineType: tpu7x-standard-4t, resourceLabels: {goog-gke-tpu-node-pool-type: multi-host}}`, 4, 4},
		"SingleHostTPUs":         {newImage, `config: {machineType: ct5p-hightpu-4t}, placementPolicy: {tpuTopology: 2x2x1}`, 4, 1},
		"DefaultBlueGreenBatch":  {newImage, blueGreen(``), 30, 1},
		"BatchOfZero":            {newImage, blueGreen(`standardRolloutPolicy: {batchNodeCount: 0}`), 30, 30},
		"AutoscaledBlueGreen":    {newImage, autoscalerOn + `, ` + blueGreen(`autoscaledRolloutPolicy: {}`), 30, 20},
		"SoaksThatJustFit":       {newImage, blueGreen(`standardRolloutPolicy: {batchNodeCount: 2, batchSoakDuration: 86400s}`), 14, 2},
		"NodesLeftToExpire":      {newImage, `upgradeSettings: {strategy: SHORT_LIVED}`, 6, 0},
		"LowerAutoscalerMaximum": {`{for: {autoscaling: {maxNodeCount: 1}}}`, autoscalerOn, 6, 0},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			in := input(t, tc.spec, "{"+tc.live+"}", tc.nodes)
			in.ControlPlane.Version = "1.34.3-gke.1300"
			p := decide(t, in)
			if step := p.Next.Step(); step == nil || step.Nodes != tc.want {
				t.Fatalf("got step %+v and %v, want a step that takes out %d", step, p.Findings, tc.want)
			}
			in.Disruption.Budgets = []shared.Budget{{Nodes: "0"}}
			if got := held(decide(t, in)); got != (tc.want > 0) {
				t.Errorf("held by a freeze: %t", got)
			}
		})
	}
}

func TestAnEvictingTaintIsStagedByRolloutPolicies(t *testing.T) {
	governed := func(spec, live string) *plan.Plan {
		in := input(t, spec, live, 6)
		in.RolloutDecision = &gate.RolloutDecision{Policies: []string{"fleet"}}
		return decide(t, in)
	}
	waiting := governed(evictingTaint, `{}`)
	id := waiting.ChangeID("nodeConfig.taint")
	want := []shared.SlotRequest{{Changes: []string{id}, Nodes: 6, Reasons: []string{"NodeConfig"}}}
	if diff := cmp.Diff(want, waiting.Rollout.Requests); diff != "" || waiting.Next.Step() != nil {
		t.Errorf("sends %q; requests: -want +got:\n%s", next(waiting), diff)
	}

	canary := governed(evictingTaint, `{config: {taints: [{key: a, value: b, effect: NO_EXECUTE}]}}`)
	if !slices.ContainsFunc(canary.Rollout.Targets, func(t plan.Target) bool { return t.ID == id && t.State == shared.ValueDone }) {
		t.Errorf("a pool that has the taint does not prove it: %v", canary.Rollout.Targets)
	}

	if harmless := governed(`{for: {nodeConfig: {taint: [{key: a, effect: NO_SCHEDULE}]}}}`, `{}`); harmless.Next.Step() == nil {
		t.Errorf("a taint that evicts nothing waits: %v", harmless.Findings)
	}
}

func TestRollsThatWouldGoWrongAreHeld(t *testing.T) {
	cases := map[string]struct{ live, controlPlane, says string }{
		"SoaksRunOut": {
			live: blueGreen(`standardRolloutPolicy: {batchNodeCount: 2, batchSoakDuration: 86400s}`),
			says: "batchSoakDuration: the soaks would reach GKE's limit of 7 days with 16 nodes not yet drained",
		},
		"NoAutoscaler": {live: blueGreen(`autoscaledRolloutPolicy: {}`), controlPlane: "1.34.3-gke.1300", says: "needs autoscaling"},
		"OldControlPlane": {
			live: autoscalerOn + `, ` + blueGreen(`autoscaledRolloutPolicy: {}`), controlPlane: "1.34.0-gke.2200000",
			says: "needs a control plane at 1.34.0-gke.2201000 or later",
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			in := input(t, newImage, "{"+tc.live+"}", 30)
			in.ControlPlane.Version = tc.controlPlane
			p := decide(t, in)
			if p.Next.Step() != nil || !slices.ContainsFunc(p.Findings, func(f plan.Finding) bool { return strings.Contains(f.Message, tc.says) }) {
				t.Errorf("sends %q, and says %v", next(p), p.Findings)
			}

			in.Spec = input(t, `{}`, "").Spec
			if quiet := decide(t, in); len(quiet.Findings) > 0 || !quiet.Idle() {
				t.Errorf("with nothing to roll, the pool has %v", quiet.Findings)
			}
		})
	}
}

func TestAPoolThatRunsIsBelievedOverTheTable(t *testing.T) {
	const live = `{config: {machineType: n2-standard-4, diskType: hyperdisk-balanced}}`
	inSync := decide(t, input(t, `{for: {nodeConfig: {machineType: n2-standard-4, diskType: hyperdisk-balanced}}}`, live, 1))
	if len(inSync.Findings) > 0 {
		t.Errorf("a pool that is in sync has %v", inSync.Findings)
	}
	larger := decide(t, input(t, `{for: {nodeConfig: {machineType: n2-standard-8, diskType: hyperdisk-balanced}}}`, live, 1))
	if !strings.Contains(next(larger), "n2-standard-8") {
		t.Errorf("a larger machine of the same family is not sent: %v", larger.Findings)
	}
}

func TestAnUnknownFamilyIsLetThrough(t *testing.T) {
	const live = `{config: {machineType: t2a-standard-4, diskType: pd-standard, localSsdCount: 1, accelerators: [{acceleratorType: nvidia-l4, acceleratorCount: 1}]}}`
	if p := decide(t, input(t, `{for: {nodeConfig: {machineType: n9-standard-4}}}`, live, 1)); !strings.Contains(next(p), "n9-standard-4") {
		t.Errorf("sends %q, and says %v", next(p), p.Findings)
	}
}

func TestOnlyComputesNotFoundBlocksAMachineType(t *testing.T) {
	for kind, blocked := range map[gke.Kind]bool{gke.NotFound: true, gke.Denied: false} {
		for _, live := range []string{"", `{config: {machineType: e2-medium}}`} {
			in := input(t, `{for: {nodeConfig: {machineType: n2-standrd-4}}}`, live, 1)
			in.NewMachine = observe.NewMachine{Type: "n2-standrd-4", Zone: "us-central1-a", Err: &gke.Error{Kind: kind}}
			if p := decide(t, in); (p.Next.Step() == nil) != blocked {
				t.Errorf("after %v, on %q: sends %q, and says %v", kind, live, next(p), p.Findings)
			}
		}
	}
}

func TestAFreezeOnMachineTypesHoldsAMoveToArm(t *testing.T) {
	in := input(t, `{for: {nodeConfig: {machineType: t2a-standard-4}}}`, `{config: {machineType: e2-medium}}`, 2)
	in.Disruption.ReplacePolicy = shared.ReplaceCreateBeforeDelete
	step := decide(t, in).Next.Step()
	if step == nil || !slices.Equal(step.Reasons, []fields.Reason{fields.ReasonMachineType, fields.ReasonReplacement}) {
		t.Errorf("got %+v, want a successor with both reasons", step)
	}
}

func TestPaceOfOneCall(t *testing.T) {
	cases := map[string]struct {
		spec, live string
		want       plan.Pace
	}{
		"Surge":               {newImage, `upgradeSettings: {maxSurge: 5, maxUnavailable: 1}`, plan.Pace{AtOnce: 6, Extra: 3, Undoable: true}},
		"BlueGreen":           {newImage, blueGreen(``), plan.Pace{AtOnce: 1, Extra: 9, Undoable: true}},
		"AutoscaledBlueGreen": {newImage, blueGreen(`autoscaledRolloutPolicy: {}`), plan.Pace{AtOnce: 20, Extra: 9}},
		"SoaksRunOut":         {newImage, blueGreen(`standardRolloutPolicy: {batchSoakDuration: 345600s}`), plan.Pace{AtOnce: 7, Extra: 9, Undoable: true}},
		"Eviction":            {evictingTaint, ``, plan.Pace{AtOnce: 9}},
	}
	for name, tc := range cases {
		p := decide(t, input(t, tc.spec, "{"+tc.live+"}", 3, 3, 3))
		if got := plan.PaceOf([]manifest.Change{p.Changes[0].Change}, p.Live, 9, 3); got != tc.want {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}

func TestASuccessorKeepsCgroupV1WhileItsVersionHasIt(t *testing.T) {
	for version, want := range map[string]string{"1.33.1-gke.1": "CGROUP_MODE_V1", "1.35.1-gke.1": ""} {
		in := input(t, `{for: {maxPodsPerNode: 32, version: `+version+`}}`, `{version: 1.33.1-gke.1, config: {effectiveCgroupMode: EFFECTIVE_CGROUP_MODE_V1}}`, 1)
		in.Disruption.ReplacePolicy = shared.ReplaceCreateBeforeDelete
		if got := decide(t, in).Next.Step().Request.Body.Text("nodePool.config.linuxNodeConfig.cgroupMode"); got != want {
			t.Errorf("at %s: got %q, want %q", version, got, want)
		}
	}
}

func TestARebuiltPoolIsOneThatGKETakes(t *testing.T) {
	cases := map[string]struct {
		spec, was, path string
		want            any
	}{
		"MetadataServer": {`{}`, `{}`, "config.workloadMetadataConfig.mode", "GCE_METADATA"},
		"FlexStart":      {`{}`, `{"initialNodeCount": 3, "autoscaling": {"enabled": true, "maxNodeCount": 4}, "config": {"flexStart": true}}`, "initialNodeCount", 0.0},
		"OldDisk":        {`{for: {nodeConfig: {machineType: n4-standard-4}}}`, `{"config": {"machineType": "n2-standard-4", "diskType": "pd-ssd"}}`, "config.diskType", nil},
	}
	for name, tc := range cases {
		in := input(t, tc.spec, "")
		in.Adopted, in.Status.LastObserved = true, tc.was
		if got := decide(t, in).Next.Step().Request.Body.Object("nodePool").Get(tc.path); got != tc.want {
			t.Errorf("%s: %s is %v, want %v", name, tc.path, got, tc.want)
		}
	}
}

func TestAMachineAndItsGPUTravelTogether(t *testing.T) {
	in := input(t, `{for: {nodeConfig: {machineType: g2-standard-4, guestAccelerator: [{type: nvidia-l4, count: 1}]}}}`,
		`{config: {machineType: n1-standard-4, accelerators: [{acceleratorType: nvidia-tesla-t4, acceleratorCount: 1}]}}`, 2)
	if got := next(decide(t, in)); !strings.Contains(got, "g2-standard-4") || !strings.Contains(got, "nvidia-l4") {
		t.Errorf("got %q, want both in one request", got)
	}
	in.Disruption.Budgets = []shared.Budget{{Nodes: "0", Reasons: []string{"MachineType"}}}
	if got := next(decide(t, in)); got != "" {
		t.Errorf("while the machine is held, got %s", got)
	}
}

func TestWhatAPoolsEditDoesBesides(t *testing.T) {
	const (
		upgrade     = `{for: {version: "1.33"}}`
		unavailable = `version: 1.32.1-gke.1, upgradeSettings: {maxUnavailable: 1}`
	)
	cases := map[string]struct{ spec, live, says string }{
		"RollWithoutSurge":   {newImage, unavailable, "gives each machine up"},
		"OrdinaryUpgrade":    {upgrade, unavailable, ""},
		"UpgradeOfGPUs":      {upgrade, unavailable + `, config: {machineType: g2-standard-4}`, "gives each machine up"},
		"LowerMaximum":       {`{for: {autoscaling: {maxNodeCount: 1}}}`, autoscalerOn, "removes no node by force"},
		"HigherMaximum":      {`{for: {autoscaling: {maxNodeCount: 100}}}`, autoscalerOn, ""},
		"OtherKindOfVolumes": {`{for: {nodeConfig: {machineType: n4-standard-4}}}`, `config: {machineType: e2-medium}`, "such a volume cannot start"},
		"SameKindOfVolumes":  {`{for: {nodeConfig: {machineType: c3-standard-4}}}`, `config: {machineType: e2-medium}`, ""},
	}
	for name, tc := range cases {
		said := decide(t, input(t, tc.spec, "{"+tc.live+"}", 2)).Find(plan.SideEffect).Message
		if !strings.Contains(said, tc.says) || (said == "") != (tc.says == "") {
			t.Errorf("%s: says %q, want %q", name, said, tc.says)
		}
	}
}
