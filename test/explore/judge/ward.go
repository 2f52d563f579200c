package judge

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/explore/pods"
)

// This file has what both judges remember for law 7. wardlaws.go has the rules.

// DefaultStartupGrace is the grace of a manifest that sets none.
const DefaultStartupGrace = 5 * Poll

// The holds that are about workloads. A token begins with one of these.
const (
	workloadsUnseen    = "WorkloadsUnseen"
	workloadRegression = "WorkloadRegression"
)

// A ward is a pool whose workloads are modelled.
type ward struct {
	*ruling
	sim  *gkesim.Sim
	pods *pods.Model
	pool gkesim.Ref
	// lag is how long a provider may take to learn of an edit.
	lag time.Duration

	keeper keeper
	// hamperedAt is when the keeper was last unable to act.
	hamperedAt time.Time
	// droppedAt holds when the manifest last stopped asking for a machine type or a version.
	droppedAt map[string]time.Time
	// mayGoUnseen is set once a roll may rightly start while the cluster is out of sight.
	mayGoUnseen bool

	// machine is the type that the last successful roll has brought, or else the first.
	machine string
	// trial is the last roll, or nil.
	trial *trial
	// hasBeenHarmed is set once harm has shown under any roll.
	hasBeenHarmed bool
}

// A keeper is the object of a ward, as far as people have made it.
type keeper struct {
	machine, version  string
	haltsOnRegression bool
	startupGrace      time.Duration
	isDeleted         bool
	// remembers is set if the object can know of the last roll.
	remembers bool
	// mayAct is set if it does, and nothing keeps it from reading GKE or writing to it.
	mayAct bool
}

// A trial is one roll that GKE has accepted.
type trial struct {
	operation string
	// machine and version are what the request sets. One may be empty.
	machine, version string
	// ended is zero while the operation runs.
	began, ended time.Time
	succeeded    bool
	// isWatched is set if the victim was well before the roll, and the provider had to see that.
	isWatched bool
	// isHarmful is set if the roll, or an earlier attempt at it, builds nodes of the harmful machine type.
	isHarmful bool

	// onset is when the victim's first pod began to fail, or is going to. It is zero until such a pod is there.
	onset time.Time
	// hasShown is set once a failure has lasted long enough to count.
	hasShown bool
	// knownAt is zero until the provider must have found that failure.
	knownAt time.Time

	// These are what the provider has sent.
	cancelled, cancelledForHarm, rolledBack bool
	// These are what people have done. An order counts whether or not the provider has seen it.
	accepted, resumed, stopAsked, rollbackAsked bool
	// cancelStands is set while a person's cancel surely rules out a rollback that nobody has asked for.
	cancelStands bool
}

func newWard(r *ruling, sim *gkesim.Sim, model *pods.Model, pool gkesim.Ref, first keeper) *ward {
	return &ward{ruling: r, sim: sim, pods: model, pool: pool, keeper: first, machine: first.machine, droppedAt: map[string]time.Time{}}
}

// watch takes in the keeper and the model as they are now, and judges the time that has passed.
func (w *ward) watch(now keeper) {
	if now.machine != w.keeper.machine {
		w.droppedAt[w.keeper.machine] = time.Now()
	}
	if now.version != w.keeper.version {
		w.droppedAt[w.keeper.version] = time.Now()
	}
	if !now.mayAct || !w.keeper.mayAct {
		w.hamperedAt = time.Now()
	}
	w.keeper = now

	w.countUnseenWait()
	if w.trial == nil {
		return
	}
	w.followOperation()
	w.followHarm()
	w.countChances()
	w.checkUndone()
}

func (w *ward) followOperation() {
	t := w.trial
	if !t.ended.IsZero() {
		return
	}
	all := w.sim.Operations(w.pool)
	op := all[slices.IndexFunc(all, func(op gkesim.Operation) bool { return op.Name == t.operation })]
	if !op.Done {
		return
	}
	t.ended, t.succeeded = time.Now(), op.Error == ""
	if t.succeeded && t.machine != "" {
		w.machine = t.machine
	}
}

