package lab

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// A Symptom is what a Fault does.
type Symptom string

// What pods can suffer.
const (
	// CrashLoop leaves a pod Running and not Ready, in CrashLoopBackOff, with a restart count that rises.
	CrashLoop Symptom = "CrashLoop"
	// NeverReady leaves a pod Running and not Ready, with no restarts.
	NeverReady Symptom = "NeverReady"
	// ImagePullFails leaves a pod that has not yet started Pending, in ImagePullBackOff.
	ImagePullFails Symptom = "ImagePullFails"
	// NeverStops leaves a deleted pod Terminating for as long as its Node exists.
	NeverStops Symptom = "NeverStops"
)

// What Nodes can suffer.
const (
	// NodeNotReady gives a Node the condition Ready=False, and makes its pods unready.
	NodeNotReady Symptom = "NodeNotReady"
	// NoGPUs has a Node offer none of its GPUs, as when the driver fails.
	NoGPUs Symptom = "NoGPUs"
)

// A Fault spoils some pods or Nodes, present and future.
type Fault struct {
	Symptom Symptom
	// On selects the Nodes: see Labelled and Running. Nil selects all.
	On func(*corev1.Node) bool
	// Namespace and PodLabels select the pods. Each selects all if it is empty.
	Namespace string
	PodLabels map[string]string
}

// Labelled selects the Nodes with a label, such as PoolLabel or MachineTypeLabel.
func Labelled(key, value string) func(*corev1.Node) bool {
	return func(node *corev1.Node) bool { return node.Labels[key] == value }
}

// Running selects the Nodes of a GKE version, such as 1.33.5-gke.1200.
func Running(version string) func(*corev1.Node) bool {
	return func(node *corev1.Node) bool { return node.Status.NodeInfo.KubeletVersion == "v"+version }
}

// Inject adds a fault. After cure, what it spoiled recovers.
func (l *Lab) Inject(f Fault) (cure func()) {
	l.editFaults(func(faults []*Fault) []*Fault { return append(faults, &f) })
	return func() {
		l.editFaults(func(faults []*Fault) []*Fault {
			return slices.DeleteFunc(faults, func(other *Fault) bool { return other == &f })
		})
	}
}

func (l *Lab) editFaults(edit func([]*Fault) []*Fault) {
	l.mu.Lock()
	l.faults = edit(slices.Clone(l.faults))
	l.mu.Unlock()
	for _, key := range l.pods.ListKeys() {
		l.podQueue.Add(key)
	}
}

func (l *Lab) anyFault(symptom Symptom, node *corev1.Node, selects func(*Fault) bool) bool {
	l.mu.Lock()
	faults := l.faults
	l.mu.Unlock()
	return slices.ContainsFunc(faults, func(f *Fault) bool {
		return f.Symptom == symptom && (f.On == nil || f.On(node)) && selects(f)
	})
}

func (l *Lab) nodeHas(symptom Symptom, node *corev1.Node) bool {
	return l.anyFault(symptom, node, func(*Fault) bool { return true })
}

func (l *Lab) podHas(symptom Symptom, pod *corev1.Pod, node *corev1.Node) bool {
	return l.anyFault(symptom, node, func(f *Fault) bool {
		inNamespace := f.Namespace == "" || f.Namespace == pod.Namespace
		return inNamespace && labels.SelectorFromSet(f.PodLabels).Matches(labels.Set(pod.Labels))
	})
}
