package pods

import (
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// This file has the model's Nodes and pods as Kubernetes shows them.

const (
	// namespace holds all pods.
	namespace = "shop"
	poolLabel = "cloud.google.com/gke-nodepool"
)

var conditionStatuses = map[bool]corev1.ConditionStatus{true: corev1.ConditionTrue, false: corev1.ConditionFalse}

// room is what each Node offers. The pods request nothing.
var room = corev1.ResourceList{"cpu": resource.MustParse("2"), "memory": resource.MustParse("8Gi"), "pods": resource.MustParse("110")}

func (n *node) object() corev1.Node {
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: conditionStatuses[n.isReady()], LastTransitionTime: metav1.NewTime(n.created)}
	if n.isReady() {
		ready.LastTransitionTime = metav1.NewTime(n.readyFrom())
	}
	object := corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: n.name, UID: types.UID(n.name), CreationTimestamp: metav1.NewTime(n.created), Labels: map[string]string{corev1.LabelHostname: n.name},
		},
		Spec:   corev1.NodeSpec{Unschedulable: n.cordoned},
		Status: corev1.NodeStatus{Capacity: room, Allocatable: room, Conditions: []corev1.NodeCondition{ready}},
	}
	if n.shape == nil {
		return object
	}
	maps.Copy(object.Labels, n.shape.Pool.Config.Labels)
	object.Labels[poolLabel] = n.pool
	object.Labels[corev1.LabelTopologyZone] = n.zone
	object.Labels[corev1.LabelInstanceTypeStable] = n.machine
	object.Status.NodeInfo.KubeletVersion = "v" + n.shape.Pool.Version
	return object
}

func (w *workload) labels() map[string]string {
	if w.isDaemonSet {
		return map[string]string{"app": w.name, appsv1.ControllerRevisionHashLabelKey: w.revision}
	}
	return map[string]string{"app": w.name, appsv1.DefaultDeploymentUniqueLabelKey: w.revision}
}

func (w *workload) owner() metav1.OwnerReference {
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: w.name + "-" + w.revision, Controller: new(true)}
	if w.isDaemonSet {
		owner.Kind, owner.Name = "DaemonSet", w.name
	}
	owner.UID = types.UID(owner.Name)
	return owner
}

func (w *workload) daemonSet() appsv1.DaemonSet {
	return appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: w.name, UID: w.owner().UID},
		Spec: appsv1.DaemonSetSpec{Template: corev1.PodTemplateSpec{
			Spec: corev1.PodSpec{NodeSelector: map[string]string{poolLabel: w.pool}, Containers: []corev1.Container{{Name: "main"}}},
		}},
	}
}

func (p *pod) object() corev1.Pod {
	started := metav1.NewTime(p.started)
	return corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: p.name, UID: types.UID(p.name), CreationTimestamp: started,
			Labels: p.of.labels(), OwnerReferences: []metav1.OwnerReference{p.of.owner()},
		},
		Spec: corev1.PodSpec{NodeName: p.node.name, Containers: []corev1.Container{{Name: "main"}}},
		Status: corev1.PodStatus{
			Phase: corev1.PodRunning, StartTime: &started, ContainerStatuses: []corev1.ContainerStatus{p.containerStatus()},
			Conditions: []corev1.PodCondition{
				{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: started},
				{Type: corev1.PodReady, Status: conditionStatuses[p.isReady()], LastTransitionTime: metav1.NewTime(p.readinessChanged())},
			},
		},
	}
}

// readinessChanged returns since when the pod has been Ready, or has not.
func (p *pod) readinessChanged() time.Time {
	switch {
	case p.isReady():
		return p.readyFrom()
	case p.isFailing() && p.failsFrom().After(p.readyFrom()):
		return p.failsFrom()
	}
	return p.started
}

func (p *pod) containerStatus() corev1.ContainerStatus {
	status := corev1.ContainerStatus{Name: "main", Ready: p.isReady()}
	if !p.isFailing() || p.isNeverReady() {
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(p.started)}
		return status
	}
	restarts, lastCrash := p.restarts()
	status.RestartCount = restarts
	status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}
	status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{
		ExitCode: 1, Reason: "Error", StartedAt: metav1.NewTime(lastCrash.Add(-timeToCrash)), FinishedAt: metav1.NewTime(lastCrash),
	}
	return status
}
