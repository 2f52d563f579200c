package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/utils/ptr"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/health"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/plan"
)

// An Event is a Kubernetes event.
type Event struct {
	Warning         bool
	Reason, Message string
}

// announced are the findings that get an event when they first appear.
var announced = map[plan.Reason]*Event{
	plan.BudgetBlocked:        {Reason: "DisruptionHeld"},
	plan.RolloutBlocked:       {Reason: "RolloutBlocked"},
	plan.AwaitingApproval:     {Reason: "AwaitingApproval"},
	plan.AutoscalerStopped:    {Reason: "AutoscalerStopped"},
	plan.NodeCountNotEnforced: {Reason: "NodeCountNotEnforced", Warning: true},
	plan.AnnotationIgnored:    {Reason: "AnnotationIgnored", Warning: true},
	plan.ServiceAccountUnused: {Reason: "ServiceAccountUnused", Warning: true},
	plan.NodesNeedRebuilding:  {Reason: "NodesNeedRebuilding", Warning: true},
	plan.Broken:               {Reason: "Broken", Warning: true},
	plan.MachinesUnavailable:  {Reason: "MachinesUnavailable", Warning: true},
	plan.ClientKeyMissing:     {Reason: "ClientKeyMissing", Warning: true},
	plan.DrainBlocked:         {Reason: "DrainBlocked", Warning: true},
	plan.DrainedByGKE:         {Reason: "DrainedByGKE"},
	plan.NodesNotReleased:     {Reason: "NodesNotReleased", Warning: true},
	plan.NoRollback:           {Reason: "NoRollback", Warning: true},
	plan.RollHalted:           {Reason: "RollHalted", Warning: true},
	plan.NoLongerManaged:      {Reason: "NoLongerManaged"},
	plan.MaintenanceExclusion: {Reason: "MaintenanceExclusion"},
	plan.UnprotectedDrain:     {Reason: "UnprotectedDrain", Warning: true},
	plan.AdoptionDiffers:      {Reason: "AdoptionDiffers", Warning: true},
	plan.CannotBeUndone:       {Reason: "CannotBeUndone", Warning: true},
	plan.OverridesPools:       {Reason: "OverridesPools", Warning: true},
	plan.RolledBackInGKE:      {Reason: "RolledBackInGKE", Warning: true},
	plan.StaleNodeCount:       {Reason: "StaleNodeCount", Warning: true},
	plan.WorkloadsAtRisk:      {Reason: "WorkloadsAtRisk", Warning: true},
	plan.WorkloadsUnseen:      {Reason: "WorkloadsUnseen", Warning: true},
	plan.WouldDowngrade:       {Reason: "WouldDowngrade", Warning: true},
}

// Transitions returns an event for each thing that next says and the previous status
// did not. failure is the reason that the runtime gave to an error of its own, or "".
func Transitions(in Input, next Status, failure string) []Event {
	was, findings := in.Previous, in.findings()
	// What ended comes first, as the rest follows from it.
	events := endEvents(in, was.Roll)
	events = append(events, drainEvents(in)...)
	if in.InheritedFrom != "" {
		events = append(events, Event{Reason: "TookOver", Message: "This object has taken the resource over from " + in.InheritedFrom + ", which was deleted"})
	}
	if in.Adopted {
		events = append(events, Event{Reason: "Adopted", Message: "This object has adopted " + in.Target.String() + ", which it did not create. Deleting the object deletes that, unless managementPolicies leave out Delete"})
	}
	if found := Regressions(next.Status); healthOf(next.Status) == shared.WorkloadsRegressed && healthOf(was.Status) != shared.WorkloadsRegressed {
		events = append(events, Event{Warning: true, Reason: string(plan.WorkloadRegression), Message: "A change has made workloads worse: " + health.Describe(found)})
	}
	switch is := next.isTrue(TypeDrifted); {
	case is && !was.isTrue(TypeDrifted):
		events = append(events, Event{Reason: "DriftDetected", Message: next.Condition(TypeDrifted).Message})
	case !is && was.isTrue(TypeDrifted):
		events = append(events, Event{Reason: "DriftCleared", Message: "GKE matches the manifest again"})
	}
	for _, f := range findings {
		if e := announced[f.Reason]; e != nil && !slices.Contains(was.Findings, stored(f)) && (f.Reason != plan.Broken || !Broken(was.Status)) {
			events = append(events, Event{Warning: e.Warning, Reason: e.Reason, Message: f.Message})
		}
	}
	if p := in.Plan; p != nil && p.Status == gke.StatusRunning && Broken(was.Status) {
		events = append(events, Event{Reason: "Recovered", Message: "GKE reports RUNNING again"})
	}
	synced := next.Condition(xpv2.TypeSynced)
	// A reference that waits for its object is nothing to warn of.
	waits := in.Err != nil && findings[0].Severity == plan.Waiting
	said := slices.ContainsFunc(events, func(e Event) bool { return e.Warning && e.Message == synced.Message })
	if synced.Reason == xpv2.ReasonReconcileError && synced.Message != was.Condition(xpv2.TypeSynced).Message && !waits && !said {
		reason := "NotSynced"
		if in.Err != nil {
			reason = cmp.Or(failure, "CannotObserveExternalResource")
		} else if in.Sent != nil && in.Sent.Err != nil {
			reason = "Cannot" + Verb(in.Sent) + "ExternalResource"
		}
		events = append(events, Event{Warning: true, Reason: reason, Message: synced.Message})
	}
	return events
}

