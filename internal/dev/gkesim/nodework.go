package gkesim

import (
	"math"
	"slices"
)

// nodeWork is what an operation does to the instances of a tracked cluster. Any function may be nil.
type nodeWork struct {
	// enter runs as a step begins.
	enter func()
	// advance runs, again and again, once a step is due to end. Time ends the step only when
	// it returns true. A driver ends the step regardless, and the drains go on by themselves.
	advance func() (finished bool)
	// succeed or abandon runs after the operation's own.
	succeed, abandon func()
}

func run(hook func()) {
	if hook != nil {
		hook()
	}
}

// advanceNodes reports whether the nodes let an operation's present step end.
func (o *operation) advanceNodes() bool {
	aboutToFail := o.aborting || o.doom != "" && o.step == o.steps
	if o.nodes.advance == nil || !o.cluster.tracked || o.step == 0 || aboutToFail {
		return true
	}
	return o.nodes.advance()
}

func every(instances []*instance, test func(*instance) bool) bool {
	return !slices.ContainsFunc(instances, func(in *instance) bool { return !test(in) })
}

// A replacement is one node of a surge roll.
type replacement struct{ old, successor *instance }

func (r *replacement) finished() bool { return r.old.gone() && r.successor.joined() }

// replaceNext starts to replace an outdated instance, zone by zone. It returns nil if there is none that Compute has a machine for.
func (s *Sim) replaceNext(p *pool, target Doc) *replacement {
	s.syncInstances(p)
	for _, old := range p.members(p.groups...) {
		if !old.outdated(target) {
			continue
		}
		if _, short := s.shortageFor(old.group); short {
			return nil
		}
		return s.replace(old, target)
	}
	return nil
}

func (s *Sim) replace(old *instance, target Doc) *replacement {
	successor := s.addInstance(old.group, target)
	old.leave(Evict)
	if old.group.pool.surges() {
		old.mayDrain = successor.joined
	} else {
		successor.predecessor = old
	}
	return &replacement{old, successor}
}

// finishRoll replaces whatever a driver's haste has left outdated.
func (s *Sim) finishRoll(p *pool) {
	for _, in := range p.members(p.groups...) {
		in.cordoned = false
		if in.outdated(p.target) {
			s.replace(in, p.target)
		}
	}
	p.target = nil
}

// surgeWork replaces one node in each step, and in the last step all that are left.
func (s *Sim) surgeWork(op *operation, p *pool, target func() Doc) nodeWork {
	var current *replacement
	var currentStep int
	return nodeWork{
		enter: func() { p.target = target() },
		advance: func() bool {
			last := op.step == op.steps
			if currentStep != op.step || last && current != nil && current.finished() {
				current, currentStep = s.replaceNext(p, p.target), op.step
			}
			return current == nil || !last && current.finished()
		},
		succeed: func() { s.finishRoll(p) },
		abandon: func() {
			p.target = nil
			// A node whose drain has begun is replaced all the same. One that still waits for its successor stays.
			if current != nil && currentStep == op.step && !current.old.draining() {
				current.old.stopDrain()
				current.old.leaving = false
				current.successor.leave(Evict)
			}
		},
	}
}

// rebuildWork is an update of a cluster that recreates all its nodes: pool by pool, and one node in each step.
func (s *Sim) rebuildWork(op *operation, target Doc) nodeWork {
	cl := op.cluster
	var old []*instance
	var current *replacement
	var currentStep int
	replaceNext := func() *replacement {
		next := slices.IndexFunc(old, func(in *instance) bool { return !in.leaving })
		if next < 0 {
			return nil
		}
		return s.replace(old[next], old[next].group.pool.doc)
	}
	return nodeWork{
		enter: func() {
			if op.step > 1 {
				return
			}
			for _, p := range cl.pools {
				s.syncInstances(p)
				old = append(old, p.members(p.groups...)...)
			}
			cl.target = target
		},
		advance: func() bool {
			if currentStep != op.step {
				current, currentStep = replaceNext(), op.step
			}
			return current == nil || current.finished()
		},
		succeed: func() { cl.target = nil },
		abandon: func() { cl.target = nil },
	}
}

