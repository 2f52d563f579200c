package engine_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/status"
	"github.com/providergke/provider-gke/internal/workload"
	"github.com/providergke/provider-gke/test/kubeapi"
)

const (
	onDemand = `nodeConfig: {machineType: e2-standard-8, spot: false}`
	spot     = `nodeConfig: {machineType: e2-standard-8, spot: true}`
)

// A drainedPool is an autoscaled pool, web, with one pod of checkout on each of three nodes, in a cluster that lets the provider drain.
type drainedPool struct {
	watchedPool
	// crashesOnSuccessor keeps the pods that move to a successor from starting.
	crashesOnSuccessor bool
	// fewestReady is the least number of Ready pods that any pass has left.
	fewestReady int
}

func newDrainedPool(t *testing.T) *drainedPool {
	t.Helper()
	s := newShop(t)
	s.AllowDrain(true, s.clock.Now)
	s.Run("checkout", 1, nil, s.AddNodes(3, kubeapi.Machine{Pool: "web", Zone: zoneA, CPUs: 8})...)
	d := &drainedPool{fewestReady: 3}
	d.managed = s.pool("web", `initialNodeCount: 3, autoscaling: {minNodeCount: 1, maxNodeCount: 5}, `+onDemand)
	d.disruption(`replacePolicy: CreateBeforeDelete`)
	return d
}

// step lets the cluster follow GKE and start its pods, and then makes one pass.
func (d *drainedPool) step() {
	s, pools := d.shop, d.poolNames()
	s.RemoveNodes(func(n corev1.Node) bool { return !slices.Contains(pools, n.Labels[workload.LabelPool]) })
	for _, pool := range pools {
		if strings.HasPrefix(pool, "web-") && d.countNodes(func(n *corev1.Node) bool { return n.Labels[workload.LabelPool] == pool }) == 0 {
			added := s.AddNodes(3, kubeapi.Machine{Pool: pool, Zone: zoneA, CPUs: 8})
			s.EditNodes(func(n *corev1.Node) {
				if slices.Contains(added, n.Name) {
					n.CreationTimestamp = metav1.NewTime(s.clock.Now())
				}
			})
		}
	}
	var moved []corev1.Pod
	s.EditPods(func(p *corev1.Pod) { moved = append(moved, *p) })
	s.StartPods()
	for _, p := range moved {
		if d.crashesOnSuccessor && !isOnOldPool(&p) {
			s.Crash("checkout", p.Spec.NodeName, p.CreationTimestamp.Time)
		}
	}

	d.run(time.Second)
	d.fewestReady = min(d.fewestReady, d.countPods(func(p *corev1.Pod) bool { return workload.AilmentOf(p) == nil }))
}

func isOnOldPool(p *corev1.Pod) bool {
	return strings.Count(p.Spec.NodeName, "-") == 1 && strings.HasPrefix(p.Spec.NodeName, "web")
}

// poolNames leaves out the cluster's first pool.
func (d *drainedPool) poolNames() (names []string) {
	for _, ref := range d.shop.sim.Pools(d.shop.ref) {
		if ref.Pool != "default-pool" {
			names = append(names, ref.Pool)
		}
	}
	return names
}

func (d *drainedPool) steps(count int) {
	for range count {
		d.step()
	}
}

func (d *drainedPool) until(what string, isSo func() bool) {
	d.shop.t.Helper()
	for range 100 {
		if d.step(); isSo() {
			return
		}
	}
	d.shop.t.Fatalf("waited in vain for %s: %v\n%s", what, d.shown.Conditions, d.Annotations[shared.AnnotationJournal])
}

func (d *drainedPool) untilStep(step string) {
	d.shop.t.Helper()
	d.until(step, func() bool { return d.Status.Replacement != nil && d.Status.Replacement.Step == step })
}

// untilFirstEviction stops with one pod on its way, and two on the old pool.
func (d *drainedPool) untilFirstEviction() {
	d.shop.t.Helper()
	d.until("an eviction", func() bool { return d.countPods(isOnOldPool) < 3 })
}

func (d *drainedPool) untilAtRest() {
	d.shop.t.Helper()
	d.until("rest", func() bool { return d.last.Gone || (d.last.Plan.Idle() && len(d.last.Plan.Changes) == 0) })
}

