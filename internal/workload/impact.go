package workload

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// An Effect is what a change does to a workload.
type Effect string

// The effects, gravest first.
const (
	// Stranded means that pods which run now could run nowhere, in whatever order they are placed.
	Stranded Effect = "Stranded"
	// Blocked means that a PodDisruptionBudget can never allow the eviction.
	Blocked Effect = "Blocked"
	// Awaited means that a PodDisruptionBudget refuses the eviction, and the provider's own drain waits for as long as it takes.
	Awaited Effect = "Awaited"
	// Interrupted means that the workload is down for a while, or loses work.
	Interrupted Effect = "Interrupted"
	// Uncertain means that pods may or may not find a node.
	Uncertain Effect = "Uncertain"
)

// Effects returns the effects, gravest first.
func Effects() []Effect { return []Effect{Stranded, Blocked, Awaited, Interrupted, Uncertain} }

// Holds reports whether a change with this effect waits for a person to accept it.
func (e Effect) Holds() bool { return e == Stranded || e == Blocked }

// An Impact is one effect of a change on one workload.
type Impact struct {
	Workload Workload
	// Rivals is set if several workloads compete for room that is certainly too
	// little. The scheduler's order then decides which of them lose, and Pods
	// counts over Workload and its Rivals together. Why names them.
	Rivals []Workload
	// Pods is how many pods are affected. For Stranded it is the least that will be.
	Pods   int
	Effect Effect
	// Latent is set if the change evicts none of these pods, as with a removed
	// label or a NoSchedule taint. The effect shows when they are next created.
	Latent bool
	// Why is such as "needs 3 CPUs, and a node would have 1.93 free".
	Why string
	// Cure is the smallest remedy that was found, such as "e2-standard-4 would fit". It may be empty.
	Cure string
	// Pools are the pools whose changes cause it, sorted, by their names before the change.
	Pools []string
}

// Workloads returns the workload and its rivals.
func (i Impact) Workloads() []Workload { return append([]Workload{i.Workload}, i.Rivals...) }

// CausedBy returns the impacts in which a pool has a part.
func CausedBy(impacts []Impact, pool string) []Impact {
	return slices.DeleteFunc(slices.Clone(impacts), func(i Impact) bool { return !slices.Contains(i.Pools, pool) })
}

// Options adjust Fit.
type Options struct {
	// Ignore has the pods to say nothing about. They still take room.
	Ignore []Ignore
	// AutoProvisioning is set if GKE may create pools in the cluster by itself.
	AutoProvisioning bool
}

// An Ignore matches the pods that meet all it sets. One that sets nothing matches none.
type Ignore struct {
	Namespace string
	Selector  labels.Selector
}

// Ignores reports whether the options leave a group out.
func (o Options) Ignores(group *PodGroup) bool {
	return slices.ContainsFunc(o.Ignore, func(rule Ignore) bool {
		inNamespace := rule.Namespace == "" || rule.Namespace == group.Workload.Namespace
		if rule.Selector == nil {
			return rule.Namespace != "" && inNamespace
		}
		return inNamespace && rule.Selector.Matches(labels.Set(group.Labels))
	})
}
