package lab

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	diskDriver = "pd.csi.storage.gke.io"
	// selectedNode is the annotation by which the scheduler asks for a claim's volume.
	selectedNode = "volume.kubernetes.io/selected-node"
)

var (
	onlyHyperdisk       = strings.Fields("c4 c4a c4d n4 n4a m4")
	noHyperdiskBalanced = strings.Fields("e2 n1 n2 t2d")
)

// provision is the disk driver. It makes a claim's disk in the zone of the Node that the scheduler chose.
func (l *Lab) provision(ctx context.Context, key string) error {
	name, _ := cache.ParseObjectName(key) // The cache made the key.
	claim, err := l.claims.PersistentVolumeClaims(name.Namespace).Get(name.Name)
	if err != nil || claim.Spec.VolumeName != "" || claim.Annotations[selectedNode] == "" {
		return client.IgnoreNotFound(err)
	}
	node, err := l.nodes.Get(claim.Annotations[selectedNode])
	if err != nil {
		return fmt.Errorf("cannot provision %s: %w", key, err)
	}
	zone, disk := node.Labels[diskZoneLabel], "pvc-"+string(claim.UID)
	inZone := corev1.NodeSelectorRequirement{Key: diskZoneLabel, Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}
	_, err = l.Kube.CoreV1().PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
		// With the claim's labels, the volume shows wherever the claim does: see ShowOnly.
		ObjectMeta: metav1.ObjectMeta{Name: disk, Labels: claim.Labels},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode,
			StorageClassName:       ptr.Deref(claim.Spec.StorageClassName, ""),
			ClaimRef:               &corev1.ObjectReference{Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: diskDriver, VolumeHandle: "projects/lab/zones/" + zone + "/disks/" + disk}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{inZone}}},
			}},
		},
	}, metav1.CreateOptions{})
	return client.IgnoreAlreadyExists(err)
}

// volumesOf returns the volumes of a pod's bound claims.
func (l *Lab) volumesOf(pod *corev1.Pod) ([]*corev1.PersistentVolume, error) {
	var volumes []*corev1.PersistentVolume
	for _, mount := range pod.Spec.Volumes {
		if mount.PersistentVolumeClaim == nil {
			continue
		}
		claim, err := l.claims.PersistentVolumeClaims(pod.Namespace).Get(mount.PersistentVolumeClaim.ClaimName)
		if err != nil {
			return nil, fmt.Errorf("cannot find a claim of %s: %w", pod.Name, err)
		}
		if claim.Spec.VolumeName == "" && pod.Spec.NodeName == "" {
			continue
		}
		volume, err := l.volumes.Get(claim.Spec.VolumeName)
		if err != nil {
			return nil, fmt.Errorf("cannot find a volume of %s: %w", pod.Name, err)
		}
		volumes = append(volumes, volume)
	}
	return volumes, nil
}

// canAttach reports whether a Node's machine family takes all these disks. The scheduler does not know, and places the pod regardless.
func (l *Lab) canAttach(node *corev1.Node, volumes []*corev1.PersistentVolume) bool {
	family := node.Labels[familyLabel]
	return !slices.ContainsFunc(volumes, func(volume *corev1.PersistentVolume) bool {
		class, err := l.storageClasses.Get(volume.Spec.StorageClassName)
		if err != nil || class.Provisioner != diskDriver {
			return false
		}
		diskType := class.Parameters["type"]
		if slices.Contains(onlyHyperdisk, family) {
			return !strings.HasPrefix(diskType, "hyperdisk")
		}
		return diskType == "hyperdisk-balanced" && slices.Contains(noHyperdiskBalanced, family)
	})
}
