package workload

import (
	"hash/fnv"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// A Revision is a workload with one version of its pod template.
type Revision struct {
	Workload Workload
	// Template differs from one version to the next. It is empty for a static pod, whose template comes with its node.
	Template string
}

// templateLabels are those in which controllers keep the hash of a pod's template. The last is Argo Rollouts'.
var templateLabels = []string{appsv1.DefaultDeploymentUniqueLabelKey, appsv1.ControllerRevisionHashLabelKey, "rollouts-pod-template-hash"}

// RevisionOf returns the revision that a pod runs.
func RevisionOf(pod *corev1.Pod) Revision {
	revision := Revision{Workload: workloadOf(pod)}
	if revision.Workload.Kind == KindStaticPod {
		return revision
	}
	if label := TemplateLabelOf(pod); label != "" {
		revision.Template = pod.Labels[label]
		return revision
	}
	// Other controllers mark no version. New images are the most common change of a template.
	images := fnv.New64a()
	for i := range pod.Spec.Containers {
		_, _ = images.Write([]byte(pod.Spec.Containers[i].Image)) // Writing to a Hash never fails.
	}
	revision.Template = strconv.FormatUint(images.Sum64(), 36)
	return revision
}

// TemplateLabelOf returns the name of the label that has the hash of a pod's template, or "".
func TemplateLabelOf(pod *corev1.Pod) string {
	for _, label := range templateLabels {
		if pod.Labels[label] != "" {
			return label
		}
	}
	return ""
}

// IsAlive reports whether a pod has neither ended nor been deleted.
func IsAlive(pod *corev1.Pod) bool {
	hasEnded := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	return !hasEnded && pod.DeletionTimestamp == nil
}

// IsUnsafeToEvict reports whether a pod has the annotation with which it keeps the autoscaler from evicting it.
func IsUnsafeToEvict(pod *corev1.Pod) bool {
	return pod.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "false"
}
