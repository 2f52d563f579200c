package drain

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/providergke/provider-gke/internal/workload"
)

// maxEvictions is how many pods one step evicts.
const maxEvictions = 200

// widening is how many pods may be on their way for each that has arrived. The workloads that a narrow
// round leaves out all end a round later, so a drain must reach its full width in few rounds.
const widening = 4

// Options say how a pool is drained.
type Options struct {
	// NodesAtOnce is how many Nodes may be open together.
	NodesAtOnce int
	// HasSuccessor is set if another pool is there to take the pods. Without one, GKE's own pods may find no room.
	HasSuccessor bool
}

// A Round is what a drain can do now. If it has Cordons, those come first.
type Round struct {
	Cordons   []Patch
	Evictions []Eviction
	// Waits are what the other pods wait for, the most stubborn first.
	Waits []Wait

	// Progress is to be stored if nothing is sent. The two after it are to be stored before the Cordons, or the Evictions, are.
	Progress                     Progress
	AfterCordons, AfterEvictions Progress
}

// A rounder is the working state of one call of Next.
type rounder struct {
	Options
	*Pods
	nodes    []Node
	progress Progress
	now      time.Time

	// leaving has the pods that have yet to leave each Node, by name.
	leaving map[string][]*pod
	// returned counts, by workload, the pods that have come back to the pool.
	returned map[workload.Workload]int
	// taken counts, by workload, the Ready pods that this round evicts, and spent counts them by budget.
	taken map[workload.Workload]int
	spent map[*budget]int
	// inFlight counts the evicted pods whose replacements are awaited, with those of this round.
	inFlight  int
	evictions []Eviction
	waits     []Wait
}

// Next returns the round that follows from a view, which must have Pods. Every Node of their pool must be closed.
func Next(view *View, progress Progress, options Options) Round {
	r := &rounder{
		Options: options, Pods: view.Pods, progress: progress, now: view.At.UTC(),
		leaving: map[string][]*pod{}, returned: map[workload.Workload]int{}, taken: map[workload.Workload]int{}, spent: map[*budget]int{},
	}
	r.nodes = slices.DeleteFunc(slices.Clone(view.Nodes), func(n Node) bool { return n.Pool != view.Pods.Pool() })
	r.endMoves()
	r.countReturnedPods()
	r.findLeavingPods()
	round := Round{Progress: r.progress}

	r.chooseEvictions()
	round.Cordons, round.AfterCordons = r.chooseCordons(), r.progress
	round.Evictions, round.AfterEvictions = r.evictions, r.withNewMoves()
	slices.SortStableFunc(r.waits, func(a, b Wait) int { return cmp.Compare(b.Stubbornness, a.Stubbornness) })
	round.Waits = r.waits
	return round
}

// endMoves forgets each move whose workload has its pods again, and notes the wait for each other.
func (r *rounder) endMoves() {
	r.progress.Moves = cloneOrMake(r.progress.Moves)
	for _, name := range slices.Sorted(maps.Keys(r.progress.Moves)) {
		move := r.progress.Moves[name]
		if !r.isMoveOver(workloadNamed(name), move) {
			r.inFlight += move.Pods
			r.wait(Passing, awaitReplacement(workloadNamed(name)).What)
			continue
		}
		delete(r.progress.Moves, name)
		r.progress.Moved += move.Pods
		r.progress.AdvancedAt = r.now
	}
}

func (r *rounder) isMoveOver(w workload.Workload, move Move) bool {
	t := r.tallyOf(w)
	desired, isKnown := r.desiredOf(w)
	switch {
	case !r.now.After(move.At):
		// The read is no newer than the eviction.
		return false
	case t.ready >= move.Ready, isKnown && t.ready >= desired, r.lacksRoom(w):
		return true
	}
	// A workload that has lost all its pods for this long has been deleted.
	return !isKnown && t.pods+t.terminating == 0 && r.now.Sub(move.At) >= r.question.StartupGrace
}

// lacksRoom reports whether one of GKE's own workloads has nowhere to go. That does not keep a pool from being deleted.
func (r *rounder) lacksRoom(w workload.Workload) bool {
	return !r.HasSuccessor && w.BelongsToGKE() && r.tallyOf(w).unplaced > 0
}

