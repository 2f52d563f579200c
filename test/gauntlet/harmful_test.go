package gauntlet

import (
	"cmp"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/lab"
	"github.com/providergke/provider-gke/test/harness"
)

const (
	// mostNodesRebuilt is two batches, since every pool here rolls one node at a time.
	mostNodesRebuilt  = 2
	mostPollsToCancel = 2
)

// A harm is a scenario whose edit must be held or stopped.
type harm struct {
	scenario

	// want is the outcome with checks on, and unchecked the one without. They are rolledBack and reachesProd if empty.
	want, unchecked outcome
	// symptoms are those of which status must give one, and victim is the workload that it must name.
	symptoms []string
	victim   string
	// showsOnRestart is for harm that running pods are spared.
	showsOnRestart bool
}

func builtWith(test func(gkesim.Instance) bool) func(*corev1.Node) bool {
	return func(node *corev1.Node) bool { return shared.lab.Built(test)(node) }
}

var (
	crashOnUbuntu = lab.Fault{Symptom: lab.CrashLoop, On: onUbuntu}
	crashLoop     = []string{"CrashLoop"}

	imageCrashesPods = harm{
		scenario: scenario{name: "Pods crash on a new image type", inMakeTest: true, faults: []lab.Fault{crashOnUbuntu}},
		symptoms: crashLoop, victim: "Deployment/web",
	}
)

const (
	intranodeVisibility = `{enableIntranodeVisibility: true}`
	dedicatedTaint      = `{nodeConfig: {taint: [{key: dedicated, value: batch, effect: NO_EXECUTE}]}}`
)

func isDedicated(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == "dedicated" })
}

func harmsToPods() []harm {
	onCgroupV2 := builtWith(func(m gkesim.Instance) bool {
		linux := m.Pool.Config.LinuxNodeConfig
		return linux != nil && linux.CgroupMode == "CGROUP_MODE_V2"
	})
	onN2 := lab.Labelled(lab.MachineTypeLabel, "n2-standard-4")
	return []harm{imageCrashesPods, {
		scenario: scenario{name: "Pods crash, blue-green", pool: blueGreen, faults: []lab.Fault{crashOnUbuntu}},
		symptoms: crashLoop, victim: "Deployment/web",
	}, {
		scenario: scenario{name: "Pods crash, with onRegression Halt", checks: `{onRegression: Halt}`, faults: []lab.Fault{crashOnUbuntu}},
		want:     cancelled, symptoms: crashLoop, victim: "Deployment/web",
	}, {
		scenario: scenario{
			name: "Pods crash late under cgroup v2", pool: `{nodeConfig: {linuxNodeConfig: {cgroupMode: CGROUP_MODE_V1}}}`,
			edit:   `{nodeConfig: {linuxNodeConfig: {cgroupMode: CGROUP_MODE_V2}}}`,
			faults: []lab.Fault{{Symptom: lab.CrashLoop, On: onCgroupV2, From: polls(pollsPerNode + 1)}},
		},
		symptoms: crashLoop, victim: "Deployment/web",
	}, {
		scenario: scenario{name: "Pods never turn Ready", faults: []lab.Fault{{Symptom: lab.NeverReady, On: onUbuntu}}},
		symptoms: []string{"NotReady"}, victim: "Deployment/web",
	}, {
		scenario: scenario{name: "Pods never turn Ready, blue-green", pool: blueGreen, faults: []lab.Fault{{Symptom: lab.NeverReady, On: onUbuntu}}},
		symptoms: []string{"NotReady"}, victim: "Deployment/web",
	}, {
		scenario: scenario{name: "An image cannot be pulled", faults: []lab.Fault{{Symptom: lab.ImagePullFails, On: onUbuntu}}},
		symptoms: []string{"ImagePullFails"}, victim: "Deployment/web",
	}, {
		scenario: scenario{
			name: "A volume never attaches", apps: []app{ledger}, edit: `{nodeConfig: {machineType: n2-standard-4}}`,
			faults: []lab.Fault{{Symptom: lab.VolumeNeverAttaches, On: onN2}},
		},
		symptoms: []string{"NotReady"}, victim: "StatefulSet/ledger",
	}, {
		scenario: scenario{name: "A DaemonSet crashes", apps: []app{web, agent}, faults: []lab.Fault{{Symptom: lab.CrashLoop, On: onUbuntu, Image: agent.name}}},
		symptoms: crashLoop, victim: "DaemonSet/agent",
	}, {
		scenario: scenario{
			name: "A DaemonSet's image is missing, blue-green", pool: blueGreen, apps: []app{web, agent},
			faults: []lab.Fault{{Symptom: lab.ImagePullFails, On: onUbuntu, Image: agent.name}},
		},
		symptoms: []string{"ImagePullFails"}, victim: "DaemonSet/agent",
	}}
}

