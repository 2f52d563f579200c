package shared

import "slices"

// Rollout is what an object tells the RolloutPolicies that govern it.
type Rollout struct {
	// Policies are their names.
	// +listType=atomic
	Policies []string `json:"policies"`

	// Generation is that of the spec which the rest describes. It is absent while GKE cannot be read.
	// +optional
	Generation int64 `json:"generation,omitempty"`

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

	// Values are those of the spec's disruptive fields.
	// +optional
	// +listType=atomic
	Values []RolloutValue `json:"values,omitempty"`

	// Requests are the calls that only need a slot to start.
	// +optional
	// +listType=atomic
	Requests []SlotRequest `json:"requests,omitempty"`
}

// A ValueState says whether a resource runs a value.
type ValueState string

// The value states.
const (
	ValuePending ValueState = "Pending"
	ValueRolling ValueState = "Rolling"
	ValueFailed  ValueState = "Failed"
	ValueDone    ValueState = "Done"
)

// A RolloutValue is what the spec asks of one disruptive field.
type RolloutValue struct {
	// ID is the change's: a hash of the path and the value.
	ID string `json:"id"`
	// Path is the field's path in forProvider.
	Path string `json:"path"`
	// State is Pending, Rolling, Failed or Done.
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
}

// Covers reports whether allowing d allows other too. Nil covers nothing.
func (d *SlotRequest) Covers(other SlotRequest) bool {
	if d == nil {
		return false
	}
	both := d.And(other)
	return both.Nodes == d.Nodes && len(both.Changes) == len(d.Changes) && len(both.Reasons) == len(d.Reasons)
}

// And returns the request of a call that does the work of both.
func (d SlotRequest) And(other SlotRequest) SlotRequest {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	return SlotRequest{Changes: union(d.Changes, other.Changes), Nodes: max(d.Nodes, other.Nodes), Reasons: union(d.Reasons, other.Reasons)}
}
