package drain_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/internal/drain"
)

// moved is the progress of a drain that is past its first, narrow rounds.
var moved = drain.Progress{Moved: 100}

// The pool has the Nodes a, b and c. The Node new is another pool's.
func TestWhichPodsGo(t *testing.T) {
	for name, tc := range map[string]struct {
		arrange  func(*cluster)
		progress drain.Progress
		// evicts are the pods, as workload@node. waits is a part of the most stubborn wait.
		evicts, waits string
		isOver        bool
	}{
		"AnEmptyPoolIsDrained": {arrange: func(*cluster) {}, isOver: true},
		"OnePodOfAWorkloadAtATime": {
			arrange: func(c *cluster) { c.run("api", "a a b") }, progress: moved, evicts: "api@a", waits: "a new pod of shop/Deployment/api",
		},
		"TheFirstRoundOpensOneNode": {arrange: func(c *cluster) { c.run("api", "a"); c.run("web", "a"); c.run("db", "b") }, evicts: "api@a web@a"},
		"LaterRoundsKeepEveryWorkloadMoving": {
			arrange: func(c *cluster) { c.run("api", "a b"); c.run("db", "b c"); c.run("web", "c") }, progress: moved, evicts: "api@a db@b web@c", waits: "new pod",
		},
		"ABudgetOfOneNode": {
			arrange: func(c *cluster) { c.options.NodesAtOnce = 1; c.run("api", "a"); c.run("db", "b") }, progress: moved, evicts: "api@a",
		},
		"TheNextWaitsForTheReplacement": {
			arrange:  func(c *cluster) { c.run("api", "a b"); c.run("api", "new", failingFor(time.Hour)) },
			progress: awaiting("shop/Deployment/api", 3), waits: "a new pod of shop/Deployment/api",
		},
		"TheNextGoesOnceItIsReady": {
			arrange: func(c *cluster) { c.run("api", "a new new") }, progress: awaiting("shop/Deployment/api", 3), evicts: "api@a",
		},
		"AReplacementThatIsNeverCreatedIsAwaited": {
			arrange: func(c *cluster) { c.run("api", "a b"); c.desired["api"] = 3 }, progress: awaiting("shop/Deployment/api", 3), waits: "a new pod",
		},
		"AScaleDownEndsTheWait": {
			arrange: func(c *cluster) { c.run("api", "a b") }, progress: awaiting("shop/Deployment/api", 3), evicts: "api@a", waits: "a new pod",
		},
		"ADeletedWorkloadEndsTheWait": {arrange: func(*cluster) {}, progress: awaiting("shop/Deployment/api", 3), isOver: true},
		"TheLastReplacementIsAwaited": {
			arrange: func(c *cluster) { c.run("api", "new", failingFor(0)) }, progress: awaiting("shop/Deployment/api", 1), waits: "a new pod",
		},
		"AnotherDrainHasTakenAPod": {arrange: func(c *cluster) { c.run("api", "a b"); c.run("api", "new", failingFor(0)) }, waits: "a new pod"},
		"AnOldFailureHoldsNoDeployment": {
			arrange: func(c *cluster) { c.run("api", "a b"); c.run("api", "new", failingFor(time.Hour)) }, evicts: "api@a", waits: "a new pod",
		},
		"AnOldFailureHoldsAQuorum": {
			arrange: func(c *cluster) {
				c.run("db", "a b", ofKind("StatefulSet"))
				c.run("db", "new", ofKind("StatefulSet"), failingFor(time.Hour))
			},
			waits: "of whose 3 pods only 2 are Ready",
		},
		"TheLastReadyPodStays": {
			arrange: func(c *cluster) { c.run("api", "a"); c.run("api", "new", failingFor(time.Hour)) }, waits: "only one Ready pod",
		},
		"AFailingPodJustGoes": {arrange: func(c *cluster) { c.run("api", "a a", failingFor(time.Hour)) }, evicts: "api@a api@a"},
		"ABudgetAllowsMore":   {arrange: func(c *cluster) { c.run("api", "a a a a"); c.budget("pdb", "api", 2) }, evicts: "api@a api@a", waits: "a new pod"},
		"ABudgetNeverAllowsTheLastPod": {
			arrange: func(c *cluster) { c.run("api", "a a"); c.budget("pdb", "api", 5) }, evicts: "api@a", waits: "a new pod",
		},
		"ABudgetAllowsNothing": {arrange: func(c *cluster) { c.run("api", "a b"); c.budget("pdb", "api", 0) }, waits: "PodDisruptionBudget shop/pdb"},
		"ABudgetOfOthers":      {arrange: func(c *cluster) { c.run("api", "a b"); c.budget("pdb", "web", 0) }, evicts: "api@a", waits: "a new pod"},
		"ABlockedNodeHoldsNoOther": {
			arrange: func(c *cluster) { c.run("api", "a"); c.budget("pdb", "api", 0); c.run("web", "b") }, evicts: "web@b", waits: "shop/pdb",
		},
		"TwoBudgets": {
			arrange: func(c *cluster) { c.run("api", "a b"); c.budget("one", "api", 1); c.budget("two", "api", 1) }, waits: "shop/one and shop/two",
		},
		"ARefusalIsNotRepeatedAtOnce": {
			arrange:  func(c *cluster) { c.run("api", "a b") },
			progress: drain.Progress{Refusals: map[string]drain.Refusal{"shop/Deployment/api": {By: "webhook guard", RetryAt: now.Add(time.Second)}}},
			waits:    "webhook guard",
		},
		"NotSafeToEvict":          {arrange: func(c *cluster) { c.run("report", "a", ofKind("Job"), unsafeToEvict) }, waits: "not safe to evict"},
		"AJobLosesOnePodAtATime":  {arrange: func(c *cluster) { c.run("report", "a a", ofKind("Job")) }, evicts: "report@a", waits: "to terminate"},
		"APodThatNeverTerminates": {arrange: func(c *cluster) { c.run("api", "a", terminating) }, waits: "which it should have by now"},
		"AVolumeHasYetToDetach": {
			arrange: func(c *cluster) { c.nodes[0].Status.VolumesAttached = make([]corev1.AttachedVolume, 1) }, waits: "the volumes of Node a",
		},
		"SystemPodsGoLastOnTheirNode": {arrange: func(c *cluster) { c.run("dns", "a b", ofGKE); c.run("api", "a") }, evicts: "api@a"},
		"BarePodsGoLastOfAll": {
			arrange: func(c *cluster) { c.run("debug", "a", ofKind("")); c.run("api", "b") }, progress: moved, evicts: "api@b",
		},
		"DaemonSetsStay": {arrange: func(c *cluster) { c.run("agent", "a b c", ofKind("DaemonSet")) }, isOver: true},
		"AcceptedStrandedPodsStay": {
			arrange: func(c *cluster) { c.run("api", "a") }, progress: drain.Progress{Stranded: []string{"shop/Deployment/api"}}, isOver: true,
		},
		"PodsOnADeadNodeStay": {
			arrange: func(c *cluster) { c.run("api", "a", terminating); c.nodes[0].Status.Conditions = nil }, isOver: true,
		},
		"AMomentOfUnreadinessWritesNoPodOff": {
			arrange: func(c *cluster) {
				c.run("report", "a", ofKind("Job"), unsafeToEvict)
				c.nodes[0].Status.Conditions[0] = corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: metav1.NewTime(now)}
			},
			waits: "not safe to evict",
		},
		"AControllerThatOnlySharesAKindsNameIsAwaited": {
			arrange:  func(c *cluster) { c.run("api", "a b"); delete(c.desired, "api") },
			progress: awaiting("shop/Deployment/api", 3), waits: "a new pod",
		},
		"TwoOfAQuorumThatHaveReturnedAreAwaited": {
			arrange: func(c *cluster) { c.run("db", "a b new", ofKind("StatefulSet"), toleratesAll) }, progress: drain.Progress{StartedAt: longAgo}, waits: "tolerate a cordon",
		},
		"APodThatToleratesACordonIsTriedOnce": {
			arrange: func(c *cluster) { c.run("api", "a b", toleratesAll) }, progress: drain.Progress{StartedAt: now}, evicts: "api@a", waits: "a new pod",
		},
		"ItStaysIfItReturnsAndHasASibling": {
			arrange: func(c *cluster) { c.run("api", "a new", toleratesAll) }, progress: drain.Progress{StartedAt: longAgo}, isOver: true,
		},
		"ItIsAwaitedIfAllHaveReturned": {
			arrange: func(c *cluster) { c.run("api", "a b", toleratesAll) }, progress: drain.Progress{StartedAt: longAgo}, waits: "tolerate a cordon",
		},
		"GKEsOwnPodsHoldNoDeletion": {
			arrange: func(c *cluster) {
				c.options.HasSuccessor = false
				c.run("dns", "a", ofGKE)
				c.run("dns", "-", ofGKE, failingFor(time.Hour))
			},
			progress: awaiting("kube-system/Deployment/dns", 2), isOver: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster()
			tc.arrange(c)
			round := c.next(tc.progress)
			var evicts []string
			for _, e := range round.Evictions {
				evicts = append(evicts, string(e.UID))
			}
			var waits string
			if len(round.Waits) > 0 {
				waits = round.Waits[0].What
			}
			if got := strings.Join(evicts, " "); got != tc.evicts || round.Progress.IsOver != tc.isOver {
				t.Errorf("evicts %q and is over: %t; want %q and %t", got, round.Progress.IsOver, tc.evicts, tc.isOver)
			}
			if !strings.Contains(waits, tc.waits) || (waits == "") != (tc.waits == "") {
				t.Errorf("waits for %q, want %q", waits, tc.waits)
			}
		})
	}
}

