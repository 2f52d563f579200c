package explore

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/explore/judge"
)

// A fleetScript is all that a seed decides about a fleet.
type fleetScript struct {
	// turns seeds the order in which rounds and passes go.
	turns    uint64
	members  []judge.Member
	rules    []judge.Policy
	settings gkesim.Settings
	// lags has one entry for each provider.
	lags  []time.Duration
	slow  bool
	steps []fleetStep
}

// A fleetStep is an action on the nth member, and how long the providers then run.
// If untilWrite is set, it is cut short after so many.
type fleetStep struct {
	action     *fleetAction
	member, n  int
	wait       time.Duration
	untilWrite int
}

// A fleetAction does nothing where it makes no sense.
type fleetAction struct {
	name   string
	weight int
	do     func(w *fleetWorld, m *judge.Member, n int)
}

func editPool(f judge.Field, to ...string) func(*fleetWorld, *judge.Member, int) {
	return func(w *fleetWorld, m *judge.Member, n int) {
		if !m.IsCluster() {
			w.edit(m, f, choose(n, to...))
		}
	}
}

// fleetEdits are what a commit does to each member that it touches.
var fleetEdits = []fleetAction{
	{"edit the machine type", 4, editPool(judge.MachineField, judge.Machines[1:]...)},
	{"edit maxPodsPerNode", 3, editPool(judge.PodsField, "16", "64")},
	{"edit nodeCount", 2, editPool(judge.SizeField, "1", "2")},
	{"raise the version", 2, func(w *fleetWorld, m *judge.Member, n int) {
		if to := 1 + n%2; to > slices.Index(judge.FleetVersions, w.stored[m].wants[judge.VersionField]) {
			w.edit(m, judge.VersionField, judge.FleetVersions[to])
		}
	}},
}

var fleetActions = []fleetAction{
	{"revert", 3, func(w *fleetWorld, m *judge.Member, _ int) {
		// GKE takes no version back.
		before := w.judge.Before(m)
		for f, was := range before[:judge.VersionField] {
			if was != "" {
				w.edit(m, judge.Field(f), was)
			}
		}
	}},
	{"approve", 3, func(w *fleetWorld, m *judge.Member, n int) { w.approve(n%len(w.rules), m) }},
	{"pause or resume the policy", 2, func(w *fleetWorld, _ *judge.Member, n int) {
		w.editPolicy(n%len(w.rules), func(r *judge.Policy) { r.PausedAt = choose(boolIndex(r.PausedAt.IsZero()), time.Time{}, time.Now()) })
	}},
	{"a policy loses its status", 4, func(w *fleetWorld, _ *judge.Member, n int) {
		w.updatePolicy(n%len(w.rules), func(p *v1alpha1.RolloutPolicy) { p.Status = v1alpha1.RolloutPolicyStatus{} })
	}},
	{"a provider restarts", 1, func(w *fleetWorld, _ *judge.Member, n int) { choose(n, w.providers...).restart() }},
	{"a provider is to die", 8, func(w *fleetWorld, _ *judge.Member, n int) {
		w.kills = append(w.kills, kill{choose(n, points...), n / len(points)})
	}},
	{"the running operations fail", 3, func(w *fleetWorld, _ *judge.Member, _ int) { w.sim.Fail(judge.Project, "Internal error.") }},
	{"the next operation is to fail", 2, func(w *fleetWorld, _ *judge.Member, _ int) { w.sim.FailNext(judge.Project, "Internal error.") }},
	{"cancel the rolls in GKE", 1, func(w *fleetWorld, _ *judge.Member, _ int) { w.sim.Cancel(judge.Project) }},
	{"the pool breaks", 2, func(w *fleetWorld, m *judge.Member, _ int) {
		if all := w.judge.Resources(m); !m.IsCluster() && len(all) == 1 && len(w.judge.Behind(m)) == 0 && !w.judge.IsBusy(m) {
			w.judge.Must(w.sim.SetStatus(all[0], "ERROR", "The nodes are not ready."))
			w.judge.BrokeDown(m)
		}
	}},
}

