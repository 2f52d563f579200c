package drain

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/providergke/provider-gke/internal/workload"
)

// systemPriority is that of system-cluster-critical, the lower of Kubernetes' two critical classes.
const systemPriority = 2_000_000_000

const (
	kindDeployment  = "Deployment"
	kindStatefulSet = "StatefulSet"
)

// A Question is what the cluster is read for.
type Question struct {
	// Pools are those whose Nodes are read.
	Pools []string
	// Drained is the one whose pods are to move. If it is "", no pods are read.
	Drained      string
	StartupGrace time.Duration
	Ignore       []workload.Ignore
}

// A View is one read of a cluster, for a drain.
type View struct {
	// At is when the read began, and Took how long it lasted.
	At   time.Time
	Took time.Duration
	// MayDrain is set if the credentials may patch Nodes and evict pods.
	MayDrain bool
	// Nodes are sorted by name.
	Nodes []Node
	// Pods is nil unless the question named a drained pool.
	Pods *Pods
}

// Pods are those on the Nodes of one pool, with what decides whether they may go. Add pages to
// them in any order. They keep only a few numbers for the pods of other pools.
type Pods struct {
	question Question
	at       time.Time
	// onNode has an entry for each Node of the pool.
	onNode  map[string][]*pod
	tallies map[workload.Workload]*tally
	// budgets are by namespace.
	budgets map[string][]*budget
	// desired has the replicas of each workload of the kinds in listedKinds.
	desired     map[workload.Workload]int
	listedKinds []string
}

// A pod is what is kept of a Kubernetes Pod on the pool.
type pod struct {
	workload   workload.Workload
	name, node string
	uid        types.UID
	labels     labels.Set
	created    time.Time
	isReady    bool
	// goneBy is when a pod that is being deleted should have ended. It is zero for any other.
	goneBy          time.Time
	isIgnored       bool
	isSystem        bool
	isUnsafeToEvict bool
	toleratesDrain  bool
	claims          int
}

func (p *pod) String() string      { return p.workload.Namespace + "/" + p.name }
func (p *pod) isTerminating() bool { return !p.goneBy.IsZero() }

// A tally counts the pods of one workload in the whole cluster. Only terminating counts those that are being deleted.
type tally struct {
	pods, ready, terminating int
	// readyElsewhere counts the Ready pods outside the pool.
	readyElsewhere int
	// starting counts the pods that are not Ready, and within their grace. unplaced counts those past it that have no node.
	starting, unplaced int
}

// A budget is what is kept of a PodDisruptionBudget.
type budget struct {
	name     string
	selector labels.Selector
	allowed  int
}

// NewPods returns empty Pods, for a read that began at a time.
func NewPods(question Question, nodes []Node, at time.Time) *Pods {
	p := &Pods{
		question: question, at: at, onNode: map[string][]*pod{}, tallies: map[workload.Workload]*tally{},
		budgets: map[string][]*budget{}, desired: map[workload.Workload]int{},
	}
	for _, n := range nodes {
		if n.Pool == question.Drained {
			p.onNode[n.Name] = nil
		}
	}
	return p
}

// Pool returns the name of the pool that the pods are on.
func (p *Pods) Pool() string { return p.question.Drained }

// AddPods adds a page of the cluster's pods.
func (p *Pods) AddPods(page []corev1.Pod) {
	for i := range page {
		source := &page[i]
		if source.Status.Phase == corev1.PodSucceeded || source.Status.Phase == corev1.PodFailed {
			continue
		}
		owner, ailment := workload.RevisionOf(source).Workload, workload.AilmentOf(source)
		_, isOnPool := p.onNode[source.Spec.NodeName]
		p.count(owner, source, ailment, isOnPool)
		if isOnPool {
			p.onNode[source.Spec.NodeName] = append(p.onNode[source.Spec.NodeName], p.podOf(owner, source, ailment == nil))
		}
	}
}

func (p *Pods) count(owner workload.Workload, source *corev1.Pod, ailment *workload.Ailment, isOnPool bool) {
	if p.tallies[owner] == nil {
		p.tallies[owner] = &tally{}
	}
	t := p.tallies[owner]
	if source.DeletionTimestamp != nil {
		t.terminating++
		return
	}
	t.pods++
	switch {
	case ailment == nil:
		t.ready++
		if !isOnPool {
			t.readyElsewhere++
		}
	case p.at.Sub(ailment.Since) < p.question.StartupGrace:
		t.starting++
	case ailment.Symptom == workload.Unschedulable:
		t.unplaced++
	}
}

