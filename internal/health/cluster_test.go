package health_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/internal/health"
	"github.com/providergke/provider-gke/internal/workload"
)

const (
	poll  = time.Minute
	grace = 5 * poll
)

var patience = health.Patience{Poll: poll, StartupGrace: grace}

// A cluster is the Nodes and pods of one pool, at a time.
type cluster struct {
	t     *testing.T
	now   time.Time
	nodes []corev1.Node
	pods  []corev1.Pod
	// unjoined counts the machines that have no Node.
	unjoined int64
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{t: t, now: time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)}
	for _, name := range []string{"old1", "old2"} {
		c.addNode(name)
		c.run("api", name)
	}
	return c
}

func (c *cluster) addNode(name string) {
	c.nodes = append(c.nodes, corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(c.now), Labels: map[string]string{workload.LabelPool: "web"}},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	})
}

func (c *cluster) node(name string) *corev1.Node {
	return &c.nodes[slices.IndexFunc(c.nodes, func(n corev1.Node) bool { return n.Name == name })]
}

func (c *cluster) goesDown(name string) {
	c.node(name).Status.Conditions[0] = corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(c.now)}
}

// rebuildFirstNode removes old1 with its pods, and adds new1.
func (c *cluster) rebuildFirstNode() {
	const old, rebuilt = "old1", "new1"
	c.now = c.now.Add(poll)
	c.nodes = slices.DeleteFunc(c.nodes, func(n corev1.Node) bool { return n.Name == old })
	c.pods = slices.DeleteFunc(c.pods, func(p corev1.Pod) bool { return p.Spec.NodeName == old })
	c.addNode(rebuilt)
}

type podOption func(p *corev1.Pod, now time.Time)

// run adds a Ready pod of a Deployment.
func (c *cluster) run(name, node string, options ...podOption) {
	p := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: fmt.Sprint(name, "-", len(c.pods)), CreationTimestamp: metav1.NewTime(c.now), Labels: map[string]string{"app": name},
			OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Controller: new(true)}},
		},
		Spec:   corev1.PodSpec{NodeName: node},
		Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
	for _, option := range append([]podOption{template("v1")}, options...) {
		option(&p, c.now)
	}
	c.pods = append(c.pods, p)
}

// runMany adds pods to the Deployment api.
func (c *cluster) runMany(count int, node string, options ...podOption) {
	for range count {
		c.run("api", node, options...)
	}
}

func template(hash string) podOption {
	return func(p *corev1.Pod, _ time.Time) {
		p.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
		p.OwnerReferences[0].Name = p.Labels["app"] + "-" + hash
	}
}

func ownedBy(kind string) podOption {
	return func(p *corev1.Pod, _ time.Time) {
		p.OwnerReferences[0].Kind, p.OwnerReferences[0].Name = kind, p.Labels["app"]
	}
}

func waitsFor(reason string) podOption {
	return func(p *corev1.Pod, now time.Time) {
		p.Status.Conditions[0] = corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(now)}
		p.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}}}
	}
}

var crashes = waitsFor("CrashLoopBackOff")

func outOfMemory(p *corev1.Pod, _ time.Time) {
	p.Status.ContainerStatuses[0].LastTerminationState.Terminated = &corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137}
}

func terminating(p *corev1.Pod, now time.Time) { p.DeletionTimestamp = new(metav1.NewTime(now)) }

func (c *cluster) machines() int64 { return int64(len(c.nodes)) + c.unjoined }

// baseline lets an hour pass, and then takes one for a roll of the pool.
func (c *cluster) baseline() health.Baseline {
	c.t.Helper()
	c.now = c.now.Add(time.Hour)
	b := workload.NewBuilder()
	errOfPages := errors.Join(b.AddNodes(c.nodes), b.AddPods(c.pods))
	summary, err := b.Summary()
	if err := errors.Join(errOfPages, err); err != nil {
		c.t.Fatal(err)
	}
	return health.TakeBaseline(summary, health.Change{Pools: []string{"web"}, Reach: health.NewNodes, Machines: c.machines()}, c.now, patience)
}

func (c *cluster) vitals(baseline health.Baseline) *health.Vitals {
	v := health.NewVitals(health.Question{Baseline: baseline, Patience: patience}, c.now)
	v.AddNodes(c.nodes)
	for _, node := range append(v.NodesToRead(), "") {
		v.AddPods(slices.DeleteFunc(slices.Clone(c.pods), func(p corev1.Pod) bool { return p.Spec.NodeName != node }))
	}
	for _, suspect := range v.Suspects() {
		v.AddSiblings(suspect, c.pods, true)
	}
	return v
}

// compareAfter looks now and after a time, and returns the second result.
func (c *cluster) compareAfter(d time.Duration, baseline health.Baseline) health.Comparison {
	awaitedSince := c.vitals(baseline).AwaitedSince(c.machines(), time.Time{})
	c.now = c.now.Add(d)
	v := c.vitals(baseline)
	return health.Compare(v, health.Machines{Running: c.machines(), AwaitedSince: v.AwaitedSince(c.machines(), awaitedSince)})
}
