package lab

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The reasons for which a container waits.
const (
	crashLoopBackOff  = "CrashLoopBackOff"
	imagePullBackOff  = "ImagePullBackOff"
	containerCreating = "ContainerCreating"
)

// longestBackOff caps the pause between restarts, which starts at a second (a real kubelet's at ten) and doubles.
const longestBackOff = 5 * time.Minute

// A podState is how a pod fares on its Node.
type podState struct {
	// waiting is the reason that its containers do not run, if they do not.
	waiting string
	ready   bool
	// end is how the pod has ended, if it has.
	end *ending
}

// An ending is what the kubelet reports of a pod that will not run again.
type ending struct {
	phase corev1.PodPhase
	// exitCode and exitReason are each container's, and readyReason is that of the pod's Ready condition.
	exitCode                int32
	exitReason, readyReason string
	// reason and message are the pod's own. It has them only if the kubelet ended it.
	reason, message string
}

var (
	completed  = &ending{phase: corev1.PodSucceeded, exitReason: "Completed", readyReason: "PodCompleted"}
	failed     = &ending{phase: corev1.PodFailed, exitCode: 1, exitReason: "Error", readyReason: "PodFailed"}
	terminated = &ending{
		phase: corev1.PodFailed, exitCode: 137, exitReason: "Error", readyReason: "PodFailed",
		reason: "Terminated", message: "Pod was terminated in response to imminent node shutdown.",
	}
)

// revisit has the kubelets look at pods again.
func (l *Lab) revisit(pods []*corev1.Pod) {
	for _, pod := range pods {
		l.podQueue.Add(cache.MetaObjectToName(pod).String())
	}
}

// runPod is every Node's kubelet. It runs nothing, and only writes the status that the pod would have.
func (l *Lab) runPod(ctx context.Context, key string) error {
	cached, _, _ := l.pods.GetByKey(key) // A store in memory cannot fail.
	pod, exists := cached.(*corev1.Pod)
	if !exists || pod.Spec.NodeName == "" {
		return nil
	}
	node, err := l.nodes.Get(pod.Spec.NodeName)
	if err != nil {
		// The cache may lag behind a Node that has just come.
		node, err = l.Kube.CoreV1().Nodes().Get(ctx, pod.Spec.NodeName, metav1.GetOptions{})
	}
	switch {
	case apierrors.IsNotFound(err):
		// Kubernetes itself would leave the pod for a minute.
		return l.deletePodNow(ctx, pod)
	case err != nil:
		return fmt.Errorf("cannot read the node of %s: %w", key, err)
	}
	symptoms, changesIn := l.symptomsOf(pod, node, l.ageOf(pod))
	switch {
	case pod.DeletionTimestamp != nil && !symptoms[NeverStops]:
		return l.deletePodNow(ctx, pod)
	case pod.DeletionTimestamp != nil || finished(pod):
		return nil
	}
	state, err := l.stateOf(pod, node, symptoms)
	if err != nil {
		return err
	}
	for _, wait := range changesIn {
		l.podQueue.AddAfter(key, wait)
	}
	if state.waiting == crashLoopBackOff {
		l.podQueue.AddAfter(key, time.Second)
	}
	updated := pod.DeepCopy()
	now := metav1.Now().Rfc3339Copy()
	showState(updated, state, now)
	if state.end != nil {
		showEnd(&updated.Status, state.end, now)
	}
	if equality.Semantic.DeepEqual(pod.Status, updated.Status) {
		return nil
	}
	_, err = l.Kube.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, updated, metav1.UpdateOptions{})
	return client.IgnoreNotFound(err)
}