func (w *ward) followHarm() {
	t := w.trial
	onset, isHarmed := w.pods.Onset(w.pool)
	if !isHarmed || !t.isHarmful {
		return
	}
	if t.onset.IsZero() || onset.Before(t.onset) {
		t.onset = onset
	}
	// A crash may count at once. A pod that is only unready could be slow to start.
	counts := onset
	if w.pods.Harm().Symptom == pods.NeverReady {
		counts = onset.Add(w.keeper.startupGrace)
	}
	if time.Now().Before(counts) {
		return
	}
	if !t.hasShown {
		w.trace("the harm shows in %s", w.pool.Pool)
	}
	t.hasShown, w.hasBeenHarmed = true, true
	w.checkStopped(counts)
}

// noteRoll begins a trial. Another attempt at an unfinished change goes by all that held for the last.
func (w *ward) noteRoll(machine, version string) {
	operations := w.sim.Operations(w.pool)
	next := &trial{
		operation: operations[slices.IndexFunc(operations, func(op gkesim.Operation) bool { return !op.Done })].Name,
		machine:   machine, version: version, began: time.Now(),
	}
	next.isHarmful, next.isWatched = w.buildsHarm(machine), w.pods.IsWell(w.pool, Poll)
	if last := w.trial; last != nil && !last.succeeded && last.machine == machine {
		next.accepted = last.accepted
		next.isWatched = next.isWatched || (last.isWatched && w.keeper.remembers && !w.isSuperseded())
	}
	if last := w.trial; last != nil && !last.succeeded && machine == "" && last.version == version && !w.isSuperseded() {
		// A request that has failed is tried again field by field, beside the nodes that it has built.
		next.isHarmful = next.isHarmful || last.isHarmful
	}
	next.isWatched = next.isWatched && !w.mayGoUnchecked()
	w.trial = next
}

// mayGoUnchecked reports whether the cluster has been out of sight, and a roll need not have waited for that to end.
func (w *ward) mayGoUnchecked() bool {
	_, sightChanged := w.pods.Sight(w.pool.Cluster)
	return w.mayGoUnseen && !sightChanged.IsZero()
}

// buildsHarm reports whether a roll builds harmful nodes. One that sets no machine type takes the one that GKE shows.
func (w *ward) buildsHarm(machine string) bool {
	d, _ := w.sim.Get(w.pool)
	return cmp.Or(machine, text(d, "config", "machineType")) == w.pods.Harm().Machine
}

// noteToken takes in a token that a person has added to the manifest.
func (w *ward) noteToken(token string) {
	w.mayGoUnseen = w.mayGoUnseen || strings.HasPrefix(token, workloadsUnseen)
	if w.trial != nil && strings.HasPrefix(token, workloadRegression) {
		w.trial.accepted = true
	}
}

// noteOrder takes in an annotation that steers the last roll, or a cancel in GKE.
func (w *ward) noteOrder(order Order) {
	if t := w.trial; t != nil {
		t.resumed = t.resumed || order == Resume
		t.stopAsked = t.stopAsked || order == Cancel || order == Rollback
		t.rollbackAsked = t.rollbackAsked || order == Rollback
	}
}

// isSuperseded reports whether the provider may have seen the manifest ask for something other than the trial.
func (w *ward) isSuperseded() bool {
	t := w.trial
	isDropped := func(value, wanted string) bool {
		return value != "" && (value != wanted || !w.droppedAt[value].Before(t.began.Add(-w.lag)))
	}
	return w.keeper.isDeleted || isDropped(t.machine, w.keeper.machine) || isDropped(t.version, w.keeper.version)
}

// isLifted reports whether a person may have ended the halt of the trial.
func (w *ward) isLifted() bool { return w.trial.accepted || w.trial.resumed || w.isSuperseded() }

// harmStands reports whether the provider must know of harm, and nobody has dealt with it.
func (w *ward) harmStands() bool { return w.trial != nil && !w.trial.knownAt.IsZero() && !w.isLifted() }

func (t *trial) noteKnown() {
	if t.knownAt.IsZero() {
		t.knownAt = time.Now()
	}
}

// beginsWithin reports whether the harm begins before a watch of some length after the last node is nearly over.
func (t *trial) beginsWithin(watch time.Duration) bool {
	return !t.onset.IsZero() && (!t.succeeded || t.onset.Before(t.ended.Add(watch-Poll)))
}

// unseenSince returns since when the cluster has been out of sight, or false.
func (w *ward) unseenSince() (time.Time, bool) {
	answers, since := w.pods.Sight(w.pool.Cluster)
	return since, !answers
}
