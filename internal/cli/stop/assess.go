package stop

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/steer"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/policy"
	"github.com/providergke/provider-gke/internal/roll"
)

// callCancel is the name under which the journal stores how the cancel of a roll went.
const callCancel = "cancel"

// An Outcome is how one piece of work stands towards a stop.
type Outcome string

// The outcomes.
const (
	// Stopped is a roll that is halted or that GKE has been asked to cancel, or a drain that moves no more pods.
	Stopped Outcome = "Stopped"
	// Spared is a rollback, or a replacement's way back. It returns to what ran before, so a stop lets it go on.
	Spared Outcome = "Spared"
	// Unstoppable is work that no cancel reaches.
	Unstoppable Outcome = "Unstoppable"
	// Unstopped is work that can be stopped, and has not been yet.
	Unstopped Outcome = "Unstopped"
)

// Work is a roll, a drain, or another operation in GKE.
type Work struct {
	Object  shared.Managed
	Outcome Outcome
	// Detail says what the work is, and why it has the outcome.
	Detail string
	// toCancel is the operation, or the replacement's ID, that the object's cancel annotation has yet to name, or "".
	toCancel string
	// isRunning is set for a roll that a stop's policy cancels by itself.
	isRunning bool
}

// Assess returns the work of the objects, in their order. stopPolicy names the stop's policy, or is "" if none covers them.
func Assess(objects []shared.Managed, stopPolicy string) []Work {
	journals := make([]journal.Journal, len(objects))
	// An object also shows the operation that it waits for. Each is listed once, and for the object that started it.
	started, listed := map[string]bool{}, map[string]bool{}
	for i, mg := range objects {
		journals[i] = objectindex.Journal(mg)
		if write := journals[i].Write; write != nil {
			started[write.Operation] = true
		}
	}

	var all []Work
	for i, mg := range objects {
		j, op := journals[i], mg.SharedStatus().Operation
		ofRoll, ofDrain := assessRoll(mg, j), assessDrain(mg, j, stopPolicy)
		if ofRoll.Outcome == Unstopped {
			// The annotation can name only one of the two, so the roll goes first.
			ofDrain.toCancel = ""
		}
		for _, work := range []Work{ofRoll, ofDrain} {
			if work.Outcome != "" {
				work.Object = mg
				all = append(all, work)
			}
		}
		isRoll := op != nil && j.Roll != nil && j.Roll.Operation == op.Name
		if op == nil || isRoll || listed[op.Name] {
			continue
		}
		isOwn := j.Write != nil && j.Write.Operation == op.Name
		// A cancelled replacement turns its autoscaler back on, which is part of stopping it.
		if isOwn && j.Write.Method == fields.SetNodePoolAutoscaling {
			continue
		}
		if isOwn || !started[op.Name] {
			listed[op.Name] = true
			all = append(all, Work{Object: mg, Outcome: Unstoppable, Detail: describeOperation(mg, op, isOwn)})
		}
	}
	return all
}

// assessRoll returns no outcome if the object has no roll. It goes by the journal, which is stored before status.
func assessRoll(mg shared.Managed, j journal.Journal) Work {
	record, isStarting := j.Roll, j.Write != nil && j.Write.Roll != nil
	if isStarting {
		record = j.Write.Roll
	}
	if record == nil || record.Phase == roll.RolledBack {
		return Work{}
	}
	subject := subjectOf(record)
	allowed, op := policy.Of(mg, true), mg.SharedStatus().Operation
	isOrdered := func(annotation string) bool { return steer.IsOrdered(mg, annotation, record.Operation) }
	goesBack := record.Phase.IsRollback() || record.Phase == roll.Reverting || record.Phase == roll.Interrupted
	mayWrite := allowed.Update && !allowed.Paused

	switch {
	case record.Phase.IsHalted():
		return Work{Outcome: Stopped, Detail: subject + " is halted"}
	case !mayWrite && !record.Running():
		return Work{Outcome: Stopped, Detail: subject + " is not tried again while the object is paused or may not update"}
	case goesBack:
		return Work{Outcome: Spared, Detail: subject}
	case record.Phase == roll.Retreating && j.Calls[callCancel].Error == "":
		// An order to cancel would take its rollback away.
		return Work{Outcome: Stopped, Detail: subject + " is being cancelled, as it has made workloads worse"}
	case allowed.Paused:
		return Work{Outcome: Unstoppable, Detail: subject + ", as the object is paused; lift its pause, and stop again"}
	case !allowed.Update:
		return Work{Outcome: Unstoppable, Detail: subject + ", as the object's managementPolicies lack Update"}
	case isStarting:
		return Work{Outcome: Unstopped, Detail: subject + " is starting, and has no operation to cancel yet"}
	case op != nil && op.Progress == gke.PhaseDeletingBlue:
		return Work{Outcome: Unstoppable, Detail: subject + " is in the last phase of blue-green, which deletes the old nodes"}
	case record.Phase == roll.Cancelling && isOrdered(shared.AnnotationRollback):
		return Work{Outcome: Spared, Detail: subject + " is being cancelled for a rollback"}
	case record.Phase.IsBeingCancelled() && j.Calls[callCancel].Error != "":
		return Work{Outcome: Unstopped, Detail: subject + " runs on, as its cancel failed: " + j.Calls[callCancel].Error}
	case record.Phase == roll.Cancelling:
		return Work{Outcome: Stopped, Detail: subject + " is cancelled; GKE first finishes the nodes that it is at"}
	}
	work := Work{Outcome: Unstopped, Detail: subject + " has been told to stop, which the provider has yet to obey", isRunning: record.Running()}
	if !isOrdered(shared.AnnotationCancel) {
		work.toCancel = record.Operation
	}
	return work
}

func subjectOf(record *journal.Roll) string {
	if record.Phase.IsRollback() {
		return "the rollback of " + strings.Join(record.Fields, ", ")
	}
	return "the roll of " + strings.Join(record.Fields, ", ")
}

// operationKinds names the types of GKE's operations that take nodes or a control plane away.
var operationKinds = map[string]string{
	"UPGRADE_MASTER":     "a control-plane upgrade",
	"SET_NODE_POOL_SIZE": "a resize",
	"DELETE_NODE_POOL":   "a pool's deletion",
	"DELETE_CLUSTER":     "a cluster's deletion",
}

func describeOperation(mg shared.Managed, op *shared.Operation, isOwn bool) string {
	kind := cmp.Or(operationKinds[op.Type], "an operation")
	switch replacement := shared.PoolStatusOf(mg).Replacement; {
	case !isOwn:
		kind += " that GKE or someone else started"
	case replacement != nil:
		kind = "the step " + replacement.Step + " of a replacement"
	}
	return fmt.Sprintf("%s (%s %s)", kind, op.Type, op.Name)
}

// StaysHalted reports whether an object's roll or replacement waits for a person even when no stop covers it.
func StaysHalted(mg shared.Managed) bool { return rollStaysHalted(mg) || replacementStaysHalted(mg) }

func rollStaysHalted(mg shared.Managed) bool {
	record := objectindex.Journal(mg).Roll
	if record == nil {
		return false
	}
	if record.Phase.IsHalted() && steer.IsOrdered(mg, shared.AnnotationResume, record.Operation) {
		// A resume that came in time has only been waiting for the stop to end.
		return slices.ContainsFunc(mg.SharedStatus().Findings, func(f shared.Finding) bool { return f.Reason == string(plan.RollHalted) })
	}
	return record.Phase.IsHalted() || steer.IsOrdered(mg, shared.AnnotationCancel, record.Operation)
}
