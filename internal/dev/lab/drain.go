package lab

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// evictAgainAfter is the pause after an eviction that was refused.
const evictAgainAfter = 200 * time.Millisecond

// A drain is GKE's work on one Node. It moves the pods that were there when it
// began, and no others, since a pod that tolerates the cordon may come back.
type drain struct {
	kind gkesim.Drain
	// toMove have yet to be evicted or deleted. leaving have been.
	toMove  []*corev1.Pod
	leaving map[types.UID]bool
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

func (l *Lab) livePodsOn(ctx context.Context, node string) ([]*corev1.Pod, error) {
	list, err := l.Kube.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String()})
	if err != nil {
		return nil, fmt.Errorf("cannot list the pods of %s: %w", node, err)
	}
	pods := make([]*corev1.Pod, len(list.Items))
	for i := range list.Items {
		pods[i] = &list.Items[i]
	}
	return pods, nil
}

// drainNode moves a machine's drain on, and reports whether its pods are gone. It does not wait for their replacements, as GKE does not.
func (c *Cluster) drainNode(ctx context.Context, machine gkesim.Instance, d *drain) (drained bool, err error) {
	if machine.Drain == "" {
		*d = drain{}
		return false, nil
	}
	if d.kind != machine.Drain {
		pods, err := c.livePodsOn(ctx, machine.Name)
		if err != nil {
			return false, err
		}
		*d = drain{kind: machine.Drain, toMove: movable(pods), leaving: map[types.UID]bool{}}
	}
	if time.Now().After(d.nextTry) {
		d.toMove = slices.DeleteFunc(d.toMove, func(pod *corev1.Pod) bool {
			d.leaving[pod.UID] = c.movePod(ctx, pod, d.kind)
			return d.leaving[pod.UID]
		})
		d.nextTry = time.Now().Add(evictAgainAfter)
	}
	terminating := slices.ContainsFunc(c.podsOn(machine.Name), func(pod *corev1.Pod) bool { return d.leaving[pod.UID] })
	return len(d.toMove) == 0 && !terminating, nil
}

// movePod reports whether the pod is on its way out, or gone.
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
	if err == nil || apierrors.IsNotFound(err) {
		return true
	}
	// A refusal may be about a later pod of that name.
	now, err := pods.Get(ctx, pod.Name, metav1.GetOptions{})
	return apierrors.IsNotFound(err) || err == nil && now.UID != pod.UID
}
