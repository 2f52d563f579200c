package plan

import (
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/observe"
)

// admit asks the gate about a candidate, with the facts as they stand. It reports nothing.
func (p *Plan) admit(c candidate) (gate.Admitted, *gate.Hold) {
	facts := p.facts()
	// Judging a step means reading the cluster's pods, so that waits until no earlier check refuses the step.
	admitted, hold := gate.Admit(c.Step, facts)
	if hold == nil || hold.Law != gate.ByMissingFact {
		return admitted, hold
	}
	facts.Clearance = p.clearance(c)
	return gate.Admit(c.Step, facts)
}

// facts is the one place that tells the gate about an object. A fact that cannot be had is left
// unknown, and the gate then refuses each step whose checks need that fact.
func (p *Plan) facts() gate.Facts {
	in := &p.Input
	facts := gate.Facts{
		Policy:          gate.Known(in.Policy),
		Deleting:        gate.Known(in.Deleting),
		Stranger:        gate.Known(p.Exists() && p.Memory.Stranger),
		Own:             gate.Known(p.ownResources()),
		Halt:            gate.Known(gate.Halt{AllRolls: p.holdsAllRolls, Fields: p.Changes.in(Halted).paths()}),
		Unaccepted:      gate.Known(p.unaccepted),
		Sizes:           gate.Known(in.sizes()),
		Budgets:         gate.Known(in.Disruption.Budgets),
		Now:             gate.Known(in.Now),
		RolloutDecision: gate.Known(in.RolloutDecision),
	}
	if p.Pool != nil {
		facts.Autoscaled = gate.Known(p.Pool.Capacity.SizeOwner == shared.SizeOwnerAutoscaler)
	}
	// The NodePools of a cluster's pools can protect the cluster, and have budgets.
	if in.Cluster == nil || in.Managers != nil {
		facts.Protected = gate.Known(p.protection().on)
		facts.Managers = gate.Known(in.managersOfPools())
	}
	return facts
}

// ownResources returns the resources that the object may delete.
func (p *Plan) ownResources() []gke.Name {
	in := &p.Input
	var own []gke.Name
	for _, pool := range in.BackingPools {
		own = append(own, in.PoolName(pool))
	}
	if in.Cluster != nil {
		own = append(own, in.Target)
	}
	if pool := in.clustersDefaultPool(); pool != nil && p.cameWithCluster(pool) {
		own = append(own, in.Target.InCluster().Pool(observe.DefaultPool))
	}
	return own
}

// sizes returns the size of each pool that a step of the object can reach.
func (in *Input) sizes() gate.Sizes {
	sizes := gate.Sizes{}
	for _, pool := range in.BackingPools {
		size := in.SizeOf(pool)
		switch {
		case size == nil:
		case pool == in.serving():
			// The pool in service counts in full, since its nodes under repair will be back.
			sizes[pool.Name] = size.Total()
		default:
			// A successor that got no machines has no pods to lose.
			sizes[pool.Name] = in.RunningNodes(pool)
		}
	}
	if in.Cluster == nil {
		return sizes
	}

	var total int64
	for _, pool := range in.Cluster.Pools {
		if size := in.SizeOf(pool); size != nil {
			sizes[pool.Name] = size.Total()
			total += size.Total()
		}
	}
	if len(sizes) == len(in.Cluster.Pools) {
		sizes[gate.WholeCluster] = total
	}
	return sizes
}

// managersOfPools returns the NodePools of a Cluster's pools. A NodePool has none.
func (in *Input) managersOfPools() []gate.Manager {
	if in.Cluster == nil {
		return nil
	}
	var managers []gate.Manager
	for _, pool := range in.Cluster.Pools {
		for _, m := range in.Managers[pool.Name] {
			managers = append(managers, gate.Manager{Name: m.Name, Pool: pool.Name, Budgets: m.Budgets})
		}
	}
	return managers
}
