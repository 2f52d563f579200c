package workload

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Traits are the settings of a pool that show on its Nodes. A trait that a Node does not show is empty.
type Traits struct {
	MachineType string
	// Version is the kubelet's, as GKE spells a pool's: 1.34.1-gke.100.
	Version string
	// Distribution is that of the image, such as cos or ubuntu.
	Distribution string
	BootDiskType string
}

// A Cohort is the Nodes of one pool that have the same traits.
type Cohort struct {
	Traits
	Nodes, Ready, Cordoned int64
	// Marked counts the Nodes that have the taint or the annotation of a drain.
	Marked int64
}

// A Census counts a cluster's Nodes, by the name of their pool. Unlike a Summary, it is small
// enough to keep for every cluster of a fleet. Callers share it and must not modify it.
type Census map[string][]Cohort

// Add counts a page of Nodes. Each pool's cohorts stay in a fixed order.
func (c Census) Add(page []corev1.Node) {
	for i := range page {
		node := &page[i]
		pool := node.Labels[LabelPool]
		traits := Traits{
			MachineType:  node.Labels[corev1.LabelInstanceTypeStable],
			Version:      strings.TrimPrefix(node.Status.NodeInfo.KubeletVersion, "v"),
			Distribution: node.Labels["cloud.google.com/gke-os-distribution"],
			BootDiskType: node.Labels["cloud.google.com/gke-boot-disk"],
		}
		at, found := slices.BinarySearchFunc(c[pool], traits, compareTraits)
		if !found {
			c[pool] = slices.Insert(c[pool], at, Cohort{Traits: traits})
		}
		c[pool][at].count(node)
	}
}

func (c *Cohort) count(node *corev1.Node) {
	c.Nodes++
	if node.Spec.Unschedulable {
		c.Cordoned++
	}
	if node.Annotations[KeyDrain] != "" || slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == KeyDrain }) {
		c.Marked++
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue {
			c.Ready++
		}
	}
}

func compareTraits(a Cohort, b Traits) int {
	return cmp.Or(cmp.Compare(a.MachineType, b.MachineType), cmp.Compare(a.Version, b.Version),
		cmp.Compare(a.Distribution, b.Distribution), cmp.Compare(a.BootDiskType, b.BootDiskType))
}

// A CensusRequest says how new a Census must be.
type CensusRequest struct {
	// MaxAge is how old the read may be.
	MaxAge time.Duration
	// Pools describes what GKE now says of some pools, by name. Any text will do that changes when the pool's
	// Nodes do, and it is empty for a pool with no machines. A read from before such a change is not used.
	Pools map[string]string
	// Patience is how long after its start the caller waits for a read, before it gets a Pending error.
	Patience time.Duration
}
