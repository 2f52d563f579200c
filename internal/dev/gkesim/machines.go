package gkesim

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type machine struct {
	cpus, memoryMiB int64
	shared, arm     bool
	gpu             string // The type of its built-in GPUs.
	gpus            int64
	tpus            int64 // Its TPU chips.
}

// fixedMachines are the types whose size does not follow from their name.
var fixedMachines = map[string]machine{
	"e2-micro":         {cpus: 2, memoryMiB: 1024, shared: true},
	"e2-small":         {cpus: 2, memoryMiB: 2048, shared: true},
	"e2-medium":        {cpus: 2, memoryMiB: 4096, shared: true},
	"f1-micro":         {cpus: 1, memoryMiB: 614, shared: true},
	"g1-small":         {cpus: 1, memoryMiB: 1740, shared: true},
	"a2-highgpu-1g":    {cpus: 12, memoryMiB: 87040, gpu: "nvidia-tesla-a100", gpus: 1},
	"a2-highgpu-2g":    {cpus: 24, memoryMiB: 174080, gpu: "nvidia-tesla-a100", gpus: 2},
	"a2-ultragpu-1g":   {cpus: 12, memoryMiB: 174080, gpu: "nvidia-a100-80gb", gpus: 1},
	"a3-highgpu-8g":    {cpus: 208, memoryMiB: 1916928, gpu: "nvidia-h100-80gb", gpus: 8},
	"a3-megagpu-8g":    {cpus: 208, memoryMiB: 1916928, gpu: "nvidia-h100-mega-80gb", gpus: 8},
	"a3-ultragpu-8g":   {cpus: 224, memoryMiB: 3022848, gpu: "nvidia-h200-141gb", gpus: 8},
	"ct4p-hightpu-4t":  {cpus: 240, memoryMiB: 416768, tpus: 4},
	"ct5lp-hightpu-1t": {cpus: 24, memoryMiB: 49152, tpus: 1},
	"ct5lp-hightpu-4t": {cpus: 112, memoryMiB: 196608, tpus: 4},
	"ct5p-hightpu-4t":  {cpus: 208, memoryMiB: 458752, tpus: 4},
	"ct6e-standard-4t": {cpus: 180, memoryMiB: 737280, tpus: 4},
}

var (
	predefinedMachine = regexp.MustCompile(`^(e2|n1|n2|n2d|n4|n4a|n4d|c2|c2d|c3|c3d|c4|c4a|c4d|t2a|t2d|g2)-(standard|highmem|highcpu)-(\d{1,3})(-lssd)?$`)
	customMachine     = regexp.MustCompile(`^(?:(?:e2|n1|n2|n2d|n4|n4d|g2)-)?custom-(\d{1,3}|micro|small|medium)-(\d{3,7})(?:-ext)?$`)
	machineSizes      = []int64{1, 2, 4, 8, 12, 16, 22, 24, 30, 32, 44, 48, 56, 60, 64, 72, 80, 88, 90, 96, 112, 128, 176, 180, 192, 224, 360}
)

// findMachine knows the common families. Sizes follow each class's usual ratio
// of memory to CPUs, which a few real types depart from.
func findMachine(name string) (machine, bool) {
	if m, ok := fixedMachines[name]; ok {
		return m, true
	}
	if parts := customMachine.FindStringSubmatch(name); parts != nil {
		memory, _ := strconv.ParseInt(parts[2], 10, 64)
		if cpus, err := strconv.ParseInt(parts[1], 10, 64); err == nil {
			return machine{cpus: cpus, memoryMiB: memory}, cpus > 0 && memory%256 == 0
		}
		return machine{cpus: 2, memoryMiB: memory, shared: true}, true
	}
	parts := predefinedMachine.FindStringSubmatch(name)
	if parts == nil {
		return machine{}, false
	}
	family := parts[1]
	cpus, _ := strconv.ParseInt(parts[3], 10, 64)
	perCPU := map[string]float64{"standard": 4096, "highmem": 8192, "highcpu": 1024}
	if family == "n1" {
		perCPU = map[string]float64{"standard": 3840, "highmem": 6656, "highcpu": 921.6}
	}
	m := machine{cpus: cpus, memoryMiB: int64(perCPU[parts[2]]*float64(cpus) + 0.5), arm: strings.HasSuffix(family, "a")}
	if family == "g2" {
		m.gpu, m.gpus = "nvidia-l4", 1
		if cpus%24 == 0 {
			m.gpus = cpus / 12
		}
	}
	return m, slices.Contains(machineSizes, cpus)
}

func (s *Sim) getMachineType(c *call) (any, error) {
	path := "projects/" + c.Project + "/zones/" + c.Location + "/machineTypes/" + c.name
	m, ok := findMachine(c.name)
	if !ok || customMachine.MatchString(c.name) && s.settings(c.Ref).NoCustomMachineTypes {
		return nil, computeNotFound(path)
	}
	d := Doc{
		"kind": "compute#machineType", "name": c.name, "zone": c.Location, "selfLink": computeHost + path,
		"guestCpus": m.cpus, "memoryMb": m.memoryMiB, "isSharedCpu": m.shared, "architecture": "X86_64",
	}
	if m.arm {
		d["architecture"] = "ARM64"
	}
	if m.gpus > 0 {
		d["accelerators"] = []Doc{{"guestAcceleratorType": m.gpu, "guestAcceleratorCount": m.gpus}}
	}
	return c.mask.apply(d), nil
}