func (d *drainedPool) countNodes(matches func(*corev1.Node) bool) (count int) {
	d.shop.EditNodes(func(n *corev1.Node) {
		if matches(n) {
			count++
		}
	})
	return count
}

func (d *drainedPool) countPods(matches func(*corev1.Pod) bool) (count int) {
	d.shop.EditPods(func(p *corev1.Pod) {
		if matches(p) {
			count++
		}
	})
	return count
}

func isOut(n *corev1.Node) bool    { return n.Spec.Unschedulable || len(n.Spec.Taints) > 0 }
func isMarked(n *corev1.Node) bool { return isOut(n) || len(n.Annotations) > 0 }

// wantLeft checks how many pools GKE has, that each has its autoscaler, and how many pods are on the old pool. No pod may have been lost.
func (d *drainedPool) wantLeft(pools, podsOnOldPool int) {
	d.shop.t.Helper()
	names := d.poolNames()
	for _, name := range names {
		pool, err := d.engine.GKE.Pool(d.shop.t.Context(), gke.ClusterName{Project: d.shop.ref.Project, Location: zoneA, Cluster: d.shop.ref.Cluster}.Pool(name))
		d.shop.must(err)
		if doc, _ := pool.Doc(); strings.HasPrefix(name, "web") && !doc.Flag("autoscaling.enabled") {
			d.shop.t.Errorf("the autoscaler of %s is off", name)
		}
	}
	all, onOld := d.countPods(func(*corev1.Pod) bool { return true }), d.countPods(isOnOldPool)
	if len(names) != pools || onOld != podsOnOldPool || all != 3 || d.fewestReady < 2 {
		d.shop.t.Errorf("got the pools %v, %d of %d pods on the old one, and at one time %d Ready; want %d pools, %d of 3 pods, and 2",
			names, onOld, all, d.fewestReady, pools, podsOnOldPool)
	}
}

func (d *drainedPool) wantNoNode(what string, matches func(*corev1.Node) bool) {
	d.shop.t.Helper()
	if count := d.countNodes(matches); count > 0 {
		d.shop.t.Errorf("%d Nodes are %s: %v", count, what, d.shown.Conditions)
	}
}

func (d *drainedPool) wantStalled(reason string, says ...string) {
	d.shop.t.Helper()
	stalled := d.shown.Condition(status.TypeStalled)
	if string(stalled.Reason) != reason || slices.ContainsFunc(says, func(part string) bool { return !strings.Contains(stalled.Message, part) }) {
		d.shop.t.Fatalf("Stalled is %q, %q; want %s and %q", stalled.Reason, stalled.Message, reason, says)
	}
}

func (d *drainedPool) steer(annotation string) { d.Annotations[annotation] = d.Status.Replacement.ID }

// addSparePool gives the pods of a deleted pool somewhere to go.
func (d *drainedPool) addSparePool() {
	d.shop.pool("spare", `nodeCount: 1, `+onDemand)
	d.shop.AddNodes(1, kubeapi.Machine{Pool: "spare", Zone: zoneA, CPUs: 8})
}

