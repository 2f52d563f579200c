package drain_test

import (
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providergke/provider-gke/internal/drain"
	"github.com/providergke/provider-gke/internal/workload"
)

var (
	now     = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	longAgo = now.Add(-24 * time.Hour)
)

// A cluster is what a drain of the pool old would read.
type cluster struct {
	nodes   []corev1.Node
	pods    []corev1.Pod
	budgets []policyv1.PodDisruptionBudget
	// desired has the replicas of each Deployment.
	desired map[string]int32
	options drain.Options
	now     time.Time
}

func newCluster() *cluster {
	c := &cluster{now: now, desired: map[string]int32{}, options: drain.Options{NodesAtOnce: 3, HasSuccessor: true}}
	for _, name := range []string{"a", "b", "c"} {
		c.nodes = append(c.nodes, node(name, "old"))
	}
	return c
}

func node(name, pool string) corev1.Node {
	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{workload.LabelPool: pool}},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
}

// run adds a Ready pod of a Deployment to each of some Nodes, where "-" is none. A pod's UID is its workload@node.
func (c *cluster) run(name, nodes string, options ...func(*corev1.Pod)) {
	for _, node := range strings.Fields(nodes) {
		p := corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "shop", Name: fmt.Sprint(name, "-", len(c.pods)), UID: types.UID(name + "@" + node), CreationTimestamp: metav1.NewTime(longAgo),
				Labels:          map[string]string{"app": name, appsv1.DefaultDeploymentUniqueLabelKey: "v1"},
				OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: name + "-v1", Controller: new(true)}},
			},
			Spec:   corev1.PodSpec{NodeName: strings.TrimPrefix(node, "-")},
			Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
		}
		for _, option := range options {
			option(&p)
		}
		c.pods = append(c.pods, p)
		c.desired[name]++
	}
}

func (c *cluster) budget(name, app string, allowed int32) {
	c.budgets = append(c.budgets, policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}},
		Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed},
	})
}

// ofKind with "" makes a bare pod.
func ofKind(kind string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.OwnerReferences[0].Kind, p.OwnerReferences[0].Name = kind, p.Labels["app"]
		if kind == "" {
			p.OwnerReferences = nil
		}
	}
}

func failingFor(d time.Duration) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Status.Conditions[0] = corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(now.Add(-d))}
	}
}

func ofGKE(p *corev1.Pod)       { p.Namespace = "kube-system" }
func terminating(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.NewTime(longAgo)) }
func toleratesAll(p *corev1.Pod) {
	p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
}

func unsafeToEvict(p *corev1.Pod) {
	p.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}
}

// awaiting is the progress after one pod of a workload that had so many Ready has been evicted.
func awaiting(name string, ready int) drain.Progress {
	return drain.Progress{Moves: map[string]drain.Move{name: {Ready: ready, Pods: 1, At: now.Add(-time.Hour)}}}
}

func (c *cluster) next(progress drain.Progress) drain.Round {
	view := &drain.View{At: c.now}
	for i := range c.nodes {
		view.Nodes = append(view.Nodes, drain.NodeOf(&c.nodes[i]))
	}
	view.Pods = drain.NewPods(drain.Question{Drained: "old", StartupGrace: 5 * time.Minute}, view.Nodes, c.now)
	view.Pods.AddPods(c.pods)
	view.Pods.AddBudgets(c.budgets)
	var deployments appsv1.DeploymentList
	for name, replicas := range c.desired {
		for _, namespace := range []string{"shop", "kube-system"} {
			deployments.Items = append(deployments.Items, appsv1.Deployment{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: appsv1.DeploymentSpec{Replicas: &replicas},
			})
		}
	}
	view.Pods.AddDeployments(&deployments)
	return drain.Next(view, progress, c.options)
}