// findLeavingPods fills in leaving, and brings the progress up to date with it.
func (r *rounder) findLeavingPods() {
	left, isBusy, hasPods := 0, map[string]bool{}, map[string]bool{}
	for _, n := range r.nodes {
		staying := 0
		for _, p := range r.onNode[n.Name] {
			if r.stays(p, n) {
				staying += p.claims
				continue
			}
			r.leaving[n.Name], hasPods[p.workload.String()] = append(r.leaving[n.Name], p), true
		}
		slices.SortFunc(r.leaving[n.Name], func(a, b *pod) int { return cmp.Compare(a.String(), b.String()) })
		left += len(r.leaving[n.Name])
		// A disk that is still attached when its machine goes takes minutes to reach its pod's new node.
		isDetaching := len(r.leaving[n.Name]) == 0 && n.Ready && n.attachedVolumes > staying
		if isDetaching {
			r.wait(Passing, "the volumes of Node "+n.Name+" to detach")
		}
		if len(r.leaving[n.Name]) > 0 || isDetaching {
			isBusy[n.Name] = true
		}
	}

	p := &r.progress
	if p.PodsLeft == nil || left < *p.PodsLeft {
		p.AdvancedAt = r.now
	}
	p.PodsLeft, p.IsOver = &left, len(isBusy) == 0 && len(p.Moves) == 0
	p.Open = slices.DeleteFunc(slices.Clone(p.Open), func(node string) bool { return !isBusy[node] })
	p.Refusals = cloneOrMake(p.Refusals)
	maps.DeleteFunc(p.Refusals, func(name string, _ Refusal) bool { return !hasPods[name] })
}

// stays reports whether a pod is left to go with its pool.
func (r *rounder) stays(p *pod, on Node) bool {
	w := p.workload
	switch {
	case w.RunsOnEachNode(), p.isIgnored, slices.Contains(r.progress.Stranded, w.String()), r.lacksRoom(w):
		return true
	case !on.Ready && r.now.Sub(on.unreadySince) >= r.question.StartupGrace:
		// No kubelet is there to end the pod. A Node that is unready for a moment may still be running it.
		return true
	case r.hasReturned(p):
		// Nothing keeps such a pod off the pool. It may stay unless that would take several replicas down together.
		return p.isSystem || len(r.budgetsOf(p)) > 0 || r.mayGoWithPool(p)
	}
	return false
}

// mayGoWithPool reports whether losing a pod that has returned costs its workload no more than an eviction would.
func (r *rounder) mayGoWithPool(p *pod) bool {
	t := r.tallyOf(p.workload)
	othersReady := t.ready
	if p.isReady {
		othersReady--
	}
	return r.returned[p.workload] == 1 && (t.pods == 1 || othersReady > 0)
}

func (r *rounder) countReturnedPods() {
	for _, pods := range r.onNode {
		for _, p := range pods {
			if r.hasReturned(p) {
				r.returned[p.workload]++
			}
		}
	}
}

// hasReturned reports whether a pod has come onto the pool although that is closed.
func (r *rounder) hasReturned(p *pod) bool {
	return p.toleratesDrain && !p.isTerminating() && !p.created.Before(r.progress.StartedAt.Truncate(time.Second))
}

// A turn says when a pod goes.
type turn int

const (
	// ordinary pods go first.
	ordinary turn = iota
	// lastOnNode is for system pods, which the others may need while they end.
	lastOnNode
	// lastOnPool is for pods that have no controller, whose loss no way back undoes, and for those that may return.
	lastOnPool
)

func turnOf(p *pod) turn {
	switch {
	case p.workload.Kind == workload.KindPod, p.toleratesDrain:
		return lastOnPool
	case p.isSystem:
		return lastOnNode
	}
	return ordinary
}

// due returns those of a Node's pods whose turn it is. poolsTurn is the earliest turn of any pod on the pool.
func (r *rounder) due(node string, poolsTurn turn) []*pod {
	nodesTurn := earliestTurn(r.leaving[node])
	if nodesTurn == lastOnPool && (poolsTurn != lastOnPool || r.awaitsEarlierTurns()) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.leaving[node]), func(p *pod) bool { return turnOf(p) != nodesTurn })
}

// awaitsEarlierTurns reports whether a replacement has yet to turn Ready, and so might still call for the way back.
func (r *rounder) awaitsEarlierTurns() bool { return len(r.progress.Moves) > 0 }

func earliestTurn(pods []*pod) turn {
	earliest := lastOnPool
	for _, p := range pods {
		earliest = min(earliest, turnOf(p))
	}
	return earliest
}

