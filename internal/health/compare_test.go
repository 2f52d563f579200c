package health_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/providergke/provider-gke/internal/health"
)

// Each case has two old Nodes, old1 and old2, and a Deployment api with a Ready pod on each, unless before says otherwise.
// Then the baseline is taken, and the Node new1 takes the place of old1. after is what happens next, and wait how long it lasts.
var cases = map[string]struct {
	before, after func(*cluster)
	wait          time.Duration
	want          string
}{
	"AllIsWell": {after: func(c *cluster) { c.run("api", "new1") }, wait: time.Hour},
	"ACrashLoop": {
		after: func(c *cluster) { c.run("api", "new1", crashes) }, wait: poll / 2,
		want: "in shop/Deployment/api, 1 pod crashes (CrashLoopBackOff) on new1",
	},
	"ACrashAtTheStart": {after: func(c *cluster) { c.run("api", "new1", crashes) }, wait: poll / 3},
	"OutOfMemory": {
		after: func(c *cluster) { c.run("api", "new1", crashes, outOfMemory) }, wait: poll,
		want: "in shop/Deployment/api, 1 pod crashes (OOMKilled) on new1",
	},
	"AnImageThatCannotBePulled": {
		after: func(c *cluster) { c.run("api", "new1", waitsFor("ImagePullBackOff")) }, wait: poll,
		want: "in shop/Deployment/api, 1 pod cannot pull its image (ImagePullBackOff) on new1",
	},
	"ASlowStart": {after: func(c *cluster) { c.run("api", "new1", waitsFor("ContainerCreating")) }, wait: grace - time.Second},
	"AVolumeThatNeverAttaches": {
		after: func(c *cluster) { c.run("api", "new1", waitsFor("ContainerCreating")) }, wait: grace,
		want: "in shop/Deployment/api, 1 pod is not Ready (ContainerCreating) on new1",
	},
	"AReasonThatIsNoWord": {
		after: func(c *cluster) { c.run("api", "new1", waitsFor("password=hunter2")) }, wait: grace,
		want: "in shop/Deployment/api, 1 pod is not Ready on new1",
	},
	"NoNodeTakesThePod": {
		after: func(c *cluster) { c.run("api", "", waitsFor("")) }, wait: grace,
		want: "in shop/Deployment/api, 1 pod cannot be scheduled",
	},
	"AScaleUpFindsNoRoom": {after: func(c *cluster) { c.run("api", "new1"); c.run("api", "", waitsFor("")) }, wait: time.Hour},
	"AReleaseTakesTheRoom": {
		after: func(c *cluster) {
			c.run("api", "new1", template("v2"), waitsFor("ImagePullBackOff"))
			c.run("api", "", waitsFor(""))
		},
		wait: time.Hour,
	},
	"AReleaseFindsNoRoomEither": {
		after: func(c *cluster) { c.run("api", "", template("v2"), waitsFor("")); c.run("api", "", waitsFor("")) }, wait: grace,
		want: "in shop/Deployment/api, 1 pod cannot be scheduled",
	},
	"ItCrashesOnOldNodesToo": {
		after: func(c *cluster) { c.run("api", "new1", crashes); c.run("api", "old2", crashes) }, wait: time.Hour,
	},
	"ItCrashedBefore": {
		before: func(c *cluster) { c.run("flaky", "old1", crashes); c.run("flaky", "old2") },
		after:  func(c *cluster) { c.run("flaky", "new1", crashes) }, wait: time.Hour,
	},
	"ItNeverWorked": {
		before: func(c *cluster) { c.run("broken", "old1", crashes) },
		after:  func(c *cluster) { c.run("broken", "new1", crashes) }, wait: time.Hour,
	},
	"AnotherWorkloadsFailureExcusesNothing": {
		before: func(c *cluster) { c.run("broken", "old1", crashes) },
		after:  func(c *cluster) { c.run("broken", "new1", crashes); c.run("api", "new1", crashes) }, wait: poll,
		want: "in shop/Deployment/api, 1 pod crashes (CrashLoopBackOff) on new1",
	},
	"ABadRelease":  {after: func(c *cluster) { c.run("api", "new1", crashes, template("v2")) }, wait: time.Hour},
	"ANewWorkload": {after: func(c *cluster) { c.run("new", "new1", crashes) }, wait: time.Hour},
	"AJobFails": {
		before: func(c *cluster) { c.run("report", "old1", ownedBy("Job")) },
		after:  func(c *cluster) { c.run("report", "new1", ownedBy("Job"), crashes) }, wait: time.Hour,
	},
	"APodOnItsWayOut": {after: func(c *cluster) { c.run("api", "new1", crashes, terminating) }, wait: time.Hour},
	"ADaemonSetFails": {
		before: func(c *cluster) { c.run("agent", "old1", ownedBy("DaemonSet")) },
		after:  func(c *cluster) { c.run("agent", "new1", ownedBy("DaemonSet"), crashes) }, wait: poll,
		want: "in shop/DaemonSet/agent, 1 pod crashes (CrashLoopBackOff) on new1",
	},
	"OneOfManyFails": {
		after: func(c *cluster) { c.runMany(10, "new1"); c.run("api", "new1", crashes) }, wait: time.Hour,
	},
	"OneFailureElsewhereExcusesNoGeneralFault": {
		before: func(c *cluster) { c.runMany(20, "old2"); c.run("api", "old2", crashes) },
		after:  func(c *cluster) { c.runMany(3, "new1", crashes) }, wait: poll,
		want: "in shop/Deployment/api, 3 pods crash (CrashLoopBackOff) on new1",
	},
	"ANodeNeverTurnsReady": {
		after: func(c *cluster) { c.goesDown("new1") }, wait: grace, want: "1 new Node is not Ready (new1)",
	},
	"ANodeIsStillStarting": {after: func(c *cluster) { c.goesDown("new1") }, wait: grace - time.Second},
	"OldNodesFailToo":      {after: func(c *cluster) { c.goesDown("new1"); c.goesDown("old2") }, wait: time.Hour},
	"ASpotNodeIsPreempted": {
		after: func(c *cluster) {
			c.node("new1").Labels["cloud.google.com/gke-spot"] = "true"
			c.now = c.now.Add(2 * poll)
			c.run("api", "new1", waitsFor(""))
			c.goesDown("new1")
		},
		wait: time.Hour,
	},
	"ANodeOffersNoGPU": {
		before: func(c *cluster) {
			c.node("old1").Status.Allocatable = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("1")}
		},
		after: func(c *cluster) { c.node("new1").Labels["cloud.google.com/gke-accelerator"] = "nvidia-l4" }, wait: grace,
		want: "1 new Node offers no GPU or TPU (new1)",
	},
	"TheOldNodesOfferedNoGPUEither": {
		after: func(c *cluster) { c.node("new1").Labels["cloud.google.com/gke-accelerator"] = "nvidia-l4" }, wait: time.Hour,
	},
	"AMachineNeverJoins":     {after: func(c *cluster) { c.unjoined++ }, wait: 2 * grace, want: "1 new machine has not joined the cluster"},
	"AMachineIsStillBooting": {after: func(c *cluster) { c.unjoined++ }, wait: 2*grace - time.Second},
	"AMachineHadNotJoined":   {before: func(c *cluster) { c.unjoined++ }, after: func(*cluster) {}, wait: time.Hour},
}