func boolIndex(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (w *fleetWorld) approve(policy int, m *judge.Member) {
	w.editPolicy(policy, func(r *judge.Policy) {
		for f, value := range w.stored[m].wants {
			if value != "" && (w.allApproved || value != w.judge.Runs(m)[f]) {
				r.Approve(m, judge.Change{Path: m.Path(judge.Field(f)), Value: value})
			}
		}
	})
}

func draw(r *rand.Rand, from []fleetAction) *fleetAction {
	var deck []*fleetAction
	for i := range from {
		deck = append(deck, slices.Repeat([]*fleetAction{&from[i]}, from[i].weight)...)
	}
	return deck[r.IntN(len(deck))]
}

func newFleetScript(seed uint64) fleetScript {
	r := rand.New(rand.NewPCG(seed, 1))
	oneIn := func(n int) bool { return r.IntN(n) == 0 }
	oneOf := func(from ...int) int { return from[r.IntN(len(from))] }
	seconds := func(from ...int) time.Duration { return time.Duration(oneOf(from...)) * time.Second }
	s := fleetScript{
		turns: r.Uint64(), slow: oneIn(2), lags: []time.Duration{seconds(0, 0, 2), seconds(0, 3, 20, 20)}[:oneOf(1, 2, 2)],
		settings: gkesim.Settings{OperationDuration: seconds(8, 8, 30), StatusTrails: oneIn(3), ChangeAtStart: oneIn(3), SerialOperations: oneIn(6)},
	}
	clusters, envs := oneOf(2, 2, 3), oneOf(2, 2, 3)
	for i := range clusters {
		name := fmt.Sprint("cluster", i)
		s.members = append(s.members, judge.Member{Name: name, Ref: gkesim.Ref{Project: judge.Project.Project, Location: "us-central1-a", Cluster: name}, Env: i % envs, Web: oneIn(2)})
	}
	for i := range oneOf(3, 4, 5) {
		name := fmt.Sprint("pool", i)
		s.members = append(s.members, judge.Member{Name: name, Ref: s.members[r.IntN(clusters)].Ref.WithPool(name), Env: oneOf(i%envs, i%envs, r.IntN(envs)), Web: !oneIn(3), Nodes: oneOf(1, 2, 3, 3)})
	}
	// Every demand fits every budget, so that no member may wait for ever.
	for _, name := range []string{"all", "web"}[:oneOf(1, 2)] {
		s.rules = append(s.rules, judge.Policy{
			Name: name, OnlyWeb: name == "web", Rolls: oneOf(0, 1, 1, 2), Percent: oneOf(0, 0, 0, 30), PerCluster: oneOf(0, 0, 1), Nodes: oneOf(0, 0, 3, 4),
			Stages: oneOf(0, 2, envs), Always: oneIn(8),
		})
	}
	s.rules[0].Soak = seconds(0, 40, 40, 300)

	// A commit reaches the members in any order, and may overtake the one before.
	for range oneOf(1, 2, 2, 3) {
		edit, n, from := draw(r, fleetEdits), r.IntN(2), oneOf(0, len(s.steps))
		for m := range s.members {
			if !oneIn(8) && (m >= clusters || edit.name == "raise the version") {
				st := fleetStep{action: edit, member: m, n: n + boolIndex(oneIn(10)), wait: seconds(0, 0, 0, 1, 6, 70)}
				s.steps = slices.Insert(s.steps, from+r.IntN(len(s.steps)-from+1), st)
			}
		}
	}
	for range r.IntN(8) {
		st := fleetStep{action: draw(r, fleetActions), member: r.IntN(len(s.members)), n: r.IntN(3 * len(points)), wait: seconds(0, 3, 12, 70, 200), untilWrite: oneOf(0, 1, 1, 2)}
		s.steps = slices.Insert(s.steps, r.IntN(len(s.steps)+1), st)
	}
	return s
}

func (s fleetScript) String() string {
	var text strings.Builder
	for _, m := range s.members {
		fmt.Fprintf(&text, "%s in %s, env %d, web %v, %d nodes\n", m.Name, m.Ref.Cluster, m.Env, m.Web, m.Nodes)
	}
	for _, r := range s.rules {
		fmt.Fprintf(&text, "policy %s: %+v, %d stages, soak %s, always %v\n", r.Name, specOf(&r).Budgets, r.Stages, r.Soak, r.Always)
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
		}()
		w.run(time.Now().Add(5*time.Second), func() bool { return false })
		for _, st := range s.steps {
			m, writes := w.members[st.member], w.judge.Verdict().Writes
			w.trace("== %s (%d), %s", st.action.name, st.n, m.Name)
			st.action.do(w, m, st.n)
			w.judge.Watch()
			w.run(time.Now().Add(st.wait), func() bool { return st.untilWrite > 0 && w.judge.Verdict().Writes >= writes+st.untilWrite })
		}
		w.trace("== the policies are resumed")
		for i := range w.rules {
			w.editPolicy(i, func(r *judge.Policy) { r.PausedAt = time.Time{} })
		}
		w.finish()
		w.trace("== everything is approved")
		w.allApproved = true
		for i := range w.rules {
			for _, m := range w.members {
				w.approve(i, m)
			}
		}
		w.finish()
		r = result{Verdict: w.judge.Verdict(), passes: w.passes}
	})
	return r
}

