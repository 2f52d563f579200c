package plan

import (
	"fmt"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/roll"
)

// This file turns the spec, the annotations and GKE's operation into the events of package roll,
// and acts on the phase that its table gives. Three things help in reading it:
//
//   - An order is an annotation whose value names the roll's operation; see rollorders.go.
//     isOrdered tests for one. handle stores what became of it, and ignore tells the user that it does nothing now.
//   - A resume lifts a halt, and the roll then goes where the spec points. That is forward, or
//     back if the spec has been reverted. If the spec is reverted and GKE gives no rollback,
//     the resume gives the roll up, and the nodes stay as they are.
//   - For a stopped roll, wishForStoppedRoll gives one event. If the table in roll/table.go has no row
//     for that event, the roll stays as it is and is reported as halted. That is so for a Cancelled,
//     Exhausted or RolledBack roll of which nobody asks anything.

// The calls that act on a roll. The journal stores these names.
const (
	callCancel   = "cancel"
	callRollback = "rollback"
	callComplete = "complete"
)

// steer moves the roll, and the watch of its workloads, through their phases. Call it after updater.classify has given the changes their states.
//
// A cancel, or the end of a soak, is made the plan's next step at once, since it must not wait for
// the running operation. A rollback is returned as the only candidate, for choose to consider along
// with the updates. Another attempt at the roll itself is one of those updates.
func (r *roller) steer() []candidate {
	r.followWatch()
	r.steerDrain()
	defer r.reportRegression()
	defer r.rememberObeyedOrders()
	defer r.noteOrdersWithoutRoll()
	if r.record == nil {
		return nil
	}
	r.noteStrayOrders()
	if !r.Input.Policy.Update {
		// noteStrayOrders has said why no order is obeyed.
		return nil
	}
	r.forgetWithdrawnOrders()

	if r.record.Running() {
		r.resumed = r.judgeResume(resumeIsTooEarly)
		r.steerRunning()
		return nil
	}
	return r.steerStopped()
}

// move applies an event that needs no request to GKE. If the table has no row for it, the phase stays.
func (r *roller) move(event roll.Event) { r.record.Phase, _ = roll.Next(r.record.Phase, event) }

// A resumeTiming says whether a resume that is seen now comes after the roll's stop.
type resumeTiming bool

const (
	resumeIsInTime resumeTiming = true
	// resumeIsTooEarly is for a roll that still runs, or that is being cancelled in this very pass.
	resumeIsTooEarly resumeTiming = false
)

// judgeResume reports whether there is a resume that counts. A resume that is set before a stop, or along
// with it, must not lie in wait and overrule whoever stops the roll. It stays TooEarly until it is removed.
func (r *roller) judgeResume(timing resumeTiming) (counts bool) {
	const resume = shared.AnnotationResume
	if !r.isOrdered(resume) {
		return false
	}
	rollsBackInstead := !r.record.Running() && !r.reverted && r.canObeyRollback()
	outcome := r.outcomeOfResume(timing == resumeIsTooEarly || rollsBackInstead)
	r.handle(resume, outcome)

	switch {
	case outcome != journal.TooEarly:
		return true
	case rollsBackInstead:
		r.ignore(resume, "%s names the same roll, and comes first; to roll on, remove both, and then set this one again", shared.AnnotationRollback)
	default:
		r.ignore(resume, "it was set before the roll stopped, or beside a rollback; remove it, and set it again once the roll is halted")
	}
	return false
}

// outcomeOfResume says what to make of the resume annotation now. It changes nothing.
func (r *roller) outcomeOfResume(isTooEarlyNow bool) journal.Outcome {
	switch stored := r.outcomeOf(shared.AnnotationResume); {
	case isTooEarlyNow, stored == journal.TooEarly:
		return journal.TooEarly
	case !r.rollbackIsRefused():
		return journal.Accepted
	case stored == journal.Accepted:
		// The resume is older than the refusal, and so still asks for the rollback.
		return journal.Accepted
	}
	return journal.AnswersRefusal
}

// canObeyRollback reports whether a person has ordered a rollback that the roll can have.
func (r *roller) canObeyRollback() bool {
	return r.isOrdered(shared.AnnotationRollback) && r.record.Phase.Takes(roll.RollbackOrdered) && r.kindWithoutRollback() == ""
}

