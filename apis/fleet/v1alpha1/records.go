package v1alpha1

import "github.com/providergke/provider-gke/apis/shared"

// A HaltState says whether a halt stands.
type HaltState string

// The states of a halt.
const (
	// HaltStands lets no other member start on the change.
	HaltStands HaltState = "Halted"
	// HaltResumed has been ended by a person. It is kept while members still report its failures.
	HaltResumed HaltState = "Resumed"
)

// A Halt records that members have failed at a change.
type Halt struct {
	// Change is the change's id.
	Change string `json:"change"`

	// Path is the field's path in forProvider.
	// +optional
	Path string `json:"path,omitempty"`

	// Value is the target, cut if it is long.
	// +optional
	Value string `json:"value,omitempty"`

	// State is Halted or Resumed.
	State HaltState `json:"state"`

	// HaltedAt is when the last of these members was found to have failed, in RFC 3339.
	// An entry of spec.resumed must repeat it.
	HaltedAt string `json:"haltedAt"`

	// Failures say who failed, when and why.
	// +optional
	// +listType=atomic
	Failures []Failure `json:"failures,omitempty"`

	// OmittedUntil is present if more members have failed than are listed. It is when the last of them did.
	// +optional
	OmittedUntil string `json:"omittedUntil,omitempty"`
}

// A Failure is one member's latest failure at a change.
type Failure struct {
	Holder `json:",inline"`

	// Resource is the full name of the member's pool or cluster.
	// +optional
	Resource string `json:"resource,omitempty"`

	// Stage is the member's.
	// +optional
	Stage string `json:"stage,omitempty"`

	// At is when the provider saw the failure, in RFC 3339.
	// +optional
	At string `json:"at,omitempty"`

	// Cause is Failed, Cancelled, Regressed, Broke or Vanished.
	Cause shared.FailureCause `json:"cause"`

	// Message is GKE's, or names the workload that has regressed. It is cut if it is long.
	// +optional
	Message string `json:"message,omitempty"`
}

// A Proof records how far the stages have soaked one change.
type Proof struct {
	// Change is the change's id.
	Change string `json:"change"`

	// BeganAt is when a member first had the change ahead of it, in RFC 3339.
	// +optional
	BeganAt string `json:"beganAt,omitempty"`

	// Stages are those whose soak has begun.
	// +optional
	// +listType=atomic
	Stages []StageProof `json:"stages,omitempty"`
}

// A ProofState says how far one stage has got with one change.
type ProofState string

// The states of a stage's proof. Unproven is never stored.
const (
	StageUnproven ProofState = "Unproven"
	StageSoaking  ProofState = "Soaking"
	StageProven   ProofState = "Proven"
)

// A StageProof is a span in which all the stage's members that have a value were seen to be healthy.
type StageProof struct {
	// Name is the stage's.
	Name string `json:"name"`
	// State is Soaking or Proven.
	State ProofState `json:"state"`
	// Since is when the span began, in RFC 3339.
	Since string `json:"since"`
	// WatchedUntil is how far it reaches, in RFC 3339. It is empty once the soak has been interrupted.
	WatchedUntil string `json:"watchedUntil"`

	// Blind is present if the span says nothing of workloads. It is Unseen, Unwatched, NoPods or Accepted.
	// +optional
	Blind Blindness `json:"blind,omitempty"`
}

// A Blindness says why a stage's proof says nothing of workloads.
type Blindness string

// The kinds of blindness.
const (
	// BlindUnseen is for a member that took the value while its cluster could not be read, or its checks were off.
	BlindUnseen Blindness = "Unseen"
	// BlindUnwatched is for members that came by the value in some other way than a watched change, as by being created with it.
	BlindUnwatched Blindness = "Unwatched"
	// BlindNoPods is for members that ran no pods.
	BlindNoPods Blindness = "NoPods"
	// BlindAccepted is for a member whose regression a person has accepted.
	BlindAccepted Blindness = "Accepted"
)
