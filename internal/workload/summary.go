// Package workload knows what runs in a cluster, and what a change of its node
// pools would do to that. It is pure: a Builder makes a Summary from pages of
// Kubernetes objects that someone else has read, and Fit judges a change by it.
package workload

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The kinds of workload that are treated differently from the rest.
const (
	KindDaemonSet = "DaemonSet"
	KindJob       = "Job"
	// KindPod is a pod that no controller would create again.
	KindPod = "Pod"
	// KindStaticPod is a pod that a kubelet runs by itself, such as kube-proxy.
	KindStaticPod = "StaticPod"
)

// A Summary is what is kept of a cluster. Callers share it and must not modify it.
type Summary struct {
	// Nodes are sorted by name.
	Nodes []Node
	// Groups are sorted by workload. They leave out pods that have ended or are being deleted.
	Groups     []*PodGroup
	Budgets    []Budget
	DaemonSets []DaemonSet
	// ComputeClasses has the classes that were read, by name.
	ComputeClasses map[string]ComputeClass
}

// A Workload names the controller of some pods, or a pod that has none.
type Workload struct{ Namespace, Kind, Name string }

// String returns namespace/Kind/name.
func (w Workload) String() string { return w.Namespace + "/" + w.Kind + "/" + w.Name }

// BelongsToGKE reports whether the workload is in a namespace that GKE manages.
func (w Workload) BelongsToGKE() bool {
	return w.Namespace == "kube-system" || w.Namespace == "gmp-system" ||
		strings.HasPrefix(w.Namespace, "gke-managed-") || w.Namespace == "gke-gmp-system"
}

// RunsOnEachNode reports whether the workload's pods come and go with their nodes.
func (w Workload) RunsOnEachNode() bool { return w.Kind == KindDaemonSet || w.Kind == KindStaticPod }

// A PodGroup is the pods of one revision of a workload that have the same labels, shape and claims.
type PodGroup struct {
	Workload Workload
	// Template is that of the pods' Revision.
	Template string
	Labels   map[string]string
	Shape    *Shape
	// Volumes are those bound to the pods' claims that not every node can use.
	Volumes []*Volume
	Pods    []Pod
}

// A Pod is where one pod runs, and how it is doing.
type Pod struct {
	Name string
	// Node is empty while the pod is not scheduled.
	Node  string
	Ready bool
	// IsUnsafeToEvict is set if the pod asks not to be evicted.
	IsUnsafeToEvict bool
	// Ailment says why the pod is not Ready.
	Ailment *Ailment
}

// A Shape is what the scheduler needs to know of a pod. Groups share shapes.
type Shape struct {
	// Requests counts the pod itself in Pods.
	Requests     Resources
	NodeSelector map[string]string
	// NodeAffinity is the required one. It is nil for a DaemonSet's pod, which it only pins to its node.
	NodeAffinity *corev1.NodeSelector
	Tolerations  []corev1.Toleration
	// AntiAffinity has the required terms of the pod's anti-affinity.
	AntiAffinity []corev1.PodAffinityTerm
	// HostPorts are such as 8080/TCP.
	HostPorts []string
	Priority  int32
	// Preempts is unset if the pod may not take the room of pods with a lower priority.
	Preempts bool
	// Unmodelled names a rule that Fit does not work out, such as "pod affinity".
	Unmodelled string
	// LocalData is set if the pod has an emptyDir volume on the node's disk.
	LocalData bool
}

// A Volume is a PersistentVolume that not every node can use.
type Volume struct {
	Name string
	// Claim is the name that people know it by, or "" if it is bound to none.
	Claim string
	// NodeAffinity is the required one, if any.
	NodeAffinity *corev1.NodeSelector
	// IsDisk is set for a Compute Engine disk. DiskType is empty if the volume does not tell.
	IsDisk   bool
	DiskType string
}

// A Budget is a PodDisruptionBudget.
type Budget struct {
	Namespace, Name              string
	Selector                     labels.Selector
	MinAvailable, MaxUnavailable *intstr.IntOrString
	// ExpectedPods is from its status.
	ExpectedPods int
}

// A DaemonSet is the template of the pod that each new node may get.
type DaemonSet struct {
	Workload Workload
	Shape    *Shape
}

// A ComputeClass is what Fit needs of GKE's resource of that name.
type ComputeClass struct {
	Name string
	// Pools are those that its priorities name. It is empty if any priority describes machines instead.
	Pools []string
	// CreatesPools is set if GKE may create pools for the class.
	CreatesPools bool
}
