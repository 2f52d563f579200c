package gkesim

import (
	"reflect"
	"slices"
	"time"
)

// The phases of a blue-green upgrade.
const (
	creatingGreen = "CREATING_GREEN_POOL"
	cordoningBlue = "CORDONING_BLUE_POOL"
	drainingBlue  = "DRAINING_BLUE_POOL"
	soaking       = "NODE_POOL_SOAKING"
	deletingBlue  = "DELETING_BLUE_POOL"
)

// blueGreenPhases are the steps of a blue-green upgrade.
var blueGreenPhases = []string{creatingGreen, cordoningBlue, drainingBlue, soaking, deletingBlue}

// A partialRoll is what a roll leaves until all nodes agree again.
type partialRoll struct {
	// before holds what the old nodes run, by path.
	before Doc
	// done is how many nodes a surge upgrade has rebuilt.
	done int64
}

// undoes reports whether a change of paths, from one document to the next, asks
// for nothing but the settings from before the roll.
func (r *partialRoll) undoes(paths []string, from, to Doc) bool {
	for path, value := range r.before {
		if !reflect.DeepEqual(get(to, path), value) {
			return false
		}
	}
	return len(r.before) > 0 && !slices.ContainsFunc(paths, func(path string) bool {
		_, rolled := r.before[path]
		return !rolled && !reflect.DeepEqual(get(from, path), get(to, path))
	})
}

// poolOperation carries a change into a pool, at once or by rolling its nodes.
func (s *Sim) poolOperation(p *pool, change poolChange) *operation {
	settings := s.settings(p.ref)
	apply := func() {
		p.doc = p.after(change, settings)
		s.syncGroups(p)
	}
	op := &operation{ref: p.ref, cluster: p.cluster, kind: change.kind}
	// Sending the old values to a half-upgraded pool changes no node.
	rolls := change.rolls && (p.partial == nil || !p.partial.undoes(change.paths, p.doc, p.after(change, settings)))
	op.enter = func(step int) {
		if rolls {
			p.noteProgress(change, step)
		}
		if step > 1 {
			return
		}
		p.activity = reconciling
		if settings.ChangeAtStart {
			apply()
		}
		s.publish(p)
	}
	op.succeed = func() string {
		if apply(); rolls {
			s.endRoll(p)
		}
		for _, g := range p.groups {
			if change.kind == upgradeNodes {
				g.template = s.groupBase(p.ref)
			}
		}
		return s.settle(p)
	}
	op.abandon = func(string) {
		if settings.UpdateInfoGoes {
			p.phase = nil
		}
		s.setActivity(p, "")
	}

	target := func() Doc { return p.after(change, settings) }
	if change.relocates {
		op.nodes = s.relocationWork(p, target)
	}
	switch {
	case rolls && scheduled(p.doc) && sliceNodes(p.doc) == 0:
		// The running nodes are left to expire, so the roll needs no machine.
		rollSurge(op, p.nodes(), false)
	case rolls && sliceNodes(p.doc) > 0:
		// All the hosts of a TPU slice are rebuilt in one step, whatever the strategy.
		op.nodes = s.surgeWork(op, p, target)
		rollSurge(op, p.nodes(), false)
	case rolls && change.followsStrategy && text(p.doc, "upgradeSettings.strategy") == "BLUE_GREEN":
		s.rollBlueGreen(op, p, text(p.after(change, settings), "version"))
		op.nodes = s.blueGreenWork(op, p, target)
		op.shortfall = func() string {
			if op.step > 1 {
				return ""
			}
			return s.needMachines(p, p.groups...)
		}
	case change.kind == upgradeNodes:
		rollSurge(op, p.nodes(), rolls)
		if rolls {
			op.nodes = s.surgeWork(op, p, target)
			op.shortfall = func() string { return s.replaceMachine(p, change.paths, int64(op.step-1)) }
		}
	}
	return op
}

// replaceMachine describes the shortfall if a surge roll of these settings cannot get the machine for its nth node.
func (s *Sim) replaceMachine(p *pool, paths []string, n int64) (problem string) {
	groups := p.groupOfNode(n)
	switch {
	case number(p.doc, "upgradeSettings.maxUnavailable") > 0 && !p.keepsMachines(paths):
		return s.swapMachines(p, groups...)
	case p.surges():
		return s.needMachines(p, groups...)
	}
	return ""
}

