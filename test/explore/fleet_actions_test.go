package explore

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/test/explore/judge"
)

// A fleetAction does nothing where it makes no sense.
type fleetAction struct {
	name   string
	weight int
	do     func(w *fleetWorld, m *judge.Member, n int)
}

// The edits are what a commit does to each member that it touches.
var (
	editMachine = &fleetAction{"edit the machine type", 6, editPool(judge.MachineField, judge.Machines[1:]...)}
	editPods    = &fleetAction{"edit maxPodsPerNode", 2, editPool(judge.PodsField, "16", "64")}
	editSize    = &fleetAction{"edit nodeCount", 3, editPool(judge.SizeField, "1", "3")}

	editVersion = &fleetAction{"raise the version", 1, func(w *fleetWorld, m *judge.Member, n int) {
		to := choose(n, 2, 3)
		if !m.IsCluster() {
			to = choose(n, 1, 2)
		}
		if !m.Follows && to > slices.Index(judge.FleetVersions, w.stored[m].wants[judge.VersionField]) {
			w.edit(m, judge.VersionField, judge.FleetVersions[to])
		}
	}}
	dropZone = &fleetAction{"drop a zone", 1, func(w *fleetWorld, m *judge.Member, _ int) {
		if m.HasAllZones {
			w.edit(m, judge.ZonesField, "2")
		}
	}}
)

func editPool(f judge.Field, to ...string) func(*fleetWorld, *judge.Member, int) {
	return func(w *fleetWorld, m *judge.Member, n int) {
		if !m.IsCluster() {
			w.edit(m, f, choose(n, to...))
		}
	}
}

// What people do to members.
var (
	revertMember = &fleetAction{"revert", 6, func(w *fleetWorld, m *judge.Member, _ int) {
		// GKE takes no version back.
		before := w.stored[m].before
		for f, was := range before[:judge.VersionField] {
			if was != "" {
				w.edit(m, judge.Field(f), was)
			}
		}
	}}
	pruneMember = &fleetAction{"prune the member", 2, func(w *fleetWorld, m *judge.Member, _ int) {
		if !w.stored[m].gone {
			w.update(m, func(r *revision) { r.gone = true })
			w.judge.Pruned(m)
		}
	}}
	observeMember = &fleetAction{"only observe the member, for a while", 2, func(w *fleetWorld, m *judge.Member, n int) {
		observe := func(observes bool) {
			w.update(m, func(r *revision) { r.observes, r.generation = observes, r.generation+1 })
			w.judge.SetObserving(m, observes)
		}
		if !w.stored[m].observes {
			observe(true)
			w.after(n, m.Name+" may update again", func() { observe(false) })
		}
	}}
	pauseMember = &fleetAction{"pause the member, for a while", 1, func(w *fleetWorld, m *judge.Member, n int) {
		if w.stored[m].paused {
			return
		}
		w.update(m, func(r *revision) { r.paused = true })
		show := w.judge.Hide(m)
		w.after(n, m.Name+" is no longer paused", func() {
			w.update(m, func(r *revision) { r.paused = false })
			show()
		})
	}}
)

