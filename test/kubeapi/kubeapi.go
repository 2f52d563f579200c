// Package kubeapi stands in for a cluster's Kubernetes API. It lists
// what a test has put there, in pages of protobuf. Tests that need a scheduler use internal/dev/lab.
package kubeapi

import (
	"fmt"
	"hash/crc32"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// An API is an http.Handler for gkesim.Sim.ServeAPI. The zero value is an empty cluster.
type API struct {
	mu      sync.Mutex
	nodes   []corev1.Node
	pods    []corev1.Pod
	budgets []policyv1.PodDisruptionBudget
	volumes []corev1.PersistentVolume
	claims  []corev1.PersistentVolumeClaim
	// requests and items count, by resource, the pages that were asked for and the objects in them.
	requests, items map[string]int

	mayDrain bool
	webhook  string
	now      func() time.Time
	// version counts the writes.
	version int
}

// A Machine describes some Nodes of an e2-standard type.
type Machine struct {
	Pool, Zone string
	CPUs       int64
	// Version is the simulator's default if it is empty.
	Version string
	Labels  map[string]string
}

// AddNodes adds Ready Nodes, and returns their names.
func (a *API) AddNodes(count int, m Machine) (names []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	version := gkesim.DefaultVersion
	if m.Version != "" {
		version = m.Version
	}
	for range count {
		node := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s-%d", m.Pool, len(a.nodes))}}
		node.Labels = map[string]string{
			"cloud.google.com/gke-nodepool": m.Pool, corev1.LabelTopologyZone: m.Zone, corev1.LabelHostname: node.Name,
			corev1.LabelInstanceTypeStable: fmt.Sprint("e2-standard-", m.CPUs),
		}
		for key, value := range m.Labels {
			node.Labels[key] = value
		}
		node.Status.Capacity = corev1.ResourceList{"cpu": cpus(m.CPUs), "memory": *resource.NewQuantity(m.CPUs<<32, resource.BinarySI), "pods": resource.MustParse("110")}
		node.Status.Allocatable = node.Status.Capacity.DeepCopy()
		node.Status.Allocatable["cpu"] = *resource.NewMilliQuantity(m.CPUs*1000-90, resource.DecimalSI)
		node.Status.NodeInfo.KubeletVersion = "v" + version
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		a.nodes, names = append(a.nodes, node), append(names, node.Name)
	}
	return names
}

func cpus(count int64) resource.Quantity { return *resource.NewQuantity(count, resource.DecimalSI) }

// Clear removes all Nodes, pods, budgets and volumes.
func (a *API) Clear() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.nodes, a.pods, a.budgets, a.volumes, a.claims = nil, nil, nil, nil, nil
}

// Run adds a Deployment to the namespace shop, with one running pod on each of the Nodes. selector may be nil.
func (a *API) Run(deployment string, cpusEach int64, selector map[string]string, nodes ...string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	hash := fmt.Sprintf("%x", crc32.ChecksumIEEE([]byte(deployment)))
	for _, node := range nodes {
		a.pods = append(a.pods, corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "shop", Name: fmt.Sprintf("%s-%d", deployment, len(a.pods)),
				Labels:          map[string]string{"app": deployment, appsv1.DefaultDeploymentUniqueLabelKey: hash},
				OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: deployment + "-" + hash, Controller: new(true)}},
			},
			Spec: corev1.PodSpec{NodeName: node, NodeSelector: selector, Containers: []corev1.Container{
				{Name: "main", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": cpus(cpusEach)}}},
			}},
			Status: running(),
		})
	}
}

// Rebuild puts a new Node in the place of another, and returns its name. The pods move there, and are Ready.
func (a *API) Rebuild(node string, at time.Time) (rebuilt string) {
	rebuilt = node + "x"
	a.EditNodes(func(n *corev1.Node) {
		if n.Name == node {
			n.Name, n.CreationTimestamp = rebuilt, metav1.NewTime(at)
		}
	})
	a.EditPods(func(p *corev1.Pod) {
		if p.Spec.NodeName == node {
			p.Spec.NodeName, p.CreationTimestamp, p.Status = rebuilt, metav1.NewTime(at), running()
		}
	})
	return rebuilt
}

// Crash puts a Deployment's pods on a Node into a crash loop.
func (a *API) Crash(deployment, node string, at time.Time) {
	a.EditPods(func(p *corev1.Pod) {
		if p.Labels["app"] != deployment || p.Spec.NodeName != node {
			return
		}
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(at)}}
		p.Status.ContainerStatuses = []corev1.ContainerStatus{{
			RestartCount: 1, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
		}}
	})
}

// RemoveNodes removes the Nodes that match, and the pods on them.
func (a *API) RemoveNodes(matches func(corev1.Node) bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, node := range a.nodes {
		if matches(node) {
			a.pods = slices.DeleteFunc(a.pods, func(p corev1.Pod) bool { return p.Spec.NodeName == node.Name })
		}
	}
	a.nodes = slices.DeleteFunc(a.nodes, matches)
}

// EditNodes lets a test change each Node.
func (a *API) EditNodes(edit func(*corev1.Node)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for i := range a.nodes {
		edit(&a.nodes[i])
	}
}

// EditPods lets a test change each pod.
func (a *API) EditPods(edit func(*corev1.Pod)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for i := range a.pods {
		edit(&a.pods[i])
	}
}

func running() corev1.PodStatus {
	return corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
}

// Forbid adds a PodDisruptionBudget that allows no eviction of a Deployment with so many pods.
func (a *API) Forbid(deployment string, pods int32) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.budgets = append(a.budgets, policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: deployment},
		Spec: policyv1.PodDisruptionBudgetSpec{
			MaxUnavailable: new(intstr.FromInt32(0)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": deployment}},
		},
		Status: policyv1.PodDisruptionBudgetStatus{ExpectedPods: pods},
	})
}