func (p *Pods) podOf(owner workload.Workload, source *corev1.Pod, isReady bool) *pod {
	kept := &pod{
		workload: owner, name: source.Name, node: source.Spec.NodeName, uid: source.UID, labels: source.Labels,
		created: source.CreationTimestamp.Time, isReady: isReady && source.DeletionTimestamp == nil,
		isIgnored:       workload.Options{Ignore: p.question.Ignore}.Ignores(&workload.PodGroup{Workload: owner, Labels: source.Labels}),
		isSystem:        owner.BelongsToGKE() || ptr.Deref(source.Spec.Priority, 0) >= systemPriority,
		isUnsafeToEvict: workload.IsUnsafeToEvict(source),
		toleratesDrain:  slices.ContainsFunc(source.Spec.Tolerations, toleratesEveryTaint),
	}
	if source.DeletionTimestamp != nil {
		kept.goneBy = source.DeletionTimestamp.Time
	}
	for i := range source.Spec.Volumes {
		if volume := &source.Spec.Volumes[i]; volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil {
			kept.claims++
		}
	}
	return kept
}

// toleratesEveryTaint reports whether a toleration lets its pod onto a Node that is closed, and onto one that is cordoned.
func toleratesEveryTaint(t corev1.Toleration) bool {
	return t.Key == "" && t.Operator == corev1.TolerationOpExists && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
}

// AddBudgets adds a page of PodDisruptionBudgets.
func (p *Pods) AddBudgets(page []policyv1.PodDisruptionBudget) {
	for i := range page {
		source := &page[i]
		selector, err := metav1.LabelSelectorAsSelector(source.Spec.Selector)
		if err != nil {
			continue // The eviction API passes over such a budget too.
		}
		b := &budget{name: source.Namespace + "/" + source.Name, selector: selector}
		if source.Status.ObservedGeneration >= source.Generation {
			b.allowed = int(source.Status.DisruptionsAllowed)
		}
		p.budgets[source.Namespace] = append(p.budgets[source.Namespace], b)
	}
}

// AddDeployments adds a page of Deployments. They tell a scale-down from a pod that cannot be created.
func (p *Pods) AddDeployments(page *appsv1.DeploymentList) {
	for i := range page.Items {
		p.addDesired(kindDeployment, &page.Items[i].ObjectMeta, page.Items[i].Spec.Replicas)
	}
	if page.Continue == "" {
		p.listedKinds = append(p.listedKinds, kindDeployment)
	}
}

// AddStatefulSets is like AddDeployments.
func (p *Pods) AddStatefulSets(page *appsv1.StatefulSetList) {
	for i := range page.Items {
		p.addDesired(kindStatefulSet, &page.Items[i].ObjectMeta, page.Items[i].Spec.Replicas)
	}
	if page.Continue == "" {
		p.listedKinds = append(p.listedKinds, kindStatefulSet)
	}
}

func (p *Pods) addDesired(kind string, object *metav1.ObjectMeta, replicas *int32) {
	p.desired[workload.Workload{Namespace: object.Namespace, Kind: kind, Name: object.Name}] = int(ptr.Deref(replicas, 1))
}

// desiredOf returns how many pods a workload's controller wants. That is 0 if the controller has been deleted.
func (p *Pods) desiredOf(w workload.Workload) (replicas int, isKnown bool) {
	if replicas, isListed := p.desired[w]; isListed {
		return replicas, true
	}
	// Pods that outlive their controller may really have one of another API group, whose kind has the same name.
	t := p.tallyOf(w)
	return 0, slices.Contains(p.listedKinds, w.Kind) && t.pods+t.terminating == 0
}

func (p *Pods) tallyOf(w workload.Workload) tally { return ptr.Deref(p.tallies[w], tally{}) }

func (p *Pods) budgetsOf(candidate *pod) []*budget {
	return slices.DeleteFunc(slices.Clone(p.budgets[candidate.workload.Namespace]), func(b *budget) bool { return !b.selector.Matches(candidate.labels) })
}
