package workload

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// The largest cluster that is summarised. They bound the memory of a check.
const (
	MaxNodes = 15_000
	MaxPods  = 300_000
	// MaxGroups limits the PodGroups. Each pod of a StatefulSet is a group.
	MaxGroups = 50_000
	// MaxObjects limits each of budgets, volumes, claims and DaemonSets.
	MaxObjects = 100_000
)

// ErrTooLarge means that a cluster is past a limit. Its workloads are then unseen, and never safe.
var ErrTooLarge = errors.New("the cluster is too large to check")

// A Builder makes a Summary from pages of objects, which may come in any order.
// It keeps no object, so a page can be dropped once it is added. After a method
// has returned ErrTooLarge, every method does. It is not safe for concurrent use.
type Builder struct {
	summary Summary
	err     error
	counts  map[string]int

	groups map[string]*PodGroup
	shapes map[string]*Shape
	// claimsOf has the claims of each group's pods, and boundTo the name of each claim's volume.
	claimsOf map[*PodGroup][]string
	boundTo  map[claimName]string
	volumes  map[string]*Volume
	// texts has one copy of each label and node name.
	texts map[string]string
	key   key
}

type claimName struct{ namespace, name string }

// NewBuilder returns an empty Builder.
func NewBuilder() *Builder {
	return &Builder{
		summary:  Summary{ComputeClasses: map[string]ComputeClass{}},
		counts:   map[string]int{},
		groups:   map[string]*PodGroup{},
		shapes:   map[string]*Shape{},
		claimsOf: map[*PodGroup][]string{},
		boundTo:  map[claimName]string{},
		volumes:  map[string]*Volume{},
		texts:    map[string]string{},
	}
}

// count adds to the number of things of one sort, and fails once any sort is past its limit.
func (b *Builder) count(things string, more, limit int) error {
	b.counts[things] += more
	if b.err == nil && b.counts[things] > limit {
		b.err = fmt.Errorf("%w: it has more than %d %s", ErrTooLarge, limit, things)
	}
	return b.err
}

// AddNodes adds a page of Nodes.
func (b *Builder) AddNodes(page []corev1.Node) error {
	if err := b.count("nodes", len(page), MaxNodes); err != nil {
		return err
	}
	for i := range page {
		node := NodeOf(&page[i])
		node.Labels = b.sharedLabels(node.Labels)
		b.summary.Nodes = append(b.summary.Nodes, node)
	}
	return nil
}

// shared returns the one copy of a text that many objects have.
func (b *Builder) shared(text string) string {
	if known, isKnown := b.texts[text]; isKnown {
		return known
	}
	b.texts[text] = text
	return text
}

func (b *Builder) sharedLabels(labels map[string]string) map[string]string {
	copied := make(map[string]string, len(labels))
	for name, value := range labels {
		copied[b.shared(name)] = b.shared(value)
	}
	return copied
}

// AddPods adds a page of Pods.
func (b *Builder) AddPods(page []corev1.Pod) error {
	if err := b.count("pods", len(page), MaxPods); err != nil {
		return err
	}
	groupsBefore := len(b.groups)
	for i := range page {
		pod := &page[i]
		if !IsAlive(pod) {
			continue
		}
		group := b.groupOf(pod)
		group.Pods = append(group.Pods, b.podOf(pod))
	}
	return b.count("groups of like pods", len(b.groups)-groupsBefore, MaxGroups)
}

func (b *Builder) groupOf(pod *corev1.Pod) *PodGroup {
	revision := RevisionOf(pod)
	workload := revision.Workload
	shape := shapeOf(pod)
	if workload.RunsOnEachNode() {
		shape.NodeAffinity = nil
	}
	claims := claimsOf(pod)
	podLabels := pod.Labels
	if _, isIndexed := podLabels[batchv1.JobCompletionIndexAnnotation]; isIndexed {
		// With this label, each pod of an indexed Job would be a group.
		podLabels = maps.Clone(podLabels)
		delete(podLabels, batchv1.JobCompletionIndexAnnotation)
	}

	b.key = b.key[:0].shape(&shape)
	shapeEnd := len(b.key)
	b.key = b.key.text(workload.Namespace, workload.Kind, workload.Name, revision.Template).labels(podLabels).text(claims...)
	if group := b.groups[string(b.key)]; group != nil {
		return group
	}

	shapeKey := string(b.key[:shapeEnd])
	if b.shapes[shapeKey] == nil {
		b.shapes[shapeKey] = shape.clone()
	}
	group := &PodGroup{Workload: workload, Template: b.shared(revision.Template), Labels: b.sharedLabels(podLabels), Shape: b.shapes[shapeKey]}
	b.groups[string(b.key)] = group
	b.summary.Groups = append(b.summary.Groups, group)
	if len(claims) > 0 {
		b.claimsOf[group] = claims
	}
	return group
}

