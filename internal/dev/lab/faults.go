package lab

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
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
	// VolumeNeverAttaches leaves a pod that has a claim, and has not yet started, Pending in ContainerCreating.
	VolumeNeverAttaches Symptom = "VolumeNeverAttaches"
	// NeverStops leaves a deleted pod Terminating for as long as its Node exists.
	NeverStops Symptom = "NeverStops"
	// Completes ends a pod as Succeeded, and Fails as Failed. They are for pods with restartPolicy Never, such as a Job's.
	Completes Symptom = "Completes"
	Fails     Symptom = "Fails"
)

// What Nodes can suffer.
const (
	// NeverJoins keeps a machine that has no Node yet from registering one.
	NeverJoins Symptom = "NeverJoins"
	// NodeNotReady gives a Node the condition Ready=False, and makes its pods unready.
	NodeNotReady Symptom = "NodeNotReady"
	// NoGPUs has a Node offer none of its GPUs, as when the driver fails.
	NoGPUs Symptom = "NoGPUs"
	// VolumesNeverDetach leaves a Node's volumes attached after their pods have gone.
	VolumesNeverDetach Symptom = "VolumesNeverDetach"

	// shutsDown is the kubelet's graceful shutdown: the Node is not Ready, and its pods are Failed.
	shutsDown Symptom = "ShutsDown"
)

// A Fault spoils some pods or Nodes, present and future.
type Fault struct {
	Symptom Symptom
	// On selects the Nodes: see Labelled, Running and Lab.Built. Nil selects all.
	On func(*corev1.Node) bool
	// Namespace, PodLabels and Image, which any container may have, select the pods. Each selects all if it is empty.
	Namespace string
	PodLabels map[string]string
	Image     string
	// From and Until limit the fault to a part of each pod's or machine's life. A CrashLoop with From starts
	// late, and NeverReady with Until is a slow start. An Until of zero is no limit.
	From, Until time.Duration
	// SparesRunningPods limits the fault to the pods that reach a kubelet after it is injected.
	SparesRunningPods bool

	injected time.Time
}

// Labelled selects the Nodes with a label, such as PoolLabel or MachineTypeLabel.
func Labelled(key, value string) func(*corev1.Node) bool {
	return func(node *corev1.Node) bool { return node.Labels[key] == value }
}

// Running selects the Nodes of a GKE version, such as 1.33.5-gke.1200.
func Running(version string) func(*corev1.Node) bool {
	return func(node *corev1.Node) bool { return node.Status.NodeInfo.KubeletVersion == "v"+version }
}

// Built selects Nodes by their machines, for a setting that a Node does not show.
func (l *Lab) Built(selects func(gkesim.Instance) bool) func(*corev1.Node) bool {
	return func(node *corev1.Node) bool {
		machine, known := l.machineOf(node.Name)
		return known && selects(machine.Instance)
	}
}

// Inject adds a fault. After cure, what it spoiled recovers.
func (l *Lab) Inject(f Fault) (cure func()) {
	f.injected = time.Now()
	l.editFaults(f.Namespace, func(faults []*Fault) []*Fault { return append(faults, &f) })
	return func() {
		l.editFaults(f.Namespace, func(faults []*Fault) []*Fault {
			return slices.DeleteFunc(faults, func(other *Fault) bool { return other == &f })
		})
	}
}

// Preempt takes a Node's machine back, as Compute does with Spot. The kubelet has the time of
// the notice to shut down, and no drain. Preempt returns when the machine has stopped.
func (c *Cluster) Preempt(ctx context.Context, node string, notice time.Duration) {
	cure := c.Inject(Fault{Symptom: shutsDown, On: Labelled(corev1.LabelHostname, node)})
	defer cure()
	select {
	case <-time.After(notice):
		c.tracker.Preempt(node)
	case <-ctx.Done():
	}
}

// editFaults changes the faults, and has the kubelets look again at the pods of a namespace, or of all if it is empty.
func (l *Lab) editFaults(namespace string, edit func([]*Fault) []*Fault) {
	l.mu.Lock()
	l.faults = edit(slices.Clone(l.faults))
	l.mu.Unlock()
	pods, _ := l.Cached(namespace)
	l.revisit(pods)
}

func (l *Lab) currentFaults() []*Fault {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.faults
}

func (f *Fault) selectsNode(node *corev1.Node) bool { return f.On == nil || f.On(node) }

func (f *Fault) selectsPod(pod *corev1.Pod) bool {
	if f.Namespace != "" && f.Namespace != pod.Namespace {
		return false
	}
	runsImage := f.Image == "" || slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Image == f.Image })
	return runsImage && labels.SelectorFromSet(f.PodLabels).Matches(labels.Set(pod.Labels))
}

func (f *Fault) appliesAt(age time.Duration) bool {
	return age >= f.From && (f.Until == 0 || age < f.Until)
}

func (l *Lab) nodeHas(symptom Symptom, node *corev1.Node) bool {
	machine, _ := l.machineOf(node.Name)
	age := time.Since(machine.started)
	return slices.ContainsFunc(l.currentFaults(), func(f *Fault) bool {
		return f.Symptom == symptom && f.appliesAt(age) && f.selectsNode(node)
	})
}

// symptomsOf returns what a pod suffers at an age, and the times from then at which a fault of it starts or ends.
func (l *Lab) symptomsOf(pod *corev1.Pod, node *corev1.Node, age time.Duration) (symptoms map[Symptom]bool, changesIn []time.Duration) {
	symptoms = map[Symptom]bool{}
	if asksToCrashOn(pod, node) {
		symptoms[CrashLoop] = true
	}
	for _, f := range l.currentFaults() {
		if !f.selectsPod(pod) || !f.selectsNode(node) || f.SparesRunningPods && age > time.Since(f.injected) {
			continue
		}
		if f.appliesAt(age) {
			symptoms[f.Symptom] = true
		}
		for _, boundary := range []time.Duration{f.From, f.Until} {
			if boundary > age {
				changesIn = append(changesIn, boundary-age)
			}
		}
	}
	return symptoms, changesIn
}

// CrashesOn is an annotation of a pod, for those who have kubectl and no Go. Its value is a label selector, and
// the pod has a CrashLoop on each Node that it selects.
const CrashesOn = "lab/crashes-on"

func asksToCrashOn(pod *corev1.Pod, node *corev1.Node) bool {
	text, isSet := pod.Annotations[CrashesOn]
	if !isSet {
		return false
	}
	selector, err := labels.Parse(text)
	// A pod that crashes everywhere shows its author the mistake.
	return err != nil || selector.Matches(labels.Set(node.Labels))
}