func (l *Lab) stateOf(pod *corev1.Pod, node *corev1.Node, symptoms map[Symptom]bool) (podState, error) {
	if l.nodeHas(shutsDown, node) {
		return podState{end: terminated}, nil
	}
	if pod.Status.Phase == corev1.PodPending {
		volumes, err := l.volumesOf(pod)
		if err != nil {
			return podState{}, err
		}
		lacksVolume := !l.canAttach(node, volumes) || len(volumes) > 0 && symptoms[VolumeNeverAttaches]
		if lacksVolume || l.nodeHas(NodeNotReady, node) {
			return podState{waiting: containerCreating}, nil
		}
		if symptoms[ImagePullFails] {
			return podState{waiting: imagePullBackOff}, nil
		}
	}
	switch {
	case symptoms[Fails]:
		return podState{end: failed}, nil
	case symptoms[Completes]:
		return podState{end: completed}, nil
	case symptoms[CrashLoop]:
		return podState{waiting: crashLoopBackOff}, nil
	}
	return podState{ready: !symptoms[NeverReady] && !l.nodeHas(NodeNotReady, node)}, nil
}

func showState(pod *corev1.Pod, state podState, now metav1.Time) {
	status := &pod.Status
	if status.StartTime == nil {
		status.StartTime = &now
	}
	if state.waiting == "" || state.waiting == crashLoopBackOff {
		status.Phase = corev1.PodRunning
	}
	setCondition(status, corev1.PodInitialized, true, now)
	setCondition(status, corev1.ContainersReady, state.ready, now)
	setCondition(status, corev1.PodReady, state.ready, now)
	if len(status.ContainerStatuses) != len(pod.Spec.Containers) {
		status.ContainerStatuses = make([]corev1.ContainerStatus, len(pod.Spec.Containers))
	}
	for i, spec := range pod.Spec.Containers {
		c := &status.ContainerStatuses[i]
		c.Name, c.Image, c.Ready, c.Started = spec.Name, spec.Image, state.ready, ptr.To(state.waiting == "")
		switch {
		case state.waiting != "":
			c.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: state.waiting}}
		case c.State.Running == nil:
			c.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}
		}
		if state.waiting == crashLoopBackOff && restartDue(c, now.Time) {
			c.RestartCount++
			c.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", StartedAt: now, FinishedAt: now}
		}
	}
}

func showEnd(status *corev1.PodStatus, end *ending, now metav1.Time) {
	status.Phase, status.Reason, status.Message = end.phase, end.reason, end.message
	for i := range status.ContainerStatuses {
		c := &status.ContainerStatuses[i]
		c.Started = ptr.To(false)
		c.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			ExitCode: end.exitCode, Reason: end.exitReason, StartedAt: *status.StartTime, FinishedAt: now,
		}}
	}
	for i, c := range status.Conditions {
		if c.Type == corev1.PodReady || c.Type == corev1.ContainersReady {
			status.Conditions[i].Reason = end.readyReason
		}
	}
	if end == terminated {
		status.Conditions = append(status.Conditions, corev1.PodCondition{
			Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, LastTransitionTime: now,
			Reason: corev1.PodReasonTerminationByKubelet, Message: end.message,
		})
	}
}

func restartDue(c *corev1.ContainerStatus, now time.Time) bool {
	last := c.LastTerminationState.Terminated
	if last == nil {
		return true
	}
	backOff := time.Second
	for range c.RestartCount - 1 {
		backOff = min(2*backOff, longestBackOff)
	}
	return now.Sub(last.FinishedAt.Time) >= backOff
}

func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, holds bool, now metav1.Time) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: now}
	if !holds {
		condition.Status, condition.Reason = corev1.ConditionFalse, "ContainersNotReady"
	}
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	switch {
	case i < 0:
		status.Conditions = append(status.Conditions, condition)
	case status.Conditions[i].Status != condition.Status:
		status.Conditions[i] = condition
	}
}

func (l *Lab) deletePodNow(ctx context.Context, pod *corev1.Pod) error {
	options := metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](0), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
	err := l.Kube.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options)
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("cannot delete pod %s: %w", pod.Name, err)
	}
	return nil
}
