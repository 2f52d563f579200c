package shared

import (
	"maps"
	"slices"
)

// Rollout is what an object tells the RolloutPolicies that govern it.
type Rollout struct {
	// Policies are their names.
	// +listType=atomic
	Policies []string `json:"policies"`

	// Generation is that of the spec which the rest describes. It is absent while GKE cannot be read.
	// +optional
	Generation int64 `json:"generation,omitempty"`

	// Health is Healthy, Empty, Unhealthy or Unknown.
	// +optional
	Health Health `json:"health,omitempty"`

	// HealthySince is present while the resource is healthy and, if a pool, has nodes. It is in RFC 3339.
	// +optional
	HealthySince string `json:"healthySince,omitempty"`

	// BrokenSince is present while GKE reports the resource broken.
	// +optional
	BrokenSince string `json:"brokenSince,omitempty"`

	// WaitingSince is present while a disruptive change is ahead. Slots go to whoever has waited longest.
	// +optional
	WaitingSince string `json:"waitingSince,omitempty"`

	// Nodes is a Cluster's size, while it asks for a slot.
	// +optional
	Nodes int64 `json:"nodes,omitempty"`

	// ControlPlane is the version that a Cluster's control plane allows its nodes. A pool
	// that follows its control plane has the version that it follows.
	// +optional
	ControlPlane string `json:"controlPlane,omitempty"`

	// Maintenance is present on one member in each cluster, while a policy has a freeze ahead.
	// +optional
	Maintenance *Maintenance `json:"maintenance,omitempty"`

	// Values are those of the spec's disruptive fields.
	// +optional
	// +listType=atomic
	Values []RolloutValue `json:"values,omitempty"`

	// Watches are the IDs of the values whose workloads are watched only in case a stage's soak needs that.
	// +optional
	// +listType=atomic
	Watches []string `json:"watches,omitempty"`

	// Requests are the calls that only need a slot to start.
	// +optional
	// +listType=atomic
	Requests []SlotRequest `json:"requests,omitempty"`
}

// Health is what a resource's last read means for a soak.
type Health string

// The kinds of health.
const (
	// Healthy is running and, for a pool, has running nodes.
	Healthy Health = "Healthy"
	// Empty is a pool that is meant to have no nodes, or is getting its first. It proves nothing, and breaks no soak.
	Empty Health = "Empty"
	// Unhealthy is broken, is not running, has none of the nodes that it should have, or has workloads that a change has made worse.
	Unhealthy Health = "Unhealthy"
	// HealthUnknown is a pool whose nodes could not be counted, or a resource whose watched workloads are out of sight or have begun to fail.
	HealthUnknown Health = "Unknown"
)

// Maintenance says when GKE leaves a cluster's nodes alone.
type Maintenance struct {
	// Exclusions are the cluster's maintenance exclusions that keep all upgrades of nodes out.
	// +optional
	// +listType=atomic
	Exclusions []Period `json:"exclusions,omitempty"`
}

// A Period is a span of time.
type Period struct {
	// From is its start, in RFC 3339.
	// +optional
	From string `json:"from,omitempty"`

	// Until is its end, if it has one.
	// +optional
	Until string `json:"until,omitempty"`
}

// A FailureCause says in what way a member failed at a change.
type FailureCause string

// The causes.
const (
	// CauseFailed is an operation that ended in an error.
	CauseFailed FailureCause = "Failed"
	// CauseCancelled is a roll that was cancelled or rolled back.
	CauseCancelled FailureCause = "Cancelled"
	// CauseBroke is a resource that GKE reported broken before its stage had proven the value.
	CauseBroke FailureCause = "Broke"
	// CauseRegressed is a change that has made workloads worse.
	CauseRegressed FailureCause = "Regressed"
	// CauseVanished is an object that went while its operation ran, so that nobody saw the end.
	CauseVanished FailureCause = "Vanished"
)

// A ValueState says whether a resource runs a value.
type ValueState string

