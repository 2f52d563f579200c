package health

import (
	"cmp"
	"hash/fnv"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/providergke/provider-gke/internal/workload"
)

// These bound one reading of the vitals, however large the pool.
const (
	// MaxNodesRead is on how many changed Nodes the pods are read.
	MaxNodesRead = 50
	// MaxSuspects is of how many revisions all pods are read.
	MaxSuspects = 20
)

// A Question is what vitals are read for.
type Question struct {
	Baseline Baseline
	Patience Patience
	Ignore   []workload.Ignore
}

// Vitals are one look at the Nodes and pods that a change has reached. Fill them in this order:
//
//  1. AddNodes, with the Nodes of the baseline's pools.
//  2. AddPods, with the pods on each of NodesToRead, and with the pods that have no node.
//  3. AddSiblings, for each of Suspects.
//
// After that callers share them, and must not modify them.
type Vitals struct {
	Question
	// At is when the reading began.
	At time.Time

	nodes map[string]*node
	pods  []pod
	// siblings has every pod of each suspect, wherever it runs.
	siblings map[workload.Revision]*siblings
}

// A pod is what is kept of a Kubernetes Pod.
type pod struct {
	revision workload.Revision
	// node is where it runs, or where a DaemonSet wants it to. It is empty for any other pod that has none.
	node               string
	created, lastCrash time.Time
	// ailment is nil if the pod is Ready. Otherwise selector finds the other pods of its revision.
	ailment  *workload.Ailment
	selector string
}

type siblings struct {
	pods []pod
	// areAll is unset if there were too many to read.
	areAll bool
}

// NewVitals returns empty vitals.
func NewVitals(question Question, now time.Time) *Vitals {
	return &Vitals{Question: question, At: now, nodes: map[string]*node{}, siblings: map[workload.Revision]*siblings{}}
}

// AddNodes adds a page of Nodes. It passes over those of other pools.
func (v *Vitals) AddNodes(page []corev1.Node) {
	for i := range page {
		if v.Baseline.coversPool(page[i].Labels[workload.LabelPool]) {
			v.nodes[page[i].Name] = nodeOf(&page[i], v.Baseline)
		}
	}
}

// NodesToRead returns the names of the changed Nodes. Of more than MaxNodesRead, it returns the newest,
// where most trouble shows first, and a sample of the others that differs from one reading to the next.
func (v *Vitals) NodesToRead() []string {
	changed := v.changedNodes()
	slices.SortStableFunc(changed, func(a, b *node) int { return b.created.Compare(a.created) })
	if len(changed) > MaxNodesRead {
		lot := func(n *node) uint64 {
			h := fnv.New64a()
			_, _ = h.Write([]byte(n.name + v.At.Format(time.RFC3339Nano))) // Writing to a Hash never fails.
			return h.Sum64()
		}
		slices.SortFunc(changed[MaxNodesRead/2:], func(a, b *node) int { return cmp.Compare(lot(a), lot(b)) })
		changed = changed[:MaxNodesRead]
	}
	return namesOf(changed)
}

// AddPods adds a page of the pods on a changed Node, or of those that have no node.
func (v *Vitals) AddPods(page []corev1.Pod) { v.pods = v.appendPods(v.pods, page) }

func (v *Vitals) appendPods(pods []pod, page []corev1.Pod) []pod {
	for i := range page {
		source := &page[i]
		p := pod{
			revision: workload.RevisionOf(source), node: cmp.Or(source.Spec.NodeName, pinnedNodeOf(source)),
			created: source.CreationTimestamp.Time, lastCrash: workload.LastCrashOf(source), ailment: workload.AilmentOf(source),
		}
		isIgnored := workload.Options{Ignore: v.Ignore}.Ignores(&workload.PodGroup{Workload: p.revision.Workload, Labels: source.Labels})
		if !workload.IsAlive(source) || !isLongLived(p.revision.Workload) || isIgnored || isMeantToWait(source) {
			continue
		}
		if p.ailment != nil {
			p.selector = selectorOfRevision(source)
		}
		pods = append(pods, p)
	}
	return pods
}

// isMeantToWait reports whether a pod has no node because it is gated, or only holds room for others.
func isMeantToWait(p *corev1.Pod) bool {
	holdsRoom := p.Spec.Priority != nil && *p.Spec.Priority < 0
	return p.Spec.NodeName == "" && (holdsRoom || len(p.Spec.SchedulingGates) > 0)
}

// pinnedNodeOf returns the one Node that a pod's affinity names, as that of a DaemonSet's pod does, or "".
func pinnedNodeOf(p *corev1.Pod) string {
	affinity := p.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return ""
	}
	for _, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}

func selectorOfRevision(p *corev1.Pod) string {
	if label := workload.TemplateLabelOf(p); label != "" {
		return labels.Set{label: p.Labels[label]}.String()
	}
	return labels.Set(p.Labels).String()
}

// A Suspect is a revision that has failed for long enough to count. Its other pods show whether the change is to blame.
type Suspect struct {
	workload.Revision
	// Selector is a label selector for its pods, in its namespace.
	Selector string
}

// Suspects returns up to MaxSuspects, the likeliest first.
func (v *Vitals) Suspects() []Suspect {
	var suspects []Suspect
	// Workloads that always fail must not crowd out one that has only begun to.
	wasWell := map[workload.Revision]bool{}
	for _, p := range v.pods {
		if _, isListed := wasWell[p.revision]; isListed || !v.mayBeOurs(p) || !v.Patience.isUsedUp(p.ailment, v.At) {
			continue
		}
		past := v.Baseline.lookUp(p.revision)
		wasWell[p.revision] = past.wasRunning && len(past.symptoms) == 0
		suspects = append(suspects, Suspect{Revision: p.revision, Selector: p.selector})
	}
	slices.SortStableFunc(suspects, func(a, b Suspect) int { return trueFirst(wasWell[a.Revision], wasWell[b.Revision]) })
	return suspects[:min(len(suspects), MaxSuspects)]
}

// mayBeOurs reports whether a pod has an ailment that the change could have caused, by all that the pod itself shows.
func (v *Vitals) mayBeOurs(p pod) bool {
	if p.ailment == nil {
		return false
	}
	past := v.Baseline.lookUp(p.revision)
	if p.node == "" {
		return past.mustBePlaced > 0
	}
	n := v.nodes[p.node]
	// On a Node that is down every pod ails, and that is the Node's symptom.
	return n != nil && n.isChanged && n.isReady && (past.wasRunning || v.Baseline.Partial)
}

// AddSiblings adds a page of the pods that a suspect's selector has found. isLast is set for the last page that there is.
func (v *Vitals) AddSiblings(suspect Suspect, page []corev1.Pod, isLast bool) {
	if v.siblings[suspect.Revision] == nil {
		v.siblings[suspect.Revision] = &siblings{}
	}
	found := v.siblings[suspect.Revision]
	ofRevision := slices.DeleteFunc(v.appendPods(nil, page), func(p pod) bool { return p.revision != suspect.Revision })
	found.pods, found.areAll = append(found.pods, ofRevision...), isLast
}
