package shared

import "k8s.io/apimachinery/pkg/api/resource"

// Status is what the provider reports on both kinds, beside atProvider.
type Status struct {
	// Operation is the GKE operation that is running, if any.
	// +optional
	Operation *Operation `json:"operation,omitempty"`

	// Roll is present from the start of a roll until all nodes agree again.
	// +optional
	Roll *Roll `json:"roll,omitempty"`

	// Upgrade is what GKE says of the version. It can be a day old.
	// +optional
	Upgrade *Upgrade `json:"upgrade,omitempty"`

	// Drift lists how GKE differs from forProvider.
	// +optional
	Drift *Drift `json:"drift,omitempty"`

	// Rollout is present while a RolloutPolicy governs the object.
	// +optional
	Rollout *Rollout `json:"rollout,omitempty"`

	// Workloads says whether the provider can see the cluster's Nodes and pods.
	// +optional
	Workloads *WorkloadsStatus `json:"workloads,omitempty"`

	// Impact lists what a pending change would do to workloads, gravest first. It
	// has at most 20 entries.
	// +optional
	// +listType=atomic
	Impact []Impact `json:"impact,omitempty"`

	// Findings list for programs what the conditions' messages say to people.
	// +optional
	// +listType=atomic
	Findings []Finding `json:"findings,omitempty"`

	// History lists what has happened to the object and its resource, oldest first.
	// It has at most 20 entries.
	// +optional
	// +listType=atomic
	History []HistoryEntry `json:"history,omitempty"`

	// Records is the provider's copy of its own annotations, from which it puts
	// them back after a kubectl replace.
	// +optional
	Records map[string]string `json:"records,omitempty"`
}

// A Finding is one thing that the provider has to say about an object.
type Finding struct {
	// Severity is Note, Waiting, Retrying or Stalled.
	Severity string `json:"severity"`

	// Reason says in one word what was found.
	Reason string `json:"reason"`

	// Field is the path in forProvider that it is about; of several, the first.
	// +optional
	Field string `json:"field,omitempty"`

	// Until is when a wait ends, in RFC 3339, if that is known.
	// +optional
	Until string `json:"until,omitempty"`

	// Accept is present if a person may overrule the hold. It is the token to put
	// in the annotation provider-gke/accept.
	// +optional
	Accept string `json:"accept,omitempty"`
}

// PoolStatus is what the provider reports on a NodePool, beside atProvider.
type PoolStatus struct {
	Status `json:",inline"`

	// PoolName is the pool's name in GKE. It differs from the external name
	// once the pool has been replaced.
	// +optional
	PoolName string `json:"poolName,omitempty"`

	// Capacity is how big the pool is and may become.
	// +optional
	Capacity *Capacity `json:"capacity,omitempty"`

	// Disruption shows what the budgets allow now.
	// +optional
	Disruption *DisruptionStatus `json:"disruption,omitempty"`

	// Replacement is present while the pool is being replaced.
	// +optional
	Replacement *ReplacementStatus `json:"replacement,omitempty"`

	// LastObserved is an adopted pool as GKE last showed it, in GKE's JSON. The
	// pool is built again from this if it vanishes.
	// +optional
	LastObserved string `json:"lastObserved,omitempty"`
}

// An Operation is a piece of work that GKE is doing.
type Operation struct {
	// Name identifies the operation in GKE.
	Name string `json:"name"`

	// Type is GKE's kind of operation, such as UPGRADE_NODES.
	// +optional
	Type string `json:"type,omitempty"`

	// Progress counts finished nodes or names the blue-green phase.
	// +optional
	Progress string `json:"progress,omitempty"`

	// StartedAt is when GKE began it, in RFC 3339.
	// +optional
	StartedAt string `json:"startedAt,omitempty"`
}

