package gauntlet

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// An app is a workload. Its image has its name.
type app struct {
	name string
	// kind is Deployment if it is empty. A StatefulSet's pods have a disk each.
	kind string
	// replicas is one for each node if it is 0.
	replicas  int
	cpu       string
	needsGPU  bool
	onlyOn    map[string]string
	namespace string
	// tolerates is the key of a taint, or everyTaint.
	tolerates string
	// annotations are its pods'.
	annotations map[string]string
	// restartPolicy is a Job's.
	restartPolicy corev1.RestartPolicy
}

const everyTaint = "*"

// overHalfANode keeps an app to one pod on each node. So every new node gets one, wherever the scheduler would like it.
const overHalfANode = "2500m"

var (
	web     = app{name: "web", cpu: overHalfANode}
	api     = app{name: "api"}
	ledger  = app{name: "ledger", kind: "StatefulSet", cpu: overHalfANode}
	trainer = app{name: "trainer", needsGPU: true}
	agent   = app{name: "agent", kind: "DaemonSet"}
)

func (s *site) deploy(a app) {
	labels := map[string]string{siteLabel: s.name, "app": a.name}
	meta := metav1.ObjectMeta{Name: a.name, Namespace: cmp.Or(a.namespace, s.name), Labels: labels}
	selector, replicas := &metav1.LabelSelector{MatchLabels: labels}, ptr.To(int32(cmp.Or(a.replicas, s.size)))
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: a.annotations}, Spec: s.podSpec(a)}

	var workload client.Object
	switch a.kind {
	case "DaemonSet":
		workload = &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}}
	case "StatefulSet":
		claim := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("10Gi")}},
		}}
		workload = &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
			Replicas: replicas, Selector: selector, Template: template,
			PodManagementPolicy: appsv1.ParallelPodManagement, VolumeClaimTemplates: []corev1.PersistentVolumeClaim{claim},
		}}
	case "Job":
		workload = &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{Parallelism: replicas, Completions: replicas, Template: template}}
	default:
		workload = &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: replicas, Selector: selector, Template: template}}
	}
	s.Must(shared.lab.Client.Create(s.ctx, workload))
}

func (s *site) podSpec(a app) corev1.PodSpec {
	needs := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cmp.Or(a.cpu, "50m"))}
	if a.needsGPU {
		needs["nvidia.com/gpu"] = resource.MustParse("1")
	}
	onNodes := map[string]string{siteLabel: s.name}
	maps.Copy(onNodes, a.onlyOn)
	var tolerations []corev1.Toleration
	if a.tolerates != "" {
		tolerations = []corev1.Toleration{{Key: strings.TrimPrefix(a.tolerates, everyTaint), Operator: corev1.TolerationOpExists}}
	}
	return corev1.PodSpec{
		NodeSelector: onNodes, Tolerations: tolerations, RestartPolicy: a.restartPolicy, TerminationGracePeriodSeconds: ptr.To[int64](1),
		Containers: []corev1.Container{{Name: "main", Image: a.name, Resources: corev1.ResourceRequirements{Limits: needs}}},
	}
}

// addBudget adds a PodDisruptionBudget over an app's pods, and waits until it has counted them.
func (s *site) addBudget(name string, a app, minAvailable int) {
	s.Must(shared.lab.Client.Create(s.ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: s.name, Labels: map[string]string{siteLabel: s.name}},
		Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable: new(intstr.FromInt(minAvailable)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": a.name}},
		},
	}))
	s.waitAllReady()
}

func (s *site) removeBudget(name string) {
	s.Must(shared.lab.Kube.PolicyV1().PodDisruptionBudgets(s.name).Delete(s.ctx, name, metav1.DeleteOptions{}))
}

// release gives a Deployment a new image.
func (s *site) release(a app, image string) {
	s.patchDeployment(a, fmt.Sprintf(`{"spec": {"template": {"spec": {"containers": [{"name": "main", "image": %q}]}}}}`, image))
}

func (s *site) scale(a app, replicas int) {
	s.patchDeployment(a, fmt.Sprintf(`{"spec": {"replicas": %d}}`, replicas))
}

func (s *site) patchDeployment(a app, patch string) {
	_, err := shared.lab.Kube.AppsV1().Deployments(s.name).Patch(s.ctx, a.name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{})
	s.Must(err)
}

// restartPods deletes all pods, so that they are scheduled again.
func (s *site) restartPods() {
	old := map[types.UID]bool{}
	for _, pod := range s.pods() {
		old[pod.UID] = true
	}
	s.Must(shared.lab.Client.DeleteAllOf(s.ctx, &corev1.Pod{}, client.InNamespace(s.name)))
	s.waitPods("have been created again", len(old), func(pod *corev1.Pod) bool { return !old[pod.UID] })
}
