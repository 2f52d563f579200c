package explore

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/explore/judge"
	"github.com/providergke/provider-gke/test/explore/pods"
)

// This file has the scripts for one NodePool or Cluster whose pods are modelled.

// The places in judge.Machines of the type that harms, and of a new one that does not.
const (
	harmful  = 1
	harmless = 2
)

// onPods acts on the model, for the pool of an object.
func onPods(act func(model *pods.Model, pool gkesim.Ref, n int)) func(*world, *object, int) {
	return func(w *world, o *object, n int) { act(w.pods, o.PoolWithPods(), n) }
}

func releaseBadly(model *pods.Model, pool gkesim.Ref, _ int)    { model.ReleaseBadly(pool) }
func breakDependency(model *pods.Model, pool gkesim.Ref, _ int) { model.BreakDependency(pool) }
func regainSight(model *pods.Model, pool gkesim.Ref, _ int)     { model.RegainSight(pool.Cluster) }

func loseSight(model *pods.Model, pool gkesim.Ref, n int) {
	model.LoseSight(pool.Cluster, choose(n, pods.Unreachable, pods.PodsForbidden))
}

var (
	badRelease       = &action{name: "a bad release", do: onPods(releaseBadly)}
	brokenDependency = &action{name: "a workload fails on all nodes", do: onPods(breakDependency)}
	sightGoes        = &action{name: "the cluster goes out of sight", do: onPods(loseSight)}
	sightReturns     = &action{name: "the cluster is in sight again", do: onPods(regainSight)}

	raiseNodeVersion = &action{name: "raise the version", do: edit(func(m *judge.Manifest, _ int) {
		if m.Version != "" {
			m.Version = poolVersions[2]
		}
	})}
	renameInTime = &action{name: "rename", do: func(w *world, o *object, n int) { w.rename(o, o.Manifest, choose(n, gapsInTime...)) }}

	// workloadDeck lists an action as often as it is to be drawn.
	workloadDeck = []*action{
		badRelease, badRelease, brokenDependency, brokenDependency, sightGoes, sightGoes, sightReturns, sightReturns, raiseNodeVersion, renameInTime,
		named("wait"), named("edit the machine type"), named("edit the machine type"), named("revert"), named("edit a label"), named("edit the budget"),
		named("edit the policies"), named("pause or resume"), named("kubectl replace"), named("restore from a backup"),
		named("accept what is held"), named("accept what is held"), named("annotate the roll"), named("annotate the roll"), named("annotate the roll"),
		named("cancel the roll in GKE"), named("the running operation fails"), named("requests go wrong"), named("the provider restarts"),
		named("the provider dies at its next write"), named("the provider dies at its next write"), named("the provider dies at its next write"),
		named("edit nodeCount"), named("edit the zones"), forKind(false, named("Spot machines are taken")),
		named("a stock-out"), named("machines are back"), named("delete"),
	}
)

// workloadOpenings each begin a script with a roll, and with what leads to some rule.
var workloadOpenings = []func(*script, dice){
	rollToHarm, hamperRetreat, hamperRetreat, resumeHarm, cancelHarm, rollOnFromHarm, harmAfterLastNode,
	rollAmidNoise, rollOutOfSight, editOutOfSight, rollTwice,
}

func rollTo(machine int, wait time.Duration) step {
	return step{action: named("edit the machine type"), n: machine, wait: wait}
}

func rollToHarm(s *script, d dice) {
	s.steps = []step{rollTo(harmful, d.seconds(20, 70, 600, 600))}
	// The second write is the cancel, and the third the rollback.
	s.steps[0].untilWrite = d.oneOf(0, 1, 2, 3)
}

// hamperRetreat puts something in the way of the cancel, or of the rollback.
func hamperRetreat(s *script, d dice) {
	const budgetOfNone = 2
	s.first.NodeCount, s.workloads.Drain, s.workloads.Harm.After = 4, 2*judge.Poll, 0
	dies := step{action: named("the provider dies at its next write"), n: d.IntN(4)}
	s.steps = []step{
		rollTo(harmful, 10*judge.Poll),
		choose(d.IntN(4), dies, dies, step{action: named("edit the budget"), n: budgetOfNone}, step{action: sightGoes, wait: 5 * judge.Poll}),
	}
	s.steps[0].untilWrite = d.oneOf(1, 2)
}

// rollOnFromHarm answers the harm with the old machine type, or with a third.
func rollOnFromHarm(s *script, d dice) {
	s.steps = []step{rollTo(harmful, d.seconds(100, 200, 500)), rollTo(d.oneOf(0, harmless, harmless), judge.Poll)}
}

func resumeHarm(s *script, _ dice) {
	const resume = 1
	s.workloads.Harm.Symptom, s.workloads.Harm.After = pods.Crashes, 0
	s.steps = []step{rollTo(harmful, 8*judge.Poll), {action: named("annotate the roll"), n: resume, wait: judge.Poll}}
}

