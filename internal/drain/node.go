package drain

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/providergke/provider-gke/internal/workload"
)

// Marks are what the provider has done to a Node.
type Marks struct {
	// Closed is set if the Node has our taint, which keeps new pods off it.
	Closed bool
	// Cordoned is set if the cordon is ours. Someone else's cordon is never touched.
	Cordoned bool
	// Kept is set if we have told the autoscaler not to remove the Node.
	Kept bool
}

// The words in the annotation workload.KeyDrain.
const (
	wordTainted  = "tainted"
	wordCordoned = "cordoned"
	wordKept     = "kept"
)

const annotationNoScaleDown = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

var closingTaint = corev1.Taint{Key: workload.KeyDrain, Effect: corev1.TaintEffectNoSchedule}

// A Node is what a drain needs of a Kubernetes Node.
type Node struct {
	Name, Pool string
	Ready      bool
	// Unschedulable is set for any cordon, ours or not.
	Unschedulable bool
	Marks         Marks

	// unreadySince is zero if the Node is Ready, or has never said.
	unreadySince    time.Time
	resourceVersion string
	otherTaints     []corev1.Taint
	// isSpared is set if the autoscaler has been told, by anyone, not to remove the Node.
	isSpared        bool
	attachedVolumes int
}

// NodeOf summarises a Node.
func NodeOf(source *corev1.Node) Node {
	summary := workload.NodeOf(source)
	words := strings.Split(source.Annotations[workload.KeyDrain], ",")
	isOurs := func(t corev1.Taint) bool { return t.Key == closingTaint.Key }
	n := Node{
		Name: summary.Name, Pool: summary.Pool, Ready: summary.Ready, Unschedulable: summary.Cordoned,
		Marks: Marks{
			Closed:   slices.ContainsFunc(summary.Taints, isOurs),
			Cordoned: slices.Contains(words, wordCordoned),
			Kept:     slices.Contains(words, wordKept),
		},
		resourceVersion: source.ResourceVersion,
		isSpared:        source.Annotations[annotationNoScaleDown] == "true",
		attachedVolumes: len(source.Status.VolumesAttached),
	}
	for _, c := range source.Status.Conditions {
		if c.Type == corev1.NodeReady && !n.Ready {
			n.unreadySince = c.LastTransitionTime.Time
		}
	}
	n.otherTaints = slices.DeleteFunc(summary.Taints, isOurs)
	return n
}

// IsOut reports whether the provider keeps pods off the Node.
func (m Marks) IsOut() bool { return m.Closed || m.Cordoned }

// A Patch gives a Node other marks.
type Patch struct {
	Node  Node
	Marks Marks
}

// TakesOut reports whether the patch keeps pods off a Node that the provider has not done that to before.
func (p Patch) TakesOut() bool { return p.Marks.IsOut() && !p.Node.Marks.IsOut() }

// JSON returns the patch as a JSON merge patch. It fails if the Node has changed since it was read,
// so that we never take someone else's cordon for ours, or drop their taint.
func (p Patch) JSON() []byte {
	has, wants := p.Node.Marks, p.Marks
	spec, annotations := map[string]any{}, map[string]any{workload.KeyDrain: nil}
	var words []string
	if wants.Closed != has.Closed {
		taints := slices.Clone(p.Node.otherTaints)
		if wants.Closed {
			taints = append(taints, closingTaint)
		}
		spec["taints"] = taints
	}
	if wants.Cordoned || has.Cordoned {
		spec["unschedulable"] = wants.Cordoned
	}
	if wants.Closed {
		words = append(words, wordTainted)
	}
	if wants.Cordoned {
		words = append(words, wordCordoned)
	}
	switch {
	case wants.Kept:
		annotations[annotationNoScaleDown], words = "true", append(words, wordKept)
	case has.Kept:
		annotations[annotationNoScaleDown] = nil
	}
	if len(words) > 0 {
		annotations[workload.KeyDrain] = strings.Join(words, ",")
	}
	metadata := map[string]any{"resourceVersion": p.Node.resourceVersion, "annotations": annotations}
	text, _ := json.Marshal(map[string]any{"metadata": metadata, "spec": spec}) // It has only plain values.
	return text
}

// MaxPatches is how many Nodes one step patches.
const MaxPatches = 200

// patches returns the patches that give each Node the marks that want returns for it.
func patches(nodes []Node, want func(Node) Marks) []Patch {
	var all []Patch
	for _, n := range nodes {
		if marks := want(n); marks != n.Marks && len(all) < MaxPatches {
			all = append(all, Patch{Node: n, Marks: marks})
		}
	}
	return all
}

// Closings returns the patches that close the Nodes of a pool.
func Closings(nodes []Node, pool string) []Patch {
	return patches(nodes, func(n Node) Marks {
		n.Marks.Closed = n.Marks.Closed || n.Pool == pool
		return n.Marks
	})
}

// Releases returns the patches that give back every Node outside the pool that is being drained, and
// that leave only the Nodes of the kept pool safe from the autoscaler. Either name may be "".
func Releases(nodes []Node, drained, kept string) []Patch {
	return patches(nodes, func(n Node) Marks {
		marks := Marks{Kept: n.Pool == kept && (n.Marks.Kept || !n.isSpared)}
		if n.Pool == drained {
			marks.Closed, marks.Cordoned = n.Marks.Closed, n.Marks.Cordoned
		}
		return marks
	})
}
