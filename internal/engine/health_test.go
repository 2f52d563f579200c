package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/gate"
	gkeclient "github.com/providergke/provider-gke/internal/gke/client"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/roll"
	"github.com/providergke/provider-gke/internal/status"
	workloadclient "github.com/providergke/provider-gke/internal/workload/client"
	"github.com/providergke/provider-gke/test/kubeapi"
)

const (
	goodImage  = `nodeConfig: {machineType: e2-standard-8, labels: {tier: web}, imageType: COS_CONTAINERD}`
	badImage   = `nodeConfig: {machineType: e2-standard-8, labels: {tier: web}, imageType: UBUNTU_CONTAINERD}`
	largerDisk = `nodeConfig: {machineType: e2-standard-8, labels: {tier: web}, imageType: UBUNTU_CONTAINERD, diskSizeGb: 200}`
	grace      = 5 * time.Minute
)

var webNodes = []string{"web-0", "web-1", "web-2", "web-3"}

// A watchedPool is a webPool under a provider that may be restarted before each pass.
type watchedPool struct {
	*managed
	restarts bool
	events   []status.Event
}

// run makes a pass three times a poll, for a time.
func (w *watchedPool) run(d time.Duration) {
	for end := w.shop.clock.Now().Add(d); w.shop.clock.Now().Before(end); {
		w.shop.clock.Step(20 * time.Second)
		if w.restarts {
			w.engine.ClusterAPI = workloadclient.New(w.shop.locks, w.engine.GKE.(*gkeclient.Client))
		}
		before := w.shown
		w.pass()
		w.events = append(w.events, status.Transitions(status.Input{Outcome: w.last, Previous: before}, w.shown, "")...)
	}
}

// startRoll makes an edit, and lets GKE rebuild the first node. It returns that Node's name.
func (w *watchedPool) startRoll(edit string) string {
	w.shop.sim.Hold(w.shop.ref)
	w.edit(edit)
	w.run(time.Minute)
	w.shop.sim.Advance(w.shop.ref, 1)
	return w.shop.Rebuild(webNodes[0], w.shop.clock.Now())
}

// finishRoll lets GKE rebuild the other nodes.
func (w *watchedPool) finishRoll() {
	for _, node := range webNodes[1:] {
		w.shop.Rebuild(node, w.shop.clock.Now())
	}
	w.shop.sim.Release(w.shop.ref)
	w.run(time.Minute)
}

func (w *watchedPool) crash(node string) { w.shop.Crash("checkout", node, w.shop.clock.Now()) }

// regress starts a roll on whose first node checkout crashes, and runs until the provider has had one poll to act.
func (w *watchedPool) regress() {
	w.crash(w.startRoll(badImage))
	w.run(time.Minute)
}

func (w *watchedPool) letGKEFinish() {
	w.shop.sim.Release(w.shop.ref)
	w.run(3 * time.Minute)
}

func (w *watchedPool) journal() journal.Journal { return w.last.Plan.Journal }

func (w *watchedPool) wantCalls(cancels, rollbacks, updates int) {
	w.shop.t.Helper()
	counts := w.shop.sim.Counts(gkesim.Match{})
	got := [...]int{counts[gkesim.OperationsCancel], counts[gkesim.PoolsRollback], counts[gkesim.PoolsUpdate]}
	if got != [...]int{cancels, rollbacks, updates} {
		w.shop.t.Fatalf("got %v cancels, rollbacks and updates, want %d, %d and %d: %v", got, cancels, rollbacks, updates, w.shown.Conditions)
	}
}

func (w *watchedPool) wantHalt(says ...string) {
	w.shop.t.Helper()
	stalled := w.shown.Condition(status.TypeStalled)
	lacks := func(part string) bool { return !strings.Contains(stalled.Message, part) }
	if stalled.Reason != "RollHalted" || slices.ContainsFunc(says, lacks) {
		w.shop.t.Fatalf("Stalled is %s, %q; want RollHalted and %q", stalled.Reason, stalled.Message, says)
	}
}

