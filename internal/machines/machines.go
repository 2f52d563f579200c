// Package machines knows what each family of Compute Engine machines can have:
// its architecture, disks, GPUs, local SSDs and TPU slices.
//
// It rules out only what is known to fail. Google adds families, disk types and
// GPU models between our releases, so one that is not in the table is let through.
package machines

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// LocalSSDs says how a machine type gets local SSDs.
type LocalSSDs uint8

// The ways to get local SSDs.
const (
	// None is for a machine type that can have no local SSD.
	None LocalSSDs = iota
	// Attachable is for a machine type whose pool chooses how many it has.
	Attachable
	// Bundled is for a machine type that comes with a fixed number.
	Bundled
	// inSomeTypes is for a family that bundles them with the types whose name says lssd.
	inSomeTypes
)

// Google's names tell which machines GKE taints, even in a family that is newer than the table.
var (
	armName = regexp.MustCompile(`^([a-z]\d+a|a4x)-`)
	gpuName = regexp.MustCompile(`^[ag]\d+x?-`)
	tpuName = regexp.MustCompile(`^(ct|tpu)\d`)

	// chipsInName finds the 8 of a3-highgpu-8g, and the 4 of ct5p-hightpu-4t.
	chipsInName = regexp.MustCompile(`-(\d{1,2})[gt](?:-|$)`)
	topology    = regexp.MustCompile(`^\d{1,4}(x\d{1,4}){1,2}$`)
)

// A Type is a machine type, such as n2-standard-4.
type Type struct {
	// Family is the name's prefix, such as n2. It is a2-ultragpu for the part of a2 that differs from the rest.
	Family string
	// Known is set if the table has the family.
	Known bool

	name  string
	facts family
}

// Of looks up a machine type by its name, in any letter case.
func Of(name string) Type {
	name = strings.ToLower(name)
	prefix, rest, _ := strings.Cut(name, "-")
	class, _, _ := strings.Cut(rest, "-")
	if prefix == "custom" {
		// The custom types of the first family have no prefix.
		prefix = "n1"
	}
	if facts, found := families[prefix+"-"+class]; found {
		return Type{Family: prefix + "-" + class, Known: true, name: name, facts: facts}
	}
	facts, found := families[prefix]
	return Type{Family: prefix, Known: found, name: name, facts: facts}
}

// Arm reports whether the processor is an Arm one, and not x86.
func (t Type) Arm() bool {
	if t.Known {
		return t.facts.arm
	}
	return armName.MatchString(t.name)
}

// BootDisks returns the disk types that a node is known to boot from.
func (t Type) BootDisks() []string { return slices.Clone(t.facts.bootDisks) }

// UsualDisk returns the disk type that most pools and volumes of a known family have.
func (t Type) UsualDisk() string {
	if slices.Contains(t.facts.bootDisks, pdBalanced) {
		return pdBalanced
	}
	return hyperdiskBalanced
}

// CanBootFrom reports whether a node may be able to have a boot disk of this type.
func (t Type) CanBootFrom(diskType string) bool {
	diskType = strings.ToLower(diskType)
	if !t.Known {
		return true
	}
	if slices.Contains(dataOnlyDisks, diskType) {
		return false
	}
	return slices.Contains(t.facts.bootDisks, diskType) || !slices.Contains(everyDisk, diskType)
}

// CanAttach reports whether a node may be able to attach a volume of this disk type.
func (t Type) CanAttach(diskType string) bool {
	diskType = strings.ToLower(diskType)
	if !t.Known || !slices.Contains(everyDisk, diskType) {
		return true
	}
	return slices.Contains(t.facts.bootDisks, diskType) || slices.Contains(t.facts.dataDisks, diskType)
}

// LocalSSDs says how a node gets local SSDs. An unknown family may take any.
func (t Type) LocalSSDs() LocalSSDs {
	switch {
	case !t.Known:
		return Attachable
	case t.facts.localSSDs != inSomeTypes:
		return t.facts.localSSDs
	case strings.Contains(t.name, "lssd"):
		return Bundled
	}
	return None
}

// GPUs returns the GPU models that a node is known to take.
func (t Type) GPUs() []string { return slices.Clone(t.facts.gpus) }

// CanHaveGPU reports whether a node may be able to have a GPU of this model.
func (t Type) CanHaveGPU(model string) bool {
	model = strings.ToLower(model)
	if !t.Known || slices.Contains(t.facts.gpus, model) {
		return true
	}
	for _, other := range families {
		if slices.Contains(other.gpus, model) {
			return false
		}
	}
	return true
}

// HasBuiltInGPUs reports whether the machine type comes with GPUs, which no pool has to ask for.
func (t Type) HasBuiltInGPUs() bool { return gpuName.MatchString(t.name) }

// BuiltInGPUs returns how many GPUs the machine type comes with, or 0 if that is none or unknown.
func (t Type) BuiltInGPUs() int64 {
	if !t.HasBuiltInGPUs() {
		return 0
	}
	cpusPerGPU := map[string]int64{"g2": 12, "g4": 48}[t.Family]
	if cpusPerGPU == 0 {
		return t.chips()
	}
	// These two families name their types after the CPUs, as in g2-standard-24 and g2-custom-24-98304.
	parts := strings.Split(t.name, "-")
	if len(parts) < 3 {
		return 0
	}
	cpus, _ := strconv.ParseInt(parts[2], 10, 64)
	if cpus%cpusPerGPU != 0 {
		return 1
	}
	return cpus / cpusPerGPU
}

// TPU reports whether the machine type comes with TPUs.
func (t Type) TPU() bool { return tpuName.MatchString(t.name) }

// SliceHosts returns the number of nodes in a multi-host TPU slice of a shape such
// as 2x2x4. It returns 0 for any other pool, a single-host one included.
func (t Type) SliceHosts(shape string) int64 {
	if !t.TPU() || t.chips() == 0 || !topology.MatchString(shape) {
		return 0
	}
	chips := int64(1)
	for side := range strings.SplitSeq(shape, "x") {
		length, _ := strconv.ParseInt(side, 10, 64) // The pattern admits only numbers that fit.
		chips *= length
	}
	if hosts := chips / t.chips(); hosts > 1 {
		return hosts
	}
	return 0
}

// chips returns the GPUs or TPU chips of one node if the name gives them, and 0 otherwise.
func (t Type) chips() int64 {
	match := chipsInName.FindStringSubmatch(t.name)
	if match == nil {
		return 0
	}
	count, _ := strconv.ParseInt(match[1], 10, 64) // The pattern admits only numbers that fit.
	return count
}
