package workload

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// This file proves that a pod finds room. The scheduler leaves a pod Pending
// only if the other moving pods have filled every node that would take it. So
// the pod is safe if no placement of those pods, however unlucky, does that.

const (
	// The exact search is for contests of a few nodes, and gives up after so many steps. The pod is then Uncertain.
	maxSearchNodes     = 64
	maxStepsPerContest = 100_000
	maxStepsPerCheck   = 3_000_000
)

// A contest asks whether competitors can fill some nodes so that one more pod fits on none.
// Each list of amounts in it follows the names of the resources that the pod needs.
type contest struct {
	nodes       []contestedNodes
	competitors []competitor
}

type contestedNodes struct {
	slot  int
	count int64
	// spare is how much others can take while the pod still fits.
	spare []int64
	// cost is the least weight of competitors that takes more than that.
	cost float64
}

type competitor struct {
	*demand

	count   int64
	amounts []int64
	weight  float64
}

// hasRoom tries all the certain slots together, and then each pool's, since fewer pods may compete for those.
func (f *future) hasRoom(d *demand, demands []*demand) bool {
	if d.certain.isEmpty() {
		return false
	}
	whole := f.contest(d, d.certain, demands)
	if whole.tooLittleWeight() || whole.tooFewPods() {
		return true
	}
	for _, change := range f.changes {
		ofPool := newSlotSet(len(f.slots))
		for i := range d.certain.each {
			if f.slots[i].change == change {
				ofPool.add(i)
			}
		}
		if ofPool.isEmpty() || ofPool.contains(d.certain) {
			continue
		}
		if part := f.contest(d, ofPool, demands); part.tooLittleWeight() || part.tooFewPods() {
			return true
		}
	}
	return whole.noPlacementFills(&f.searchSteps)
}

func (f *future) contest(d *demand, slots slotSet, demands []*demand) *contest {
	c := &contest{}
	// One array holds the amounts of all competitors.
	var amounts []int64
	for i := range slots.each {
		s := f.slots[i]
		spare := make([]int64, len(d.names))
		_, certainZones := s.admission(d.first.rules)
		for k, name := range d.names {
			spare[k] = s.room.least.free(name) - d.needs.Of(name)
			if name == corev1.ResourcePods && certainZones < len(s.options) {
				// Any one competitor can have the node added in a zone that is of no use to the pod.
				spare[k] = 0
			}
		}
		c.nodes = append(c.nodes, contestedNodes{slot: i, count: s.count, spare: spare})
	}
	for _, other := range demands {
		count := other.pods
		if other == d {
			count--
		}
		if count == 0 || !other.possible.overlaps(slots) {
			continue
		}
		for _, name := range d.names {
			amounts = append(amounts, other.needs.Of(name))
		}
		c.competitors = append(c.competitors, competitor{demand: other, count: count, amounts: amounts[len(amounts)-len(d.names):]})
	}
	f.comparisons += len(c.nodes) + len(c.competitors)
	c.weigh()
	return c
}

// weigh gives each competitor its largest share of any resource of an average
// node. Filling a node in one resource then takes at least that resource's share in weight.
func (c *contest) weigh() {
	average := make([]float64, len(c.nodes[0].spare))
	var nodes float64
	for _, n := range c.nodes {
		nodes += float64(n.count)
	}
	for _, n := range c.nodes {
		for k, spare := range n.spare {
			average[k] += float64(spare+1) * float64(n.count) / nodes
		}
	}
	// cheapest is the least weight for which a unit of each resource can be taken.
	cheapest := slices.Repeat([]float64{math.Inf(1)}, len(average))
	for i := range c.competitors {
		other := &c.competitors[i]
		for k, amount := range other.amounts {
			other.weight = max(other.weight, float64(amount)/average[k])
		}
		for k, amount := range other.amounts {
			if amount > 0 {
				cheapest[k] = min(cheapest[k], other.weight/float64(amount))
			}
		}
	}
	for i := range c.nodes {
		n := &c.nodes[i]
		n.cost = math.Inf(1)
		for k, spare := range n.spare {
			n.cost = min(n.cost, float64(spare+1)*cheapest[k])
		}
	}
}

// balance returns the weight of all competitors, and the cost of filling all nodes.
func (c *contest) balance() (weight, cost float64) {
	for _, other := range c.competitors {
		weight += other.weight * float64(other.count)
	}
	for _, n := range c.nodes {
		cost += n.cost * float64(n.count)
	}
	return weight, cost
}

// fallsShort compares a weight with a cost, and leaves a margin for rounding.
func fallsShort(weight, cost float64) bool { return weight*(1+1e-9)+1e-9 < cost }

func (c *contest) tooLittleWeight() bool { return fallsShort(c.balance()) }

