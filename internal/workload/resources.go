package workload

import (
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// ResourceGPU is the resource by which a node offers GPUs.
const ResourceGPU corev1.ResourceName = "nvidia.com/gpu"

// Resources is what a node offers or a pod requests.
type Resources struct {
	MilliCPU int64
	// Memory and Storage, which is ephemeral storage, are in bytes.
	Memory, Storage int64
	Pods            int64
	// Extended has all other resources, such as GPUs. Copies share the map, so it is never modified.
	Extended map[corev1.ResourceName]int64
}

func resourcesOf(list corev1.ResourceList) Resources {
	var r Resources
	for name, quantity := range list {
		switch {
		case name == corev1.ResourceCPU:
			r.MilliCPU = quantity.MilliValue()
		case name == corev1.ResourceMemory:
			r.Memory = quantity.Value()
		case name == corev1.ResourceEphemeralStorage:
			r.Storage = quantity.Value()
		case name == corev1.ResourcePods:
			r.Pods = quantity.Value()
		case !quantity.IsZero():
			r = r.with(name, quantity.Value())
		}
	}
	return r
}

// Of returns the amount of one resource. CPU is in thousandths.
func (r Resources) Of(name corev1.ResourceName) int64 {
	switch name { //nolint:exhaustive // Every other resource is an extended one.
	case corev1.ResourceCPU:
		return r.MilliCPU
	case corev1.ResourceMemory:
		return r.Memory
	case corev1.ResourceEphemeralStorage:
		return r.Storage
	case corev1.ResourcePods:
		return r.Pods
	}
	return r.Extended[name]
}

// with returns a copy that has an amount of an extended resource.
func (r Resources) with(name corev1.ResourceName, amount int64) Resources {
	extended := make(map[corev1.ResourceName]int64, len(r.Extended)+1)
	maps.Copy(extended, r.Extended)
	extended[name] = amount
	r.Extended = extended
	return r
}

// names returns the resources of which there is more than none, in a fixed order.
func (r Resources) names() []corev1.ResourceName {
	all := slices.Sorted(maps.Keys(r.Extended))
	all = append(all, corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage, corev1.ResourcePods)
	return slices.DeleteFunc(all, func(name corev1.ResourceName) bool { return r.Of(name) <= 0 })
}

// combine applies an operation to each resource of two sets.
func (r Resources) combine(other Resources, operation func(a, b int64) int64) Resources {
	result := Resources{
		MilliCPU: operation(r.MilliCPU, other.MilliCPU),
		Memory:   operation(r.Memory, other.Memory),
		Storage:  operation(r.Storage, other.Storage),
		Pods:     operation(r.Pods, other.Pods),
	}
	if len(r.Extended) == 0 && len(other.Extended) == 0 {
		return result
	}
	result.Extended = map[corev1.ResourceName]int64{}
	for name, amount := range r.Extended {
		result.Extended[name] = operation(amount, other.Extended[name])
	}
	for name, amount := range other.Extended {
		result.Extended[name] = operation(r.Extended[name], amount)
	}
	return result
}

func (r Resources) minus(other Resources) Resources {
	return r.combine(other, func(a, b int64) int64 { return a - b })
}

func (r Resources) lower(other Resources) Resources {
	return r.combine(other, func(a, b int64) int64 { return min(a, b) })
}

func (r Resources) higher(other Resources) Resources {
	return r.combine(other, func(a, b int64) int64 { return max(a, b) })
}

// add adds to a sum whose Extended is not shared.
func (r *Resources) add(other Resources) {
	r.MilliCPU += other.MilliCPU
	r.Memory += other.Memory
	r.Storage += other.Storage
	r.Pods += other.Pods
	for name, amount := range other.Extended {
		if r.Extended == nil {
			r.Extended = map[corev1.ResourceName]int64{}
		}
		r.Extended[name] += amount
	}
}

// An exclusive resource stands for something that only one pod of a node can
// have, such as a host port. Every node has one of each without listing it.
const (
	exclusivePrefix = "exclusive "
	portPrefix      = exclusivePrefix + "port "
	apartPrefix     = exclusivePrefix + "anti-affinity "
)

// free returns how much of a resource a node with this room has left.
func (r Resources) free(name corev1.ResourceName) int64 {
	if strings.HasPrefix(string(name), exclusivePrefix) {
		return 1 + r.Extended[name]
	}
	return r.Of(name)
}

// holds returns how many pods fit in this room. The names are those of the requests.
func (r Resources) holds(requests Resources, names []corev1.ResourceName) int64 {
	pods := int64(math.MaxInt64)
	for _, name := range names {
		pods = min(pods, r.free(name)/requests.Of(name))
	}
	return max(pods, 0)
}

// covers reports whether this room is enough for the requests.
func (r Resources) covers(requests Resources) bool { return r.holds(requests, requests.names()) > 0 }

// A span is an amount that is only known to lie between two bounds. Fit calls
// a pod safe by the least, and stranded by the most.
type span struct{ least, most Resources }

func (s span) widen(other span) span {
	return span{least: s.least.lower(other.least), most: s.most.higher(other.most)}
}
