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
)

// A fleetScript is all that a seed decides about a fleet.
type fleetScript struct {
	// turns seeds the order in which rounds and passes go.
	turns    uint64
	members  []member
	rules    []rules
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
	do     func(w *fleetWorld, m *member, n int)
}

func editPool(f field, to ...string) func(*fleetWorld, *member, int) {
	return func(w *fleetWorld, m *member, n int) {
		if !m.isCluster() {
			w.edit(m, f, choose(n, to...))
		}
	}
}

// fleetEdits are what a commit does to each member that it touches.
var fleetEdits = []fleetAction{
	{"edit the machine type", 4, editPool(machineField, machines[1:]...)},
	{"edit maxPodsPerNode", 3, editPool(podsField, "16", "64")},
	{"edit nodeCount", 2, editPool(sizeField, "1", "2")},
	{"raise the version", 2, func(w *fleetWorld, m *member, n int) {
		if to := 1 + n%2; to > slices.Index(versions, w.stored[m].wants[versionField]) {
			w.edit(m, versionField, versions[to])
		}
	}},
}

var fleetActions = []fleetAction{
	{"revert", 3, func(w *fleetWorld, m *member, _ int) {
		// GKE takes no version back.
		for f, was := range w.histories[m].before[:versionField] {
			if was != "" {
				w.edit(m, field(f), was)
			}
		}
	}},
	{"approve", 3, func(w *fleetWorld, m *member, n int) { w.approve(n%len(w.rules), m) }},
	{"pause or resume the policy", 2, func(w *fleetWorld, _ *member, n int) {
		w.everPaused = true
		w.editPolicy(n%len(w.rules), func(r *rules) { r.pausedAt = choose(boolIndex(r.pausedAt.IsZero()), time.Time{}, time.Now()) })
	}},
	{"a policy loses its status", 4, func(w *fleetWorld, _ *member, n int) {
		w.updatePolicy(n%len(w.rules), func(p *v1alpha1.RolloutPolicy) { p.Status = v1alpha1.RolloutPolicyStatus{} })
	}},
	{"a provider restarts", 1, func(w *fleetWorld, _ *member, n int) { choose(n, w.providers...).restart() }},
	{"a provider is to die", 8, func(w *fleetWorld, _ *member, n int) {
		w.kills = append(w.kills, kill{choose(n, points...), n / len(points)})
	}},
	{"the running operations fail", 3, func(w *fleetWorld, _ *member, _ int) { w.sim.Fail(project, "Internal error.") }},
	{"the next operation is to fail", 2, func(w *fleetWorld, _ *member, _ int) { w.sim.FailNext(project, "Internal error.") }},
	{"cancel the rolls in GKE", 1, func(w *fleetWorld, _ *member, _ int) { w.sim.Cancel(project) }},
	{"the pool breaks", 2, func(w *fleetWorld, m *member, _ int) {
		if all := w.resources(m); !m.isCluster() && len(all) == 1 && len(w.behind(m)) == 0 && !slices.ContainsFunc(w.running, func(d *disruption) bool { return d.by == m }) {
			w.must(w.sim.SetStatus(all[0], "ERROR", "The nodes are not ready."))
			w.brokeDown(m)
		}
	}},
}