// steerRunning cancels the running operation, or ends its soak, if that is asked for.
func (r *roller) steerRunning() {
	op := r.Input.Running
	if op == nil {
		return
	}
	cancels, goesBack := r.judgeStop()
	switch {
	case cancels:
		r.move(roll.CancelOrdered)
	case goesBack && r.isOrdered(shared.AnnotationRollback):
		r.move(roll.RollbackOrdered)
	case op.Aborting:
		// This comes before a revert. If the cancel is a person's, it must end in a halt even if the revert is taken back.
		r.move(roll.OperationAborting)
	case r.retreats():
		r.move(roll.StopWithdrawn) // A person may have taken a cancel back.
		r.move(roll.RegressionFound)
	case goesBack:
		r.move(roll.Reverted)
	default:
		r.move(roll.StopWithdrawn)
	}

	isStopping := r.record.Phase.IsBeingCancelled() || r.record.Phase == roll.Reverting
	if isStopping {
		r.cancel(gate.Steer)
	}
	if r.isOrdered(shared.AnnotationComplete) {
		r.complete(isStopping)
	}
}

// judgeStop reports whether the running operation is to be cancelled and left as it is, and whether
// it is to be cancelled so that it can be rolled back. It explains each such wish that GKE cannot grant.
func (r *roller) judgeStop() (cancels, goesBack bool) {
	cancels = r.isOrdered(shared.AnnotationCancel)
	goesBack = r.isOrdered(shared.AnnotationRollback) || r.reverted

	if r.record.Phase.IsRollback() {
		goesBack = false
		if r.isOrdered(shared.AnnotationRollback) {
			r.ignore(shared.AnnotationRollback, "that operation is the rollback")
		}
	}
	if why := r.kindWithoutRollback(); goesBack && why != "" {
		goesBack = false
		if !cancels {
			r.explainNoRollback("GKE has no rollback for " + why)
		}
	}
	if r.blueGreenStage() != gke.PhaseDeletingBlue {
		// A stop spares a rollback, and a roll that is on its way to one.
		isCaughtByStop := r.isUnderStop() && !goesBack && !r.record.Phase.IsRollback() && !r.retreats()
		return cancels || isCaughtByStop, goesBack
	}

	const tooLate = "GKE is already deleting the old nodes, and can neither stop nor go back"
	if cancels {
		r.ignore(shared.AnnotationCancel, tooLate)
	}
	if goesBack {
		r.explainNoRollback(tooLate)
	}
	return false, false
}

// isUnderStop reports whether a stop of the fleet covers the object, and may be obeyed.
func (r *roller) isUnderStop() bool {
	decision := r.Input.RolloutDecision
	return decision != nil && decision.Stopped && r.Input.Policy.Update
}

// explainNoRollback answers a rollback annotation, or a revert, while the roll runs on.
func (r *roller) explainNoRollback(why string) {
	if r.isOrdered(shared.AnnotationRollback) {
		r.ignore(shared.AnnotationRollback, "%s", why)
	}
	if r.reverted {
		r.report(Finding{Severity: Note, Reason: NoRollback, Field: r.record.Fields[0], Message: why + ", so the roll will finish and the nodes then roll again"})
	}
}

// cancel stops the running roll, unless GKE is stopping it already, or would refuse.
func (r *roller) cancel(purpose gate.Purpose) {
	op := r.Input.Running
	if !r.record.Running() || op == nil || op.Aborting || r.blueGreenStage() == gke.PhaseDeletingBlue {
		return
	}
	request := gke.Request{Method: fields.CancelOperation, Target: r.Input.PoolName(r.pool), Operation: r.record.Operation}
	r.chooseDuringOperation(call(callCancel, "cancel the roll", purpose, request))
}

// complete answers the order to end a blue-green soak.
func (r *roller) complete(isStopping bool) {
	switch stage := r.blueGreenStage(); {
	case isStopping:
		r.ignore(shared.AnnotationComplete, "the roll is being cancelled")
	case stage == gke.PhaseSoaking:
		request := gke.Request{Method: fields.CompleteUpgrade, Target: r.Input.PoolName(r.pool)}
		r.chooseDuringOperation(call(callComplete, "end the soak", gate.Steer, request))
	case stage == gke.PhaseDeletingBlue:
		// The soak has ended, as ordered.
	case stage == "" || r.record.Phase.IsRollback():
		r.ignore(shared.AnnotationComplete, "only a blue-green roll has a soak to end")
	default:
		r.ignore(shared.AnnotationComplete, "the roll is in phase %s; left in place, it will end the soak as soon as that begins", stage)
	}
}