func (s fleetScript) begin(t *testing.T, trace judge.Tracer) *fleetWorld {
	w := &fleetWorld{ctx: t.Context(), trace: trace, sim: newSim(s.settings), random: rand.New(rand.NewPCG(s.turns, 0)), slow: s.slow, stored: map[*judge.Member]*revision{}}
	// A provider must hear of its own write, and then of its own report, and may have died in between.
	w.judge = judge.NewFleet(w.sim, 15*time.Second+2*slices.Max(s.lags)+time.Duration(boolIndex(s.slow))*5*slowestRoundCall, trace)
	for _, m := range s.members {
		if first := m.First(); m.IsCluster() {
			w.judge.Must(w.sim.AddCluster(m.Ref, nil))
		} else {
			w.judge.Must(w.sim.AddPool(m.Ref, gkesim.Doc{
				"initialNodeCount": m.Nodes, "version": first[judge.VersionField],
				"maxPodsConstraint": gkesim.Doc{"maxPodsPerNode": first[judge.PodsField]}, "config": gkesim.Doc{"machineType": first[judge.MachineField]},
			}))
		}
		w.members = append(w.members, &m)
		w.stored[&m] = &revision{Member: &m, wants: m.First(), generation: 1, annotations: map[string]string{}}
		w.judge.AddMember(&m)
	}
	for i, r := range s.rules {
		w.rules, w.policies = append(w.rules, &r), append(w.policies, &v1alpha1.RolloutPolicy{})
		w.policies[i].Name = r.Name
		w.editPolicy(i, func(*judge.Policy) {})
	}
	for i, lag := range s.lags {
		w.providers = append(w.providers, &provider{w: w, id: i, lag: lag, rested: time.Now()})
		w.providers[i].restart()
	}
	return w
}

// finish keeps the members healthy, and runs until all that may finish has.
func (w *fleetWorld) finish() {
	began := time.Now()
	for w.judge.Verdict().Breach == nil && !w.judge.IsOver(began) {
		w.run(time.Now().Add(judge.Poll/2), func() bool { return false })
		for _, m := range w.members {
			w.mend(m)
		}
	}
}

// mend does what a person would for a member that is broken, or whose roll was cancelled.
func (w *fleetWorld) mend(m *judge.Member) {
	if r := w.stored[m]; r.status.Roll != nil && r.status.Roll.State == shared.RollCancelled && r.annotations[shared.AnnotationResume] != r.status.Roll.Operation {
		w.trace("== resume the roll of %s", m.Name)
		w.update(m, func(r *revision) { r.annotations[shared.AnnotationResume] = r.status.Roll.Operation })
	}
	if !w.judge.IsTroubled() || w.judge.IsBusy(m) {
		return
	}
	for _, ref := range w.judge.Resources(m) {
		if d, _ := w.sim.Get(ref); d["status"] == "ERROR" {
			w.trace("== %s recovers", m.Name)
			w.judge.Must(w.sim.SetStatus(ref, "RUNNING", ""))
			// A pool whose creation failed has no machines, and only a restock starts any.
			w.judge.Must(w.sim.Preempt(ref, 0))
			w.sim.Restock(ref)
		}
	}
	w.judge.Settle(m)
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