// tooFewPods counts the pods that it takes to fill each node with the largest competitors. It is exact if all are alike.
func (c *contest) tooFewPods() bool {
	var available, needed int64
	for _, other := range c.competitors {
		available += other.count
	}
	batches := make([][]batch, len(c.nodes[0].spare))
	for k := range batches {
		batches[k] = make([]batch, len(c.competitors))
		for i, other := range c.competitors {
			batches[k][i] = batch{pods: other.count, amount: other.amounts[k]}
		}
		largestFirst(batches[k])
	}
	for _, n := range c.nodes {
		fewest := available + 1
		for k, spare := range n.spare {
			if pods, canExceed := podsToExceed(batches[k], spare); canExceed {
				fewest = min(fewest, pods)
			}
		}
		needed += fewest * n.count
		if needed > available {
			return true
		}
	}
	return false
}

// A batch is some pods that each need the same amount of one resource.
type batch struct{ pods, amount int64 }

func largestFirst(batches []batch) []batch {
	slices.SortFunc(batches, func(a, b batch) int { return cmp.Compare(b.amount, a.amount) })
	return batches
}

// podsToExceed returns the fewest pods that take more than a limit. The largest batches must come first.
func podsToExceed(batches []batch, limit int64) (int64, bool) {
	var pods int64
	for _, b := range batches {
		if b.amount == 0 {
			break
		}
		if enough := limit/b.amount + 1; enough <= b.pods {
			return pods + enough, true
		}
		pods += b.pods
		limit -= b.amount * b.pods
	}
	return 0, false
}

// A search tries every way in which the competitors could fill the nodes, one node after another.
type search struct {
	nodes       []contestedNodes
	competitors []competitor
	// mostRoom is that of the competitor with the highest priority.
	mostRoom []Resources
	// costFrom is the cost of filling a node and all after it.
	costFrom []float64
	// failed has the states, at the start of a node, from which the rest cannot be filled.
	failed    map[string]bool
	stepsLeft int
}

func (c *contest) noPlacementFills(steps *int) bool {
	s := &search{failed: map[string]bool{}, stepsLeft: min(maxStepsPerContest, *steps)}
	for _, n := range c.nodes {
		if int64(len(s.nodes))+n.count > maxSearchNodes {
			return false
		}
		s.nodes = append(s.nodes, slices.Repeat([]contestedNodes{n}, int(n.count))...)
	}
	// The roomiest nodes and the largest pods settle the question soonest.
	slices.SortStableFunc(s.nodes, func(a, b contestedNodes) int { return cmp.Compare(b.cost, a.cost) })
	s.competitors = slices.SortedStableFunc(slices.Values(c.competitors), func(a, b competitor) int { return cmp.Compare(b.weight, a.weight) })
	s.mostRoom = slices.MaxFunc(s.competitors, func(a, b competitor) int { return cmp.Compare(a.rank(), b.rank()) }).mostRoom
	s.costFrom = make([]float64, len(s.nodes)+1)
	for i, n := range slices.Backward(s.nodes) {
		s.costFrom[i] = s.costFrom[i+1] + n.cost
	}
	allowed := s.stepsLeft
	weight, _ := c.balance()
	fills := s.fillsFrom(0, weight)
	*steps -= allowed - s.stepsLeft
	return !fills
}

// fillsFrom reports whether the competitors that are left can fill a node and all after it. It says yes when it runs out of steps.
func (s *search) fillsFrom(node int, weightLeft float64) bool {
	if node == len(s.nodes) {
		return true
	}
	if fallsShort(weightLeft, s.costFrom[node]) {
		return false
	}
	state := key{}.number(int64(node))
	for _, other := range s.competitors {
		state = state.number(other.count)
	}
	if s.failed[string(state)] {
		return false
	}
	fills := s.fillsWith(node, 0, slices.Clone(s.nodes[node].spare), Resources{}, weightLeft)
	s.failed[string(state)] = !fills
	return fills
}

// fillsWith adds one more pod to a node that is not full yet, from the competitors at first and later.
func (s *search) fillsWith(node, first int, spare []int64, used Resources, weightLeft float64) bool {
	slot := s.nodes[node].slot
	for i := first; i < len(s.competitors); i++ {
		if s.stepsLeft <= 0 {
			return true
		}
		s.stepsLeft--
		other := &s.competitors[i]
		nowUsed := Resources{MilliCPU: used.MilliCPU + other.needs.MilliCPU, Memory: used.Memory + other.needs.Memory}
		if other.count == 0 || !other.possible.has(slot) || !s.couldHold(slot, nowUsed) {
			continue
		}
		other.count--
		for k, amount := range other.amounts {
			spare[k] -= amount
		}
		var fills bool
		if slices.Min(spare) < 0 {
			fills = s.fillsFrom(node+1, weightLeft-other.weight)
		} else {
			fills = s.fillsWith(node, i, spare, nowUsed, weightLeft-other.weight)
		}
		other.count++
		for k, amount := range other.amounts {
			spare[k] += amount
		}
		if fills {
			return true
		}
	}
	return false
}

// couldHold reports whether a slot has that much CPU and memory. Leaving out other resources only favours the competitors.
func (s *search) couldHold(slot int, used Resources) bool {
	room := s.mostRoom[slot]
	return used.MilliCPU <= max(room.MilliCPU, 0) && used.Memory <= max(room.Memory, 0)
}