// endEvents tell how an operation ended, where no condition does.
func endEvents(in Input, was *shared.Roll) []Event {
	w := in.Ended
	if w == nil {
		return nil
	}
	if was == nil || was.Operation != w.Operation {
		if w.Failure == "" || w.Generation == in.Generation {
			return nil
		}
		// An edit has a call tried again at once, so Synced never shows this.
		return []Event{{Warning: true, Reason: "OperationFailed", Message: fmt.Sprintf("%s, started before the last edit, failed: %s", w.Method, w.Failure)}}
	}
	what := strings.Join(was.Fields, ", ")
	switch {
	case w.Failure != "":
		return []Event{{Warning: true, Reason: "RollFailed", Message: fmt.Sprintf("Attempt %d for %s failed: %s", was.Attempts, what, w.Failure)}}
	case w.Method == fields.RollbackNodePool && w.Succeeded:
		return []Event{{Reason: "RolledBack", Message: "GKE has rolled back " + what + ", in " + w.Operation}}
	case w.Succeeded:
		return []Event{{Reason: "RollFinished", Message: "GKE has finished rolling the nodes for " + what + ", in " + w.Operation}}
	}
	return nil
}

// drainEvents tell when our own drain of a pool begins, has emptied it, or is given up.
func drainEvents(in Input) []Event {
	if in.Plan == nil || (in.Plan.Input.Journal.Drain == nil && in.Plan.Journal.Drain == nil) {
		return nil
	}
	// The plan that follows a write is not stored, so this goes by the records.
	drainIn := func(records map[string]string) journal.Drain {
		j, _ := journal.Parse(records[shared.AnnotationJournal]) // A damaged journal counts as none.
		return ptr.Deref(j.Drain, journal.Drain{})
	}
	was, is := drainIn(in.Previous.Records), drainIn(in.Records)

	var events []Event
	if was.Pool != "" && was.Pool != is.Pool && !was.Progress.IsOver {
		events = append(events, Event{Reason: "DrainStopped", Message: "The provider has stopped draining pool " + was.Pool + ", and gives its Nodes back"})
	}
	if is.Pool != "" && is.Pool != was.Pool {
		events = append(events, Event{Reason: "DrainStarted", Message: "The provider has begun to drain pool " + is.Pool})
	}
	if is.Progress.IsOver && !was.Progress.IsOver {
		events = append(events, Event{Reason: "DrainFinished", Message: "The pods have left pool " + is.Pool + ", and their replacements are Ready"})
	}
	return events
}

// Verb says what a write does to the object's resource: Create, Update or Delete.
func Verb(s *engine.Sent) string {
	return cmp.Or(map[gate.Purpose]string{gate.Create: "Create", gate.Delete: "Delete"}[s.Purpose], "Update")
}

// Started returns the event for a write that GKE took, under the reason that
// every Crossplane provider gives it.
func Started(s *engine.Sent) Event {
	what := ""
	if len(s.Fields) > 0 || s.Summary != "" {
		what = " for " + cmp.Or(s.Summary, strings.Join(s.Fields, ", "))
	}
	if s.Operation == nil {
		return Event{Reason: "UpdatedExternalResource", Message: fmt.Sprintf("GKE took %s for the roll of %s", s.Request.Method, s.Request.Target)}
	}
	return Event{Reason: Verb(s) + "dExternalResource", Message: fmt.Sprintf("GKE started %s of %s%s, as %s", s.Request.Method, s.Request.Target, what, s.Operation.Name)}
}
