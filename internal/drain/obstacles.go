package drain

import (
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/internal/workload"
)

// Stubbornness says how likely a wait is to need a person.
type Stubbornness int

// The degrees of stubbornness.
const (
	// Passing is a wait that every drain has.
	Passing Stubbornness = iota
	// Lasting is a wait that may end by itself.
	Lasting
	// Standing is a wait that will not.
	Standing
)

// A Wait is one thing that keeps pods on the pool.
type Wait struct {
	// What completes "Waiting for".
	What         string
	Stubbornness Stubbornness
}

// maxWaits is how many waits of each degree a round lists.
const maxWaits = 20

func (r *rounder) wait(degree Stubbornness, what string) {
	ofDegree := 0
	for _, w := range r.waits {
		if w.Stubbornness == degree {
			ofDegree++
		}
	}
	if wait := (Wait{What: what, Stubbornness: degree}); ofDegree < maxWaits && !slices.Contains(r.waits, wait) {
		r.waits = append(r.waits, wait)
	}
}

// obstacleTo returns what keeps a pod from being evicted in this round, or the zero value.
func (r *rounder) obstacleTo(p *pod) Wait {
	budgets := r.budgetsOf(p)
	refusal := r.progress.Refusals[p.workload.String()]
	switch {
	case p.isTerminating() && r.now.After(p.goneBy):
		return Wait{"pod " + p.String() + " to terminate, which it should have by now", Lasting}
	case p.isTerminating():
		return Wait{"pod " + p.String() + " to terminate", Passing}
	case p.isUnsafeToEvict:
		return Wait{"pod " + p.String() + ", which is marked as not safe to evict", Lasting}
	case len(budgets) > 1:
		return Wait{fmt.Sprintf("PodDisruptionBudgets %s and %s, which both select pod %s, so that it cannot be evicted", budgets[0].name, budgets[1].name, p), Standing}
	case r.hasReturned(p):
		return Wait{p.workload.String() + ", whose pods tolerate a cordon and have come back to the pool", Standing}
	case r.now.Before(refusal.RetryAt):
		return Wait{refusal.By + ", which refuses to evict the pods of " + p.workload.String(), Lasting}
	case !p.isReady:
		// Evicting it takes nothing down. If it has a budget, the API server decides.
		return Wait{}
	case len(budgets) == 1:
		return r.obstacleUnderBudget(p.workload, budgets[0])
	}
	return r.obstacleWithoutBudget(p.workload)
}

// obstacleUnderBudget lets as many Ready pods go as their budget allows.
func (r *rounder) obstacleUnderBudget(w workload.Workload, b *budget) Wait {
	switch {
	case b.allowed > r.spent[b]:
		// A budget that covers several workloads can allow all pods of a small one.
		return r.obstacleToLastPod(w)
	case r.isMoving(w), r.spent[b] > 0:
		return awaitReplacement(w)
	}
	return Wait{"PodDisruptionBudget " + b.name, Lasting}
}

// obstacleWithoutBudget lets one Ready pod of a workload go at a time.
func (r *rounder) obstacleWithoutBudget(w workload.Workload) Wait {
	t := r.tallyOf(w)
	desired, isKnown := r.desiredOf(w)
	// Another drain, a release or a scale-up may have taken or added a pod just now.
	isInFlux := t.starting > 0 || t.pods < desired || (!isKnown && t.terminating > 0)
	switch {
	case !isReplaced(w) && (r.taken[w] > 0 || t.terminating > 0):
		return Wait{"a pod of " + w.String() + " to terminate", Passing}
	case !isReplaced(w):
		return Wait{}
	case r.isMoving(w), isInFlux:
		return awaitReplacement(w)
	case w.Kind != kindDeployment && t.ready < t.pods:
		// The pods may form a quorum, which has lost a member already.
		return Wait{fmt.Sprintf("%s, of whose %d pods only %d are Ready", w, t.pods, t.ready), Lasting}
	}
	return r.obstacleToLastPod(w)
}

// obstacleToLastPod keeps the last Ready pod of a workload that is meant to have more.
func (r *rounder) obstacleToLastPod(w workload.Workload) Wait {
	t := r.tallyOf(w)
	desired, _ := r.desiredOf(w)
	switch {
	case !isReplaced(w), t.ready-r.taken[w] > 1:
		return Wait{}
	case r.isMoving(w):
		return awaitReplacement(w)
	case max(t.pods, desired) > 1:
		return Wait{w.String() + ", which has only one Ready pod left", Lasting}
	}
	return Wait{}
}

func (r *rounder) isMoving(w workload.Workload) bool {
	_, hasMove := r.progress.Moves[w.String()]
	return hasMove || r.taken[w] > 0
}

func awaitReplacement(w workload.Workload) Wait {
	return Wait{"a new pod of " + w.String() + " to turn Ready", Passing}
}
