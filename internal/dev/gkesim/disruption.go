package gkesim

import (
	"math"
	"slices"
	"time"
)

const (
	// maxSoak is how long the soaks of a blue-green upgrade last together, at most.
	maxSoak = 7 * 24 * time.Hour
	// autoscaledDrain is how many nodes an autoscaled blue-green upgrade drains together.
	autoscaledDrain = 20
)

// Disruption is what clients' calls have done to nodes. A call counts in full once it is accepted.
type Disruption struct {
	// Rebuilt nodes were rolled. Removed ones went with a shrink, a zone or a pool.
	Rebuilt int64 `json:"rebuilt"`
	Removed int64 `json:"removed"`
	// Evicted nodes got a new NoExecute taint.
	Evicted int64 `json:"evicted"`
	// MostAtOnce is the most nodes of one pool that one call could have out of service together.
	MostAtOnce int64 `json:"mostAtOnce"`
}

func (d *Disruption) add(more Disruption) {
	d.Rebuilt += more.Rebuilt
	d.Removed += more.Removed
	d.Evicted += more.Evicted
	d.MostAtOnce = max(d.MostAtOnce, more.MostAtOnce)
}

// Disruption adds up the pools in a scope, deleted ones included.
func (s *Sim) Disruption(scope Ref) Disruption {
	defer s.lock()()
	var sum Disruption
	for ref, d := range s.disruptions {
		if scope.covers(ref) {
			sum.add(d)
		}
	}
	return sum
}

func (s *Sim) disrupt(p *pool, more Disruption) {
	sum := s.disruptions[p.ref]
	sum.add(more)
	s.disruptions[p.ref] = sum
}

func removal(nodes int64) Disruption { return Disruption{Removed: nodes, MostAtOnce: nodes} }

// shrinkTo is what a resize removes.
func (p *pool) shrinkTo(perZone int64) Disruption {
	var nodes int64
	for _, g := range p.groups {
		nodes += max(g.size-perZone, 0)
	}
	return removal(nodes)
}

// moveTo is what a change of zones removes.
func (p *pool) moveTo(zones []string) Disruption {
	var nodes int64
	for _, g := range p.groups {
		if !slices.Contains(zones, g.zone) {
			nodes += g.size
		}
	}
	return removal(nodes)
}

// retaint is what new taints do to the running nodes, which get them at once.
func (p *pool) retaint(taints []Doc) Disruption {
	for _, taint := range taints {
		known := slices.ContainsFunc(items[Doc](p.doc, "config.taints"), func(old Doc) bool {
			return sameTaint(taint)(old) && text(old, "value") == text(taint, "value")
		})
		if text(taint, "effect") == "NO_EXECUTE" && !known {
			return Disruption{Evicted: totalSize(p.groups), MostAtOnce: totalSize(p.groups)}
		}
	}
	return Disruption{}
}

// rebuild is what a roll does.
func (p *pool) rebuild(followsStrategy bool) Disruption {
	nodes, settings := totalSize(p.groups), object(p.doc, "upgradeSettings")
	atOnce := max(number(settings, "maxSurge")+number(settings, "maxUnavailable"), 1)
	switch strategy := text(settings, "strategy"); {
	case sliceNodes(p.doc) > 0:
		atOnce = nodes
	case strategy == "SHORT_LIVED":
		// The running nodes are left to expire.
		return Disruption{}
	case strategy != "BLUE_GREEN" || !followsStrategy:
	case has(settings, "blueGreenSettings.autoscaledRolloutPolicy"):
		atOnce = autoscaledDrain
	default:
		atOnce = largestBatch(object(settings, "blueGreenSettings.standardRolloutPolicy"), nodes)
	}
	return Disruption{Rebuilt: nodes, MostAtOnce: min(atOnce, nodes)}
}

// largestBatch drains the old nodes in batches until the time for soaks is up. Those that are left then go together.
func largestBatch(policy Doc, nodes int64) int64 {
	share, _ := get(policy, "batchPercentage").(float64)
	batch := max(number(policy, "batchNodeCount"), int64(math.Floor(share*float64(nodes)+1e-4)), 1)
	soak, _ := time.ParseDuration(text(policy, "batchSoakDuration"))
	for soaked := time.Duration(0); nodes > 0 && soaked < maxSoak; soaked += soak {
		nodes -= batch
	}
	return max(batch, nodes)
}
