package gauntlet

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/lab"
	"github.com/providergke/provider-gke/test/harness"
)

// siteLabel marks a site's Nodes and pods, which keeps the sites of one lab apart.
const siteLabel = "site"

// A site is one stage of a run: a cluster with one pool, and a namespace of workloads.
type site struct {
	*harness.Env

	ctx context.Context
	// name is that of the cluster, the pool and the namespace.
	name    string
	size    int
	cluster *lab.Cluster
	// member is the NodePool or Cluster that the policy governs, and that is edited.
	member *harness.Object

	// These are from just before the edit. firstNodes has each Node's labels, by its name.
	firstNodes   map[string]map[string]string
	writesBefore int
}

func (s *site) addNamespace(name string) {
	s.Must(shared.lab.Client.Create(s.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}

// allow leaves the provider only these rights in the site's cluster.
func (s *site) allow(rights ...lab.Rights) { s.Must(s.cluster.Allow(s.ctx, rights...)) }

// inject confines a fault to the site.
func (s *site) inject(f lab.Fault) (cure func()) {
	on := f.On
	f.Namespace = s.name
	f.On = func(node *corev1.Node) bool { return node.Labels[siteLabel] == s.name && (on == nil || on(node)) }
	return shared.lab.Inject(f)
}

// markStart notes how things stand before the edit.
func (s *site) markStart() {
	s.firstNodes, s.writesBefore = map[string]map[string]string{}, len(s.Sim.Writes(s.cluster.Ref))
	for _, node := range s.nodes() {
		s.firstNodes[node.Name] = node.Labels
	}
}

// writes returns the calls that the edit has caused.
func (s *site) writes() harness.Calls { return s.Sim.Writes(s.cluster.Ref)[s.writesBefore:] }

func (s *site) isBusy() bool {
	return slices.ContainsFunc(s.Sim.Operations(s.cluster.Ref), func(op gkesim.Operation) bool { return !op.Done })
}

func (s *site) nodes() []*corev1.Node {
	_, nodes := shared.lab.Cached(s.name)
	return slices.DeleteFunc(nodes, func(node *corev1.Node) bool { return node.Labels[siteLabel] != s.name })
}

// isChanged reports whether a Node is new, or has other labels than at the start.
func (s *site) isChanged(node *corev1.Node) bool {
	return !maps.Equal(node.Labels, s.firstNodes[node.Name])
}

// nodesRebuilt counts the first Nodes that are gone.
func (s *site) nodesRebuilt() int {
	left := slices.DeleteFunc(s.nodes(), func(node *corev1.Node) bool { return s.firstNodes[node.Name] == nil })
	return len(s.firstNodes) - len(left)
}

func (s *site) pods() []*corev1.Pod {
	pods, _ := shared.lab.Cached(s.name)
	return pods
}

// podsDown returns the pods that should be Ready, and are not.
func (s *site) podsDown() []*corev1.Pod {
	return slices.DeleteFunc(s.pods(), func(pod *corev1.Pod) bool {
		hasEnded := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		return hasEnded || pod.DeletionTimestamp != nil || isReady(pod)
	})
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// waitPods waits until at least some number of pods match.
func (s *site) waitPods(what string, count int, match func(*corev1.Pod) bool) {
	s.WaitUntil(fmt.Sprintf("%d pods of %s %s", count, s.name, what), func() bool {
		return len(slices.DeleteFunc(s.pods(), func(pod *corev1.Pod) bool { return !match(pod) })) >= count
	})
}

func (s *site) waitFirstNode() {
	s.WaitUntil("the change has reached a Node of "+s.name, func() bool { return slices.ContainsFunc(s.nodes(), s.isChanged) })
}

// waitDone waits until GKE has made the edit, with no operation left.
func (s *site) waitDone() {
	s.WaitUntil("GKE has made the edit in "+s.name, func() bool { return len(s.writes()) > 0 && !s.isBusy() })
}

func (s *site) waitAllReady() { s.Must(shared.lab.WaitReady(s.ctx, s.name)) }
