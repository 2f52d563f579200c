package drain_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/providergke/provider-gke/internal/drain"
	"github.com/providergke/provider-gke/internal/workload"
)

// limit adds a PodDisruptionBudget whose spec and status both allow so many evictions.
func (c *cluster) limit(name, app string, maxUnavailable int32) {
	c.budget(name, app, maxUnavailable)
	c.budgets[len(c.budgets)-1].Spec.MaxUnavailable = new(intstr.FromInt32(maxUnavailable))
}

func (c *cluster) estimate(t *testing.T, question drain.EstimateQuestion) drain.Estimate {
	t.Helper()
	b := workload.NewBuilder()
	added := errors.Join(b.AddNodes(c.nodes), b.AddPods(c.pods), b.AddBudgets(c.budgets))
	summary, err := b.Summary()
	if err := errors.Join(added, err); err != nil {
		t.Fatal(err)
	}
	question.Pool, question.NodesAtOnce = "old", c.options.NodesAtOnce
	return drain.EstimateOf(summary, question)
}

// drainToTheEnd counts what Next does if each evicted pod is Ready on another pool by the next round.
func (c *cluster) drainToTheEnd(t *testing.T) (counted drain.Estimate) {
	t.Helper()
	progress, nodes := drain.Progress{StartedAt: now}, map[string]bool{}
	for {
		round := c.next(progress)
		if round.Progress.IsOver {
			return counted
		}
		if len(round.Evictions) == 0 {
			t.Fatalf("the drain waits for %v", round.Waits)
		}
		for _, eviction := range round.Evictions {
			at := slices.IndexFunc(c.pods, func(p corev1.Pod) bool { return p.Name == eviction.Pod })
			nodes[c.pods[at].Spec.NodeName], c.pods[at].Spec.NodeName = true, "elsewhere"
		}
		counted.Steps, counted.Pods, counted.Nodes = counted.Steps+1, counted.Pods+len(round.Evictions), len(nodes)
		progress = round.AfterEvictions
		for name, move := range progress.Moves {
			move.At = longAgo
			progress.Moves[name] = move
		}
	}
}

func randomCluster(random *rand.Rand) *cluster {
	c := newCluster()
	c.nodes, c.options.NodesAtOnce = nil, 1+random.IntN(6)
	places := []string{"elsewhere"}
	for i := range 1 + random.IntN(9) {
		places = append(places, fmt.Sprint("n", i))
		c.nodes = append(c.nodes, node(places[i+1], "old"))
	}
	deployment := func(*corev1.Pod) {}
	kinds := []func(*corev1.Pod){deployment, deployment, deployment, ofKind("StatefulSet"), ofKind("Job"), ofKind("DaemonSet"), ofKind(""), ofGKE, toleratesAll}
	for i := range 1 + random.IntN(10) {
		name, nodes := fmt.Sprint("app", i), ""
		for range 1 + random.IntN(12) {
			nodes += places[random.IntN(len(places))] + " "
		}
		c.run(name, nodes, kinds[random.IntN(len(kinds))])
		if random.IntN(3) == 0 {
			c.limit(name, name, min(1+random.Int32N(4), c.desired[name]))
		}
	}
	return c
}

func TestAnEstimateIsWhatTheDrainThenDoes(t *testing.T) {
	for seed := range uint64(300) {
		c := randomCluster(rand.New(rand.NewPCG(seed, 0)))
		got := c.estimate(t, drain.EstimateQuestion{})
		if want := c.drainToTheEnd(t); got.Pods != want.Pods || got.Nodes != want.Nodes || got.Steps != want.Steps {
			t.Errorf("seed %d: estimated %d pods, %d Nodes and %d steps, and the drain took %d, %d and %d", seed, got.Pods, got.Nodes, got.Steps, want.Pods, want.Nodes, want.Steps)
		}
	}
}

func TestAnEstimateNamesWhatTheDrainWillWaitFor(t *testing.T) {
	sick := failingFor(time.Hour)
	for name, tc := range map[string]struct {
		setUp     func(*cluster)
		want      string
		isEndless bool
	}{
		"Nothing":             {setUp: func(c *cluster) { c.run("web", "a b"); c.limit("web", "web", 1) }},
		"ABudgetOfNone":       {func(c *cluster) { c.run("web", "a b"); c.limit("web", "web", 0) }, "shop/web, which never allows", true},
		"ABudgetElsewhere":    {setUp: func(c *cluster) { c.run("web", "x y"); c.limit("web", "web", 0) }},
		"TwoBudgets":          {func(c *cluster) { c.run("web", "a b"); c.limit("one", "web", 1); c.limit("two", "web", 1) }, "shop/one and shop/two", true},
		"ABudgetThatIsUsedUp": {func(c *cluster) { c.run("web", "a b"); c.run("web", "x", sick); c.limit("web", "web", 1) }, "until more pods are Ready", false},
		"AnUnsafeJob":         {func(c *cluster) { c.run("sum", "a", ofKind("Job"), unsafeToEvict) }, "shop/Job/sum to finish", false},
		"AnUnsafeDeployment":  {func(c *cluster) { c.run("web", "a b", unsafeToEvict) }, "does not end by itself", true},
		"ASickQuorum": {func(c *cluster) {
			c.run("db", "a b", ofKind("StatefulSet"))
			c.run("db", "x", ofKind("StatefulSet"), sick)
		}, "only 2 of 3", false},
		"TheLastReadyPod":   {func(c *cluster) { c.run("web", "a"); c.run("web", "x", sick) }, "only 1 of 2", false},
		"PodsThatMayReturn": {func(c *cluster) { c.run("web", "a b", toleratesAll) }, "tolerate a cordon", false},
		"OnlyOneMayReturn":  {setUp: func(c *cluster) { c.run("web", "a x", toleratesAll) }},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster()
			tc.setUp(c)
			waits := c.estimate(t, drain.EstimateQuestion{}).Waits
			isAsWanted := len(waits) == 1 && strings.Contains(waits[0].What, tc.want) && waits[0].IsEndless == tc.isEndless
			if (tc.want == "" && len(waits) > 0) || (tc.want != "" && !isAsWanted) {
				t.Errorf("got %+v, want %q", waits, tc.want)
			}
		})
	}
}

func TestAnEstimateLeavesOutThePodsThatGoWithThePool(t *testing.T) {
	c := newCluster()
	c.nodes[2].Status.Conditions = nil
	c.run("web", "a c")
	c.run("big", "a b", unsafeToEvict)
	c.run("dns", "b", ofGKE)
	got := c.estimate(t, drain.EstimateQuestion{
		Ignore: []workload.Ignore{{Namespace: "kube-system"}}, Stranded: []workload.Workload{{Namespace: "shop", Kind: "Deployment", Name: "big"}},
	})
	if got.Pods != 1 || got.Nodes != 1 || len(got.Waits) > 0 {
		t.Errorf("got %+v, want only the pod of web on a", got)
	}
}