// blueGreenWork cordons, drains and deletes the blue nodes in the phases of those names.
func (s *Sim) blueGreenWork(op *operation, p *pool, target func() Doc) nodeWork {
	var blue []*instance
	return nodeWork{
		enter: func() {
			p.target, blue = target(), p.members(p.groups...)
			switch op.phase() {
			case cordoningBlue:
				for _, in := range blue {
					in.cordoned = true
				}
			case drainingBlue:
				s.drainInBatches(blue, object(p.doc, "upgradeSettings.blueGreenSettings.standardRolloutPolicy"))
			case deletingBlue:
				for _, in := range blue {
					in.stopDrain()
					in.group.shrinking = true
					in.leave(DeletePods)
				}
			}
		},
		advance: func() bool {
			s.syncInstances(p)
			switch op.phase() {
			case creatingGreen:
				_, short := s.firstShortage(p.green)
				return short || every(p.members(p.green...), (*instance).joined)
			case drainingBlue:
				return s.drainsOver(blue)
			case deletingBlue:
				return every(blue, (*instance).gone)
			}
			return true
		},
		succeed: func() { s.finishRoll(p) },
		abandon: func() {
			for _, in := range p.members(p.groups...) {
				in.stopDrain()
			}
			endShrink(p)
		},
	}
}

func (s *Sim) firstShortage(groups []*group) (shortage, bool) {
	for _, g := range groups {
		if found, short := s.shortageFor(g); short {
			return found, true
		}
	}
	return shortage{}, false
}

func (s *Sim) drainsOver(instances []*instance) bool {
	return every(instances, func(in *instance) bool { return in.stopped || in.drainOver(s.options.Now()) })
}

func (s *Sim) drainInBatches(instances []*instance, policy Doc) {
	share, _ := get(policy, "batchPercentage").(float64)
	size := max(int(number(policy, "batchNodeCount")), int(math.Floor(share*float64(len(instances))+1e-4)), 1)
	for i, in := range instances {
		earlierBatches := instances[:i-i%size]
		in.drain, in.mayDrain = Evict, func() bool { return s.drainsOver(earlierBatches) }
	}
}

// blueGreenRollbackWork opens the blue nodes again, and drains the green ones.
func (s *Sim) blueGreenRollbackWork(p *pool) nodeWork {
	work := s.removalWork(p, Evict, func() []*instance { return p.members(p.green...) })
	work.enter = func() {
		for _, in := range p.members(p.groups...) {
			in.cordoned = false
		}
	}
	work.succeed = func() { p.target = nil }
	return work
}

// removalWork drains the chosen instances, all at once, before the operation's result shows.
func (s *Sim) removalWork(p *pool, drain Drain, choose func() []*instance) nodeWork {
	var chosen []*instance
	var begun bool
	return nodeWork{
		advance: func() bool {
			if !begun {
				s.syncInstances(p)
				chosen, begun = choose(), true
				for _, in := range chosen {
					in.group.shrinking = true
					in.leave(drain)
				}
			}
			s.syncInstances(p)
			return every(chosen, (*instance).gone)
		},
		succeed: func() { endShrink(p) },
		abandon: func() { endShrink(p) },
	}
}

func endShrink(p *pool) {
	for _, g := range p.allGroups() {
		g.shrinking = false
	}
}

func (s *Sim) shrinkWork(p *pool, perZone int64) nodeWork {
	return s.removalWork(p, Evict, func() (surplus []*instance) {
		for _, g := range p.groups {
			surplus = append(surplus, p.surplus(g, perZone)...)
		}
		return surplus
	})
}

func (s *Sim) deletionWork(p *pool) nodeWork {
	drain := DeletePods
	if isTrue(p.doc, "nodeDrainConfig.respectPdbDuringNodePoolDeletion") {
		drain = Evict
	}
	return s.removalWork(p, drain, func() []*instance { return p.members(p.allGroups()...) })
}

// relocationWork fills the new zones before it drains those that are dropped, so that pods have somewhere to go.
func (s *Sim) relocationWork(p *pool, target func() Doc) nodeWork {
	work := s.removalWork(p, Evict, func() []*instance {
		p.target = target()
		zones := items[string](p.target, "locations")
		for _, zone := range zones {
			if slices.ContainsFunc(p.groups, func(g *group) bool { return g.zone == zone }) {
				continue
			}
			g := s.addGroup(p, zone, number(p.doc, "initialNodeCount"))
			p.groups = append(p.groups, g)
			if _, short := s.shortageFor(g); !short {
				g.resize(g.size)
			}
		}
		s.syncInstances(p)
		p.target = nil
		return slices.DeleteFunc(p.members(p.groups...), func(in *instance) bool { return slices.Contains(zones, in.group.zone) })
	})
	work.abandon = func() {
		endShrink(p)
		s.syncGroups(p)
	}
	return work
}
