package drain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/internal/workload"
)

// An Estimate says ahead of time how the drain of a pool will go.
type Estimate struct {
	// Pods counts the pods that will leave, and Nodes the Nodes that have any.
	Pods, Nodes int
	// Steps counts the rounds of evictions, if each wait ends and each new pod turns Ready by the next round.
	Steps int
	// Waits are those that not every drain has. The endless ones come first.
	Waits []ExpectedWait
}

// An ExpectedWait is something that will keep a workload's pods on the pool.
type ExpectedWait struct {
	Workload workload.Workload
	// What completes "Waiting for".
	What string
	// IsEndless is set if the wait lasts until a person changes the workload.
	IsEndless bool
	// IsForPodsToEnd is set if the pods are not evicted at all.
	IsForPodsToEnd bool
}

// An EstimateQuestion names a drain.
type EstimateQuestion struct {
	Pool        string
	NodesAtOnce int
	Ignore      []workload.Ignore
	// Stranded are the workloads that find no other node, and so go with the pool.
	Stranded []workload.Workload
}

// An estimator plays a drain through on counts alone. Next needs a fresh read of the cluster for each round.
type estimator struct {
	nodesAtOnce int
	// open are the Nodes that are being drained, and waiting has all that are not yet empty, by name.
	open, waiting []*modelNode
	// step numbers the rounds from 1. moved and inFlight are as in a rounder.
	step, moved, inFlight int
}

type modelNode struct {
	pods   []*modelPod
	isOpen bool
}

type modelPod struct {
	of *modelWorkload
	// budget is nil for a pod that has none.
	budget  *quota
	turn    turn
	isReady bool
}

type modelWorkload struct {
	workload.Workload
	pods, ready, readyElsewhere int
	// evictions limits the Ready pods that go together, whatever a budget allows.
	evictions quota
	// onOpenNodeIn is the last step in which one of its pods was due on an open Node.
	onOpenNodeIn int
}

// A quota is a number of evictions that each step may make.
type quota struct{ perStep, used, usedIn int }

func (q *quota) usedBy(step int) int {
	if q.usedIn != step {
		return 0
	}
	return q.used
}

func (q *quota) hasRoom(step int) bool { return q.usedBy(step) < max(q.perStep, 1) }
func (q *quota) use(step int)          { q.used, q.usedIn = q.usedBy(step)+1, step }

// EstimateOf works out a drain from one read of the cluster, by the rules of Next.
func EstimateOf(summary *workload.Summary, question EstimateQuestion) Estimate {
	nodes, waits := modelOf(summary, question)
	estimate := Estimate{Nodes: len(nodes), Waits: waits}
	for _, n := range nodes {
		estimate.Pods += len(n.pods)
	}
	e := &estimator{nodesAtOnce: min(max(question.NodesAtOnce, 1), maxOpenNodes), waiting: nodes}
	for len(e.waiting) > 0 {
		e.takeStep()
	}
	estimate.Steps = e.step
	return estimate
}

// modelOf returns the Nodes that have pods to move, by name, and what those pods will wait for.
func modelOf(summary *workload.Summary, question EstimateQuestion) (nodes []*modelNode, waits []ExpectedWait) {
	byName := map[string]*modelNode{}
	for i := range summary.Nodes {
		if n := &summary.Nodes[i]; n.Pool == question.Pool && n.Ready {
			byName[n.Name] = &modelNode{}
			nodes = append(nodes, byName[n.Name])
		}
	}
	workloads, allowances := modelWorkloads(summary, byName), summary.Allowances()
	quotas, isListed := map[*workload.Allowance]*quota{}, map[ExpectedWait]bool{}
	for _, group := range summary.Groups {
		w, budgets := workloads[group.Workload], allowances[group]
		if w.RunsOnEachNode() || (workload.Options{Ignore: question.Ignore}).Ignores(group) || slices.Contains(question.Stranded, w.Workload) {
			continue
		}
		var budget *quota
		if len(budgets) > 0 {
			quotas[budgets[0]] = cmp.Or(quotas[budgets[0]], &quota{perStep: budgets[0].Pods})
			budget = quotas[budgets[0]]
		}
		sample := &pod{
			workload:       w.Workload,
			isSystem:       w.BelongsToGKE() || group.Shape.Priority >= systemPriority,
			toleratesDrain: slices.ContainsFunc(group.Shape.Tolerations, toleratesEveryTaint),
		}
		for _, p := range group.Pods {
			node := byName[p.Node]
			if node == nil {
				continue
			}
			node.pods = append(node.pods, &modelPod{of: w, budget: budget, turn: turnOf(sample), isReady: p.Ready})
			sample.isReady, sample.isUnsafeToEvict = p.Ready, p.IsUnsafeToEvict
			if wait := expectedWait(sample, w, budgets); wait.What != "" && !isListed[wait] {
				isListed[wait], waits = true, append(waits, wait)
			}
		}
	}
	endless := slices.DeleteFunc(slices.Clone(waits), func(w ExpectedWait) bool { return !w.IsEndless })
	others := slices.DeleteFunc(waits, func(w ExpectedWait) bool { return w.IsEndless })
	return slices.DeleteFunc(nodes, func(n *modelNode) bool { return len(n.pods) == 0 }), slices.Concat(endless, others)
}