var storiesOfDrains = map[string]func(*testing.T, *drainedPool){
	"AReplacementMovesOnePodAtATime": func(t *testing.T, d *drainedPool) {
		d.edit(spot)
		d.untilFirstEviction()
		d.step()
		kept := d.countNodes(func(n *corev1.Node) bool {
			return n.Annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"] == "true"
		})
		if got := d.Status.Replacement; got.Step != "Draining" || got.DrainedBy != "Provider" || *got.PodsLeft != 2 || got.CordonedNodes != 3 || kept != 3 {
			t.Errorf("got %+v, and %d Nodes kept from the autoscaler", got, kept)
		}
		d.untilStep("Watching")
		watchedFrom := d.shop.clock.Now()
		d.untilStep("DeletingPredecessor")
		if watched := d.shop.clock.Since(watchedFrom); watched < grace {
			t.Errorf("the old pool stayed for only %s after the last pod", watched)
		}
		d.untilAtRest()
		d.wantLeft(1, 0)
		d.wantNoNode("marked", isMarked)
		reasons := fmt.Sprint(slices.DeleteFunc(d.events, func(e status.Event) bool { return !strings.HasPrefix(e.Reason, "Drain") }))
		if strings.Count(reasons, "DrainStarted") != 1 || strings.Count(reasons, "DrainFinished") != 1 || strings.Contains(reasons, "DrainStopped") {
			t.Errorf("got the events %s", reasons)
		}
	},
	"RollByReplacementRollsNoNode": func(t *testing.T, d *drainedPool) {
		d.Disruption = shared.Disruption{RollBy: shared.RollByReplacement}
		d.edit(`nodeConfig: {machineType: e2-standard-16, spot: false}`)
		d.untilAtRest()
		d.wantLeft(1, 0)
		if d.Status.PoolName == "web" || d.last.Plan.Observed.Text("nodeConfig.machineType") != "e2-standard-16" {
			t.Errorf("pool %s has %s", d.Status.PoolName, d.last.Plan.Observed.Text("nodeConfig.machineType"))
		}
	},
	"RollByReplacementIsRevertedByDroppingTheLine": func(_ *testing.T, d *drainedPool) {
		d.Disruption = shared.Disruption{RollBy: shared.RollByReplacement}
		d.edit(`nodeConfig: {machineType: e2-standard-8, spot: false, imageType: UBUNTU_CONTAINERD}`)
		d.untilFirstEviction()
		d.edit(onDemand)
		d.untilAtRest()
		d.wantLeft(1, 3)
	},
	"RollByReplacementAllowsNoOtherReplacement": func(_ *testing.T, d *drainedPool) {
		d.Disruption = shared.Disruption{RollBy: shared.RollByReplacement}
		d.edit(`nodeConfig: {machineType: e2-standard-16, spot: true}`)
		d.steps(3)
		d.wantStalled("ReplacementRequired")
		d.wantLeft(1, 3)
	},
	"ARegressionGoesBackAndHalts": func(_ *testing.T, d *drainedPool) {
		d.crashesOnSuccessor = true
		d.edit(spot)
		d.untilStep("RolledBack")
		d.steps(20)
		d.wantStalled("RollHalted", "shop/Deployment/checkout", "has been rolled back", "revert nodeConfig.spot")
		d.wantLeft(1, 3)
		d.wantNoNode("marked", isMarked)

		d.crashesOnSuccessor = false
		d.steer(shared.AnnotationResume)
		d.untilAtRest()
		d.wantLeft(1, 0)
	},
	"ARegressionInTheGraceGoesBackToo": func(_ *testing.T, d *drainedPool) {
		d.edit(spot)
		d.untilStep("Watching")
		d.crashesOnSuccessor = true
		d.untilStep("RolledBack")
		d.edit(onDemand)
		d.untilAtRest()
		d.fewestReady = 2 // All had moved before they crashed.
		d.wantLeft(1, 3)
	},
	"AnAcceptedRegressionIsNotUndoneAgain": func(t *testing.T, d *drainedPool) {
		d.crashesOnSuccessor = true
		d.edit(spot)
		d.untilStep("RolledBack")
		d.accept()
		d.untilFirstEviction()
		d.steps(20)
		if got := d.Status.Replacement; got.Step != "Draining" || !strings.Contains(got.WaitingFor, "checkout") {
			t.Errorf("got %+v, want a drain that waits for the crashing pod", got)
		}
		d.crashesOnSuccessor = false
		d.untilAtRest()
		d.wantLeft(1, 0)
	},
	"OnRegressionHaltLeavesBothPools": func(_ *testing.T, d *drainedPool) {
		d.disruption(`workloads: {onRegression: Halt}`)
		d.crashesOnSuccessor = true
		d.edit(spot)
		d.untilStep("Cancelled")
		d.steps(10)
		d.wantStalled("RollHalted", "checkout", "halted part-way")
		d.wantLeft(2, 2)
		d.wantNoNode("out", isOut)
	},
	"CancelResumeAndRollback": func(t *testing.T, d *drainedPool) {
		d.edit(spot)
		d.untilFirstEviction()
		d.Annotations[shared.AnnotationResume] = "drain-1"
		d.steer(shared.AnnotationCancel)
		d.steps(10)
		d.wantStalled("RollHalted", "provider-gke/resume="+d.Status.Replacement.ID)
		d.wantLeft(2, 2)
		d.wantNoNode("marked", isMarked)

		d.steer(shared.AnnotationResume)
		d.untilStep("Watching")
		d.steer(shared.AnnotationRollback)
		d.untilStep("RolledBack")
		d.steps(10)
		d.wantStalled("RollHalted", "has been rolled back")
		d.wantLeft(1, 3)
		d.wantNoNode("marked", isMarked)
		if f := d.last.Plan.Find(plan.AnnotationIgnored); f.Reason != "" {
			t.Errorf("an order that was obeyed is reported: %s", f.Message)
		}
	},
	"TheWayBackCanBeTurnedRound": func(_ *testing.T, d *drainedPool) {
		d.edit(spot)
		d.untilStep("Watching")
		d.edit(onDemand)
		d.until("a pod's return", func() bool { return d.countPods(isOnOldPool) == 1 })
		d.edit(spot)
		d.untilAtRest()
		d.wantLeft(1, 0)
		d.wantNoNode("marked", isMarked)
	},
	"AfterAFailedDeletionPodsThatHaveComeBackAreMovedAgain": func(_ *testing.T, d *drainedPool) {
		s := d.shop
		d.edit(spot)
		d.untilStep("Watching")
		successor := s.ref.WithPool(d.Status.Replacement.Successor)
		d.until("the step before the deletion", func() bool { return d.last.Sent != nil && d.last.Sent.Request.Method == fields.UpdateNodePool })
		s.sim.FailNext(s.ref, "no luck")
		d.until("the deletion", func() bool { return d.last.Sent != nil && d.last.Sent.Request.Method == fields.DeleteNodePool })
		s.must(s.sim.SetStatus(successor, "ERROR", "down"))
		d.until("the old Nodes to be given back", func() bool { return d.countNodes(isOut) == 0 })
		s.EditPods(func(p *corev1.Pod) { p.Spec.NodeName = "web-0" })

		s.must(s.sim.SetStatus(successor, "RUNNING", ""))
		s.must(s.sim.SetStatus(s.ref.WithPool("web"), "RUNNING", ""))
		d.untilAtRest()
		d.wantLeft(1, 0)
	},
	"ABudgetThatAllowsNothingIsNamedAndAwaited": func(_ *testing.T, d *drainedPool) {
		d.shop.Forbid("checkout", 3)
		d.edit(spot)
		d.steps(60)
		d.wantStalled("DrainBlocked", "PodDisruptionBudget shop/checkout", "cordoned: 3, pods left: 3")
		d.edit(onDemand)
		d.untilAtRest()
		d.wantLeft(1, 3)
		d.wantNoNode("marked", isMarked)
	},
	"AWebhookIsNamedAndNotQuoted": func(t *testing.T, d *drainedPool) {
		d.shop.RefuseEvictions("guard.example.com")
		d.edit(spot)
		d.steps(60)
		d.until("the next refusal", func() bool { return d.last.Sent != nil })
		d.wantStalled("DrainBlocked", "webhook guard.example.com")
		if stored := fmt.Sprint(d.shown, d.Annotations); strings.Contains(stored, "Bearer") {
			t.Errorf("the token is stored: %s", stored)
		}
		d.shop.RefuseEvictions("")
		d.untilAtRest()
		d.wantLeft(1, 0)
	},
	"APersonsCordonStays": func(t *testing.T, d *drainedPool) {
		d.shop.EditNodes(func(n *corev1.Node) { n.Spec.Unschedulable = n.Name == "web-0" })
		d.edit(spot)
		d.untilStep("Watching")
		d.edit(onDemand)
		d.untilAtRest()
		if got := d.countNodes(isOut); got != 1 || d.countNodes(func(n *corev1.Node) bool { return n.Name == "web-0" && n.Spec.Unschedulable }) != 1 {
			t.Errorf("%d Nodes are out, want only web-0", got)
		}
	},
	"ABudgetCountsTheOpenNodesAndAFreezeHoldsBetweenTwoPods": func(t *testing.T, d *drainedPool) {
		d.disruption(`budgets: [{nodes: "1"}]`)
		d.edit(spot)
		d.untilFirstEviction()
		d.disruption(`budgets: [{nodes: "0"}]`)
		d.steps(60)
		if got := d.Status.Replacement; d.countPods(isOnOldPool) != 2 || got.Step != "WaitingForBudget" || got.CordonedNodes != 3 {
			t.Errorf("got %+v, with %d pods on the old pool", got, d.countPods(isOnOldPool))
		}
		d.disruption(`budgets: [{nodes: "1"}]`)
		d.untilAtRest()
		d.wantLeft(1, 0)
	},
	"APolicyHoldsBetweenTwoPods": func(t *testing.T, d *drainedPool) {
		d.engine.TakeSlot = func(context.Context) error { return nil }
		d.RolloutDecision = &gate.RolloutDecision{Policies: []string{"fleet"}}
		d.edit(spot)
		d.step()
		slot := d.Status.Rollout.Requests[0]
		if slot.Nodes != 1 {
			t.Errorf("the replacement asks for %d nodes, want the one that a roll would take", slot.Nodes)
		}
		d.RolloutDecision.Grant = &slot
		d.untilFirstEviction()
		d.RolloutDecision.Grant, d.RolloutDecision.Refusals = nil, []gate.Refusal{{Changes: slot.Changes, Message: "held by RolloutPolicy fleet: it is paused"}}
		d.steps(10)
		if got := d.countPods(isOnOldPool); got != 2 {
			t.Errorf("%d pods are left under a paused policy, want 2", got)
		}
		d.RolloutDecision.Grant, d.RolloutDecision.Refusals = &slot, nil
		d.until("the evidence", func() bool { return len(d.Status.Rollout.Watches) > 0 })
		d.RolloutDecision.OffTrial = d.Status.Rollout.Watches
		d.untilAtRest()
		d.wantLeft(1, 0)
		if !slices.ContainsFunc(d.Status.Rollout.Values, func(v shared.RolloutValue) bool { return v.Workloads == shared.EvidenceWell }) {
			t.Errorf("no value has evidence: %+v", d.Status.Rollout.Values)
		}
	},
	"LosingTheRightsHoldsTheDrainAndSaysSo": func(_ *testing.T, d *drainedPool) {
		d.edit(spot)
		d.untilFirstEviction()
		d.shop.AllowDrain(false, nil)
		d.steps(5)
		d.wantStalled("DrainBlocked", "cordoned: 3", "may not patch Nodes")
		d.wantLeft(2, 2)
		d.shop.AllowDrain(true, d.shop.clock.Now)
		d.untilAtRest()
		d.wantLeft(1, 0)
	},
	"ARevertOutOfSightSaysWhatIsLeftCordoned": func(_ *testing.T, d *drainedPool) {
		d.edit(spot)
		d.untilFirstEviction()
		d.shop.hide()
		d.edit(onDemand)
		d.steps(5)
		d.wantStalled("NodesNotReleased", "3 Nodes of web are still tainted or cordoned")
		d.wantLeft(2, 2)
		_, err := d.shop.sim.ServeAPI(d.shop.ref, d.shop.API)
		d.shop.must(err)
		d.untilAtRest()
		d.wantLeft(1, 3)
		d.wantNoNode("marked", isMarked)
	},
	"ChecksNeverLeavesTheRestToGKE": func(t *testing.T, d *drainedPool) {
		d.edit(spot)
		d.untilFirstEviction()
		d.disruption(`workloads: {checks: Never}`)
		d.untilAtRest()
		d.wantNoNode("marked", isMarked)
		if !slices.ContainsFunc(d.events, func(e status.Event) bool {
			return e.Reason == "DrainedByGKE" && strings.Contains(e.Message, "one hour")
		}) {
			t.Errorf("got the events %v", d.events)
		}
	},
	"WithoutTheRightsGKEDrains": func(t *testing.T, d *drainedPool) {
		d.shop.AllowDrain(false, nil)
		d.edit(spot)
		d.untilStep("DeletingPredecessor")
		if d.Status.Replacement.DrainedBy != "GKE" || *d.Status.Workloads.CanDrain || !strings.Contains(d.shown.Condition(status.TypeDrifted).Message, "one hour") {
			t.Errorf("got %+v and %v", d.Status.Replacement, d.shown.Conditions)
		}
		d.untilAtRest()
	},
	"ObservingWritesNothingAndSaysWhatIsLeft": func(t *testing.T, d *drainedPool) {
		d.edit(spot)
		d.untilFirstEviction()
		d.Policy = gate.Policy{}
		d.steps(5)
		if stalled := d.shown.Condition(status.TypeStalled); d.countNodes(isOut) != 3 || !strings.Contains(stalled.Message, "3 Nodes of web are still tainted or cordoned") {
			t.Errorf("%d Nodes are out, and Stalled says %q", d.countNodes(isOut), stalled.Message)
		}
	},
	"AnObjectWithoutItsRecordsFindsTheMarks": func(_ *testing.T, d *drainedPool) {
		d.edit(spot)
		d.untilFirstEviction()
		delete(d.Annotations, shared.AnnotationJournal)
		d.Status.Records = nil
		d.step()
		d.untilAtRest()
		d.wantLeft(1, 0)
		d.wantNoNode("marked", isMarked)
	},
	"ADeletionDrainsFirst": func(_ *testing.T, d *drainedPool) {
		d.addSparePool()
		d.disruption(`budgets: [{nodes: "0"}]`)
		d.delete()
		d.untilAtRest()
		d.wantLeft(1, 0)
	},
	"AStopHoldsADeletionsDrain": func(t *testing.T, d *drainedPool) {
		d.addSparePool()
		d.delete()
		d.untilFirstEviction()
		d.RolloutDecision = &gate.RolloutDecision{Policies: []string{"stop"}, Stopped: true}
		d.steps(10)
		if got := d.countPods(isOnOldPool); got != 2 {
			t.Errorf("%d pods are left under a stop, want 2", got)
		}
		d.RolloutDecision = nil
		d.untilAtRest()
		d.wantLeft(1, 0)
	},
	"ADeletionThatIsProtectedAfterAllGivesTheNodesBack": func(_ *testing.T, d *drainedPool) {
		d.addSparePool()
		d.delete()
		d.untilFirstEviction()
		d.ProtectsPool = true
		d.steps(6)
		d.wantStalled("DeletionProtected")
		d.wantLeft(2, 2)
		d.wantNoNode("marked", isMarked)
	},
	"TheLastPoolJustGoes": func(_ *testing.T, d *drainedPool) {
		d.delete()
		d.Annotations[shared.AnnotationAccept] = d.wantHeld("WorkloadsAtRisk")
		d.wantMade()
		d.wantNoNode("marked", isMarked)
	},
}

