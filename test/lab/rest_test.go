package lab

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/lab"
)

// This file tells when the scheduler has had its last word. It goes by the state of the pods, and never by time.

const (
	checkEvery = 200 * time.Millisecond
	waitLimit  = 10 * time.Minute
)

func (t *trial) waitUntil(ctx context.Context, check func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, checkEvery, waitLimit, true, func(context.Context) (bool, error) {
		last = check(ctx)
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("%w: %w\n%s", err, last, strings.Join(t.describe(), "\n"))
	}
	return nil
}

// cached returns the scenario's pods, and its Nodes by name.
func (t *trial) cached() ([]*corev1.Pod, map[string]*corev1.Node) {
	pods, all := t.cluster.Cached(t.namespace)
	// The cache may still have pods of the scenario that last used the namespace.
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeSelector[scenarioLabel] != t.name() })
	nodes := map[string]*corev1.Node{}
	for _, node := range all {
		if node.Labels[scenarioLabel] == t.name() {
			nodes[node.Name] = node
		}
	}
	return pods, nodes
}

func (t *trial) running() map[string]int {
	pods, _ := t.cached()
	counts := map[string]int{}
	for _, pod := range pods {
		if pod.Status.Phase == corev1.PodRunning {
			counts[pod.Labels["app"]]++
		}
	}
	return counts
}

// podsAtRest returns nil if each app has all its pods, and the scheduler or a kubelet has dealt with each of them.
func (t *trial) podsAtRest(context.Context) error {
	pods, nodes := t.cached()
	got, want := map[string]int{}, map[string]int{}
	for _, pod := range pods {
		got[pod.Labels["app"]]++
		node := nodes[pod.Spec.NodeName]
		refused := lab.Unschedulable(pod) && pod.Status.NominatedNodeName == ""
		started := node != nil && pod.Status.StartTime != nil && !awaitsTaintEviction(pod, node)
		if pod.DeletionTimestamp != nil || !refused && !started {
			return fmt.Errorf("pod %s is on the move", pod.Name)
		}
	}
	for _, a := range t.live {
		if a.replicas > 0 {
			want[a.name] = a.replicas
		} else if len(nodes) > 0 {
			want[a.name] = len(nodes)
		}
	}
	if !maps.Equal(got, want) {
		return fmt.Errorf("the apps have %v pods, and want %v", got, want)
	}
	return nil
}

func awaitsTaintEviction(pod *corev1.Pod, node *corev1.Node) bool {
	evicting := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool { return t.Effect != corev1.TaintEffectNoExecute })
	return !lab.Admits(&corev1.Node{Spec: corev1.NodeSpec{Taints: evicting}}, &corev1.Pod{Spec: corev1.PodSpec{Tolerations: pod.Spec.Tolerations}})
}

// atRest returns nil if neither pods nor Nodes are changing. Where only a drain is left, it lets the drain's hour pass.
func (t *trial) atRest(ctx context.Context) error {
	if err := t.podsAtRest(ctx); err != nil {
		return err
	}
	before := t.describe()
	if err := t.cluster.Settled(ctx); err != nil {
		if pods, _ := t.cached(); slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning }) {
			// A PodDisruptionBudget may be waiting for a pod that will never run.
			t.sim.AgeDrains(t.cluster.Ref, gkesim.DrainLimit/4)
		}
		return err
	}
	if !slices.Equal(before, t.describe()) {
		return errors.New("pods or Nodes have just changed")
	}
	return t.podsAtRest(ctx)
}

// settle waits for rest. The scheduler's refusal of a pod may be older than the
// room that has come since, so such pods are created again until no more of them run.
func (t *trial) settle(ctx context.Context) error {
	var previous map[string]int
	for {
		if err := t.waitUntil(ctx, t.atRest); err != nil {
			return err
		}
		pods, _ := t.cached()
		refused := slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !lab.Unschedulable(pod) })
		running := t.running()
		if len(refused) == 0 || previous != nil && maps.Equal(previous, running) {
			return nil
		}
		previous = running
		if err := t.recreate(ctx, refused); err != nil {
			return err
		}
	}
}

// recreate deletes pods, and waits until they are gone. Their controllers make new ones.
func (t *trial) recreate(ctx context.Context, old []*corev1.Pod) error {
	for _, pod := range old {
		if err := t.cluster.Kube.CoreV1().Pods(t.namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return t.waitUntil(ctx, func(context.Context) error {
		pods, _ := t.cached()
		for _, pod := range pods {
			if slices.ContainsFunc(old, func(o *corev1.Pod) bool { return o.UID == pod.UID }) {
				return fmt.Errorf("pod %s is still there", pod.Name)
			}
		}
		return nil
	})
}

func (t *trial) describe() []string {
	pods, nodes := t.cached()
	var lines []string
	for _, node := range nodes {
		lines = append(lines, describeNode(node))
	}
	for _, pod := range pods {
		lines = append(lines, describePod(pod))
	}
	slices.Sort(lines)
	return lines
}

func describeNode(node *corev1.Node) string {
	return fmt.Sprintf("node %s: %s in %s, %s CPUs, %s, taints %v", node.Name, node.Labels[lab.MachineTypeLabel],
		node.Labels[corev1.LabelTopologyZone], node.Status.Allocatable.Cpu(), node.Status.Allocatable.Memory(), node.Spec.Taints)
}

func describePod(pod *corev1.Pod) string {
	return fmt.Sprintf("pod %s: %s on %q", pod.Name, pod.Status.Phase, pod.Spec.NodeName)
}