// What people do to policies. The number picks the policy.
var (
	approveChanges = &fleetAction{"approve", 4, func(w *fleetWorld, m *judge.Member, n int) { w.approve(n%len(w.rules), m, 0) }}
	approveAndSkip = &fleetAction{"approve, and skip the first stage", 2, func(w *fleetWorld, m *judge.Member, n int) { w.approve(n%len(w.rules), m, 1) }}
	resumeHalts    = &fleetAction{"resume the halts", 3, func(w *fleetWorld, _ *judge.Member, n int) { w.resumeHalts(n % len(w.rules)) }}

	pausePolicy = &fleetAction{"pause the policy, for a while", 2, func(w *fleetWorld, _ *judge.Member, n int) {
		i := n % len(w.rules)
		if w.rules[i].PausedAt.IsZero() {
			w.editPolicy(i, func(r *judge.Policy) { r.PausedAt = time.Now() })
			w.after(n/2, "the policy's pause ends", func() { w.editPolicy(i, func(r *judge.Policy) { r.PausedAt = time.Time{} }) })
		}
	}}
	restorePolicy = &fleetAction{"restore the policy without its status", 3, func(w *fleetWorld, _ *judge.Member, n int) {
		i := n % len(w.rules)
		w.updatePolicy(i, func(p *v1alpha1.RolloutPolicy) { p.Status = v1alpha1.RolloutPolicyStatus{} })
		w.judge.StatusLost(w.rules[i].Name)
	}}
	prunePolicy = &fleetAction{"prune the policy", 2, func(w *fleetWorld, _ *judge.Member, n int) {
		i := n % len(w.rules)
		w.updatePolicy(i, func(p *v1alpha1.RolloutPolicy) { p.DeletionTimestamp, p.Generation = new(metav1.Now()), p.Generation+1 })
		w.judge.PolicyDeleted(w.rules[i].Name)
	}}
)

// What goes wrong.
var (
	restartProvider = &fleetAction{"a provider restarts", 1, func(w *fleetWorld, _ *judge.Member, n int) { choose(n, w.providers...).restart() }}
	killProvider    = &fleetAction{"a provider is to die", 5, func(w *fleetWorld, _ *judge.Member, n int) {
		w.kills = append(w.kills, kill{choose(n, points...), n / len(points)})
	}}
	stopProviders = &fleetAction{"no provider runs, for a while", 2, func(w *fleetWorld, _ *judge.Member, n int) { w.stopProviders(n) }}

	failRunning = &fleetAction{"the running operations fail", 3, func(w *fleetWorld, _ *judge.Member, _ int) { w.sim.Fail(judge.Project, "Internal error.") }}
	failNext    = &fleetAction{"the next operation is to fail", 3, func(w *fleetWorld, _ *judge.Member, _ int) { w.sim.FailNext(judge.Project, "Internal error.") }}
	failMember  = &fleetAction{"the member's next operation is to fail", 2, func(w *fleetWorld, m *judge.Member, _ int) { w.sim.FailNext(m.Ref, "Internal error.") }}
	cancelRolls = &fleetAction{"cancel the rolls in GKE", 3, func(w *fleetWorld, _ *judge.Member, _ int) {
		for _, m := range w.members {
			if w.judge.IsBusy(m) {
				w.judge.Ordered(m, judge.Cancel)
			}
		}
		w.sim.Cancel(judge.Project)
	}}

	breakPool = &fleetAction{"the pool breaks, for a while", 4, func(w *fleetWorld, m *judge.Member, n int) {
		if w.breakDown(m) {
			w.after(n, m.Name+" recovers", func() { w.repair(m) })
		}
	}}
	preemptPool = &fleetAction{"the pool loses its machines, for a while", 3, func(w *fleetWorld, m *judge.Member, n int) {
		if pool, isIdle := w.idlePool(m); isIdle {
			w.judge.Must(w.sim.Preempt(pool, 0))
			w.judge.HealthChanged(m)
			w.after(n, m.Name+" recovers", func() { w.repair(m) })
		}
	}}
	flapPool = &fleetAction{"the pool's health flaps", 1, func(w *fleetWorld, m *judge.Member, n int) { w.flap(m, n, 3) }}

	failReads = &fleetAction{"the cluster cannot be read, for a while", 2, func(w *fleetWorld, m *judge.Member, n int) {
		w.failReads(gkesim.Match{Ref: m.Ref.WithPool(""), Reads: true}, n, func(other *judge.Member) func() {
			if other.Ref.Cluster != m.Ref.Cluster {
				return func() {}
			}
			return w.judge.Hide(other)
		})
	}}
	failSizes = &fleetAction{"no size can be read, for a while", 1, func(w *fleetWorld, _ *judge.Member, n int) {
		w.failReads(gkesim.Match{Method: "instanceGroupManagers.*"}, n, w.judge.Blur)
	}}
)