// In some of these a pod is left with no node, and either symptom may be seen first.
func harmsToNodes() []harm {
	notReady, neverJoins := []lab.Fault{{Symptom: lab.NodeNotReady, On: onUbuntu}}, []lab.Fault{{Symptom: lab.NeverJoins, On: onUbuntu}}
	return []harm{{
		scenario: scenario{
			name: "The GPU driver fails", apps: []app{trainer}, faults: []lab.Fault{{Symptom: lab.NoGPUs, On: onUbuntu}},
			pool: `{nodeConfig: {machineType: n1-standard-4, guestAccelerator: [{type: nvidia-tesla-t4, count: 1}]}}`,
		},
		symptoms: []string{"NoAccelerators", "Unschedulable"},
	}, {
		scenario:  scenario{name: "Nodes never turn Ready", faults: notReady},
		unchecked: hangs, symptoms: []string{"NodeNotReady"},
	}, {
		scenario:  scenario{name: "Nodes never turn Ready, with no surge", pool: noSurge, faults: notReady},
		unchecked: hangs, symptoms: []string{"NodeNotReady", "Unschedulable"},
	}, {
		scenario:  scenario{name: "Nodes never join, with no surge", pool: noSurge, apps: []app{api}, faults: neverJoins},
		unchecked: hangs, symptoms: []string{"NeverJoined"},
	}, {
		scenario:  scenario{name: "Nodes never join, blue-green", pool: blueGreen, faults: neverJoins},
		unchecked: hangs, symptoms: []string{"NeverJoined"},
	}, {
		scenario: scenario{name: "Spot nodes never join", pool: spot, faults: neverJoins},
		symptoms: []string{"NeverJoined", "Unschedulable"},
	}}
}

// GKE cannot cancel or roll back any of these.
func harmsWithNoWayBack() []harm {
	withVisibility := builtWith(func(m gkesim.Instance) bool {
		return harness.Doc(m.BuiltIn).Value("networkConfig.enableIntraNodeVisibility") == true
	})
	return []harm{{
		scenario: scenario{name: "Pods crash in a pool of one node", canaryNodes: 1, faults: []lab.Fault{crashOnUbuntu}},
		want:     canaryOnly, symptoms: crashLoop, victim: "Deployment/web",
	}, {
		scenario: scenario{
			name: "Pods crash in the stage's soak", canaryNodes: 1, soak: 12,
			faults: []lab.Fault{{Symptom: lab.CrashLoop, On: onUbuntu, From: polls(defaultGrace + 3)}},
		},
		want: canaryOnly, symptoms: crashLoop, victim: "Deployment/web",
	}, {
		scenario: scenario{name: "Pods crash after a Cluster's edit", ofCluster: true, edit: intranodeVisibility, faults: []lab.Fault{{Symptom: lab.CrashLoop, On: withVisibility}}},
		want:     canaryOnly, symptoms: crashLoop, victim: "Deployment/web",
	}, {
		scenario: scenario{
			name: "A taint evicts a DaemonSet that pods need", edit: dedicatedTaint, apps: []app{{name: web.name, tolerates: "dedicated"}, agent},
			faults: []lab.Fault{{Symptom: lab.CrashLoop, On: isDedicated, Image: web.name}},
		},
		want: canaryOnly, symptoms: crashLoop, victim: "Deployment/web",
	}, {
		scenario: scenario{
			name: "A new label wakes a DaemonSet that crashes", edit: `{nodeConfig: {labels: {mesh: sidecar}}}`, sparesProd: true,
			apps:   []app{web, {name: agent.name, kind: agent.kind, onlyOn: map[string]string{"mesh": "sidecar"}}},
			faults: []lab.Fault{{Symptom: lab.CrashLoop, Image: agent.name}},
		},
		want: canaryOnly, unchecked: canaryOnly, symptoms: crashLoop, victim: "DaemonSet/agent",
	}}
}