func boolIndex(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (w *fleetWorld) approve(policy int, m *member) {
	w.editPolicy(policy, func(r *rules) {
		for f, value := range w.stored[m].wants {
			if value != "" && (w.allApproved || value != w.histories[m].runs[f]) {
				r.approve(m, change{m.path(field(f)), value})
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
		s.members = append(s.members, member{name: name, ref: gkesim.Ref{Project: project.Project, Location: "us-central1-a", Cluster: name}, env: i % envs, web: oneIn(2)})
	}
	for i := range oneOf(3, 4, 5) {
		name := fmt.Sprint("pool", i)
		s.members = append(s.members, member{name: name, ref: s.members[r.IntN(clusters)].ref.WithPool(name), env: oneOf(i%envs, i%envs, r.IntN(envs)), web: !oneIn(3), nodes: oneOf(1, 2, 3, 3)})
	}
	// Every demand fits every budget, so that no member may wait for ever.
	for _, name := range []string{"all", "web"}[:oneOf(1, 2)] {
		s.rules = append(s.rules, rules{
			name: name, onlyWeb: name == "web", rolls: oneOf(0, 1, 1, 2), percent: oneOf(0, 0, 0, 30), perCluster: oneOf(0, 0, 1), nodes: oneOf(0, 0, 3, 4),
			stages: oneOf(0, 2, envs), always: oneIn(8),
		})
	}
	s.rules[0].soak = seconds(0, 40, 40, 300)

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
		fmt.Fprintf(&text, "%s in %s, env %d, web %v, %d nodes\n", m.name, m.ref.Cluster, m.env, m.web, m.nodes)
	}
	for _, r := range s.rules {
		fmt.Fprintf(&text, "policy %s: %+v, %d stages, soak %s, always %v\n", r.name, r.spec().Budgets, r.stages, r.soak, r.always)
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
			m, writes := w.members[st.member], w.writes
			w.trace("== %s (%d), %s", st.action.name, st.n, m.name)
			st.action.do(w, m, st.n)
			w.watch()
			w.run(time.Now().Add(st.wait), func() bool { return st.untilWrite > 0 && w.writes >= writes+st.untilWrite })
		}
		w.trace("== the policies are resumed")
		for i := range w.rules {
			w.editPolicy(i, func(r *rules) { r.pausedAt = time.Time{} })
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
		r = result{breach: w.breach, passes: w.passes, writes: w.writes}
	})
	return r
}

func (s fleetScript) begin(t *testing.T, trace func(string, ...any)) *fleetWorld {
	w := &fleetWorld{ctx: t.Context(), sim: newSim(s.settings), random: rand.New(rand.NewPCG(s.turns, 0)), slow: s.slow, stored: map[*member]*revision{}}
	// A provider must hear of its own write, and then of its own report, and may have died in between.
	w.fleetJudge = newFleetJudge(w, 15*time.Second+2*slices.Max(s.lags)+time.Duration(boolIndex(s.slow))*5*slowestRoundCall, trace)
	for _, m := range s.members {
		if first := m.first(); m.isCluster() {
			w.must(w.sim.AddCluster(m.ref, nil))
		} else {
			w.must(w.sim.AddPool(m.ref, gkesim.Doc{
				"initialNodeCount": m.nodes, "version": first[versionField],
				"maxPodsConstraint": gkesim.Doc{"maxPodsPerNode": first[podsField]}, "config": gkesim.Doc{"machineType": first[machineField]},
			}))
		}
		w.members = append(w.members, &m)
		w.stored[&m] = &revision{member: &m, wants: m.first(), generation: 1, annotations: map[string]string{}}
		w.histories[&m] = &history{failed: map[change]failure{}, tried: map[change]bool{}}
		w.settle(&m)
	}
	for i, r := range s.rules {
		w.rules, w.policies = append(w.rules, &r), append(w.policies, &v1alpha1.RolloutPolicy{})
		w.policies[i].Name = r.name
		w.editPolicy(i, func(*rules) {})
	}
	for i, lag := range s.lags {
		w.providers = append(w.providers, &provider{w: w, id: i, lag: lag, rested: time.Now()})
		w.providers[i].restart()
	}
	return w
}

// finish keeps the members healthy, and runs until all that may finish has.
func (w *fleetWorld) finish() {
	// This outlasts the soak, and the longest backoff.
	const patience = 20 * poll
	began := time.Now()
	for w.breach == nil && (len(w.running) > 0 || w.unfinished() != "") {
		if time.Since(began) > 10*patience || (time.Since(began) > patience && time.Since(w.lastWrite) > patience) {
			w.broke(rolloutsFinish, w.unfinished())
			return
		}
		w.run(time.Now().Add(poll/2), func() bool { return false })
		for _, m := range w.members {
			w.mend(m)
		}
	}
}

// mend does what a person would for a member that is broken, or whose roll was cancelled.
func (w *fleetWorld) mend(m *member) {
	if r := w.stored[m]; r.status.Roll != nil && r.status.Roll.State == shared.RollCancelled && r.annotations[shared.AnnotationResume] != r.status.Roll.Operation {
		w.trace("== resume the roll of %s", m.name)
		w.update(m, func(r *revision) { r.annotations[shared.AnnotationResume] = r.status.Roll.Operation })
	}
	if !w.troubled || slices.ContainsFunc(w.running, func(d *disruption) bool { return d.by == m }) {
		return
	}
	for _, ref := range w.resources(m) {
		if d, _ := w.sim.Get(ref); text(d, "status") == "ERROR" {
			w.trace("== %s recovers", m.name)
			w.must(w.sim.SetStatus(ref, "RUNNING", ""))
			// A pool whose creation failed has no machines, and only a restock starts any.
			w.must(w.sim.Preempt(ref, 0))
			w.sim.Restock(ref)
		}
	}
	w.settle(m)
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