var fleetActions = []*fleetAction{
	revertMember, pruneMember, observeMember, pauseMember,
	approveChanges, approveAndSkip, resumeHalts, pausePolicy, restorePolicy, prunePolicy,
	restartProvider, killProvider, stopProviders, failRunning, failNext, failMember, cancelRolls, breakPool, preemptPool, flapPool, failReads, failSizes,
}

// The numbers that pick how long "a while" is: less than a read can miss, more than
// that, more than a soak may go unwatched, or until the script's steps are over.
const (
	briefly = iota
	forMinutes
	forLong
	untilTheEnd
)

var whiles = []time.Duration{briefly: 25 * time.Second, forMinutes: 200 * time.Second, forLong: 8 * time.Minute, untilTheEnd: 24 * time.Hour}

// after does something after the while that a number picks.
func (w *fleetWorld) after(n int, what string, do func()) {
	w.timers = append(w.timers, timer{at: time.Now().Add(choose(n, whiles...)), what: what, do: do})
}

func (w *fleetWorld) stopProviders(n int) {
	if w.down {
		return
	}
	w.down = true
	var shows []func()
	for _, m := range w.members {
		shows = append(shows, w.judge.Hide(m))
	}
	for _, p := range w.providers {
		p.stop()
	}
	w.after(n, "the providers start", func() {
		w.down = false
		for _, show := range shows {
			show()
		}
		for _, p := range w.providers {
			p.restart()
		}
	})
}

// failReads has GKE answer some reads with errors. tell tells the judge what that means for a member.
func (w *fleetWorld) failReads(match gkesim.Match, n int, tell func(*judge.Member) (end func())) {
	fault, err := w.sim.Inject(gkesim.Fault{Match: match})
	w.judge.Must(err)
	var ends []func()
	for _, m := range w.members {
		ends = append(ends, tell(m))
	}
	w.after(n, "reads work again", func() {
		w.sim.Remove(fault)
		for _, end := range ends {
			end()
		}
	})
}

// idlePool returns a NodePool's only pool, unless an operation or a replacement is under way.
func (w *fleetWorld) idlePool(m *judge.Member) (gkesim.Ref, bool) {
	all := w.judge.Resources(m)
	return all[0], !m.IsCluster() && len(all) == 1 && !w.judge.IsBusy(m)
}

// breakDown has GKE call an idle pool broken, and reports whether it could.
func (w *fleetWorld) breakDown(m *judge.Member) bool {
	pool, isIdle := w.idlePool(m)
	if !isIdle {
		return false
	}
	w.judge.Must(w.sim.SetStatus(pool, "ERROR", "The nodes are not ready."))
	w.judge.HealthChanged(m)
	return true
}

// flap breaks a pool so many times, with a short time of good health in between.
func (w *fleetWorld) flap(m *judge.Member, n, times int) {
	if times == 0 || !w.breakDown(m) {
		return
	}
	w.after(choose(n, briefly, forMinutes), m.Name+" recovers", func() {
		w.repair(m)
		w.after(briefly, m.Name+" may break again", func() { w.flap(m, n, times-1) })
	})
}

// repair makes an idle member healthy, and ends its emulation of an older version.
func (w *fleetWorld) repair(m *judge.Member) {
	if w.judge.IsBusy(m) {
		return
	}
	for _, ref := range w.judge.Resources(m) {
		d, _ := w.sim.Get(ref)
		switch {
		case d["currentEmulatedVersion"] != nil:
			w.trace("== %s ends its emulation", m.Name)
			w.judge.Must(w.sim.Patch(ref, gkesim.Doc{"currentEmulatedVersion": nil}))
		case d["status"] == "ERROR", !m.IsCluster() && w.sim.Running(ref) < w.sim.Nodes(ref):
			w.trace("== %s is repaired", ref.Pool)
			w.judge.Must(w.sim.SetStatus(ref, "RUNNING", ""))
			// A pool whose creation failed has no machines, and only a restock starts any.
			w.judge.Must(w.sim.Preempt(ref, 0))
			w.sim.Restock(ref)
		default:
			continue
		}
		w.judge.HealthChanged(m)
	}
}