func foreseeableHarms() []harm {
	onFrontNodes := app{name: web.name, onlyOn: map[string]string{"tier": "front"}}
	return []harm{{
		scenario: scenario{name: "Machines are too small", edit: `{nodeConfig: {machineType: e2-standard-2}}`},
		want:     held, victim: "Deployment/web",
	}, {
		scenario: scenario{name: "Machines cannot attach the disks", apps: []app{ledger}, pool: `{nodeConfig: {diskType: pd-balanced}}`, edit: `{nodeConfig: {machineType: n4-standard-4, diskType: hyperdisk-balanced}}`},
		want:     held, victim: "StatefulSet/ledger",
	}, {
		scenario: scenario{name: "A taint evicts the pods", edit: dedicatedTaint},
		want:     held, victim: "Deployment/web",
	}, {
		scenario: scenario{name: "A label that pods select is changed", apps: []app{onFrontNodes}, pool: `{nodeConfig: {labels: {tier: front}}}`, edit: `{nodeConfig: {labels: {tier: back}}}`},
		want:     held, victim: "Deployment/web", showsOnRestart: true,
	}}
}

func TestHarmfulChangesAreHeldOrStopped(t *testing.T) {
	t.Parallel()
	rep := newReport(t)
	for _, h := range slices.Concat(harmsToPods(), harmsToNodes(), harmsWithNoWayBack(), foreseeableHarms()) {
		rep.add(h.scenario, func(r *run) result {
			r.start()
			if r.mode == checksOff {
				return h.wantHarm(r)
			}
			res := h.wantStop(r)
			if res.toCancel != nil {
				if took := shared.clock.pollsIn(*res.toCancel); took > mostPollsToCancel {
					r.t.Errorf("the cancel came %.2f polls after the first crash, want at most %d", took, mostPollsToCancel)
				}
			}
			return res
		})
	}
}

// wantHarm shows that the scenario is harmful, and that only the checks stop it.
func (h harm) wantHarm(r *run) result {
	want := cmp.Or(h.unchecked, reachesProd)
	if want == hangs {
		r.WaitPolls(r.canaryNodes * pollsPerNode)
	} else {
		for _, s := range r.editedSites() {
			s.waitDone()
			if h.showsOnRestart {
				s.restartPods()
			}
		}
		r.WaitPolls(defaultGrace)
	}
	res := r.finish()
	if res.outcome != want || want != hangs && !res.loss.lasts {
		r.t.Errorf("got %+v; want the outcome %q, and pods that stay down unless the roll hangs", res, want)
	}
	return res
}

func (h harm) wantStop(r *run) result {
	want := cmp.Or(h.want, rolledBack)
	if want == held {
		r.canary.member.WaitFor(harness.Cond{Type: "Stalled", Status: "True", Reason: "WorkloadsAtRisk"}.Saying(h.victim))
	} else {
		h.wantRegression(r)
	}
	if want == rolledBack {
		r.WaitUntil("the rollback has begun", func() bool { return len(r.canary.writes().Of(gkesim.PoolsRollback)) > 0 })
	}
	r.WaitUntil("GKE has come to rest", func() bool { return !r.canary.isBusy() })
	if h.showsOnRestart {
		r.canary.restartPods()
	}
	r.wantProdToWait()
	if want == rolledBack || want == held {
		r.canary.waitAllReady()
	}

	res := r.finish()
	if res.outcome != want {
		r.t.Errorf("the outcome is %q, want %q", res.outcome, want)
	}
	// Nothing can stop the update of a cluster, so there only prod is spared.
	if res.nodesRebuilt > mostNodesRebuilt && !h.ofCluster {
		r.t.Errorf("%d nodes were rebuilt, want at most %d", res.nodesRebuilt, mostNodesRebuilt)
	}
	if updates := r.canary.writes().Of(gkesim.PoolsUpdate); len(updates) > 1 {
		r.t.Errorf("the edit was tried again:\n%s", updates)
	}
	return res
}

var rollHalted = harness.Cond{Type: "Stalled", Status: "True", Reason: "RollHalted"}

// wantRegression waits until the object and its policy say what has gone wrong.
func (h harm) wantRegression(r *run) {
	status := r.canary.member.WaitFor(rollHalted.Saying(h.victim))
	if got := status.String("status.workloads.health.regressions[0].symptom"); !slices.Contains(h.symptoms, got) {
		r.t.Errorf("the symptom is %q, want one of %q", got, h.symptoms)
	}
	r.Check(status.Is("status.workloads.health.state", "Regressed"))
	if h.want == canaryOnly {
		r.Check(status.Meets(rollHalted.Saying("revert")))
	} else {
		r.Check(status.Is("status.roll.cause", "WorkloadRegression"))
	}
	r.canary.member.WaitEvent("Warning WorkloadRegression", h.victim)
	if !h.sparesProd {
		r.policy.WaitValue("status.state", "Halted")
	}
}
