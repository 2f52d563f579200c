package rollout

import (
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
)

// Two policies can put the same members in opposite orders, as when one stages by environment and
// the other by region. Each member then waits for a stage that the other member keeps from finishing.

// A waitingValue is one member's target value.
type waitingValue struct{ uid, changeID string }

// An awaitedStage is a stage that some member waits for.
type awaitedStage struct {
	policy   string
	progress *stageProgress
}

// A waitGraph leads from a stage, through its unfinished members, to the stages that those wait for.
type waitGraph struct {
	waits map[waitingValue][]awaitedStage
	// path holds the stages that the search is in, and searched those that it has left.
	path     []awaitedStage
	searched map[*stageProgress]bool
}

// findDeadlocks sets the deadlock of each stage that is in a circle of waits, or waits for one.
func findDeadlocks(fleets []*fleet, queue []*requester) {
	staged := slices.DeleteFunc(slices.Clone(fleets), func(f *fleet) bool { return len(f.stages) < 2 })
	if len(staged) < 2 {
		return
	}
	graph := waitGraph{waits: map[waitingValue][]awaitedStage{}, searched: map[*stageProgress]bool{}}
	var all []awaitedStage
	for _, r := range queue {
		for _, request := range r.report.Requests {
			awaited := r.awaitedStages(request)
			all = append(all, awaited...)
			// GKE takes a request's values in one call, so each waits for all that the others do.
			for _, id := range request.Changes {
				graph.waits[waitingValue{r.UID, id}] = awaited
			}
		}
	}
	for _, stage := range all {
		graph.search(stage)
	}
}

// awaitedStages returns the stages whose members must finish before a request may start.
func (r *requester) awaitedStages(request shared.SlotRequest) []awaitedStage {
	var awaited []awaitedStage
	for _, claim := range r.claims(request) {
		for _, id := range request.Changes {
			if refused := claim.refuseIfTargetNotReady(claim.member, id); refused != nil && refused.waitsForMembers {
				awaited = append(awaited, awaitedStage{policy: claim.Name, progress: &claim.targets[id].stages[refused.stage]})
			}
		}
	}
	return awaited
}

// search returns the policies of the circle that a stage is in or waits for, or nil.
func (g *waitGraph) search(stage awaitedStage) []string {
	if at := slices.Index(g.path, stage); at >= 0 {
		var policies []string
		for _, inCircle := range g.path[at:] {
			policies = append(policies, inCircle.policy)
		}
		slices.Sort(policies)
		return slices.Compact(policies)
	}
	if g.searched[stage.progress] {
		return stage.progress.deadlock
	}

	g.path = append(g.path, stage)
	for _, p := range stage.progress.unfinished {
		for _, awaited := range g.waits[waitingValue{p.UID, p.value.ID}] {
			if circle := g.search(awaited); circle != nil {
				stage.progress.deadlock = circle
			}
		}
	}
	g.path = g.path[:len(g.path)-1]
	g.searched[stage.progress] = true
	return stage.progress.deadlock
}

func describeDeadlock(policies []string) string {
	return "RolloutPolicies " + strings.Join(policies, " and ") + " wait for each other, as they put the same members in opposite orders. " +
		"Give their stages the same order, or skip a stage in an approval"
}

// deadlock returns the first circle of policies that keeps one of this policy's stages from finishing, or nil.
func (f *fleet) deadlock() []string {
	for _, target := range f.sortedTargets() {
		for i := range target.stages {
			if circle := target.stages[i].deadlock; circle != nil {
				return circle
			}
		}
	}
	return nil
}
