package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/health"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/replace"
	"github.com/providergke/provider-gke/internal/roll"
)

// This file says what follows from a regression: the cancel, the rollback and the halt.

// recordRegression ends the watch's looking. It also records the failure for the RolloutPolicies, which
// is thus stored before the cancel is sent.
func (r *roller) recordRegression(watch *journal.Watch, found []shared.Regression) {
	watch.Phase, watch.Regressions = journal.WatchRegressed, found
	if r.useToken(WorkloadRegression, subjectOfWatch(watch)) {
		return
	}
	for _, change := range watch.Changes {
		r.Journal = r.Journal.Fail(change, r.Input.Now, shared.CauseRegressed, health.Describe(found))
	}
}

// subjectOfWatch names the watched values for a token. It leaves the regressions out, so that one token covers the whole change.
func subjectOfWatch(watch *journal.Watch) []string {
	return append(collect(watch.Fields, func(path string) string { return path + "=" + watch.To[path] }), watch.Followed)
}

// considerAcceptance looks for the token of a regression. If the roll must be started again, the
// regression stands until GKE has taken that request, so that withdrawing the token leaves the halt as it was.
func (r *roller) considerAcceptance(watch *journal.Watch) {
	if !watch.HasRegressed() {
		return
	}
	r.acceptsRegression = r.useToken(WorkloadRegression, subjectOfWatch(watch))
	needsRequest := r.isOvertakenRollWatched() || (r.isRollWatched() && r.record.Phase != roll.Rolling)
	if r.acceptsRegression && !needsRequest {
		watch.Phase = journal.WatchAccepted
	}
}

// hasRollRegressed reports whether a regression stands against the journal's roll.
func (r *roller) hasRollRegressed() bool { return r.Journal.Watch.HasRegressed() && r.isRollWatched() }

// retreats reports whether the running roll is to be cancelled for its regression.
func (r *roller) retreats() bool {
	return r.hasRollRegressed() && !r.record.Phase.IsRollback() && r.blueGreenStage() != gke.PhaseDeletingBlue
}

// applyRegression ends the retries of a stopped roll that has made workloads worse.
func (r *roller) applyRegression() {
	if r.hasRollRegressed() && !r.acceptsRegression {
		r.move(roll.RegressionFound)
	}
	if r.record.Phase == roll.Regressed {
		// No person has stopped this roll, so any value but the one that did the harm may go on, whenever it was asked for.
		r.record.SeenAtStop = journal.Hash(r.record.To)
	}
}

// undoesRegressions reports whether the roll would be rolled back for a regression.
func (r *roller) undoesRegressions() bool {
	return r.Input.Disruption.RollsBackOnRegression() && r.kindWithoutRollback() == ""
}

// isUndoDue reports whether a stopped roll is to be rolled back for its regression. That comes before
// a roll to new values, which may have to wait for a budget or a stage.
func (r *roller) isUndoDue() bool {
	if !r.hasRollRegressed() || !r.undoesRegressions() || !r.record.Phase.Takes(roll.UndoDue) {
		return false
	}
	if r.rollbackIsRefused() && r.isEdited() {
		// The refusal must stay on record, or the rollback would be tried again at every pass.
		r.outstanding = append(r.outstanding, callRollback)
		return false
	}
	return true
}

// isRegressionUnanswered reports whether a regression stands, and nobody has edited its fields, resumed its roll or accepted it.
func (r *roller) isRegressionUnanswered() bool {
	return r.Journal.Watch.HasRegressed() && !r.isWatchEdited() && !r.resumed && !r.acceptsRegression
}

// reportRegression tells of a regression from when it is found until someone has answered it. Meanwhile it keeps
// back every roll, since any roll would carry the values to more nodes. Call it once the roll has been steered.
func (r *roller) reportRegression() {
	watch := r.Journal.Watch
	// An edit of only some of the fields is an answer only once something is sent for it.
	isLeftStanding := watch.HasRegressed() && !r.isRollWatched() && len(r.Changes.at(watch.Fields)) == 0 && r.Journal.Write == nil
	if !r.isRegressionUnanswered() && !isLeftStanding {
		return
	}
	token := r.unspentToken(WorkloadRegression, subjectOfWatch(watch))
	why := Finding{Severity: Stalled, Reason: RollHalted, Field: watch.Fields[0], Accept: token, Message: fmt.Sprintf(
		"The change of %s has made workloads worse: %s. %s. To end this, %s. %s, add %s to the annotation %s",
		strings.Join(watch.Fields, ", "), health.Describe(watch.Regressions), r.fateOfRegressedChange(), r.whatToRevert(),
		r.leadToAcceptance(), token, shared.AnnotationAccept)}
	r.haltAllRolls(why)
}

// leadToAcceptance says when to accept a regression. Where a roll can be tried again it offers that first, as an acceptance ends the watch.
func (r *roller) leadToAcceptance() string {
	switch {
	case !r.isRollWatched():
		return "If the cause has been removed, or the change is not to blame"
	case r.record.Running():
		return "If the change is not to blame"
	}
	return "Once the cause is removed, kubectl gke-pools roll resume tries again. If the change is not to blame"
}

// fateOfRegressedChange is a sentence on what has been done about a regression.
func (r *roller) fateOfRegressedChange() string {
	if r.course() != replace.AsSpecified {
		return "The replacement " + r.fateOfDrain()
	}
	if !r.isRollWatched() {
		if r.isWatchedWriteInFlight() {
			return "GKE can neither stop nor undo it"
		}
		return "It has reached every node, and GKE has no way back from that"
	}
	switch phase := r.record.Phase; {
	case !r.Input.Policy.Update:
		return "Its roll is left as it is, as managementPolicies lack Update"
	case phase == roll.RolledBack:
		return "Its roll has been rolled back, and is halted"
	case phase.IsRollback() && phase.IsRunning(), r.RollsBackNext:
		return "Its roll is being rolled back"
	case phase == roll.Retreating && r.undoesRegressions():
		return "Its roll is being cancelled, and will then be rolled back"
	case phase.IsBeingCancelled():
		return "Its roll is being cancelled"
	case phase.IsRunning():
		return "GKE is already deleting the old nodes, and can neither stop nor go back"
	case phase.IsRollback():
		return r.whyHalted() + ", so some nodes still have it"
	case r.kindWithoutRollback() != "":
		return "Its roll is halted part-way, and GKE has no rollback for " + r.kindWithoutRollback()
	}
	return "Its roll is halted part-way; kubectl gke-pools roll rollback would undo it"
}

// whatToRevert completes "To end this,".
func (r *roller) whatToRevert() string {
	watch := r.Journal.Watch
	steps := collect(r.unchangedFieldsOfWatch(), func(path string) string { return path + " to " + watch.From[path] })
	advice := "revert " + strings.Join(steps, ", and ")
	if watch.Followed != "" && slices.Contains(watch.Fields, rowVersion.Path) {
		advice = "turn spec.disruption.followControlPlane off, and " + advice
	}
	return advice
}

// regressionAt says how the workloads have regressed under a change ID. The cause is "" if they have not.
func (p *Plan) regressionAt(change string) (cause shared.FailureCause, message string) {
	watch := p.Journal.Watch
	if !watch.HasRegressed() || !slices.Contains(watch.Changes, change) {
		return "", ""
	}
	return shared.CauseRegressed, health.Describe(watch.Regressions)
}