func TestWhatCountsAsARegression(t *testing.T) {
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			if tc.before != nil {
				tc.before(c)
			}
			baseline := c.baseline()
			c.rebuildFirstNode()
			tc.after(c)
			if got := health.Describe(c.compareAfter(tc.wait, baseline).Regressions); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestABaselineStaysSmallAndStillProtectsLargeWorkloads(t *testing.T) {
	c := newCluster(t)
	for i := range 3000 {
		c.run(fmt.Sprint("small", i), "old1")
		if i%2 == 0 {
			c.run(fmt.Sprint("small", i), "old2", crashes)
		}
	}
	c.runMany(5, "old2")
	stored, err := json.Marshal(c.baseline())
	if err != nil || len(stored) > 7<<10 {
		t.Fatalf("the baseline has %d bytes: %v", len(stored), err)
	}

	var baseline health.Baseline
	if err := json.Unmarshal(stored, &baseline); err != nil || !baseline.Partial {
		t.Fatalf("the baseline is not partial: %v", err)
	}
	c.rebuildFirstNode()
	c.run("api", "new1", crashes)
	if got := c.compareAfter(poll, baseline).Regressions; len(got) != 1 || got[0].Workload != "shop/Deployment/api" {
		t.Errorf("got %v, want a regression of api", got)
	}
}

func TestASecondAttemptIsNotExcusedByTheFirst(t *testing.T) {
	c := newCluster(t)
	first := c.baseline()
	c.rebuildFirstNode()
	c.run("api", "new1", crashes)
	second := c.baseline()
	if got := c.compareAfter(poll, second).Regressions; len(got) > 0 {
		t.Errorf("a fresh baseline finds %v", got)
	}
	if got := c.compareAfter(poll, second.Continuing(first)).Regressions; len(got) != 1 {
		t.Errorf("a baseline that continues the first finds %v", got)
	}
}

func TestOnlySomeonesOwnPodsAreEvidence(t *testing.T) {
	c := newCluster(t)
	baseline := c.baseline()
	c.rebuildFirstNode()
	c.run("agent", "new1", ownedBy("DaemonSet"))
	c.run("kube-dns", "new1", func(p *corev1.Pod, _ time.Time) { p.Namespace = "kube-system" })
	if got := c.compareAfter(poll, baseline); got.ServesPods || got.ReadyPods != 2 {
		t.Errorf("got %+v, want two Ready pods that are no evidence", got)
	}
	c.run("api", "new1")
	if got := c.compareAfter(poll, baseline); !got.ServesPods {
		t.Errorf("got %+v, want evidence", got)
	}
}

func TestANewcomerIsNoEvidenceBesideOneThatFails(t *testing.T) {
	c := newCluster(t)
	baseline := c.baseline()
	c.rebuildFirstNode()
	c.run("tiny", "new1")
	if got := c.compareAfter(poll, baseline); !got.ServesPods {
		t.Errorf("got %+v, want a newcomer alone to be evidence", got)
	}
	c.run("web", "new1", waitsFor("CrashLoopBackOff"))
	if got := c.compareAfter(poll, baseline); got.ServesPods || !got.HasFailingNewcomer || len(got.Regressions) > 0 {
		t.Errorf("got %+v, want neither evidence nor a regression", got)
	}
	c.run("api", "new1")
	if got := c.compareAfter(poll, baseline); !got.ServesPods {
		t.Errorf("got %+v, want what ran before the change to be evidence", got)
	}
}
