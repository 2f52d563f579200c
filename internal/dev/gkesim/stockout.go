package gkesim

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const (
	exhausted = "ZONE_RESOURCE_POOL_EXHAUSTED"
	// maxGroupErrors is how many errors an instance group remembers.
	maxGroupErrors = 100
)

// StockOut empties a zone for the pools in a scope, or every zone if zone is
// empty. An operation that needs new nodes there fails, and leaves the pool in
// status, which is ERROR (the default) or RUNNING_WITH_ERROR.
func (s *Sim) StockOut(scope Ref, zone, status string) {
	defer s.lock()()
	s.rules.shortages = append(s.rules.shortages, scoped[shortage]{scope, shortage{zone, cmp.Or(status, failed)}})
}

// Restock ends the stock-outs in a scope. Pools that were short recover.
func (s *Sim) Restock(scope Ref) {
	defer s.lock()()
	s.rules.shortages = dropWithin(s.rules.shortages, scope)
	for _, p := range s.poolsIn(scope) {
		if p.starved {
			s.provision(p)
			s.publish(p)
		}
	}
}

// provision starts the machines that a pool's groups lack, and describes the
// shortfall if some cannot start.
func (s *Sim) provision(p *pool) (problem string) {
	var short shortage
	var started int64
	for _, g := range p.groups {
		if found, is := s.shortageFor(g); is && g.started < g.size {
			short = found
			s.noteError(g, exhausted)
		} else {
			g.resize(g.size)
		}
		started += g.started
	}
	// A best-effort creation makes do with fewer, and goes on waiting for the rest.
	tolerated := (p.activity == provisioning || p.starved && text(p.doc, "status") == running) &&
		isTrue(p.doc, "bestEffortProvisioning.enabled") && started >= number(p.doc, "bestEffortProvisioning.minProvisionNodes")
	p.starved = short.zone != ""
	if !p.starved || tolerated {
		setHealth(p.doc, running, "")
		return ""
	}
	return p.fallShort(short, totalSize(p.groups), started)
}

func (s *Sim) shortageFor(g *group) (shortage, bool) {
	for _, r := range s.rules.shortages {
		if r.scope.covers(g.pool.ref) && agrees(r.value.zone, g.zone) {
			return shortage{g.zone, r.value.status}, true
		}
	}
	return shortage{}, false
}

// needMachines describes the shortfall if a roll cannot add a machine beside those of a group.
func (s *Sim) needMachines(p *pool, groups ...*group) (problem string) {
	for _, g := range groups {
		if short, is := s.shortageFor(g); is && g.size > 0 {
			s.noteError(g, exhausted)
			return p.fallShort(short, g.size+1, g.started)
		}
	}
	return ""
}

// swapMachines is needMachines for a roll that gives a machine up before it asks for
// the new one. In a stock-out, the group is then one machine short.
func (s *Sim) swapMachines(p *pool, groups ...*group) (problem string) {
	for _, g := range groups {
		if short, is := s.shortageFor(g); is && g.size > 0 {
			g.started, g.body = max(g.started-1, 0), nil
			s.noteError(g, exhausted)
			return p.fallShort(short, g.size, g.started)
		}
	}
	return ""
}

func (p *pool) fallShort(short shortage, wanted, started int64) string {
	p.starved = true
	problem := fmt.Sprintf("Not all instances running in IGM after 1m6s. Expected %d, running %d, transitioning %d. "+
		"Current errors: [GCE_STOCKOUT]: The zone 'projects/%s/zones/%s' does not have enough resources available to fulfill the request.",
		wanted, started, wanted-started, p.ref.Project, short.zone)
	setHealth(p.doc, short.status, problem)
	return problem
}

// Preempt stops all but so many machines in each zone of a pool, as when Spot
// capacity is taken back. GKE still calls the pool RUNNING. Restock starts them again.
func (s *Sim) Preempt(ref Ref, left int64) error {
	return s.drivePool(ref, func(p *pool) error {
		for _, g := range p.groups {
			g.started, g.body = min(g.started, max(left, 0)), nil
		}
		p.starved = true
		return nil
	})
}

// Running returns the machines that are up in the pools of a scope.
func (s *Sim) Running(scope Ref) (machines int64) {
	defer s.lock()()
	for _, p := range s.poolsIn(scope) {
		for _, g := range p.groups {
			machines += g.started
		}
	}
	return machines
}

// FailScaleUp has the autoscaler ask for one more machine in a pool's first zone, which
// Compute cannot start. No operation and no status tells of it. code is Compute's, by
// default a stock-out's. Restock starts the machine.
func (s *Sim) FailScaleUp(ref Ref, code string) error {
	return s.drivePool(ref, func(p *pool) error {
		for _, g := range p.groups[:min(len(p.groups), 1)] {
			g.aim(g.size + 1)
			s.noteError(g, cmp.Or(code, exhausted))
		}
		p.starved = true
		return nil
	})
}

func (s *Sim) noteError(g *group, code string) {
	instance := g.template + "-" + digest(4, s.nextSerial())
	g.errors = append([]Doc{{
		"error":                 Doc{"code": code, "message": fmt.Sprintf("Instance '%s' creation failed.", instance)},
		"timestamp":             s.options.Now().Format(time.RFC3339Nano),
		"instanceActionDetails": Doc{"action": "CREATING", "instance": g.link("instances", instance)},
	}}, g.errors[:min(len(g.errors), maxGroupErrors-1)]...)
}

func (s *Sim) listGroupErrors(c *call) (any, error) {
	g := s.groups[zoneKey{c.Project, c.http.PathValue("location")}][c.name]
	if g == nil {
		return nil, computeNotFound(relativeName(c.Path, ""))
	}
	list := slices.Clone(g.errors)
	if s.settings(g.pool.ref).OldestErrorFirst {
		slices.Reverse(list)
	}
	reply := Doc{}
	set(reply, "items", listOf(list))
	return reply, nil
}
