package workload

import (
	"math"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/machines"
)

// The rules in this file are from docs.cloud.google.com/kubernetes-engine/docs/concepts/plan-node-sizes,
// with the memory steps in thousands of MiB, as published nodes show them.

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30
	// plenty stands for an amount that has no known bound. Sums of it do not overflow.
	plenty = 1 << 46

	defaultMaxPods = 110
	// leanReserveMinor is the version from which new pools keep less from pods.
	leanReserveMinor = 37
	resourceTPU      = "google.com/tpu"
)

// A step keeps a share of the part of an amount that lies below a limit and above the step before.
type step struct{ limit, share float64 }

var (
	cpuSteps    = []step{{1000, 0.06}, {2000, 0.01}, {4000, 0.005}, {math.Inf(1), 0.0025}}
	memorySteps = []step{{4000, 0.25}, {8000, 0.20}, {16_000, 0.10}, {128_000, 0.06}, {math.Inf(1), 0.02}}
)

func reserved(amount float64, steps []step) float64 {
	var sum, lower float64
	for _, s := range steps {
		sum += s.share * max(min(amount, s.limit)-lower, 0)
		lower = s.limit
	}
	return sum
}

// samePaths reports whether two pools agree at all the paths.
func samePaths(a, b *Pool, paths ...string) bool {
	for _, path := range paths {
		if !reflect.DeepEqual(a.Doc.Get(path), b.Doc.Get(path)) {
			return false
		}
	}
	return true
}

const reservedPath = "config.kubeletConfig.reservedResourcesConfig"

// sameCompute reports whether the nodes of two pools offer the same CPU and memory.
func sameCompute(a, b *Pool) bool {
	return a.MachineType() == b.MachineType() && a.maxPods() == b.maxPods() && a.isWindows() == b.isWindows() &&
		a.Doc.Flag("config.gcfsConfig.enabled") == b.Doc.Flag("config.gcfsConfig.enabled") &&
		samePaths(a, b, reservedPath+".cpuReservedMillicore", reservedPath+".memoryReservedMib",
			"config.advancedMachineFeatures.threadsPerCore", "config.linuxNodeConfig.hugepages")
}

func sameStorage(a, b *Pool) bool {
	return a.diskGiB() == b.diskGiB() && samePaths(a, b, "config.ephemeralStorageLocalSsdConfig")
}

func (p Pool) maxPods() int64 {
	if pods := int64(p.Doc.Number("maxPodsConstraint.maxPodsPerNode")); pods > 0 {
		return pods
	}
	return defaultMaxPods
}

func (p Pool) diskGiB() float64 {
	for _, path := range []string{"config.diskSizeGb", "config.bootDisk.sizeGb"} {
		if size := p.Doc.Number(path); size > 0 {
			return size
		}
	}
	return 100
}

func (p Pool) isWindows() bool { return fields.IsWindows(p.Doc.Text("config.imageType")) }

func (p Pool) isSharedCore() bool {
	name := p.MachineType()
	return strings.HasPrefix(name, "e2-") &&
		(strings.Contains(name, "-micro") || strings.Contains(name, "-small") || strings.Contains(name, "-medium"))
}

func (p Pool) mayReserveLess() bool {
	return fields.MinorVersion(p.Doc.Text("version")) >= leanReserveMinor
}

// estimateAllocatable works out what a node of the pool offers, where no Node shows it.
func estimateAllocatable(p *Pool) span {
	var s span
	s.least.Pods, s.most.Pods = p.maxPods(), p.maxPods()
	s.least.MilliCPU, s.most.MilliCPU = estimateCPU(p)
	s.least.Memory, s.most.Memory = estimateMemory(p)
	s.least.Storage, s.most.Storage = estimateStorage(p)
	if p.isWindows() {
		// Windows keeps more than Linux, by an amount that depends on the image.
		s.least.MilliCPU /= 2
		s.least.Memory /= 2
	}
	if gpus := p.gpus(); gpus > 0 {
		s.least, s.most = s.least.with(ResourceGPU, gpus), s.most.with(ResourceGPU, gpus*p.mostGPUPartitions())
	}
	if machines.Of(p.MachineType()).TPU() {
		s.most = s.most.with(resourceTPU, plenty)
	}
	for path, name := range map[string]corev1.ResourceName{"hugepageSize2m": "hugepages-2Mi", "hugepageSize1g": "hugepages-1Gi"} {
		if p.Doc.Number("config.linuxNodeConfig.hugepages."+path) > 0 {
			// Huge pages come out of the memory.
			s.least.Memory = 0
			s.most = s.most.with(name, plenty)
		}
	}
	return s
}