// chooseEvictions takes every pod that may go from the open Nodes. It opens another Node only for a workload that
// has no pod left on those, so the Nodes empty one after another while no workload stands idle.
func (r *rounder) chooseEvictions() {
	poolsTurn := earliestTurn(slices.Concat(slices.Collect(maps.Values(r.leaving))...))
	// A Node that has only the pool's last pods left is not being drained until their turn comes.
	r.progress.Open = slices.DeleteFunc(slices.Clone(r.progress.Open), func(node string) bool {
		return len(r.leaving[node]) > 0 && poolsTurn != lastOnPool && earliestTurn(r.leaving[node]) == lastOnPool
	})

	isOnOpenNode := map[workload.Workload]bool{}
	drain := func(node string) {
		for _, p := range r.due(node, poolsTurn) {
			isOnOpenNode[p.workload] = isOnOpenNode[p.workload] || !p.isTerminating()
			if wait := r.obstacleTo(p); wait.What != "" {
				r.wait(wait.Stubbornness, wait.What)
				continue
			}
			r.evict(p)
		}
	}
	for _, node := range r.progress.Open {
		drain(node)
	}

	for _, n := range r.nodes {
		if slices.Contains(r.progress.Open, n.Name) {
			continue
		}
		var isWorthOpening bool
		for _, p := range r.due(n.Name, poolsTurn) {
			wait := r.obstacleTo(p)
			isWorthOpening = isWorthOpening || (wait.What == "" && !isOnOpenNode[p.workload])
			if wait.What != "" {
				r.wait(wait.Stubbornness, wait.What)
			}
		}
		if isWorthOpening && r.mayOpenNode() {
			r.progress.Open = append(r.progress.Open, n.Name)
			drain(n.Name)
		}
	}
}

// mayOpenNode starts with one Node, and widens the drain only as pods turn Ready. A fault in the place
// that they move to then meets only the first few of them.
func (r *rounder) mayOpenNode() bool {
	return len(r.progress.Open) < min(r.NodesAtOnce, maxOpenNodes) && r.inFlight < max(widening*r.progress.Moved, 1)
}

func (r *rounder) evict(p *pod) {
	isAwaited := p.isReady && isReplaced(p.workload)
	_, isMoving := r.progress.Moves[p.workload.String()]
	needsRecord := isAwaited && !isMoving && r.taken[p.workload] == 0
	if len(r.evictions) >= maxEvictions || (needsRecord && len(r.progress.Moves)+len(r.taken) >= maxMoves) {
		return
	}
	r.evictions = append(r.evictions, Eviction{Workload: p.workload, Pod: p.name, UID: p.uid, IsAwaited: isAwaited})
	if !p.isReady {
		return
	}
	r.taken[p.workload]++
	r.inFlight++
	for _, b := range r.budgetsOf(p) {
		r.spent[b]++
	}
}

// isReplaced reports whether a controller will bring a workload back to as many Ready pods.
func isReplaced(w workload.Workload) bool {
	return w.Kind != workload.KindJob && w.Kind != workload.KindPod
}

func (r *rounder) withNewMoves() Progress {
	next := r.progress
	next.Moves = cloneOrMake(next.Moves)
	for w, pods := range r.taken {
		if isReplaced(w) {
			earlier := next.Moves[w.String()]
			next.Moves[w.String()] = Move{Ready: max(earlier.Ready, r.tallyOf(w).ready), Pods: earlier.Pods + pods, At: r.now}
		}
	}
	return next
}

// chooseCordons cordons each open or emptied Node, as soon as that cuts off no workload. A load balancer with a local
// traffic policy drops a cordoned Node, though its pods still serve. Until then the taint keeps new pods away.
func (r *rounder) chooseCordons() []Patch {
	isInService := map[string]bool{}
	for _, n := range r.nodes {
		isInService[n.Name] = !n.Unschedulable
	}
	inService := map[workload.Workload]int{}
	for node, pods := range r.onNode {
		for _, p := range pods {
			if p.isReady && isInService[node] {
				inService[p.workload]++
			}
		}
	}

	return patches(r.nodes, func(n Node) Marks {
		isEmptied := len(r.leaving[n.Name]) == 0 && r.progress.Moved > 0
		isDue := isEmptied || slices.Contains(r.progress.Open, n.Name)
		if n.Unschedulable || !isDue {
			return n.Marks
		}
		here := map[workload.Workload]int{}
		for _, p := range r.onNode[n.Name] {
			if p.isReady && isReplaced(p.workload) {
				here[p.workload]++
			}
		}
		for w, pods := range here {
			if inService[w]-pods+r.tallyOf(w).readyElsewhere == 0 {
				return n.Marks
			}
		}
		for w, pods := range here {
			inService[w] -= pods
		}
		n.Marks.Cordoned = true
		return n.Marks
	})
}
