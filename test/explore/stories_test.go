package explore

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/providergke/provider-gke/test/explore/judge"
)

// A story is a row of actions that leads to a hold, through its acceptance, and to the same
// hold again. Actions that are drawn one by one would hardly ever get that far.
type story struct {
	// begin sets the scene.
	begin func(*script)
	steps []storyStep
}

type storyStep struct {
	action string
	// n is the action's number, or anyNumber.
	n int
}

const anyNumber = -1

var (
	acceptStep = storyStep{"accept what is held", 0}

	namesakeBegins = func(s *script) { s.adopts, s.first.ExternalName, s.first.Machine = true, namesake, judge.Machines[0] }

	autoscaledBegins = func(s *script) { s.adopts, s.first.NodeCount, s.first.MaxNodes, s.first.SeedOnly = false, 1, 9, false }

	sharedStories = []story{
		{namesakeBegins, []storyStep{{"edit the machine type", anyNumber}, {"delete", 0}}},
		{namesakeBegins, []storyStep{{"point it at a namesake, or away", anyNumber}, {"point it at a namesake, or away", 0}, acceptStep, {"delete", 0}}},
		{namesakeBegins, []storyStep{{"edit the policies", anyNumber}, {"someone else builds it anew", anyNumber}}},
		{func(*script) {}, []storyStep{{"rename", anyNumber}, {"uninstall, and apply all again", anyNumber}, {"the CRD cannot be read", anyNumber}}},
	}

	poolStories = append([]story{
		{
			func(s *script) { s.adopts, s.first.Version = false, poolVersions[1] },
			[]storyStep{{"GKE upgrades the nodes", 0}, acceptStep, {"GKE upgrades the nodes", 0}},
		},
		{
			func(s *script) { s.adopts, s.first.Version = false, poolVersions[2] },
			[]storyStep{{"edit the version", 1}, {"GKE upgrades the nodes", anyNumber}, {"edit the version", anyNumber}},
		},
		{autoscaledBegins, []storyStep{{"the autoscaler acts", 4}, {"remove autoscaling", 2}}},
		{
			autoscaledBegins,
			[]storyStep{
				{"the autoscaler acts", 4}, {"remove autoscaling", 0}, acceptStep,
				{"edit autoscaling", 1}, {"the autoscaler acts", 4}, {"remove autoscaling", 0},
			},
		},
	}, sharedStories...)

	controlPlaneStory = story{
		func(s *script) { s.first.Version = judge.Releases[3] },
		[]storyStep{{"edit the version", anyNumber}, {"take the control plane back", 0}, acceptStep, {"take the control plane back", 0}},
	}

	clusterStories = append([]story{controlPlaneStory, controlPlaneStory}, sharedStories...)
)

// tell makes a script of some story, which is cut short at times, with other actions in between.
func (s *script) tell(r *rand.Rand, deck []*action) {
	stories := poolStories
	if s.first.IsCluster {
		stories = clusterStories
	}
	told := stories[r.IntN(len(stories))]
	told.begin(s)
	if r.IntN(4) > 0 {
		// A budget would keep most stories from their end.
		s.first.Budget = ""
	}
	length := len(told.steps)
	if r.IntN(2) == 0 {
		length = 1 + r.IntN(length)
	}
	for _, next := range told.steps[:length] {
		st := step{action: named(next.action), n: next.n, wait: 70 * time.Second}
		if next.n == anyNumber {
			st.n = r.IntN(12)
		}
		if r.IntN(5) == 0 {
			st.untilWrite = 1
		}
		s.steps = append(s.steps, st)
	}

	for i := range intentActions {
		if a := named(intentActions[i].name); slices.Contains(deck, a) {
			deck = append(deck, a, a, a)
		}
	}
	for range r.IntN(4) {
		s.steps = slices.Insert(s.steps, r.IntN(len(s.steps)+1), drawStep(r, deck))
	}
}
