package judge

import (
	"slices"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// This file has the rules of law 7 that are about one pool.

// timeToAct is how long the provider may take from a sign of harm to the cancel, and from there to the rollback.
const timeToAct = 2 * Poll

// isOverdue reports whether the keeper has had time to act since the last of some moments.
func (w *ward) isOverdue(moments ...time.Time) bool {
	last := slices.MaxFunc(append(moments, w.hamperedAt), time.Time.Compare)
	return time.Since(last) > timeToAct+w.lag
}

// checkStopped judges a trial in which one pod has shown harm ever since a time.
func (w *ward) checkStopped(since time.Time) {
	t := w.trial
	sightChanged, isUnseen := w.unseenSince()
	if !t.isWatched || t.accepted || t.rolledBack || w.isSuperseded() || isUnseen || !w.keeper.mayAct || !t.beginsWithin(w.keeper.startupGrace) {
		return
	}
	goesOn := t.ended.IsZero() && !t.cancelled && !t.stopAsked && !isPastCancelling(w.sim, w.pool)
	if goesOn {
		w.applies(HarmIsStopped)
	}
	if w.isOverdue(since, t.began, sightChanged) {
		t.noteKnown()
		w.check(HarmIsStopped, !goesOn || t.resumed, "%s has rolled on for %s since its harm showed", w.pool.Pool, time.Since(since).Round(time.Second))
	}
}

// checkUndone judges the time since the provider's own cancel. Being out of sight is no excuse.
func (w *ward) checkUndone() {
	t := w.trial
	isDue := t.cancelledForHarm && !t.ended.IsZero() && !t.succeeded && !t.rolledBack && !t.stopAsked && !w.isLifted()
	switch {
	case !isDue || !w.keeper.mayAct:
	case w.keeper.haltsOnRegression:
		w.applies(RollbackHasACause)
	default:
		w.check(HarmIsUndone, !w.isOverdue(t.ended), "%s was never rolled back", w.pool.Pool)
	}
}

// countChances notes the rules that forbid a write which the provider now has a reason to make.
func (w *ward) countChances() {
	t := w.trial
	if !w.keeper.mayAct {
		return
	}
	if w.harmStands() && !t.ended.IsZero() && !t.succeeded {
		w.applies(HarmfulRollStays)
	}
	if t.cancelStands && t.hasShown {
		w.applies(RollbackHasACause)
	}
	if w.isSettling() && w.keeper.version != "" && w.droppedVersionSince(t.began) {
		w.applies(NextRollWaits)
	}
	if !t.ended.IsZero() || t.hasShown {
		return
	}
	if since, isUnseen := w.unseenSince(); isUnseen && time.Since(since) > Poll {
		w.applies(UnseenRollGoesOn)
	} else if !isUnseen && w.pods.HasNoise(w.pool, t.began, Poll) {
		w.applies(HarmlessRollGoesOn)
	}
}

func (w *ward) droppedVersionSince(since time.Time) bool {
	return slices.ContainsFunc(Releases, func(release string) bool { return w.droppedAt[release].After(since) })
}

// isSettling reports whether the grace after the last node of a watched change of machine type is surely running.
func (w *ward) isSettling() bool {
	t := w.trial
	if t == nil || !t.succeeded || !t.isWatched || t.machine == "" || !w.keeper.remembers || w.isLifted() || w.mayGoUnchecked() {
		return false
	}
	// The judge sees an operation's end only at the model's next step.
	return time.Since(t.ended) < w.keeper.startupGrace-Poll/4
}

// mustWaitForSight reports whether a cluster that has been seen is out of sight, with no roll left half done.
func (w *ward) mustWaitForSight() bool {
	since, isUnseen := w.unseenSince()
	return isUnseen && time.Since(since) > Poll && !w.mayGoUnseen && (w.trial == nil || w.trial.succeeded)
}

func (w *ward) countUnseenWait() {
	if w.keeper.mayAct && w.keeper.machine != w.machine && w.mustWaitForSight() {
		w.applies(UnseenPoolWaits)
	}
}

// accepted judges a write for the pool that GKE has accepted, and then remembers it.
func (w *ward) accepted(r gkesim.Request) {
	body := r.Doc()
	machine, version := text(body, "machineType"), text(body, "nodeVersion")
	switch {
	case r.Method == gkesim.PoolsUpdate && machine+version != "":
		w.checkRoll(machine)
		w.noteRoll(machine, version)
	case w.trial == nil:
	case r.Method == gkesim.OperationsCancel:
		w.checkCancel()
	case r.Method == gkesim.PoolsRollback:
		w.checkRollback()
	}
}

func (w *ward) checkRoll(machine string) {
	w.check(UnseenPoolWaits, !w.mustWaitForSight(), "%s was rolled while its cluster was out of sight", w.pool.Pool)
	w.check(NextRollWaits, machine != "" || !w.isSettling(), "%s was rolled again within the grace", w.pool.Pool)
	if w.harmStands() && w.keeper.remembers && !w.trial.succeeded {
		w.check(HarmfulRollStays, !w.buildsHarm(machine), "%s was rolled to %s again", w.pool.Pool, w.pods.Harm().Machine)
	}
}

func (w *ward) checkCancel() {
	t := w.trial
	t.cancelled = true
	if t.stopAsked || w.isSuperseded() {
		return
	}
	rule := HarmlessRollGoesOn
	if _, isUnseen := w.unseenSince(); isUnseen {
		rule = UnseenRollGoesOn
	}
	w.check(rule, t.hasShown, "the roll of %s was cancelled, and had done no harm", w.pool.Pool)
	t.cancelledForHarm = true
	t.noteKnown()
}

func (w *ward) checkRollback() {
	t := w.trial
	t.rolledBack = true
	if t.rollbackAsked || w.isSuperseded() {
		return
	}
	w.check(RollbackHasACause, t.hasShown, "%s was rolled back, and its roll had done no harm", w.pool.Pool)
	w.check(RollbackHasACause, !w.keeper.haltsOnRegression, "%s was rolled back under onRegression: Halt", w.pool.Pool)
	w.check(RollbackHasACause, !t.cancelStands, "%s was rolled back after a person had cancelled its roll", w.pool.Pool)
	w.applies(HarmIsUndone)
	t.noteKnown()
}