// approve approves all that a member has yet to take, and skips so many stages.
func (w *fleetWorld) approve(policy int, m *judge.Member, skips int) {
	edited, isNew := *w.rules[policy], false
	runs := w.judge.Runs(m)
	for f, value := range w.judge.Wants(m) {
		// Even a value that GKE shows may need a call, after a roll that has stopped part-way.
		if value != "" && (value != runs[f] || w.allowsAll) {
			isNew = edited.Approve(m, m.Change(judge.Field(f), value), skips) || isNew
		}
	}
	if isNew {
		w.editPolicy(policy, func(r *judge.Policy) { *r = edited })
	}
}

// resumeHalts copies each halt that a policy shows into its spec, as a person would.
func (w *fleetWorld) resumeHalts(policy int) {
	if w.policies[policy] == nil {
		return
	}
	for _, halt := range w.policies[policy].Status.Halts {
		entry := v1alpha1.Resumption{Change: halt.Change, HaltedAt: halt.HaltedAt}
		if halt.State != v1alpha1.HaltStands || slices.Contains(w.policies[policy].Spec.Resumed, entry) {
			continue
		}
		w.trace("== resume %s %s, halted at %s", halt.Path, halt.Value, halt.HaltedAt)
		w.updatePolicy(policy, func(p *v1alpha1.RolloutPolicy) {
			p.Spec.Resumed, p.Generation = append(p.Spec.Resumed, entry), p.Generation+1
		})
		haltedAt, err := time.Parse(time.RFC3339, halt.HaltedAt)
		w.judge.Must(err)
		for _, c := range w.judge.Changes() {
			if changeID(c) == halt.Change {
				w.judge.Resumed(w.rules[policy].Name, c, haltedAt)
			}
		}
	}
}

// resumeRoll does what a person would for a member whose own roll has halted.
func (w *fleetWorld) resumeRoll(m *judge.Member) {
	r := w.stored[m]
	roll, isHalted := r.status.Roll, stalledFor(r.status) == plan.RollHalted
	switch {
	case r.gone:
	case roll == nil && isHalted:
		// A Cluster's setting for all its pools has no operation to resume.
		w.trace("== lift the maxRollAttempts of %s", m.Name)
		w.update(m, func(r *revision) { r.triesForEver, r.generation = true, r.generation+1 })
	case roll == nil, r.annotations[shared.AnnotationResume] == roll.Operation:
	case roll.State == shared.RollCancelled, roll.State == shared.RollFailed && stalledFor(r.status) != "":
		w.trace("== resume the roll of %s", m.Name)
		w.update(m, func(r *revision) { r.annotations[shared.AnnotationResume] = roll.Operation })
		w.judge.Ordered(m, judge.Resume)
	}
}

// growSuccessor does what a replacement asks of a person, if the old pool has been partly drained and has since outgrown its successor.
func (w *fleetWorld) growSuccessor(m *judge.Member) {
	r := w.stored[m]
	if r.gone || stalledFor(r.status) == "" || r.journal().Draining == "" || w.judge.IsBusy(m) {
		return
	}
	if pools := w.judge.Resources(m); len(pools) == 2 && w.sim.Nodes(pools[1]) < w.sim.Nodes(pools[0]) {
		w.trace("== add nodes to %s", pools[1].Pool)
		w.judge.Must(w.sim.Autoscale(pools[1], w.sim.Nodes(pools[0])))
	}
}