func (w *watchedPool) wantHealth(want shared.HealthState) {
	w.shop.t.Helper()
	var got shared.HealthState
	if health := w.Status.Workloads.Health; health != nil {
		got = health.State
	}
	if got != want {
		w.shop.t.Fatalf("the workloads are %q, want %q: %v", got, want, w.shown.Conditions)
	}
}

// wantAtRest checks that the pool has what its spec asks, and that nothing is left on record.
func (w *watchedPool) wantAtRest() {
	w.shop.t.Helper()
	w.wantHealth("")
	if p := w.last.Plan; len(p.Changes) > 0 || !p.Idle() || w.shop.sim.Mixed(w.shop.ref) || w.shown.Condition(status.TypeStalled).Reason != "" {
		w.shop.t.Fatalf("the pool is not at rest: %v\n%s", w.shown.Conditions, p.Journal)
	}
}

func (w *watchedPool) accept() {
	w.Annotations[shared.AnnotationAccept] = w.last.Plan.FirstHold().Accept
}

func (w *watchedPool) order(annotation string) { w.Annotations[annotation] = w.Status.Roll.Operation }

var storiesOfHealth = map[string]func(*testing.T, *watchedPool){
	"AHarmlessRollIsWatchedThroughItsGrace": func(_ *testing.T, w *watchedPool) {
		w.startRoll(badImage)
		w.run(10 * time.Minute)
		w.wantHealth(shared.WorkloadsWell)
		w.finishRoll()
		w.run(grace - 2*time.Minute)
		w.wantHealth(shared.WorkloadsWell)
		w.run(2 * time.Minute)
		w.wantAtRest()
		w.wantCalls(0, 0, 1)
	},
	"ACrashLoopIsCancelledRolledBackAndHalted": func(t *testing.T, w *watchedPool) {
		w.regress()
		w.wantCalls(1, 0, 1)
		w.wantHalt("in shop/Deployment/checkout, 1 pod crashes (CrashLoopBackOff) on web-0x", "will then be rolled back")
		w.letGKEFinish()
		w.run(2 * grace)
		w.wantCalls(1, 1, 1)
		w.wantHalt("has been rolled back", "revert nodeConfig.imageType to COS_CONTAINERD")
		if got := w.Status.Roll.Cause; got != "WorkloadRegression" || w.shop.sim.Mixed(w.shop.ref) {
			t.Errorf("the roll's cause is %q, or the pool is mixed", got)
		}
		isAnother := func(e status.Event) bool { return e.Reason != "WorkloadRegression" || !e.Warning }
		if got := slices.DeleteFunc(w.events, isAnother); len(got) != 1 || !strings.Contains(got[0].Message, "checkout") {
			t.Errorf("got the events %v, want one that names the workload", got)
		}

		w.edit(goodImage)
		w.run(time.Minute)
		w.wantAtRest()
		w.wantCalls(1, 1, 1)
	},
	"OnRegressionHaltLeavesTheNodes": func(_ *testing.T, w *watchedPool) {
		w.disruption(`workloads: {onRegression: Halt}`)
		w.regress()
		w.letGKEFinish()
		w.wantCalls(1, 0, 1)
		w.wantHalt("halted part-way")
		w.edit(goodImage)
		w.run(3 * time.Minute)
		w.wantCalls(1, 1, 1)
		w.wantAtRest()
	},
	"AcceptingLetsTheRollGoOn": func(_ *testing.T, w *watchedPool) {
		w.regress()
		w.letGKEFinish()
		w.accept()
		w.shop.sim.Hold(w.shop.ref)
		w.run(10 * time.Minute)
		w.wantHealth(shared.WorkloadsAccepted)
		w.letGKEFinish()
		w.wantCalls(1, 1, 2)
		w.wantAtRest()
	},
	"AcceptingDuringTheCancelSparesTheRollback": func(_ *testing.T, w *watchedPool) {
		w.regress()
		w.accept()
		w.letGKEFinish()
		w.wantCalls(1, 0, 2)
		w.wantAtRest()
	},
	"AnAcceptanceOutlastsAChangeOfZones": func(_ *testing.T, w *watchedPool) {
		// The zones go first where GKE already shows the halted value.
		w.shop.sim.Configure(w.shop.ref, gkesim.Settings{ChangeAtStart: true})
		w.disruption(`workloads: {onRegression: Halt}`)
		w.regress()
		w.letGKEFinish()
		w.edit(`nodeLocations: [us-central1-a, us-central1-b, us-central1-c]`)
		w.run(time.Minute)
		w.accept()
		w.shop.sim.Hold(w.shop.ref)
		w.run(time.Minute)
		w.letGKEFinish()
		w.wantCalls(1, 0, 3)
		w.wantAtRest()
	},
	"ARollbackOfAnAcceptedRollStands": func(_ *testing.T, w *watchedPool) {
		w.regress()
		w.letGKEFinish()
		w.accept()
		w.shop.sim.Hold(w.shop.ref)
		w.run(time.Minute)
		w.shop.sim.Advance(w.shop.ref, 1)
		w.order(shared.AnnotationRollback)
		w.run(time.Minute)
		w.letGKEFinish()
		w.run(2 * grace)
		w.wantCalls(2, 2, 2)
		w.wantHalt("was rolled back")
	},
	"AResumeIsWatchedAgain": func(t *testing.T, w *watchedPool) {
		w.regress()
		w.letGKEFinish()
		w.wantHalt("roll resume tries again")
		rolledBack := w.shop.Rebuild("web-0x", w.shop.clock.Now())
		w.order(shared.AnnotationResume)
		w.shop.sim.Hold(w.shop.ref)
		w.run(time.Minute)
		w.wantHealth(shared.WorkloadsWell)
		if got := fmt.Sprint(w.shown.Conditions); strings.Contains(got, "OperationFailed") {
			t.Errorf("the provider's own cancel still shows as a failure: %s", got)
		}
		w.shop.sim.Advance(w.shop.ref, 1)
		w.crash(w.shop.Rebuild(rolledBack, w.shop.clock.Now()))
		w.run(time.Minute)
		w.letGKEFinish()
		w.wantCalls(2, 2, 2)
		w.wantHalt("has been rolled back")
	},
	"ANewValueGoesOnAfterTheRollback": func(t *testing.T, w *watchedPool) {
		w.startRoll(`nodeConfig: {machineType: e2-standard-16, labels: {tier: web}}`)
		w.edit(`nodeConfig: {machineType: e2-standard-32, labels: {tier: web}}`)
		w.crash("web-0x")
		w.run(time.Minute)
		w.letGKEFinish()
		w.wantCalls(1, 1, 2)
		if got := w.last.Plan.Observed.Text("nodeConfig.machineType"); got != "e2-standard-32" {
			t.Errorf("the pool has %s", got)
		}
	},
	"APersonsCancelIsNotTurnedIntoARollback": func(t *testing.T, w *watchedPool) {
		node := w.startRoll(badImage)
		w.order(shared.AnnotationCancel)
		w.run(time.Minute)
		w.letGKEFinish()
		w.crash(node)
		w.run(5 * time.Minute)
		w.wantCalls(1, 0, 1)
		w.wantHalt("checkout", "roll rollback would undo it")
		if got := w.journal().Roll.Phase; got != roll.Cancelled {
			t.Errorf("the roll is %s", got)
		}
	},
	"AFailedRollIsNotTriedAgain": func(_ *testing.T, w *watchedPool) {
		w.crash(w.startRoll(badImage))
		w.shop.clock.Step(time.Minute)
		w.shop.sim.Fail(w.shop.ref, "")
		w.letGKEFinish()
		w.run(2 * grace)
		w.wantCalls(0, 1, 1)
		w.wantHalt("checkout")
	},
	"ABlueGreenRollIsCaughtInItsSoak": func(t *testing.T, w *watchedPool) {
		w.edit(`upgradeSettings: {strategy: BLUE_GREEN, blueGreenSettings: {standardRolloutPolicy: {batchNodeCount: 4}, nodePoolSoakDuration: 3600s}}`)
		w.wantMade()
		node := w.startRoll(badImage)
		for step := 0; w.Status.Roll.State != shared.RollSoaking; step++ {
			if step == 10 {
				t.Fatalf("the roll does not soak: %v", w.Status.Roll)
			}
			w.shop.sim.Advance(w.shop.ref, 1)
			w.run(time.Minute)
		}
		w.crash(node)
		w.run(time.Minute)
		w.letGKEFinish()
		w.wantCalls(1, 1, 2)
		w.wantHalt("has been rolled back")
	},
	"AfterTheLastNodeThereIsOnlyARevert": func(_ *testing.T, w *watchedPool) {
		node := w.startRoll(badImage)
		w.finishRoll()
		w.crash(node)
		w.run(2 * grace)
		w.wantHalt("checkout", "no way back", "revert nodeConfig.imageType to COS_CONTAINERD")

		// Neither another roll, nor dropping the line, which leaves the value in GKE, ends the halt.
		w.edit(largerDisk)
		w.run(3 * time.Minute)
		w.edit(bigMachines)
		w.run(3 * time.Minute)
		w.wantHalt("checkout")
		w.wantCalls(0, 0, 1)

		w.edit(goodImage)
		w.run(2 * grace)
		w.wantCalls(0, 0, 2)
		w.wantAtRest()
	},
	"ARegressionShowsUntilItsRevertHasReachedEveryNode": func(t *testing.T, w *watchedPool) {
		wantMending := func() {
			t.Helper()
			w.wantHealth(shared.WorkloadsMending)
			if got := status.Regressions(w.Status.Status); len(got) != 1 {
				t.Fatalf("got the regressions %v, want the one of checkout", got)
			}
		}
		node := w.startRoll(badImage)
		w.finishRoll()
		w.crash(node)
		w.run(2 * time.Minute)

		w.disruption(`budgets: [{nodes: "0"}]`)
		w.edit(goodImage)
		w.run(2 * time.Minute)
		wantMending()
		w.wantCalls(0, 0, 1)

		w.shop.sim.Hold(w.shop.ref)
		w.disruption(`budgets: []`)
		w.run(2 * time.Minute)
		wantMending()
		w.wantCalls(0, 0, 2)

		w.letGKEFinish()
		w.wantHealth(shared.WorkloadsWell)
		isAnother := func(e status.Event) bool { return e.Reason != "WorkloadRegression" }
		if got := slices.DeleteFunc(w.events, isAnother); len(got) != 1 {
			t.Errorf("got the events %v, want one", got)
		}
	},
	"AfterTheLastNodeAcceptingEndsTheHalt": func(_ *testing.T, w *watchedPool) {
		node := w.startRoll(badImage)
		w.finishRoll()
		w.crash(node)
		w.run(time.Minute)
		w.accept()
		w.run(time.Minute)
		w.wantAtRest()
		w.wantCalls(0, 0, 1)
	},
	"TheNextRollWaitsForTheGrace": func(_ *testing.T, w *watchedPool) {
		w.startRoll(badImage)
		w.finishRoll()
		w.edit(largerDisk)
		w.run(grace - 2*time.Minute)
		w.wantCalls(0, 0, 1)
		w.run(2 * time.Minute)
		w.wantCalls(0, 0, 2)
	},
	"ARollThatWasRefusedWaitsForTheGraceToo": func(_ *testing.T, w *watchedPool) {
		_, err := w.shop.sim.Inject(gkesim.Fault{Match: gkesim.Match{Writes: true}, Kind: gkesim.FaultDenied, Count: 1})
		w.shop.must(err)
		w.shop.sim.Hold(w.shop.ref)
		// This takes two rolls. The first is refused, and the second starts while the first backs off.
		w.edit(`nodeLocations: [us-central1-a, us-central1-c], ` + badImage)
		w.pass()
		w.pass()
		w.finishRoll()
		w.run(grace - 2*time.Minute)
		w.wantCalls(0, 0, 2)
		w.run(2 * time.Minute)
		w.wantCalls(0, 0, 3)
	},
	"ARevertWaitsForNoGrace": func(_ *testing.T, w *watchedPool) {
		w.startRoll(badImage)
		w.finishRoll()
		w.edit(goodImage)
		w.run(time.Minute)
		w.wantCalls(0, 0, 2)
	},
	"ALabelIsWatched": func(_ *testing.T, w *watchedPool) {
		w.edit(`nodeConfig: {machineType: e2-standard-8, labels: {tier: web, agent: new}}`)
		w.run(time.Minute)
		w.crash("web-2")
		w.run(time.Minute)
		w.wantHalt("nodeConfig.labels", "web-2")
		w.edit(bigMachines)
		w.run(2 * grace)
		w.wantAtRest()
	},
	"ASuccessorIsWatched": func(_ *testing.T, w *watchedPool) {
		w.disruption(`replacePolicy: CreateBeforeDelete`)
		w.edit(`nodeConfig: {machineType: e2-standard-8, labels: {tier: web}, spot: true}`)
		w.run(20 * time.Second)
		nodes := w.shop.AddNodes(4, kubeapi.Machine{Pool: w.last.Sent.Request.Target.PoolID(), Zone: zoneA, CPUs: 8, Labels: map[string]string{"tier": "web"}})
		w.run(3 * time.Minute)
		for i, node := range nodes {
			w.shop.EditPods(func(p *corev1.Pod) { p.Spec.NodeName = strings.Replace(p.Spec.NodeName, webNodes[i], node, 1) })
		}
		w.crash(w.shop.Rebuild(nodes[0], w.shop.clock.Now()))
		w.run(time.Minute)
		w.wantHalt("checkout", "revert nodeConfig.spot")
	},
	"LosingSightCancelsNothingAndEndsNoWatch": func(_ *testing.T, w *watchedPool) {
		node := w.startRoll(badImage)
		w.shop.hide()
		w.crash(node)
		w.run(10 * time.Minute)
		w.finishRoll()
		w.run(2 * grace)
		w.wantHealth(shared.WorkloadsOutOfSight)
		w.wantCalls(0, 0, 1)

		_, err := w.shop.sim.ServeAPI(w.shop.ref, w.shop.API)
		w.shop.must(err)
		w.run(3 * time.Minute)
		w.wantHalt("checkout")
	},
	"WithChecksNeverNothingIsWatched": func(t *testing.T, w *watchedPool) {
		w.disruption(`workloads: {checks: Never}`)
		w.regress()
		w.finishRoll()
		w.wantAtRest()
		if got := w.shop.Requests("pods"); got > 0 {
			t.Errorf("the pods were read %d times", got)
		}
	},
	"AnIgnoredWorkloadStopsNothing": func(_ *testing.T, w *watchedPool) {
		w.disruption(`workloads: {ignore: [{namespace: shop}]}`)
		w.regress()
		w.run(2 * grace)
		w.wantCalls(0, 0, 1)
	},
	"WithoutUpdateNothingIsSent": func(_ *testing.T, w *watchedPool) {
		node := w.startRoll(badImage)
		w.Policy = gate.Policy{}
		w.crash(node)
		w.run(3 * time.Minute)
		w.wantCalls(0, 0, 1)
		w.wantHalt("managementPolicies lack Update")
	},
	"APolicyHearsOfTheEvidence": func(t *testing.T, w *watchedPool) {
		want := func(state shared.ValueState, evidence shared.Evidence, health shared.Health) {
			t.Helper()
			report := w.Status.Rollout
			at := slices.IndexFunc(report.Values, func(v shared.RolloutValue) bool { return v.Path == "nodeConfig.imageType" })
			if got := report.Values[at]; got.State != state || got.Workloads != evidence || report.Health != health {
				t.Fatalf("got %+v and %s, want %s, %s and %s", got, report.Health, state, evidence, health)
			}
		}
		node := w.startRoll(badImage)
		w.RolloutDecision = &gate.RolloutDecision{Policies: []string{"fleet"}}
		w.finishRoll()
		want(shared.ValueDone, shared.EvidencePending, shared.Healthy)
		w.run(2 * grace)
		want(shared.ValueDone, shared.EvidenceWell, shared.Healthy)

		w.crash(node)
		w.run(2 * time.Minute)
		want(shared.ValueFailed, shared.EvidencePending, shared.Unhealthy)
		if got := w.journal().Failures; len(got) != 1 || got[0].Cause != shared.CauseRegressed || !strings.Contains(got[0].Message, "checkout") {
			t.Errorf("the journal has the failures %v", got)
		}

		w.accept()
		w.run(time.Minute)
		w.RolloutDecision.OffTrial, w.RolloutDecision.KnownFailures = w.Status.Rollout.Watches, w.journal().Failures
		w.run(time.Minute)
		want(shared.ValueDone, shared.EvidenceAccepted, shared.Healthy)
		w.wantAtRest()
	},
}

