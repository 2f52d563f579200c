package gkesim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// What the machine families cannot have, from Google's pages on each. Whatever is not named here is accepted.
var (
	hyperdiskFamilies   = strings.Fields("n4 n4a n4d c4 c4a c4d ct6e")
	noHyperdiskFamilies = strings.Fields("e2 n1 n2 t2d")
	noHardDiskFamilies  = strings.Fields("c3 c3d g2 a3")
	noLocalSSDFamilies  = strings.Fields("e2 n4 n4a n4d t2a t2d")
	// These have local SSDs only in the machine types whose name ends in -lssd.
	lssdFamilies = strings.Fields("c3 c3d c4 c4a c4d")
	n1GPUs       = strings.Fields("nvidia-tesla-t4 nvidia-tesla-p4 nvidia-tesla-p100 nvidia-tesla-v100")
)

func familyOf(machineType string) string {
	family, _, _ := strings.Cut(machineType, "-")
	if family == "custom" {
		return "n1"
	}
	return family
}

func defaultDiskType(machineType string) string {
	if slices.Contains(hyperdiskFamilies, familyOf(machineType)) || strings.HasPrefix(machineType, "a3-ultragpu") {
		return "hyperdisk-balanced"
	}
	return "pd-balanced"
}

// bootDiskProblem says why Compute cannot make a pool's machines with its boot disk, or returns "".
func bootDiskProblem(d Doc) string {
	machineType, disk := text(d, "config.machineType"), text(d, "config.diskType")
	family := familyOf(machineType)
	switch {
	case strings.HasPrefix(disk, "pd-") && defaultDiskType(machineType) != "pd-balanced",
		strings.HasPrefix(disk, "hyperdisk") && slices.Contains(noHyperdiskFamilies, family),
		disk == "pd-standard" && slices.Contains(noHardDiskFamilies, family):
		return fmt.Sprintf("[UNSUPPORTED_OPERATION]: Disk type %s cannot be used by machine type %s.", disk, machineType)
	}
	return ""
}

// checkHardware refuses what a pool's machine type cannot have, other than its boot disk.
func checkHardware(config Doc) error {
	machineType := text(config, "machineType")
	m, _ := findMachine(machineType)
	family := familyOf(machineType)
	for _, accelerator := range items[Doc](config, "accelerators") {
		model := text(accelerator, "acceleratorType")
		if model != m.gpu && (family != "n1" || !slices.Contains(n1GPUs, model)) {
			return badRequest("Accelerator type %q is not compatible with machine type %q.", model, machineType)
		}
	}
	ssds := number(config, "localSsdCount") + number(config, "localNvmeSsdBlockConfig.localSsdCount") +
		number(config, "ephemeralStorageLocalSsdConfig.localSsdCount") + number(config, "ephemeralStorageLocalSsdConfig.dataCacheCount")
	lacksSSDs := slices.Contains(noLocalSSDFamilies, family) || (slices.Contains(lssdFamilies, family) && !strings.HasSuffix(machineType, "-lssd"))
	return cmp.Or(
		unless(ssds == 0 || !lacksSSDs, "Machine type %q does not support local SSDs.", machineType),
		unless(!m.arm || !strings.HasPrefix(text(config, "imageType"), "WINDOWS"), "Windows images are not supported on Arm machine type %q.", machineType),
	)
}

// checkArchitecture refuses an update that goes between x86 and Arm.
func checkArchitecture(before, after Doc) error {
	from, _ := findMachine(text(before, "config.machineType"))
	to, _ := findMachine(text(after, "config.machineType"))
	return unless(from.arm == to.arm, "The architecture of a node pool cannot be changed.")
}

// sliceNodes returns how many nodes a multi-host TPU slice has, and 0 for any other pool.
func sliceNodes(d Doc) int64 {
	m, _ := findMachine(text(d, "config.machineType"))
	if m.tpus == 0 {
		return 0
	}
	chips := int64(1)
	for side := range strings.SplitSeq(text(d, "placementPolicy.tpuTopology"), "x") {
		length, _ := strconv.ParseInt(side, 10, 16)
		chips *= length
	}
	if chips <= m.tpus {
		return 0
	}
	return chips / m.tpus
}

// checkSliceSize refuses a size that is neither none nor all of a multi-host TPU slice.
func checkSliceSize(d Doc, count int64) error {
	nodes := sliceNodes(d)
	return unless(nodes == 0 || count == 0 || count == nodes,
		"Node count %d is not a valid size of TPU pod slice with topology %q.", count, text(d, "placementPolicy.tpuTopology"))
}
