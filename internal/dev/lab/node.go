package lab

import (
	"maps"
	"strconv"
	"strings"

	container "google.golang.org/api/container/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// Labels that tests select Nodes by.
const (
	PoolLabel        = gkeLabel + "gke-nodepool"
	MachineTypeLabel = corev1.LabelInstanceTypeStable
)

const (
	gkeLabel      = "cloud.google.com/"
	familyLabel   = gkeLabel + "machine-family"
	diskZoneLabel = "topology.gke.io/zone"
)

var taintEffects = map[string]corev1.TaintEffect{
	"NO_SCHEDULE": corev1.TaintEffectNoSchedule, "PREFER_NO_SCHEDULE": corev1.TaintEffectPreferNoSchedule, "NO_EXECUTE": corev1.TaintEffectNoExecute,
}

var tpuTypes = map[string]string{"ct4p": "tpu-v4-podslice", "ct5lp": "tpu-v5-lite-podslice", "ct5p": "tpu-v5p-slice", "ct6e": "tpu-v6e-slice"}

// An image is what a Node shows of its pool's image type.
type image struct{ os, distribution, name string }

func imageOf(config *container.NodeConfig) image {
	switch {
	case strings.HasPrefix(config.ImageType, "UBUNTU"):
		return image{"linux", "ubuntu", "Ubuntu 24.04.3 LTS"}
	case strings.HasPrefix(config.ImageType, "WINDOWS"):
		return image{"windows", "windows_ltsc", "Windows Server 2022 Datacenter"}
	}
	return image{"linux", "cos", "Container-Optimized OS from Google"}
}

func architectureOf(m gkesim.Instance) string {
	if m.Arm {
		return "arm64"
	}
	return "amd64"
}

func familyOf(machineType string) string {
	family, _, _ := strings.Cut(machineType, "-")
	if family == "custom" {
		return "n1"
	}
	return family
}

// nodeFor returns the Node that a healthy machine registers.
func nodeFor(m gkesim.Instance) *corev1.Node {
	system := imageOf(m.Pool.Config)
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: m.Name, Labels: labelsOf(m)},
		Spec:       corev1.NodeSpec{ProviderID: "gce://" + m.Ref.Project + "/" + m.Zone + "/" + m.Name, Unschedulable: m.Cordoned},
		Status: corev1.NodeStatus{
			Capacity: capacityOf(m.Shape), Allocatable: allocatableOf(m.Shape),
			NodeInfo: corev1.NodeSystemInfo{
				KubeletVersion: "v" + m.Pool.Version, OSImage: system.name, OperatingSystem: system.os,
				Architecture: architectureOf(m), ContainerRuntimeVersion: "containerd://2.0.6",
			},
		},
	}
	// The simulator has added GKE's own taints, for Arm, GPUs and the like.
	for _, taint := range m.Pool.Config.Taints {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taintEffects[taint.Effect]})
	}
	return node
}

func labelsOf(m gkesim.Instance) map[string]string {
	config, system := m.Pool.Config, imageOf(m.Pool.Config)
	region := m.Zone[:max(strings.LastIndex(m.Zone, "-"), 0)]
	labels := map[string]string{
		corev1.LabelHostname: m.Name,

		corev1.LabelArchStable: architectureOf(m), "beta.kubernetes.io/arch": architectureOf(m),
		corev1.LabelOSStable: system.os, "beta.kubernetes.io/os": system.os,
		MachineTypeLabel: config.MachineType, corev1.LabelInstanceType: config.MachineType,
		corev1.LabelTopologyZone: m.Zone, corev1.LabelFailureDomainBetaZone: m.Zone, diskZoneLabel: m.Zone,
		corev1.LabelTopologyRegion: region, corev1.LabelFailureDomainBetaRegion: region,

		PoolLabel:                                m.Ref.Pool,
		familyLabel:                              familyOf(config.MachineType),
		gkeLabel + "gke-provisioning":            "standard",
		gkeLabel + "gke-os-distribution":         system.distribution,
		gkeLabel + "gke-boot-disk":               config.DiskType,
		gkeLabel + "gke-max-pods-per-node":       strconv.FormatInt(maxPods(m.Shape), 10),
		gkeLabel + "gke-cpu-scaling-level":       strconv.FormatInt(m.CPUs, 10),
		gkeLabel + "gke-memory-gb-scaling-level": strconv.FormatInt(m.MemoryMiB/1024, 10),
		gkeLabel + "private-node":                strconv.FormatBool(m.Pool.NetworkConfig != nil && m.Pool.NetworkConfig.EnablePrivateNodes),
	}
	if config.Spot {
		labels[gkeLabel+"gke-spot"], labels[gkeLabel+"gke-provisioning"] = "true", "spot"
	}
	if config.Preemptible {
		labels[gkeLabel+"gke-preemptible"], labels[gkeLabel+"gke-provisioning"] = "true", "preemptible"
	}
	if model, count := gpusOf(m.Shape); count > 0 {
		labels[gkeLabel+"gke-accelerator"] = model
	}
	if m.TPUs > 0 {
		labels[gkeLabel+"gke-tpu-accelerator"] = tpuTypes[familyOf(config.MachineType)]
	}
	if placement := m.Pool.PlacementPolicy; placement != nil && placement.TpuTopology != "" {
		labels[gkeLabel+"gke-tpu-topology"] = placement.TpuTopology
	}
	maps.Copy(labels, config.Labels)
	return labels
}
