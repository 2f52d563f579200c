package workload

import (
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

// A world is a cluster under construction. Its nodes are named POOL-ZONE-N, such as web-a-0, in the zones r-a and r-b.
type world struct {
	t          *testing.T
	pools      []Pool
	nodes      []corev1.Node
	pods       []corev1.Pod
	budgets    []policyv1.PodDisruptionBudget
	volumes    []corev1.PersistentVolume
	claims     []corev1.PersistentVolumeClaim
	daemonSets []appsv1.DaemonSet
	classes    []ComputeClass
	options    Options
}

func (w *world) decode(text string, into any) {
	w.t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
		w.t.Fatal(err)
	}
}

// machineOf gives 4 GiB to each CPU in the type's name.
func machineOf(machineType string) gke.Machine {
	cpus, _ := strconv.ParseInt(machineType[strings.LastIndex(machineType, "-")+1:], 10, 64)
	return gke.Machine{CPUs: cpus, MemoryMiB: cpus * 4096}
}

// edit returns a pool with dotted paths of its JSON set.
func (w *world) edit(pool Pool, paths string) Pool {
	var values map[string]any
	w.decode(paths, &values)
	doc := pool.Doc.Clone()
	for path, value := range values {
		doc.Set(path, value)
	}
	return pool.Edited(doc, machineOf(doc.Text("config.machineType")))
}

func (w *world) newPool(name, machineType string, perZone int64, paths string) Pool {
	doc := fields.Doc{"name": name, "locations": []any{"r-a"}, "config": map[string]any{"machineType": machineType}}
	return w.edit(Pool{Doc: doc}, paths).Resized(perZone)
}

// pool adds a pool with its nodes.
func (w *world) pool(name, machineType string, perZone int64, paths string) Pool {
	pool := w.newPool(name, machineType, perZone, paths)
	w.pools = append(w.pools, pool)
	w.nodes = append(w.nodes, nodesOfPool(&pool)...)
	return pool
}

func nodesOfPool(pool *Pool) []corev1.Node {
	size := estimateAllocatable(pool)
	offered := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(size.least.MilliCPU, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity((size.least.Memory+size.most.Memory)/2, resource.BinarySI),
		corev1.ResourcePods:   *resource.NewQuantity(pool.maxPods(), resource.DecimalSI),
		ResourceGPU:           *resource.NewQuantity(pool.gpus(), resource.DecimalSI),
	}
	var nodes []corev1.Node
	for _, zone := range pool.Zones {
		for i := range pool.Sizes[zone] {
			name := fmt.Sprintf("%s-%s-%d", pool.Name, strings.TrimPrefix(zone, "r-"), i)
			labels := builtInLabels(pool)
			maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
			maps.Copy(labels, pool.Labels())
			labels[corev1.LabelHostname], labels[corev1.LabelTopologyZone] = name, zone
			nodes = append(nodes, corev1.Node{
				ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
				Spec:       corev1.NodeSpec{Taints: append(pool.Taints(), builtInTaints(pool)...)},
				Status: corev1.NodeStatus{
					Allocatable: offered, Capacity: offered,
					Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
				},
			})
		}
	}
	return nodes
}

// spec returns a pod's spec from its requests and its other fields, both in YAML.
func (w *world) spec(requests, others string) corev1.PodSpec {
	var spec corev1.PodSpec
	w.decode(others, &spec)
	if len(spec.Containers) == 0 {
		spec.Containers = make([]corev1.Container, 1)
	}
	w.decode(requests, &spec.Containers[0].Resources.Requests)
	return spec
}

// run adds a Ready pod to each of the nodes. The workload is namespace/Kind/name, or the name of a Deployment in shop.
func (w *world) run(workload, requests, others string, nodes ...string) {
	if !strings.Contains(workload, "/") {
		workload = "shop/Deployment/" + workload
	}
	parts := strings.Split(workload, "/")
	for _, node := range nodes {
		pod := podOfWorkload(Workload{parts[0], parts[1], parts[2]}, len(w.pods), w.spec(requests, others))
		pod.Spec.NodeName = node
		w.pods = append(w.pods, pod)
	}
}

func podOfWorkload(workload Workload, serial int, spec corev1.PodSpec) corev1.Pod {
	pod := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: workload.Namespace, Name: fmt.Sprintf("%s-%d", workload.Name, serial),
			Labels:          map[string]string{"app": workload.Name, "pod-template-hash": "abc"},
			OwnerReferences: []metav1.OwnerReference{{Kind: workload.Kind, Name: workload.Name, Controller: ptr.To(true)}},
		},
		Spec:   spec,
		Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
	switch workload.Kind {
	case "Deployment":
		pod.OwnerReferences[0].Kind, pod.OwnerReferences[0].Name = "ReplicaSet", workload.Name+"-abc"
	case KindPod:
		pod.Name, pod.OwnerReferences = workload.Name, nil
	}
	return pod
}

func (w *world) budget(name, app, spec string) {
	budget := policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}}
	w.decode(spec, &budget.Spec)
	budget.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
	w.budgets = append(w.budgets, budget)
}

// volume adds a disk that is bound to nodes with a label, and returns the fields of a pod that mounts it.
func (w *world) volume(name, class, label, value string) string {
	volume := corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pv-" + name}}
	w.decode(fmt.Sprintf(`{storageClassName: %s, csi: {driver: pd.csi.storage.gke.io},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [%s]}]}]}}}`, class, label, value), &volume.Spec)
	w.volumes = append(w.volumes, volume)
	w.claims = append(w.claims, corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Spec: corev1.PersistentVolumeClaimSpec{VolumeName: volume.Name},
	})
	return fmt.Sprintf(`{volumes: [{name: data, persistentVolumeClaim: {claimName: %s}}]}`, name)
}

func (w *world) daemonSet(name, requests, others string) {
	daemonSet := appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "agents", Name: name}}
	daemonSet.Spec.Template.Spec = w.spec(requests, others)
	w.daemonSets = append(w.daemonSets, daemonSet)
}

func (w *world) summary() *Summary {
	w.t.Helper()
	b := NewBuilder()
	for _, err := range []error{
		b.AddPods(w.pods), b.AddNodes(w.nodes), b.AddBudgets(w.budgets), b.AddVolumes(w.volumes),
		b.AddClaims(w.claims), b.AddDaemonSets(w.daemonSets), b.AddComputeClasses(w.classes),
	} {
		if err != nil {
			w.t.Fatal(err)
		}
	}
	summary, err := b.Summary()
	if err != nil {
		w.t.Fatal(err)
	}
	return summary
}

func (w *world) fit(after []Pool) []Impact {
	w.t.Helper()
	impacts, err := Fit(w.summary(), w.pools, after, w.options)
	if err != nil {
		w.t.Fatal(err)
	}
	return impacts
}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}