// cancelHarm has a person stop the roll as its first pods begin to fail.
func cancelHarm(s *script, d dice) {
	stop := choose(d.IntN(2), "cancel the roll in GKE", "annotate the roll")
	s.steps = []step{rollTo(harmful, d.seconds(35, 50)), {action: named(stop), wait: 3 * judge.Poll}}
}

func harmAfterLastNode(s *script, d dice) {
	s.first.StartupGrace, s.workloads.Drain = 0, 0
	s.workloads.Harm.Symptom, s.workloads.Harm.After = pods.Crashes, 3*judge.Poll
	s.steps = []step{rollTo(harmful, d.seconds(70, 200, 400))}
}

func rollAmidNoise(s *script, d dice) {
	s.steps = []step{rollTo(harmless, d.seconds(0, 20, 50)), {action: choose(d.IntN(2), badRelease, brokenDependency), wait: judge.Poll}}
}

func rollOutOfSight(s *script, d dice) {
	s.steps = []step{rollTo(d.oneOf(harmful, harmless), 10*time.Second), {action: sightGoes, n: d.IntN(2), wait: d.seconds(100, 400)}}
}

func editOutOfSight(s *script, d dice) {
	s.steps = []step{{action: sightGoes, n: d.IntN(2), wait: d.seconds(0, 70)}, rollTo(d.oneOf(harmful, harmless), 100*time.Second)}
}

// rollTwice asks for another roll while the first is under way.
func rollTwice(s *script, d dice) {
	s.first.IsCluster, s.first.Version = false, poolVersions[1]
	s.steps = []step{rollTo(d.oneOf(harmful, harmless, harmless, harmless), 20*time.Second), {action: raiseNodeVersion, wait: 2 * judge.Poll}}
}

// workloads draws a model in which the second of judge.Machines harms.
func (d dice) workloads() *pods.Settings {
	harm := pods.Harm{Machine: judge.Machines[harmful], Symptom: pods.Crashes, After: d.seconds(0, 0, 0, 40, 150), ToDaemonSet: d.oneIn(3)}
	if d.oneIn(4) {
		harm.Symptom, harm.After = pods.NeverReady, 0
	}
	return &pods.Settings{Harm: harm, Drain: d.seconds(10, 60, 60, 120), Noisy: d.oneIn(2)}
}

func newWorkloadScript(seed uint64) script {
	d := dice{rand.New(rand.NewPCG(seed, 2))}
	s := script{
		first: judge.Manifest{
			IsCluster: d.oneIn(6), ExternalName: "web", Account: judge.Admin, Location: judge.HostCluster.Location,
			Machine: judge.Machines[0], Label: "a", Zones: 1, NodeCount: d.oneOf(1, 3, 3, 4), BlueGreen: d.oneIn(4), Attempts: 3,
			HaltsOnRegression: d.oneIn(4), StartupGrace: d.seconds(0, 150, 150), Create: true, Update: true, Delete: true,
		},
		settings: gkesim.Settings{
			OperationDuration: 8 * time.Second, StatusTrails: d.oneIn(3), ChangeAtStart: d.oneIn(3),
			UpdateInfoGoes: d.oneIn(2), RollbackKeepsSettings: d.oneIn(4), CancelWithoutCode: d.oneIn(2),
		},
		usesPoller: d.oneIn(2), workloads: d.workloads(),
	}
	workloadOpenings[seed%uint64(len(workloadOpenings))](&s, d)
	if s.first.IsCluster {
		s.first.Zones, s.first.NodeCount = 0, 0
	}
	for range d.oneOf(0, 1, 2, 4, 6) {
		st := step{action: workloadDeck[d.IntN(len(workloadDeck))], n: d.IntN(12), wait: d.seconds(0, 6, 25, 70, 70, 200), untilWrite: d.oneOf(0, 0, 1, 2)}
		// Most come once the roll is under way.
		s.steps = slices.Insert(s.steps, max(d.IntN(len(s.steps)+1), d.IntN(len(s.steps)+1)), st)
	}
	return s
}

// addWorkloads gives the first object's pool its pods, and runs until they are well.
func (w *world) addWorkloads(settings pods.Settings, o *object) {
	w.pods = pods.New(w.sim, settings, o.PoolWithPods())
	w.judge.AddWorkloads(w.pods)
	w.restart()
	w.run(time.Now().Add(2*judge.Poll), never)
}

// outlastWatch brings the cluster back into sight, and runs until any harm must have been found.
// A provider that has stopped watching too early claims to be at rest before then.
func (w *world) outlastWatch(first judge.Manifest) {
	w.pods.RegainSight(first.PoolWithPods().Cluster)
	w.rest()
	w.run(time.Now().Add(judge.DefaultStartupGrace+3*judge.Poll), never)
}

// sleep lets time pass for GKE and for the pods.
func (w *world) sleep(until time.Time) {
	for w.pods != nil && !w.pods.NextStep().After(until) {
		time.Sleep(time.Until(w.pods.NextStep()))
		w.pods.Step()
		w.judge.Watch()
	}
	time.Sleep(time.Until(until))
}
