package lab

import (
	"cmp"
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

const (
	gpuResource corev1.ResourceName = "nvidia.com/gpu"
	tpuResource corev1.ResourceName = "google.com/tpu"

	mebibyte = 1 << 20
	gibibyte = 1 << 30

	defaultMaxPods = 110
	// evictionMiB is the free memory below which a kubelet evicts pods.
	evictionMiB = 100
)

// A bracket keeps back a share of the amount between the previous bracket's limit and its own.
type bracket struct{ limit, share float64 }

var (
	cpuBrackets    = []bracket{{1000, 0.06}, {2000, 0.01}, {4000, 0.005}, {math.Inf(1), 0.0025}}
	memoryBrackets = []bracket{{4000, 0.25}, {8000, 0.20}, {16000, 0.10}, {128000, 0.06}, {math.Inf(1), 0.02}}
)

func keptBack(amount int64, brackets []bracket) int64 {
	var kept, floor float64
	for _, b := range brackets {
		kept += max(min(float64(amount), b.limit)-floor, 0) * b.share
		floor = b.limit
	}
	return int64(kept)
}

func maxPods(m *gkesim.Shape) int64 {
	if m.Pool.MaxPodsConstraint == nil {
		return defaultMaxPods
	}
	return m.Pool.MaxPodsConstraint.MaxPodsPerNode
}

// gpusOf counts the GPUs that a Node offers, which is more than it has if they are shared.
func gpusOf(m *gkesim.Shape) (model string, count int64) {
	if len(m.Pool.Config.Accelerators) == 0 {
		return m.GPU, m.GPUs
	}
	attached := m.Pool.Config.Accelerators[0]
	count = attached.AcceleratorCount
	if sharing := attached.GpuSharingConfig; sharing != nil {
		count *= max(sharing.MaxSharedClientsPerGpu, 1)
	}
	return attached.AcceleratorType, count
}

// reservesLess reports whether the pool was created under the smaller reservations of GKE 1.37. An upgrade does not bring them.
func reservesLess(m *gkesim.Shape) bool {
	created, err := version.ParseGeneric(m.PoolCreatedAt)
	return err == nil && created.AtLeast(version.MajorMinor(1, 37))
}

func reservedMillicores(m *gkesim.Shape) int64 {
	reserved := keptBack(m.CPUs*1000, cpuBrackets)
	if m.SharedCore && familyOf(m.Pool.Config.MachineType) == "e2" {
		return 1060
	}
	if maxPods(m) > defaultMaxPods {
		reserved += 400
	}
	if reservesLess(m) {
		reserved = min(reserved, 1000)
	}
	return reserved
}

func reservedMiB(m *gkesim.Shape) int64 {
	reserved := keptBack(m.MemoryMiB, memoryBrackets)
	if m.MemoryMiB <= 1024 {
		reserved = 255
	}
	if streaming := m.Pool.Config.GcfsConfig; streaming != nil && streaming.Enabled {
		reserved += reserved * 4 / 100
	}
	if !reservesLess(m) {
		return reserved
	}
	base := int64(500)
	if imageOf(m.Pool.Config).distribution == "ubuntu" {
		base = 700
	}
	return min(reserved, base+15*maxPods(m))
}

// usableMiB is the memory that the kernel leaves.
func usableMiB(m *gkesim.Shape) int64 {
	return m.MemoryMiB - m.MemoryMiB/64 - 80 - min(m.MemoryMiB*175/100_000, 248)
}

func capacityOf(m *gkesim.Shape) corev1.ResourceList {
	return resources(m, m.CPUs*1000, usableMiB(m), m.Pool.Config.DiskSizeGb*gibibyte)
}

func allocatableOf(m *gkesim.Shape) corev1.ResourceList {
	millicores, memory := reservedMillicores(m), reservedMiB(m)
	if kubelet := m.Pool.Config.KubeletConfig; kubelet != nil && kubelet.ReservedResourcesConfig != nil {
		millicores = cmp.Or(kubelet.ReservedResourcesConfig.EffectiveCpuReservedMillicore, millicores)
		memory = cmp.Or(kubelet.ReservedResourcesConfig.EffectiveMemoryReservedMib, memory)
	}
	disk := m.Pool.Config.DiskSizeGb * gibibyte
	reservedDisk := disk/10 + min(disk/2, disk*35/100+6*gibibyte, 100*gibibyte)
	return resources(m, m.CPUs*1000-millicores, usableMiB(m)-memory-evictionMiB, disk-reservedDisk)
}

func resources(m *gkesim.Shape, millicores, memoryMiB, diskBytes int64) corev1.ResourceList {
	list := corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewMilliQuantity(max(millicores, 0), resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(max(memoryMiB, 0)*mebibyte, resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(diskBytes, resource.BinarySI),
		corev1.ResourcePods:             *resource.NewQuantity(maxPods(m), resource.DecimalSI),
	}
	if _, count := gpusOf(m); count > 0 {
		list[gpuResource] = *resource.NewQuantity(count, resource.DecimalSI)
	}
	if m.TPUs > 0 {
		list[tpuResource] = *resource.NewQuantity(m.TPUs, resource.DecimalSI)
	}
	return list
}