// The value states.
const (
	ValuePending ValueState = "Pending"
	ValueRolling ValueState = "Rolling"
	ValueFailed  ValueState = "Failed"
	ValueDone    ValueState = "Done"
	// ValueUnknown may or may not be what the resource runs, as with a size that cannot be read.
	ValueUnknown ValueState = "Unknown"
	// ValueNotApplied is not what the resource runs, and no disruptive call is ahead for it. The object may
	// not update, or the pool has yet to grow, or GKE has upgraded past the version.
	ValueNotApplied ValueState = "NotApplied"
)

// IsUnfinished reports whether a disruptive call for the value is ahead, or under way.
func (s ValueState) IsUnfinished() bool {
	return s == ValuePending || s == ValueRolling || s == ValueFailed
}

// Evidence is what a resource's workloads have shown of a value. It is empty if the value came by no change that is watched.
type Evidence string

// The kinds of evidence.
const (
	// EvidencePending is for workloads that have yet to get through their grace.
	EvidencePending Evidence = "Pending"
	// EvidenceWell is for pods that have run on nodes with the value, and have stayed well.
	EvidenceWell Evidence = "Well"
	// EvidenceNoPods is for nodes that have run no pods but their own and GKE's.
	EvidenceNoPods Evidence = "NoPods"
	// EvidenceUnseen is for a value that came while the cluster could not be read, or while checks were off.
	EvidenceUnseen Evidence = "Unseen"
	// EvidenceAccepted is for a regression that a person has accepted.
	EvidenceAccepted Evidence = "Accepted"
)

// A RolloutValue is what the spec asks of one disruptive field.
type RolloutValue struct {
	// ID is the change's: a hash of the path and the value.
	ID string `json:"id"`
	// Path is the field's path in forProvider.
	Path string `json:"path"`
	// State is Pending, Rolling, Failed, Done, Unknown or NotApplied.
	State ValueState `json:"state"`

	// Value is shown until the state is Done.
	// +optional
	Value string `json:"value,omitempty"`

	// Since is when the state became Done, in RFC 3339.
	// +optional
	Since string `json:"since,omitempty"`

	// Previous holds the IDs that stand for what the resource ran before.
	// +optional
	// +listType=atomic
	Previous []string `json:"previous,omitempty"`

	// Returning is set if this is the value that the resource last ran, which skips the stages.
	// +optional
	Returning bool `json:"returning,omitempty"`

	// Workloads is Pending, Well, NoPods, Unseen or Accepted. It is absent if the value came by no change that is watched.
	// +optional
	Workloads Evidence `json:"workloads,omitempty"`
}

// A SlotRequest is what one disruptive call asks its RolloutPolicies to allow.
type SlotRequest struct {
	// Changes are the IDs of the changes that it makes, sorted.
	// +optional
	// +listType=atomic
	Changes []string `json:"changes,omitempty"`

	// Nodes is how many it takes out at once.
	// +optional
	Nodes int64 `json:"nodes,omitempty"`

	// Reasons are its names in budgets.
	// +optional
	// +listType=atomic
	Reasons []string `json:"reasons,omitempty"`

	// Pools holds, for a Cluster's call, how many nodes it takes out of each pool.
	// +optional
	Pools map[string]int64 `json:"pools,omitempty"`
}

// Covers reports whether allowing d allows other too. Nil covers nothing.
func (d *SlotRequest) Covers(other SlotRequest) bool {
	if d == nil {
		return false
	}
	both := d.And(other)
	coversNodes := both.Nodes == d.Nodes && maps.Equal(both.Pools, d.Pools)
	return coversNodes && len(both.Changes) == len(d.Changes) && len(both.Reasons) == len(d.Reasons)
}

// And returns the request of a call that does the work of both.
func (d SlotRequest) And(other SlotRequest) SlotRequest {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	both := SlotRequest{Changes: union(d.Changes, other.Changes), Nodes: max(d.Nodes, other.Nodes), Reasons: union(d.Reasons, other.Reasons)}
	if len(d.Pools)+len(other.Pools) == 0 {
		return both
	}
	both.Pools = map[string]int64{}
	maps.Copy(both.Pools, d.Pools)
	for pool, nodes := range other.Pools {
		both.Pools[pool] = max(both.Pools[pool], nodes)
	}
	return both
}
