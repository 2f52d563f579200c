package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
)

// The calls that act on a roll. The journal stores these names.
const (
	callCancel   = "cancel"
	callRollback = "rollback"
	callComplete = "complete"
)

// RollAnnotations are those with which people steer a roll.
var RollAnnotations = []string{shared.AnnotationCancel, shared.AnnotationResume, shared.AnnotationRollback, shared.AnnotationComplete}

// obeyedBy is the annotation that starts a rollback, or else the next attempt.
var obeyedBy = map[bool]string{true: shared.AnnotationRollback, false: shared.AnnotationResume}

// ordered reports whether an annotation names the roll, and may be obeyed.
func (r *roller) ordered(annotation string) bool {
	return r.roll != nil && r.Input.Policy.Update && r.named(annotation) == strings.ToLower(r.roll.Operation)
}

func (r *roller) named(annotation string) string {
	return strings.ToLower(strings.TrimSpace(r.Input.Annotations[annotation]))
}

func (r *roller) ignore(annotation, format string, args ...any) {
	r.report(Finding{Severity: Note, Reason: AnnotationIgnored, Field: annotation, Message: "The annotation " + annotation + " changes nothing: " + fmt.Sprintf(format, args...)})
}

// steer acts on what the spec and the annotations ask of the roll. It returns the
// rollback, if that is next. Call it once the changes have their states.
func (r *roller) steer() []candidate {
	defer r.noteSpent()
	for _, annotation := range RollAnnotations {
		switch {
		case r.roll == nil, r.named(annotation) == "", r.ordered(annotation):
		case r.named(annotation) == strings.ToLower(r.roll.Earlier) && (annotation == obeyedBy[r.roll.Back] || annotation == shared.AnnotationCancel && r.roll.AfterCancel):
			// It has been obeyed, which is why the operation has changed.
		case !r.Input.Policy.Update:
			r.ignore(annotation, "it needs Update in managementPolicies")
		default:
			r.ignore(annotation, "it does not name the roll's operation, %s", r.roll.Operation)
		}
	}
	if r.roll == nil || !r.Input.Policy.Update {
		return nil
	}
	roll, resume := r.roll, r.ordered(shared.AnnotationResume)
	// An edit counts once the roll has stopped: a person who cancels has seen those before.
	if seen := r.askedHash(roll.Fields); seen != roll.Seen {
		roll.Seen, roll.Edited = seen, roll.Seen != "" && (roll.Back || !roll.Running())
	}
	stopsNow := roll.State == shared.RollFailed && r.ordered(shared.AnnotationCancel)
	// Beside a rollback, a resume must not lie in wait and roll on once that is withdrawn.
	goesBack := r.ordered(shared.AnnotationRollback) && !roll.Running() && roll.State != journal.RolledBack && !r.reverted && r.noRollback() == ""
	if roll.EarlyResume = resume && (roll.EarlyResume || roll.Running() || stopsNow || goesBack); roll.EarlyResume && goesBack {
		r.ignore(shared.AnnotationResume, "%s names the same roll, and comes first; to roll on, remove both, and then set this one again", shared.AnnotationRollback)
	} else if roll.EarlyResume {
		r.ignore(shared.AnnotationResume, "it was set before the roll stopped, or beside a rollback; remove it, and set it again once the roll is halted")
	}
	if stopsNow {
		roll.State, roll.Cause, roll.Edited, roll.ByRevert = shared.RollCancelled, "", false, false
	}
	if r.resumed = resume && !roll.EarlyResume; roll.Running() {
		r.steerRunning()
		return nil
	}
	if r.ordered(shared.AnnotationComplete) {
		r.ignore(shared.AnnotationComplete, "the roll has stopped, and is in no soak")
	}
	return r.steerStopped()
}

// noteSpent reports the annotations that have no roll. Said as the roll goes, that gets no event.
func (r *roller) noteSpent() {
	for _, annotation := range RollAnnotations {
		said := slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Field == annotation })
		if r.Journal.Roll == nil && r.named(annotation) != "" && !said {
			r.ignore(annotation, "there is no roll; remove it")
		}
	}
}

