package drain_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/providergke/provider-gke/internal/drain"
)

// The clock here is the test's own, and the cluster answers at once. So this measures only what the rounds themselves cost.
func TestALargeDrainKeepsEveryWorkloadMoving(t *testing.T) {
	const (
		workloads, replicas, nodes = 100, 10, 40
		startup                    = 30 * time.Second
		// A pass lasts a second. The next follows after a twelfth of a poll, or sooner after a cordon.
		betweenPasses, afterCordon = 6 * time.Second, 2250 * time.Millisecond
		slowestPace                = 1.45
	)
	c := newCluster()
	c.nodes, c.options.NodesAtOnce = nil, nodes
	for i := range nodes {
		c.nodes = append(c.nodes, node(fmt.Sprint("n", i), "old"))
	}
	random := rand.New(rand.NewPCG(1, 1))
	for w := range workloads {
		for _, n := range random.Perm(nodes)[:replicas] {
			c.run(fmt.Sprint("app", w), c.nodes[n].Name)
		}
	}

	var progress drain.Progress
	readyAt := map[int]time.Time{}
	for {
		for i, at := range readyAt {
			if !c.now.Before(at) {
				c.pods[i].Status.Conditions[0].Status = corev1.ConditionTrue
			}
		}
		round := c.next(progress)
		if round.Progress.IsOver {
			break
		}
		if pace := float64(c.now.Sub(now)) / float64(replicas*startup); pace > slowestPace {
			t.Fatalf("%d pods are left after %.2f times the least possible time", *round.Progress.PodsLeft, pace)
		}
		if len(round.Cordons) > 0 {
			for _, patch := range round.Cordons {
				c.nodes[slices.IndexFunc(c.nodes, func(n corev1.Node) bool { return n.Name == patch.Node.Name })].Spec.Unschedulable = true
			}
			progress, c.now = round.AfterCordons, c.now.Add(afterCordon)
			continue
		}
		for _, e := range round.Evictions {
			i := slices.IndexFunc(c.pods, func(p corev1.Pod) bool { return p.Name == e.Pod })
			c.pods[i].Spec.NodeName = "new"
			failingFor(now.Sub(c.now))(&c.pods[i])
			// Pods that start together are not Ready together.
			readyAt[i] = c.now.Add(startup + time.Duration(random.Int64N(int64(startup/10))))
		}
		progress, c.now = round.AfterEvictions, c.now.Add(betweenPasses)
	}
	t.Logf("It took %.2f times the least.", float64(c.now.Sub(now))/float64(replicas*startup))
}