func TestOurOwnDrain(t *testing.T) {
	for name, story := range storiesOfDrains {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story(t, newDrainedPool(t))
		})
	}
}

// Each way out is taken after each pass of a replacement, for as long as there is a way back.
func TestEveryWayOutGivesTheNodesAndTheAutoscalerBack(t *testing.T) {
	waysOut := map[string]func(*drainedPool){
		"Revert": func(d *drainedPool) { d.edit(onDemand) },
		"Orphan": func(d *drainedPool) { d.Policy.Delete = false; d.delete() },
		"Uninstall": func(d *drainedPool) {
			d.delete()
			d.Deletion.CRD = object.CRDGoes
		},
		"Delete": func(d *drainedPool) { d.addSparePool(); d.delete() },
	}
	for name, takeWayOut := range waysOut {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for passes, isWatching := 1, false; !isWatching; passes++ {
				d := newDrainedPool(t)
				d.edit(spot)
				d.steps(passes)
				isWatching = d.Status.Replacement.Step == "Watching"
				wasOut := d.countNodes(isOut) > 0
				takeWayOut(d)
				if d.step(); name == "Uninstall" && wasOut {
					d.wantNoNode("out after the first pass", isOut)
				}
				if !d.last.Gone {
					d.untilAtRest()
				}
				pools := d.poolNames()
				d.wantNoNode(fmt.Sprint("marked, after pass ", passes), func(n *corev1.Node) bool {
					return isMarked(n) && slices.Contains(pools, n.Labels[workload.LabelPool])
				})
				switch name {
				case "Revert":
					d.wantLeft(1, 3)
				case "Delete":
					d.wantLeft(1, 0)
				default:
					d.wantLeft(2, d.countPods(isOnOldPool))
				}
			}
		})
	}
}
