package plan

import (
	"fmt"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
)

// A Severity says what happens next.
type Severity string

// The severities.
const (
	// Note explains a setting that is accepted but not enforced.
	Note Severity = "Note"
	// Waiting ends by itself.
	Waiting Severity = "Waiting"
	// Retrying has gone wrong, and may work on a later try.
	Retrying Severity = "Retrying"
	// Stalled needs a person.
	Stalled Severity = "Stalled"
)

// A Reason says in one word what was found. Status shows it, so it never changes.
type Reason string

// The reasons.
const (
	AccessDenied           Reason = "AccessDenied"
	AlreadyManaged         Reason = "AlreadyManaged"
	AnnotationIgnored      Reason = "AnnotationIgnored"
	AutoscalerStopped      Reason = "AutoscalerStopped"
	AwaitingApproval       Reason = "AwaitingApproval"
	BootstrapPool          Reason = "BootstrapPool"
	Broken                 Reason = "Broken"
	BudgetBlocked          Reason = "BudgetBlocked"
	CannotObserve          Reason = "CannotObserve"
	ClientKeyMissing       Reason = "ClientKeyMissing"
	ClusterNotFound        Reason = "ClusterNotFound"
	ControlPlaneRebuild    Reason = "ControlPlaneRebuild"
	DeletionProtected      Reason = "DeletionProtected"
	DrainBlocked           Reason = "DrainBlocked"
	DrainedByGKE           Reason = "DrainedByGKE"
	InProgress             Reason = "InProgress"
	InvalidSpec            Reason = "InvalidSpec"
	LeftBehind             Reason = "LeftBehind"
	MachinesUnavailable    Reason = "MachinesUnavailable"
	NoEffect               Reason = "NoEffect"
	NoRollback             Reason = "NoRollback"
	NodeCountNotEnforced   Reason = "NodeCountNotEnforced"
	NodesNeedRebuilding    Reason = "NodesNeedRebuilding"
	NodesNotReleased       Reason = "NodesNotReleased"
	NotConverging          Reason = "NotConverging"
	NotFound               Reason = "NotFound"
	OperationFailed        Reason = "OperationFailed"
	ReplacementRequired    Reason = "ReplacementRequired"
	ReplacementStopped     Reason = "ReplacementStopped"
	RollHalted             Reason = "RollHalted"
	RolloutBlocked         Reason = "RolloutBlocked"
	ServiceAccountUnused   Reason = "ServiceAccountUnused"
	SideEffect             Reason = "SideEffect"
	UnreadableAnnotation   Reason = "UnreadableAnnotation"
	WaitingForControlPlane Reason = "WaitingForControlPlane"
	WaitingForNodePools    Reason = "WaitingForNodePools"
	WaitOverdue            Reason = "WaitOverdue"
	WriteRefused           Reason = "WriteRefused"

	KeepingCapacity      Reason = "KeepingCapacity"
	MaintenanceExclusion Reason = "MaintenanceExclusion"
	NoLongerManaged      Reason = "NoLongerManaged"
	RollingInGKE         Reason = "RollingInGKE"
	UnprotectedDrain     Reason = "UnprotectedDrain"
	WaitingForHeir       Reason = "WaitingForHeir"
)

// The reasons of the holds that a person may overrule.
const (
	AdoptionDiffers Reason = "AdoptionDiffers"
	CannotBeUndone  Reason = "CannotBeUndone"
	OverridesPools  Reason = "OverridesPools"
	RolledBackInGKE Reason = "RolledBackInGKE"
	StaleNodeCount  Reason = "StaleNodeCount"
	// WorkloadRegression begins a token. The finding that has the token is RollHalted.
	WorkloadRegression Reason = "WorkloadRegression"
	WorkloadsAtRisk    Reason = "WorkloadsAtRisk"
	WorkloadsUnseen    Reason = "WorkloadsUnseen"
	WouldDowngrade     Reason = "WouldDowngrade"
)

// A Finding is one thing to tell the user. Conditions and events render these,
// and no code reads a Message.
type Finding struct {
	Severity Severity
	Reason   Reason
	// Field is the path that it is about; of several, the first.
	Field   string
	Message string
	// Until is when a wait ends, if that is known.
	Until time.Time
	// Accept is the token with which a person overrules the hold, if a person may.
	Accept string
}

// Error lets a finding end a pass.
func (f Finding) Error() string { return f.Message }

// Stall returns a finding that needs a person.
func Stall(reason Reason, format string, args ...any) Finding {
	return Finding{Severity: Stalled, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// failure tells of a call that went wrong, in GKE's words.
func failure(h journal.CallHistory) Finding {
	switch h.Result {
	case journal.Refused:
		return Stall(WriteRefused, "%s", h.Cause.Explain(h.Error))
	case journal.Failed:
		return Finding{Severity: severityOf(h.Cause, Retrying), Reason: OperationFailed, Message: h.Cause.Explain(h.Error)}
	}
	return Finding{Severity: Retrying, Reason: WaitOverdue, Message: h.Error}
}

// severityOf tells a shortage that passes from a limit that someone must lift.
func severityOf(cause gke.Cause, otherwise Severity) Severity {
	switch cause {
	case gke.StockOut:
		return Retrying
	case gke.Quota, gke.AddressesExhausted, gke.OrgPolicy:
		return Stalled
	}
	return otherwise
}
