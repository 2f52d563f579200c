package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// detachAfter is how long a volume stays attached to a Node that no longer needs it.
const detachAfter = 500 * time.Millisecond

// attachments are the volumes on one Node.
type attachments struct {
	// lastUsed has, for each attached volume, when a pod on the Node last needed it.
	lastUsed map[corev1.UniqueVolumeName]time.Time
	// shown are those that the Node's status has, sorted.
	shown []corev1.UniqueVolumeName
}

// syncVolumes keeps a Node's status.volumesAttached in step with its pods.
func (c *Cluster) syncVolumes(ctx context.Context, r *registration) error {
	a, now := &r.attachments, time.Now()
	if a.lastUsed == nil {
		a.lastUsed = map[corev1.UniqueVolumeName]time.Time{}
	}
	for _, pod := range slices.DeleteFunc(c.podsOn(r.healthy.Name), finished) {
		volumes, _ := c.volumesOf(pod) // A volume that does not exist is not attached.
		for _, volume := range volumes {
			if disk := volume.Spec.CSI; disk != nil {
				a.lastUsed[corev1.UniqueVolumeName("kubernetes.io/csi/"+disk.Driver+"^"+disk.VolumeHandle)] = now
			}
		}
	}
	maps.DeleteFunc(a.lastUsed, func(_ corev1.UniqueVolumeName, used time.Time) bool {
		return now.Sub(used) >= detachAfter && !c.nodeHas(VolumesNeverDetach, r.healthy)
	})

	names := slices.Sorted(maps.Keys(a.lastUsed))
	if slices.Equal(names, a.shown) {
		return nil
	}
	var attached []corev1.AttachedVolume
	for _, name := range names {
		attached = append(attached, corev1.AttachedVolume{Name: name})
	}
	patch, _ := json.Marshal(map[string]any{"status": map[string]any{"volumesAttached": attached}}) // It has only plain values.
	_, err := c.Kube.CoreV1().Nodes().Patch(ctx, r.healthy.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("cannot show the volumes of node %s: %w", r.healthy.Name, err)
	}
	a.shown = names
	return nil
}
