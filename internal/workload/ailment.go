package workload

import (
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A Symptom is a way in which a pod can fail. Status shows these names.
type Symptom string

// The symptoms, gravest first.
const (
	CrashLoop      Symptom = "CrashLoop"
	ImagePullFails Symptom = "ImagePullFails"
	// NotReady is any other pod that has a node and is not Ready, such as one whose volume does not attach.
	NotReady      Symptom = "NotReady"
	Unschedulable Symptom = "Unschedulable"
)

// Symptoms returns the symptoms, gravest first.
func Symptoms() []Symptom { return []Symptom{CrashLoop, ImagePullFails, NotReady, Unschedulable} }

// An Ailment is why a pod is not Ready. Every pod has one while it starts.
type Ailment struct {
	Symptom Symptom
	// Reason is the kubelet's word for it, such as OOMKilled. It may be empty.
	Reason string
	// Since is when the pod was last Ready. If it never was, it is when the pod got its node, or else was created.
	Since time.Time
	// Restarts are those of the container that crashes.
	Restarts int32
}

// The reasons for which a container waits.
var (
	reasonsOfCrash = []string{"CrashLoopBackOff", "RunContainerError", "CreateContainerError"}
	reasonsOfPull  = []string{"ImagePullBackOff", "ErrImagePull"}
)

// AilmentOf returns nil for a pod that is Ready.
func AilmentOf(pod *corev1.Pod) *Ailment {
	ailment := &Ailment{Symptom: NotReady, Since: pod.CreationTimestamp.Time}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
			return nil
		}
		marksStart := condition.Type == corev1.PodReady || (condition.Type == corev1.PodScheduled && pod.Spec.NodeName != "")
		if marksStart && condition.LastTransitionTime.After(ailment.Since) {
			ailment.Since = condition.LastTransitionTime.Time
		}
	}
	if pod.Spec.NodeName == "" {
		ailment.Symptom = Unschedulable
		return ailment
	}

	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		var waitsFor string
		if container.State.Waiting != nil {
			waitsFor = container.State.Waiting.Reason
		}
		// Between a crash and its back-off, a container shows as terminated.
		ended := container.State.Terminated
		hasCrashedAgain := ended != nil && ended.ExitCode != 0 && container.RestartCount > 0
		switch {
		case hasCrashedAgain, slices.Contains(reasonsOfCrash, waitsFor):
			ailment.Symptom, ailment.Restarts, ailment.Reason = CrashLoop, container.RestartCount, asWord(waitsFor)
			if last := lastEndOf(&container); last != nil && last.Reason == "OOMKilled" {
				ailment.Reason = last.Reason
			}
			return ailment
		case slices.Contains(reasonsOfPull, waitsFor):
			ailment.Symptom, ailment.Reason = ImagePullFails, waitsFor
		case ailment.Reason == "":
			ailment.Reason = asWord(waitsFor)
		}
	}
	return ailment
}

// LastCrashOf returns when one of a pod's containers last crashed, or the zero time.
func LastCrashOf(pod *corev1.Pod) (at time.Time) {
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if last := lastEndOf(&container); last != nil && last.ExitCode != 0 && last.FinishedAt.After(at) {
			at = last.FinishedAt.Time
		}
	}
	return at
}

func lastEndOf(container *corev1.ContainerStatus) *corev1.ContainerStateTerminated {
	if container.State.Terminated != nil {
		return container.State.Terminated
	}
	return container.LastTerminationState.Terminated
}

var oneWord = regexp.MustCompile(`^[A-Za-z]{1,40}$`)

// asWord keeps all but a plain word out of status. A reason is whatever a node has written.
func asWord(reason string) string {
	if oneWord.MatchString(reason) {
		return reason
	}
	return ""
}