func (b *Builder) podOf(pod *corev1.Pod) Pod {
	ailment := AilmentOf(pod)
	return Pod{Name: pod.Name, Node: b.shared(pod.Spec.NodeName), Ready: ailment == nil, IsUnsafeToEvict: IsUnsafeToEvict(pod), Ailment: ailment}
}

func workloadOf(pod *corev1.Pod) Workload {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return Workload{pod.Namespace, KindPod, pod.Name}
	}
	if owner.Kind == "Node" {
		return Workload{pod.Namespace, KindStaticPod, strings.TrimSuffix(pod.Name, "-"+owner.Name)}
	}
	// A Deployment names each ReplicaSet after itself and the hash of the template.
	deployment, hasHash := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	if owner.Kind == "ReplicaSet" && hasHash {
		return Workload{pod.Namespace, "Deployment", deployment}
	}
	return Workload{pod.Namespace, owner.Kind, owner.Name}
}

// claimsOf leaves out the claims of ephemeral volumes, since a new pod gets new ones.
func claimsOf(pod *corev1.Pod) []string {
	var claims []string
	for i := range pod.Spec.Volumes {
		if source := pod.Spec.Volumes[i].PersistentVolumeClaim; source != nil {
			claims = append(claims, source.ClaimName)
		}
	}
	return claims
}

// AddBudgets adds a page of PodDisruptionBudgets.
func (b *Builder) AddBudgets(page []policyv1.PodDisruptionBudget) error {
	if err := b.count("PodDisruptionBudgets", len(page), MaxObjects); err != nil {
		return err
	}
	for i := range page {
		spec := page[i].Spec.DeepCopy()
		b.summary.Budgets = append(b.summary.Budgets, Budget{
			Namespace: page[i].Namespace, Name: page[i].Name, Selector: selectorOf(spec.Selector),
			MinAvailable: spec.MinAvailable, MaxUnavailable: spec.MaxUnavailable,
			ExpectedPods: int(page[i].Status.ExpectedPods),
		})
	}
	return nil
}

// selectorOf selects nothing for an invalid selector, as the eviction API does.
func selectorOf(selector *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}

// AddVolumes adds a page of PersistentVolumes.
func (b *Builder) AddVolumes(page []corev1.PersistentVolume) error {
	if err := b.count("PersistentVolumes", len(page), MaxObjects); err != nil {
		return err
	}
	for i := range page {
		volume := volumeOf(&page[i])
		if volume.IsDisk || volume.NodeAffinity != nil {
			b.volumes[volume.Name] = volume
		}
	}
	return nil
}

// AddClaims adds a page of PersistentVolumeClaims.
func (b *Builder) AddClaims(page []corev1.PersistentVolumeClaim) error {
	if err := b.count("PersistentVolumeClaims", len(page), MaxObjects); err != nil {
		return err
	}
	for i := range page {
		b.boundTo[claimName{page[i].Namespace, page[i].Name}] = page[i].Spec.VolumeName
	}
	return nil
}

// AddDaemonSets adds a page of DaemonSets.
func (b *Builder) AddDaemonSets(page []appsv1.DaemonSet) error {
	if err := b.count("DaemonSets", len(page), MaxObjects); err != nil {
		return err
	}
	for i := range page {
		shape := shapeOf(&corev1.Pod{Spec: page[i].Spec.Template.Spec})
		workload := Workload{page[i].Namespace, KindDaemonSet, page[i].Name}
		b.summary.DaemonSets = append(b.summary.DaemonSets, DaemonSet{Workload: workload, Shape: shape.clone()})
	}
	return nil
}

// AddComputeClasses adds a page of ComputeClasses. They are optional: for a
// class that was not read, Fit does not count on a new pool's autoscaler.
func (b *Builder) AddComputeClasses(page []ComputeClass) error {
	if err := b.count("ComputeClasses", len(page), MaxObjects); err != nil {
		return err
	}
	for _, class := range page {
		b.summary.ComputeClasses[class.Name] = class
	}
	return nil
}

// Summary returns what has been added, or ErrTooLarge. Call it once, last.
func (b *Builder) Summary() (*Summary, error) {
	if b.err != nil {
		return nil, b.err
	}
	for group, claims := range b.claimsOf {
		for _, claim := range claims {
			if volume := b.volumes[b.boundTo[claimName{group.Workload.Namespace, claim}]]; volume != nil {
				group.Volumes = append(group.Volumes, volume)
			}
		}
	}
	// The copy lets the builder's indexes be freed.
	summary := b.summary
	slices.SortFunc(summary.Nodes, func(a, b Node) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortStableFunc(summary.Groups, func(a, b *PodGroup) int { return compareWorkloads(a.Workload, b.Workload) })
	return &summary, nil
}

func compareWorkloads(a, b Workload) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}
