package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/apis/shared"
)

// A State says in one word how a change, or a policy, stands.
type State string

// The states. Only a change is Complete, and only a policy Idle, Frozen or Invalid.
const (
	Invalid          State = "Invalid"
	Halted           State = "Halted"
	Stalled          State = "Stalled"
	Paused           State = "Paused"
	Frozen           State = "Frozen"
	AwaitingApproval State = "AwaitingApproval"
	Rolling          State = "Rolling"
	Soaking          State = "Soaking"
	Waiting          State = "Waiting"
	Complete         State = "Complete"
	Idle             State = "Idle"
)

// RolloutPolicyStatus shows the changes that are under way, and holds the slots, the halts and the proofs.
type RolloutPolicyStatus struct {
	// ObservedGeneration is the generation of the spec that this describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions hold Ready, and Stalled while the spec cannot be applied or policies wait for each other.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// State is Invalid, Paused, Frozen, Idle, or that of the change which most needs attention.
	// +optional
	State State `json:"state,omitempty"`

	// Progress describes that change in a line.
	// +optional
	Progress string `json:"progress,omitempty"`

	// Members counts the objects that the policy governs.
	// +optional
	Members int64 `json:"members"`

	// Rolling counts the objects that hold a slot.
	// +optional
	Rolling int64 `json:"rolling"`

	// Waiting counts the other members that have a disruptive change ahead.
	// +optional
	Waiting int64 `json:"waiting"`

	// Stages count the members of each stage.
	// +optional
	// +listType=atomic
	Stages []StageStatus `json:"stages,omitempty"`

	// Changes are those under way, the most pressing first, and the last few that are complete.
	// +optional
	// +listType=atomic
	Changes []Change `json:"changes,omitempty"`

	// OmittedChanges counts those under way that were cut from the list. They are governed all the same.
	// +optional
	OmittedChanges int64 `json:"omittedChanges,omitempty"`

	// History lists the changes that finished or were halted, and the approvals, pauses
	// and stops, oldest first. It has at most 20 entries.
	// +optional
	// +listType=atomic
	History []shared.HistoryEntry `json:"history,omitempty"`

	// Noted is the provider's record of what in the spec the history has told of already.
	// +optional
	// +listType=atomic
	Noted []string `json:"noted,omitempty"`

	// Halts are the provider's record of the changes that a member has failed at.
	// +optional
	// +listType=atomic
	Halts []Halt `json:"halts,omitempty"`

	// Proofs are the provider's record of how long each stage has been seen to run each change.
	// +optional
	// +listType=atomic
	Proofs []Proof `json:"proofs,omitempty"`

	// Slots are the provider's record of who may disrupt nodes now.
	// +optional
	// +listType=atomic
	Slots []Slot `json:"slots,omitempty"`

	// Warnings tell of parts of the spec that have no effect, of slots that cannot be
	// freed, and of a freeze that GKE knows nothing of.
	// +optional
	// +listType=atomic
	Warnings []string `json:"warnings,omitempty"`
}

// StageStatus counts one stage's members.
type StageStatus struct {
	// Name is the stage's.
	Name string `json:"name"`
	// Members counts its objects.
	Members int64 `json:"members"`
	// Rolling counts those that hold a slot.
	Rolling int64 `json:"rolling"`
	// Waiting counts the others that have a disruptive change ahead.
	Waiting int64 `json:"waiting"`
}

// A Change is one disruptive field's path and target value.
type Change struct {
	// ID is a hash of the path and the value.
	ID string `json:"id"`
	// Path is the field's path in forProvider.
	Path string `json:"path"`
	// Value is the target, cut if it is long.
	Value string `json:"value"`
	// State is Halted, Stalled, Paused, AwaitingApproval, Rolling, Soaking, Waiting or Complete.
	State State `json:"state"`

	// Stage is the one that the state is about.
	// +optional
	Stage string `json:"stage,omitempty"`

	// Reached is the last stage in which a member has started on the change.
	// +optional
	Reached string `json:"reached,omitempty"`

	// Message says what the change waits for.
	// +optional
	Message string `json:"message,omitempty"`

	// Until is when a soak or a budget's hold ends, in RFC 3339.
	// +optional
	Until string `json:"until,omitempty"`

	// SameCall holds the IDs of other changes that GKE takes in one call with this one.
	// +optional
	// +listType=atomic
	SameCall []string `json:"sameCall,omitempty"`

	// NeedsSkip names the earlier stages that cannot prove the value as they are, and
	// that only an approval's skip would waive.
	// +optional
	// +listType=atomic
	NeedsSkip []string `json:"needsSkip,omitempty"`

	// Blind says which stages have run the value with nothing learnt of workloads, and why.
	// +optional
	Blind string `json:"blind,omitempty"`

	// Done counts the members that run the value.
	Done int64 `json:"done"`
	// Rolling counts those that are taking it.
	Rolling int64 `json:"rolling"`
	// Waiting counts those that have yet to.
	Waiting int64 `json:"waiting"`
	// Failed counts those that failed at it, or broke while it soaked.
	Failed int64 `json:"failed"`
}

// A SlotState says how far a slot's holder has come.
type SlotState string

// The slot states.
const (
	// Granted may still be taken back.
	Granted SlotState = "Granted"
	// Running lasts until the holder's operation has ended.
	Running SlotState = "Running"
	// Kept is between two steps of a replacement.
	Kept SlotState = "Kept"
)

// A Slot is the permission for one member to disrupt nodes.
type Slot struct {
	Holder             `json:",inline"`
	shared.SlotRequest `json:",inline"`

	// Cluster is the full name of the holder's GKE cluster.
	// +optional
	Cluster string `json:"cluster,omitempty"`

	// Resource is the full name of the holder's pool or cluster.
	// +optional
	Resource string `json:"resource,omitempty"`

	// State is Granted, Running or Kept.
	State SlotState `json:"state"`

	// Replacing is set if the holder is part-way through a replacement.
	// +optional
	Replacing bool `json:"replacing,omitempty"`
}

// A Holder identifies a NodePool or a Cluster.
type Holder struct {
	// Kind is NodePool or Cluster.
	Kind string `json:"kind"`

	// Namespace is absent for a cluster-scoped object.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Name is the object's.
	Name string `json:"name"`
	// UID is the object's.
	UID string `json:"uid"`
}

// String names the object in a message.
func (h Holder) String() string {
	if h.Namespace == "" {
		return h.Kind + " " + h.Name
	}
	return h.Kind + " " + h.Namespace + "/" + h.Name
}
