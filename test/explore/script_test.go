package explore

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	managed "github.com/providergke/provider-gke/internal/object"
)

// A script is all that a seed decides.
type script struct {
	first wish
	// adopts has the first object find its resource in GKE.
	adopts   bool
	settings gkesim.Settings
	steps    []step
}

// A step is an action on the nth object, and how long the provider then runs. If
// writes is set, it is cut short after so many.
type step struct {
	action     *action
	object, n  int
	wait       time.Duration
	untilWrite int
}

func newScript(seed uint64) script {
	r := rand.New(rand.NewPCG(seed, 0))
	oneIn := func(n int) bool { return r.IntN(n) == 0 }
	s := script{
		adopts: oneIn(4),
		first: wish{
			cluster: oneIn(6), externalName: "web", account: admin, location: hostCluster.Location, label: "a", pods: 32,
			zones: choose(r.IntN(3), 1, 1, 3), nodeCount: r.IntN(3), maxNodes: choose(r.IntN(3), 0, 9, 9), seedOnly: oneIn(2),
			replace: !oneIn(4), protected: oneIn(3), budget: choose(r.IntN(6), "0", "4", "", "", "", ""), create: true, update: true, delete: true,
		},
		settings: gkesim.Settings{OperationDuration: 8 * time.Second, StatusTrails: oneIn(3), ChangeAtStart: oneIn(3), SerialOperations: oneIn(4), AutoscalerRewritesCount: oneIn(4)},
	}
	if oneIn(10) {
		s.settings.IgnoreFields = []string{"machineType"}
	}
	kind := 0
	if s.first.cluster {
		kind, s.first.zones = 1, 0
	}
	var deck []*action
	for i := range actions {
		deck = append(deck, slices.Repeat([]*action{&actions[i]}, actions[i].weight[kind])...)
	}
	if oneIn(3) {
		s.tell(r, deck)
		return s
	}
	if !s.first.cluster && oneIn(2) {
		// Most that can go wrong does so in the middle of a replacement.
		s.first.replace, s.steps = true, []step{
			{action: named("the autoscaler acts"), n: r.IntN(12)},
			{action: named("edit maxPodsPerNode"), wait: 70 * time.Second, untilWrite: 1 + r.IntN(4)},
		}
	}
	if len(s.steps) == 0 && oneIn(2) {
		// Or in the middle of a roll.
		s.first.blueGreen, s.first.attempts, s.first.machine = oneIn(3), int64(r.IntN(3)), machines[0]
		s.settings.UpdateInfoGoes, s.settings.RollbackKeepsSettings, s.settings.CancelWithoutCode = oneIn(2), oneIn(4), oneIn(2)
		s.steps = []step{{action: named("edit the machine type"), n: 1, wait: choose(r.IntN(2), time.Second, 4*time.Second)}}
		for range 3 {
			deck = append(deck, slices.DeleteFunc(slices.Clone(deck), func(a *action) bool { return !strings.Contains(a.name, "roll") && a.name != "revert" })...)
		}
	}
	if s.adopts && !oneIn(4) {
		s.steps = slices.Insert(s.steps, 0, step{action: named("accept what is held"), wait: 25 * time.Second})
	}
	for range 2 + r.IntN(7) {
		s.steps = append(s.steps, drawStep(r, deck))
	}
	return s
}

func drawStep(r *rand.Rand, deck []*action) step {
	st := step{action: deck[r.IntN(len(deck))], object: r.IntN(6), n: r.IntN(12), wait: choose(r.IntN(6), 0, 0, 6*time.Second, 25*time.Second, 70*time.Second, 70*time.Second)}
	if r.IntN(2) == 0 {
		st.untilWrite = 1 + r.IntN(4)
	}
	return st
}

func named(name string) *action {
	return &actions[slices.IndexFunc(actions, func(a action) bool { return a.name == name })]
}

// A result is how a script ended.
type result struct {
	breach         *breach
	passes, writes int
	// applied holds the rules that the run gave a chance to fail.
	applied map[rule]bool
}

// play runs a script on virtual time. trace may be nil.
func (s script) play(t *testing.T, trace *strings.Builder) (r result) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t.Context(), s.settings, tracer(trace))
		s.begin(w)
		for _, st := range s.steps {
			if len(w.objects) == 0 || w.breach != nil {
				break
			}
			o, writes := choose(st.object, w.objects...), w.writes
			w.untouched = false
			st.action.do(w, o, st.n)
			w.events++
			w.trace("== %s (%d), %s: %s", st.action.name, st.n, o.uid, o.wish)
			w.run(time.Now().Add(st.wait), func() bool { return st.untilWrite > 0 && w.writes >= writes+st.untilWrite })
		}
		w.trace("== the faults end")
		w.sim.ClearFaults(project)
		w.sim.Restock(project)
		w.crash, w.crd = 0, managed.CRDStays
		w.rest()
		w.atRest()
		w.checkAskedIsDone()
		w.acceptAllHolds()
		w.checkAcceptedIsDone()
		r = result{breach: w.breach, passes: w.passes, writes: w.writes, applied: w.applied}
	})
	return r
}

func (s script) begin(w *world) {
	w.must(w.sim.AddCluster(hostCluster, nil))
	_, err := w.sim.Inject(gkesim.Fault{Match: gkesim.Match{Identity: outsider}, Kind: gkesim.FaultDenied})
	w.must(err)
	if s.adopts {
		w.addForeign(s.first)
	}
	w.hindered = len(s.settings.IgnoreFields) > 0
	o := w.add(object{wish: s.first})
	o.past.adopted, o.past.home = s.adopts && !o.cluster, o.names()
	if len(disruptions(o.wish, w.look(o.names()))) == 0 || !s.adopts {
		w.holder[o.names()] = o.past
	}
	w.trace("== apply %s", o.wish)
	w.run(time.Now().Add(poll), func() bool { return o.resting })
}

// rest runs until every object has rested on a read that is newer than the last write.
func (w *world) rest() {
	for limit := time.Now().Add(90 * poll); w.breach == nil && len(w.objects) > 0 && time.Now().Before(limit); {
		writes := w.writes
		// Every shared read is out of date after a poll, and every object has had a pass after another.
		w.run(time.Now().Add(2*poll), never)
		if writes == w.writes && !slices.ContainsFunc(w.objects, func(o *object) bool { return !o.resting && o.account == admin }) {
			return
		}
	}
}

// simpler returns the scripts that lack one step, or the settings.
func (s script) simpler() (tries []playable) {
	for i := range s.steps {
		try := s
		try.steps = slices.Delete(slices.Clone(s.steps), i, i+1)
		tries = append(tries, try)
	}
	if plain := s; plain.settings.StatusTrails || plain.settings.ChangeAtStart || plain.settings.SerialOperations {
		plain.settings.StatusTrails, plain.settings.ChangeAtStart, plain.settings.SerialOperations = false, false, false
		tries = append(tries, plain)
	}
	return tries
}

func (s script) length() int    { return len(s.steps) }
func (s script) String() string { return fmt.Sprintf("adopts %v, %+v", s.adopts, s.settings) }
