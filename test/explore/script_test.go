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
	"github.com/providergke/provider-gke/test/explore/judge"
	"github.com/providergke/provider-gke/test/explore/pods"
)

// A script is all that a seed decides.
type script struct {
	first judge.Manifest
	// pools are the NodePools in the cluster of the first object, if that is a Cluster that has any.
	pools []judge.Manifest
	// usesPoller leaves idle pools to the poller.
	usesPoller bool
	// adopts has the first object find its resource in GKE.
	adopts   bool
	settings gkesim.Settings
	// workloads is nil unless the pods of the first object are modelled.
	workloads *pods.Settings
	steps     []step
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
	draw := drawScript
	if seed%8 == 0 {
		draw = drawClusterWithPools
	}
	s := draw(r)
	s.usesPoller = seed%3 == 0
	// The end of a freeze is news to the poller that no fingerprint shows.
	s.first.Freezes = s.usesPoller && r.IntN(4) == 0
	return s
}

// drawScript draws a script that begins with one NodePool, or with one Cluster.
func drawScript(r *rand.Rand) script {
	oneIn := func(n int) bool { return r.IntN(n) == 0 }
	s := script{
		adopts: oneIn(4),
		first: judge.Manifest{
			IsCluster: oneIn(6), ExternalName: "web", Account: judge.Admin, Location: judge.HostCluster.Location, Label: "a", Pods: 32,
			Zones: choose(r.IntN(3), 1, 1, 3), NodeCount: r.IntN(3), MaxNodes: choose(r.IntN(3), 0, 9, 9), SeedOnly: oneIn(2),
			Replace: !oneIn(4), Protected: oneIn(3), Budget: choose(r.IntN(6), "0", "4", "", "", "", ""), Create: true, Update: true, Delete: true,
		},
		settings: gkesim.Settings{OperationDuration: 8 * time.Second, StatusTrails: oneIn(3), ChangeAtStart: oneIn(3), SerialOperations: oneIn(4), AutoscalerRewritesCount: oneIn(4)},
	}
	if oneIn(10) {
		s.settings.IgnoreFields = []string{"machineType"}
	}
	kind := 0
	if s.first.IsCluster {
		kind, s.first.Zones = 1, 0
	}
	var deck []*action
	for i := range actions {
		deck = append(deck, slices.Repeat([]*action{&actions[i]}, actions[i].weight[kind])...)
	}
	if !s.first.IsCluster && oneIn(8) {
		s.open(r, deck)
		return s
	}
	if oneIn(3) {
		s.tell(r, deck)
		return s
	}
	if !s.first.IsCluster && oneIn(2) {
		// Most that can go wrong does so in the middle of a replacement.
		s.first.Replace, s.steps = true, []step{
			{action: named("the autoscaler acts"), n: r.IntN(12)},
			{action: named("edit maxPodsPerNode"), wait: 70 * time.Second, untilWrite: 1 + r.IntN(4)},
		}
	}
	if len(s.steps) == 0 && oneIn(2) {
		// Or in the middle of a roll.
		s.first.BlueGreen, s.first.Attempts, s.first.Machine = oneIn(3), int64(r.IntN(3)), judge.Machines[0]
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
	judge.Verdict
	passes int
	// shortcuts holds what the poller has done.
	shortcuts map[shortcut]bool
}

// play runs a script on virtual time. trace may be nil.
func (s script) play(t *testing.T, trace *strings.Builder) (r result) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t.Context(), s.settings, tracer(trace))
		s.begin(w)
		for _, st := range s.steps {
			if len(w.objects) == 0 || w.judge.Verdict().Breach != nil {
				break
			}
			o, writes := choose(st.object, w.objects...), w.judge.Verdict().Writes
			w.judge.BeginAction()
			st.action.do(w, o, st.n)
			w.judge.EndAction()
			w.trace("== %s (%d), %s: %s", st.action.name, st.n, o.uid, o.Manifest)
			w.run(time.Now().Add(st.wait), func() bool { return st.untilWrite > 0 && w.judge.Verdict().Writes >= writes+st.untilWrite })
		}
		w.trace("== the faults end")
		w.sim.ClearFaults(judge.Project)
		w.sim.Restock(judge.Project)
		w.crash = 0
		w.setCRD(judge.CRDStays)
		if s.first.Freezes {
			w.run(judge.FreezeEnds(), never)
		}
		if w.pods != nil {
			defer awaitReads()
			w.outlastWatch(s.first)
		}
		w.rest()
		w.judge.AtRest()
		w.judge.CheckAskedIsDone()
		w.acceptAllHolds()
		w.judge.CheckAcceptedIsDone()
		r = result{Verdict: w.judge.Verdict(), passes: w.passes, shortcuts: w.shortcuts}
	})
	return r
}

func (s script) begin(w *world) {
	w.judge.Must(w.sim.AddCluster(judge.HostCluster, nil))
	_, err := w.sim.Inject(gkesim.Fault{Match: gkesim.Match{Identity: judge.Outsider}, Kind: gkesim.FaultDenied})
	w.judge.Must(err)
	if s.adopts {
		w.addForeign(s.first)
	}
	w.usesPoller = s.usesPoller
	o := w.create(&object{Manifest: s.first})
	w.judge.AppliedFirst(o.uid, o.Manifest)
	w.trace("== apply %s", o.Manifest)
	if s.workloads != nil {
		w.addWorkloads(*s.workloads, o)
	}
	w.run(time.Now().Add(judge.Poll), func() bool { return o.claims.AtRest })
	for _, pool := range s.pools {
		w.trace("== apply %s", pool)
		w.apply(pool)
	}
	if len(s.pools) > 0 {
		w.rest()
	}
}

// rest runs until every object has rested on a read that is newer than the last write.
func (w *world) rest() {
	for limit := time.Now().Add(90 * judge.Poll); w.judge.Verdict().Breach == nil && len(w.objects) > 0 && time.Now().Before(limit); {
		writes := w.judge.Verdict().Writes
		// Every shared read is out of date after a poll, and every object has had a pass after another.
		w.run(time.Now().Add(2*judge.Poll), never)
		if writes == w.judge.Verdict().Writes && !slices.ContainsFunc(w.objects, func(o *object) bool { return !o.claims.AtRest && w.judge.MustRest(o.uid) }) {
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
	if plain := s; plain.usesPoller {
		plain.usesPoller = false
		tries = append(tries, plain)
	}
	return tries
}

func (s script) length() int { return len(s.steps) }
func (s script) String() string {
	text := fmt.Sprintf("adopts %v, poller %v, %+v", s.adopts, s.usesPoller, s.settings)
	if s.workloads != nil {
		text += fmt.Sprintf("\nworkloads %+v", *s.workloads)
	}
	return text
}
