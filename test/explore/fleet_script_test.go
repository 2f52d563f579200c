package explore

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/explore/judge"
	"github.com/providergke/provider-gke/test/explore/pods"
)

// A fleetScript is all that a seed decides about a fleet.
type fleetScript struct {
	// turns seeds the order in which rounds and passes go.
	turns    uint64
	members  []judge.Member
	rules    []judge.Policy
	settings gkesim.Settings
	// lags has one entry for each provider.
	lags []time.Duration
	slow bool
	// workloads is nil unless the members' pods are modelled.
	workloads *pods.Settings
	steps     []fleetStep
}

// A fleetStep is an action on the nth member, and how long the providers then run.
// If untilWrite is set, it is cut short after so many.
type fleetStep struct {
	action     *fleetAction
	member, n  int
	wait       time.Duration
	untilWrite int
}

func (s fleetScript) String() string {
	var text strings.Builder
	for _, m := range s.members {
		fmt.Fprintf(&text, "%s in %s, env %d, web %v, %d nodes, outgrown %v, follows %v, emulates %v, halts %v\n",
			m.Name, m.Ref.Cluster, m.Env, m.Web, m.Nodes, m.Outgrown, m.Follows, m.Emulates, m.HaltsOnRegression)
	}
	if s.workloads != nil {
		fmt.Fprintf(&text, "workloads %+v\n", *s.workloads)
	}
	for _, r := range s.rules {
		fmt.Fprintf(&text, "%+v\n", r)
	}
	fmt.Fprintf(&text, "lags %v, slow %v, status trails %v, change at start %v", s.lags, s.slow, s.settings.StatusTrails, s.settings.ChangeAtStart)
	return text.String()
}

func (s fleetScript) length() int { return len(s.steps) }

func (s fleetScript) play(t *testing.T, trace *strings.Builder) (r result) {
	synctest.Test(t, func(t *testing.T) {
		w := s.begin(t, tracer(trace))
		defer func() {
			for _, p := range w.providers {
				p.stop()
			}
			awaitReads()
		}()
		w.run(time.Now().Add(5*time.Second), never)
		if w.pods != nil {
			// The pods start, and are then well for a poll.
			w.run(time.Now().Add(90*time.Second), never)
		}
		for _, st := range s.steps {
			m, writes := w.members[st.member], w.judge.Verdict().Writes
			w.trace("== %s (%d), %s", st.action.name, st.n, m.Name)
			st.action.do(w, m, st.n)
			w.judge.Watch()
			w.run(time.Now().Add(st.wait), func() bool { return st.untilWrite > 0 && w.judge.Verdict().Writes >= writes+st.untilWrite })
		}
		w.trace("== all that was to last a while ends")
		for len(w.timers) > 0 {
			w.fire(0)
		}
		w.finish()
		w.trace("== everything is approved and resumed")
		w.allowsAll = true
		w.finish()
		r = result{Verdict: w.judge.Verdict(), passes: w.passes}
	})
	return r
}

// grace is how long the providers may take to learn of something. A provider must hear of its own
// write, and then of its own report, and may have died in between.
func (s fleetScript) grace() time.Duration {
	grace := 15*time.Second + 2*slices.Max(s.lags)
	if s.slow {
		grace += 5 * slowestRoundCall
	}
	return grace
}

func (s fleetScript) begin(t *testing.T, trace judge.Tracer) *fleetWorld {
	w := &fleetWorld{ctx: t.Context(), trace: trace, sim: newSim(s.settings), random: rand.New(rand.NewPCG(s.turns, 0)), slow: s.slow, stored: map[*judge.Member]*revision{}}
	w.judge = judge.NewFleet(w.sim, s.grace(), trace)
	w.judge.Must(s.buildResources(w.sim))
	for _, m := range s.members {
		w.members = append(w.members, &m)
		w.stored[&m] = &revision{Member: &m, wants: firstManifest(&m), generation: 1, annotations: map[string]string{}}
		w.judge.AddMember(&m)
	}
	for i, r := range s.rules {
		w.rules, w.policies = append(w.rules, &r), append(w.policies, &v1alpha1.RolloutPolicy{})
		w.policies[i].Name, w.policies[i].UID = r.Name, types.UID(r.Name)
		w.editPolicy(i, func(*judge.Policy) {})
	}
	if s.workloads != nil {
		w.addWorkloads(*s.workloads)
	}
	for i, lag := range s.lags {
		w.providers = append(w.providers, &provider{w: w, id: i, lag: lag, rested: time.Now()})
		w.providers[i].restart()
	}
	return w
}

// buildResources gives GKE each member's resource. A cluster need not have an object.
func (s fleetScript) buildResources(sim *gkesim.Sim) error {
	var errs []error
	zones := judge.FleetZones[:1]
	if slices.ContainsFunc(s.members, func(m judge.Member) bool { return m.HasAllZones }) {
		zones = judge.FleetZones
	}
	built := map[gkesim.Ref]bool{}
	for _, m := range s.members {
		if cluster := m.Ref.WithPool(""); !built[cluster] {
			built[cluster] = true
			errs = append(errs, sim.AddCluster(cluster, gkesim.Doc{"locations": zones}))
		}
		if first := m.First(); !m.IsCluster() {
			errs = append(errs, sim.AddPool(m.Ref, gkesim.Doc{
				"initialNodeCount": m.Nodes, "version": first[judge.VersionField],
				"maxPodsConstraint": gkesim.Doc{"maxPodsPerNode": first[judge.PodsField]}, "config": gkesim.Doc{"machineType": first[judge.MachineField]},
			}))
		}
		if m.Outgrown {
			errs = append(errs, sim.Patch(m.Ref, gkesim.Doc{"initialNodeCount": 1}))
		}
	}
	return errors.Join(errs...)
}

// finish keeps the members healthy, and runs until all that may finish has.
func (w *fleetWorld) finish() {
	began := time.Now()
	for w.judge.Verdict().Breach == nil {
		for _, m := range w.members {
			if !w.awaitsAcceptance(m) {
				w.resumeRoll(m)
			}
			w.growSuccessor(m)
			if w.judge.IsTroubled() || m.Emulates {
				w.repair(m)
			}
		}
		if w.judge.IsOver(began, w.allowsAll) {
			return
		}
		if w.allowsAll {
			w.allowAll()
		}
		w.run(time.Now().Add(judge.Poll/4), never)
	}
}

func (w *fleetWorld) allowAll() {
	for _, m := range w.members {
		w.accept(m)
	}
	for i, r := range w.rules {
		w.resumeHalts(i)
		for _, m := range w.members {
			w.approve(i, m, r.Stages)
		}
	}
}

// simpler returns the scripts that lack one step, policy, provider or setting.
func (s fleetScript) simpler() (tries []playable) {
	try := func(differs bool, change func(*fleetScript)) {
		if simple := s; differs {
			change(&simple)
			tries = append(tries, simple)
		}
	}
	for i := range s.steps {
		try(true, func(s *fleetScript) { s.steps = slices.Delete(slices.Clone(s.steps), i, i+1) })
	}
	plain := gkesim.Settings{OperationDuration: s.settings.OperationDuration}
	try(len(s.rules) > 1, func(s *fleetScript) { s.rules = s.rules[:1] })
	try(len(s.lags) > 1, func(s *fleetScript) { s.lags = s.lags[:1] })
	try(s.slow, func(s *fleetScript) { s.slow = false })
	try(s.settings.StatusTrails || s.settings.ChangeAtStart || s.settings.SerialOperations, func(s *fleetScript) { s.settings = plain })
	return tries
}
