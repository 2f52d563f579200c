package workload

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// A cluster is a Summary with the indexes that judging a change needs. It does not depend on the change.
type cluster struct {
	summary *Summary
	options Options
	before  map[string]*Pool
	all     []*Node
	nodesOf map[string][]*Node
	// allocatable has what the nodes of each pool offer, if it has any to tell by.
	allocatable map[string]span
	// samples has one node of each class, and samplesOf those of each pool.
	samples   []*Node
	samplesOf map[string][]*Node
	// tenantsOn has an entry for each pod of a node.
	tenantsOn map[string][]*tenant
	tenants   []*tenant
	// daemons are the DaemonSets, by falling priority.
	daemons []*tenant
	// variants has each live node as it is, and classes the number of each set of labels and taints.
	variants  map[*Node]*variant
	classes   map[string]int
	entangled map[*tenant]bool
	// movesLingering is set if the pods that linger count as needing a node; see lingering.go.
	movesLingering bool
	// searchSteps is what is left of the steps for exact searches.
	searchSteps int
	// comparisons measures the work of all contests so far.
	comparisons int
}

// A tenant is a PodGroup as the scheduler sees it.
type tenant struct {
	*PodGroup

	// needs are the requests, with an exclusive resource for each host port and each rule to keep replicas apart.
	needs   Resources
	pending int
	rules   *rules
}

func newCluster(summary *Summary, before []Pool, options Options) *cluster {
	c := &cluster{
		summary: summary, options: options, before: map[string]*Pool{}, nodesOf: map[string][]*Node{}, samplesOf: map[string][]*Node{},
		tenantsOn: map[string][]*tenant{}, variants: map[*Node]*variant{}, classes: map[string]int{}, searchSteps: maxStepsPerCheck,
	}
	for i := range before {
		c.before[before[i].Name] = &before[i]
	}
	for i := range summary.Nodes {
		node := &summary.Nodes[i]
		c.all = append(c.all, node)
		c.nodesOf[node.Pool] = append(c.nodesOf[node.Pool], node)
		classesBefore := len(c.classes)
		c.variants[node] = c.newVariant(node.Name, node.Labels, lastingTaints(node))
		if len(c.classes) > classesBefore {
			c.samples = append(c.samples, node)
			c.samplesOf[node.Pool] = append(c.samplesOf[node.Pool], node)
		}
	}

	c.allocatable = map[string]span{}
	for name, pool := range c.before {
		if seen, isSeen := c.allocatableOf(pool); isSeen {
			c.allocatable[name] = seen
		}
	}

	shared := map[string]*rules{}
	running := map[Workload]*Shape{}
	for _, group := range summary.Groups {
		t := newTenant(group, shared)
		c.tenants = append(c.tenants, t)
		for _, pod := range group.Pods {
			if pod.Node == "" {
				t.pending++
			} else {
				c.tenantsOn[pod.Node] = append(c.tenantsOn[pod.Node], t)
			}
		}
		if group.Workload.Kind == KindDaemonSet {
			running[group.Workload] = group.Shape
		}
	}
	for _, daemonSet := range summary.DaemonSets {
		shape := *daemonSet.Shape
		if pod := running[daemonSet.Workload]; pod != nil {
			// Admission fills in the priority and default requests, which a template lacks.
			shape.Requests, shape.Priority, shape.HostPorts = pod.Requests, pod.Priority, pod.HostPorts
		}
		c.daemons = append(c.daemons, newTenant(&PodGroup{Workload: daemonSet.Workload, Shape: &shape}, shared))
	}
	slices.SortStableFunc(c.daemons, func(a, b *tenant) int { return cmp.Compare(b.Shape.Priority, a.Shape.Priority) })
	c.entangled = c.findEntangled()
	return c
}

func newTenant(group *PodGroup, shared map[string]*rules) *tenant {
	t := &tenant{PodGroup: group, needs: group.Shape.Requests, rules: rulesOf(group, shared)}
	for _, port := range group.Shape.HostPorts {
		t.needs = t.needs.with(corev1.ResourceName(portPrefix+port), 1)
	}
	for _, term := range group.Shape.AntiAffinity {
		if name, keepsApart := t.apartResource(term); keepsApart {
			t.needs = t.needs.with(name, 1)
		}
	}
	return t
}

// apartResource returns the exclusive resource for a term of the tenant's, if the term keeps its own pods on different nodes.
func (t *tenant) apartResource(term corev1.PodAffinityTerm) (corev1.ResourceName, bool) {
	selector := selectorOf(term.LabelSelector)
	selectsItself := t.staysInNamespace(term) && selector.Matches(labels.Set(t.Labels))
	return corev1.ResourceName(apartPrefix + t.Workload.Namespace + " " + selector.String()),
		selectsItself && term.TopologyKey == corev1.LabelHostname
}

func (t *tenant) staysInNamespace(term corev1.PodAffinityTerm) bool {
	return term.NamespaceSelector == nil && (len(term.Namespaces) == 0 || slices.Equal(term.Namespaces, []string{t.Workload.Namespace}))
}

// lastingTaints returns a node's taints with one for a cordon, and without those that only say it is not Ready.
func lastingTaints(node *Node) []corev1.Taint {
	taints := slices.DeleteFunc(slices.Clone(node.Taints), func(t corev1.Taint) bool {
		return t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable || t.Key == corev1.TaintNodeUnschedulable
	})
	if node.Cordoned {
		taints = append(taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	return taints
}

// findEntangled returns the tenants whose placement depends on anti-affinity that no exclusive resource expresses.
func (c *cluster) findEntangled() map[*tenant]bool {
	inNamespace := map[string][]*tenant{}
	for _, t := range c.tenants {
		inNamespace[t.Workload.Namespace] = append(inNamespace[t.Workload.Namespace], t)
	}
	result := map[*tenant]bool{}
	// repelsOthers remembers each term, since all the pods of a StatefulSet have the same.
	repelsOthers := map[string]bool{}
	for _, t := range c.tenants {
		for _, term := range t.Shape.AntiAffinity {
			resource, keepsApart := t.apartResource(term)
			id := t.Workload.Namespace + term.String()
			if _, isKnown := repelsOthers[id]; !isKnown {
				candidates := c.tenants
				if t.staysInNamespace(term) {
					candidates = inNamespace[t.Workload.Namespace]
				}
				selector := selectorOf(term.LabelSelector)
				repelsOthers[id] = false
				for _, other := range candidates {
					isExpressed := keepsApart && other.needs.Of(resource) > 0
					if !isExpressed && selector.Matches(labels.Set(other.Labels)) {
						result[other], repelsOthers[id] = true, true
					}
				}
			}
			if repelsOthers[id] {
				result[t] = true
			}
		}
	}
	return result
}
