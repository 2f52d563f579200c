package shared

// ReplacePolicy says what to do about a field that GKE cannot change.
// +kubebuilder:validation:Enum=Never;CreateBeforeDelete
type ReplacePolicy string

// The replace policies.
const (
	ReplaceNever              ReplacePolicy = "Never"
	ReplaceCreateBeforeDelete ReplacePolicy = "CreateBeforeDelete"
)

// RollBy says who rebuilds a pool's nodes for a change that needs that.
// +kubebuilder:validation:Enum=GKE;Replacement
type RollBy string

// The ways to roll.
const (
	RollByGKE         RollBy = "GKE"
	RollByReplacement RollBy = "Replacement"
)

// Disruption limits when and how the provider may take nodes away.
type Disruption struct {
	// ReplacePolicy says what happens when a field that GKE cannot change is
	// edited. Never, the default, reports it. CreateBeforeDelete builds a new
	// pool, then deletes the old one.
	// +optional
	ReplacePolicy ReplacePolicy `json:"replacePolicy,omitempty"`

	// RollBy says how a change that rebuilds nodes is made. With GKE, the default,
	// GKE rolls the pool as upgradeSettings say. Replacement builds a new pool, and
	// moves the pods to it. That can be undone until the old pool is deleted.
	// +optional
	RollBy RollBy `json:"rollBy,omitempty"`

	// DeletionProtection keeps the pool running when the object is deleted. It
	// does not stop a replacement. Unset, it follows the provider's flag
	// --protect-node-pools.
	// +optional
	DeletionProtection *bool `json:"deletionProtection,omitempty"`

	// MaxRollAttempts is how often a roll may fail before it halts. The default is
	// 3, and 0 is no limit. An attempt that could get no machine, and took no node
	// out, does not count.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MaxRollAttempts *int64 `json:"maxRollAttempts,omitempty"`

	// FollowControlPlane keeps the nodes at the control plane's version. It
	// excludes forProvider.version.
	// +optional
	FollowControlPlane bool `json:"followControlPlane,omitempty"`

	// Budgets cap how many nodes a change may take out at once. The most
	// restrictive one that applies wins. Without any, nothing is held.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	Budgets []Budget `json:"budgets,omitempty"`

	// Workloads says how a change is checked against the pods that it would move.
	// +optional
	Workloads *Workloads `json:"workloads,omitempty"`
}

// ClusterDisruption limits when a Cluster's edits may take nodes away.
type ClusterDisruption struct {
	// MaxRollAttempts is how often an edit that rebuilds nodes may fail before it
	// halts. The default is 3, and 0 is no limit.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MaxRollAttempts *int64 `json:"maxRollAttempts,omitempty"`

	// Budgets cap how many of the cluster's nodes a change may take out at once.
	// The budgets of each NodePool that the change touches apply too.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	Budgets []Budget `json:"budgets,omitempty"`

	// Workloads says how a change is checked against the pods that it would move.
	// +optional
	Workloads *Workloads `json:"workloads,omitempty"`
}

// A Budget caps disruption for some reasons, always, on a schedule or between two dates.
type Budget struct {
	// Nodes is a count, or a percentage of live nodes that is rounded up.
	Nodes string `json:"nodes"`

	// Reasons are the kinds of change that this budget limits; all, if empty.
	// +optional
	// +listType=atomic
	Reasons []string `json:"reasons,omitempty"`

	// Schedule is a five-field cron expression for when the budget starts to
	// apply. It needs a duration.
	// +optional
	Schedule string `json:"schedule,omitempty"`

	// Duration is how long the budget applies after each start, such as 8h.
	// +optional
	Duration string `json:"duration,omitempty"`

	// From is when the budget begins to apply: a time in RFC 3339, or a date
	// such as "2027-12-20" for the start of that day.
	// +optional
	From string `json:"from,omitempty"`

	// Until is when the budget ends: a time in RFC 3339, or a date for the end
	// of that day.
	// +optional
	Until string `json:"until,omitempty"`

	// TimeZone is the IANA zone of the schedule and the dates. The default is UTC.
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}

// DisruptionStatus shows what the budgets allow now.
type DisruptionStatus struct {
	// Allowed is how many nodes a change may take out at once: the pending
	// change if there is one, else any. Absent when no budget applies.
	// +optional
	Allowed *int64 `json:"allowed,omitempty"`

	// Current is how many nodes our running operation may take out at once.
	Current int64 `json:"current"`

	// HeldUntil is when a held change can start, in RFC 3339. Absent if none is
	// held, or if waiting will not release it.
	// +optional
	HeldUntil string `json:"heldUntil,omitempty"`
}

// ReplacementStatus shows how far a replacement has come.
type ReplacementStatus struct {
	// Step is CreatingSuccessor, WaitingForSuccessor, WaitingForBudget,
	// WaitingForWorkloads, Draining, Watching, DeletingPredecessor,
	// DrainingSuccessor, DeletingSuccessor, Cancelled, RolledBack or Stopped.
	Step string `json:"step"`

	// Successor is the name in GKE of the pool that takes over.
	// +optional
	Successor string `json:"successor,omitempty"`

	// DrainedBy is Provider or GKE. GKE cordons every node at once, and respects
	// PodDisruptionBudgets for one hour.
	// +optional
	DrainedBy Drainer `json:"drainedBy,omitempty"`

	// ID is the value for the annotations that cancel, resume or roll back the
	// replacement. It changes with each order, and is absent if none can be obeyed.
	// +optional
	ID string `json:"id,omitempty"`

	// PodsLeft counts the pods that have yet to leave the pool that is being drained.
	// +optional
	PodsLeft *int64 `json:"podsLeft,omitempty"`

	// CordonedNodes counts the Nodes that the provider keeps new pods off, with a
	// taint or a cordon.
	// +optional
	CordonedNodes int64 `json:"cordonedNodes,omitempty"`

	// WaitingFor names what keeps the next pod from moving.
	// +optional
	WaitingFor string `json:"waitingFor,omitempty"`
}

// A Drainer is who moves the pods off a pool that is to go.
type Drainer string

// The drainers.
const (
	DrainedByProvider Drainer = "Provider"
	DrainedByGKE      Drainer = "GKE"
)

// The steps of a replacement.
const (
	StepCreatingSuccessor   = "CreatingSuccessor"
	StepWaitingForSuccessor = "WaitingForSuccessor"
	StepWaitingForBudget    = "WaitingForBudget"
	StepWaitingForWorkloads = "WaitingForWorkloads"
	StepDraining            = "Draining"
	StepWatching            = "Watching"
	StepDeletingPredecessor = "DeletingPredecessor"
	StepDrainingSuccessor   = "DrainingSuccessor"
	StepDeletingSuccessor   = "DeletingSuccessor"
	StepCancelled           = "Cancelled"
	StepRolledBack          = "RolledBack"
	StepStopped             = "Stopped"
)