func (r *roller) steerRunning() {
	roll, op := r.roll, r.Input.Running
	if op == nil {
		return
	}
	roll.Aborting = roll.Aborting || op.Aborting
	cancel, asked := r.ordered(shared.AnnotationCancel), r.ordered(shared.AnnotationRollback)
	undo := (asked || r.reverted) && !roll.Back
	switch why := r.noRollback(); {
	case asked && roll.Back:
		r.ignore(shared.AnnotationRollback, "that operation is the rollback")
	case undo && why != "":
		undo = false
		r.cannotUndo("GKE has no rollback for " + why)
	}
	if r.phase() == gke.PhaseDeletingBlue && (undo || cancel) {
		const tooLate = "GKE is already deleting the old nodes, and can neither stop nor go back"
		if cancel {
			r.ignore(shared.AnnotationCancel, tooLate)
		}
		if undo {
			r.cannotUndo(tooLate)
		}
		undo, cancel = false, false
	}
	roll.ByRevert = !cancel && !asked && (undo || (roll.ByRevert && op.Aborting))
	switch complete := r.ordered(shared.AnnotationComplete); {
	case cancel || undo || op.Aborting:
		if r.cancel(gate.Stop); complete {
			r.ignore(shared.AnnotationComplete, "the roll is being cancelled")
		}
	case !complete, r.phase() == gke.PhaseDeletingBlue:
	case r.phase() == gke.PhaseSoaking:
		r.interrupt(call(callComplete, "end the soak", gate.Stop, gke.Request{Method: fields.CompleteUpgrade, Target: r.name}))
	case r.phase() == "" || roll.Back:
		r.ignore(shared.AnnotationComplete, "only a blue-green roll has a soak to end")
	default:
		r.ignore(shared.AnnotationComplete, "the roll is in phase %s; left in place, it will end the soak as soon as that begins", r.phase())
	}
}

func (r *roller) cannotUndo(why string) {
	if r.ordered(shared.AnnotationRollback) {
		r.ignore(shared.AnnotationRollback, "%s", why)
	}
	if r.reverted && r.roll.Running() {
		r.report(Finding{Severity: Note, Reason: NoRollback, Field: r.roll.Fields[0], Message: why + ", so the roll will finish and the nodes then roll again"})
	}
}

// cancel stops the running roll, unless GKE is doing so or would refuse.
func (r *roller) cancel(purpose gate.Purpose) {
	if op := r.Input.Running; r.roll.Running() && op != nil && !op.Aborting && r.phase() != gke.PhaseDeletingBlue {
		r.interrupt(call(callCancel, "cancel the roll", purpose, gke.Request{Method: fields.CancelOperation, Target: r.name, Operation: r.roll.Operation}))
	}
}

// RollOf begins a sentence about the roll of these fields.
func RollOf(paths []string) string { return "The roll of " + strings.Join(paths, ", ") }

// stoppedBy says why only a person may start the roll again, or returns "".
func (r *roller) stoppedBy() string {
	roll, most := r.roll, r.maxAttempts()
	what := RollOf(roll.Fields)
	if roll.Back && roll.State != journal.RolledBack {
		what = "The rollback of " + strings.Join(roll.Fields, ", ")
	}
	switch {
	case roll.Edited, r.resumed:
	case roll.State == journal.RolledBack:
		return what + " was rolled back"
	case roll.State == shared.RollCancelled && (roll.Back || !roll.ByRevert):
		return what + " was cancelled"
	case roll.State == shared.RollFailed && most > 0 && r.countedAttempts(roll) >= most && (roll.Back || r.sameTarget(roll.Fields)):
		return fmt.Sprintf("%s has used its %d attempts", what, r.countedAttempts(roll))
	}
	return ""
}

