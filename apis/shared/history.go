package shared

// A HistoryAction says what a history entry is about.
type HistoryAction string

// What the provider asks of GKE.
const (
	ActionCreate   HistoryAction = "Create"
	ActionUpdate   HistoryAction = "Update"
	ActionDelete   HistoryAction = "Delete"
	ActionCancel   HistoryAction = "Cancel"
	ActionRollback HistoryAction = "Rollback"
	ActionEndSoak  HistoryAction = "EndSoak"
)

// What else happens to a NodePool or a Cluster.
const (
	ActionDrain HistoryAction = "Drain"
	// ActionResume is an order to go on with a replacement.
	ActionResume HistoryAction = "Resume"
	// ActionAccept is a hold that a person has overruled.
	ActionAccept     HistoryAction = "Accept"
	ActionRegression HistoryAction = "Regression"
	ActionAdopt      HistoryAction = "Adopt"
	// ActionTakeOver follows the entries that the object has inherited from a deleted one.
	ActionTakeOver HistoryAction = "TakeOver"
	// ActionRelease is the object's last entry, and is only in the log.
	ActionRelease HistoryAction = "Release"
	// ActionChangeInGKE is anything that GKE, or someone other than this object, did to the resource.
	ActionChangeInGKE HistoryAction = "ChangeInGKE"
)

// What happens to a RolloutPolicy, or to a stop.
const (
	ActionRollout HistoryAction = "Rollout"
	ActionApprove HistoryAction = "Approve"
	ActionPause   HistoryAction = "Pause"
	ActionStop    HistoryAction = "Stop"
)

// A HistoryOutcome says how far an action has got.
type HistoryOutcome string

// The outcomes.
const (
	// OutcomeRequested is for a request whose end has no entry of its own.
	OutcomeRequested HistoryOutcome = "Requested"
	OutcomeRefused   HistoryOutcome = "Refused"
	OutcomeStarted   HistoryOutcome = "Started"
	OutcomeSucceeded HistoryOutcome = "Succeeded"
	OutcomeFailed    HistoryOutcome = "Failed"
	OutcomeCancelled HistoryOutcome = "Cancelled"
	// OutcomeUnknown is for a write of which GKE has no trace.
	OutcomeUnknown HistoryOutcome = "Unknown"
	OutcomeHalted  HistoryOutcome = "Halted"
	// OutcomeLifted is for a halt, a pause or a stop that has ended.
	OutcomeLifted HistoryOutcome = "Lifted"
	// OutcomeSeen is for what the provider only observes.
	OutcomeSeen HistoryOutcome = "Seen"
)

// A HistoryEntry is one thing that happened.
type HistoryEntry struct {
	// Number counts the object's entries. A gap shows that some were dropped.
	Number int64 `json:"number"`

	// Time is when the provider did or saw it, in RFC 3339.
	Time string `json:"time"`

	// Action says in one word what happened, such as Update, Drain or ChangeInGKE.
	Action HistoryAction `json:"action"`

	// Outcome says in one word how far it got, such as Started, Succeeded or Failed.
	Outcome HistoryOutcome `json:"outcome"`

	// Pool is the pool's name in GKE, if the entry is about one.
	// +optional
	Pool string `json:"pool,omitempty"`

	// Fields are the values that changed, cut if they are long. Secret ones are hidden.
	// +optional
	// +listType=atomic
	Fields []HistoryField `json:"fields,omitempty"`

	// OmittedFields counts the fields that were cut from the list.
	// +optional
	OmittedFields int64 `json:"omittedFields,omitempty"`

	// Operation names GKE's operation.
	// +optional
	Operation string `json:"operation,omitempty"`

	// Manager is the field manager that last set what was asked for. Absent if
	// Kubernetes has none on record, as for a field that was removed.
	// +optional
	Manager string `json:"manager,omitempty"`

	// Revision is the Git revision that the object carried at the time. Absent if
	// the manager has not set it, and so has made its edit outside Git.
	// +optional
	Revision string `json:"revision,omitempty"`

	// Message gives a cause or a detail.
	// +optional
	Message string `json:"message,omitempty"`
}

// A HistoryField is one value that changed.
type HistoryField struct {
	// Path is the field's path in forProvider.
	Path string `json:"path"`

	// From is the old value, if that is known.
	// +optional
	From string `json:"from,omitempty"`

	// To is the new value.
	To string `json:"to"`
}
