package workload

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// LabelPool is the label in which GKE gives each node the name of its pool.
const LabelPool = "cloud.google.com/gke-nodepool"

// KeyDrain is the key of the taint, and of the annotation, with which the provider marks a Node during a drain.
const KeyDrain = "provider-gke/drain"

// A Node is what is kept of a Kubernetes Node.
type Node struct {
	Name string
	// Pool and Zone come from the labels. Pool is empty for a node that is not GKE's.
	Pool, Zone            string
	Labels                map[string]string
	Taints                []corev1.Taint
	Allocatable, Capacity Resources
	Ready, Cordoned       bool
	// IsCordonOurs is set if the provider has cordoned the node for a drain.
	IsCordonOurs bool
	// KubeletVersion is as the node reports it, such as v1.34.1-gke.100.
	KubeletVersion string
	OSImage        string
	Created        time.Time
}

// NodeOf summarises a Node. The result shares no map or slice with it.
func NodeOf(node *corev1.Node) Node {
	isReady := func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}
	return Node{
		Name:           node.Name,
		Pool:           node.Labels[LabelPool],
		Zone:           node.Labels[corev1.LabelTopologyZone],
		Labels:         maps.Clone(node.Labels),
		Taints:         slices.Clone(node.Spec.Taints),
		Allocatable:    resourcesOf(node.Status.Allocatable),
		Capacity:       resourcesOf(node.Status.Capacity),
		Ready:          slices.ContainsFunc(node.Status.Conditions, isReady),
		Cordoned:       node.Spec.Unschedulable,
		IsCordonOurs:   slices.Contains(strings.Split(node.Annotations[KeyDrain], ","), "cordoned"),
		KubeletVersion: node.Status.NodeInfo.KubeletVersion,
		OSImage:        node.Status.NodeInfo.OSImage,
		Created:        node.CreationTimestamp.Time,
	}
}

// MachineType returns the machine type that the node's label names.
func (n *Node) MachineType() string { return n.Labels[corev1.LabelInstanceTypeStable] }