// keepsMachines reports whether a roll without a surge reuses each machine. Only
// the version upgrade of an ordinary CPU pool does.
func (p *pool) keepsMachines(paths []string) bool {
	m, _ := findMachine(text(p.doc, "config.machineType"))
	ordinary := gpuType(p.doc) == "" && m.tpus == 0 && !isTrue(p.doc, "config.spot") && !isTrue(p.doc, "config.preemptible")
	return ordinary && slices.Equal(paths, []string{"version"})
}

// surges reports whether a surge roll adds a node before it removes one. A blue-green
// pool has no surge numbers, and is taken to have the default.
func (p *pool) surges() bool {
	return number(p.doc, "upgradeSettings.maxSurge") > 0 || text(p.doc, "upgradeSettings.strategy") == "BLUE_GREEN"
}

// groupOfNode returns the group of the nth node that a surge reaches, if there is one.
func (p *pool) groupOfNode(n int64) []*group {
	for _, g := range p.groups {
		if n -= g.size; n < 0 {
			return []*group{g}
		}
	}
	return nil
}

func (p *pool) noteProgress(change poolChange, step int) {
	if p.partial == nil {
		p.partial = &partialRoll{before: Doc{}}
	}
	for _, path := range change.paths {
		if _, known := p.partial.before[path]; !known {
			p.partial.before[path] = clone(get(p.doc, path))
		}
	}
	p.partial.done = int64(step - 1)
}

// endRoll leaves one set of nodes.
func (s *Sim) endRoll(p *pool) {
	s.dropGroups(p.green...)
	p.partial, p.green, p.phase = nil, nil, nil
}

// rollSurge reports one more node done on each step.
func rollSurge(op *operation, nodes int64, rolls bool) {
	if rolls {
		op.steps = int(nodes)
	}
	op.metrics = func() []Doc {
		if nodes == 0 {
			return []Doc{metric("NODES_TOTAL", 0)}
		}
		done := nodes * int64(max(op.step, 1)-1) / int64(op.steps)
		return []Doc{
			metric("NODES_TOTAL", nodes), metric("NODES_FAILED", 0), metric("NODES_COMPLETE", done),
			metric("NODES_DONE", done), metric("NODE_PDB_DELAY_SECONDS", 0),
		}
	}
}

// rollBlueGreen keeps a second set of groups beside the first until the end.
func (s *Sim) rollBlueGreen(op *operation, p *pool, version string) {
	enter, succeed := op.enter, op.succeed
	op.steps, op.phases = len(blueGreenPhases), blueGreenPhases
	op.metrics = func() []Doc { return []Doc{{"name": "UPGRADE_STAGE", "stringValue": op.phase()}} }
	op.enter = func(step int) {
		enter(step)
		for _, blue := range p.groups[min(len(p.green), len(p.groups)):] {
			green := s.addGroup(p, blue.zone, 0)
			green.resize(blue.size)
			p.green = append(p.green, green)
		}
		p.phase = Doc{
			"phase": op.phase(), "greenPoolVersion": version,
			"blueInstanceGroupUrls": listOf(groupURLs(p.groups)), "greenInstanceGroupUrls": listOf(groupURLs(p.green)),
		}
		if op.phase() == soaking {
			if soak, err := time.ParseDuration(text(p.doc, "upgradeSettings.blueGreenSettings.nodePoolSoakDuration")); err == nil && s.settings(p.ref).RealSoak {
				op.due = s.options.Now().Add(soak)
			}
			p.phase["bluePoolDeletionStartTime"] = op.due.UTC().Format(timeFormat)
		}
		s.publish(p)
	}
	op.succeed = func() string {
		s.dropGroups(p.groups...)
		p.groups, p.green = slices.Clone(p.green), nil
		return succeed()
	}
}

// Mixed reports whether a roll has left, or still has, a pool of the scope with two kinds of node.
func (s *Sim) Mixed(scope Ref) bool {
	defer s.lock()()
	return slices.ContainsFunc(s.poolsIn(scope), func(p *pool) bool { return p.partial != nil })
}