func estimateCPU(p *Pool) (least, most int64) {
	if p.Machine.CPUs == 0 {
		return 0, plenty
	}
	capacity := p.Machine.CPUs * 1000
	if p.Doc.Number("config.advancedMachineFeatures.threadsPerCore") == 1 {
		return capacity/2 - int64(reserved(float64(capacity), cpuSteps)), capacity
	}
	if chosen := int64(p.Doc.Number(reservedPath + ".cpuReservedMillicore")); chosen > 0 {
		return capacity - chosen, capacity - chosen
	}
	kept := int64(math.Round(reserved(float64(capacity), cpuSteps)))
	if p.isSharedCore() {
		kept = 1060
	}
	if p.maxPods() > defaultMaxPods {
		kept += 400
	}
	if p.mayReserveLess() {
		return capacity - kept, capacity - min(kept, 1000)
	}
	return capacity - kept, capacity - kept
}

func estimateMemory(p *Pool) (least, most int64) {
	if p.Machine.MemoryMiB == 0 {
		return 0, plenty
	}
	const forEviction = 100
	machine := float64(p.Machine.MemoryMiB)
	kernel := machine/64 + 80 + min(machine*0.00175, 248)
	// The kernel's part is an estimate, which has been 25 and 109 MiB off on published nodes.
	margin := 32 + machine*0.004

	kept := reserved(machine, memorySteps)
	if machine <= 1024 {
		kept = 255
	}
	if p.Doc.Flag("config.gcfsConfig.enabled") {
		kept *= 1.04
	}
	leastKept := kept
	if p.mayReserveLess() {
		leastKept = min(kept, float64(15*p.maxPods()+500))
	}
	if chosen := p.Doc.Number(reservedPath + ".memoryReservedMib"); chosen > 0 {
		kept, leastKept = chosen, chosen
	}
	usable := machine - kernel - forEviction
	return int64((usable - kept - margin) * mebibyte), int64((usable - leastKept + margin) * mebibyte)
}

func estimateStorage(p *Pool) (least, most int64) {
	const localSSDGiB = 375
	if ssds := p.Doc.Number("config.ephemeralStorageLocalSsdConfig.localSsdCount"); ssds > 0 {
		return int64(0.7 * ssds * localSSDGiB * gibibyte), int64(ssds * localSSDGiB * gibibyte)
	}
	disk := p.diskGiB()
	kept := min(0.5*disk, 0.35*disk+6, 100)
	// The image's own partitions and the file system take some of the disk. Eviction takes a tenth of the rest.
	smallestFileSystem := 0.96*disk - 5
	least, most = int64(max(0.9*smallestFileSystem-kept, 0)*gibibyte), int64((0.9*disk-kept)*gibibyte)
	if machines.Of(p.MachineType()).LocalSSDs() == machines.Bundled {
		return least, plenty
	}
	return least, most
}

// gpus returns how many GPUs a node offers, a shared GPU counting once for each client.
func (p Pool) gpus() int64 {
	var gpus int64
	for _, item := range p.Doc.Items("config.accelerators") {
		accelerator := fields.AsDoc(item)
		gpus += int64(accelerator.Number("acceleratorCount") * max(accelerator.Number("gpuSharingConfig.maxSharedClientsPerGpu"), 1))
	}
	return max(gpus, machines.Of(p.MachineType()).BuiltInGPUs())
}

func (p Pool) mostGPUPartitions() int64 {
	for _, item := range p.Doc.Items("config.accelerators") {
		if fields.AsDoc(item).Text("gpuPartitionSize") != "" {
			return 7
		}
	}
	return 1
}