func TestWorkloadsAreWatched(t *testing.T) {
	for name, story := range storiesOfHealth {
		for _, restarts := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/restarts=%t", name, restarts), func(t *testing.T) {
				t.Parallel()
				story(t, &watchedPool{managed: newShop(t).webPool(), restarts: restarts})
			})
		}
	}
}

// The figures are in docs/health.md.
func TestWatchingReadsOnlyTheChangedNodes(t *testing.T) {
	const nodesOfOthers, nodesOfPool, podsPerNode = 4900, 100, 30
	s := newShop(t)
	tier := map[string]string{"tier": "web"}
	own := s.AddNodes(nodesOfPool, kubeapi.Machine{Pool: "web", Zone: zoneA, CPUs: 8, Labels: tier})
	all := slices.Concat(own, s.AddNodes(nodesOfOthers, kubeapi.Machine{Pool: "other", Zone: zoneA, CPUs: 8}))
	w := &watchedPool{managed: s.pool("web", `nodeCount: 100, `+bigMachines)}
	// Each workload has 30 pods, on as many nodes.
	for i := range all {
		var nodes []string
		for replica := range podsPerNode {
			nodes = append(nodes, all[(i+replica*167)%len(all)])
		}
		s.Run(fmt.Sprint("app", i), 0, nil, nodes...)
	}

	type cost struct{ requests, nodes, pods int }
	costOf := func(do func()) cost {
		total := func() cost { return cost{s.Requests("nodes") + s.Requests("pods"), s.Items("nodes"), s.Items("pods")} }
		before := total()
		do()
		after := total()
		return cost{after.requests - before.requests, after.nodes - before.nodes, after.pods - before.pods}
	}
	// The count of all Nodes, which status shows, has its own interval.
	look := func() {
		s.clock.Step(time.Second)
		question := w.last.Plan.Input.Look.Vitals.Question
		_, err := w.engine.ClusterAPI.Vitals(t.Context(), w.last.Target.InCluster(), question, 0)
		s.must(err)
	}
	w.engine.ClusterAPI = workloadclient.New(workloadclient.NewShared(workloadclient.Options{Clock: s.clock, Patient: true}), w.engine.GKE.(*gkeclient.Client))
	w.startRoll(badImage)
	if size := len(w.Annotations[shared.AnnotationJournal]); size > 8<<10 {
		t.Errorf("the journal has %d bytes", size)
	}

	if got, want := costOf(look), (cost{3, nodesOfPool, podsPerNode}); got != want {
		t.Errorf("a look at one changed node costs %+v, want %+v", got, want)
	}
	s.Crash("app0", "web-0x", s.clock.Now())
	s.clock.Step(time.Minute)
	if got, want := costOf(look), (cost{4, nodesOfPool, 2 * podsPerNode}); got != want {
		t.Errorf("a look at one crashing workload costs %+v, want %+v", got, want)
	}
	w.run(20 * time.Second)
	w.wantHalt("app0")

	s.EditNodes(func(n *corev1.Node) { n.CreationTimestamp.Time = s.clock.Now() })
	s.EditPods(func(p *corev1.Pod) { p.Status.Conditions[0].Status = corev1.ConditionTrue })
	if got, want := costOf(look), (cost{52, nodesOfPool, 50 * podsPerNode}); got != want {
		t.Errorf("a look at 100 changed nodes costs %+v, want %+v", got, want)
	}
}
