package lab

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// evictAgainAfter is the pause after an eviction that was refused.
const evictAgainAfter = 200 * time.Millisecond

// A drain is GKE's work on one Node.
type drain struct {
	kind gkesim.Drain
	// moved says, for each pod that the drain knows, whether it has been evicted or deleted.
	moved   map[types.UID]bool
	nextTry time.Time
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// movable leaves out the pods that a drain passes over.
func movable(pods []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		owner := metav1.GetControllerOf(pod)
		_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
		return mirror || finished(pod) || owner != nil && owner.Kind == "DaemonSet"
	})
}

// drainNode moves a machine's drain on, and reports whether its pods are gone. It does not wait for their replacements, as GKE does not.
func (c *Cluster) drainNode(ctx context.Context, machine gkesim.Instance, d *drain) (drained bool) {
	if machine.Drain == "" {
		*d = drain{}
		return false
	}
	pods := movable(c.podsOn(machine.Name))
	if d.kind != machine.Drain {
		*d = drain{kind: machine.Drain, moved: map[types.UID]bool{}}
		for _, pod := range pods {
			d.moved[pod.UID] = false
		}
	}
	// A pod that tolerates the cordon may come back for ever, so it is moved only if it was there at the start.
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		_, known := d.moved[pod.UID]
		return !known && toleratesCordon(pod)
	})
	if time.Now().After(d.nextTry) {
		for _, pod := range pods {
			d.moved[pod.UID] = d.moved[pod.UID] || c.movePod(ctx, pod, d.kind)
		}
		d.nextTry = time.Now().Add(evictAgainAfter)
	}
	return len(pods) == 0
}

func toleratesCordon(pod *corev1.Pod) bool {
	cordon := &corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	return schedulinghelper.TolerationsTolerateTaint(logr.Discard(), pod.Spec.Tolerations, cordon, false)
}

// movePod reports whether the pod is on its way out.
func (c *Cluster) movePod(ctx context.Context, pod *corev1.Pod, kind gkesim.Drain) bool {
	pods := c.Kube.CoreV1().Pods(pod.Namespace)
	// A StatefulSet's next pod has the same name.
	thisPod := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
	var err error
	if kind == gkesim.Evict {
		err = pods.EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Namespace: pod.Namespace}, DeleteOptions: &thisPod})
	}
	// Users report that GKE deletes a pod at once if a webhook refuses its eviction.
	refusedByWebhook := err != nil && strings.Contains(err.Error(), "admission webhook")
	if kind == gkesim.DeletePods || refusedByWebhook {
		err = pods.Delete(ctx, pod.Name, thisPod)
	}
	return err == nil
}
