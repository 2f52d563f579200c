package lab

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// A registration is what the lab knows of one machine's Node.
type registration struct {
	// healthy is the Node that shape gives.
	shape   *gkesim.Shape
	healthy *corev1.Node

	// applied is what the lab last wrote, and is nil before the Node exists. Only
	// a difference from it is written, so others' labels, taints and cordons stay.
	applied *corev1.Node
	health  nodeHealth
	// version is the Node's resourceVersion before the lab's last write.
	version string

	drain       drain
	attachments attachments
	// idleSince is zero unless the autoscaler counts the Node as idle.
	idleSince time.Time
}

// nodeHealth is what faults have done to a Node.
type nodeHealth struct {
	// whyNotReady is the kubelet's message, and is empty for a Ready Node.
	whyNotReady string
	noGPUs      bool
}

func (h nodeHealth) ready() bool { return h.whyNotReady == "" }

// shownBy reports whether a cached Node has the lab's last write.
func (r *registration) shownBy(node *corev1.Node) bool {
	return r.applied != nil && node.ResourceVersion != r.version && takesPods(node) == r.health.ready()
}

// takesPods reports whether a Node is Ready, and rid of the taint that says otherwise.
func takesPods(node *corev1.Node) bool {
	ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	return ready && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady })
}

// syncNodes gives each machine its Node, moves the drains on, and tells the simulator how far they are.
func (c *Cluster) syncNodes(ctx context.Context) error {
	c.syncMu.Lock()
	defer c.syncMu.Unlock()
	var errs []error
	reports := map[string]gkesim.NodeReport{}
	machines := c.tracker.Instances()
	// Every cordon comes before any eviction, or a pod could move to a Node that is about to go.
	for _, machine := range machines {
		errs = append(errs, c.syncNode(ctx, machine))
	}
	cordonsHold := errors.Join(errs...) == nil
	for _, machine := range machines {
		r := c.registered[machine.Name]
		if r.applied == nil {
			// A machine without a Node has no pods to drain.
			reports[machine.Name] = gkesim.NodeReport{Drained: true}
			continue
		}
		report := gkesim.NodeReport{Registered: true, Pods: len(movable(c.podsOn(machine.Name)))}
		if node, err := c.nodes.Get(machine.Name); err == nil {
			report.Ready = takesPods(node)
		}
		if cordonsHold {
			report.Drained = c.drainNode(ctx, machine, &r.drain)
		}
		reports[machine.Name] = report
	}
	for name := range c.registered {
		if _, up := reports[name]; up {
			continue
		}
		if err := c.removeNode(ctx, name); err != nil {
			errs = append(errs, err)
			reports[name] = gkesim.NodeReport{Registered: true}
		}
	}
	c.tracker.Report(reports)
	return errors.Join(errs...)
}

func (c *Cluster) syncNode(ctx context.Context, machine gkesim.Instance) error {
	r := c.registered[machine.Name]
	if r == nil {
		r = &registration{}
		c.registered[machine.Name] = r
		c.noteMachine(machine)
	}
	if r.shape != machine.Shape || r.healthy.Spec.Unschedulable != machine.Cordoned {
		r.shape, r.healthy = machine.Shape, nodeFor(machine)
	}
	if r.applied == nil && c.nodeHas(NeverJoins, r.healthy) {
		return nil
	}
	health := nodeHealth{noGPUs: c.nodeHas(NoGPUs, r.healthy)}
	switch {
	case c.nodeHas(shutsDown, r.healthy):
		health.whyNotReady = "node is shutting down"
	case c.nodeHas(NodeNotReady, r.healthy):
		health.whyNotReady = "container runtime network not ready"
	}

	// A kubelet registers its Node again if someone deletes it.
	if _, err := c.nodes.Get(machine.Name); err != nil || r.applied == nil {
		node := r.healthy.DeepCopy()
		showHealth(node, r.healthy, health)
		if !health.ready() {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule})
		}
		_, err := c.Kube.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
		if client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("cannot register node %s: %w", machine.Name, err)
		}
		if err == nil || r.applied == nil {
			r.applied, r.health = r.healthy, health
		}
	}
	if r.applied != r.healthy && !sameSettings(r.applied, r.healthy) {
		if err := c.updateNode(ctx, r); err != nil {
			return fmt.Errorf("cannot update node %s: %w", machine.Name, err)
		}
	}
	r.applied = r.healthy
	if r.health != health {
		if err := c.updateHealth(ctx, r, health); err != nil {
			return fmt.Errorf("cannot update the status of node %s: %w", machine.Name, err)
		}
	}
	return c.syncVolumes(ctx, r)
}

func sameSettings(a, b *corev1.Node) bool {
	return maps.Equal(a.Labels, b.Labels) && equality.Semantic.DeepEqual(a.Spec, b.Spec)
}

func (c *Cluster) updateNode(ctx context.Context, r *registration) error {
	node, err := c.Kube.CoreV1().Nodes().Get(ctx, r.healthy.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	for key := range r.applied.Labels {
		delete(node.Labels, key)
	}
	maps.Copy(node.Labels, r.healthy.Labels)
	ours := slices.Concat(r.applied.Spec.Taints, r.healthy.Spec.Taints)
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return slices.ContainsFunc(ours, func(our corev1.Taint) bool { return our.MatchTaint(&t) })
	})
	node.Spec.Taints = append(node.Spec.Taints, r.healthy.Spec.Taints...)
	if r.applied.Spec.Unschedulable != r.healthy.Spec.Unschedulable {
		node.Spec.Unschedulable = r.healthy.Spec.Unschedulable
	}
	updated, err := c.Kube.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
	if err == nil && updated.ResourceVersion != node.ResourceVersion {
		r.version = node.ResourceVersion
	}
	return err
}

func (c *Cluster) updateHealth(ctx context.Context, r *registration, health nodeHealth) error {
	node, err := c.Kube.CoreV1().Nodes().Get(ctx, r.healthy.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	showHealth(node, r.healthy, health)
	if _, err := c.Kube.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{}); err != nil {
		return err
	}
	r.health = health
	c.revisit(c.podsOn(node.Name))
	return nil
}

func showHealth(node, healthy *corev1.Node, health nodeHealth) {
	now := metav1.Now()
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastHeartbeatTime: now, LastTransitionTime: now}
	if !health.ready() {
		ready.Status, ready.Reason, ready.Message = corev1.ConditionFalse, "KubeletNotReady", health.whyNotReady
	}
	node.Status.Conditions = []corev1.NodeCondition{ready}
	node.Status.Capacity, node.Status.Allocatable = healthy.Status.Capacity.DeepCopy(), healthy.Status.Allocatable.DeepCopy()
	if health.noGPUs {
		delete(node.Status.Capacity, gpuResource)
		delete(node.Status.Allocatable, gpuResource)
	}
}

// removeNode deletes a Node. runPod then deletes its pods.
func (c *Cluster) removeNode(ctx context.Context, name string) error {
	if err := c.Kube.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("cannot delete node %s: %w", name, err)
	}
	delete(c.registered, name)
	c.forgetMachine(name)
	return nil
}
