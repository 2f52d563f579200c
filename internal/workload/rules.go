package workload

import (
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/providergke/provider-gke/internal/machines"
)

// A variant is one way that a node may turn out: its name, labels and taints.
type variant struct {
	node *corev1.Node
	// class is the same for variants that differ only in their names.
	class int
}

func (c *cluster) newVariant(name string, labels map[string]string, taints []corev1.Taint) *variant {
	nameless := make(map[string]string, len(labels))
	for label, value := range labels {
		if label != corev1.LabelHostname {
			nameless[label] = value
		}
	}
	id := key{}.labels(nameless)
	for _, taint := range taints {
		id = id.text(taint.Key, taint.Value, string(taint.Effect))
	}
	if _, isKnown := c.classes[string(id)]; !isKnown {
		c.classes[string(id)] = len(c.classes)
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}, Spec: corev1.NodeSpec{Taints: taints}}
	return &variant{node: node, class: c.classes[string(id)]}
}

func (v *variant) machineType() string { return v.node.Labels[corev1.LabelInstanceTypeStable] }

// A verdict says whether a pod's rules admit a node. The later a refusal is in this list, the nearer the miss.
type verdict uint8

const (
	notJudged verdict = iota
	refusedBySelector
	refusedByVolume
	refusedByTaint
	// refusedByDisk is the one refusal that the scheduler does not know of: it places the pod, and the disk never attaches.
	refusedByDisk
	admitted
)

// rules are a pod's demands on a node, other than room. Tenants with equal rules share them.
type rules struct {
	shape    *Shape
	volumes  []*Volume
	affinity nodeaffinity.RequiredNodeAffinity
	// reach has the node affinity of each volume, or nil.
	reach []*nodeaffinity.LazyErrorNodeSelector
	// byName is set if the rules tell nodes of one class apart.
	byName  bool
	byClass []verdict
}

func rulesOf(group *PodGroup, shared map[string]*rules) *rules {
	id := key{}.nodeRules(group.Shape)
	for _, volume := range group.Volumes {
		id = id.nodeSelector(volume.NodeAffinity).text(volume.DiskType)
	}
	if known := shared[string(id)]; known != nil {
		return known
	}
	affinity := &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: group.Shape.NodeAffinity}}
	r := &rules{shape: group.Shape, volumes: group.Volumes, affinity: nodeaffinity.NewRequiredNodeAffinity(group.Shape.NodeSelector, affinity)}
	r.byName = r.mentions(corev1.LabelHostname) || r.mentions(metav1.ObjectNameField)
	for _, volume := range group.Volumes {
		var reach *nodeaffinity.LazyErrorNodeSelector
		if volume.NodeAffinity != nil {
			reach = nodeaffinity.NewLazyErrorNodeSelector(volume.NodeAffinity)
		}
		r.reach = append(r.reach, reach)
	}
	shared[string(id)] = r
	return r
}

// mentions reports whether the pod or a volume chooses nodes by a label or field.
func (r *rules) mentions(name string) bool {
	_, found := r.shape.NodeSelector[name]
	selectors := []*corev1.NodeSelector{r.shape.NodeAffinity}
	for _, volume := range r.volumes {
		selectors = append(selectors, volume.NodeAffinity)
	}
	return found || slices.ContainsFunc(requirementsOf(selectors...), func(req corev1.NodeSelectorRequirement) bool { return req.Key == name })
}

func requirementsOf(selectors ...*corev1.NodeSelector) []corev1.NodeSelectorRequirement {
	var all []corev1.NodeSelectorRequirement
	for _, selector := range selectors {
		if selector == nil {
			continue
		}
		for _, term := range selector.NodeSelectorTerms {
			all = slices.Concat(all, term.MatchExpressions, term.MatchFields)
		}
	}
	return all
}

func (r *rules) judge(v *variant) verdict {
	if r.byName {
		return r.work(v)
	}
	if missing := v.class + 1 - len(r.byClass); missing > 0 {
		r.byClass = append(r.byClass, make([]verdict, missing)...)
	}
	if r.byClass[v.class] == notJudged {
		r.byClass[v.class] = r.work(v)
	}
	return r.byClass[v.class]
}

func (r *rules) work(v *variant) verdict {
	// To the scheduler too, a term that cannot be parsed matches no node.
	if matches, _ := r.affinity.Match(v.node); !matches {
		return refusedBySelector
	}
	if r.unreachableVolume(v) >= 0 {
		return refusedByVolume
	}
	if _, found := r.untolerated(v.node.Spec.Taints); found {
		return refusedByTaint
	}
	if r.unattachableVolume(v) >= 0 {
		return refusedByDisk
	}
	return admitted
}

// unreachableVolume returns the index of a volume whose node affinity refuses the node, or -1.
func (r *rules) unreachableVolume(v *variant) int {
	return slices.IndexFunc(r.reach, func(reach *nodeaffinity.LazyErrorNodeSelector) bool {
		if reach == nil {
			return false
		}
		matches, _ := reach.Match(v.node)
		return !matches
	})
}

// unattachableVolume returns the index of a disk whose type the node's machine cannot attach, or -1.
func (r *rules) unattachableVolume(v *variant) int {
	return slices.IndexFunc(r.volumes, func(volume *Volume) bool {
		return volume.DiskType != "" && !machines.Of(v.machineType()).CanAttach(volume.DiskType)
	})
}

func (r *rules) untolerated(taints []corev1.Taint) (corev1.Taint, bool) {
	repels := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	return scheduling.FindMatchingUntoleratedTaint(logr.Discard(), taints, r.shape.Tolerations, repels, true)
}

// evictedBy reports whether one of these taints would evict a running pod, at once or after its tolerationSeconds.
func (r *rules) evictedBy(taints []corev1.Taint) bool {
	lasting := slices.DeleteFunc(slices.Clone(r.shape.Tolerations), func(t corev1.Toleration) bool { return t.TolerationSeconds != nil })
	evicts := func(t *corev1.Taint) bool { return t.Effect == corev1.TaintEffectNoExecute }
	_, found := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), taints, lasting, evicts, true)
	return found
}
