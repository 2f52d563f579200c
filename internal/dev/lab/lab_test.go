package lab

import (
	"context"
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

const (
	twoLarge = `{initialNodeCount: 2, config: {machineType: e2-standard-4}}`
	toSmall  = `{machineType: e2-standard-2}`
)

func TestASmallerMachineStrandsTheShopsCheckout(t *testing.T) {
	w := newWorld(t)
	w.must(w.sim.AddPool(w.Ref.WithPool("a"), ShopPool()))
	w.must(w.StartShop(t.Context()))
	w.call("PUT a", toSmall)
	w.settle()
	w.waitNodes(MachineTypeLabel, tally{"e2-standard-2": 3})
	w.waitPods(tally{"checkout Unschedulable": 2, "web Ready": 3, "ledger Ready": 3, "log-agent Ready": 3})
}

func TestAStoppedSurgeLeavesMixedNodesUntilARollback(t *testing.T) {
	w := newWorld(t)
	w.addPool("a", `{initialNodeCount: 3, config: {machineType: e2-standard-4}}`)
	original := w.nodeUIDs()
	w.sim.Hold(w.Ref)
	w.call("PUT a", toSmall)
	w.sim.Advance(w.Ref, 2)
	w.sim.Fail(w.Ref, "")
	w.waitNodes(MachineTypeLabel, tally{"e2-standard-2": 2, "e2-standard-4": 1})
	w.wantKept(original, 1)
	mixed := w.nodeUIDs()
	w.sim.Release(w.Ref)
	w.call("POST a:rollback", `{}`)
	w.settle()
	w.waitNodes(MachineTypeLabel, tally{"e2-standard-4": 3})
	// The rollback rebuilds the two new nodes, and leaves the old one alone.
	w.wantKept(mixed, 1)
	w.wantKept(original, 1)
}

func TestABudgetHoldsADrainForAnHour(t *testing.T) {
	w := newWorld(t)
	w.addPool("a", `{initialNodeCount: 1, config: {machineType: e2-standard-4}}`)
	w.deploy("web", 1, "100m")
	w.protect("web")
	w.call("PUT a", toSmall)
	surging := tally{"e2-standard-2": 1, "e2-standard-4 cordoned": 1}
	w.waitNodes(MachineTypeLabel, surging)
	w.sim.AgeDrains(w.Ref, gkesim.DrainLimit-5*time.Minute)
	for range 5 {
		w.must(w.syncNodes(t.Context()))
	}
	if w.sim.AgeDrains(w.Ref, 5*time.Minute) != 1 {
		t.Fatal("the drain ended before its hour")
	}
	w.settle()
	w.waitNodes(MachineTypeLabel, tally{"e2-standard-2": 1})
	w.waitPods(tally{"web Ready": 1})

	// A deletion ignores the budget.
	w.call("DELETE a", `{}`)
	w.settle()
	w.waitPods(tally{"web Unschedulable": 1})
}

func TestASurgeWaitsForAReadyNode(t *testing.T) {
	w := newWorld(t)
	w.addPool("a", twoLarge)
	w.Inject(Fault{Symptom: NodeNotReady, On: Labelled(MachineTypeLabel, "e2-standard-2")})
	w.call("PUT a", toSmall)
	w.waitNodes(MachineTypeLabel, tally{"e2-standard-4": 2, "e2-standard-2 unready": 1})
	w.sim.Cancel(w.Ref)
	w.settle()
	w.waitNodes(MachineTypeLabel, tally{"e2-standard-4": 2})
}

func TestPodsCrashOnGreenNodesAndRecoverOnBlue(t *testing.T) {
	w := newWorld(t)
	w.sim.Configure(w.Ref, gkesim.Settings{RealSoak: true})
	w.addPool("a", `{initialNodeCount: 2, config: {machineType: e2-standard-4},
		upgradeSettings: {strategy: BLUE_GREEN, blueGreenSettings: {standardRolloutPolicy: {batchNodeCount: 1}}}}`)
	w.deploy("web", 2, "100m")
	w.waitPods(tally{"web Ready": 2})
	blue := w.nodeUIDs()
	cure := w.Inject(Fault{Symptom: CrashLoop, On: Labelled(MachineTypeLabel, "e2-standard-2"), PodLabels: map[string]string{"app": "web"}})
	w.call("PUT a", toSmall)
	w.waitPods(tally{"web Running CrashLoopBackOff, restarted again": 2})
	w.waitNodes(MachineTypeLabel, tally{"e2-standard-2": 2, "e2-standard-4 cordoned": 2})

	w.sim.Cancel(w.Ref)
	w.call("POST a:rollback", `{}`)
	w.waitPods(tally{"web Ready": 2})
	w.settle()
	w.waitNodes(MachineTypeLabel, tally{"e2-standard-4": 2})
	w.wantKept(blue, 2)

	cure()
	w.sim.Configure(w.Ref, gkesim.Settings{})
	w.call("PUT a", toSmall)
	w.settle()
	w.waitNodes(MachineTypeLabel, tally{"e2-standard-2": 2})
	w.waitPods(tally{"web Ready": 2})
}

func TestNodesFollowResizesZonesAndLabels(t *testing.T) {
	w := newWorld(t)
	w.addPool("a", `{initialNodeCount: 2, config: {labels: {old: "1"}}}`)
	w.call("POST a:setSize", `{nodeCount: 1}`)
	w.settle()
	w.waitNodes(corev1.LabelTopologyZone, tally{"us-central1-a": 1})
	w.call("PUT a", `{locations: [us-central1-b]}`)
	w.settle()
	w.waitNodes(corev1.LabelTopologyZone, tally{"us-central1-b": 1})

	w.deploy("web", 1, "100m")
	w.waitPods(tally{"web Ready": 1})
	name := w.tracker.Instances()[0].Name
	_, err := w.Kube.CoreV1().Nodes().Patch(t.Context(), name, types.MergePatchType, []byte(`{"spec": {"unschedulable": true}}`), metav1.PatchOptions{})
	w.must(err)
	w.call("PUT a", `{labels: {labels: {new: "2"}}, taints: {taints: [{key: k, value: v, effect: NO_EXECUTE}]}}`)
	w.waitPods(tally{"web Unschedulable": 1})
	// The Node is the same one, and keeps a cordon that is not GKE's.
	w.waitNodes(corev1.LabelHostname, tally{name + " cordoned": 1})
	w.waitNodes("new", tally{"2 cordoned": 1})
	w.waitNodes("old", tally{" cordoned": 1})
}

func TestTheAutoscalerGrowsTheCheapestPoolThatFitsUpToItsLimit(t *testing.T) {
	w := newWorld(t)
	for name, machine := range map[string]string{"small": "e2-standard-2", "medium": "e2-standard-4", "large": "e2-standard-8"} {
		w.addPool(name, `{autoscaling: {enabled: true, maxNodeCount: 2}, config: {machineType: `+machine+`}}`)
	}
	w.deploy("big", 2, "3")
	w.waitPods(tally{"big Ready": 2})
	w.waitNodes(PoolLabel, tally{"medium": 2})
	w.deploy("big", 7, "3")
	w.waitPods(tally{"big Ready": 6, "big Unschedulable": 1})
	w.settle()
	w.waitNodes(PoolLabel, tally{"medium": 2, "large": 2})
}

func TestRBACDecidesWhatASimulatorTokenMayDo(t *testing.T) {
	w := newWorld(t)
	const identity = "ann@example.com"
	kube := w.caller(identity)
	list := func(ctx context.Context) (nodes, pods error) {
		_, nodes = kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		_, pods = kube.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
		return nodes, pods
	}
	w.must(errors.Join(list(t.Context())))

	w.must(w.Restrict(t.Context(), identity, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{"list"}}))
	if nodes, pods := list(t.Context()); nodes != nil || !apierrors.IsForbidden(pods) {
		t.Errorf("with the right to list only nodes, nodes gave %v and pods %v", nodes, pods)
	}
	w.Unrestrict(identity)
	w.must(errors.Join(list(t.Context())))
	if n := w.Requests()[Request{identity, "GET", "/api/v1/pods"}]; n != 3 {
		t.Errorf("%d lists of pods were counted, want 3", n)
	}
	w.sim.ExpireTokens(identity)
	if nodes, _ := list(t.Context()); !apierrors.IsUnauthorized(nodes) {
		t.Errorf("an expired token gave %v", nodes)
	}
}