func modelWorkloads(summary *workload.Summary, drained map[string]*modelNode) map[workload.Workload]*modelWorkload {
	workloads := map[workload.Workload]*modelWorkload{}
	for _, group := range summary.Groups {
		w := cmp.Or(workloads[group.Workload], &modelWorkload{Workload: group.Workload})
		workloads[group.Workload] = w
		for _, p := range group.Pods {
			w.pods++
			if p.Ready {
				w.ready++
			}
			if p.Ready && drained[p.Node] == nil {
				w.readyElsewhere++
			}
		}
		w.evictions.perStep = w.ready
		if isReplaced(w.Workload) {
			// The last Ready pod stays.
			w.evictions.perStep--
		}
	}
	return workloads
}

// expectedWait is obstacleTo for a drain that has yet to begin. It returns the zero value for a pod that only awaits its turn.
func expectedWait(p *pod, w *modelWorkload, budgets []*workload.Allowance) ExpectedWait {
	wait := func(isEndless bool, format string, args ...any) ExpectedWait {
		return ExpectedWait{Workload: w.Workload, What: fmt.Sprintf(format, args...), IsEndless: isEndless, IsForPodsToEnd: p.isUnsafeToEvict}
	}
	const endless, passing = true, false
	switch {
	case p.isUnsafeToEvict && isReplaced(w.Workload):
		return wait(endless, "%s, which is marked as not safe to evict, and does not end by itself", w)
	case p.isUnsafeToEvict:
		return wait(passing, "%s to finish, as it is marked as not safe to evict", w)
	case len(budgets) > 1:
		return wait(endless, "PodDisruptionBudgets %s and %s, which both select the pods of %s", budgets[0].Name, budgets[1].Name, w)
	case !p.isReady:
		return ExpectedWait{}
	case len(budgets) == 1 && budgets[0].NeverAllows:
		return wait(endless, "PodDisruptionBudget %s, which never allows an eviction of %s", budgets[0].Name, w)
	case len(budgets) == 1 && budgets[0].Pods == 0:
		return wait(passing, "PodDisruptionBudget %s, which allows no eviction of %s until more pods are Ready", budgets[0].Name, w)
	case !isReplaced(w.Workload):
		return ExpectedWait{}
	case w.ready < w.pods && (w.ready == 1 || (len(budgets) == 0 && w.Kind != kindDeployment)):
		return wait(passing, "%s, which has only %d of %d pods Ready", w, w.ready, w.pods)
	case p.toleratesDrain && len(budgets) == 0 && w.ready-w.readyElsewhere > 1 && !p.isSystem:
		return wait(passing, "%s, if two of its pods come back to the pool, as they tolerate a cordon", w)
	}
	return ExpectedWait{}
}

// takeStep is chooseEvictions. It always evicts a pod.
func (e *estimator) takeStep() {
	e.step, e.inFlight = e.step+1, 0
	poolsTurn := lastOnPool
	for _, n := range e.waiting {
		poolsTurn = min(poolsTurn, n.turn())
	}
	isDue := func(n *modelNode) bool { return len(n.pods) > 0 && (n.turn() != lastOnPool || poolsTurn == lastOnPool) }

	moved := 0
	for _, n := range e.open {
		n.isOpen = isDue(n)
	}
	e.open = slices.DeleteFunc(e.open, func(n *modelNode) bool { return !n.isOpen })
	for _, n := range e.open {
		moved += e.evictFrom(n)
	}
	for _, n := range e.waiting {
		if len(e.open) >= e.nodesAtOnce || e.inFlight >= max(widening*e.moved, 1) {
			break
		}
		if !n.isOpen && isDue(n) && e.isWorthOpening(n) {
			n.isOpen, e.open = true, append(e.open, n)
			moved += e.evictFrom(n)
		}
	}
	e.moved += moved
	e.waiting = slices.DeleteFunc(e.waiting, func(n *modelNode) bool { return len(n.pods) == 0 })
}

func (n *modelNode) turn() turn {
	earliest := lastOnPool
	for _, p := range n.pods {
		earliest = min(earliest, p.turn)
	}
	return earliest
}

func (e *estimator) isWorthOpening(n *modelNode) bool {
	due := n.turn()
	return slices.ContainsFunc(n.pods, func(p *modelPod) bool { return p.turn == due && p.of.onOpenNodeIn != e.step && e.mayEvict(p) })
}

func (e *estimator) mayEvict(p *modelPod) bool {
	switch {
	case !p.isReady:
		return true
	case p.budget == nil:
		return p.of.evictions.usedBy(e.step) == 0
	}
	return p.budget.hasRoom(e.step) && p.of.evictions.hasRoom(e.step)
}

// evictFrom takes every pod that may go off a Node, and returns how many of them will turn Ready elsewhere.
func (e *estimator) evictFrom(n *modelNode) (moved int) {
	due := n.turn()
	var staying []*modelPod
	for _, p := range n.pods {
		if p.turn == due {
			p.of.onOpenNodeIn = e.step
		}
		switch {
		case p.turn != due || !e.mayEvict(p):
			staying = append(staying, p)
		case p.isReady:
			e.inFlight++
			p.of.evictions.use(e.step)
			if p.budget != nil {
				p.budget.use(e.step)
			}
			if isReplaced(p.of.Workload) {
				moved++
			}
		}
	}
	n.pods = staying
	return moved
}