// steerStopped decides whether a stopped roll halts, goes on, is rolled back or is forgotten.
func (r *roller) steerStopped() []candidate {
	cancelledNow := r.applyCancel()
	r.applyRegression()
	r.applyAttemptLimit()
	timing := resumeIsInTime
	if cancelledNow {
		timing = resumeIsTooEarly
	}
	r.resumed = r.judgeResume(timing)
	r.answerUselessOrders()
	if r.resumed || r.canObeyRollback() || r.acceptsRegression {
		r.endBackoffOfRoll()
	}

	event := r.wishForStoppedRoll()
	next, found := roll.Next(r.record.Phase, event)
	hasRollback := r.kindWithoutRollback() == ""
	switch {
	case !found && r.isRegressionUnanswered() && r.isRollWatched():
		// reportRegression halts the roll, and says more.
	case !found:
		r.halt(r.whyHalted() + ", and is halted. To go on, " + r.howToResume() + r.otherWaysOutOfHalt())
	case next == roll.Over:
		r.forget(event == roll.GivenUp)
	case next == roll.RollingBack && hasRollback:
		return r.proposeRollback()
	case next == roll.RollingBack && r.reverted:
		r.halt(RollOf(r.record.Fields) + " stopped part-way, and GKE has no rollback for " + r.kindWithoutRollback() +
			"; restore the values to finish it, or, to leave the nodes as they are, " + r.howToResume())
	case len(r.Changes.at(r.record.Fields)) == 0:
		// The roll may go on, but the spec no longer sets its fields.
		r.forget(false)
	}
	return nil
}

// endBackoffOfRoll forgets the failures of the roll and of its rollback, so that whoever asks for
// the next operation need not wait. The object's other calls keep their backoff.
func (r *roller) endBackoffOfRoll() {
	r.Journal = r.Journal.KeepCalls(func(name string, h journal.CallHistory) bool {
		// HalfDone marks the calls that rolled nodes, until a rollback has put those nodes back.
		isFailureOfRoll := h.Result == journal.Failed && (h.HalfDone || h.Cause == gke.Cancelled || name == callRollback)
		return !isFailureOfRoll
	})
}

// applyCancel ends the retries of a stopped roll if a person has ordered that, and reports whether
// it did. A roll that is cancelled already stays as it is.
func (r *roller) applyCancel() (cancelledNow bool) {
	if !r.isOrdered(shared.AnnotationCancel) {
		return false
	}
	if !r.record.Phase.Takes(roll.CancelOrdered) {
		// A cancel does not end the retries of a rollback that GKE refuses, so it is not obeyed then.
		if !r.rollbackIsRefused() {
			r.handle(shared.AnnotationCancel, journal.Obeyed)
		}
		return false
	}
	r.handle(shared.AnnotationCancel, journal.Obeyed)
	r.move(roll.CancelOrdered)
	// This is the roll's stop now. An edit from before it lifts no halt, and status shows the cancel in place of the failure.
	r.record.SeenAtStop = r.record.Seen
	r.record.Cause, r.record.Failure = "", ""
	return true
}

// answerUselessOrders reports the orders that a stopped roll cannot obey.
func (r *roller) answerUselessOrders() {
	if r.isOrdered(shared.AnnotationComplete) {
		r.ignore(shared.AnnotationComplete, "the roll has stopped, and is in no soak")
	}
	switch why := r.kindWithoutRollback(); {
	case !r.isOrdered(shared.AnnotationRollback):
	case r.record.Phase == roll.RolledBack:
		r.ignore(shared.AnnotationRollback, "the roll has been rolled back")
	case why != "" && !r.reverted:
		r.ignore(shared.AnnotationRollback, "GKE has no rollback for %s", why)
	}
}

func (r *roller) rollbackIsRefused() bool { return r.history(callRollback).Result == journal.Refused }

// wishForStoppedRoll returns the event for what the spec and the annotations ask of a stopped roll.
func (r *roller) wishForStoppedRoll() roll.Event {
	answersRefusal := r.outcomeOf(shared.AnnotationResume) == journal.AnswersRefusal
	cannotGoBack := r.record.Phase != roll.RolledBack && (r.kindWithoutRollback() != "" || answersRefusal)
	switch {
	case r.reverted && r.resumed && cannotGoBack:
		return roll.GivenUp
	case r.canObeyRollback():
		return roll.RollbackOrdered
	case r.reverted && (r.resumed || r.isEdited()):
		return roll.RevertRenewed
	case r.reverted:
		return roll.Reverted
	case r.resumed:
		return roll.Resumed
	case r.acceptsRegression && r.isRollWatched() && !r.isEdited() && r.record.Phase.Takes(roll.RegressionAccepted):
		return roll.RegressionAccepted
	case r.isUndoDue():
		return roll.UndoDue
	case r.isEdited():
		return roll.Edited
	}
	return roll.NothingAsked
}