func TestAnUpdateOfTheClusterRebuildsEveryPoolsNodes(t *testing.T) {
	w := newWorld(t)
	w.addPool("a", twoLarge)
	w.addPool("b", `{initialNodeCount: 1}`)
	w.deploy("web", 1, "100m")
	w.waitPods(tally{"web Ready": 1})
	original := w.nodeUIDs()
	w.Inject(Fault{Symptom: NeverReady, On: w.Built(func(m gkesim.Instance) bool {
		return m.BuiltIn["networkConfig"].(gkesim.Doc)["enableIntraNodeVisibility"] == true
	})})
	w.send("PUT", w.Ref.Path(), `{update: {desiredIntraNodeVisibilityConfig: {enabled: true}}}`)
	w.settle()
	w.waitNodes(PoolLabel, tally{"a": 2, "b": 1})
	w.wantKept(original, 0)
	w.waitPods(tally{"web Running": 1})
}

func TestAClusterCanShowOnlyItsOwnObjects(t *testing.T) {
	w := newWorld(t)
	w.addPool("a", `{initialNodeCount: 1, config: {labels: {owner: us}}}`)
	w.addPool("b", `{initialNodeCount: 1, config: {labels: {owner: us}}}`)
	w.addPool("c", `{initialNodeCount: 1, config: {labels: {owner: them}}}`)
	w.ShowOnly("owner", "us")
	for selector, want := range map[string]int{"": 2, PoolLabel + "=a": 1, PoolLabel + "=c": 0} {
		nodes, err := w.caller("ann@example.com").CoreV1().Nodes().List(t.Context(), metav1.ListOptions{LabelSelector: selector})
		w.must(err)
		if len(nodes.Items) != want {
			t.Errorf("the selector %q gave %d Nodes, want %d", selector, len(nodes.Items), want)
		}
	}
}
