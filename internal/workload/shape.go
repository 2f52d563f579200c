package workload

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"
)

// standardSchedulers place pods by the rules that Fit knows.
var standardSchedulers = []string{"", corev1.DefaultSchedulerName, "gke.io/default-scheduler", "gke.io/optimize-utilization-scheduler"}

// shapeOf returns a shape that points into the pod. Only a clone may be kept.
func shapeOf(pod *corev1.Pod) Shape {
	spec := &pod.Spec
	shape := Shape{
		Requests:     resourcesOf(resource.PodRequests(pod, resource.PodResourcesOptions{})),
		NodeSelector: spec.NodeSelector,
		Tolerations:  spec.Tolerations,
		HostPorts:    hostPortsOf(spec),
		Preempts:     spec.PreemptionPolicy == nil || *spec.PreemptionPolicy != corev1.PreemptNever,
		Unmodelled:   unmodelledRule(spec),
	}
	shape.Requests.Pods = 1
	if spec.Priority != nil {
		shape.Priority = *spec.Priority
	}
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		shape.NodeAffinity = spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	if spec.Affinity != nil && spec.Affinity.PodAntiAffinity != nil {
		shape.AntiAffinity = spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	for i := range spec.Volumes {
		emptyDir := spec.Volumes[i].EmptyDir
		if emptyDir != nil && emptyDir.Medium == corev1.StorageMediumDefault {
			shape.LocalData = true
		}
	}
	return shape
}

func hostPortsOf(spec *corev1.PodSpec) []string {
	var ports []string
	for i := range spec.Containers {
		for _, port := range spec.Containers[i].Ports {
			if port.HostPort > 0 {
				ports = append(ports, fmt.Sprintf("%d/%s", port.HostPort, port.Protocol))
			}
		}
	}
	return ports
}

func unmodelledRule(spec *corev1.PodSpec) string {
	hasPodAffinity := spec.Affinity != nil && spec.Affinity.PodAffinity != nil &&
		len(spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0
	mustSpread := slices.ContainsFunc(spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable == corev1.DoNotSchedule
	})
	switch {
	case hasPodAffinity:
		return "pod affinity"
	case mustSpread:
		return "a topology spread constraint"
	case len(spec.ResourceClaims) > 0:
		return "a resource claim"
	case !slices.Contains(standardSchedulers, spec.SchedulerName):
		return "a scheduler of its own"
	}
	return ""
}

func (s Shape) clone() *Shape {
	s.NodeSelector = maps.Clone(s.NodeSelector)
	s.NodeAffinity = s.NodeAffinity.DeepCopy()
	s.Tolerations = slices.Clone(s.Tolerations)
	s.AntiAffinity = slices.Clone(s.AntiAffinity)
	return &s
}

// diskTypeOfClass has the StorageClasses that GKE installs.
var diskTypeOfClass = map[string]string{"standard": "pd-standard", "standard-rwo": "pd-balanced", "premium-rwo": "pd-ssd"}

func volumeOf(pv *corev1.PersistentVolume) *Volume {
	volume := &Volume{Name: pv.Name, IsDisk: pv.Spec.GCEPersistentDisk != nil}
	if pv.Spec.ClaimRef != nil {
		volume.Claim = pv.Spec.ClaimRef.Name
	}
	if pv.Spec.NodeAffinity != nil {
		volume.NodeAffinity = pv.Spec.NodeAffinity.Required.DeepCopy()
	}
	if csi := pv.Spec.CSI; csi != nil && csi.Driver == "pd.csi.storage.gke.io" {
		volume.IsDisk = true
		volume.DiskType = strings.ToLower(csi.VolumeAttributes["type"])
	}
	if volume.IsDisk && volume.DiskType == "" {
		volume.DiskType = diskTypeOfClass[pv.Spec.StorageClassName]
	}
	return volume
}
