package workload

import (
	corev1 "k8s.io/api/core/v1"
)

// This file proves that pods find no room: the pods that can only use some
// nodes need more than those nodes have, however well they are packed.

// A shortage is the least number of pods that are left without a node.
type shortage struct {
	pods int64
	// among are the movers of which some lose.
	among []*mover
	// resource is what runs out, with the amounts. It is empty if pods were counted instead.
	resource     corev1.ResourceName
	needed, free int64
}

// A claim is the pods of a demand that count towards a shortage.
type claim struct {
	*demand

	count int64
	// losers is empty if the pods are safe. They then take their room for certain, and add to a shortage without sharing in it.
	losers []*mover
}

// claimOf counts a safe demand's pods that really move, or those of another demand that may lose.
func claimOf(d *demand, mayLose func(*mover) bool) claim {
	c := claim{demand: d}
	for _, m := range d.movers {
		switch {
		case d.isSafe() && m.Workload.Kind != KindPod && m.departure != disallowed:
			c.count += m.pods
		case !d.isSafe() && mayLose(m):
			c.count += m.pods
			c.losers = append(c.losers, m)
		}
	}
	return c
}

// shortageAround looks for a shortage on the slots that one demand could use.
func (f *future) shortageAround(d *demand, claimLists ...[]claim) shortage {
	isLarge := func(c *claim) bool {
		return all(d.names, func(name corev1.ResourceName) bool { return c.needs.Of(name) >= d.needs.Of(name) })
	}
	confined := f.confined[:0]
	var large, places int64
	for _, claims := range claimLists {
		for i := range claims {
			c := &claims[i]
			if c.count == 0 || !f.isConfinedWith(c.demand, d) {
				continue
			}
			confined = append(confined, c)
			if isLarge(c) {
				large += c.count
			}
		}
	}
	f.confined = confined

	// A pod that is at least as large as the demand's takes up at least one place of that size.
	for i := range d.possible.each {
		places += f.slots[i].count * d.mostRoom[i].holds(d.needs, d.names)
		if places >= large {
			break
		}
	}
	worst := shortage{pods: large - places, needed: large, free: places}
	for _, name := range d.names {
		if found := f.shortageOf(d, name, confined); found.pods > max(worst.pods, 0) {
			worst = found
		}
	}
	if worst.pods <= 0 {
		return shortage{}
	}
	for _, c := range confined {
		if worst.resource != "" || isLarge(c) {
			worst.among = append(worst.among, c.losers...)
		}
	}
	return worst
}

// isConfinedWith reports whether the pods of other can only use room that d could use too.
func (f *future) isConfinedWith(other, d *demand) bool {
	if other == d {
		return true
	}
	if other.possible.isEmpty() || !d.possible.contains(other.possible) {
		return false
	}
	if other.rank() <= d.rank() || other.hasRoom {
		return true
	}
	for i := range other.possible.each {
		if other.mostRoom[i].Pods > d.mostRoom[i].Pods {
			// These pods can make room of their own, by preemption.
			return false
		}
	}
	return true
}

// shortageOf adds up one resource.
func (f *future) shortageOf(d *demand, name corev1.ResourceName, confined []*claim) shortage {
	result := shortage{resource: name}
	for _, c := range confined {
		result.needed += c.count * c.needs.Of(name)
	}
	for i := range d.possible.each {
		result.free += f.slots[i].count * d.mostRoom[i].free(name)
		if result.free >= result.needed {
			return shortage{}
		}
	}
	var losers []batch
	for _, c := range confined {
		if !c.isSafe() {
			losers = append(losers, batch{pods: c.count, amount: c.needs.Of(name)})
		}
	}
	result.pods, _ = podsToExceed(largestFirst(losers), result.needed-result.free-1)
	return result
}
