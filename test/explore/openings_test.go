package explore

import (
	"math/rand/v2"
	"time"

	"github.com/providergke/provider-gke/test/explore/judge"
)

// poolOpenings each begin a script with a state that takes exact timing, and that actions drawn one by one seldom reach.
var poolOpenings = []func(*script, *rand.Rand){stopRoll, stopRoll, stopRoll, interruptReplacement, turnAutoscalerOff, raiseVersion}

// open makes a script of one of the openings, followed by any actions.
func (s *script) open(r *rand.Rand, deck []*action) {
	s.adopts, s.first.Budget, s.first.NodeCount = false, "", 2
	poolOpenings[r.IntN(len(poolOpenings))](s, r)
	for range r.IntN(5) {
		s.steps = append(s.steps, drawStep(r, deck))
	}
}

// stopRoll leaves a pool with two kinds of node.
func stopRoll(s *script, r *rand.Rand) {
	s.first.Machine, s.first.Attempts, s.first.BlueGreen = judge.Machines[0], int64(1+r.IntN(2)), r.IntN(4) == 0
	s.settings.ChangeAtStart = r.IntN(2) == 0
	stop := choose(r.IntN(3), "cancel the roll in GKE", "annotate the roll", "the running operation fails")
	s.steps = []step{
		{action: named("edit the machine type"), n: 1, wait: 4 * time.Second},
		{action: named(stop), wait: choose(r.IntN(3), 0, 6*time.Second, 25*time.Second)},
	}
}

// interruptReplacement disturbs a replacement that has stopped the old pool's autoscaler.
func interruptReplacement(s *script, r *rand.Rand) {
	s.first.Replace, s.first.MaxNodes = true, 9
	interruption := choose(r.IntN(3), "revert", "edit the policies", "orphan and delete")
	s.steps = []step{
		{action: named("edit maxPodsPerNode"), wait: 70 * time.Second, untilWrite: 2 + r.IntN(2)},
		{action: named(interruption), n: r.IntN(12), wait: 70 * time.Second},
	}
}

// turnAutoscalerOff has a person stop an autoscaler that the manifest only began with, and then begins a replacement.
func turnAutoscalerOff(s *script, r *rand.Rand) {
	s.first.Replace, s.first.MaxNodes, s.first.SeedOnly = true, 9, true
	s.steps = []step{
		{action: named("wait"), wait: 2 * judge.Poll},
		{action: named("turn autoscaling on or off in GKE"), wait: 70 * time.Second},
		{action: named("edit maxPodsPerNode"), wait: 70 * time.Second, untilWrite: 1 + r.IntN(2)},
		{action: named("revert"), wait: 25 * time.Second},
	}
}

// raiseVersion edits the version of a pool that has been seen to run the old one.
func raiseVersion(s *script, _ *rand.Rand) {
	s.first.Version = poolVersions[1]
	s.steps = []step{
		{action: named("wait"), wait: 70 * time.Second},
		{action: named("edit the version"), n: 2, wait: 25 * time.Second},
	}
}