// otherWaysOutOfHalt follows the advice to resume.
func (r *roller) otherWaysOutOfHalt() string {
	if r.reverted {
		return ", which goes on with the rollback; or give those fields new values"
	}
	return "; or revert those fields, or give them new values"
}

// whyHalted begins the sentence about a halted roll.
func (r *roller) whyHalted() string {
	subject := RollOf(r.record.Fields)
	if r.record.Phase == roll.RolledBack {
		return subject + " was rolled back"
	}
	if r.record.Phase == roll.Regressed {
		return subject + " was stopped, as it made workloads worse"
	}
	if r.record.Phase.IsRollback() {
		subject = "The rollback of " + strings.Join(r.record.Fields, ", ")
	}
	if r.record.State() == shared.RollFailed {
		return fmt.Sprintf("%s has used its %d attempts", subject, r.countedAttempts(r.record))
	}
	return subject + " was cancelled"
}

// halt reports the roll as halted.
func (r *roller) halt(message string) {
	why := Finding{Severity: Stalled, Reason: RollHalted, Field: r.record.Fields[0], Message: message}
	if r.record.Failure != "" {
		why.Message += ". The last failure: " + r.record.Cause.Explain(r.record.Failure)
	}
	r.haltAllRolls(why)
}

// haltAllRolls keeps back every roll of the pool, since any roll would carry the halted values to more nodes.
func (r *roller) haltAllRolls(why Finding) {
	r.Changes.where(func(c *Change) bool { return c.Rolls() && c.State != Invalid }).set(Halted, why)
	r.holdsAllRolls = true
	r.report(why)
}

// forget ends the roll. leavesNodesMixed is set if a person has chosen to do without a rollback.
func (r *roller) forget(leavesNodesMixed bool) {
	if r.waiting {
		// GKE is at work, or the read is older than our last write. The roll stays on record until that is over.
		r.holdsAllRolls = true
		return
	}
	if r.isRollWatched() {
		r.Journal.Watch, r.Health = nil, nil
	}
	r.Journal = r.Journal.PopRoll()
	if leavesNodesMixed {
		message := RollOf(r.record.Fields) + " was given up with no rollback, so the nodes that it rebuilt stay as they are"
		r.report(Finding{Severity: Note, Reason: NoRollback, Field: r.record.Fields[0], Message: message})
	}
}

func (r *roller) proposeRollback() []candidate {
	request := gke.Request{Method: fields.RollbackNodePool, Target: r.Input.PoolName(r.pool), Body: fields.Doc{"respectPdb": true}}
	c := call(callRollback, "roll the nodes back", gate.Steer, request)
	c.Roll, c.Fields, c.Etag = r.recordOfRollback(), r.record.Fields, r.pool.Etag
	// No budget holds a rollback, but its nodes are out all the same, and count against the other members.
	c.Nodes = r.nodesOutInRollback()
	if r.rollbackIsRefused() {
		c.verb += " (" + r.waysOutOfRollback() + ")"
		if r.isOrdered(shared.AnnotationCancel) && !r.wasObeyed(shared.AnnotationCancel) {
			r.ignore(shared.AnnotationCancel, "the roll has stopped, and GKE refuses its rollback; see Synced")
		}
	}

	r.holdsAllRolls, r.RollsBackNext = true, true
	// Status is to show the rollback, and no longer the roll's failure. These changes are Due again,
	// but holdsAllRolls makes the gate refuse them until the rollback is over.
	r.Changes.at(r.record.Fields).in(Failing).set(Due, Finding{})
	return []candidate{c}
}

// waysOutOfRollback says what a person can do about a rollback that GKE refuses.
func (r *roller) waysOutOfRollback() string {
	const leave = "to leave the rebuilt nodes as they are, "
	if r.reverted {
		return leave + r.howToResume()
	}
	ways := leave + "revert " + strings.Join(r.record.Fields, ", ") + ", and then " + r.howToResume()
	if r.isOrdered(shared.AnnotationRollback) {
		return "to stop trying, or to roll out a new value, remove the annotation " + shared.AnnotationRollback + "; " + ways
	}
	return ways
}