// Drift is the difference between GKE and forProvider.
type Drift struct {
	// Nodes counts the nodes that do not yet run what the spec asks. Absent for
	// a Cluster, and when the pool's size is unknown.
	// +optional
	Nodes *int64 `json:"nodes,omitempty"`

	// Fields are the differences, sorted by path.
	// +optional
	// +listType=atomic
	Fields []DriftedField `json:"fields,omitempty"`

	// OmittedFields counts the differences that were cut from the list.
	// +optional
	OmittedFields int64 `json:"omittedFields,omitempty"`
}

// A DriftedField is one difference.
type DriftedField struct {
	// Path is the field's path in forProvider.
	Path string `json:"path"`

	// Wanted is the manifest's value.
	Wanted string `json:"wanted"`

	// Live is GKE's value.
	Live string `json:"live"`

	// Effect is InPlace, EvictsPods, RollsNodes or Replace.
	Effect string `json:"effect"`

	// Reason is the name under which disruption budgets match the change.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Origin is Manifest if an edit caused the difference, and GKE if a change
	// made there did. Absent when that cannot be known.
	// +optional
	Origin string `json:"origin,omitempty"`
}

// SizeOwner is who decides how many nodes a pool has.
type SizeOwner string

// The size owners.
const (
	SizeOwnerAutoscaler SizeOwner = "Autoscaler"
	SizeOwnerSpec       SizeOwner = "Spec"
	SizeOwnerNone       SizeOwner = "None"
)

// Capacity is a pool's size over all zones. What is unknown is absent, never 0.
type Capacity struct {
	// SizeOwner is Autoscaler, Spec or None.
	SizeOwner SizeOwner `json:"sizeOwner"`

	// Nodes is the sum of the instance groups' target sizes. During a blue-green
	// upgrade it counts the larger set of nodes in each zone.
	// +optional
	Nodes *int64 `json:"nodes,omitempty"`

	// RunningNodes counts the machines that are up.
	// +optional
	RunningNodes *int64 `json:"runningNodes,omitempty"`

	// ReadyNodes counts the Nodes that are Ready. Absent if the cluster's API cannot be read.
	// +optional
	ReadyNodes *int64 `json:"readyNodes,omitempty"`

	// GPUs is the accelerators of all nodes. Absent for a pool that has none.
	// +optional
	GPUs *int64 `json:"gpus,omitempty"`

	// MinNodes is the autoscaler's lower limit.
	// +optional
	MinNodes *int64 `json:"minNodes,omitempty"`

	// MaxNodes is the autoscaler's upper limit.
	// +optional
	MaxNodes *int64 `json:"maxNodes,omitempty"`

	// CPU is the vCPUs of all nodes, as machines rather than as allocatable.
	// +optional
	CPU *resource.Quantity `json:"cpu,omitempty"`

	// MaxCPU is the vCPUs at the upper limit.
	// +optional
	MaxCPU *resource.Quantity `json:"maxCpu,omitempty"`

	// Memory is the memory of all nodes, as machines rather than as allocatable.
	// +optional
	Memory *resource.Quantity `json:"memory,omitempty"`

	// MaxMemory is the memory at the upper limit.
	// +optional
	MaxMemory *resource.Quantity `json:"maxMemory,omitempty"`

	// Zones holds the size in each zone.
	// +optional
	// +listType=atomic
	Zones []ZoneCapacity `json:"zones,omitempty"`

	// Message says why a figure is unknown, or why nodes are missing.
	// +optional
	Message string `json:"message,omitempty"`

	// Display holds the figures as kubectl get shows them.
	Display CapacityDisplay `json:"display"`
}

// ZoneCapacity is a pool's size in one zone.
type ZoneCapacity struct {
	// Zone is the zone's name.
	Zone string `json:"zone"`

	// Nodes is the target size there.
	Nodes int64 `json:"nodes"`
}

// CapacityDisplay holds figures for people, such as "6 / 24 (25%)".
type CapacityDisplay struct {
	// Nodes is the NODES column.
	Nodes string `json:"nodes"`

	// CPU is the CPU column.
	CPU string `json:"cpu"`

	// Memory is the MEMORY column.
	Memory string `json:"memory"`
}