func TestACordonCutsOffNoWorkload(t *testing.T) {
	for name, tc := range map[string]struct {
		arrange func(*cluster)
		cordons string
	}{
		"OnlyTheOpenNode":       {func(c *cluster) { c.run("ingress", "a b c") }, "a"},
		"NotUnderEveryReplica":  {func(c *cluster) { c.run("ingress", "a a") }, ""},
		"NotUnderTheLastInUse":  {func(c *cluster) { c.run("ingress", "a b"); c.nodes[1].Spec.Unschedulable = true }, ""},
		"OnceOneRunsElsewhere":  {func(c *cluster) { c.run("ingress", "a new") }, "a"},
		"NotOverAPersonsCordon": {func(c *cluster) { c.run("ingress", "a b"); c.nodes[0].Spec.Unschedulable = true }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster()
			tc.arrange(c)
			round := c.next(drain.Progress{})
			var cordons []string
			for _, patch := range round.Cordons {
				cordons = append(cordons, patch.Node.Name)
			}
			if got := strings.Join(cordons, " "); got != tc.cordons || len(round.Evictions) != 1 {
				t.Errorf("cordons %q and evicts %d pods, want %q and 1", got, len(round.Evictions), tc.cordons)
			}
		})
	}
}

func TestARefusedEvictionIsNotAwaited(t *testing.T) {
	c := newCluster()
	c.run("api", "a b")
	round := c.next(drain.Progress{})
	if len(round.AfterEvictions.Moves) != 1 {
		t.Fatalf("the moves are %v", round.AfterEvictions.Moves)
	}
	after := round.AfterEvictions.Refused([]drain.RefusedEviction{{Eviction: round.Evictions[0], By: "webhook guard"}}, now)
	if len(after.Moves) > 0 || after.Refusals["shop/Deployment/api"].By != "webhook guard" || len(round.AfterEvictions.Moves) != 1 {
		t.Errorf("got %+v, from %+v", after, round.AfterEvictions)
	}
}