func (r *roller) steerStopped() []candidate {
	roll, halted, asked := r.roll, r.stoppedBy(), r.ordered(shared.AnnotationRollback)
	if asked || r.resumed {
		// Whoever asks should not wait out the backoff of the last failure.
		r.Journal = r.Journal.Keep(func(_ string, h journal.CallHistory) bool { return h.Result != journal.Failed })
	}
	undo := asked || (r.reverted && (!roll.Back || halted == "")) || (roll.Back && roll.State == shared.RollFailed && halted == "" && !roll.Edited && !r.resumed)
	why, refused := r.noRollback(), r.history(callRollback).Result == journal.Refused
	roll.ResumeBeforeRefusal = r.resumed && (roll.ResumeBeforeRefusal || !refused)
	switch {
	case roll.State == journal.RolledBack:
		if undo = false; asked {
			r.ignore(shared.AnnotationRollback, "the roll has been rolled back")
		}
		if r.reverted || roll.Edited {
			r.forget()
			return nil
		}
	case undo && r.reverted && r.resumed && (why != "" || !roll.ResumeBeforeRefusal):
		if r.forget(); !r.waiting {
			r.report(Finding{Severity: Note, Reason: NoRollback, Field: roll.Fields[0], Message: RollOf(roll.Fields) + " was given up with no rollback, so the nodes that it rebuilt stay as they are"})
		}
		return nil
	case undo && why != "":
		if undo = false; r.reverted {
			r.halt(RollOf(roll.Fields) + " stopped part-way, and GKE has no rollback for " + why + "; restore the values to finish it, or, to leave the nodes as they are, " + r.howToResume())
			return nil
		}
		r.cannotUndo("GKE has no rollback for " + why)
	}
	switch {
	case undo:
		return r.rollback(refused)
	case halted != "":
		r.halt(halted + ", and is halted. To go on, " + r.howToResume() + "; or revert those fields, or give them new values")
	case len(r.Changes.at(roll.Fields)) == 0:
		// The spec has let go of the fields.
		r.forget()
	}
	return nil
}

func (r *roller) howToResume() string {
	how := "set"
	if r.ordered(shared.AnnotationResume) {
		how = "remove, and then set again,"
	}
	return how + " the annotation " + shared.AnnotationResume + "=" + r.roll.Operation
}

func (r *roller) forget() {
	if r.rollsWait = r.waiting; !r.waiting {
		r.Journal.Roll = r.roll.Unfinished
	}
}

// halt keeps back every roll, as any would carry the halted values to more nodes.
func (r *roller) halt(message string) {
	why := Finding{Severity: Stalled, Reason: RollHalted, Field: r.roll.Fields[0], Message: message}
	for _, c := range r.Changes.at(r.roll.Fields).in(Failing) {
		if c.why.Reason == OperationFailed && r.roll.State == shared.RollFailed {
			why.Message = message + ". The last failure: " + c.why.Message
		}
	}
	r.Changes.where(func(c *Change) bool { return c.Rolls() && c.State != Invalid }).set(Halted, why)
	r.rollsWait = true
	r.report(why)
}

func (r *roller) rollback(refused bool) []candidate {
	back := *r.roll
	back.Attempts, back.Uncounted = r.roll.Attempts+1, r.roll.Attempts-r.countedAttempts(r.roll)
	if !back.Back || r.resumed || back.State != shared.RollFailed {
		back.Attempts, back.Uncounted = 1, 0
	}
	back.State, back.Back, back.Cause, back.NodesDone, back.NodesTotal = shared.RollRunning, true, "", 0, 0
	back.Edited, back.ByRevert, back.EarlyResume, back.Aborting, back.ResumeBeforeRefusal = false, false, false, false, false
	back.Earlier, back.AfterCancel = r.roll.Operation, r.roll.State == shared.RollCancelled
	c := call(callRollback, "roll the nodes back", gate.Stop, gke.Request{Method: fields.RollbackNodePool, Target: r.name, Body: fields.Doc{"respectPdb": true}})
	if c.Roll, c.Fields, c.Etag = &back, back.Fields, r.pool.Etag; refused {
		if c.verb += " (" + r.waysOutOfRollback() + ")"; r.ordered(shared.AnnotationCancel) {
			r.ignore(shared.AnnotationCancel, "the roll has stopped, and GKE refuses its rollback; see Synced")
		}
	}
	r.rollsWait, r.Undoes = true, true
	r.Changes.at(back.Fields).in(Failing).set(Due, Finding{})
	return []candidate{c}
}

// waysOutOfRollback says what a person can do about one that GKE refuses.
func (r *roller) waysOutOfRollback() string {
	const leave = "to leave the rebuilt nodes as they are, "
	if r.reverted {
		return leave + r.howToResume()
	}
	ways := leave + "revert " + strings.Join(r.roll.Fields, ", ") + ", and then " + r.howToResume()
	if r.ordered(shared.AnnotationRollback) {
		return "to stop trying, or to roll out a new value, remove the annotation " + shared.AnnotationRollback + "; " + ways
	}
	return ways
}
