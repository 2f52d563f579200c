package lab

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// Unschedulable reports whether the scheduler has tried to place a pod, and found no Node.
func Unschedulable(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
	})
}

// A host is a Node, present or coming, with the pods that the autoscaler counts on it.
type host struct {
	node *corev1.Node
	pods []*corev1.Pod
}

// autoscale asks for one more machine if an unschedulable pod needs it, and reports whether it did.
func (c *Cluster) autoscale() bool {
	c.syncMu.Lock()
	defer c.syncMu.Unlock()
	pending := slices.DeleteFunc(c.podsOn(""), func(pod *corev1.Pod) bool { return !Unschedulable(pod) || pod.DeletionTimestamp != nil })
	if len(pending) == 0 {
		return false
	}
	growth := c.tracker.Growth()
	if len(growth) == 0 {
		return false
	}
	slices.SortStableFunc(growth, func(a, b gkesim.Instance) int { return cmp.Compare(price(a), price(b)) })
	var candidates []*host
	for _, machine := range growth {
		machine.Name = "candidate"
		candidates = append(candidates, c.newHost(nodeFor(machine)))
	}
	hosts := c.hosts()
	slices.SortFunc(pending, func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	for _, pod := range pending {
		takesPod := func(h *host) bool { return c.fits(pod, h, hosts) }
		if i := slices.IndexFunc(hosts, takesPod); i >= 0 {
			hosts[i].pods = append(hosts[i].pods, pod)
			continue
		}
		if i := slices.IndexFunc(candidates, takesPod); i >= 0 {
			c.tracker.Grow(growth[i])
			return true
		}
	}
	return false
}

// price ranks machines, of which the autoscaler prefers the cheapest. Its unit is one CPU.
func price(m gkesim.Instance) float64 {
	_, gpus := gpusOf(m.Shape)
	return float64(m.CPUs) + float64(m.MemoryMiB)/8192 + 20*float64(gpus+m.TPUs)
}

// hosts returns the cluster's machines. One that is not yet Ready counts as room to come, or every pass would ask for another.
func (c *Cluster) hosts() []*host {
	var hosts []*host
	for _, machine := range c.tracker.Instances() {
		node, err := c.nodes.Get(machine.Name)
		if err != nil || !takesPods(node) {
			node = nodeFor(machine)
		}
		hosts = append(hosts, c.newHost(node))
	}
	return hosts
}

// newHost counts a Node's pods, and those that DaemonSets have yet to put there.
func (l *Lab) newHost(node *corev1.Node) *host {
	h := &host{node: node, pods: slices.DeleteFunc(l.podsOn(node.Name), finished)}
	for _, o := range l.daemonSets.List() {
		set, ok := o.(*appsv1.DaemonSet)
		if !ok || slices.ContainsFunc(h.pods, func(pod *corev1.Pod) bool { return metav1.IsControlledBy(pod, set) }) {
			continue
		}
		if pod := (&corev1.Pod{Spec: set.Spec.Template.Spec}); Admits(node, pod) {
			h.pods = append(h.pods, pod)
		}
	}
	return h
}

// Admits reports whether a pod's selector, node affinity and tolerations allow it on a Node.
func Admits(node *corev1.Node, pod *corev1.Pod) bool {
	if matches, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); err != nil || !matches {
		return false
	}
	repels := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	_, untolerated := schedulinghelper.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, pod.Spec.Tolerations, repels, false)
	return !untolerated
}

// fits is the autoscaler's guess at the scheduler. It knows nothing of pod affinity, spread or host ports.
func (l *Lab) fits(pod *corev1.Pod, h *host, all []*host) bool {
	if h.node.Spec.Unschedulable || !Admits(h.node, pod) || !hasRoom(h, pod) || meetsRival(pod, h, all) {
		return false
	}
	volumes, err := l.volumesOf(pod)
	return err == nil && !slices.ContainsFunc(volumes, func(volume *corev1.PersistentVolume) bool {
		affinity := volume.Spec.NodeAffinity
		if affinity == nil || affinity.Required == nil {
			return false
		}
		reachable, _ := schedulinghelper.MatchNodeSelectorTerms(h.node, affinity.Required) // What cannot be parsed matches nothing.
		return !reachable
	})
}

func hasRoom(h *host, pod *corev1.Pod) bool {
	if int64(len(h.pods)) >= h.node.Status.Allocatable.Pods().Value() {
		return false
	}
	needed := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	for _, other := range h.pods {
		used := resourcehelper.PodRequests(other, resourcehelper.PodResourcesOptions{})
		for name, amount := range needed {
			amount.Add(used[name])
			needed[name] = amount
		}
	}
	for name, amount := range needed {
		if amount.Cmp(h.node.Status.Allocatable[name]) > 0 {
			return false
		}
	}
	return true
}

// meetsRival reports whether the pod's required anti-affinity, within its namespace, keeps it from a host.
func meetsRival(pod *corev1.Pod, h *host, all []*host) bool {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return false
	}
	for _, term := range pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		if err != nil {
			continue
		}
		isRival := func(other *corev1.Pod) bool {
			return other.Namespace == pod.Namespace && selector.Matches(labels.Set(other.Labels))
		}
		for _, other := range all {
			if other.node.Labels[term.TopologyKey] == h.node.Labels[term.TopologyKey] && slices.ContainsFunc(other.pods, isRival) {
				return true
			}
		}
	}
	return false
}
