package workload

import (
	"slices"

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

// shortageAround looks for a shortage on the slots that one demand could use, among the movers that count.
func (f *future) shortageAround(d *demand, demands []*demand, counts func(*mover) bool) shortage {
	var confined []competitor
	var among, amongLarge []*mover
	var large int64
	for _, other := range demands {
		if !f.isConfinedWith(other, d) {
			continue
		}
		c := competitor{demand: other}
		isLarge := all(d.names, func(name corev1.ResourceName) bool { return other.needs.Of(name) >= d.needs.Of(name) })
		for _, m := range other.movers {
			// A pod that is safe takes its room for certain, so it adds to the shortage without sharing in it.
			isSureTaker := other.isSafe() && m.Workload.Kind != KindPod && m.departure != disallowed
			canLose := !other.isSafe() && counts(m)
			if isSureTaker || canLose {
				c.count += m.pods
			}
			if canLose {
				among = append(among, m)
			}
			if canLose && isLarge {
				amongLarge = append(amongLarge, m)
			}
		}
		if isLarge {
			large += c.count
		}
		for _, name := range d.names {
			c.amounts = append(c.amounts, other.needs.Of(name))
		}
		confined = append(confined, c)
	}

	// A pod that is at least as large as the demand's takes up at least one place of that size.
	var places int64
	for i := range d.possible.each {
		places += f.slots[i].count * d.mostRoom[i].holds(d.needs, d.names)
	}
	worst := shortage{pods: large - places, among: amongLarge, needed: large, free: places}
	for k := range d.names {
		found := f.shortageOf(d, k, confined)
		found.among = among
		if found.pods > worst.pods {
			worst = found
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

// shortageOf adds up the demand's resource number k.
func (f *future) shortageOf(d *demand, k int, confined []competitor) shortage {
	result := shortage{resource: d.names[k]}
	for _, c := range confined {
		result.needed += c.count * c.amounts[k]
	}
	for i := range d.possible.each {
		result.free += f.slots[i].count * d.mostRoom[i].free(d.names[k])
		if result.free >= result.needed {
			return shortage{}
		}
	}
	losers := slices.DeleteFunc(sortedByAmount(confined, k), func(c competitor) bool { return c.isSafe() })
	result.pods, _ = podsToExceed(losers, k, result.needed-result.free-1)
	return result
}
