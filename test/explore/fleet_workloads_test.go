package explore

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/plan"
	workloadclient "github.com/providergke/provider-gke/internal/workload/client"
	"github.com/providergke/provider-gke/test/explore/judge"
	"github.com/providergke/provider-gke/test/explore/pods"
)

// This file has the scripts for fleets of pools whose pods are modelled.

var (
	memberLosesSight = &fleetAction{"the cluster is out of sight, for a while", 5, func(w *fleetWorld, m *judge.Member, n int) {
		loseSight(w.pods, m.Ref, n/len(whiles))
		w.after(n, m.Ref.Cluster+" is in sight again", func() { regainSight(w.pods, m.Ref, n) })
	}}
	memberReleasesBadly   = &fleetAction{"a bad release", 4, func(w *fleetWorld, m *judge.Member, n int) { releaseBadly(w.pods, m.Ref, n) }}
	memberLosesDependency = &fleetAction{"a workload fails on all nodes", 4, func(w *fleetWorld, m *judge.Member, n int) { breakDependency(w.pods, m.Ref, n) }}

	acceptTokens = &fleetAction{"accept what is held", 4, func(w *fleetWorld, m *judge.Member, _ int) { w.accept(m) }}
	tryAgain     = &fleetAction{"resume the roll", 3, func(w *fleetWorld, m *judge.Member, _ int) { w.resumeRoll(m) }}

	fleetWorkloadActions = []*fleetAction{
		memberLosesSight, memberReleasesBadly, memberLosesDependency, acceptTokens, tryAgain,
		editMachine, revertMember, pruneMember, observeMember, pauseMember,
		approveChanges, approveAndSkip, resumeHalts, pausePolicy, restorePolicy,
		restartProvider, killProvider, killProvider, stopProviders, failRunning, cancelRolls, failReads,
	}
)

// The numbers for editMachine, which leaves out the first of judge.Machines.
const (
	toHarmful  = harmful - 1
	toHarmless = harmless - 1
)

// fleetWorkloadOpenings each adapt a script in which a commit takes all members to the harmful machine type.
var fleetWorkloadOpenings = []func(*fleetScript, dice){harmInMidRoll, harmWithinGrace, harmWithinSoak, harmWithoutStages, canaryOutOfSight}

func harmInMidRoll(s *fleetScript, _ dice) { s.workloads.Drain = judge.Poll }

func harmWithinGrace(s *fleetScript, _ dice) {
	s.workloads.Drain = 0
	if s.workloads.Harm.Symptom == pods.Crashes {
		s.workloads.Harm.After = 80 * time.Second
	}
}

func harmWithinSoak(s *fleetScript, _ dice) {
	s.rules[0].Soak, s.workloads.Drain = 7*judge.Poll, 0
	s.workloads.Harm.Symptom, s.workloads.Harm.After = pods.Crashes, 5*judge.Poll
}

// harmWithoutStages has the commit reach the other members only after the canary has had its harm.
func harmWithoutStages(s *fleetScript, _ dice) {
	s.rules[0].Stages, s.rules[0].Soak, s.steps[0].wait = 0, 0, 8*judge.Poll
}

// canaryOutOfSight makes the commit a harmless one.
func canaryOutOfSight(s *fleetScript, d dice) {
	for i := range s.steps {
		s.steps[i].n = toHarmless
	}
	s.steps = append(s.steps, does(canary, memberLosesSight, forLong+len(whiles)*d.IntN(2), 480))
}

func newFleetWorkloadScript(seed uint64) fleetScript {
	d := dice{rand.New(rand.NewPCG(seed, 3))}
	s := fleetScript{
		turns: d.Uint64(), slow: d.oneIn(4), lags: []time.Duration{d.seconds(0, 0, 2), d.seconds(0, 3, 20)}[:d.oneOf(1, 1, 1, 1, 2)],
		rules:     []judge.Policy{{Name: "policy0", Stages: 2, Soak: d.seconds(0, 20, 200), Rolls: d.oneOf(0, 1)}},
		settings:  gkesim.Settings{OperationDuration: 8 * time.Second, StatusTrails: d.oneIn(3), ChangeAtStart: d.oneIn(3)},
		workloads: d.workloads(),
	}
	s.members = varied(choose(d.IntN(5), twoPools, twoPools, twoPools, twoCanaries, twoInProd), func(m *judge.Member) {
		m.Nodes, m.HaltsOnRegression, m.StartupGrace = d.oneOf(2, 3), d.oneIn(4), 150*time.Second
	})
	for member := range s.members {
		s.steps = append(s.steps, fleetStep{action: editMachine, member: member, n: toHarmful, wait: d.seconds(6, 20)})
	}
	fleetWorkloadOpenings[seed%uint64(len(fleetWorkloadOpenings))](&s, d)
	for range d.oneOf(0, 0, 1, 2, 4) {
		st := fleetStep{
			action: d.action(fleetWorkloadActions...), member: d.IntN(len(s.members)), n: d.IntN(4 * len(points)),
			wait: d.seconds(0, 12, 70, 200, 400), untilWrite: d.oneOf(0, 1, 1, 2),
		}
		s.steps = slices.Insert(s.steps, max(d.IntN(len(s.steps)+1), d.IntN(len(s.steps)+1)), st)
	}
	return s
}

func (w *fleetWorld) addWorkloads(settings pods.Settings) {
	var pools []gkesim.Ref
	for _, m := range w.members {
		pools = append(pools, m.Ref)
	}
	w.pods = pods.New(w.sim, settings, pools...)
	w.judge.AddWorkloads(w.pods)
}

// accept adds the tokens that a member shows to those that it has.
func (w *fleetWorld) accept(m *judge.Member) {
	for _, f := range w.stored[m].status.Findings {
		tokens := strings.FieldsFunc(w.stored[m].annotations[shared.AnnotationAccept], func(r rune) bool { return r == ',' })
		if f.Accept == "" || slices.Contains(tokens, f.Accept) || w.stored[m].gone {
			continue
		}
		w.trace("== accept %s for %s", f.Accept, m.Name)
		w.update(m, func(r *revision) {
			r.annotations[shared.AnnotationAccept] = strings.Join(append(tokens, f.Accept), ",")
		})
		w.judge.Accepted(m, f.Accept)
	}
}

// awaitsAcceptance reports whether a member offers a token for a regression. To resume its roll would only repeat the harm.
func (w *fleetWorld) awaitsAcceptance(m *judge.Member) bool {
	return slices.ContainsFunc(w.stored[m].status.Findings, func(f shared.Finding) bool { return f.Reason == string(plan.RollHalted) && f.Accept != "" })
}

// A turnTaker is a provider's client of clusters, as one task uses it.
type turnTaker struct {
	*workloadclient.Client
	task *task
}

// Lock gives others their turn while it waits. The client's own would block the pass that has the lock.
func (c turnTaker) Lock(_ context.Context, cluster gke.ClusterName) (unlock func(), _ error) {
	locked := c.task.lockedClusters
	for locked[cluster] {
		c.task.at = time.Now().Add(judge.SlowestCall)
		if !c.task.yield(lockCluster) {
			return nil, errCrashed
		}
	}
	locked[cluster] = true
	return func() { delete(locked, cluster) }, nil
}
